"""Split: holdout, k-fold, leave-one-out and bootstrap."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from datetime import date
from fractions import Fraction
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ftops import limits
from ftops.artifacts.lineage import Lineage, digest
from ftops.artifacts.paths import Folder
from ftops.columns.batch import Batch
from ftops.engines.table import Table
from ftops.errors import InputError, LeakageError
from ftops.libs import Array, np
from ftops.sampling.base import Plan, Sampler
from ftops.sampling.draws import draw_key, times_drawn
from ftops.sampling.groups import Groups
from ftops.sampling.strata import Strata, by_column, classes_of
from ftops.sampling.timeline import Timeline

Assign = Callable[[Batch], Array]
"""Each row's fold or, in a bootstrap, how often it was drawn."""


class Split(Sampler):
    """Split rows into train and test parts of exact sizes. Rows are copied unchanged."""

    method: Literal["holdout", "kfold", "loo", "bootstrap"] = Field(
        default="holdout", description="How to split."
    )
    test_size: float = Field(
        default=0.3, gt=0, lt=1, description="Holdout: the share of rows to test on."
    )
    folds: int = Field(default=5, ge=2, le=limits.FOLDS, description="K-fold: the number of folds.")
    repeats: int = Field(
        default=1, ge=1, le=limits.FOLDS, description="Split this many times over."
    )
    stratify: str | None = Field(
        default=None, description="A column whose classes keep their shares."
    )
    group: str | None = Field(
        default=None, description="A column whose equal values stay together."
    )
    order_by: str | None = Field(
        default=None, description="A time column: test on the latest rows."
    )
    test_from: str | None = Field(
        default=None, description="With order_by: test on every row at or after this time."
    )

    @field_validator("test_from", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        return given.isoformat() if isinstance(given, date) else given

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        at_random = self.stratify or self.group or self.repeats > 1
        if self.order_by and (at_random or self.method in ("loo", "bootstrap")):
            raise ValueError("order_by goes with holdout or kfold, not stratify, group or repeats")
        if self.test_from is not None and (not self.order_by or self.method != "holdout"):
            raise ValueError("test_from goes with order_by, in a holdout")
        if self.method == "loo" and self.repeats > 1:
            raise ValueError("leave-one-out is the same every time, so it takes no repeats")
        return self

    @classmethod
    def result_keys(cls) -> tuple[str, ...]:
        return ("train", "test", "folds")

    def column_items(self) -> list[str | None]:
        return [self.stratify, self.group, self.order_by]

    def check_leakage(self, lineage: Lineage) -> None:
        if lineage.oversampled:
            raise LeakageError(
                "The input was oversampled, so copies of one row would land in both train and "
                "test. Split first, then resample train."
            )
        if lineage.fitted:
            raise LeakageError(
                "A transform was fitted on the whole of this input, so the test part has already "
                "shaped it. Split first, fit on train, then apply to test."
            )

    def result(self, folders: list[Folder]) -> dict[str, Any]:
        pairs = [{"train": a, "test": b} for a, b in zip(folders[::2], folders[1::2], strict=True)]
        return dict(pairs[0]) if len(pairs) == 1 else {"folds": pairs}

    def plan(self, table: Table[Batch], lineage: Lineage) -> Plan:
        stratify, group, order_by = (
            None if item is None else table.schema.key_column(item) for item in self.column_items()
        )
        table = (table if order_by is None else table.map(Timeline(order_by).checked)).cache()
        table, strata = classes_of(table, stratify)
        groups = None if group is None else Groups.count(table, by_column(group), strata)
        rows = int(strata.sizes.sum())
        folds = self._fold_count(rows if groups is None else len(groups.sizes))

        keys = [draw_key(table, "split", repeat) for repeat in range(self.repeats)]
        if order_by is not None:
            assigns = [self._by_time(Timeline(order_by), table, rows)]
        elif groups is not None:
            assigns = [self._by_group(groups, rows, folds, key) for key in keys]
        else:
            assigns = [self._by_row(strata, folds, key) for key in keys]

        def route(batch: Batch) -> Iterator[Array]:
            for assign in assigns:
                assigned = assign(batch)
                for fold in range(folds):
                    if order_by is not None:
                        yield from (assigned <= fold, assigned == fold + 1)
                    elif self.method == "bootstrap":
                        yield from (assigned, assigned == 0)
                    else:
                        yield from (assigned != fold, assigned == fold)

        return Plan(
            table, self._folders(lineage.but(draws=table.draws), folds, keys), route, strata
        )

    def _folders(self, whole: Lineage, folds: int, keys: list[int]) -> dict[str, Lineage]:
        split, count = digest(whole.rows, keys, self.model_dump()), folds * self.repeats
        whole = whole.but(draws=whole.draws + 1)
        folders = {}
        for fold in range(count):
            prefix = f"fold-{fold}/" if count > 1 else ""
            train = whole.part(split, fold, "train")
            repeats_rows = whole.oversampled or self.method == "bootstrap"
            folders[prefix + "train"] = train.but(oversampled=repeats_rows)
            folders[prefix + "test"] = whole.part(split, fold, "test")
        return folders

    def _fold_count(self, units: int) -> int:
        folds = {"kfold": self.folds, "loo": units}.get(self.method, 1)
        if folds * self.repeats > limits.FOLDS:
            raise InputError(
                f"This split would write {folds * self.repeats:,} folds, and the limit is "
                f"{limits.FOLDS:,}. Use kfold, with fewer folds or repeats."
            )
        if units < max(folds + bool(self.order_by), 2):
            unit = "groups" if self.group else "rows"
            raise InputError(f"The input has too few {unit} for this split: {units}.")
        return folds

    def _test_rows(self, rows: int) -> int:
        test = math.floor(Fraction(str(self.test_size)) * rows + Fraction(1, 2))
        if test in (0, rows):
            empty = "test" if test == 0 else "train"
            raise InputError(
                f"A test_size of {self.test_size} of {rows} rows leaves {empty} empty."
            )
        return test

    def _by_time(self, timeline: Timeline, table: Table[Batch], rows: int) -> Assign:
        holds_times = timeline.holds_times(table)
        if self.test_from is not None:
            period = timeline.periods([timeline.at(self.test_from, holds_times)])
            if (test := table.parts.reduce("read", lambda b: int(period(b).sum()))) in (0, rows):
                empty = "train" if test else "test"
                raise InputError(f"A test_from of {self.test_from} leaves {empty} empty.")
            return period
        if self.method == "holdout":
            return timeline.periods(timeline.near(table, rows, [rows - self._test_rows(rows)]))
        ranks = [rows - rows // (self.folds + 1) * later for later in range(self.folds, 0, -1)]
        return timeline.periods(timeline.near(table, rows, ranks))

    def _by_row(self, strata: Strata, folds: int, key: int) -> Assign:
        sizes = strata.sizes
        if self.method == "bootstrap":
            return lambda batch: _bootstrap(strata, batch, key)
        if self.method == "loo":
            return lambda batch: _dealt(sizes, *strata.locate(batch), folds)
        if self.method == "kfold":
            return lambda batch: _dealt(sizes, *strata.shuffle(batch, key), folds)
        quotas = largest_remainder(self._test_rows(int(sizes.sum())), sizes.tolist())

        def holdout(batch: Batch) -> Array:
            classes, places = strata.shuffle(batch, key)
            return np.asarray(places >= quotas[classes])

        return holdout

    def _by_group(self, groups: Groups, rows: int, folds: int, key: int) -> Assign:
        each = np.arange(len(groups.sizes))
        if self.method == "bootstrap":
            each = times_drawn(each, len(each), key)
        elif self.method == "kfold":
            each = groups.deal(np.full(folds, rows / folds), key)
        elif self.method == "holdout":
            test = self._test_rows(rows)
            each = groups.deal(np.array([test, rows - test]), key)
        return lambda batch: each[groups.find(batch)]


def largest_remainder(total: int, sizes: list[int]) -> Array:
    """Whole shares of a total, in proportion to the sizes. Ties favour the larger size."""
    whole = sum(sizes)
    shares = np.array([total * size // whole for size in sizes])
    by_claim = sorted(range(len(sizes)), key=lambda at: (-(total * sizes[at] % whole), -sizes[at]))
    shares[by_claim[: total - shares.sum()]] += 1
    return shares


def _dealt(sizes: Array, classes: Array, places: Array, folds: int) -> Array:
    """Deal rows round the folds like cards, one class after another."""
    return np.asarray(((sizes.cumsum() - sizes)[classes] + places) % folds)


def _bootstrap(strata: Strata, batch: Batch, key: int) -> Array:
    classes, ordinals = strata.locate(batch)
    drawn = np.zeros(len(batch), np.int64)
    for label in np.unique(classes).tolist():
        members = classes == label
        drawn[members] = times_drawn(ordinals[members], int(strata.sizes[label]), key + label)
    return drawn
