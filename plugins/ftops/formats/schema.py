"""Which columns a table has, and how a user's column list finds them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ftops import limits
from ftops.artifacts.model_file import saved
from ftops.errors import InputError, quoted, suggest

Column = str | int
"""A name in dense data, an index as written in libsvm."""

LABEL = "label"
LINE = "\nline"  # a row's own text, under a name that no header can have
TARGET, INDICES = "target", "indices"


class NoSuchColumn(InputError):
    def __init__(self, message: str, one_short: bool = False) -> None:
        super().__init__(message)
        self.one_short = one_short
        """Whether one more column at the end would have done."""


@saved("schema")
@dataclass(frozen=True)
class Schema:
    kind: Literal["dense", "sparse", "instances"]
    names: tuple[str, ...] = ()
    header: bool = False
    """Whether the names are the user's own."""
    binned: tuple[Column, ...] = ()
    """Columns that Discrete wrote, in which 0 is a value."""
    base: int = 1
    width: int = 0
    """One past the greatest index, in sparse data and instances."""

    @classmethod
    def unnamed(cls, width: int) -> Schema:
        return cls("dense", tuple(f"c{position}" for position in range(width)))

    @classmethod
    def named(cls, header: Sequence[str]) -> Schema:
        """Blank and repeated names get their position, so that each column has its own."""
        names = [name.strip() for name in header]
        uses = Counter(names)
        unique = (n if n and uses[n] == 1 else f"{n}#{at}" for at, n in enumerate(names))
        return cls("dense", tuple(unique), header=True)

    @property
    def sparse(self) -> bool:
        return self.kind == "sparse"

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        uses = Counter(name.casefold() for name in self.names)
        return {name.casefold(): name for name in self.names if uses[name.casefold()] == 1}

    def find(self, name: str) -> str | None:
        """The column of this name, in any letter case."""
        return name if name in self.positions else self._by_folded_name.get(name.casefold())

    def position(self, column: Column) -> int:
        return column if isinstance(column, int) else self.positions[column]

    def label(self, column: Column) -> str:
        """How a message refers to a column."""
        if isinstance(column, int):
            return f"index {column}"
        if column not in self.positions:
            return column
        return f"column {self.positions[column]}" + (f" ({column})" if self.header else "")

    def title(self, column: Column) -> str:
        """How a report refers to a column."""
        return str(column) if self.header else self.label(column)

    def resolve(self, items: Iterable[str] | None) -> tuple[Column, ...]:
        """The columns of a list such as `1-12,15,price`; all of them for None."""
        if self.kind == "instances":
            raise InputError(
                "The input is Dummy instances, which have no columns to transform. "
                'Run Dummy with output_format="libsvm".'
            )
        if items is None:
            return self._span(self.base, self.width - 1) if self.sparse else self.names
        columns: list[Column] = []
        for item in items:
            columns += self._item(item)
            _check_count(len(columns))
        self.check_distinct(columns)
        return tuple(columns)

    def key_column(self, item: str) -> Column:
        """A single column, for an option such as `stratify`. Column 0 of libsvm is its label."""
        if self.kind != "dense" and item.lower() in ("0", LABEL, TARGET):
            return LABEL if self.sparse else self.names[0]
        return self.single(item)

    def single(self, item: str) -> Column:
        columns = self.resolve([item])
        if len(columns) != 1:
            raise InputError(f"{quoted(item)} must be one column.")
        return columns[0]

    def check_distinct(self, columns: Iterable[Column]) -> None:
        for column, uses in Counter(columns).items():
            if uses > 1:
                raise InputError(f"The options name {self.label(column)} twice.")

    def _item(self, item: str) -> tuple[Column, ...]:
        span = re.fullmatch(r"([0-9]{1,18})(?:\s*-\s*([0-9]{1,18}))?", item)
        if self.header and (name := self.find(item)) and not (span and not span[2]):
            return (name,)
        if span:
            first, last = int(span[1]), int(span[2] or span[1])
            if last < first:
                raise InputError(f"The column range {item} runs backwards.")
            return self._span(first, last)
        if self.header:
            raise NoSuchColumn(f"There is no column {quoted(item)}. {suggest(item, self.names)}")
        raise InputError(
            f"{quoted(item)} is not a column number or a range such as 1-12, "
            "and the input has no header to give names."
        )

    def _span(self, first: int, last: int) -> tuple[Column, ...]:
        if self.sparse:
            _check_count(last - first + 1)
            return tuple(range(first, last + 1))
        if last >= len(self.names):
            raise NoSuchColumn(
                f"There is no column {last}: the input has {len(self.names)}, counted from 0.",
                one_short=last == len(self.names),
            )
        return self.names[first : last + 1]


def _check_count(columns: int) -> None:
    if columns > limits.LISTED_COLUMNS:
        raise InputError(f"A column list may name at most {limits.LISTED_COLUMNS:,} columns.")


def align(given: Schema, trained: Schema, needed: Iterable[Column]) -> tuple[str, ...]:
    """The model's name for each column of new data: by name given two headers, else by position."""
    if given.kind != trained.kind:
        kinds = {"dense": "columns", "sparse": "libsvm", "instances": "Dummy instances"}
        raise InputError(
            f"The model needs {kinds[trained.kind]}, but the input is {kinds[given.kind]}."
        )
    if given.kind != "dense":
        return trained.names
    if not (given.header and trained.header):
        if len(given.names) != len(trained.names):
            raise NoSuchColumn(
                f"The model was fitted on {len(trained.names)} columns, but the input has "
                f"{len(given.names)}. Without a header on both, columns match by position.",
                one_short=len(given.names) + 1 == len(trained.names),
            )
        return trained.names
    exact = given.positions.keys() & trained.positions.keys()
    matches = {given.find(name): name for name in trained.names if name not in exact}
    names = tuple(name if name in exact else matches.get(name, name) for name in given.names)
    present = set(names)
    for column in needed:
        if column in trained.positions and column not in present:
            raise NoSuchColumn(
                f"The input has no column {quoted(column)}, which the model needs. "
                + suggest(str(column), given.names)
            )
    return names
