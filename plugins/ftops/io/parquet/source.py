"""Reading Parquet, a row group at a time."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ftops.artifacts.paths import File, Folder, is_local, stat
from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.ledger import Place
from ftops.columns.schema import Schema
from ftops.columns.values import as_text
from ftops.engines.table import Context
from ftops.errors import InputError, quoted
from ftops.io import parts
from ftops.io.arrow import for_polars, polars_type, to_polars
from ftops.io.parquet.metadata import index_columns, is_by_spark, named_ranges, with_range_index
from ftops.io.parts import Part, Segment
from ftops.io.source import PartOrigin, Reader, Source, Style
from ftops.libs import np, pa, pl, pq

MAGIC = b"PAR1"
LARGEST_ROW_GROUP = 3  # parts
STREAMING = {"buffer_size": 1 << 20, "pre_buffer": False}


@contextmanager
def _opened(file: File, int96_unit: str = "us", **options: Any) -> Iterator[Any]:
    path = file.path
    with pa.OSFile(path.path) if is_local(path) else path.open("rb") as source:
        try:
            yield pq.ParquetFile(source, coerce_int96_timestamp_unit=int96_unit, **options)
        except (pa.ArrowInvalid, OSError) as error:
            # Arrow reports a page that it cannot decode as an OSError of its own, with no number.
            by_arrow = "pyarrow" in traceback.extract_tb(error.__traceback__)[-1].filename
            if isinstance(error, OSError) and (error.errno or not by_arrow):
                raise
            raise InputError(f"{path} is a truncated or damaged Parquet file: {error}") from None


@dataclass(frozen=True)
class Layout:
    schema: Any
    row_groups: list[Segment]
    int96_unit: str

    @classmethod
    def of(cls, file: File) -> Layout:
        with _opened(file) as parquet:
            columns = (parquet.schema.column(at) for at in range(len(parquet.schema)))
            int96 = [column.path for column in columns if column.physical_type == "INT96"]
            # Spark's hold microseconds, and dates such as 9999-12-31 that nanoseconds cannot reach.
            if not int96 or is_by_spark(parquet.schema_arrow) or not _has_nanoseconds(file, int96):
                return cls._read(file, parquet, "us")
        with _opened(file, "ns") as parquet:
            return cls._read(file, parquet, "ns")

    @classmethod
    def _read(cls, file: File, parquet: Any, int96_unit: str) -> Layout:
        schema = with_range_index(parquet.schema_arrow, parquet.metadata.num_rows)
        return cls(schema, _row_groups(file, parquet), int96_unit)


def _row_groups(file: File, parquet: Any) -> list[Segment]:
    segments, row = [], 1
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        weight = max(group.total_byte_size, 8 * group.num_rows * group.num_columns)
        segments.append(Segment(file, str(file.path), number, number + 1, weight, row))
        row += group.num_rows
    return segments


def _has_nanoseconds(file: File, columns: list[str]) -> bool:
    fine = far = False
    flat = [name for name in columns if "." not in name]
    with _opened(file, "us", **STREAMING) as coarse, _opened(file, "ns", **STREAMING) as exact:
        for batches in zip(
            coarse.iter_batches(columns=flat), exact.iter_batches(columns=flat), strict=True
        ):
            for pair in zip(*(batch.columns for batch in batches), strict=True):
                micro, nano = (pl.Series(own).to_physical().drop_nulls().to_numpy() for own in pair)
                fine |= bool((micro * 1000 != nano).any())  # Both overflow alike.
                far |= bool((abs(micro) > 2**63 // 1000).any())
    if fine and far:
        raise InputError(
            f"{file.path} has times with nanoseconds beside years that those cannot reach."
        )
    return fine


def _in_smaller_groups(
    group: Segment, unit: str, scratch: Folder, name: str, size: int, most: int | None
) -> list[Segment]:
    """A row group can only be read from its start, so a large one is streamed into small ones."""
    copy = scratch.create(name) if is_local(scratch.path) else (scratch.path / name).open("wb")
    with _opened(group.file, unit, **STREAMING) as parquet, copy as file:
        rows = max(parquet.metadata.row_group(group.start).num_rows * size // group.weight, 1)
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        with pq.ParquetWriter(file, parquet.schema_arrow, **plain) as writer:
            for batch in islice(parquet.iter_batches(rows, [group.start], use_threads=False), most):
                writer.write_batch(batch)
    first = (group.first_line or 1) - 1
    return [
        replace(own, shown=group.shown, first_line=first + (own.first_line or 1))
        for own in Layout.of(stat(scratch.path / name)).row_groups
    ]


def open_parquet(files: list[File], context: Context, sample: bool) -> Source:
    each, scratch = context.engine.each, context.scratch
    assert scratch
    layouts = each("open", Layout.of, files)
    types = _common_schema(files, [layout.schema for layout in layouts])
    units = {str(file.path): own.int96_unit for file, own in zip(files, layouts, strict=True)}
    groups = [group for layout in layouts for group in layout.row_groups]
    size, largest = (
        parts.part_bytes(sum(own.weight for own in groups)),
        parts.PART_BYTES * LARGEST_ROW_GROUP,
    )
    if sample:
        groups = parts.spread(groups)
        size = largest = 2 * parts.PART_BYTES // max(len(groups), 1)
    large = [n for n, own in enumerate(groups) if own.weight > largest]
    cut = each(
        "unpack",
        lambda n: _in_smaller_groups(
            groups[n], units[groups[n].shown], scratch, f"in-{n}", size, 1 if sample else None
        ),
        large,
    )
    smaller = dict(zip(large, cut, strict=True))
    segments = (own for n, group in enumerate(groups) for own in smaller.get(n, [group]))

    fields = (Field.of(own.name, polars_type(own.type)) for own in types)
    index = index_columns(layouts[0].schema)
    schema = Schema.named([replace(own, row_label=own.name in index) for own in fields])
    reader = ParquetReader(types, frozenset(file for file, unit in units.items() if unit == "ns"))
    style = Style("parquet", spellings=tuple(types.names), arrow_schema=types)
    return Source(reader, schema, parts.group(segments, size), style)


def _common_schema(files: list[File], schemas: list[Any]) -> Any:
    for file, schema in zip(files, schemas, strict=True):
        if odd := {*schema.names} ^ {*schemas[0].names}:
            raise InputError(
                f"{file.path} and {files[0].path} disagree on the column {quoted(min(odd))}. "
                "All files of one input must have the same columns."
            )
    try:
        common = pa.unify_schemas(schemas, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(
            f"The files beside {files[0].path} disagree on their columns: {error}"
        ) from None
    # What pandas or Spark noted of one file's types holds for no wider ones.
    alike = all(schema.types == common.types for schema in schemas)
    return common if alike else common.remove_metadata()


@dataclass(frozen=True)
class ParquetReader(Reader):
    types: Any
    """The Arrow schema that all files share."""
    in_nanoseconds: frozenset[str]

    def read(self, origin: PartOrigin) -> Batch:
        pieces = zip(*(self._columns(segment) for segment in origin.part.segments), strict=True)
        columns, schema = [pl.concat(own) for own in pieces], origin.scan.schema
        named = dict(zip(schema.names, columns, strict=True))
        return Batch(schema, named, np.arange(len(columns[0])), origin.ledger())

    def places(self, part: Part) -> Iterator[Place]:
        for segment in part.segments:
            texts = map(as_text, self._columns(segment))
            frame = pl.DataFrame(dict(zip(self.types.names, texts, strict=True)))
            for number, text in enumerate(
                frame.to_struct().struct.json_encode(), segment.first_line or 1
            ):
                yield Place(segment.shown, "row", number, text)

    def _columns(self, segment: Segment) -> list[pl.Series]:
        with _opened(
            segment.file, "ns" if segment.shown in self.in_nanoseconds else "us"
        ) as parquet:
            table = parquet.read_row_group(segment.start, use_threads=False)
            ranges = named_ranges(parquet.schema_arrow)
        stored = dict(zip(table.column_names, table.columns, strict=True))
        for name, labels in ranges.items():
            rows = np.arange(len(table)) + (segment.first_line or 1) - 1
            stored[name] = pa.array(labels.start + labels.step * rows)
        return [to_polars(_widened(stored[own.name], own, segment.shown)) for own in self.types]


def _widened(column: Any, field: Any, shown: str) -> Any:
    """A file's column in the type that all files share, if that changes none of its values."""
    if column.type == field.type or pa.types.is_null(column.type):
        return column.cast(field.type)
    column, wanted = column.cast(for_polars(column.type)), for_polars(field.type)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        wider = column.cast(wanted)  # Arrow checks integers and times, but not decimals.
        if not pa.types.is_decimal(column.type) or wider.cast(column.type).equals(column):
            return wider
    raise InputError(
        f"{shown} has the column {quoted(field.name)} as {column.type}, and other files need "
        f"{field.type}, which would change its values. Write all files with one type."
    )
