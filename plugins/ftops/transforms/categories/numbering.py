"""Ids that count within each feature, on top of an index that numbers all features together.

A value's id follows from how many of its feature's names come before it in the index. An index
only grows at its end, so an id never changes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ftops.artifacts.model_file import saved
from ftops.artifacts.names import NameList
from ftops.columns.vectors import offsets_of, ranges
from ftops.engines.base import Each
from ftops.engines.vocabulary import owners
from ftops.errors import InputError, quoted
from ftops.libs import Array, np, pl
from ftops.transforms.categories.summary import Summary, searched

MISSING, UNSEEN, FIRST_ID = 0, 1, 2


@saved("numbering")
@dataclass(frozen=True)
class Numbering:
    """The index as runs of names that belong to one feature."""

    features: tuple[str, ...]
    owners: Array
    starts: Array
    """Where each run starts, and then the size of the index."""
    first_ids: Array

    @classmethod
    def of(cls, index: NameList, features: Sequence[str], each: Each) -> Numbering:
        places = {feature: at for at, feature in enumerate(features)}

        def recall(summary: Summary) -> list[tuple[str, int]] | None:
            known = summary.runs and all(feature in places for feature, _ in summary.runs)
            return summary.runs if known else None

        found = searched(index, (), recall, lambda file: runs_of(file.read(), features), each)
        runs = [(places[feature], length) for own in found for feature, length in own]
        run_owners, lengths = np.array(runs, np.int64).reshape(-1, 2).T
        new = np.flatnonzero(np.diff(run_owners, prepend=-1))  # A file's end may cut a run.
        starts = np.append(offsets_of(lengths)[new], len(index))
        whole = pl.DataFrame({"owner": run_owners[new], "length": np.diff(starts)})
        before = whole.select(pl.col("length").cum_sum().over("owner") - pl.col("length"))
        return cls(tuple(features), run_owners[new], starts, FIRST_ID + before["length"].to_numpy())

    def ids(self, positions: Array) -> Array:
        """Of positions in the index, among which -1 is a name that it lacks."""
        runs = self.starts[:-1].searchsorted(positions, side="right")
        return np.asarray(positions + self._shifts[runs], np.int32)

    @cached_property
    def _shifts(self) -> Array:
        return np.append(UNSEEN + 1, self.first_ids - self.starts[:-1])

    def positions(self, feature: str) -> Array:
        """Of a feature's names, in the order of their ids."""
        own = self.owners == self.features.index(feature)
        return ranges(self.starts[:-1][own], np.diff(self.starts)[own])

    def size(self, feature: str) -> int:
        return int(np.diff(self.starts)[self.owners == self.features.index(feature)].sum())


def owners_of(names: pl.Series, features: Sequence[str]) -> Array:
    found = owners(names, [f"{feature}_" for feature in features])
    for stray in names.filter(found < 0).head(1):
        raise InputError(
            f"The feature index has {quoted(stray)}, which is of none of these columns. "
            "Name all that it was made from, or give it where its job wrote it."
        )
    return found


def runs_of(names: pl.Series, features: Sequence[str]) -> list[tuple[str, int]]:
    found = owners_of(names, features)
    starts = np.flatnonzero(np.diff(found, prepend=-1))
    lengths = np.diff(starts, append=len(found)).tolist()
    return [(features[at], length) for at, length in zip(found[starts], lengths, strict=True)]
