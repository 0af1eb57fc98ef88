"""Opening an input: its files, format, columns, parts and lineage."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from upath import UPath

from ftops import limits
from ftops.artifacts.lineage import Lineage, digest
from ftops.artifacts.manifest import Dataset, owner, read_manifest
from ftops.artifacts.output import published
from ftops.artifacts.paths import File, data_files, glob_root, read_range
from ftops.engines.table import Context, Table
from ftops.errors import InputError
from ftops.formats import parquet, parts
from ftops.formats.batch import Batch, Reader, Trail
from ftops.formats.dense import DenseReader, exact_cuts
from ftops.formats.dialect import Dialect, Hints, detect, texts
from ftops.formats.lines import InstancesReader, LibsvmReader, looks_like_libsvm
from ftops.formats.parts import BYTE_ORDER_MARK, Part
from ftops.formats.records import split_records
from ftops.formats.schema import INDICES, TARGET, Column, Schema
from ftops.formats.sparse import SparseBatch
from ftops.formats.unpack import needs_unpacking, unpack
from ftops.options import RunOptions

HEAD_BYTES = 1 << 16
SNIFFED_FILES = 20
LINE_PART_DIVISOR = 8  # libsvm and instances swell more than dense text when parsed.


@dataclass(frozen=True)
class Expectation:
    """What the job knows about its input before opening it."""

    header_names: Collection[str] = ()
    likely_headerless: bool = False
    instances: bool = False
    quotes_hold_newlines: bool = False
    last_column_is_real: bool = False


@dataclass(frozen=True)
class Input:
    """The files of an input, and what their manifests say of them."""

    path: UPath
    files: list[File]
    known: list[Dataset]

    @classmethod
    def find(cls, location: UPath) -> Input:
        path = published(location)
        if manifest := read_manifest(path):
            if "data" not in manifest.result:
                folders = " or ".join(f"{location}/{name}" for name in list(manifest.datasets)[:2])
                raise InputError(f"{location} holds a split. Name one of its parts: {folders}.")
            path = path / next(iter(manifest.datasets))
        files = [file for file in data_files(path) if file.size]
        if not files:
            state = "is empty" if path.exists() else "does not exist"
            raise InputError(f"The input {location} {state}.")
        return cls(path, files, _known_datasets(files))

    def check_unchanged(self) -> None:
        now = {file for file in data_files(self.path) if file.size}
        for file in now.symmetric_difference(self.files):
            raise parts.changed(file.path)


def _known_datasets(files: list[File]) -> list[Dataset]:
    known = []
    written = {file.path.parent for file in files if file.path.name.startswith("part-")}
    for folder in sorted(written, key=str):
        if (found := owner(folder)) and found[1] in found[0].datasets:
            known.append(found[0].datasets[found[1]])
    return known


@dataclass(frozen=True)
class Source:
    input: Input
    format: str
    reader: Reader
    parts: list[Part]
    lineage: Lineage
    sep: str = ","
    spellings: tuple[str, ...] = ()
    """The header as it was written."""
    types: list[Any] = field(default_factory=list)
    """Each Parquet column's Arrow type."""

    @property
    def schema(self) -> Schema:
        return self.reader.schema

    def reading(self, names: tuple[str, ...], numeric: Iterable[Column]) -> Source:
        """Call the columns by these names, and parse some as numbers at once."""
        reader = self.reader
        if isinstance(reader, DenseReader):
            reader = replace(reader, names=names, numeric=frozenset(numeric))
        elif isinstance(reader, parquet.ParquetReader):
            reader = replace(reader, names=names)
        return replace(self, reader=reader)

    def copying(self, keys: Iterable[Column], options: RunOptions) -> Source:
        """Keep each row's text and parse only the key columns, if the output has the same form."""
        reader = self.reader
        same = options.output_format in (None, "dense") and options.output_sep in (None, self.sep)
        if not (same and isinstance(reader, DenseReader)) or reader.dialect.trailing_sep:
            return self
        return replace(self, reader=replace(reader, key_columns=frozenset(keys)))

    def table(self, context: Context, options: RunOptions) -> Table[Batch]:
        reader, cut, set_aside = self.reader, self.parts, options.on_bad_rows == "set-aside"
        if set_aside:
            cut = parts.with_line_numbers(cut, lambda f, all: context.engine.each("read", f, all))
        batches = context.engine.parts(cut).map(lambda p: reader.read(Trail(p, reader, set_aside)))
        return Table(batches, self.schema, context, self.lineage.draws)


def with_span(table: Table[Batch]) -> Table[Batch]:
    """Find the index base and the width of libsvm input."""
    if not table.schema.sparse:
        return table

    def span(batch: Batch) -> tuple[int, int]:
        assert isinstance(batch, SparseBatch)
        return int(batch.indices.min(initial=1)), int(batch.indices.max(initial=0)) + 1

    table, known = table.cache(), table.schema
    base, width = table.parts.reduce("read", span, lambda a, b: (min(a[0], b[0]), max(a[1], b[1])))
    return table.with_schema(
        replace(known, base=min(base, known.base), width=max(width, known.width))
    )


def open_source(found: Input, options: RunOptions, expect: Expectation, context: Context) -> Source:
    first = found.files[0]
    head = read_range(first.path, 0, min(first.size, HEAD_BYTES))
    known = found.known[0] if found.known else None
    if found.known:
        lineage = Lineage.of_all([dataset.lineage for dataset in found.known])
    else:
        lineage = Lineage(digest(head, [file.size for file in found.files]))
    chosen = options.format or (known.format if known else None)
    if chosen == "parquet" or (chosen is None and head.startswith(parquet.MAGIC)):
        source = _open_parquet(found, lineage, context)
    else:
        encoding = "utf-8" if known else options.encoding
        files = found.files
        if needs_unpacking(first, head, encoding) or any(f.path.suffix == ".gz" for f in files):
            scratch, numbered = context.scratch, list(enumerate(files))
            files = context.engine.each(
                "unpack", lambda one: unpack(one[1], encoding, scratch, f"in-{one[0]}"), numbered
            )
        source = _open_text(found, files, lineage, chosen, options, expect, context)
    return _with_known_schema(source, known, expect)


def _with_known_schema(source: Source, known: Dataset | None, expect: Expectation) -> Source:
    schema = source.schema
    listed = source.format == "parquet" and schema.names == (TARGET, INDICES)
    if listed and (expect.instances or (known and known.instances)):
        schema = replace(schema, kind="instances")
    if known:
        binned = tuple(c if schema.sparse else schema.names[c] for c in known.binned)
        schema = replace(schema, binned=binned, base=known.base, width=known.width)
    return replace(source, reader=replace(source.reader, schema=schema))  # type: ignore[type-var]


def _open_parquet(found: Input, lineage: Lineage, context: Context) -> Source:
    layouts = context.engine.each("open", parquet.layout, found.files)
    root = found.path if found.path.exists() else glob_root(found.path)
    types = parquet.common_schema(found.files, [types for types, _ in layouts], root)
    segments = [segment for _, own in layouts for segment in own]
    cut = parts.group(segments, parts.part_bytes(sum(segment.weight for segment in segments)))
    if not cut:
        raise InputError(f"The input {found.path} has no rows.")
    schema = Schema.named(types.names)
    reader = parquet.ParquetReader(types, root, schema, schema.names)
    return Source(found, "parquet", reader, cut, lineage, ",", tuple(types.names), types.types)


def _open_text(
    found: Input,
    files: list[File],
    lineage: Lineage,
    chosen: str | None,
    options: RunOptions,
    expect: Expectation,
    context: Context,
) -> Source:
    named = [(f, str(original.path)) for f, original in zip(files, found.files, strict=True)]
    head, known = _head(named), found.known[0] if found.known else None
    if chosen is None and options.sep in (None, " ", "\t") and looks_like_libsvm(head):
        chosen = "libsvm"
    chosen = chosen or ("dummy" if expect.instances else "dense")
    sep = options.sep or (known and known.sep) or ","
    size, spellings = parts.PART_BYTES // LINE_PART_DIVISOR, tuple[str, ...]()
    reader: Reader
    if chosen == "libsvm":
        reader = LibsvmReader(Schema("sparse"))
    elif chosen == "dummy":
        reader = InstancesReader(Schema("instances", (TARGET, INDICES)), sep)
    else:
        dialect = _dialect(head, named[0][1], options, expect, known)
        schema = Schema.named(dialect.header) if dialect.header else Schema.unnamed(dialect.width)
        reader = DenseReader(dialect, schema, schema.names, exactly_cut=expect.quotes_hold_newlines)
        sep, size, spellings = (
            dialect.sep,
            parts.part_bytes(sum(f.size for f in files)),
            dialect.header or (),
        )
    if chosen == "dense" and expect.quotes_hold_newlines:
        cuts = context.engine.each("open", lambda one: exact_cuts(*one, dialect, size), named)
    else:
        cuts = [parts.even_cuts(file, size) for file in files]
    pairs = zip(named, cuts, strict=True)
    segments = [segment for one, own in pairs for segment in parts.text_segments(*one, own)]
    if not segments:
        raise InputError(f"The input {found.path} has no rows.")
    return Source(found, chosen, reader, parts.group(segments, size), lineage, sep, spellings)


def _dialect(
    head: bytes, shown: str, options: RunOptions, expect: Expectation, known: Dataset | None
) -> Dialect:
    if known and known.sep and options.sep in (None, known.sep) and options.header is None:
        first = texts(next(split_records(head, known.sep.encode(), len(known.columns))))
        header = tuple(first) if known.header else None
        return Dialect(known.sep, len(first), header, known.decimal, keeps_empty_rows=True)
    hints = Hints(
        options.sep,
        options.header,
        options.decimal,
        expect.header_names,
        expect.likely_headerless,
        expect.last_column_is_real or known is not None,
    )
    return detect(head, shown, hints)


def _head(files: list[tuple[File, str]]) -> bytes:
    """The input's first whole lines, from several files if the first has few."""
    head = b""
    for file, shown in files[:SNIFFED_FILES]:
        for size in (HEAD_BYTES, 16 * HEAD_BYTES, limits.RECORD_BYTES):
            data = read_range(file.path, 0, min(file.size, size))
            if file.size <= size or data.count(b"\n") >= 10:
                break
        if b"\0" in data[:200]:
            raise InputError(f'{shown} is not UTF-8 text. If it is UTF-16, pass encoding="utf-16".')
        if file.size > len(data) and b"\n" not in data:
            raise parts.too_long(shown)
        data = data[: data.rfind(b"\n") + 1] if file.size > len(data) else data + b"\n"
        head += data.removeprefix(BYTE_ORDER_MARK).lstrip(b"\r\n")
        if head.count(b"\n") >= 10:
            break
    if not head.strip():
        raise InputError(f"{files[0][1]} has no rows.")
    return head
