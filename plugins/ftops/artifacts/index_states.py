"""Which outputs number their features alike.

The state of an index is its origin and then each step of its growth: `1f3a…/store:70/9c2e…`.
A store is one step, with its size so far, as it cannot grow in two ways. Outside a store, each run
that adds names is a step, with their fingerprint.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise

from ftops.errors import InputError

STORE = "store:"


def state_of(origin: str, growth: Sequence[str]) -> str:
    return "/".join([origin, *growth])


def store_step(size: int) -> str:
    return f"{STORE}{size}"


def branches(growth: Sequence[str]) -> list[tuple[str, str]]:
    """Where an index left a store, which gives the same numbers to other names, and how."""
    return [(a, b) for a, b in pairwise(growth) if a.startswith(STORE) and not b.startswith(STORE)]


def _progress(state: str) -> tuple[int, int]:
    return state.count("/"), _store_size(state.rpartition("/")[2])


def _store_size(step: str) -> int:
    return int(step.removeprefix(STORE)) if step.startswith(STORE) else -1


def _grew_into(state: str, later: str) -> bool:
    (*shared, last), steps = state.split("/"), later.split("/")
    if len(steps) <= len(shared) or steps[: len(shared)] != shared:
        return False
    theirs = steps[len(shared)]
    return last == theirs or 0 <= _store_size(last) <= _store_size(theirs)


def are_in_line(state: str, other: str) -> bool:
    return _grew_into(state, other) or _grew_into(other, state)


def latest_of(several: Collection[tuple[str, ...]]) -> tuple[str, ...]:
    """Given the states of each input's indexes."""
    latest = tuple(max(states, key=_progress) for states in zip(*several, strict=False))
    pairs = (pair for own in several for pair in zip(own, latest, strict=True))
    if len(set(map(len, several))) > 1 or not all(_grew_into(*pair) for pair in pairs):
        raise InputError(
            "The parts of the input were numbered by different indexes, so one number would "
            "mean several things. Encode them all with one index_store, or apply one model to "
            "each. After a compaction, encode the earlier days again with the new store."
        )
    return latest
