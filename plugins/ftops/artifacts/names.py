"""A long list of names, kept as Parquet files so that no process has to hold it whole.

A list only grows at its end, so a full chunk never changes. It is sealed: beside it go the aids
that spare later runs from reading it.
"""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from isal.isal_zlib import crc32
from upath import UPath

from ftops.artifacts.paths import stat
from ftops.artifacts.stored import Stored, share, side_by_side
from ftops.libs import pl

CHUNK_NAMES = 500_000
HASHES, SUMMARY, LINES = "hashes", "summary", "txt"  # The aids, by their files' suffixes.


def parquet_bytes(frame: pl.DataFrame) -> bytes:
    """The same bytes for the same values, however they were chunked."""
    buffer = io.BytesIO()
    frame.rechunk().write_parquet(
        buffer, compression="snappy", statistics=False, row_group_size=max(frame.height, 1)
    )
    return buffer.getvalue()


@dataclass(frozen=True)
class NameFile:
    names: Stored
    count: int
    aids: Mapping[str, Stored] = field(default_factory=dict, compare=False)

    @classmethod
    def of_entry(cls, folder: UPath, entry: Sequence[Any]) -> NameFile:
        name, count, checksum, *sealed = entry
        size, aids = (sealed[0], sealed[1:]) if sealed else (None, [])
        stored = {kind: Stored(folder / own, *rest) for kind, own, *rest in aids}
        return cls(Stored(folder / name, checksum, size), count, stored)

    def entry(self) -> list[Any]:
        """What a model or a store version records of this file."""
        own = self.names
        aids = ([kind, aid.path.name, aid.checksum, aid.size] for kind, aid in self.aids.items())
        return [own.path.name, self.count, own.checksum, *([own.size, *aids] if self.aids else ())]

    @property
    def is_sealed(self) -> bool:
        return HASHES in self.aids

    @cached_property
    def summary(self) -> Any:
        return json.loads(self.aids[SUMMARY].content())

    def read(self) -> pl.Series:
        return pl.read_parquet(self.names.content()).to_series()

    def with_aids(self, aids: Mapping[str, Stored]) -> NameFile:
        size = self.names.size or stat(self.names.path).size
        return NameFile(replace(self.names, size=size), self.count, {**self.aids, **aids})

    def in_memory(self) -> NameFile:
        aids = {k: own.holding(k == HASHES) for k, own in self.aids.items() if k != LINES}
        return NameFile(self.names.holding(self.is_sealed), self.count, aids)


@dataclass(frozen=True)
class NameWriter:
    """Writes numbered files of names to one folder."""

    folder: UPath
    write: Callable[[UPath, bytes], None] | None
    """None keeps the files in memory."""
    prefix: str
    shares: bool = False
    """Whether a copy of a sealed file may be a link to it."""

    def __call__(self, number: int, names: pl.Series) -> NameFile:
        return NameFile(self.store(number, parquet_bytes(names.to_frame("name"))), len(names))

    def path(self, number: int, kind: str = "parquet") -> UPath:
        return self.folder / f"{self.prefix}-{number:05}.{kind}"

    def all(self, names: pl.Series, each: Callable[..., Iterable[NameFile]] = map) -> NameList:
        starts = range(0, len(names), CHUNK_NAMES)
        files = each(lambda at: self(at // CHUNK_NAMES, names[at : at + CHUNK_NAMES]), starts)
        return NameList(tuple(files))

    def copy(self, number: int, file: NameFile) -> NameFile:
        def copied(stored: Stored, kind: str) -> Stored:
            if self.shares and file.is_sealed and share(stored, self.path(number, kind)):
                return replace(stored, path=self.path(number, kind))
            return self.store(number, stored.content(), kind)

        aids = {kind: copied(own, kind) for kind, own in file.aids.items() if kind != LINES}
        return NameFile(copied(file.names, "parquet"), file.count, aids)

    def store(self, number: int, content: bytes, kind: str = "parquet") -> Stored:
        path = self.path(number, kind)
        if self.write:
            self.write(path, content)
        return Stored(path, crc32(content), len(content), None if self.write else content)


@dataclass(frozen=True)
class NameList:
    """A name's position in the list is its index."""

    files: tuple[NameFile, ...] = ()

    @classmethod
    def of_entries(cls, folder: UPath, entries: Iterable[Sequence[Any]]) -> NameList:
        return cls(tuple(NameFile.of_entry(folder, entry) for entry in entries))

    def entries(self) -> list[list[Any]]:
        return [file.entry() for file in self.files]

    def paths(self) -> set[UPath]:
        return {own.path for file in self.files for own in (file.names, *file.aids.values())}

    @property
    def is_sealed(self) -> bool:
        """Whether it is long enough for a full chunk, and was written with aids."""
        return any(file.is_sealed for file in self.files)

    def __len__(self) -> int:
        return sum(file.count for file in self.files)

    def __add__(self, other: NameList) -> NameList:
        return NameList(self.files + other.files)

    def in_memory(self) -> NameList:
        return NameList(tuple(file.in_memory() for file in self.files))

    def with_starts(self) -> Iterator[tuple[int, NameFile]]:
        start = 0
        for file in self.files:
            yield start, file
            start += file.count

    def read(self, start: int = 0, stop: int | None = None) -> pl.Series:
        stop = len(self) if stop is None else stop
        pieces = [
            file.read()[max(start - first, 0) : stop - first]
            for first, file in self.with_starts()
            if first < stop and first + file.count > start
        ]
        return pl.concat(pieces) if pieces else pl.Series("name", [], pl.String)

    def chunks(self) -> range:
        """Even cuts, which do not depend on the history of the list."""
        return range(max(1, -(-len(self) // CHUNK_NAMES)))

    def chunk(self, number: int) -> tuple[int, pl.Series]:
        start = number * CHUNK_NAMES
        return start, self.read(start, start + CHUNK_NAMES)

    def chunk_files(self) -> dict[int, NameFile]:
        """By number, the chunks that are one file already."""
        size = len(self)
        return {
            start // CHUNK_NAMES: file
            for start, file in self.with_starts()
            if start % CHUNK_NAMES == 0 and file.count == min(CHUNK_NAMES, size - start)
        }

    def copied(self, writer: NameWriter, each: Callable[..., Iterable[NameFile]] = map) -> NameList:
        """With a file for each chunk. `each` runs the work that is more than sharing a file."""
        ready = self.chunk_files()

        def copy(number: int) -> NameFile:
            if number in ready:
                return writer.copy(number, ready[number])
            return writer(number, self.chunk(number)[1])

        shared = [number for number, file in ready.items() if file.is_sealed]
        files = dict(zip(shared, side_by_side(copy, shared), strict=True))
        others = [number for number in self.chunks() if number not in files]
        files |= zip(others, each(copy, others), strict=True)
        return NameList(tuple(files[number] for number in self.chunks()))
