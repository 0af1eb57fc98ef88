"""The rule for one cell equals the rule for a column."""

import datetime
import math
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftops.columns import row_values, values
from ftops.columns.fields import Field

PIECES = [*"0017.-+e ,:_", "00", ".0", "true", "FALSE", "yes", "NA", "nan", "inf", "\\N", "?", "深"]
PIECES += ["-999", "9" * 19, "None"]
CLOCK = st.sampled_from(["00:00", "23:30", "24:00", "10:00:00", "00:00:00.000", "01:02:03.0450"])
ZONE = st.sampled_from(["", "Z", " UTC", "+00:00", "-0530", "+02"])
DAY = st.sampled_from(["2024-03-01", "9999-12-30", "2024-02-30"])
TEXT = (
    st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
    | st.tuples(DAY, st.sampled_from("T "), CLOCK, ZONE).map("".join)
    | DAY
    | CLOCK
    | st.floats().map(repr)
)
TIMES = st.datetimes(datetime.datetime(1, 1, 2), datetime.datetime(9999, 12, 30))
COLUMNS = [
    (TEXT, pl.String),
    (st.booleans(), pl.Boolean),
    (st.integers(-(2**63), 2**63 - 1) | st.just(-999), pl.Int64),
    (st.floats() | st.floats(width=32) | st.just(-999.0), pl.Float64),
    (st.floats(width=32).map(np.float32), pl.Float32),
    (st.integers(-(10**9), 10**9).map(lambda n: Decimal(n).scaleb(-8)), pl.Decimal(20, 8)),
    (st.dates(), pl.Date),
    (st.times(), pl.Time),
    (TIMES, pl.Datetime("us")),
    (
        TIMES.map(lambda t: t.replace(year=2024, day=1, tzinfo=datetime.UTC)),
        pl.Datetime("us", "Asia/Kolkata"),
    ),
]
FIELDS = st.builds(
    Field,
    st.just("x"),
    read_as=st.sampled_from(["text", "integer", "number", "float32", "boolean", "timestamp"]),
    missing=st.sampled_from([None, (), ("-999", "None", "1.50", "TRUE")]),
    decimal=st.sampled_from("..,"),
)


def each_column(test):
    @pytest.mark.parametrize(("cell", "dtype"), COLUMNS, ids=[str(dtype) for _, dtype in COLUMNS])
    @settings(max_examples=80)
    @given(field=FIELDS, data=st.data())
    def run(cell, dtype, field, data):
        cells = data.draw(st.lists(cell | st.none(), min_size=8, max_size=20))
        test(cells, pl.Series(cells, dtype=dtype), field)

    return run


@each_column
def test_categories(cells, column, field):
    expected = values.to_values(column, field).fill_null("").to_list()
    assert [row_values.to_value(cell, field) for cell in cells] == expected


@each_column
def test_numbers(cells, column, field):
    def one(cell):
        try:
            return row_values.to_number(cell, field)
        except ValueError:
            return "wrong"

    numbers, wrong = values.to_numbers(column, field)
    pairs = zip(
        numbers.fill_null(math.nan), [False] * len(cells) if wrong is None else wrong, strict=True
    )
    expected = ["wrong" if bad else number for number, bad in pairs]
    assert [str(one(cell)) for cell in cells] == list(map(str, expected))


@each_column
def test_declared_types(cells, column, field):
    wrong = values.to_declared(column, field)[1]
    expected = [True] * len(cells) if wrong is None else (~wrong).to_list()
    assert [row_values.is_declared_type(cell, field) for cell in cells] == expected


def test_the_hour_24_is_no_time_in_a_row_or_a_batch():
    cell, field = "2024-03-01 24:00:00", Field.typed("x", "timestamp")
    assert values.to_declared(pl.Series([cell]), field)[1].to_list() == [True]
    assert not row_values.is_declared_type(cell, field)
