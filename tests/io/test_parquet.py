import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ftops
from tests.support import decoded, dummy, lines, scaler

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


def test_files_may_differ_in_column_order_and_width_of_type_but_not_in_columns(bench):
    (root := bench.path()).mkdir()
    pq.write_table(pa.table({"price": pa.array([1], pa.int8()), "n": [None]}), root / "a")
    pq.write_table(pa.table({"n": ["x"], "price": [3.5]}), root / "b")
    assert lines(bench.run(JOB, root, output_format="dense")) == ["price,n", "0.0,", "1.0,x"]
    pq.write_table(pa.table({"price": [3]}), root / "c")
    with pytest.raises(ftops.InputError, match='disagree on the column "n"'):
        bench.run(JOB, root)


def test_a_truncated_or_damaged_file(bench):
    whole = written(bench, TABLE).read_bytes()
    for broken in whole[:-20], whole[:4] + bytes(200) + whole[204:]:
        with pytest.raises(ftops.InputError, match="truncated or damaged Parquet"):
            bench.run(JOB, broken)
