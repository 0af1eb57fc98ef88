"""Files that never change once written, so that outputs, models and stores can share them."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Self

from isal.isal_zlib import crc32
from upath import UPath

from ftops.artifacts.paths import is_file, is_local, stat
from ftops.errors import InputError
from ftops.libs import pl

REQUESTS_AT_ONCE = 16


def side_by_side[T, R](request: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """For small requests, which on object storage mostly wait."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(request, items))


class OpenFile:
    """Stays readable after the file is deleted or replaced. It is pickled as its bytes."""

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def __bytes__(self) -> bytes:
        return os.pread(self._descriptor, os.fstat(self._descriptor).st_size, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (bytes(self),)


@dataclass(frozen=True)
class Stored:
    path: UPath
    checksum: int | None
    size: int | None = None
    """Known for the files that are shared, which are not read on the way."""
    held: bytes | OpenFile | None = field(default=None, repr=False, compare=False)
    """For a model in memory, which must outlive its files."""

    def content(self) -> bytes:
        if isinstance(self.held, bytes):
            content = self.held
        elif self.held:
            content = bytes(self.held)
        else:
            try:
                content = self.path.fs.cat_file(self.path.path)
            except FileNotFoundError, IsADirectoryError, NotADirectoryError:
                raise self._faulty() from None
        if self.checksum not in (None, crc32(content)):
            raise self._faulty()
        return content

    def has_its_size(self) -> bool:
        return is_file(self.path) and stat(self.path).size == self.size

    def check_size(self) -> None:
        if not self.has_its_size():
            raise self._faulty()

    def holding(self, open_only: bool) -> Self:
        if self.held:
            return self
        if not (open_only and is_local(self.path)):
            return replace(self, held=self.content())
        self.check_size()
        return replace(self, held=OpenFile(self.path.path))

    def _faulty(self) -> InputError:
        return InputError(f"{self.path} is {'damaged' if is_file(self.path) else 'missing'}.")


def share(file: Stored, target: UPath) -> bool:
    """Give a file a second name, by a hard link or a copy within the server, if storage can."""
    source = file.path
    if file.held or file.size is None or source.protocol != target.protocol:
        return False
    file.check_size()
    try:
        if is_local(source):
            os.link(os.path.realpath(source.path), target.path)
        else:
            source.fs.cp_file(source.path, target.path)
    except OSError:  # Another disk, another user's file, or a server that does not copy.
        return False
    return True


def read_frame(path: UPath) -> pl.DataFrame | None:
    """A Parquet file that another run may have deleted by now."""
    try:
        return pl.read_parquet(path.read_bytes())
    except FileNotFoundError:
        return None
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is damaged. Restore it from a backup.") from error
