"""A large array that functions of a part use, too large to travel inside them."""

from __future__ import annotations

import io
from functools import cached_property
from typing import Any
from uuid import uuid4

from upath import UPath

from ftops.artifacts.paths import Folder
from ftops.libs import Array, np


class Shipped:
    """It stays in memory until it is pickled for an executor, and then goes by a file."""

    def __init__(self, array: Array, scratch: Folder | None) -> None:
        self.array = array
        self._scratch = scratch

    @cached_property
    def _path(self) -> UPath:
        assert self._scratch
        with self._scratch.create(name := uuid4().hex) as file:
            np.save(file, self.array)
        return self._scratch.path / name

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrived, (self._path,)


def _arrived(path: UPath) -> Shipped:
    return Shipped(np.load(io.BytesIO(path.read_bytes())), None)
