"""Reading Parquet, a row group at a time."""

from __future__ import annotations

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ftops.artifacts.paths import File, Folder, is_local, stat
from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.ledger import Place
from ftops.columns.schema import Schema
from ftops.columns.values import as_text
from ftops.engines.table import Context
from ftops.errors import InputError
from ftops.io import parts
from ftops.io.arrow import common_schema, for_polars, polars_type, to_polars, widened, without_notes
from ftops.io.parquet.metadata import index_columns, is_by_spark, named_ranges, with_range_index
from ftops.io.parts import Part, Segment
from ftops.io.source import PartOrigin, Reader, Source, Style
from ftops.libs import np, pa, pl, pq

MAGIC = b"PAR1"
LARGEST_ROW_GROUP = 3  # parts
STREAMING = {"buffer_size": 1 << 20, "pre_buffer": False}
FIELD_ID = b"PARQUET:field_id"


@dataclass(frozen=True)
class RowFile:
    """A file of an input's rows."""

    file: File
    shown: str
    """What messages call it. A copy goes by its original's name."""
    first_row: int = 1
    constants: Mapping[str, Any] = field(default_factory=dict)
    """The columns that a table keeps in its log, and not in the file."""


@contextmanager
def opened_for_arrow(file: File, kind: str) -> Iterator[Any]:
    path = file.path
    with pa.OSFile(path.path) if is_local(path) else path.open("rb") as source:
        try:
            yield source
        except (pa.ArrowInvalid, OSError) as error:
            # Arrow reports a page that it cannot decode as an OSError of its own, with no number.
            by_arrow = "pyarrow" in traceback.extract_tb(error.__traceback__)[-1].filename
            if isinstance(error, OSError) and (error.errno or not by_arrow):
                raise
            if "out of range" in str(error):
                raise InputError(f"Arrow cannot hold a value of {path}: {error}") from None
            raise InputError(f"{path} is a truncated or damaged {kind} file: {error}") from None


@contextmanager
def _opened(file: File, int96_unit: str = "us", **options: Any) -> Iterator[Any]:
    with opened_for_arrow(file, "Parquet") as source:
        yield pq.ParquetFile(source, coerce_int96_timestamp_unit=int96_unit, **options)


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


def open_parquet(
    stored: list[RowFile], context: Context, sample: bool, table_types: Any = None
) -> Source:
    """A table gives its own schema. Otherwise the files' columns are matched by name."""
    each, scratch = context.engine.each, context.scratch
    assert scratch
    stored = parts.spread(stored) if sample else stored
    layouts = each("open", Layout.of, [own.file for own in stored])
    pairs = list(zip(stored, layouts, strict=True))
    types, lacking = (table_types, {}) if table_types else _all_columns(pairs)
    units = {own.shown: layout.int96_unit for own, layout in pairs}
    groups = [
        replace(group, shown=own.shown, first_line=own.first_row - 1 + (group.first_line or 1))
        for own, layout in pairs
        for group in layout.row_groups
    ]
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
    reader = ParquetReader(
        types,
        frozenset(shown for shown, unit in units.items() if unit == "ns"),
        {own.shown: own.constants for own in stored if own.constants},
        by_id=bool(table_types) and all(map(_field_id, types)),
    )
    written = pa.schema(map(without_notes, types)) if table_types else types
    style = Style("parquet", spellings=tuple(types.names), arrow_schema=written)
    lacking = {schema.names[types.names.index(name)]: shown for name, shown in lacking.items()}
    return Source(reader, schema, parts.group(segments, size), style, lacking=lacking)


def _all_columns(files: list[tuple[RowFile, Layout]]) -> tuple[Any, dict[str, str]]:
    """And, for each column that some file lacks, the first such file."""
    spellings: dict[str, str] = {}
    schemas, lacking = [], dict[str, str]()
    for _, layout in files:
        schema, names = layout.schema, layout.schema.names
        folded = [name.casefold() for name in names]
        if len(set(folded)) == len(names):
            usual = [spellings.setdefault(*pair) for pair in zip(folded, names, strict=True)]
            renamed = (own.with_name(name) for own, name in zip(schema, usual, strict=True))
            schema = schema if usual == names else pa.schema(renamed)
        schemas.append(schema)
    types = common_schema(schemas, files[0][0].shown)
    for (own, _), schema in zip(files, schemas, strict=True):
        lacking = dict.fromkeys(set(types.names) - set(schema.names), own.shown) | lacking
    return types, lacking


def _field_id(column: Any) -> bytes | None:
    found: bytes | None = (column.metadata or {}).get(FIELD_ID)
    return found


@dataclass(frozen=True)
class ParquetReader(Reader):
    types: Any
    """The Arrow schema that all files share."""
    in_nanoseconds: frozenset[str]
    constants: Mapping[str, Mapping[str, Any]]
    by_id: bool
    """Whether a column goes by its id, as in Iceberg, where its name can change."""

    reads_columns_apart = True

    def read(self, origin: PartOrigin) -> Batch:
        schema, idle = origin.scan.schema, origin.scan.idle
        wanted = {n: own for n, own in zip(schema.names, self.types, strict=True) if n not in idle}
        read = [self._columns(own, list(wanted.values())) for own in origin.part.segments]
        pieces = zip(*(columns for _, columns in read), strict=True)
        named = dict(zip(wanted, map(pl.concat, pieces), strict=True))
        return Batch(schema, named, np.arange(sum(rows for rows, _ in read)), origin.ledger())

    def places(self, part: Part) -> Iterator[Place]:
        for segment in part.segments:
            texts = map(as_text, self._columns(segment, self.types)[1])
            frame = pl.DataFrame(dict(zip(self.types.names, texts, strict=True)))
            for number, text in enumerate(
                frame.to_struct().struct.json_encode(), segment.first_line or 1
            ):
                yield Place(segment.shown, "row", number, text)

    def _columns(self, segment: Segment, wanted: Any) -> tuple[int, list[pl.Series]]:
        """The number of rows, and a column for each of these Arrow fields."""
        with _opened(
            segment.file, "ns" if segment.shown in self.in_nanoseconds else "us"
        ) as parquet:
            schema, names = parquet.schema_arrow, {own.name for own in wanted}
            known_as = dict(zip(schema.names, self._names(schema), strict=True))
            chosen = [own for own, name in known_as.items() if name in names]
            table = parquet.read_row_group(segment.start, chosen, use_threads=False)
            count, ranges = parquet.metadata.row_group(segment.start).num_rows, named_ranges(schema)
        stored = {known_as[own]: table[own] for own in chosen}
        for name, labels in ranges.items():
            rows = np.arange(count) + (segment.first_line or 1) - 1
            stored[name] = pa.array(labels.start + labels.step * rows)
        constants, columns = self.constants.get(segment.shown, {}), []
        for own in wanted:
            if own.name in stored and own.name not in constants:
                column = widened(stored[own.name], own, segment.shown)
            elif (value := constants.get(own.name)) is None:
                column = pa.nulls(count, for_polars(own.type))
            else:
                column = pa.repeat(pa.scalar(value, own.type), count)
            columns.append(to_polars(column))
        return count, columns

    def _names(self, stored: Any) -> list[str | None]:
        """What the input calls each column of a file."""
        if self.by_id and any(map(_field_id, stored)):
            by_id = {_field_id(own): own.name for own in self.types}
            return [by_id.get(_field_id(own)) for own in stored]
        exact = set(self.types.names)
        folded = {name.casefold(): name for name in exact - set(stored.names)}
        return [name if name in exact else folded.get(name.casefold()) for name in stored.names]
