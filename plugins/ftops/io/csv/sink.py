"""Writing delimited text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import IO

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.manifest import Dataset
from ftops.columns.batch import Batch
from ftops.columns.fields import NUMERIC, Field
from ftops.columns.values import HIVE_NULL, as_text, with_decimal_point
from ftops.io.sink import Sink, quoted_cells, write_lines
from ftops.libs import pl

POLARS_SEPARATORS = frozenset(",;|\t\x01 :^~")  # One byte each, and in no number.


@dataclass(frozen=True)
class CsvSink(Sink):
    sep: str
    decimal: str
    header: Mapping[str, str] | None
    """How to spell the columns' names, if they are to be written."""
    same_sep: bool
    format = "dense"

    @property
    def suffix(self) -> str:
        return {",": ".csv", ";": ".csv", "\t": ".tsv"}.get(self.sep, ".txt")

    def write(self, batch: Batch, file: IO[bytes]) -> None:
        if self.header is not None:
            names = pl.Series([self.header.get(name, name) for name in batch.schema.names])
            file.write(self.sep.join(quoted_cells(names, self.sep)).encode() + b"\n")
            file.flush()
        if batch.lines is not None:
            write_lines(batch.lines, file)
            return
        fields = batch.schema.fields
        # An empty cell would vanish between spaces, and on its own would be a blank line.
        visible_gaps = self.sep == " " or len(fields) == 1
        columns = {f.name: self._writable(batch.cells(f.name), f, visible_gaps) for f in fields}
        if self.sep not in POLARS_SEPARATORS:
            write_lines(self._joined(columns.values(), visible_gaps), file)
            return
        pl.DataFrame(columns).write_csv(
            file,
            include_header=False,
            separator=self.sep,
            decimal_comma=self.decimal == ",",
            null_value=HIVE_NULL if visible_gaps else "",
            quote_style="never" if batch.bare and self.same_sep else "necessary",
        )

    def _joined(self, columns: Iterable[pl.Series], visible_gaps: bool) -> pl.Series:
        def cells(column: pl.Series) -> pl.Series:
            text = as_text(column)
            text = (
                text.str.replace(".", self.decimal, literal=True)
                if column.dtype.is_float()
                else text
            )
            return quoted_cells(text, self.sep).fill_null(HIVE_NULL if visible_gaps else "")

        return pl.select(pl.concat_str(map(cells, columns), separator=self.sep)).to_series()

    def _writable(self, cells: pl.Series, field: Field, visible_gaps: bool) -> pl.Series:
        if cells.dtype.is_float():
            return cells.fill_null(float("nan")) if visible_gaps else cells
        if field.read_as in NUMERIC and field.decimal != self.decimal:
            cells = with_decimal_point(cells, field)
        return cells if cells.dtype.is_integer() else as_text(cells)

    def dataset(self, rows: int, lineage: Lineage) -> Dataset:
        dialect = {"sep": self.sep, "decimal": self.decimal, "header": self.header is not None}
        return super().dataset(rows, lineage).model_copy(update=dialect)
