"""A vocabulary too large for the driver: counted, numbered and looked up by Spark itself.

A part lists each of its keys once, however many rows have it, so a hot value causes no skew.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from pyspark.sql import functions as sql
from upath import UPath

from ftops.artifacts import last_uses
from ftops.artifacts import names as name_files
from ftops.artifacts.names import NameList, NameWriter
from ftops.artifacts.paths import Folder
from ftops.artifacts.run_counts import read_counts
from ftops.engines.base import Admission, Growth, KeyTotals
from ftops.engines.spark.tasks import numbers_in, prepared_executor
from ftops.errors import InputError, TooLarge
from ftops.libs import Array, np, pa, pl

if TYPE_CHECKING:
    from ftops.engines.spark.engine import SparkEngine

Load = Callable[[int], "pl.DataFrame"]
ROWS_PER_PARTITION_BITS = 33  # of monotonically_increasing_id


def _arrow(frame: pl.DataFrame) -> Any:
    """Spark declares plain strings, where Polars gives large ones."""
    table = frame.to_arrow()
    types = {name: pa.string() if name == "name" else pa.int64() for name in frame.columns}
    return table.cast(pa.schema(types)).to_batches(max_chunksize=100_000)


def _keys(parts: Any, load: Load, sums: Sequence[str]) -> Any:
    def emit(batches: Iterable[Any]) -> Iterator[Any]:
        for number in numbers_in(batches):
            # The pass that reads the part for its rows reports any fault in it.
            with prepared_executor(), suppress(InputError, TooLarge):
                keys = load(number).select("name", *sums)
                yield from _arrow(keys.with_columns(part=number, slot=pl.int_range(pl.len())))

    longs = ", ".join(f"`{name}` long" for name in (*sums, "part", "slot"))
    return parts.mapInArrow(emit, f"name string, {longs}")


def _index(engine: SparkEngine, names: NameList) -> Any:
    files = list(names.with_starts())

    def emit(batches: Iterable[Any]) -> Iterator[Any]:
        for number in numbers_in(batches):
            start, file = files[number]
            indices = pl.int_range(start, start + file.count)
            yield from _arrow(file.read().to_frame("name").with_columns(index=indices))

    # Spark takes a short range for a small table, and would broadcast the whole index.
    return engine.numbers(len(files)).mapInArrow(emit, "name string, index long").hint("merge")


def _earlier(engine: SparkEngine, files: Sequence[UPath]) -> Any:
    def emit(batches: Iterable[Any]) -> Iterator[Any]:
        for number in numbers_in(batches):
            yield from _arrow(read_counts(files[number]))

    counts = engine.numbers(len(files)).mapInArrow(emit, "name string, count long")
    return counts.groupBy("name").agg(sql.sum("count").alias("earlier")).hint("merge")


def _ranked(engine: SparkEngine, frame: Any, *order: Any) -> Any:
    """The frame with each row's `rank` in this order, without gathering it in one place."""
    ordered = frame.orderBy(*order).withColumn("id", sql.monotonically_increasing_id()).persist()
    engine.persisted.append(ordered)
    partition = sql.shiftright("id", ROWS_PER_PARTITION_BITS)
    sizes = dict(ordered.groupBy(partition).count().collect())
    starts = np.cumsum([0, *(sizes.get(number, 0) for number in range(max(sizes, default=0)))])
    start = sql.lit(starts.tolist())[partition.cast("int")].cast("long")
    within = sql.col("id").bitwiseAND((1 << ROWS_PER_PARTITION_BITS) - 1)
    return ordered.withColumn("rank", start + within).drop("id")


def _admitted_by_group(engine: SparkEngine, keys: Any, groups: Mapping[str, Admission]) -> Any:
    rules, group = list(groups.values()), sql.when(sql.lit(False), None)
    for at, prefix in sorted(enumerate(groups), key=lambda pair: -len(pair[1])):
        group = group.when(sql.col("name").startswith(prefix), at)

    def of_group(values: list[int]) -> Any:
        return sql.array(*map(sql.lit, values))[sql.col("group")]

    keys = keys.withColumn("group", group.otherwise(len(rules)))
    keys = keys.where(sql.col("count") >= of_group([*(own.least_count for own in rules), 1]))
    if all(own.room is None for own in rules):
        return keys
    ranked = _ranked(engine, keys, "group", sql.desc("count"), "name")
    firsts = dict(ranked.groupBy("group").agg(sql.min("rank")).collect())
    rooms = [*(2**60 if own.room is None else own.room for own in rules), 2**60]
    ends = [firsts.get(at, 0) + room for at, room in enumerate(rooms)]
    return ranked.where(sql.col("rank") < of_group(ends)).drop("rank")


class ClusterTotals(KeyTotals):
    def __init__(self, engine: SparkEngine, parts: Any, load: Load, columns: list[str]) -> None:
        self._engine = engine
        sums = [name for name in columns if name != "name"]
        summed = (sql.sum(name).alias(name) for name in sums)
        self._counts = _keys(parts, load, sums).groupBy("name").agg(*summed)

    def totals(self) -> pl.DataFrame:
        with self._engine.stage("count", self._engine.partitions):
            return pl.DataFrame(self._counts.toArrow())

    def growth(self, known: NameList, admission: Admission, writer: NameWriter) -> Growth:
        engine = self._engine
        engine.persisted.append(self._counts.persist())
        added = self._admitted(self._unknown(known), admission, writer)

        def write_known(write: Callable[[Array], None]) -> None:
            used = self._counts.join(_index(engine, known), "name").select("index")
            block = sql.floor(sql.col("index") / last_uses.BLOCK)
            self._in_groups(used, block, lambda _, own: write(own["index"].to_numpy()))

        def write_waiting(write: Callable[[int, pl.DataFrame], None]) -> None:
            waiting = self._unknown(known + added)
            pieces = waiting.count() // name_files.CHUNK_NAMES + 1
            self._in_groups(waiting, sql.pmod(sql.hash("name"), sql.lit(pieces)), write)

        return Growth(added, write_known, write_waiting)

    def _unknown(self, known: NameList) -> Any:
        index = _index(self._engine, known) if known.files else None
        return self._counts if index is None else self._counts.join(index, "name", "left_anti")

    def _in_groups(
        self, frame: Any, group: Any, write: Callable[[int, pl.DataFrame], None]
    ) -> None:
        def work(key: tuple[Any, ...], rows: Any) -> Any:
            with prepared_executor():
                write(key[0].as_py(), pl.DataFrame(rows))
            return pa.table({"group": [key[0].as_py()]})

        with self._engine.stage("record", self._engine.partitions):
            frame.withColumn("group", group).groupBy("group").applyInArrow(
                work, "group long"
            ).collect()

    def _admitted(self, new: Any, admission: Admission, writer: NameWriter) -> NameList:
        engine = self._engine

        def write(key: tuple[Any, ...], names: Any) -> Any:
            file = writer(key[0].as_py(), pl.Series(names["name"]).sort())
            return pa.table(
                {"chunk": [key[0].as_py()], "count": [file.count], "sum": [file.names.checksum]}
            )

        with engine.stage("number", engine.partitions):
            if admission.earlier:
                new = new.join(_earlier(engine, admission.earlier), "name", "left")
                new = new.withColumn(
                    "count", sql.col("count") + sql.coalesce("earlier", sql.lit(0))
                )
            new = new.where(sql.col("count") >= admission.lowest_count)
            if admission.groups:
                new = _admitted_by_group(engine, new, admission.groups)
            if admission.room is not None:
                by_count = _ranked(engine, new, sql.desc("count"), "name")
                new = by_count.where(sql.col("rank") < admission.room)
            chunk = sql.floor(sql.col("rank") / name_files.CHUNK_NAMES).alias("chunk")
            chunks = _ranked(engine, new.select("name"), "name").select("name", chunk)
            files = chunks.groupBy("chunk").applyInArrow(write, "chunk long, count long, sum long")
            entries = ((writer.path(n).name, *rest) for n, *rest in sorted(files.collect()))
            return NameList.of_entries(writer.folder, entries)


@dataclass(frozen=True)
class Found:
    """A join's result, as a file for each part, so that any later pass can use it."""

    folder: Folder
    parts: frozenset[int]
    """Those that have a known key."""

    def indices(self, part: int, keys: int) -> Array:
        indices = np.full(keys, -1)
        if part in self.parts:
            content = (self.folder.path / str(part)).read_bytes()
            slots, found = np.frombuffer(content, np.int64).reshape(2, -1)
            indices[slots] = found
        return indices


def joined(engine: SparkEngine, count: int, load: Load, names: NameList) -> Found:
    folder = engine.scratch.child(uuid4().hex)

    def write(key: tuple[Any, ...], found: Any) -> Any:
        pairs = np.array([found["slot"].to_numpy(), found["index"].to_numpy()], np.int64)
        folder.write(str(key[0].as_py()), pairs.tobytes())
        return pa.table({"part": [key[0].as_py()]})

    found = _keys(engine.numbers(count), load, ()).join(_index(engine, names), "name")
    by_part = found.select("part", "slot", "index").groupBy("part")
    return Found(
        folder, frozenset(n for (n,) in by_part.applyInArrow(write, "part long").collect())
    )
