"""Writing batches. The same rows always give the same bytes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any, ClassVar

from ftops.formats.batch import Batch, DenseBatch
from ftops.formats.cells import HIVE_NULL, as_text
from ftops.formats.convert import to_dense, to_instances, to_sparse
from ftops.formats.instances import Instances
from ftops.formats.pieces import Pieces
from ftops.formats.schema import INDICES, LABEL, LINE, Schema
from ftops.formats.sparse import COMMENT, QID, SparseBatch, lists, offsets_of
from ftops.libs import np, pa, pl, pq

ROW_GROUP_ROWS = 1 << 17


@dataclass(frozen=True)
class Writer(ABC):
    schema: Schema

    @property
    @abstractmethod
    def suffix(self) -> str: ...

    def convert(self, batch: Batch) -> Batch:
        """The batch in the form that this format holds, less any rows that it cannot."""
        return to_dense(batch, self.schema)

    @abstractmethod
    def write(self, batch: Any, file: IO[bytes]) -> None: ...


def _quote(cells: pl.Series, sep: str) -> pl.Series:
    needed = cells.str.contains_any([sep, '"', "\n", "\r"]).fill_null(False)
    if not needed.any():
        return cells
    return ('"' + cells.str.replace_all('"', '""', literal=True) + '"').zip_with(needed, cells)


def write_lines(lines: pl.DataFrame, file: IO[bytes], sep: str = " ") -> None:
    lines.write_csv(file, include_header=False, separator=sep, quote_style="never")


@dataclass(frozen=True)
class DenseWriter(Writer):
    sep: str
    decimal: str
    header: Mapping[str, str] | None
    """How to spell the columns' names, if they are to be written."""
    same_sep: bool

    @property
    def suffix(self) -> str:
        return {",": ".csv", ";": ".csv", "\t": ".tsv"}.get(self.sep, ".txt")

    def write(self, batch: DenseBatch, file: IO[bytes]) -> None:
        columns, copied = batch.frame.get_columns(), LINE in batch.frame.columns
        if self.header is not None:
            names = self.schema.names if copied else batch.frame.columns
            spelt = _quote(pl.Series([self.header.get(name, name) for name in names]), self.sep)
            file.write(self.sep.join(spelt).encode() + b"\n")
            file.flush()
        if copied:
            write_lines(batch.frame.select(LINE), file)
            return
        # An empty cell would vanish between spaces, and on its own would be a blank line.
        visible_gaps = self.sep == " " or len(columns) == 1
        pl.DataFrame([_writable(column, visible_gaps) for column in columns]).write_csv(
            file,
            include_header=False,
            separator=self.sep,
            decimal_comma=self.decimal == ",",
            null_value=HIVE_NULL if visible_gaps else "",
            quote_style="never" if batch.bare and self.same_sep else "necessary",
        )


def _writable(column: pl.Series, visible_gaps: bool) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_null(float("nan")) if visible_gaps else column
    return column if column.dtype.is_integer() else as_text(column)


@dataclass(frozen=True)
class InstancesWriter(Writer):
    sep: str
    suffix: ClassVar[str] = ".txt"

    def convert(self, batch: Batch) -> Batch:
        return to_instances(batch)

    def write(self, batch: Instances, file: IO[bytes]) -> None:
        if not len(batch):
            return
        if batch.items.dtype == pl.String:
            items = Pieces.of_text(self.sep + _quote(batch.items, self.sep))
        else:
            items = Pieces.of_numbers(self.sep, batch.items.to_numpy())
        heads = Pieces.of_text("\n" + _quote(as_text(batch.targets), self.sep).fill_null(""))
        firsts = len(batch.items) + np.arange(len(batch))
        order = np.insert(batch.codes, offsets_of(batch.lengths)[:-1], firsts)
        for number, block in enumerate((items + heads).concatenated(order)):
            file.write((block if number else block[1:]).data)  # No newline above the first row.
        file.write(b"\n")


@dataclass(frozen=True)
class LibsvmWriter(Writer):
    suffix: ClassVar[str] = ".libsvm"

    def convert(self, batch: Batch) -> Batch:
        return to_sparse(batch, self.schema)

    def write(self, batch: SparseBatch, file: IO[bytes]) -> None:
        write_lines(libsvm_lines(batch), file)


def libsvm_lines(batch: SparseBatch) -> pl.DataFrame:
    frame = batch.frame
    if LINE in frame.columns:
        return frame.select(LINE)
    entries = pl.DataFrame({"index": batch.indices, "value": as_text(batch.entries)})
    pairs = entries.select(pl.format("{}:{}", "index", pl.col("value").fill_null("NaN")))
    joined = lists(pairs.to_series(), batch.lengths).list.join(" ").replace("", None)
    frame = frame.with_columns(joined.alias(INDICES))
    order = [name for name in (LABEL, QID, INDICES, COMMENT) if name in frame.columns]
    return frame.select(pl.concat_str(order, separator=" ", ignore_nulls=True))


@dataclass(frozen=True)
class ParquetWriter(Writer):
    spellings: Mapping[str, str]
    types: Mapping[str, Any]
    """The Arrow types of the input's untouched columns, which Polars alone would change."""
    suffix: ClassVar[str] = ".parquet"

    def write(self, batch: DenseBatch, file: IO[bytes]) -> None:
        frame = batch.frame.rechunk()
        kept = [self.types.get(name) for name in frame.columns]
        frame.columns = [self.spellings.get(name) or name for name in frame.columns]
        if all(t is None or pa.types.is_integer(t) or pa.types.is_floating(t) for t in kept):
            frame.write_parquet(
                file, compression="snappy", statistics=False, row_group_size=ROW_GROUP_ROWS
            )
            return
        table = frame.to_arrow()
        columns = [_restore(column, wanted) for column, wanted in zip(table, kept, strict=True)]
        pq.write_table(
            pa.Table.from_arrays(columns, frame.columns),
            file,
            row_group_size=ROW_GROUP_ROWS,
            use_dictionary=[c.name for c in frame if not c.dtype.is_float()],
            write_statistics=False,
        )


def _restore(column: Any, wanted: Any) -> Any:
    if wanted is None or column.type == wanted:
        return column
    if pa.types.is_dictionary(wanted):
        encoded = column.cast(wanted.value_type).dictionary_encode()
        # Several files' dictionaries together can outgrow a narrow index type.
        fits = all(
            len(c.dictionary) < 2 ** (wanted.index_type.bit_width - 1) for c in encoded.chunks
        )
        return encoded.cast(wanted) if fits else encoded
    return column.cast(wanted)
