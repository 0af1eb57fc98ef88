"""Merging partial results in one fixed order, however the parts were shared out.

Parts are the leaves of a binary tree. Any worker may merge the whole subtrees that it holds, and
the result has the same bits as if one had merged them all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple


class Subtree[R](NamedTuple):
    first: int
    size: int
    value: R


def merge_subtrees[R](
    ordered: Iterable[Subtree[R]], merge: Callable[[R, R], R]
) -> list[Subtree[R]]:
    stack: list[Subtree[R]] = []
    for right in ordered:
        while stack:
            left = stack[-1]
            siblings = left.size == right.size and left.first ^ left.size == right.first
            if not siblings:
                break
            right = Subtree(left.first, 2 * left.size, merge(stack.pop().value, right.value))
        stack.append(right)
    return stack


def merge_all[R](ordered: Iterable[Subtree[R]], merge: Callable[[R, R], R]) -> R:
    return reduce(merge, (subtree.value for subtree in merge_subtrees(ordered, merge)))
