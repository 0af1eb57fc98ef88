"""A fitted Dummy: the features, and the index that numbers them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from ftops.artifacts.model_file import saved
from ftops.artifacts.paths import Folder
from ftops.columns.batch import Batch
from ftops.columns.fields import Vector
from ftops.columns.labels import is_positive_cell
from ftops.columns.schema import TARGET, Column, Schema
from ftops.columns.shapes import Shape
from ftops.columns.vectors import Vectors
from ftops.core.reading import Inputs, Reading
from ftops.core.step import RowFunction, Step
from ftops.engines.base import Each
from ftops.engines.lookup import Lookup
from ftops.errors import quoted
from ftops.libs import Array, np
from ftops.transforms.categories.index_text import write_index
from ftops.transforms.categories.model import IndexedModel
from ftops.transforms.dummy.reading import DummyEncoder, Instances
from ftops.transforms.dummy.rows import vectors_of
from ftops.transforms.selection import Selection


@saved("dummy")
@dataclass(frozen=True)
class DummyModel(IndexedModel[DummyEncoder]):
    field_names: tuple[tuple[str, Column], ...]
    numeric_indices: tuple[int, ...] = ()
    other_indices: tuple[int, ...] = ()
    """For each feature, the index of its rare and unseen values, or -1."""

    is_index: ClassVar[bool] = True

    @property
    def outputs(self) -> Sequence[Column]:
        return (TARGET,)

    @property
    def row_id(self) -> str:
        return self.encoder.target

    @property
    def carried(self) -> Sequence[str]:
        return self.encoder.keep

    @property
    def aliases(self) -> Mapping[str, str]:
        return {name: str(column) for name, column in self.field_names}

    def transform(self, inputs: Instances) -> Vectors:
        indices = (np.array(own, np.int64) for own in (self.numeric_indices, self.other_indices))
        return vectors_of(inputs, *indices)

    def tally(self, inputs: Instances, results: Vectors) -> Array:
        """With a `positive_label`, how many rows are 0, and how many are not."""
        if self.encoder.positive_label is None:
            return np.zeros(2, int)
        zeros = (inputs.batch.cells(TARGET) == 0).sum()
        return np.array([zeros, len(inputs.batch) - zeros])

    def remarks(self, schema: Schema, tally: Array) -> list[str]:
        label = quoted(self.encoder.positive_label)
        all_zero = tally[0] and not tally[1] and not schema.field(TARGET).row_number
        return [f"No target is the positive_label {label}, so all are 0."] if all_zero else []

    def output_schema(self, schema: Schema) -> Schema:
        kept = (schema.field(name) for name in self.carried if name in schema.positions)
        vector = Vector(0, len(self.index), indexed=True, valued=bool(self.numeric_indices))
        return Schema((self.encoder.target_field(schema), *kept), vector=vector)

    def shapes(self, schema: Schema, learned: bool) -> Mapping[Column, Shape]:
        return {}

    def row_function(self, schema: Schema) -> RowFunction:
        encoder, name_row, find = self.encoder, self.row_namer(schema), self.find_names
        read_numbers = Selection(encoder.numbers).row_reader(schema)
        field, label = schema.field(encoder.target), encoder.positive_label

        def encode(row: list[Any]) -> list[Any]:
            target, *cells = row
            if label is not None:
                positive = is_positive_cell(target, field, label)
                target = None if positive is None else int(positive)
            target = target.strip() if isinstance(target, str) else target
            named = name_row(cells)
            positions = find([name for own in named for name in own if name])
            found = set(positions)
            if self.other_indices and -1 in found:
                pairs = zip(named, self.other_indices, strict=True)
                others = (other for own, other in pairs for name in own if name)
                found.update(other for other, at in zip(others, positions, strict=True) if at < 0)
            found.discard(-1)
            if not encoder.numbers:
                return [target, *sorted(found)]
            numbers = read_numbers(cells[-len(encoder.numbers) :]).ravel().tolist()
            entries = [
                own for own in zip(self.numeric_indices, numbers, strict=True) if abs(own[1]) > 0
            ]
            return [target, *sorted(entries + [(index, 1.0) for index in found])]

        return encode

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
        return Vectors(vectors.lengths, np.arange(len(names)), vectors.entries, names)

    def output_schema(self, schema: Schema) -> Schema:
        return replace(schema, vector=Vector(0, 0, indexed=True, named=True, valued=schema.valued))
