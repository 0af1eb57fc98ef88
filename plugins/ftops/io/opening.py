"""Telling the format of an input's files, and opening them as a source."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby

from ftops import limits
from ftops.artifacts.lineage import Lineage, digest
from ftops.artifacts.listing import glob_root
from ftops.artifacts.manifest import Dataset
from ftops.artifacts.paths import File, read_range
from ftops.columns.schema import INDICES, TARGET, Column, Schema
from ftops.columns.shapes import of_all_rows
from ftops.engines.resources import on_threads
from ftops.engines.table import Context
from ftops.errors import InputError
from ftops.io import instances, libsvm, orc, parts
from ftops.io.combining import combined
from ftops.io.csv.source import header_of, open_csv
from ftops.io.finding import PACKED_SUFFIX, InputFiles
from ftops.io.foreign import refuse_foreign
from ftops.io.jsonl.source import looks_like_json_lines, open_json_lines
from ftops.io.parquet.source import MAGIC, RowFile, open_parquet
from ftops.io.partitions import with_partitions
from ftops.io.parts import BYTE_ORDER_MARK, Segment
from ftops.io.source import Expectation, Source, Style
from ftops.io.unpack import needs_unpacking, unpack
from ftops.options import RunOptions

HEAD_BYTES = 1 << 16
SNIFFED_FILES = 20
LINE_PART_DIVISOR = 8  # libsvm and instances swell more than dense text when parsed.


def open_files(
    found: InputFiles, options: RunOptions, expect: Expectation, context: Context
) -> Source:
    found = replace(found, files=parts.spread(found.files)) if expect.sample else found
    first, known = found.files[0], found.known[0] if found.known else None
    head = read_range(first.path, 0, min(first.size, HEAD_BYTES))
    chosen = options.format or (known.format if known else None)
    if chosen == "parquet" or (chosen is None and head.startswith(MAGIC)):
        stored = [RowFile(file, str(file.path)) for file in found.files]
        source = open_parquet(stored, context, expect.sample)
    elif chosen == "orc" or (chosen is None and orc.is_orc(first, head)):
        source = open_parquet(
            orc.as_parquet(found.files, context, expect.sample), context, expect.sample
        )
    else:
        most = parts.PART_BYTES // len(found.files) if expect.sample else None
        files = _plain_text(
            found.files, head, "utf-8" if known else options.encoding, context, most
        )
        source = _open_text(files, chosen, options, expect, known, context)
    if not source.parts:
        raise InputError(f"The input {found.path} has no rows.")

    if known:
        source = _with_shapes(_as_recorded(source, known), found.known)
    names = source.schema.names
    listed = source.style.format == "parquet" and names[0] == TARGET and INDICES in names
    was_instances = expect.instances or (listed and known and known.instances)
    if was_instances and (listed or source.schema.sparse):
        source = instances.AsInstances.of(source)
    if not source.schema.vector:
        source = with_partitions(source, glob_root(found.path))
    lineages = [dataset.lineage for dataset in found.known]
    by_content = Lineage(digest(head, [file.size for file in found.files]))
    return replace(source, lineage=Lineage.of_all(lineages) if lineages else by_content)


def _as_recorded(source: Source, known: Dataset) -> Source:
    """With what the manifest knows of the columns."""
    schema = source.schema
    labels = (schema.fields[at] for at in known.row_labels)
    schema = schema.with_fields(replace(field, row_label=True) for field in labels)
    binned = tuple(at if schema.sparse else schema.names[at] for at in known.binned)
    vector = schema.vector and replace(schema.vector, width=known.width)
    vector = replace(vector, base=known.base) if vector and schema.sparse else vector
    return replace(source, schema=replace(schema, binned=binned, vector=vector))


def _with_shapes(source: Source, known: list[Dataset]) -> Source:
    schema = source.schema
    each = [
        {_column(schema, own, at): shape for shape, places in own.shapes for at in places}
        for own in known
        if own.shapes or not own.may_be_shaped
    ]
    columns = dict.fromkeys(column for own in each for column in own)
    shapes = {column: of_all_rows(own.get(column, ()) for own in each) for column in columns}
    unknown = any(own.may_be_shaped for own in known)
    return replace(source, schema=replace(schema.with_shapes(shapes), may_be_shaped=unknown))


def _column(schema: Schema, dataset: Dataset, at: int) -> Column:
    """Outputs with headers may differ in the order of their columns."""
    if schema.sparse:
        return at
    name = schema.find(dataset.columns[at]) if schema.header and dataset.columns else None
    return name or schema.names[at]


def _plain_text(
    files: list[File], head: bytes, encoding: str, context: Context, most: int | None
) -> list[Segment]:
    plain, scratch = files, context.scratch
    if needs_unpacking(head, encoding) or any(PACKED_SUFFIX.search(f.path.name) for f in files):
        assert scratch
        plain = context.engine.each(
            "unpack",
            lambda n: unpack(files[n], encoding, scratch, f"in-{n}", most),
            range(len(files)),
        )
    return [parts.whole(own, str(file.path)) for own, file in zip(plain, files, strict=True)]


def _open_text(
    files: list[Segment],
    chosen: str | None,
    options: RunOptions,
    expect: Expectation,
    known: Dataset | None,
    context: Context,
) -> Source:
    head = _head(files, is_guessed=chosen is None)
    if chosen == "jsonl" or (chosen is None and looks_like_json_lines(files[0].shown, head)):
        return open_json_lines(files, expect.sample, context)
    if chosen in (None, "libsvm") and libsvm.looks_like_libffm(head):
        raise InputError(
            f"{files[0].shown} is libffm, `label field:index:value …`, which ftops does not read. "
            'Drop the fields to make it libsvm, or pass format="dense" if it is a table.'
        )
    if chosen is None and options.sep in (None, " ", "\t") and libsvm.looks_like_libsvm(head):
        chosen = "libsvm"
    chosen = chosen or ("dummy" if expect.instances else "dense")
    if chosen == "dense":
        return _open_dense(files, head, options, expect, known, context)
    size = parts.PART_BYTES // LINE_PART_DIVISOR
    cut = parts.group((own for file in files for own in parts.even_pieces(file, size)), size)
    style = Style(chosen, options.sep or (known and known.sep) or ",")
    if chosen == "libsvm":
        return Source(libsvm.LibsvmReader(), libsvm.SCHEMA, cut, style)
    return Source(instances.InstancesReader(style.sep), instances.SCHEMA, cut, style)


def _open_dense(
    files: list[Segment],
    head: bytes,
    options: RunOptions,
    expect: Expectation,
    known: Dataset | None,
    context: Context,
) -> Source:
    """The files of one folder have one header. Those of several are matched by name."""
    each = context.engine.each
    folders = [list(own) for _, own in groupby(files, lambda file: file.shown.rpartition("/")[0])]
    if len(folders) > 1 and (names := header_of(head, files[0].shown, options, expect, known)):
        tops = on_threads(lambda own: _first_line(own[0].file), folders)
        runs = groupby(zip(tops, folders, strict=True), lambda pair: pair[0])
        alike = [[file for _, folder in run for file in folder] for _, run in runs]
        if len(alike) > 1:
            expect = replace(expect, header_names=names)
            return combined(
                [open_csv(own, _head(own), options, expect, known, each) for own in alike]
            )
    return open_csv(files, head, options, expect, known, each)


def _first_line(file: File) -> bytes:
    return read_range(file.path, 0, min(file.size, HEAD_BYTES)).partition(b"\n")[0]


def _head(files: list[Segment], is_guessed: bool = False) -> bytes:
    """The input's first whole lines, from several files if the first has few."""
    head = b""
    for file, shown in ((own.file, own.shown) for own in files[:SNIFFED_FILES]):
        for size in (HEAD_BYTES, 16 * HEAD_BYTES, limits.RECORD_BYTES):
            data = read_range(file.path, 0, min(file.size, size))
            if file.size <= size or data.count(b"\n") >= 10:
                break
        if is_guessed or b"\0" in data[:200]:
            refuse_foreign(shown, data)
        if b"\0" in data[:200]:
            raise InputError(f'{shown} is not UTF-8 text. If it is UTF-16, pass encoding="utf-16".')
        if file.size > len(data) and b"\n" not in data:
            raise parts.too_long(shown)
        data = data[: data.rfind(b"\n") + 1] if file.size > len(data) else data
        data = data if data.endswith(b"\n") else data + b"\n"
        head += data.removeprefix(BYTE_ORDER_MARK).lstrip(b"\r\n")
        if head.count(b"\n") >= 10:
            break
    if not head.strip():
        raise InputError(f"{files[0].shown} has no rows.")
    return head
