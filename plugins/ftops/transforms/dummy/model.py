"""A fitted Dummy: the features, and the index that numbers them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from ftops import limits
from ftops.artifacts.model_file import saved
from ftops.artifacts.names import NameList
from ftops.artifacts.paths import Folder
from ftops.engines.table import Context, Table
from ftops.engines.vocabulary import Lookup
from ftops.errors import InputError
from ftops.formats.batch import Batch
from ftops.formats.cells import spell, to_value
from ftops.formats.convert import to_instances
from ftops.formats.schema import INDICES, TARGET, Column, Schema
from ftops.libs import Array, np
from ftops.stats.surveys import ValueSurvey
from ftops.transforms.base import Model, RowFunction
from ftops.transforms.dummy.encoder import TOO_MANY, Encoder, Keys
from ftops.transforms.dummy.index_text import write_index


@saved("dummy")
@dataclass(frozen=True)
class DummyModel(Model[Keys]):
    encoder: Encoder
    index: NameList

    @property
    def needs(self) -> Sequence[Column]:
        return [self.encoder.target, *(source.column for source in self.encoder.sources)]

    @cached_property
    def _loaded(self) -> Lookup:
        return Lookup(self.index)

    def read(self, batch: Batch) -> Keys:
        return self.encoder.read(batch)

    def apply(self, prepared: Keys, profile: Any = None) -> Batch:
        return _numbered((prepared, self._loaded.find(prepared.keys["name"])))

    def run(self, table: Table[Keys], profile: Any) -> Table[Batch]:
        return table.of(table.parts.look_up(self._loaded).map(_numbered))

    def preload(self) -> None:
        self._loaded.series()

    def output_schema(self, schema: Schema) -> Schema:
        return Schema("instances", (TARGET, INDICES), width=len(self.index))

    def inverse(self, schema: Schema) -> Model[Any]:
        return Decoder(self._loaded)

    def surveyed(self, schema: Schema) -> tuple[list[str], list[str]]:
        return [feature.name for feature in self.encoder.features], []

    def publish(
        self, schema: Schema, survey: ValueSurvey, out: Folder, context: Context
    ) -> dict[str, Any]:
        index, count = out.child("featureIndexs"), out.child("featureCount")
        write_index(self.index, index, context.engine)
        count.write("part-00000.txt", f"{len(self.index)}\n".encode())
        return {
            "featureIndexs": index,
            "featureCount": count,
            "numFeatures": len(self.index),
            "newFeatures": 0,
            "unseen": int(survey.unseen.sum()),
        }

    @cached_property
    def _numbers(self) -> dict[str, int]:
        names = self._loaded.series().to_list()
        return dict(zip(names, range(len(names)), strict=True))

    def row_function(self, schema: Schema) -> RowFunction:
        encoder, numbers = self.encoder, self._numbers
        target, slots = (
            schema.position(encoder.target),
            {s: n for n, s in enumerate(encoder.sources)},
        )
        sources = [(schema.position(s.column), s.keeps_zero) for s in encoder.sources]
        features = [(namer, [slots[s] for s in namer.feature.sources]) for namer in encoder.namers]
        entries, aliases = encoder.angel.aliases if encoder.angel else (frozenset(), {})

        def transform(row: list[Any]) -> list[Any]:
            cells = [_cell_values(row[position], keeps_zero) for position, keeps_zero in sources]
            if max(map(len, cells)) > 1:
                sizes = [len(cell) - ("" in cell) for cell in cells]
                total = sum(math.prod(sizes[slot] for slot in own) for _, own in features)
                if total > limits.FEATURES_PER_ROW:
                    raise InputError(f"This is a bad row: {TOO_MANY}.")
            found = set()
            for namer, own in features:
                for values in product(*[cells[slot] for slot in own]):
                    name = "" if "" in values else namer.name(values)
                    if entries:
                        pairs = zip(own, values, strict=True)
                        written = namer.prefix + "_".join(cells[s][value] for s, value in pairs)
                        name = written if written in entries else aliases.get(name, name)
                    found.add(numbers.get(name, -1))
            found.discard(-1)
            label = row[target]
            return [label.strip() if isinstance(label, str) else label, *sorted(found)]

        return transform


def _cell_values(cell: Any, keeps_zero: bool) -> dict[str, str]:
    """A cell's values, with "" for those that yield no feature, and how each was written."""
    if isinstance(cell, str):
        written = cell.split("|")
    elif isinstance(cell, list | tuple | np.ndarray):
        written = [spell(item) for item in cell] or [""]
    else:
        written = [spell(cell)]
    values: dict[str, str] = {}
    for text in written:
        value = to_value(text)
        values.setdefault("" if value == "-1" or (value == "0" and not keeps_zero) else value, text)
    return values


def _numbered(looked_up: tuple[Keys, Array]) -> Batch:
    keys, indices = looked_up
    return keys.instances(indices).observed(keys.survey(indices))


@dataclass(frozen=True)
class Decoder(Model[Batch]):
    """Turns the indices of instances back into names."""

    names: Lookup

    @property
    def title(self) -> str:
        return "Inverse Dummy"

    @property
    def needs(self) -> Sequence[Column]:
        return ()

    def read(self, batch: Batch) -> Batch:
        batch, size = to_instances(batch), len(self.names.series())
        indices = batch.indices()
        rows = np.repeat(np.arange(len(batch)), batch.lengths)[(indices < 0) | (indices >= size)]
        reason = f"the row has an index beyond the model's {size:,} features"
        return batch.reject(np.isin(np.arange(len(batch)), rows), lambda _: (None, reason))

    def apply(self, prepared: Batch, profile: Any = None) -> Batch:
        rows = to_instances(prepared)
        names = self.names.series().gather(rows.indices())
        return replace(rows, codes=np.arange(len(names)), items=names).observed(0)

    def output_schema(self, schema: Schema) -> Schema:
        return Schema("instances", (TARGET, INDICES))
