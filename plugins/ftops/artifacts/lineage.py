"""What an output remembers of where its rows came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, Literal

from ftops.artifacts.index_states import latest_of
from ftops.artifacts.model_file import saved


def digest(*pieces: object) -> str:
    return blake2b(repr(pieces).encode(), digest_size=8).hexdigest()


@saved("lineage")
@dataclass(frozen=True)
class Lineage:
    rows: str
    """Identifies the set of rows. Transforms keep it; a split gives each part a new one."""
    role: Literal["train", "test"] | None = None
    wholes: tuple[str, ...] = ()
    """The `rows` of everything that these rows were split from."""
    folds: tuple[tuple[str, int], ...] = ()
    """For each of those splits, the fold that these rows belong to."""
    fitted: bool = False
    oversampled: bool = False
    draws: int = 0
    """How many random draws shaped these rows, so that the next is independent of them."""
    indexes: tuple[str, ...] = ()
    """The states of the indexes whose numbers are in these rows, where all are known."""

    @classmethod
    def of_all(cls, several: Sequence[Lineage]) -> Lineage:
        roles = {one.role for one in several}
        rows = sorted({one.rows for one in several})
        return cls(
            rows=rows[0] if len(rows) == 1 else digest(rows),
            role="test" if "test" in roles else "train" if "train" in roles else None,
            wholes=tuple(sorted({whole for one in several for whole in one.wholes})),
            folds=tuple(sorted({fold for one in several for fold in one.folds})),
            fitted=any(one.fitted for one in several),
            oversampled=any(one.oversampled for one in several),
            draws=max(one.draws for one in several),
            indexes=latest_of({one.indexes for one in several} - {()}),
        )

    def but(self, **changes: Any) -> Lineage:
        return replace(self, **changes)

    def part(self, split: str, fold: int, role: Literal["train", "test"]) -> Lineage:
        return self.but(
            rows=digest(split, fold, role),
            role="test" if self.role == "test" else role,
            wholes=(*self.wholes, self.rows),
            folds=(*self.folds, (split, fold)),
        )

    def covers(self, test: Lineage) -> bool:
        """Whether these rows include those of a test part."""
        other_fold = any(a == b and i != j for a, i in self.folds for b, j in test.folds)
        # Each whole that both come from must have been cut by one and the same split.
        splits = {split for split, _ in self.folds} & {split for split, _ in test.folds}
        other_split = len(set(self.wholes) & set(test.wholes)) > len(splits)
        return test.role == "test" and (self.rows in test.wholes or other_fold or other_split)
