"""A long list of names, kept as Parquet files so that no process has to hold it whole."""

from __future__ import annotations

import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from upath import UPath

from ftops.artifacts.paths import is_file
from ftops.errors import InputError
from ftops.libs import pl

CHUNK_NAMES = 500_000


def parquet_bytes(frame: pl.DataFrame) -> bytes:
    """The same bytes for the same values, however they were chunked."""
    buffer = io.BytesIO()
    frame.rechunk().write_parquet(
        buffer, compression="snappy", statistics=False, row_group_size=max(frame.height, 1)
    )
    return buffer.getvalue()


def read_checked(path: UPath, checksum: int) -> bytes:
    content = path.read_bytes() if is_file(path) else None
    if content is None or zlib.crc32(content) != checksum:
        raise InputError(f"{path} is {'damaged' if content is not None else 'missing'}.")
    return content


@dataclass(frozen=True)
class NameFile:
    path: UPath
    count: int
    checksum: int
    held: bytes | None = field(default=None, repr=False, compare=False)
    """The content, for a model in memory, which must outlive its files."""

    def content(self) -> bytes:
        return self.held or read_checked(self.path, self.checksum)

    def read(self) -> pl.Series:
        return pl.read_parquet(self.content()).to_series()

    def entry(self) -> tuple[str, int, int]:
        """What a model or a store version records of this file."""
        return self.path.name, self.count, self.checksum


@dataclass(frozen=True)
class NameWriter:
    """Writes numbered files of names to one folder."""

    folder: UPath
    write: Callable[[UPath, bytes], None] | None
    """None keeps the files in memory."""
    prefix: str

    def __call__(self, number: int, names: pl.Series) -> NameFile:
        return self._store(number, parquet_bytes(names.to_frame("name")), len(names))

    def path(self, number: int) -> UPath:
        return self.folder / f"{self.prefix}-{number:05}.parquet"

    def all(self, names: pl.Series, each: Callable[..., Iterable[NameFile]] = map) -> NameList:
        starts = range(0, len(names), CHUNK_NAMES)
        files = each(lambda at: self(at // CHUNK_NAMES, names[at : at + CHUNK_NAMES]), starts)
        return NameList(tuple(files))

    def copy(self, number: int, file: NameFile) -> NameFile:
        return self._store(number, file.content(), file.count)

    def _store(self, number: int, content: bytes, count: int) -> NameFile:
        if self.write:
            self.write(self.path(number), content)
        held = None if self.write else content
        return NameFile(self.path(number), count, zlib.crc32(content), held)


@dataclass(frozen=True)
class NameList:
    """A name's position in the list is its index."""

    files: tuple[NameFile, ...] = ()

    def __len__(self) -> int:
        return sum(file.count for file in self.files)

    def __add__(self, other: NameList) -> NameList:
        return NameList(self.files + other.files)

    def in_memory(self) -> NameList:
        return NameList(tuple(replace(file, held=file.content()) for file in self.files))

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

    def write_chunk(self, number: int, writer: NameWriter) -> NameFile:
        for start, file in self.with_starts():
            whole = file.count == min(CHUNK_NAMES, len(self) - start)
            if start == number * CHUNK_NAMES and whole:
                return writer.copy(number, file)
        return writer(number, self.chunk(number)[1])
