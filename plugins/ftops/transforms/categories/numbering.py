"""Ids that count within each feature, on top of an index that numbers all features together.

A value's id follows from how many of its feature's names come before it in the index. An index
only grows at its end, so an id never changes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ftops.artifacts.model_file import saved
from ftops.artifacts.names import NameFile, NameList
from ftops.columns.vectors import offsets_of, ranges
from ftops.engines.base import Each
from ftops.engines.vocabulary import owners
from ftops.errors import InputError, quoted
from ftops.libs import Array, np, pl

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
        found = each("index", partial(_runs, features), index.files)
        run_owners, lengths = np.hstack([np.zeros((2, 0), np.int64), *found])
        new = np.flatnonzero(np.diff(run_owners, prepend=-1))  # A file's end may cut a run.
        starts = np.append(offsets_of(lengths)[new], len(index))
        runs = pl.DataFrame({"owner": run_owners[new], "length": np.diff(starts)})
        before = runs.select(pl.col("length").cum_sum().over("owner") - pl.col("length"))
        return cls(tuple(features), run_owners[new], starts, FIRST_ID + before["length"].to_numpy())

    def ids(self, positions: Array) -> Array:
        """Of positions in the index, among which -1 is a name that it lacks."""
        shifts = np.append(UNSEEN + 1, self.first_ids - self.starts[:-1])
        runs = np.searchsorted(self.starts[:-1], positions, side="right")
        return np.asarray(positions + shifts[runs], np.int32)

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


def _runs(features: Sequence[str], file: NameFile) -> Array:
    found = owners_of(file.read(), features)
    starts = np.flatnonzero(np.diff(found, prepend=-1))
    return np.array([found[starts], np.diff(starts, append=len(found))])
