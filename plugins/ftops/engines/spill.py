"""Keeping parsed parts between passes: in memory up to a budget, then in a temporary file."""

from __future__ import annotations

import os
import pickle
import tempfile
from dataclasses import dataclass
from threading import Lock
from typing import IO, Any


@dataclass(frozen=True)
class Held:
    value: Any
    size: int


@dataclass(frozen=True)
class Spilled:
    pickled: tuple[int, int]
    buffers: list[tuple[int, int]]
    """The offset and length of each array."""


class Shelf:
    def __init__(self, budget: int) -> None:
        self._room = budget
        self._lock = Lock()
        self._file: IO[bytes] | None = None
        self._end = 0

    def put(self, value: Any) -> Held | Spilled:
        size = int(value.nbytes)
        with self._lock:
            if size <= self._room:
                self._room -= size
                return Held(value, size)
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        return Spilled(self._write(memoryview(pickled)), [self._write(b.raw()) for b in buffers])

    def get(self, entry: Held | Spilled) -> Any:
        if isinstance(entry, Held):
            return entry.value
        buffers = [self._read(*span) for span in entry.buffers]
        return pickle.loads(self._read(*entry.pickled), buffers=buffers)

    def release(self, entry: Held | Spilled) -> None:
        if isinstance(entry, Held):
            with self._lock:
                self._room += entry.size

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, data: memoryview) -> tuple[int, int]:
        with self._lock:
            # The file has no name, so only this process reads it, and it goes when that does.
            self._file = self._file or tempfile.TemporaryFile(prefix="ftops-")  # noqa: SIM115
            start, self._end = self._end, self._end + len(data)
        written = 0
        while written < len(data):
            written += os.pwrite(self._file.fileno(), data[written:], start + written)
        return start, len(data)

    def _read(self, start: int, length: int) -> bytes:
        assert self._file
        pieces = range(0, length, 1 << 30)  # One call reads at most 2 GB.
        descriptor = self._file.fileno()
        return b"".join(os.pread(descriptor, min(1 << 30, length - n), start + n) for n in pieces)
