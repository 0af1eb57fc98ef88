"""Whether an output is still the one that a job was given."""

from __future__ import annotations

from collections.abc import Mapping

from upath import UPath

from ftops.artifacts.manifest import ATTEMPT, Manifest, read_manifest
from ftops.artifacts.output import published
from ftops.artifacts.paths import Storage
from ftops.errors import InputError


def target_of(folder: UPath) -> UPath:
    """The output's own path, given the folder of its manifest."""
    return folder.parent if ATTEMPT.fullmatch(folder.name) else folder


def replaced(target: object, task: str, by: Manifest | None) -> InputError:
    return InputError(
        f"{target} is no longer what the task {task} wrote: "
        f"{f'{by.run} has replaced it' if by else 'it is gone'}. Put the run in that task's "
        "output_path, as in /{{ run_id }}, and clear it to write its output again."
    )


def check_unreplaced(writers: Mapping[str, str], storage: Storage) -> None:
    """Given, for each output, the run that wrote it."""
    for target, run in writers.items():
        manifest = read_manifest(published(storage.path(target)))
        if not manifest or manifest.run != run:
            raise replaced(target, run, manifest)
