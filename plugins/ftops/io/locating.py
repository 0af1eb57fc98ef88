"""From what a user gives as an input to what it is."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from upath import UPath

from ftops.artifacts.paths import Storage
from ftops.engines.resources import on_threads
from ftops.engines.table import Context
from ftops.errors import InputError, quoted, repeated
from ftops.io.choice import Choice
from ftops.io.combining import combined
from ftops.io.finding import InputFiles
from ftops.io.frames import library_of, open_frame
from ftops.io.input import Input, Record
from ftops.io.lake.table import find_table
from ftops.io.opening import open_files
from ftops.io.parts import Part
from ftops.io.query import Query, QueryRows
from ftops.io.source import Expectation, PartOrigin, Scan, Source
from ftops.io.spark_table import A_DATAFRAME, SCHEME, SparkTable, is_spark_frame
from ftops.options import RunOptions

IN_MEMORY = "a table in memory"
NAMED_PATHS = 3
LARGEST_EMPTY_FILE = 1 << 18  # A header, or a schema.


@dataclass(frozen=True)
class Files(Input):
    found: InputFiles
    remarks: list[str] = field(default_factory=list)

    def open(self, options: RunOptions, expect: Expectation, context: Context) -> Source:
        found = self.found
        source = open_files(found, options, expect, context)
        if found.choice and not expect.sample:
            filled = _files_with_rows(source)
            chosen = [own for file, own in found.partitions() if str(file.path) in filled]
            values = {span: {own[span] for own in chosen} for span in found.choice.spans}
            self.remarks[:] = found.choice.remarks(values, str(found.given))
        return source

    def record(self) -> Record:
        sizes = {str(file.path): file.size for file in self.found.files}
        return Record(sizes, remarks=self.remarks)

    def places(self, target: UPath) -> Sequence[UPath]:
        return [self.found.place(target)]

    def check_unchanged(self) -> None:
        self.found.check_unchanged()


def _files_with_rows(source: Source) -> set[str]:
    """A job that had nothing to write often leaves a header."""
    pieces = [replace(part, segments=(own,)) for part in source.parts for own in part.segments]
    scan = Scan(source.schema, set_aside=True)

    def has_rows(piece: Part) -> bool:
        if piece.segments[0].file.size > LARGEST_EMPTY_FILE:
            return True
        batch = PartOrigin(source.whole_reader, source.schema, scan, piece).read()
        return bool(len(batch) or batch.ledger.faults)

    pairs = zip(pieces, on_threads(has_rows, pieces), strict=True)
    return {piece.segments[0].shown for piece, is_filled in pairs if is_filled}


@dataclass(frozen=True)
class InMemory(Input):
    frame: Any

    def open(self, options: RunOptions, expect: Expectation, context: Context) -> Source:
        return open_frame(self.frame)


@dataclass(frozen=True)
class Several(Input):
    inputs: Sequence[Input]

    def open(self, options: RunOptions, expect: Expectation, context: Context) -> Source:
        scratch = context.scratch
        assert scratch
        return combined(
            [
                own.open(options, expect, replace(context, scratch=scratch.child(f"input-{at}")))
                for at, own in enumerate(self.inputs)
            ]
        )

    def record(self) -> Record:
        return sum((own.record() for own in self.inputs), Record())

    def places(self, target: UPath) -> Sequence[UPath]:
        return [place for own in self.inputs for place in own.places(target)]

    def check_unchanged(self) -> None:
        on_threads(lambda own: own.check_unchanged(), self.inputs)


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike | UPath)


def shown(given: Any) -> str:
    """How a report names an input."""
    if isinstance(given, Query):
        return f"a query on {given.connection}"
    if is_path(given):
        return str(given)
    if isinstance(given, Sequence):
        more = len(given) - NAMED_PATHS
        return ", ".join(map(str, given[:NAMED_PATHS])) + f" and {more:,} more" * (more > 0)
    return A_DATAFRAME if is_spark_frame(given) else IN_MEMORY


def locate(given: Any, options: RunOptions, storage: Storage) -> Input:
    choice = Choice.parse(options.partitions)
    if is_spark_frame(given) or (isinstance(given, str) and given.startswith(SCHEME)):
        if options.engine != "spark":
            raise InputError(f'Reading {shown(given)} needs engine="spark".')
        return SparkTable(given, choice)
    if is_path(given):
        table = find_table(str(given), storage, choice)
        return table or Files(InputFiles.find(storage.path(given), choice))
    if isinstance(given, Query) or library_of(given):
        if choice:
            raise InputError(f"partitions is for folders and tables, not for {shown(given)}.")
        return QueryRows(given) if isinstance(given, Query) else InMemory(given)
    if not (isinstance(given, Sequence) and given and all(map(is_path, given))):
        raise InputError(f"An input is a path, a list of paths or a table, not {quoted(given)}.")
    several = Several(on_threads(lambda own: locate(own, options, storage), given))
    record = [own.record() for own in several.inputs]
    read = [name for own in record for name in (*own.files, *(s["table"] for s in own.sources))]
    for name in repeated(read):
        raise InputError(f"The input has {name} twice, so its rows would count twice.")
    return several
