"""A Spark table or DataFrame. Its executors write it to Parquet, so no row meets the driver."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain
from typing import Any
from uuid import uuid4

from ftops.artifacts.paths import Folder
from ftops.engines.table import Context
from ftops.errors import InputError, quoted, suggest
from ftops.io.choice import Choice, Span
from ftops.io.snapshot import Fetched, Snapshot
from ftops.io.spool import check_names, spool
from ftops.libs import pa

SCHEME, A_DATAFRAME = "table://", "a Spark DataFrame"
KINDS = {
    **dict.fromkeys(("tinyint", "smallint", "int", "bigint"), "integer"),
    "date": "date",
    "string": "text",
    "timestamp": "time",
}


def is_spark_frame(data: Any) -> bool:
    return any(kind.__module__.startswith("pyspark.sql") for kind in type(data).__mro__)


class SparkTable(Snapshot):
    def __init__(self, given: Any, choice: Choice) -> None:
        self._given = given.removeprefix(SCHEME) if isinstance(given, str) else given
        name = given if isinstance(given, str) else A_DATAFRAME
        super().__init__(name, {"table": name, "format": "spark"}, choice)

    def fetch(self, context: Context, sample: bool) -> Fetched:
        assert context.scratch
        frame = context.engine.data_frame(self._given)
        check_names(frame.columns, self.shown)
        columns = {span: self._column(span, frame.columns) for span in self.choice.spans}
        for span, name in columns.items():
            if bounds := span.bounds(KINDS.get(dict(frame.dtypes)[name], "")):
                low, high = (b.replace(tzinfo=UTC) if type(b) is datetime else b for b in bounds)
                column = frame["`{}`".format(name.replace("`", "``"))]
                frame = frame.where((column >= low) & (column < high))
        scratch, shown = context.scratch, self.shown
        numbered = frame.selectExpr("*", f"spark_partition_id() AS partition_{uuid4().hex}")
        written = numbered.mapInArrow(
            lambda batches: _written(batches, columns, scratch, shown), "number int, files binary"
        )
        fetched = Fetched()
        for _, own in sorted(context.engine.collected("unpack", written)):
            fetched.extend(pickle.loads(own))
        return fetched

    def _column(self, span: Span, names: list[str]) -> str:
        for name in filter(span.is_about, names):
            return name
        hint = suggest(span.key, names)
        raise InputError(f"{self.shown} has no column {quoted(span.key)} to choose by. {hint}")


def _written(
    batches: Iterable[Any], columns: Mapping[Span, str], scratch: Folder, shown: str
) -> Iterator[Any]:
    """On an executor. Each attempt has its own files, and only one attempt's answer counts."""
    filled = filter(len, batches)
    if (first := next(filled, None)) is None:
        return
    fetched, number = Fetched(), first.columns[-1][0].as_py()
    rows = (batch.remove_column(batch.num_columns - 1) for batch in chain([first], filled))
    shown = f"{shown}, partition {number},"
    fetched.files = spool(fetched.filtered(rows, columns), scratch, uuid4().hex, shown)
    yield pa.record_batch(
        {"number": pa.array([number], pa.int32()), "files": [pickle.dumps(fetched)]}
    )
