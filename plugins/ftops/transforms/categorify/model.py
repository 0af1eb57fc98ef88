"""A fitted Categorify."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ftops.artifacts.index_states import branches
from ftops.artifacts.model_file import saved
from ftops.artifacts.paths import Folder
from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import Shape, of_sources
from ftops.columns.vectors import lists
from ftops.core.step import Results, RowFunction, Step
from ftops.engines.base import Each
from ftops.libs import Array, np, pl
from ftops.transforms.categories.coding import Codes
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.index_text import write_index
from ftops.transforms.categories.keys import Keys
from ftops.transforms.categories.model import IndexedModel
from ftops.transforms.categories.numbering import FIRST_ID, MISSING, Numbering
from ftops.transforms.categorify.inverse import Decoding, Ids


@saved("id-encoder")
@dataclass(frozen=True)
class IdEncoder(Encoder):
    gives_ids: ClassVar[bool] = True
    keeps_repeats: ClassVar[bool] = True

    def read(self, batch: Batch) -> Keys:
        return self.encode_in_place(batch)


@saved("categorify")
@dataclass(frozen=True)
class CategorifyModel(IndexedModel[IdEncoder]):
    numbering: Numbering

    is_index: ClassVar[bool] = True

    @property
    def outputs(self) -> Sequence[Column]:
        return [feature.output for feature in self.encoder.features]

    @property
    def cardinalities(self) -> dict[str, int]:
        features = self.encoder.features
        return {str(own.output): FIRST_ID + self.numbering.size(own.name) for own in features}

    def transform(self, inputs: Keys) -> Results:
        assert inputs.found is not None
        tables = inputs.by_feature(self.numbering.ids(inputs.found), MISSING)
        coded = zip(self.encoder.features, tables, inputs.features, strict=True)
        return [
            _lists(table, codes) if feature.is_listed else pl.Series(table.take(codes.codes))
            for feature, table, codes in coded
        ]

    def output_schema(self, schema: Schema) -> Schema:
        listed = (str(own.output) for own in self.encoder.features if own.is_listed)
        schema = schema.with_results(self.outputs, "integer")
        return schema.with_fields(Field.typed(name, "integer", listed=True) for name in listed)

    def shapes(self, schema: Schema, learned: bool) -> Mapping[Column, Shape]:
        ids = self.shaped_by([self.origin, *branches(self.growth)])
        return {
            own.output: of_sources([schema.shape(source.column) for source in own.sources], ids)
            for own in self.encoder.features
        }

    def renumbered(self, positions: Array) -> Array:
        return self.numbering.ids(positions)

    def row_function(self, schema: Schema) -> RowFunction:
        name_row, find = self.row_namer(schema), self.find_names
        listed = [own.is_listed for own in self.encoder.features]

        def encode(cells: list[Any]) -> list[Any]:
            named = name_row(cells)
            ids = iter(find([name for own in named for name in own if name]))
            found = ([next(ids) for name in own if name] for own in named)
            pairs = zip(found, listed, strict=True)
            return [own if several else own[0] if own else MISSING for own, several in pairs]

        return encode

    def inverse(self, schema: Schema) -> Step[Any]:
        single = tuple(namer for namer in self.encoder.namers if len(namer.feature.sources) == 1)
        crosses = tuple(own.name for own in self.encoder.features if len(own.sources) > 1)
        return Decoding(Ids(single, self.numbering), crosses, self.lookup)

    def export(self, schema: Schema, out: Folder, each: Each) -> dict[str, Any]:
        write_index(self.index, folder := out.child("featureIndexs"), each, self.numbering)
        sizes = {"cardinalities": self.cardinalities, "numFeatures": len(self.index)}
        return {"featureIndexs": folder, **sizes, "newFeatures": 0}


def _lists(table: Array, codes: Codes) -> pl.Series:
    """A missing value has no place in a list."""
    ids = table.take(codes.codes)
    lengths = np.bincount(codes.rows()[ids != MISSING], minlength=len(codes.row_lengths()))
    return lists(pl.Series(ids[ids != MISSING]), lengths)
