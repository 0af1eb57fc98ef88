"""What splitting and resampling share: a plan that routes rows to folders."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.paths import Folder
from ftops.columns.batch import Batch
from ftops.engines.table import Table
from ftops.libs import Array
from ftops.options import Job
from ftops.sampling.strata import Strata

Route = Callable[[Batch], Iterable[Array]]
"""For each folder in turn, how many copies of each row go there."""


@dataclass(frozen=True)
class Plan:
    table: Table[Batch]
    folders: dict[str, Lineage]
    route: Route
    strata: Strata
    """The classes whose balance the report shows."""


class Sampler(Job):
    @abstractmethod
    def check_leakage(self, lineage: Lineage) -> None: ...

    @abstractmethod
    def plan(self, table: Table[Batch], lineage: Lineage) -> Plan: ...

    @abstractmethod
    def result(self, folders: list[Folder]) -> dict[str, Any]:
        """The result keys for the plan's folders."""
