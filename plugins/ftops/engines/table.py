"""The input as a transform sees it: parts to ask statistics of, on whichever engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from ftops.artifacts.paths import Folder, Storage
from ftops.columns.schema import Column, Schema
from ftops.engines.base import Engine, Parts
from ftops.errors import InputError, quoted


@dataclass(frozen=True)
class Context:
    """What a job's steps share. It stays on the driver: no function of a part may hold it."""

    engine: Engine
    storage: Storage
    scratch: Folder | None
    """None for a fit in memory, which writes no file."""
    seed: int
    run: str
    set_aside: bool = False
    """Whether bad rows are set aside, rather than stopping the job."""
    rehearses: bool = False
    """Whether the fit will be done again, and so must change nothing that other runs share."""
    divides: bool = False
    """Whether parts whose rows swell are divided."""


@dataclass(frozen=True)
class Table[T]:
    parts: Parts[T]
    schema: Schema
    context: Context
    draws: int = 0
    """How many random draws have shaped these rows."""
    lacking: Mapping[str, str] = field(default_factory=dict)
    """For each column that is not in all of the input's files, one that lacks it."""

    def check_has(self, columns: Iterable[Column]) -> None:
        for name in (own for own in map(str, columns) if own in self.lacking):
            raise InputError(
                f"{self.lacking[name]} lacks the column {quoted(name)}, which other files of the "
                "input have and the job reads. Add it there, or leave those files out."
            )

    def map[U](self, function: Callable[[T], U]) -> Table[U]:
        return self.of(self.parts.map(function))

    def of[U](self, parts: Parts[U]) -> Table[U]:
        return Table(parts, self.schema, self.context, self.draws, self.lacking)

    def cache(self) -> Table[T]:
        return self.of(self.parts.cache())

    def with_schema(self, schema: Schema) -> Table[T]:
        return replace(self, schema=schema)

    def drawn(self) -> Table[T]:
        return replace(self, draws=self.draws + 1)
