"""Dealing groups to folds so that every class, by its rows, is spread as evenly as it can be.

The cost of a deal is the sum, over classes, of the distance between the folds' shares of that class
and the shares wanted. Groups are placed greedily, and then moved and swapped while that helps.
"""

from __future__ import annotations

from typing import Any

from ftops.libs import Array, np

MOST_PLACED = 4_000  # groups, one by one
MOST_NUMBERS = 2_000_000  # in one array
MOST_SWEEPS = 30
SIZE_WEIGHT = 0.05  # The folds' sizes count as one more class, for ties.


def balanced_folds(by_class: Any, shares: Array) -> Array:
    """A fold for each row of a sparse matrix of groups by classes, which come in a random order."""
    groups, classes = by_class.shape
    sizes, totals = by_class.sum(axis=1), by_class.sum(axis=0)
    # A group matters by the greatest share that it has of any class.
    weights = (by_class / totals).max(axis=1).toarray().ravel()
    by_weight = np.argsort(-weights, kind="stable")
    most = max(min(MOST_PLACED, MOST_NUMBERS // (classes * len(shares))), 2 * len(shares))
    bulk = by_weight[most // 2 : max(groups - most // 2, most // 2)]
    placed = np.setdiff1d(by_weight, bulk, assume_unique=True)

    folds = np.zeros(groups, np.int64)
    # Too many to weigh up, the middling groups go round the folds in order of their make-up.
    main = np.asarray(by_class[bulk].argmax(axis=1)).ravel() if len(bulk) else bulk
    bulk = bulk[np.lexsort((sizes[bulk], weights[bulk], main))]
    golden = np.arange(len(bulk)) * 0.6180339887 % 1
    folds[bulk] = np.searchsorted(shares.cumsum()[:-1], golden, side="right")

    def as_shares(counts: Array) -> Array:
        return np.column_stack([counts / totals, SIZE_WEIGHT * counts.sum(axis=1) / sizes.sum()])

    dealt = [by_class[bulk[folds[bulk] == fold]].sum(axis=0) for fold in range(len(shares))]
    excess = as_shares(np.array(dealt)) - np.outer(shares, as_shares(totals[None]))
    counts = by_class[placed].toarray()
    # Neither order is always the better start: by weight, or the most lopsided groups first.
    orders = np.arange(len(placed)), np.argsort(-counts.std(axis=1), kind="stable")
    deals = [_improved(*_greedy(as_shares(counts), order, excess.copy())) for order in orders]
    folds[placed] = min(deals, key=lambda deal: deal[0])[1]
    return folds


def _cost(squares: Array) -> Array:
    return np.asarray(np.sqrt(np.maximum(squares, 0)).sum(axis=-1))


def _greedy(groups: Array, order: Array, excess: Array) -> tuple[Array, Array, Array]:
    """`excess` is each fold's share of each class, less the share wanted."""
    folds, wanted = np.zeros(len(groups), np.int64), -excess.copy()
    # Until all are placed, folds are measured against their share of what has been.
    due = wanted / np.where(wanted.sum(axis=0) > 0, wanted.sum(axis=0), 1)
    lead = np.zeros_like(excess)
    for at in order:
        lead -= due * groups[at]
        squares = (lead**2).sum(axis=0) + groups[at] * (2 * lead + groups[at])
        folds[at] = _cost(squares).argmin()
        lead[folds[at]] += groups[at]
        excess[folds[at]] += groups[at]
    return groups, folds, excess


def _improved(groups: Array, folds: Array, excess: Array) -> tuple[float, Array]:
    """Move each group, or swap it with another, where that lowers the cost."""
    count = len(excess)
    visited = max(MOST_NUMBERS * 5 // groups.size, 1)
    # A move is a swap with nothing.
    others = np.vstack([groups, np.zeros((count, groups.shape[1]))])
    homes = np.append(folds, np.arange(count))
    for sweep in range(MOST_SWEEPS):
        before = _cost((excess**2).sum(axis=0))
        step = -(-len(groups) // visited)
        for at in range(sweep % step, len(groups), step):
            gain, squares = others - groups[at], (excess**2).sum(axis=0)
            costs = _cost(squares + 2 * gain * (excess[homes[at]] - excess[homes] + gain))
            costs[homes == homes[at]] = np.inf
            if costs[best := int(costs.argmin())] < _cost(squares) - 1e-12:
                excess[homes[at]] += gain[best]
                excess[homes[best]] -= gain[best]
                homes[at], homes[best] = homes[best], homes[at if best < len(groups) else best]
        if _cost((excess**2).sum(axis=0)) > before - 1e-5:
            break
    return float(_cost((excess**2).sum(axis=0))), homes[: len(groups)]
