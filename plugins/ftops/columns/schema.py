"""Which columns a table has, and how a user's column list finds them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from ftops import limits
from ftops.artifacts.model_file import saved
from ftops.columns.fields import PLAIN, Field, Type, Vector
from ftops.columns.shapes import Shape
from ftops.errors import InputError, quoted, repeated, suggest
from ftops.option_types import range_ends

Column = str | int
"""A field's name, or an index of the vector column."""

LABEL, TARGET, INDICES, VALUES = "label", "target", "indices", "values"
GENERATED_NAME = re.compile(r"c[0-9]+")
PANDAS_INDEX = re.compile(r"|Unnamed: [0-9]+")


@saved("schema")
@dataclass(frozen=True)
class Schema:
    fields: tuple[Field, ...]
    header: bool = False
    """Whether the names are the user's own."""
    binned: tuple[Column, ...] = ()
    """Columns that hold bin numbers, in which 0 is a value."""
    vector: Vector | None = None
    """The sparse vector column that follows the others, if there is one."""
    named_by_option: bool = False
    """Whether the names were given for a file that has no header."""
    shapes: tuple[tuple[Column, Shape], ...] = ()
    may_be_shaped: bool = False
    """Whether the data passed through 0.1.0, which kept no record of its fits."""

    @classmethod
    def unnamed(cls, fields: Iterable[Field]) -> Schema:
        return cls(tuple(replace(field, name=f"c{at}") for at, field in enumerate(fields)))

    @classmethod
    def named(cls, fields: Sequence[Field]) -> Schema:
        """Blank and repeated names get their position, so that each column has its own."""
        names = [field.name.strip() for field in fields]
        uses = Counter(names)
        unique = (n if n and uses[n] == 1 else f"{n}#{at}" for at, n in enumerate(names))
        # pandas writes its index first, with no name, and gives it one on reading it back.
        index = len(list(takewhile(PANDAS_INDEX.fullmatch, names[:-1])))
        labelled = [replace(own, row_label=True) for own in fields[:index]] + [*fields[index:]]
        return cls(tuple(labelled), header=True).renamed(unique)

    def renamed(self, names: Iterable[str]) -> Schema:
        pairs = list(zip(self.fields, names, strict=True))
        fields = tuple(f if f.name == name else replace(f, name=name) for f, name in pairs)
        new: dict[Column, Column] = {field.name: name for field, name in pairs}
        binned = tuple(new.get(column, column) for column in self.binned)
        shapes = tuple((new.get(column, column), shape) for column, shape in self.shapes)
        return replace(self, fields=fields, binned=binned, shapes=shapes)

    def with_fields(self, fields: Iterable[Field]) -> Schema:
        """Each takes the place of the field of its name, or else goes at the end."""
        by_name = {field.name: field for field in (*self.fields, *fields)}
        return replace(self, fields=tuple(by_name.values()))

    def without(self, columns: Iterable[Column]) -> Schema:
        dropped = set(columns)
        fields = tuple(field for field in self.fields if field.name not in dropped)
        binned = tuple(column for column in self.binned if column not in dropped)
        shapes = tuple(own for own in self.shapes if own[0] not in dropped)
        return replace(self, fields=fields, binned=binned, shapes=shapes)

    def with_shapes(self, shapes: Mapping[Column, Shape]) -> Schema:
        return replace(
            self, shapes=tuple(own for own in {**self._shapes, **shapes}.items() if own[1])
        )

    def shape(self, column: Column) -> Shape:
        return self._shapes.get(column, ())

    @cached_property
    def _shapes(self) -> dict[Column, Shape]:
        return dict(self.shapes)

    def with_results(self, columns: Sequence[Column], type: Type) -> Schema:
        """The schema once a step has written these columns."""
        written = set(columns)
        schema = replace(self, binned=tuple(c for c in self.binned if c not in written))
        if not self.sparse:
            return schema.with_fields(Field.typed(str(column), type) for column in columns)
        base = min(self.span.start, 1, *map(int, columns))
        width = max(self.span.stop, 0, *(int(column) + 1 for column in columns))
        return replace(schema, vector=Vector(base, width))

    @property
    def sparse(self) -> bool:
        """Whether column numbers refer to the indices of the vector column."""
        return self.vector is not None and not self.vector.indexed

    @property
    def indexed(self) -> bool:
        """Whether rows are a target and the numbers of their features."""
        return self.vector is not None and self.vector.indexed

    @property
    def valued(self) -> bool:
        """Whether those features have values other than 1."""
        return self.vector is not None and self.vector.valued

    @property
    def span(self) -> range:
        """The indices of the vector column."""
        return range(self.vector.base, self.vector.width) if self.vector else range(1, 0)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields if not field.row_label)

    def field(self, column: Column) -> Field:
        return PLAIN if isinstance(column, int) else self.fields[self.positions[column]]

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
        if self.vector or column not in self.positions:
            return column
        return f"column {self.positions[column]}" + (f" ({column})" if self.header else "")

    def title(self, column: Column) -> str:
        """How a report refers to a column."""
        generated = isinstance(column, int) or GENERATED_NAME.fullmatch(column)
        return self.label(column) if generated and not self.header else str(column)

    def resolve(self, items: Iterable[str] | None) -> tuple[Column, ...]:
        """The columns of a list such as `1-12,15,price`; all of them for None."""
        if self.indexed:
            raise InputError(
                "The input is Dummy instances, which have no columns to transform. "
                'Run Dummy with output_format="libsvm".'
            )
        if items is None:
            return self._span(self.span.start, self.span.stop - 1) if self.sparse else self.features
        columns: list[Column] = []
        for item in items:
            columns += self._item(item)
            _check_count(len(columns))
        self.check_distinct(columns)
        return tuple(columns)

    def key_column(self, item: str) -> Column:
        """A single column, for an option such as `stratify`. Column 0 of libsvm is its label."""
        if self.vector and item.lower() in ("0", LABEL, TARGET):
            return self.names[0]
        return (self.indexed and self.find(item)) or self.single(item)

    def single(self, item: str) -> Column:
        columns = self.resolve([item])
        if len(columns) != 1:
            raise InputError(f"{quoted(item)} must be one column.")
        return columns[0]

    def check_distinct(self, columns: Iterable[Column]) -> None:
        for column in repeated(columns):
            raise InputError(f"The options name {self.label(column)} twice.")

    def _item(self, item: str) -> tuple[Column, ...]:
        span = re.fullmatch(r"([0-9]{1,18})(?:\s*-\s*([0-9]{1,18}))?", item)
        name = self.find(item)
        if not name and item[:1] == item[-1:] == '"' and (name := self.find(item[1:-1])):
            return (name,)
        if name and self._is_named(name) and not (span and not span[2]):
            return (name,)
        if span:
            return self._range(item, int(span[1]), int(span[2] or span[1]))
        for first_name, last_name in range_ends(item):
            ends = [self.find(first_name), self.find(last_name)]
            if ends[0] and ends[1] and self._is_named(ends[0]):
                return self._range(item, self.positions[ends[0]], self.positions[ends[1]])
        if self.header:
            hint = " If the input has more than one, pass sep." if len(self.names) == 1 else ""
            raise InputError(
                f"There is no column {quoted(item)}. {suggest(item, self.names)}{hint}"
            )
        raise InputError(
            f"{quoted(item)} is not a column number or a range such as 1-12, "
            "and the input has no header to give names. If it has, pass header=True or sep."
        )

    def _is_named(self, name: str) -> bool:
        """With no header, only a partition or a column that a step added has a name."""
        return self.header or not (self.vector or GENERATED_NAME.fullmatch(name))

    def _range(self, item: str, first: int, last: int) -> tuple[Column, ...]:
        if last < first:
            raise InputError(f"The column range {item} runs backwards.")
        return self._span(first, last)

    def _span(self, first: int, last: int) -> tuple[Column, ...]:
        if self.sparse:
            _check_count(last - first + 1)
            return tuple(range(first, last + 1))
        if last >= len(self.names):
            raise InputError(
                f"There is no column {last}: the input has {len(self.names)}, counted from 0. "
                "If it has more, pass sep."
            )
        return self.names[first : last + 1]


def _check_count(columns: int) -> None:
    if columns > limits.LISTED_COLUMNS:
        raise InputError(f"A column list may name at most {limits.LISTED_COLUMNS:,} columns.")
