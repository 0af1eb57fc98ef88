"""Who wrote an output. A task instance is recorded as `dag/run/task`, with any map index after."""

from __future__ import annotations

import re
from dataclasses import dataclass

from upath import UPath

from ftops.artifacts.manifest import Manifest
from ftops.errors import InputError


@dataclass(frozen=True)
class Writer:
    run: str = ""
    dag_run: str = ""
    """`dag/run`, if the writer is an Airflow task."""

    def is_of_my_dag_run(self, manifest: Manifest) -> bool:
        pattern = rf"{re.escape(self.dag_run)}/[^/]+(/[0-9]+)?"
        return bool(self.dag_run and re.fullmatch(pattern, manifest.run))

    def check_may_replace(self, target: UPath, manifest: Manifest | None) -> None:
        if manifest and manifest.run != self.run and self.is_of_my_dag_run(manifest):
            other = manifest.run.removeprefix(f"{self.dag_run}/")
            raise InputError(
                f"{target} is the output of {other}, another task of this DAG run, and would be "
                "lost. Give each task its own output_path. For mapped tasks, end it in "
                "/{{ ti.map_index }}. If that output is left from an earlier try, delete it."
            )
