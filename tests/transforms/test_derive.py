"""Derive among files, types and other steps. tests/expressions has what each function means."""

import datetime
import json
import math
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import ftops
from tests.support import lines


def derived(bench, config, content, **options):
    return lines(bench.run(ftops.Derive(config=config), content, **{"header": True, **options}))


def test_keys_replace_or_add_and_later_expressions_see_earlier_ones(bench):
    config = {"sum": "a + B", "a,b": "_ / (a + b)", "sum twice": "sum * 2 + a", "k": "'x,y'"}
    assert derived(bench, config, "id,a,b\n007,1,3\n") == [
        "id,a,b,sum,sum twice,k",
        '007,0.25,0.75,4,8.25,"x,y"',
    ]


def test_a_column_that_is_only_read_keeps_its_spelling(bench):
    assert derived(bench, {"y": "ln(x)"}, "x\n1.00\n") == ["x,y", "1.00,0.0"]


def test_with_no_header_columns_go_by_number_and_new_ones_by_name(bench):
    steps = [
        {"derive": {"config": {"1": "_ + c0", "half": "c1 / 2"}}},
        ftops.Scaler(columns="half"),
    ]
    fit = bench.run(ftops.Pipeline(config={"steps": steps}), "1,1\n2,2\n3,3\n")
    assert lines(fit) == ["1,2,-1.0", "2,4,0.0", "3,6,1.0"]


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize(
    ("last", "first", "dtype"),
    [("5", 7, pl.Int64), ("0.5", 7.0, pl.Float64), ("007", "7", pl.String), ("x", "7", pl.String)],
)
def test_every_value_of_the_fit_decides_a_type(bench, last, first, dtype):
    job, content = ftops.Derive(config={"w": "v"}), "v\n" + "7\n" * 3000 + f"{last}\n"
    found = pl.read_parquet(bench.run(job, content, output_format="parquet")["data"])["w"]
    assert (found.dtype, found[0], str(found[-1])) == (dtype, first, last)


def test_long_integers_keep_their_digits(bench):
    config = {"d": "b - a", "last": "a % 10", "ratio": "(b - a) / 2", "same": "a = b"}
    row = "1700000000000000001,1700000000000000004"
    assert derived(bench, config, f"a,b\n{row}\n")[1] == f"{row},3,1,1.5,false"
    model = ftops.fit(ftops.Derive(config={"last": "a % 10"}), pl.DataFrame({"a": [1]}))
    with pytest.raises(ftops.InputError, match="lost digits"):
        model.transform_row({"a": 1700000000000000001.0})


def test_narrow_integers_do_not_wrap():
    frame = pl.DataFrame({"a": pl.Series([200], dtype=pl.UInt8)})
    job = ftops.Derive(config={"square": "a * a", "less": "a - 201"})
    assert ftops.fit(job, frame).transform(frame).row(0) == (200, 40_000, -1)


def test_infinity_and_nan_are_missing_and_counted(bench):
    fit = bench.run(
        ftops.Derive(config={"x": "ln(_)", "y": "x is null"}), "k,x\na,0\nb,-1\nc,\nd,1\n"
    )
    assert lines(fit)[1:] == ["a,,true", "b,,true", "c,,true", "d,0.0,false"]
    report = json.loads(Path(fit["report"]).with_suffix(".json").read_bytes())
    assert "Infinity or NaN written as missing: x (2)." in report["attention"]


@pytest.mark.parametrize(
    ("expression", "cell", "message"),
    [
        ("ln(x)", "oops", r'line 3, column 1 \(x\): "oops" is not a number'),
        ("x + x", "oops", r'line 3, column 1 \(x\): "oops" is not a number'),
        ("x > 1", "oops", r'line 3, column 1 \(x\): "oops" is not a number'),
        ("x * x", 2**32, r'line 3: in "x \* x" for y, "18446744073709551616" is too large'),
        ("cast(x as int)", "oops", 'line 3: in .* for y, "oops" is not an integer'),
        ("strptime(x, '%Y%m%d')", 20241301, 'line 3: .* "20241301" is no time of that format'),
    ],
)
def test_a_bad_row_is_named_or_set_aside(bench, expression, cell, message):
    job, content = ftops.Derive(config={"y": expression}), f"k,x\na,20240101\nb,{cell}\nc,\n"
    with pytest.raises(ftops.InputError, match=message):
        bench.run(job, content)
    result = bench.run(job, content, on_bad_rows="set-aside")
    assert ([line[0] for line in lines(result)], result["rejectedRows"]) == (["k", "a", "c"], 1)


def test_a_branch_that_is_not_taken_makes_no_bad_row(bench):
    config = {"x": "case when _ ~ '^[0-9]+$' then cast(_ as int) else -1 end"}
    assert derived(bench, config, "x\n12\nnone\n") == ["x", "12", "-1"]


def test_a_fraction_where_the_fit_had_integers_is_used_or_refused(bench):
    content = "x\n1\n2\n"
    smooth = bench.run(ftops.Derive(config={"y": "ln(1 + x)", "big": "x > 1"}), content)
    assert ftops.load(smooth["model"]).transform_row({"x": 1.5}) == {
        "x": 1.5,
        "y": pytest.approx(math.log(2.5)),
        "big": True,
    }
    with pytest.raises(ftops.InputError, match=r'"1.5" is not an integer; .* `types`'):
        bench.apply(bench.run(ftops.Derive(config={"y": "x * 2"}), content), "x\n1.5\n")


@pytest.mark.parametrize(
    ("expression", "text", "typed", "expected"),
    [
        ("substr(x, 11, 6)", "2024-03-01T00:00:00", pd.Timestamp("2024-03-01"), "T00:00"),
        ("day(strptime(x, '%d/%m/%Y'))", "02/03/2024", datetime.date(2024, 3, 2), 2),
        ("hour(x)", "2024-03-01T12:00+02:00", pd.Timestamp("2024-03-01 11:00", tz="CET"), 10),
        ("x || '!'", "True", True, "True!"),
        ("x = 'True'", "True", True, True),
        ("x = '12'", "12", 12.0, True),
        ("x = 'a b'", " a b ", "a b", True),
    ],
)
def test_a_typed_cell_gives_what_its_text_gave(bench, expression, text, typed, expected):
    fit = bench.run(ftops.Derive(config={"y": expression}), f"k,x\n1,{text}\n", header=True)
    model = ftops.load(fit["model"])
    assert [model.transform_row({"x": cell})["y"] for cell in (text, typed)] == [expected] * 2


def test_a_number_cannot_stand_for_text_with_leading_zeros(bench):
    fit = bench.run(ftops.Derive(config={"area": "left(zip, 2)"}), "zip\n02134\n")
    with pytest.raises(ftops.InputError, match=r"zip was fitted as text.* Read it as text"):
        ftops.load(fit["model"]).transform_row({"zip": 2134})


def test_it_takes_test_data(bench):
    split = bench.run(ftops.Split(), "x\n" + "1\n" * 10)
    assert bench.run(ftops.Derive(config={"x": "-_"}), split["test"])["rows"] == 3


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            {"y": "prise * 2"},
            r'"prise \* 2" for y: there is no column "prise". Did you mean "price"',
        ),
        ({"prise": "_ * 2"}, 'for prise: There is no column "prise"'),
        ({"price,nmae": "1"}, 'no column "nmae"'),
        ({"price-nmae": "1"}, 'no column "price-nmae"'),
        ({"y": "z", "z": "1"}, 'no column "z"'),
        ({"y": "lower(name) * 2"}, 'the result of "lower" is text, where a number is needed'),
        ({"y": "name ~ '('"}, "for y: regex"),
        ({"y": "hour(name) > 'noon'"}, '"noon" is not a number'),
        ({"y": "case when price > 1 then 1 else 'x' end"}, '"x" is not a number'),
        ({"y": "date '2024-01-02' - date '2024-01-01'"}, "Use datediff"),
        ({"y": "round(price, price)"}, 'the column "price" stands where a constant is needed'),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(bench, config, message):
    with pytest.raises(ftops.InputError, match=message):
        ftops.run(ftops.Derive(config=config), bench.file("name,price\na,1\n"), out := bench.path())
    assert not out.exists()


def test_a_new_name_that_reads_as_a_range_replaces_nothing(bench):
    with pytest.raises(ftops.InputError, match="names 3 columns, but the expression has no _"):
        derived(bench, {"gain-loss": "gain - loss"}, "gain,k,loss\n3,x,1\n")


def test_naming_a_part_of_an_expression_changes_nothing(bench):
    config = {"w": "a / b", "named": "w > 1", "whole": "a / b > 1"}
    assert derived(bench, config, "a,b\n1,0\n")[1] == "1,0,,,"


def test_a_year_of_two_digits_is_not_the_first_century(bench):
    with pytest.raises(ftops.InputError, match='"01/03/24" is no time of that format'):
        derived(bench, {"y": "strptime(t, '%d/%m/%Y')"}, "t\n01/03/24\n")


def test_a_cast_takes_what_the_fit_never_had(bench):
    config = {
        "d": "try_cast(a as double)",
        "i": "try_cast(a as int)",
        "c": "case when a = 'free' then 0 else cast(a as int) end",
    }
    fit = bench.run(ftops.Derive(config=config), "a\n1\n2\n")
    assert lines(bench.apply(fit, "a\n1.5\nfree\nNA\n"))[1:] == ["1.5,1.5,1,1", "free,,,0", "NA,,,"]


@pytest.mark.parametrize("target", ["price", "log_price"])
def test_new_data_needs_nothing_that_only_makes_the_label(bench, target):
    steps = [
        ftops.Derive(config={target: "ln(price)", "area": "_ / 2"}),
        ftops.TargetEncode(columns="city", label_column=target),
    ]
    text, new = "price,area,city\n1,2,a\n1,4,a\n", "area,city\n2,a\n6,a\n"
    fit = bench.run(ftops.Pipeline(config={"steps": steps}), text)
    assert lines(bench.apply(fit, new)) == ["area,city", "1.0,0.0", "3.0,0.0"]
    steps.append(ftops.Dummy(target=target, numeric="area"))
    fit = bench.run(ftops.Pipeline(config={"steps": steps}), text)
    applied, model = bench.apply(fit, new), ftops.load(fit["model"])
    assert (lines(applied), applied["maxOutsideRate"]) == (["0 1:1", "1 1:3.0"], 0.5)
    assert model.transform_row({"area": 6, "city": "a"}) == [None, (0, 3.0)]
    assert model.transform(pl.read_csv(new.encode()), sparse=True).toarray().tolist() == [[1], [3]]
    assert model.transform_row({"area": 0, "city": "a", "price": 1}) == [0.0]


def test_a_gap_among_numbers_is_a_gap_as_text_too(bench):
    fit = bench.run(ftops.Derive(config={"y": "concat('in ', year)"}), "k,year\na,1999\nb,NA\n")
    assert lines(fit)[1:] == ["a,1999,in 1999", "b,NA,in "]
    assert ftops.load(fit["model"]).transform_row({"year": "NA"})["y"] == "in "
