"""Finding an input's files, telling their format, and opening them as a source."""

from __future__ import annotations

from dataclasses import dataclass, replace

from upath import UPath

from ftops import limits
from ftops.artifacts.lineage import Lineage, digest
from ftops.artifacts.manifest import Dataset, owner, read_manifest
from ftops.artifacts.output import published
from ftops.artifacts.paths import File, data_files, glob_root, read_range
from ftops.columns.schema import INDICES, TARGET
from ftops.engines.table import Context
from ftops.errors import InputError
from ftops.io import instances, libsvm, parquet, parts
from ftops.io.csv.source import open_csv
from ftops.io.parts import BYTE_ORDER_MARK, Segment
from ftops.io.source import Expectation, Source, Style
from ftops.io.unpack import needs_unpacking, unpack
from ftops.options import RunOptions

HEAD_BYTES = 1 << 16
SNIFFED_FILES = 20
LINE_PART_DIVISOR = 8  # libsvm and instances swell more than dense text when parsed.


@dataclass(frozen=True)
class InputFiles:
    """The files of an input, and what their manifests say of them."""

    path: UPath
    files: list[File]
    known: list[Dataset]

    @classmethod
    def find(cls, location: UPath) -> InputFiles:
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


def open_files(
    found: InputFiles, options: RunOptions, expect: Expectation, context: Context
) -> Source:
    first, known = found.files[0], found.known[0] if found.known else None
    head = read_range(first.path, 0, min(first.size, HEAD_BYTES))
    chosen = options.format or (known.format if known else None)
    if chosen == "parquet" or (chosen is None and head.startswith(parquet.MAGIC)):
        root = found.path if found.path.exists() else glob_root(found.path)
        source = parquet.open_parquet(found.files, root, context.engine.each)
    else:
        files = _plain_text(found.files, head, "utf-8" if known else options.encoding, context)
        source = _open_text(files, chosen, options, expect, known, context)
    if not source.parts:
        raise InputError(f"The input {found.path} has no rows.")

    if known:
        source = _as_recorded(source, known)
    listed = source.style.format == "parquet" and source.schema.names == (TARGET, INDICES)
    was_instances = expect.instances or (listed and known and known.instances)
    if was_instances and (listed or source.schema.sparse):
        source = instances.AsInstances.of(source)
    lineages = [dataset.lineage for dataset in found.known]
    by_content = Lineage(digest(head, [file.size for file in found.files]))
    return replace(source, lineage=Lineage.of_all(lineages) if lineages else by_content)


def _as_recorded(source: Source, known: Dataset) -> Source:
    """With what the manifest knows of the columns."""
    schema = source.schema
    binned = tuple(at if schema.sparse else schema.names[at] for at in known.binned)
    vector = schema.vector and replace(schema.vector, width=known.width)
    vector = replace(vector, base=known.base) if vector and schema.sparse else vector
    return replace(source, schema=replace(schema, binned=binned, vector=vector))


def _plain_text(files: list[File], head: bytes, encoding: str, context: Context) -> list[Segment]:
    plain, scratch = files, context.scratch
    if needs_unpacking(files[0], head, encoding) or any(f.path.suffix == ".gz" for f in files):
        assert scratch
        plain = context.engine.each(
            "unpack", lambda n: unpack(files[n], encoding, scratch, f"in-{n}"), range(len(files))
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
    head = _head(files)
    if chosen is None and options.sep in (None, " ", "\t") and libsvm.looks_like_libsvm(head):
        chosen = "libsvm"
    chosen = chosen or ("dummy" if expect.instances else "dense")
    if chosen == "dense":
        return open_csv(files, head, options, expect, known, context.engine.each)
    size = parts.PART_BYTES // LINE_PART_DIVISOR
    cut = parts.group((own for file in files for own in parts.even_pieces(file, size)), size)
    style = Style(chosen, options.sep or (known and known.sep) or ",")
    if chosen == "libsvm":
        return Source(libsvm.LibsvmReader(), libsvm.SCHEMA, cut, style)
    return Source(instances.InstancesReader(style.sep), instances.SCHEMA, cut, style)


def _head(files: list[Segment]) -> bytes:
    """The input's first whole lines, from several files if the first has few."""
    head = b""
    for file, shown in ((own.file, own.shown) for own in files[:SNIFFED_FILES]):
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
        raise InputError(f"{files[0].shown} has no rows.")
    return head
