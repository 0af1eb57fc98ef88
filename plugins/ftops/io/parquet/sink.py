"""Writing Parquet."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import IO, Any

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.manifest import Dataset
from ftops.columns.batch import Batch
from ftops.columns.inference import Kinds, all_kinds, kinds_of, narrowest
from ftops.columns.values import to_declared
from ftops.io.arrow import polars_type, restored
from ftops.io.parquet.metadata import carried
from ftops.io.sink import Sink
from ftops.libs import pa, pl, pq

ROW_GROUP_ROWS = 1 << 17


@dataclass(frozen=True)
class ParquetSink(Sink):
    spellings: Mapping[str, str]
    kept: Mapping[str, Any]
    """The Arrow field of each column that keeps its type, which Polars alone would change."""
    notes: Mapping[bytes, bytes]
    untyped: Collection[str]
    """Columns that are still the cells of a text file."""
    known: Kinds

    format = "parquet"

    def kinds(self, batch: Batch) -> Kinds:
        found = {n: kinds_of(batch.cells(n), batch.schema.field(n)) for n in self.untyped}
        return all_kinds({n: own for n, own in self.known.items() if n in found}, found)

    def knowing(self, kinds: Kinds) -> Sink:
        return replace(self, known=kinds)

    def _typed(self, batch: Batch, name: str) -> pl.Series:
        if name not in self.untyped:
            return batch.typed(name)
        field = replace(batch.schema.field(name), read_as=narrowest(self.known[name]))
        typed = to_declared(batch.cells(name), field)[0]
        return typed.fill_nan(None) if field.read_as == "number" else typed

    @property
    def suffix(self) -> str:
        return ".parquet"

    def dataset(self, rows: int, lineage: Lineage) -> Dataset:
        return super().dataset(rows, lineage).model_copy(update={"header": True})

    def write(self, batch: Batch, file: IO[bytes]) -> None:
        names = {self.spellings.get(name) or name: name for name in batch.schema.names}
        frame = pl.DataFrame({spelt: self._typed(batch, name) for spelt, name in names.items()})
        frame = frame.rechunk()
        kept = {spelt: self.kept[name] for spelt, name in names.items() if name in self.kept}
        # A fill that did not fit its column has widened it.
        kept = {n: own for n, own in kept.items() if frame[n].dtype == polars_type(own.type)}
        notes = carried(self.notes, frame, set(kept))
        if not notes and all(_is_plain_number(field) for field in kept.values()):
            _write_with_polars(frame, file)
            return
        table, fields, columns = frame.to_arrow(), [], []
        for field, column in zip(table.schema, table.columns, strict=True):
            columns.append(
                restored(column, kept[field.name].type) if field.name in kept else column
            )
            fields.append(
                kept.get(field.name, field).with_name(field.name).with_type(columns[-1].type)
            )
        pq.write_table(
            pa.Table.from_arrays(columns, schema=pa.schema(fields, notes or None)),
            file,
            row_group_size=ROW_GROUP_ROWS,
            use_dictionary=[c.name for c in frame if not c.dtype.is_float()],
            write_statistics=False,
        )


def _is_plain_number(field: Any) -> bool:
    is_number = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
    return bool(is_number and field.nullable and not field.metadata)


def _write_with_polars(frame: pl.DataFrame, file: IO[bytes]) -> None:
    try:
        frame.write_parquet(
            file,
            compression="snappy",
            statistics=False,
            row_group_size=ROW_GROUP_ROWS,
        )
    except pl.exceptions.ComputeError as error:
        if "os error" in str(error):  # such as a full disk
            raise OSError(str(error)) from None
        raise
