"""Parts on Spark. Each pass parses its parts again, so no data goes through the JVM."""

from __future__ import annotations

import operator
import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any, cast

from pyspark.errors import AnalysisException

from ftops.artifacts.names import NameList
from ftops.artifacts.paths import Folder
from ftops.artifacts.stored import side_by_side
from ftops.engines.base import Engine, Keyed, KeyTotals, Parts
from ftops.engines.lookup import Lookup
from ftops.engines.merge_tree import Subtree, merge_all
from ftops.engines.progress import Progress
from ftops.engines.spark import large_vocabulary
from ftops.engines.spark.large_results import DRIVER_BYTES, MERGED_AT_ONCE, Merger, files_of, loaded
from ftops.engines.spark.session import Connection
from ftops.engines.spark.tasks import RESULT_SCHEMA, Failure, Task
from ftops.engines.vocabulary import Tally
from ftops.errors import InputError
from ftops.libs import Array, pl

DRIVER_KEYS_SETTING = "spark.ftops.driverKeys"
DRIVER_KEYS = 8_000_000
DRIVER_NUMBERS = 8_000_000


class SparkEngine(Engine):
    gather_limit = DRIVER_NUMBERS

    def __init__(
        self, connection: Connection, progress: Progress, scratch: Folder, partitions: int | None
    ) -> None:
        super().__init__(progress)
        self._connection = connection
        self._partitions = partitions
        self.scratch = scratch
        self.marker = scratch.path / "visible"
        scratch.write(self.marker.name, b"")
        self.persisted: list[Any] = []

    @property
    def driver_keys(self) -> int:
        """The most keys to bring to the driver, or to load on each executor."""
        return int(self._connection.setting(DRIVER_KEYS_SETTING) or DRIVER_KEYS)

    @property
    def partitions(self) -> int:
        return self._partitions or self._connection.default_partitions()

    def parts[T](self, items: Sequence[T]) -> SparkParts[T]:
        return SparkParts(self, len(items), lambda number: items[number])

    def numbers(self, count: int) -> Any:
        """A DataFrame of part numbers, in consecutive runs."""
        return self._connection.session.range(
            0, count, 1, max(min(count, self.partitions), 1)
        ).toDF("part")

    def run(self, task: Task, count: int) -> list[Any]:
        if context := self._connection.context:
            # Where there are RDDs, they spare the seconds that Spark SQL takes to start.
            numbers = context.range(count, numSlices=min(count, self.partitions))
            return list(numbers.mapPartitions(task.on_numbers).collect())
        frame = self.numbers(count)
        return list(frame.mapInArrow(lambda rows: task.on_arrow(rows), RESULT_SCHEMA).collect())

    def data_frame(self, given: Any) -> Any:
        try:
            frame = self._connection.session.table(given) if isinstance(given, str) else given
            frame.schema  # noqa: B018  Connect looks a table up only now.
        except AnalysisException as error:
            raise InputError(f"Spark cannot read the table {given}: {error.getMessage()}") from None
        if frame.isStreaming:
            raise InputError("The DataFrame is a stream, which has no end to read to.")
        return frame

    def collected(self, stage: str, frame: Any) -> list[Any]:
        with self.stage(stage, 1):
            return list(frame.collect())

    def versions(self) -> dict[str, str]:
        return {"spark": self._connection.version}

    def close(self) -> None:
        try:
            for frame in self.persisted:
                frame.unpersist()
        finally:
            self._connection.close()

    @contextmanager
    def stage(self, name: str, count: int) -> Iterator[None]:
        try:
            with self.progress.stage(name, count):
                yield
        except Exception as error:
            lacking = r"No module named '(\w+)|PACKAGE_NOT_INSTALLED\] (\w+)|program \"(.*?)\""
            if missing := re.search(lacking, str(error)):
                raise InputError(
                    f"The Spark executors lack {missing[missing.lastindex or 0]}. ftops ships its "
                    "own code, but their Python needs the libraries that docs/spark.md lists. "
                    "Install those, or point PYSPARK_PYTHON at a Python that has them."
                ) from error
            raise


@dataclass(frozen=True)
class SparkParts[T](Parts[T]):
    engine: SparkEngine
    count: int
    load: Callable[[int], T]

    def __len__(self) -> int:
        return self.count

    def map[U](self, function: Callable[[T], U]) -> SparkParts[U]:
        load = self.load
        return SparkParts(self.engine, self.count, lambda number: function(load(number)))

    def repeated[U](self, parts: Sequence[int], function: Callable[[int, T], U]) -> SparkParts[U]:
        load = self.load
        return SparkParts(self.engine, len(parts), lambda n: function(n, load(parts[n])))

    def cache(self) -> SparkParts[T]:
        return self

    def _run[R](self, stage: str, work: Callable[[Iterator[tuple[int, T]]], R]) -> list[R]:
        """One result for each partition, in order."""
        task = Task(self.load, work, self.engine.marker)
        with self.engine.stage(stage, self.count):
            pieces = self.engine.run(task, self.count)
        results = []
        for _, own in groupby(sorted(pieces, key=lambda row: row[:2]), lambda row: row[0]):
            results.append(result := pickle.loads(b"".join(row[2] for row in own)))
            if isinstance(result, Failure):
                raise result.error
        return results

    def reduce[R](
        self, stage: str, function: Callable[[T], R], merge: Callable[[R, R], R] = operator.add
    ) -> R:
        engine = self.engine
        merger = Merger(merge, engine.scratch, DRIVER_BYTES // min(self.count, engine.partitions))
        found = self._run(
            stage, lambda own: merger.merged(Subtree(n, 1, function(p)) for n, p in own)
        )
        subtrees = [subtree for own in found for subtree in own]
        if not (files := files_of(subtrees)):
            return cast(R, merge_all(subtrees, merge))
        while len(subtrees) > 4 * MERGED_AT_ONCE:
            starts = range(0, len(subtrees), MERGED_AT_ONCE)
            runs = engine.parts([subtrees[at : at + MERGED_AT_ONCE] for at in starts])
            found = runs._run(stage, lambda own: merger.merged(s for _, run in own for s in run))
            before, subtrees = len(subtrees), [subtree for own in found for subtree in own]
            files += files_of(subtrees)
            if len(subtrees) == before:
                break
        [result] = engine.parts([subtrees])._run(
            stage, lambda own: merge_all(loaded(next(own)[1]), merge)
        )
        side_by_side(lambda file: file.unlink(), files)
        return cast(R, result)

    def sum_by_key(self, stage: str, function: Callable[[T], pl.DataFrame]) -> KeyTotals:
        keyed = self.map(function)
        most = self.engine.driver_keys // min(self.count, self.engine.partitions)

        def work(items: Iterator[tuple[int, pl.DataFrame]]) -> pl.DataFrame | list[str]:
            """The totals, or only their columns if they are too many for the driver."""
            tally = Tally()
            for _, keys in items:
                tally.add(keys)
                if tally.least_size > most:
                    return keys.columns
            totals = tally.totals()
            return totals if totals.height <= most else totals.columns

        results = keyed._run(stage, work)
        for columns in (result for result in results if isinstance(result, list)):
            self.reduce("read", lambda _: 0)  # Bad rows must surface before an index grows.
            parts = self.engine.numbers(self.count)
            return large_vocabulary.ClusterTotals(self.engine, parts, keyed.load, columns)
        return Tally(result for result in results if not isinstance(result, list))

    def look_up[K: Keyed](self: SparkParts[K], lookup: Lookup) -> Parts[tuple[K, Array]]:
        names, parts = lookup.names, -(-self.count // min(self.count, self.engine.partitions))
        is_small = len(names) <= self.engine.driver_keys
        if not isinstance(names, NameList) or is_small or lookup.streams(parts):
            return self.map(lambda part: (part, lookup.find(part.keys["name"], parts)))
        load = self.load
        with self.engine.stage("look up", self.count):
            found = large_vocabulary.joined(self.engine, self.count, lambda n: load(n).keys, names)

        def with_indices(number: int) -> tuple[K, Array]:
            part = load(number)
            return part, found.indices(number, part.keys.height)

        return SparkParts(self.engine, self.count, with_indices)
