import datetime
import os
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ftops
from ftops.io.parquet.source import ParquetReader
from tests.support import cells, content, decoded, dummy, every_transform, lines, mixed_rows, scaler

JOB = scaler("minmax", "price")
TABLE = pa.table(
    {
        "id": pa.array([2**60 + 1, 2, None], pa.int64()),
        "price": pa.array([Decimal("1.50"), None, Decimal("5.00")], pa.decimal128(9, 2)),
        "city": pa.array(["a", "b", "a"]).dictionary_encode(),
        "tags": pa.array([["x", "y"], [], None]),
        "cost": pa.array([Decimal("0.10")] * 3, pa.decimal128(5, 2)),
        "when": pa.array([datetime.datetime(2024, 1, 1)] * 3, pa.timestamp("ms", "UTC")),
        "small": pa.array([0.1, None, 2], pa.float32()),
        "nested": pa.array([{"a": 1}, None, {"a": 2}]),
        "pairs": pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int32())),
    }
)


def written(bench, table, **options):
    pq.write_table(table, path := bench.path(), **options)
    return path


def test_untouched_columns_keep_their_types(bench):
    path = written(bench, TABLE, row_group_size=2)
    result = pq.read_table(bench.run(JOB, path)["data"])
    assert result["price"].to_pylist() == [0, None, 1]
    assert result.drop_columns("price").to_pylist() == TABLE.drop_columns("price").to_pylist()
    assert result.drop_columns("price").schema == pq.read_table(path).drop_columns("price").schema


def test_to_text_and_to_dummy(bench):
    path = written(bench, TABLE)
    assert lines(bench.run(JOB, path, output_format="dense"))[1].startswith(
        f"{2**60 + 1},0.0,a,x|y,0.10,"
    )
    encoded = bench.run(dummy(["f1", "f2", "f3"]), path, on_bad_rows="set-aside")
    assert decoded(encoded)[0] == (str(2**60 + 1), {"f1_1.5", "f2_a", "f3_x", "f3_y"})
    assert ",3,column 0 (id)" in lines(encoded["rejected"])[1]


def test_key_value_folders_become_columns(bench):
    root = bench.path()
    for folder, price in ("day=1/shop=007", 1), ("day=2/shop=a%20b", 3):
        (root / folder).mkdir(parents=True)
        pq.write_table(pa.table({"price": [price]}), root / folder / "0.parquet")
    assert pq.read_table(bench.run(JOB, root)["data"]).to_pylist() == [
        {"price": 0, "day": 1, "shop": "007"},
        {"price": 1, "day": 2, "shop": "a b"},
    ]


def test_files_may_differ_in_column_order_width_of_type_and_columns_that_are_not_read(bench):
    (root := bench.path()).mkdir()
    pq.write_table(pa.table({"price": pa.array([1], pa.int8()), "n": [None]}), root / "a")
    pq.write_table(pa.table({"n": ["x"], "price": [3.5]}), root / "b")
    assert lines(bench.run(JOB, root, output_format="dense")) == ["price,n", "0.0,", "1.0,x"]
    pq.write_table(pa.table({"price": [3]}), root / "c")
    assert lines(bench.run(JOB, root, output_format="dense"))[-1] == "0.8,"
    pq.write_table(pa.table({"n": ["y"]}), root / "d")
    with pytest.raises(ftops.InputError, match='/d lacks the column "price"'):
        bench.run(JOB, root)


def test_a_truncated_or_damaged_file(bench):
    whole = written(bench, TABLE).read_bytes()
    for broken in whole[:-20], whole[:4] + bytes(200) + whole[204:]:
        with pytest.raises(ftops.InputError, match="truncated or damaged Parquet"):
            bench.run(JOB, broken)


ODD_TYPES = {
    "wide": pa.array([Decimal("1" * 50 + ".25"), None], pa.decimal256(60, 2)),
    "narrow": pa.array([Decimal("1.25"), None], pa.decimal256(20, 2)),
    "offset": pa.array([0, 10**15], pa.timestamp("us", "+05:30")),
    "json": pa.array(['{"a": 1}', None], pa.json_()),
    "uuid": pa.array([b"0123456789abcdef", None], pa.uuid()),
    "fixed": pa.array([b"ab", None], pa.binary(2)),
    "far": pa.array([datetime.datetime(9999, 12, 31), None], pa.timestamp("ms")),
    "clock": pa.array([1, None], pa.time32("ms")),
    "span": pa.array([86_400, None], pa.duration("s")),
    "half": pa.array(np.array([0.1, 2], np.float16)),
    "unsigned": pa.array([2**64 - 1, None], pa.uint64()),
    "vector": pa.array([[1.0, 2], [3, 4]], pa.list_(pa.float32(), 2)),
    "inner": pa.array([[{"t": 5}], None], pa.list_(pa.struct({"t": pa.timestamp("ms", "-03:00")}))),
    "nothing": pa.nulls(2),
    " padded ": pa.array(["x", "y"]),
}


@pytest.mark.parametrize("name", ODD_TYPES)
@pytest.mark.parametrize("job", [JOB, ftops.Resample(label_column="price")], ids=["scaler", "copy"])
def test_any_untouched_column_comes_out_equal(bench, name, job):
    path = written(bench, pa.table({"price": [1, 2], name: ODD_TYPES[name]}))
    assert pq.read_table(bench.run(job, path)["data"]).select([name]) == pq.read_table(path).select(
        [name]
    )
    assert bench.run(job, path, output_format="dense")["rows"] == 2


def test_a_column_that_may_not_be_null_stays_so(bench):
    schema = pa.schema([("price", pa.int64()), pa.field("id", pa.int64(), nullable=False)])
    result = bench.run(JOB, written(bench, pa.table({"price": [1], "id": [7]}, schema)))
    assert not pq.read_table(result["data"]).field("id").nullable


@pytest.mark.parametrize(
    "times",
    [
        pa.array([datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1)], pa.timestamp("us")),
        pa.array([1, 1_700_000_000_123_456_789], pa.timestamp("ns")),
    ],
)
def test_int96_times_are_kept(bench, times):
    table = pa.table({"price": [1, 2], "until": times})
    path = written(bench, table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert pq.read_table(bench.run(JOB, path)["data"])["until"].combine_chunks() == times


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pa.array([1234567890123456789]), pa.array([0.5])),
        (pa.array([Decimal("1234567890123456789.5")]), pa.array([0.5])),
        (pa.array([2**64 - 1], pa.uint64()), pa.array([-1])),
        (pa.array([datetime.datetime(9999, 1, 1)]), pa.array([1], pa.timestamp("ns"))),
    ],
)
def test_files_whose_types_cannot_be_joined_without_loss(bench, first, second):
    (root := bench.path()).mkdir()
    for name, ids in ("a", first), ("b", second):
        pq.write_table(pa.table({"price": [1], "id": ids}), root / name)
    with pytest.raises(ftops.InputError, match=r'"id" .* would change its values'):
        bench.run(JOB, root)


@pytest.mark.parametrize("name", [None, "customer"])
def test_a_pandas_index_is_no_feature_and_comes_back(bench, name):
    frame = pd.DataFrame({"a": [3] * 3, "b": [4] * 3}, pd.Index([12, 0, 5], name=name))
    frame.to_parquet(path := bench.path())
    copied = bench.run(ftops.Resample(label_column=2), path)["data"]
    for data in path, copied:
        result = pd.read_parquet(bench.run(ftops.Normalizer(), data)["data"])
        pd.testing.assert_frame_equal(result, frame / 5)
    assert lines(bench.run(scaler("maxabs", "b"), path, output_format="libsvm"))[0] == "3 1:1.0"


def test_the_unnamed_first_column_of_pandas_csv_is_no_feature(bench):
    assert lines(bench.run(ftops.Normalizer(), ",a,b\n12,3,4\n")) == [",a,b", "12,0.6,0.8"]


def test_pandas_gets_its_own_types_back(bench):
    frame = pd.DataFrame({"price": [0.0, 1.0], "id": pd.array([2**60 + 1, None], "Int64")})
    frame.to_parquet(path := bench.path())
    for data in path, frame:
        pd.testing.assert_frame_equal(
            pd.read_parquet(ftops.run(JOB, data, bench.path())["data"]), frame
        )


@pytest.mark.parametrize(
    ("marker", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/00001-a.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_is_never_read_as_plain_files(bench, marker, kind):
    table = bench.path() / "table"
    for file in table / marker, (data := table / "data" / "day=1" / "0.parquet"):
        file.parent.mkdir(parents=True)
        file.write_text("{}")
    pq.write_table(pa.table({"price": [1]}), data)
    for path in table, table.parent, data.parent, f"{table}/*/*/*.parquet":
        with pytest.raises(ftops.InputError, match=f"{kind} table"):
            bench.run(JOB, path)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("key", ["_day", "dt"])
def test_partitions_of_text_with_an_underscore_or_given_directly(bench, key, as_text):
    root = bench.path()
    for day, price in (1, 3), (2, 5):
        (folder := root / f"{key}={day}").mkdir(parents=True)
        frame = pl.DataFrame({"price": [price, 1]})
        frame.write_csv(folder / "0.csv") if as_text else frame.write_parquet(folder / "0.parquet")
    fit = bench.run(scaler("maxabs", "price"), root, output_format="dense")
    assert lines(fit) == [f"price,{key}", "0.6,1", "0.2,1", "1.0,2", "0.2,2"]
    assert lines(bench.run(ftops.Normalizer(), folder, output_format="dense"))[1] == "2,1.0"


def test_a_bad_row_among_partitions_is_found_in_its_own_file(bench):
    root = bench.path()
    for day, rows in (1, "1,5\n2\n1,6\n"), (2, "0,7\n0,x\n0,8\n"):
        (root / f"dt={day}").mkdir(parents=True)
        (root / f"dt={day}" / "0.csv").write_text(rows)
    fit = bench.run(scaler("maxabs"), root, on_bad_rows="set-aside")
    found = [(row[0].split("/")[-2], row[1]) for row in cells(fit["rejected"])[1:]]
    assert (found, lines(fit)[-1]) == ([("dt=1", "2"), ("dt=2", "2")], "0,1.0,2")
    assert lines(bench.apply(fit, "1,4\n")) == ["1,0.5"]


def test_a_large_row_group_is_read_in_parts(bench, small_parts):
    prices = [*range(9000), None, *range(99)]
    table = pa.table({"price": [str(price or "x") for price in prices][1:]})
    fit = bench.run(JOB, written(bench, table), on_bad_rows="set-aside")
    assert len(os.listdir(fit["data"])) > 10
    assert [row[1] for row in cells(fit["rejected"]) if row[0] != "file"] == ["9000", "9001"]
    assert pl.read_parquet(fit["data"])["price"].head(8999).is_sorted()


def test_a_named_index_that_pandas_stores_as_a_range_comes_back(bench):
    frame = pd.DataFrame({"a": [3.0] * 5, "b": [4.0] * 5}, pd.RangeIndex(10, 20, 2, name="Id"))
    (path := bench.path()).mkdir()
    frame.to_parquet(path / "1.parquet", row_group_size=2)
    frame.iloc[[3, 0, 1]].to_parquet(path / "2.parquet")
    for data, rows in (path / "1.parquet", frame), (path, frame.iloc[[0, 1, 2, 3, 4, 3, 0, 1]]):
        result = pd.read_parquet(bench.run(ftops.Normalizer(), data)["data"])
        pd.testing.assert_frame_equal(result, rows / 5)


@pytest.mark.parametrize("name", every_transform())
@pytest.mark.parametrize("folders", [1, 3])
def test_columns_that_are_read_late_stay_with_their_rows(bench, name, folders, monkeypatch):
    rows = [[*map(str, row), n, [n], {"b": n}] for n, row in enumerate(mixed_rows(90))]
    rows[7][1] = "bad"
    frame, root = (
        pl.DataFrame(rows, [*(f"c{n}" for n in range(6)), "a.b", "l", "a"], orient="row"),
        bench.path(),
    )
    for number, own in enumerate(frame.iter_slices(90 // folders)):
        (root / f"dt={number}").mkdir(parents=True)
        own.write_parquet(root / f"dt={number}" / "rows.parquet")

    def outputs():
        options = {"sample_rate": 0.8, "on_bad_rows": "set-aside"}
        options |= {"types": {"c1": "number"}} if name == "select" else {}  # Or else it asks.
        fit = bench.run(every_transform()[name], root, **options)
        return content(fit), content(bench.apply(fit, root, **options))

    late = outputs()
    monkeypatch.setattr(ParquetReader, "reads_columns_apart", False)
    assert late == outputs()


def test_a_column_that_is_neither_read_nor_written_is_not_decoded(bench, monkeypatch):
    pq.write_table(pa.table({"y": [0, 1], "price": [1, 2], "idle": [3, 4]}), path := bench.path())
    decoded, read = [], pq.ParquetFile.read_row_group
    monkeypatch.setattr(
        pq.ParquetFile,
        "read_row_group",
        lambda *own, **k: decoded.extend(own[2]) or read(*own, **k),
    )
    bench.apply(bench.run(ftops.Dummy(target="y", columns="price"), path), path)
    assert set(decoded) == {"y", "price"}


@pytest.mark.parametrize("columns", ["1", "1-2"])
def test_a_later_step_counts_the_columns_that_an_earlier_one_left(bench, columns):
    pq.write_table(pa.table({name: [1, 3] for name in "abcde"}), path := bench.path())
    steps = [ftops.Drop(columns="a,b"), ftops.Scaler(columns=columns, method="minmax")]
    result = bench.run(ftops.Pipeline(config={"steps": steps}), path)
    assert pq.read_table(result["data"])["d"].to_pylist() == [0, 1]
