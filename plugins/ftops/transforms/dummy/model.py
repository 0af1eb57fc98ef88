"""A fitted Dummy: the features, and the index that numbers them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from ftops.artifacts.model_file import saved
from ftops.artifacts.names import NameList
from ftops.artifacts.paths import Folder
from ftops.columns.batch import Batch
from ftops.columns.fields import Vector
from ftops.columns.schema import TARGET, Column, Schema
from ftops.columns.vectors import Vectors
from ftops.core.reading import Inputs, Reading
from ftops.core.step import RowFunction, Step
from ftops.engines.base import Each, each_here
from ftops.engines.vocabulary import Lookup
from ftops.libs import np
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.index_text import write_index
from ftops.transforms.categories.keys import Keys
from ftops.transforms.categories.row_encoder import row_encoder


@saved("dummy")
@dataclass(frozen=True)
class DummyModel(Step[Keys]):
    encoder: Encoder
    index: NameList
    field_names: tuple[tuple[str, Column], ...]
    shapes_values: ClassVar[bool] = False

    @property
    def reading(self) -> Encoder:
        return self.encoder

    @property
    def outputs(self) -> Sequence[Column]:
        return (TARGET,)

    @property
    def row_id(self) -> str:
        return self.encoder.target

    @property
    def aliases(self) -> Mapping[str, str]:
        return {name: str(column) for name, column in self.field_names}

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.index)

    @cached_property
    def _matching(self) -> dict[frozenset[SourceColumn], Encoder]:
        return {}

    def reading_for(self, schema: Schema, each: Each) -> Encoder:
        if (typed := self.encoder.typed_sources(schema)) not in self._matching:
            self._matching[typed] = self.encoder.matching(self.index, schema, each)
        return self._matching[typed]

    def transform(self, inputs: Keys) -> Vectors:
        return inputs.vectors()

    def output_schema(self, schema: Schema) -> Schema:
        target = replace(schema.field(self.row_id), name=TARGET, row_label=False)
        return Schema((target,), vector=Vector(0, len(self.index), indexed=True))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        names = self.lookup.series().to_list()
        return dict(zip(names, range(len(names)), strict=True))

    def row_function(self, schema: Schema) -> RowFunction:
        return row_encoder(self.reading_for(schema, each_here), self._numbers, schema)

    def inverse(self, schema: Schema) -> Step[Any]:
        return Decoder(KnownIndices(self.lookup))

    def export(self, schema: Schema, out: Folder, each: Each) -> dict[str, Any]:
        index, count = out.child("featureIndexs"), out.child("featureCount")
        write_index(self.index, index, each)
        count.write("part-00000.txt", f"{len(self.index)}\n".encode())
        sizes = {"numFeatures": len(self.index), "newFeatures": 0}
        return {"featureIndexs": index, "featureCount": count, **sizes}


@dataclass(frozen=True)
class KnownIndices(Reading[Inputs]):
    names: Lookup
    columns = ()

    def read(self, batch: Batch) -> Inputs:
        vectors, size = batch.vectors, len(self.names.names)
        rows = vectors.rows[(vectors.indices < 0) | (vectors.indices >= size)]
        reason = f"the row has an index beyond the model's {size:,} features"
        return Inputs(batch.reject(np.isin(np.arange(len(batch)), rows), lambda _: (None, reason)))


@dataclass(frozen=True)
class Decoder(Step[Inputs]):
    """Turns the indices of instances back into names."""

    known: KnownIndices

    @property
    def reading(self) -> KnownIndices:
        return self.known

    @property
    def title(self) -> str:
        return "Inverse Dummy"

    def transform(self, inputs: Inputs) -> Vectors:
        vectors = inputs.batch.vectors
        names = self.known.names.series().gather(vectors.indices)
        return Vectors(vectors.lengths, np.arange(len(names)), items=names)

    def output_schema(self, schema: Schema) -> Schema:
        return replace(schema, vector=Vector(0, 0, indexed=True, named=True))
