"""Text that is written as Parquet gets the type that loses nothing."""

import json
from pathlib import Path

import polars as pl
import pytest

import ftops

PARQUET = {"output_format": "parquet", "header": True}


def column(result):
    parts = [pl.read_parquet(path)["v"] for path in sorted(Path(result["data"]).iterdir())]
    assert len({part.dtype for part in parts}) == 1
    return pl.concat(parts)


def table(cells, sep=","):
    return f"x{sep}v\n" + "".join(f"1{sep}{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "dtype", "values"),
    [
        (["1", " -2", "", "NA"], pl.Int64, [1, -2, None, None]),
        (["9007199254740993", "0"], pl.Int64, [9007199254740993, 0]),
        (["1", "1.50", "1e-05", ".5", "NaN"], pl.Float64, [1, 1.5, 1e-5, 0.5, None]),
        (["0.10000000000000001", "1.000000000000000056e-01"], pl.Float64, [0.1, 0.1]),
        *(
            (cells, pl.String, cells)
            for cells in [
                ["007", "7"],
                ["00.5"],
                ["+4712345"],
                ["9007199254740993", "1.5"],
                ["9007199254740993.0", "12345678901234567.5"],
                ["99999999999999999999"],
                ["0.1234567890123456789"],
                ["12e34567"],
                ["true", "1"],
                ["NA", "None"],
                ["1", "x"],
            ]
        ),
    ],
)
def test_the_type(bench, cells, dtype, values):
    found = column(bench.run(ftops.Drop(columns="x"), table(cells), **PARQUET))
    assert (found.dtype, found.to_list()) == (dtype, values)


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize(
    ("last", "dtype"), [("0.5", pl.Float64), ("007", pl.String), ("9", pl.Int64)]
)
def test_every_part_has_the_type_that_the_last_row_needs(bench, last, dtype):
    cells = [*[""] * 2000, *range(2000), last]
    found = column(bench.run(ftops.Drop(columns="x"), table(cells), **PARQUET))
    assert (found.dtype, str(found[-1]), found.count()) == (dtype, last, 2001)


def test_apply_keeps_the_types_of_the_fit_or_says_why_not(bench):
    for trained, dtype in ("007", pl.String), ("0.5", pl.Float64):
        fit = bench.run(ftops.Drop(columns="x"), table([trained]), **PARQUET)
        assert column(bench.apply(fit, table([7]), **PARQUET)).dtype == dtype
    wider = bench.apply(fit, table(["A7"]), **PARQUET)
    assert column(wider).to_list() == ["A7"]
    report = json.loads(Path(wider["report"]).with_suffix(".json").read_bytes())
    assert report["attention"] == ["v is written as text, where the fit wrote number."]


def test_options_and_typed_input_come_first(bench):
    job = ftops.Drop(columns="x")
    assert column(bench.run(job, table([1]), types={"v": "text"}, **PARQUET)).to_list() == ["1"]
    gaps = bench.run(job, table([1, "-", -9]), missing=["-", "-9"], **PARQUET)
    assert column(gaps).to_list() == [1, None, None]
    assert column(bench.run(job, table(["1,5"], ";"), sep=";", **PARQUET)).to_list() == [1.5]
    typed = ftops.run(job, pl.DataFrame({"x": [1], "v": ["1"]}), bench.path())
    assert column(typed).to_list() == ["1"]


def test_a_split_types_its_parts_alike(bench):
    split = bench.run(ftops.Split(), table([*range(20), "0.5"]), **PARQUET)
    assert {column({"data": split[part]}).dtype for part in ("train", "test")} == {pl.Float64}


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("odd", ["-0", "+1", "01", "-01", " 1", "1.0"])
def test_whole_numbers_keep_their_spelling_in_a_column_of_text(bench, odd):
    cells = [odd, *map(str, range(-900, 900)), "word"]
    assert column(bench.run(ftops.Scaler(columns="x"), table(cells), **PARQUET)).to_list() == cells


def test_a_word_can_fill_a_column_of_whole_numbers(bench):
    job = ftops.Impute(columns="v", value="none")
    assert column(bench.run(job, table([1, ""]), **PARQUET)).to_list() == ["1", "none"]
