"""Partial results that are too large for the driver wait in files, and merge on the executors."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from upath import UPath

from ftops.artifacts.paths import Folder
from ftops.engines.merge_tree import Subtree, merge_subtrees

DRIVER_BYTES = 8 << 20
"""What all tasks of one stage may send together, besides a final result."""
MERGED_AT_ONCE = 16


@dataclass(frozen=True)
class Shelved:
    path: UPath


@dataclass(frozen=True)
class Merger:
    merge: Callable[[Any, Any], Any]
    scratch: Folder
    most_bytes: int
    """That one task may send."""

    def merged(self, ordered: Iterable[Subtree[Any]]) -> list[Subtree[Any]]:
        subtrees = merge_subtrees(loaded(ordered), self.merge)
        contents = [pickle.dumps(own.value) for own in subtrees]
        if sum(map(len, contents)) <= self.most_bytes:
            return subtrees
        pairs = zip(subtrees, contents, strict=True)
        return [own._replace(value=self._shelved(content)) for own, content in pairs]

    def _shelved(self, content: bytes) -> Shelved:
        self.scratch.write(name := uuid4().hex, content)
        return Shelved(self.scratch.path / name)


def loaded(subtrees: Iterable[Subtree[Any]]) -> Iterator[Subtree[Any]]:
    for own in subtrees:
        is_shelved = isinstance(own.value, Shelved)
        yield own._replace(value=pickle.loads(own.value.path.read_bytes())) if is_shelved else own


def files_of(subtrees: Iterable[Subtree[Any]]) -> list[UPath]:
    return [own.value.path for own in subtrees if isinstance(own.value, Shelved)]
