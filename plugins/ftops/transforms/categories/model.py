"""A step that finds the names of its features in an index."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from ftops.artifacts.names import NameList
from ftops.columns.schema import Schema
from ftops.core.step import Step
from ftops.engines.base import Each
from ftops.engines.vocabulary import Lookup
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.features import SourceColumn

E = TypeVar("E", bound=Encoder)


@dataclass(frozen=True)
class IndexedModel(Step[Any], Generic[E]):
    encoder: E
    index: NameList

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

    @cached_property
    def positions(self) -> dict[str, int]:
        """The index as a dict, which is the quickest for one row."""
        names = self.lookup.series().to_list()
        return dict(zip(names, range(len(names)), strict=True))
