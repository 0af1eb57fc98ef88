"""The local engine: parts on threads. Polars, Arrow and NumPy release the GIL as they work."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

from ftops.engines import resources
from ftops.engines.base import Engine, Keyed, KeyTotals, Parts
from ftops.engines.lookup import Lookup
from ftops.engines.merge_tree import Subtree, merge_all
from ftops.engines.progress import Progress
from ftops.engines.spill import Held, Shelf, Spilled
from ftops.engines.vocabulary import Tally
from ftops.libs import Array, pl


class LocalEngine(Engine):
    def __init__(self, progress: Progress, parallelism: int | None = None) -> None:
        super().__init__(progress)
        budget = resources.cache_budget()
        self.gather_limit = max(budget // 8, 1 << 20)
        self.shelf = Shelf(budget)
        self._threads = min(parallelism or resources.threads(), 4 * resources.threads())
        self._pool = ThreadPoolExecutor(self._threads, thread_name_prefix="ftops")

    def parts[T](self, items: Sequence[T]) -> LocalParts[T]:
        return LocalParts(self, len(items), items.__getitem__, lambda _: None)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self.shelf.close()

    def in_order[R](self, stage: str, task: Callable[[int], R], count: int) -> Iterator[R]:
        """Results in order, with few in flight. So the first error is the earliest part's."""
        running: deque[Future[R]] = deque()
        with self.progress.stage(stage, count) as advance:
            try:
                for number in range(count + self._threads + 1):
                    if number < count:
                        running.append(self._pool.submit(task, number))
                    if number > self._threads and running:
                        yield running.popleft().result()
                        advance()
            except Exception:
                wait([future for future in running if not future.cancel()])  # None may write later.
                raise


@dataclass(frozen=True)
class LocalParts[T](Parts[T]):
    engine: LocalEngine
    count: int
    compute: Callable[[int], T]
    release: Callable[[int], None]
    """Frees whatever is cached for a part."""

    def __len__(self) -> int:
        return self.count

    def map[U](self, function: Callable[[T], U]) -> LocalParts[U]:
        return LocalParts(
            self.engine, self.count, lambda n: function(self.compute(n)), self.release
        )

    def repeated[U](self, parts: Sequence[int], function: Callable[[int, T], U]) -> LocalParts[U]:
        return LocalParts(
            self.engine, len(parts), lambda n: function(n, self.compute(parts[n])), lambda _: None
        )

    def cache(self) -> LocalParts[T]:
        shelf = self.engine.shelf
        entries: dict[int, Held | Spilled] = {}

        def compute(number: int) -> Any:
            if number in entries:
                return shelf.get(entries[number])
            value = self.compute(number)
            self.release(number)
            entries[number] = shelf.put(value)
            return value

        def release(number: int) -> None:
            if entry := entries.pop(number, None):
                shelf.release(entry)

        return LocalParts(self.engine, self.count, compute, release)

    def reduce[R](
        self, stage: str, function: Callable[[T], R], merge: Callable[[R, R], R] = operator.add
    ) -> R:
        results = self.engine.in_order(stage, lambda n: function(self.compute(n)), self.count)
        return merge_all((Subtree(number, 1, value) for number, value in enumerate(results)), merge)

    def sum_by_key(self, stage: str, function: Callable[[T], pl.DataFrame]) -> KeyTotals:
        tally = Tally()
        self.reduce(stage, lambda part: tally.add(function(part)), lambda *_: None)
        return tally

    def look_up[K: Keyed](self: LocalParts[K], lookup: Lookup) -> Parts[tuple[K, Array]]:
        return self.map(lambda part: (part, lookup.find(part.keys["name"], self.count)))
