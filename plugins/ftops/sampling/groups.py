"""Dealing whole groups of rows to folds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ftops.columns.batch import Batch
from ftops.engines.lookup import Lookup
from ftops.engines.table import Table
from ftops.engines.vocabulary import counted, numbered, unnumbered
from ftops.errors import InputError
from ftops.libs import Array, np, pl, sparse
from ftops.sampling.balance import balanced_folds
from ftops.sampling.strata import Classifier, Strata

POOL = 300  # groups among which the best subset is searched for
FINEST_SUM = 1 << 21


@dataclass(frozen=True)
class Groups:
    group_of: Classifier
    index: Lookup
    sizes: Array
    by_class: Any
    """A sparse matrix of each group's rows in each class."""

    @classmethod
    def count(cls, table: Table[Batch], group_of: Classifier, strata: Strata) -> Groups:
        def tally(batch: Batch) -> pl.DataFrame:
            return counted(numbered(strata.codes(batch), group_of(batch)))

        totals = unnumbered(table.parts.sum_by_key("groups", tally).totals()).sort("name", "number")
        places = totals["name"].rle_id().to_numpy(), totals["number"].to_numpy()
        by_class = sparse.csr_array((totals["count"].to_numpy(), places))
        names = totals["name"].unique(maintain_order=True)
        return cls(group_of, Lookup(names), by_class.sum(axis=1), by_class)

    def find(self, batch: Batch) -> Array:
        return self.index.find(self.group_of(batch))

    def deal(self, wanted: Array, key: int) -> Array:
        """A fold for each group, so that fold i gets as near `wanted[i]` rows as it can."""
        if len(self.sizes) < len(wanted):
            raise InputError(f"{len(self.sizes)} groups cannot fill {len(wanted)} parts.")
        order = np.random.default_rng(key).permutation(len(self.sizes))
        folds = np.zeros(len(order), np.int64)
        if self.by_class.shape[1] > 1:
            folds[order] = balanced_folds(self.by_class[order], wanted / wanted.sum())
        else:
            folds[order] = _deal(self.sizes[order], wanted * self.sizes.sum() / wanted.sum())
        for empty in np.flatnonzero(np.bincount(folds, minlength=len(wanted)) == 0):
            spare = np.flatnonzero(np.bincount(folds)[folds] > 1)
            folds[spare[self.sizes[spare].argmin()]] = empty
        return folds


def _deal(sizes: Array, due: Array) -> Array:
    folds, left = np.zeros(len(sizes), np.int64), np.arange(len(sizes))
    open_folds = list(np.argsort(-due, kind="stable"))
    due = np.maximum(due, 1e-9)
    while len(open_folds) > 1 and len(left):
        targets = due[open_folds] * sizes[left].sum() / due[open_folds].sum()
        if sizes[left].max() >= targets[0]:  # One group fills the roomiest fold on its own.
            fold, chosen = open_folds.pop(0), np.array([sizes[left].argmax()])
        else:
            fold, chosen = open_folds.pop(), _nearest_subset(sizes[left], targets[-1])
        folds[left[chosen]], left = fold, np.delete(left, chosen)
    folds[left] = open_folds[0]
    return folds


def _nearest_subset(sizes: Array, target: float) -> Array:
    """Positions whose sizes sum nearest to the target: the first few, then the best of a pool."""
    sure = max(int(np.searchsorted(sizes.cumsum(), target)) - POOL // 2, 0)
    smallest = sure + POOL + np.argsort(sizes[sure + POOL :], kind="stable")[: POOL // 4]
    pool = np.concatenate([np.arange(sure, min(sure + POOL, len(sizes))), smallest])
    step = -(-int(sizes[pool].sum()) // FINEST_SUM)
    weights, goal = (sizes[pool] // step).tolist(), (target - sizes[:sure].sum()) / step

    reachable = [1]  # Bit s of reachable[i] is set if some of the first i weights sum to s.
    for weight in weights:
        reachable.append(reachable[-1] | reachable[-1] << weight)
    bits = np.frombuffer(reachable[-1].to_bytes(sum(weights) // 8 + 1, "little"), np.uint8)
    sums = np.flatnonzero(np.unpackbits(bits, bitorder="little"))
    total, chosen = int(sums[abs(sums - goal).argmin()]), list(range(sure))
    for at in reversed(range(len(pool))):
        if not reachable[at] >> total & 1:
            chosen.append(pool[at])
            total -= weights[at]
    return np.array(chosen, np.int64)
