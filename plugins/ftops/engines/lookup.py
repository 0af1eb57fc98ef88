"""The positions of names in an index, by whichever way costs the least."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from threading import RLock
from typing import Any

from ftops.artifacts.names import NameList
from ftops.engines.key_index import KeyIndex, quick_hashes
from ftops.engines.name_hashes import HashTable, hashes_of, hashes_of_few, positions_in
from ftops.engines.resources import on_threads
from ftops.libs import Array, np, pl

FEW_PARTS = 4  # for which a pass each over the saved hashes is quicker than a table of them
KEYS_IN_A_PART = 200_000  # about


class Lookup:
    """Names that each process prepares once, when it first needs them."""

    def __init__(self, names: NameList | pl.Series) -> None:
        self.names = names
        self._lock = RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Lookup, (self.names,)

    def series(self) -> pl.Series:
        with self._lock:
            return self._series

    @cached_property
    def is_sealed(self) -> bool:
        return isinstance(self.names, NameList) and self.names.is_sealed

    def streams(self, parts: int) -> bool:
        """Whether so many parts need no table in memory."""
        return self.is_sealed and parts <= FEW_PARTS

    def find(self, wanted: pl.Series, parts: int | None = None) -> Array:
        """Each wanted name's position, or -1. A job says how many `parts` will ask."""
        if parts and isinstance(self.names, NameList) and self.streams(parts):
            return positions_in(self.names, wanted)
        # Hashing the index anew pays only where more names are asked for than it has.
        if self.is_sealed and (parts or 0) * KEYS_IN_A_PART < len(self.names):
            with self._lock:
                table = self._table
            return table.find(hashes_of(wanted))
        with self._lock:
            index = self._index
        return index.find(wanted)

    def row_finder(
        self, renumber: Callable[[Array], Array]
    ) -> Callable[[Sequence[str]], list[int]]:
        """`find` for the names of one row, with `renumber` applied to the positions."""
        if self.is_sealed:
            with self._lock:
                table = self._table
            return lambda names: renumber(table.find(hashes_of_few(names))).tolist()
        *numbers, absent = renumber(np.append(np.arange(len(self.names)), -1)).tolist()
        get = dict(zip(self.series().to_list(), numbers, strict=True)).get
        return lambda names: [get(name, absent) for name in names]

    @cached_property
    def _series(self) -> pl.Series:
        return self.names.read().rechunk() if isinstance(self.names, NameList) else self.names

    @cached_property
    def _table(self) -> HashTable:
        assert isinstance(self.names, NameList)
        return HashTable.of_list(self.names)

    @cached_property
    def _index(self) -> KeyIndex:
        if not isinstance(self.names, NameList):
            return KeyIndex([quick_hashes(self.names)])
        return KeyIndex(on_threads(lambda file: quick_hashes(file.read()), self.names.files))
