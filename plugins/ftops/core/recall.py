"""Using the fits that an index remembers, in place of fitting the steps before it again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ftops.artifacts.lineage import Lineage, digest
from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.schema import Schema
from ftops.core.chain import Chain, Stage
from ftops.core.dividing import fitting_memory
from ftops.core.own_rows import has_rows
from ftops.core.reading import Reading
from ftops.core.step import Fitted, Transform
from ftops.engines.table import Table
from ftops.errors import InputError, quoted


class Overtaken(Exception):
    """Another run has given the index its fits since this one looked. The job starts again."""


def until_current[R](work: Callable[[], R]) -> R:
    while True:
        with suppress(Overtaken):
            return work()


@dataclass(frozen=True)
class Fits:
    """The first stages of a pipeline."""

    stages: tuple[Stage, ...] = ()
    keys: tuple[str, ...] = ()
    """For each, its `fit_keys`."""
    fresh: frozenset[str] = frozenset()
    """The keys of those that this run has fitted, as no index knew them."""


def fit_keys(transforms: Sequence[Transform]) -> tuple[str, ...]:
    """For each, a digest of its options and of those before it; "" if it is not to be kept."""
    keys, key = [], ""
    for transform in transforms:
        transform = transform.transform if isinstance(transform, Recalled) else transform
        key = digest(key, transform.command(), transform.identity())
        keys.append(key if transform.learns and not transform.has_index else "")
    return tuple(keys)


class Recalled(Transform):
    """Stands in for a transform whose fit an index has."""

    transform: Transform
    stage: Any
    fits_again: bool = False
    """A cross-fitted step that meets its own training rows must give them what its fit did."""
    is_training: bool = False

    def meeting(self, table: Table[Batch]) -> Recalled:
        """Also where those rows come in another order, or among others."""
        stage, may_leak = self.stage, self.is_training and not self.fits_again
        is_own = may_leak and has_rows(table, stage.schema.names, stage.row_sample)
        return self.model_copy(update={"fits_again": True}) if is_own else self

    @property
    def learns(self) -> bool:
        return self.fits_again

    def column_items(self) -> Iterable[str | None]:
        return self.transform.column_items()

    def reading(self, schema: Schema, storage: Storage) -> Reading[Any]:
        if self.fits_again:
            return self.transform.reading(schema, storage)
        reading: Reading[Any] = self.stage.step.reading
        for column in (
            c for c in reading.columns if not schema.sparse and c not in schema.positions
        ):
            raise InputError(
                f"The index remembers a fit of {self.stage.step.title} on the column "
                f"{quoted(column)}, which the input lacks."
            )
        return reading

    def check(self, table: Table[Batch]) -> Callable[[Batch], Batch]:
        return self.transform.check(table) if self.fits_again else super().check(table)

    def fit(self, table: Table[Batch]) -> Fitted:
        if self.fits_again:
            return self.transform.fit(table)
        self.reading(table.schema, table.context.storage)
        reading = self.stage.step.reading_for(table.schema, table.context.engine.each)
        inputs = fitting_memory(table, reading).map(reading.read)
        return Fitted(self.stage.step, inputs, borrowed_from=self.stage.fitted_on)


def recalled(
    transforms: Sequence[Transform], schema: Schema, rows: Lineage, storage: Storage
) -> tuple[list[Transform], Schema]:
    """The transforms with those that an index remembers, and the columns as those call them."""
    keys, steps, used = fit_keys(transforms), list(transforms), None
    for at in reversed([at for at in range(len(steps)) if any(keys[:at])]):
        for fits in transforms[at].remembered(keys[:at], storage):
            for number, (key, stage) in enumerate(zip(fits.keys, fits.stages, strict=True)):
                if key and key in keys[:at]:
                    is_own = stage.fitted_on is not None and stage.fitted_on.rows == rows.rows
                    learns = transforms[at].learns
                    steps[number] = Recalled(
                        transform=transforms[number],
                        stage=stage,
                        fits_again=is_own and learns and stage.step.is_cross_fitted,
                        is_training=learns,
                    )
                    used = Chain(fits.stages[: number + 1])
    with suppress(InputError):  # A step says what it lacks.
        schema = schema.renamed(used.expected.match(schema).names) if used else schema
    return steps, schema
