"""A step that finds the names of its features in an index."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

from upath import UPath

from ftops.artifacts.index_states import state_of
from ftops.artifacts.names import NameList
from ftops.columns.schema import Schema
from ftops.core.step import Step
from ftops.engines.base import Each, each_here
from ftops.engines.lookup import Lookup
from ftops.libs import Array
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.index_text import with_written_lines
from ftops.transforms.categories.row_encoder import RowNamer, row_namer
from ftops.transforms.categories.trained_values import with_odd_numbers

FROM_TEXT = "text"
"""Starts the origin of an index that was given as bare text, and so may continue any other."""


@dataclass(frozen=True)
class IndexedModel[E: Encoder](Step[Any]):
    encoder: E
    index: NameList
    origin: str = field(default="", kw_only=True)
    """Stays the same as the index grows."""
    growth: tuple[str, ...] = field(default=(), kw_only=True)
    """The steps of its state, which tell apart two indexes that grew from one."""

    shapes_values: ClassVar[bool] = False
    exports: ClassVar[str | None] = "featureIndexs"

    @property
    def reading(self) -> E:
        return self.encoder

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.index)

    @cached_property
    def _matching(self) -> dict[frozenset[SourceColumn], E]:
        return {}

    def reading_for(self, schema: Schema, each: Each) -> E:
        if (typed := self.encoder.typed_sources(schema)) not in self._matching:
            self._matching[typed] = self.encoder.matching(self.index, schema, each)
        return self._matching[typed]

    @property
    def index_state(self) -> str | None:
        return None if self.origin.startswith(FROM_TEXT) else state_of(self.origin, self.growth)

    def row_namer(self, schema: Schema) -> RowNamer:
        typed = partial(self.reading_for, schema, each_here)
        if not self.index.is_sealed:
            return row_namer(typed(), schema)
        # To match 7 with `007` takes a search of the whole index, so that waits for such a cell.
        odd = with_odd_numbers(self.index, self.encoder.namers, each_here)
        late = {source for source in odd if source.field(schema).read_as == "text"}
        encoder = self.encoder.matching(self.index, schema, each_here, as_text=late)
        return row_namer(encoder, schema, late, typed)

    def renumbered(self, positions: Array) -> Array:
        """What one row gets for names at these positions."""
        return positions

    @cached_property
    def find_names(self) -> Callable[[Sequence[str]], list[int]]:
        return self.lookup.row_finder(self.renumbered)

    def beside(self, folder: UPath, sizes: Mapping[str, int]) -> Self:
        return replace(self, index=with_written_lines(self.index, folder, sizes))
