"""What every engine offers: map over parts, sum by key, and look keys up."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from upath import UPath

from ftops.artifacts.names import NameList, NameWriter
from ftops.engines.progress import Progress
from ftops.engines.resources import on_threads
from ftops.libs import Array, pl

if TYPE_CHECKING:
    from ftops.engines.lookup import Lookup


class Each(Protocol):
    """Runs a function on each item: `Engine.each`, or `each_here` where there is no engine."""

    def __call__[T, R](
        self, stage: str, function: Callable[[T], R], items: Sequence[T]
    ) -> list[R]: ...


def each_here[T, R](stage: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [function(item) for item in items]


def each_on_threads[T, R](stage: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return on_threads(function, items)


class Keyed(Protocol):
    @property
    def keys(self) -> pl.DataFrame:
        """A part's keys, as `name`, and in how many of its rows each is, as `count`."""


@dataclass(frozen=True)
class Admission:
    """Which new keys get an index."""

    least_count: int = 1
    room: int | None = None
    """At most this many: the most frequent, with ties going by name."""
    groups: Mapping[str, Admission] = field(default_factory=dict)
    """If given, what holds among the keys of each prefix. A key goes by the longest that fits."""
    earlier: Sequence[UPath] = ()
    """Files of the counts of earlier runs, which add to today's."""

    @property
    def lowest_count(self) -> int:
        return min((own.least_count for own in self.groups.values()), default=self.least_count)


@dataclass(frozen=True)
class Growth:
    """Today's keys, set against an index."""

    added: NameList
    write_known: Callable[[Callable[[Array], None]], None]
    """Hands the positions of those that it had to a function, some at a time."""
    write_waiting: Callable[[Callable[[int, pl.DataFrame], None]], None]
    """Likewise for today's counts of those that were not admitted, in numbered pieces."""


class KeyTotals(ABC):
    @abstractmethod
    def totals(self) -> pl.DataFrame:
        """A row for each distinct key, in no fixed order, in this process's memory."""

    @abstractmethod
    def growth(self, known: NameList, admission: Admission, writer: NameWriter) -> Growth:
        """Write the admitted keys that are not known, in byte order."""


class Parts[T](ABC):
    """A lazy sequence with one value for each part of the input."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def map[U](self, function: Callable[[T], U]) -> Parts[U]: ...

    @abstractmethod
    def repeated[U](self, parts: Sequence[int], function: Callable[[int, T], U]) -> Parts[U]:
        """A new part for each of these old ones, made from its new number and the old value."""

    @abstractmethod
    def cache(self) -> Parts[T]:
        """A hint that these values will be read again, and those that they came from will not."""

    @abstractmethod
    def reduce[R](
        self, stage: str, function: Callable[[T], R], merge: Callable[[R, R], R] = operator.add
    ) -> R:
        """Run one pass, and merge its results in an order that depends only on their number."""

    @abstractmethod
    def sum_by_key(self, stage: str, function: Callable[[T], pl.DataFrame]) -> KeyTotals:
        """Group by value. The function gives a text column `name`, and sums such as `count`.

        All sums are 64-bit integers, so the order in which they merge cannot change them.
        """

    @abstractmethod
    def look_up[K: Keyed](self: Parts[K], lookup: Lookup) -> Parts[tuple[K, Array]]:
        """Pair each part with the index of each of its keys, or -1."""

    def collect[R](self, stage: str, function: Callable[[T], R]) -> list[R]:
        return self.reduce(stage, lambda value: [function(value)])


class Engine(ABC):
    gather_limit: int
    """How many numbers a statistic may bring to the driver at once."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    @abstractmethod
    def parts[T](self, items: Sequence[T]) -> Parts[T]: ...

    @abstractmethod
    def close(self) -> None: ...

    def data_frame(self, given: Any) -> Any:
        """For Spark alone: a DataFrame, or that of a table's name."""
        raise NotImplementedError

    def collected(self, stage: str, frame: Any) -> list[Any]:
        """For Spark alone: the rows of a small DataFrame."""
        raise NotImplementedError

    def versions(self) -> dict[str, str]:
        return {}

    def each[T, R](self, stage: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Run a function on each item, in parallel if there are several."""
        if len(items) <= 1:
            return each_here(stage, function, items)
        return self.parts(items).collect(stage, function)
