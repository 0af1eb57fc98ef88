"""What holds for Spark's own tables, on any kind of session."""

from datetime import UTC, date, datetime
from decimal import Decimal
from unittest import mock

import pyarrow.parquet as pq
import pytest

import ftops
from ftops.engines.spark.engine import SparkEngine
from tests.support import attention, copy_of, manifest

COLUMNS = (
    "id",
    "cast(id / 4 as decimal(9, 2)) as price",
    "timestamp '2027-01-01 00:00:00Z' as at",
    "date_add(date '2027-01-01', cast(id % 4 * 2 as int)) as dt",
)


def check_spark_tables(bench, spark):
    frame = spark.range(0, 20_000, numPartitions=2).selectExpr(*COLUMNS)
    frame.write.partitionBy("dt").saveAsTable("clicks", path=str(bench.path()), mode="overwrite")
    collected, collect = [], SparkEngine.collected

    def recorded(*arguments):
        collected.extend(rows := collect(*arguments))
        return rows

    with mock.patch.object(SparkEngine, "collected", recorded):
        result = ftops.run(ftops.Scaler(columns="id", method="maxabs"), frame, bench.path())
    assert 0 < sum(len(row[1]) for row in collected) < 10_000, "only files' names reach the driver"
    rows = pq.read_table(result["data"])
    assert rows["id"].to_pylist() == pytest.approx([n / 19_999 for n in range(20_000)])
    assert rows.drop_columns("id").to_pylist()[5] == {
        "price": Decimal("1.25"),
        "at": datetime(2027, 1, 1, tzinfo=UTC),
        "dt": date(2027, 1, 3),
    }

    options = {"spark_session": spark, "partitions": "dt=2027-01-03..2027-01-05"}
    rows, result = copy_of(bench, "table://default.clicks", **options)
    assert sorted(rows["id"].to_pylist()) == [n for n in range(20_000) if n % 4 in (1, 2)]
    assert attention(result)[0].endswith(": 2027-01-04.")
    assert manifest(result)["sources"][0]["table"] == "table://default.clicks"
    with pytest.raises(ftops.InputError, match=r"cannot read the table default\.absent"):
        copy_of(bench, "table://default.absent", spark_session=spark)
