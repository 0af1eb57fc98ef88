"""Parquet, read a row group at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import unquote

from upath import UPath

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.manifest import Dataset
from ftops.artifacts.paths import File, is_local
from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.ledger import Place
from ftops.columns.schema import Schema
from ftops.columns.values import as_text
from ftops.engines.base import Each
from ftops.errors import InputError, quoted
from ftops.io import parts
from ftops.io.parts import Part, Segment
from ftops.io.sink import Sink
from ftops.io.source import PartOrigin, Reader, Source, Style
from ftops.libs import np, pa, pl, pq

MAGIC = b"PAR1"
ROW_GROUP_ROWS = 1 << 17
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def _opened(path: UPath) -> Iterator[Any]:
    with pa.OSFile(path.path) if is_local(path) else path.open("rb") as source:
        try:
            yield pq.ParquetFile(source)
        except (pa.ArrowInvalid, OSError) as error:
            # Arrow reports a page that it cannot decode as a plain OSError with no number.
            if isinstance(error, OSError) and (error.errno or type(error) is not OSError):
                raise
            raise InputError(f"{path} is a truncated or damaged Parquet file: {error}") from None


def layout(file: File) -> tuple[Any, list[Segment]]:
    """A file's Arrow schema, and a segment for each row group."""
    with _opened(file.path) as parquet:
        segments, row = [], 1
        for number in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(number)
            weight = max(group.total_byte_size, 8 * group.num_rows * group.num_columns)
            segments.append(Segment(file, str(file.path), number, number + 1, weight, row))
            row += group.num_rows
        return parquet.schema_arrow.remove_metadata(), segments


def partition_values(file: File, root: UPath) -> dict[str, str | None]:
    """The `key=value` folders between the input's root and a file."""
    folders = file.path.path.removeprefix(root.path).split("/")[:-1]
    pairs = [folder.split("=", 1) for folder in folders if "=" in folder]
    return {unquote(key): None if text == NULL_PARTITION else unquote(text) for key, text in pairs}


def common_schema(files: list[File], schemas: list[Any], root: UPath) -> Any:
    """One schema for all files, followed by their partition columns."""
    partitions = [partition_values(file, root) for file in files]
    for file, schema, keys in zip(files, schemas, partitions, strict=True):
        if odd := {*schema.names, *keys} ^ {*schemas[0].names, *partitions[0]}:
            raise InputError(
                f"{file.path} and {files[0].path} disagree on the column {quoted(min(odd))}. "
                "All files of one input must have the same columns."
            )
    try:
        common = pa.unify_schemas(schemas, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"The files of {root} disagree on their columns: {error}") from None
    for key in partitions[0]:
        if key not in common.names:
            texts = pl.Series([keys[key] for keys in partitions], dtype=pl.String)
            whole = texts.cast(pl.Int64, strict=False).cast(pl.String).equals(texts)
            common = common.append(pa.field(key, pa.int64() if whole else pa.string()))
    return common


def open_parquet(files: list[File], root: UPath, each: Each) -> Source:
    layouts = each("open", layout, files)
    types = common_schema(files, [types for types, _ in layouts], root)
    segments = [segment for _, own in layouts for segment in own]
    cut = parts.group(segments, parts.part_bytes(sum(segment.weight for segment in segments)))
    dtypes = pl.Schema(pa.schema((str(at), own) for at, own in enumerate(types.types))).dtypes()
    schema = Schema.named([Field.of(*own) for own in zip(types.names, dtypes, strict=True)])
    style = Style("parquet", spellings=tuple(types.names), arrow_types=tuple(types.types))
    return Source(ParquetReader(types, root), schema, cut, style)


@dataclass(frozen=True)
class ParquetReader(Reader):
    types: Any
    """The Arrow schema."""
    root: UPath

    def read(self, origin: PartOrigin) -> Batch:
        frames = [self._frame(segment) for segment in origin.part.segments]
        frame, schema = pl.concat(frames, how="vertical_relaxed"), origin.scan.schema
        columns = dict(zip(schema.names, frame, strict=True))
        return Batch(schema, columns, np.arange(frame.height), origin.ledger())

    def places(self, part: Part) -> Iterator[Place]:
        for segment in part.segments:
            frame = pl.DataFrame(as_text(column) for column in self._frame(segment))
            rows = frame.to_struct().struct.json_encode()
            for number, text in enumerate(rows, segment.first_line or 1):
                yield Place(segment.shown, "row", number, text)

    def _frame(self, segment: Segment) -> pl.DataFrame:
        with _opened(segment.file.path) as parquet:
            table = parquet.read_row_group(segment.start, use_threads=False)
        keys = partition_values(segment.file, self.root)
        stored = dict(zip(table.column_names, table.columns, strict=True))
        columns = []
        for field in self.types:
            if field.name in stored:
                column = stored[field.name]
            else:
                column = pl.repeat(keys[field.name], table.num_rows, dtype=pl.String, eager=True)
                column = column.to_arrow()
            # Polars would give dictionary values codes that depend on what else it has read.
            plain = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
            columns.append(column if column.type == plain else column.cast(plain, safe=False))
        return pl.DataFrame(pa.Table.from_arrays(columns, self.types.names))


@dataclass(frozen=True)
class ParquetSink(Sink):
    spellings: Mapping[str, str]
    types: Mapping[str, Any]
    """The Arrow types of the input's untouched columns, which Polars alone would change."""
    format = "parquet"

    @property
    def suffix(self) -> str:
        return ".parquet"

    def dataset(self, rows: int, lineage: Lineage) -> Dataset:
        return super().dataset(rows, lineage).model_copy(update={"header": True})

    def write(self, batch: Batch, file: IO[bytes]) -> None:
        frame = pl.DataFrame({name: batch.typed(name) for name in batch.schema.names}).rechunk()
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
