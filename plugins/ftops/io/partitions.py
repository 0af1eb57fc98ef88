"""`key=value` folders, as columns that follow those of the files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from urllib.parse import unquote

from upath import UPath

from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.ledger import Place
from ftops.errors import InputError, quoted
from ftops.io.parts import Part
from ftops.io.source import PartOrigin, Reader, Source
from ftops.libs import np, pl

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def with_partitions(source: Source, root: UPath) -> Source:
    """The folders that count are those below the input's root, and any that it ends in."""
    files = list(dict.fromkeys(segment.shown for part in source.parts for segment in part.segments))
    if files == [str(root)]:
        return source
    top = above_partitions(root)
    values = [folder_values(file, top) for file in files]
    for file, own in zip(files, values, strict=True):
        if odd := own.keys() ^ values[0].keys():
            raise InputError(
                f"{file} and {files[0]} disagree on the column {quoted(min(odd))}. "
                "All files of one input must have the same columns."
            )
    for key in values[0]:
        if file := source.lacking.get(source.schema.find(key) or "", ""):
            raise InputError(
                f"{file} lacks the column {quoted(key)}, which other files have beside the "
                "folders of that name. Keep it in all files, or in none."
            )
    keys = tuple(key for key in values[0] if not source.schema.find(key))
    if not keys:
        return source
    fields = []
    for key in keys:
        texts = pl.Series([own[key] for own in values], dtype=pl.String)
        whole = texts.cast(pl.Int64, strict=False).cast(pl.String).equals(texts)
        fields.append(replace(Field.typed(key, "integer" if whole else "text"), row_label=True))
    partitions = Partitions(top, keys)
    return replace(source, schema=source.schema.with_fields(fields), around=partitions.around)


def above_partitions(root: UPath) -> str:
    while "=" in root.name:
        root = root.parent
    return str(root)


def folder_values(file: str, root: str) -> Mapping[str, str | None]:
    folders = file.removeprefix(root).split("/")[:-1]
    pairs = [folder.split("=", 1) for folder in folders if "=" in folder]
    return {unquote(key): None if text == NULL_PARTITION else unquote(text) for key, text in pairs}


@dataclass(frozen=True)
class Partitions:
    root: str
    keys: tuple[str, ...]

    def around(self, reader: Reader) -> Reader:
        return PartitionedReader(reader, self)


@dataclass(frozen=True)
class PartitionedReader(Reader):
    reader: Reader
    partitions: Partitions

    def places(self, part: Part) -> Iterator[Place]:
        return self.reader.places(part)

    def read(self, origin: PartOrigin) -> Batch:
        root, keys, schema = self.partitions.root, self.partitions.keys, origin.scan.schema
        runs = groupby(origin.part.segments, lambda segment: folder_values(segment.shown, root))
        folders = [(values, tuple(segments)) for values, segments in runs]
        stored = schema.without(schema.names[-len(keys) :])
        # Several folders' columns must be of one type, so none is parsed ahead of the others.
        numbers = origin.scan.numbers if len(folders) == 1 else ()
        scan, batches = replace(origin.scan, schema=stored, numbers=numbers, keys=None), []
        for values, segments in folders:
            part = replace(origin.part, segments=segments)
            batch = self.reader.read(PartOrigin(self.reader, origin.own_schema, scan, part))
            added = {
                field.name: pl.repeat(values[key], len(batch), dtype=pl.String, eager=True).cast(
                    pl.Int64 if field.holds == "integer" else pl.String
                )
                for key, field in zip(keys, schema.fields[-len(keys) :], strict=True)
            }
            batches.append(
                replace(batch, schema=schema, columns={**batch.columns, **added}, bare=False)
            )
        return batches[0] if len(batches) == 1 else _joined(batches, origin)


def _joined(batches: list[Batch], origin: PartOrigin) -> Batch:
    ledger, records, start = origin.ledger(), [], 0
    for batch in batches:
        own = batch.ledger
        faults = [fault._replace(record=fault.record + start) for fault in own.faults]
        counts, skipped = ledger.counts + own.counts, ledger.skipped + own.skipped
        ledger = replace(ledger.with_faults(faults), counts=counts, skipped=skipped)
        records.append(batch.records + start)
        start += len(batch) + len(faults)
    schema = origin.scan.schema
    columns = {n: pl.concat([batch.cells(n) for batch in batches]) for n in batches[0].columns}
    return Batch(schema, columns, np.concatenate(records), ledger)
