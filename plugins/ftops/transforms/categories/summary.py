"""What each run would otherwise search a sealed chunk of names for."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ftops.artifacts.names import NameFile, NameList
from ftops.artifacts.stored import side_by_side
from ftops.engines.base import Each
from ftops.transforms.categories.naming import Namer

type Places[R] = dict[str, list[R]]
"""By feature, something for each of its columns."""


@dataclass(frozen=True)
class Summary:
    widths: dict[str, int]
    """The features that it speaks of, and how many columns each has."""
    strays: list[str]
    """How the names of any other features start, up to the first underscore."""
    foreign: list[str]
    """Angel's entries."""
    respelt: Places[list[str]] | None
    """Booleans and times in an unusual spelling. None where they are many."""
    odd_numbers: Places[bool]
    """Whether there is a value such as `007`, which a typed cell spells otherwise."""
    booleans: list[str]
    """The features with a `true` or a `false`."""
    runs: list[tuple[str, int]]
    """For Categorify, each run of names of one feature, and its length."""

    def covers(self, namers: Sequence[Namer]) -> bool:
        return all(
            self.widths[own.name] == len(own.sources)
            if own.name in self.widths
            else own.name.partition("_")[0] not in self.strays
            for own in (namer.feature for namer in namers)
        )

    def as_bytes(self) -> bytes:
        return json.dumps(vars(self), ensure_ascii=False).encode()


def searched[R](
    index: NameList,
    namers: Sequence[Namer],
    recall: Callable[[Summary], R | None],
    search: Callable[[NameFile], R],
    each: Each,
) -> list[R]:
    """For each file, what `recall` makes of its summary or, failing that, what `search` finds."""

    def recalled(file: NameFile) -> R | None:
        summary = Summary(**file.summary) if file.is_sealed else None
        return recall(summary) if summary and summary.covers(namers) else None

    known = side_by_side(recalled, index.files) if index.is_sealed else [None] * len(index.files)
    unknown = [file for file, own in zip(index.files, known, strict=True) if own is None]
    found = iter(each("index", search, unknown))
    return [next(found) if own is None else own for own in known]
