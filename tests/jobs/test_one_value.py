"""Training and serving agree on what a value is, however it arrives."""

import datetime
import io
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ftops
from tests.support import decoded, discrete, dummy, dummy_config, index, lines, scaler, text


def served(bench, job, data, **options):
    return ftops.load(bench.run(job, data, **options)["model"])


def parquet(bench, **columns):
    pl.DataFrame(columns).write_parquet(path := bench.path())
    return path


def impute(columns, method):
    return ftops.Impute(config={"feature": [{"id": columns, "fillMethod": method}]})


def hashed(**options):
    config = dummy_config()
    config["feature_cross"]["id_features"][0]["buckets"] = 1000
    return ftops.Dummy(config=config, **options)


def test_a_boolean_finds_its_text(bench):
    model = served(bench, dummy(), "y,v\n1,True\n0,False\n")
    assert model.transform_row({"y": 1, "v": True}) == [1, 1]


@pytest.mark.parametrize(
    "job", [dummy(), hashed(), dummy([], ["f1_f2"])], ids=["id", "hash", "cross"]
)
@pytest.mark.parametrize("cells", [("1.50", "2.50"), ("007", "00"), ("True", "FALSE")])
def test_pandas_reading_of_the_training_file_gives_its_features(bench, job, cells):
    data = "y,p,q\n1,{},a\n0,{},b\n".format(*cells)
    fit, frame = bench.run(job, data), pd.read_csv(io.StringIO(data))
    model, expected = ftops.load(fit["model"]), [[int(line[2:])] for line in lines(fit)]
    assert [list(row) for row in model.transform(frame)["indices"]] == expected
    assert [model.transform_row(row)[1:] for row in frame.to_dict("records")] == expected


def test_text_is_matched_as_written(bench):
    model = served(bench, dummy(), "1,007\n1,1.10\n")
    assert [model.transform_row([1, cell]) for cell in ("7", "1.1")] == [[1], [1]]


def test_of_several_spellings_the_usual_one_wins_or_else_none(bench):
    model = served(bench, dummy(), "1,007\n1,7\n1,08\n1,008\n")
    assert model.transform_row([1, 7]) == model.transform_row([1, "7"]) == [1, 3]
    with pytest.raises(ftops.InputError, match=r'"008" or "08".*as text'):
        model.transform_row([1, 8])
    with pytest.raises(ftops.InputError, match=r'"008" or "08".*as text'):
        model.transform(np.array([[1, 8]]))


def test_iso_spellings_of_one_time_are_one_value(bench):
    times = ["2024-03-01 10:00:00", "2024-03-01T10:00", "2024-03-01T12:00:00.000+0200"]
    days = ["2024-03-01", "2024-03-01T00:00:00.000000", "2024-03-01 00:00:00Z"]
    fit = bench.run(dummy(), [(1, cell) for cell in times + days])
    assert list(index(fit)) == ["f1_2024-03-01", "f1_2024-03-01 10:00:00"]


@pytest.mark.parametrize(
    "values",
    [
        [True, False],
        [datetime.datetime(2024, 1, 1, 10), datetime.datetime(2024, 1, 1)],
        [datetime.time(1, 2, 3), datetime.time(1, 2, 3, 400)],
        [1e-05, 1e-07],
        [Decimal("1.50"), Decimal("0.0000001")],
    ],
    ids=lambda values: type(values[0]).__name__,
)
def test_one_frame_as_csv_and_as_parquet(bench, values):
    frame = pd.DataFrame({"y": [1, 0], "f1": values})
    frame.to_csv(as_csv := bench.path(), index=False)
    frame.to_parquet(as_parquet := bench.path())
    for train, new in (as_csv, as_parquet), (as_parquet, as_csv):
        fit = bench.run(dummy(), train)
        assert (fit["numFeatures"], text(bench.apply(fit, new))) == (2, text(fit))


@pytest.mark.parametrize("job", [dummy, hashed])
@pytest.mark.parametrize("carrier", ["index_store", "feature_index"])
@pytest.mark.parametrize("typed_first", [True, False])
def test_extending_adds_no_second_entry_for_a_value(bench, job, carrier, typed_first):
    days = ["y,p\n1,1.50\n0,2.50\n", parquet(bench, y=[1, 0], p=[1.5, 2.5])]
    days = days[::-1] if typed_first else days
    store = {"index_store": bench.path()} if carrier == "index_store" else {}
    first = bench.run(job(**store), days[0])
    second = bench.run(job(**store or {"feature_index": first["featureIndexs"]}), days[1])
    assert (second["newFeatures"], text(second)) == (0, text(first))


def test_an_older_index_keeps_every_match(bench):
    entries = ["f1_True", "f1_true", "f1_FALSE", "f1_2024-01-01 00:00:00.000000"]
    older = bench.file("".join(f"{name}:{number}\n" for number, name in enumerate(entries)))
    cells = ["True", "true", "TRUE", "FALSE", "false", "2024-01-01"]
    fit = bench.run(dummy(feature_index=older), [(1, cell) for cell in cells])
    assert (lines(fit), list(index(fit))) == (["1,0", "1,1", "1,1", "1,2", "1,2", "1,3"], entries)
    model = ftops.load(fit["model"])
    assert [model.transform_row([1, cell])[1] for cell in [*cells, False]] == [0, 1, 1, 2, 2, 3, 2]


def test_a_dict_for_a_model_with_no_header_is_matched_by_field(bench):
    fields = [{"name": name, "index": at} for at, name in enumerate(["target", "city", "os"])]
    features = {"id_features": [{"name": "city"}, {"name": "os"}]}
    job = ftops.Dummy(config={"fields": fields, "feature_cross": features})
    model = served(bench, job, "1,paris,ios\n0,rome,android\n")
    row = {"os": "ios", "target": 1, "city": "paris"}
    assert model.transform_row(row) == model.transform_row(pd.Series(row)) == [1, 0, 3]
    assert model.transform(pl.DataFrame([row])).rows() == [(1, [0, 3])]
    with pytest.raises(ftops.InputError, match='no column "city"'):
        model.transform_row({"a": 1, "b": "paris", "os": "ios"})


def test_a_dict_of_column_numbers_is_matched_by_number(bench):
    model = served(bench, scaler("minmax", "0-1"), "1,100\n3,300\n")
    assert model.transform_row({1: 300, 0: 1}) == {1: 1.0, 0: 0.0}
    assert model.transform(pd.DataFrame({1: [300], 0: [1]})).to_dict("list") == {1: [1], 0: [0]}


def test_a_float32_is_the_decimal_that_it_prints_as(bench):
    fit = bench.run(discrete("equFre", 4, "x"), "x\n0.1\n0.2\n0.3\n0.4\n")
    narrow, model = np.array([0.1, 0.2, 0.3, 0.4], np.float32), ftops.load(fit["model"])
    assert pl.read_parquet(bench.apply(fit, parquet(bench, x=narrow))["data"])["x"].to_list() == [
        *range(4)
    ]
    assert [model.transform_row({"x": value})["x"] for value in narrow] == [0, 1, 2, 3]


def test_a_column_that_is_all_missing_takes_the_models_type(bench):
    model = served(bench, impute("c", "count"), "n,c\n1,red\n2,red\n3,blue\n")
    assert model.transform(pd.DataFrame({"c": [np.nan] * 2}))["c"].tolist() == ["red", "red"]


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s")], ids=str)
def test_every_kind_of_gap_is_missing(bench, gap):
    data, frame = "y,x\n1,2\n0,4\n", pd.DataFrame({"x": pd.Series([gap, 4], dtype=object)})
    assert served(bench, scaler("minmax", "x"), data).transform_row({"x": gap}) == {"x": None}
    assert served(bench, dummy(), data).transform_row({"y": 1, "x": gap}) == [1]
    filler = served(bench, impute("x", "mean"), data)
    assert filler.transform_row({"x": gap}) == {"x": 3}
    assert filler.transform(frame)["x"].tolist() == [3, 4]


def test_a_fill_has_the_columns_type(bench):
    model = served(bench, impute("n", "count"), parquet(bench, n=[3, 3, None, 5]))
    assert repr(model.transform_row({"n": None})) == "{'n': 3}"


def test_a_frame_keeps_what_no_step_computes(bench):
    frame = pd.DataFrame(
        {"id": pd.array([2**60 + 1, None], "Int64"), "note": pd.Series(["", 5]), "x": [2, 4]}
    )
    result = served(bench, scaler("minmax", "x"), "x\n2\n4\n").transform(frame)
    pd.testing.assert_frame_equal(result, frame.assign(x=[0.0, 1.0]))


def test_impute_leaves_present_values_untouched(bench):
    ids = [f"170000000000000000{digit}" for digit in "135"]
    filled = lines(bench.run(impute("1", "median"), enumerate([*ids, ""])))
    assert filled[:3] == [f"{n},{cell}" for n, cell in enumerate(ids)]
    assert lines(bench.run(impute("1", "median"), "0,1\n1,\n2,2.50\n")) == [
        "0,1",
        "1,1.75",
        "2,2.50",
    ]
    typed = bench.run(impute("n", "median"), parquet(bench, n=[*map(int, ids), None]))
    assert pl.read_parquet(typed["data"])["n"].to_list()[:3] == [*map(int, ids)]


def test_new_data_needs_no_target(bench, small_parts):
    fit = bench.run(dummy(), "y,v\n1,a\n0,b\n")
    expected = [f"{row},{row % 2}" for row in range(3000)]
    assert lines(bench.apply(fit, "v\n" + "a\nb\n" * 1500)) == expected
    assert lines(bench.apply(bench.run(dummy(), "1,a\n0,b\n"), "b\na\n")) == ["0,1", "1,0"]


def test_a_frozen_index_needs_no_target(bench):
    fields = [{"name": "target", "index": "y"}, {"name": "v"}]
    config = {"fields": fields, "feature_cross": {"id_features": [{"name": "v"}]}}
    fit = bench.run(ftops.Dummy(config=config), "y,v\n1,a\n0,b\n")
    frozen = ftops.Dummy(config=config, feature_index=fit["featureIndexs"], mode="frozen")
    assert lines(bench.run(frozen, "v\nb\na\n")) == ["0,1", "1,0"]


@pytest.mark.parametrize(
    ("later", "row", "options"),
    [
        (scaler("minmax", "1"), "1000,x", {}),
        (ftops.Normalizer(columns="0-1", p=1), "1000,", {}),
        (discrete("equVal", 2, max=5), "1000,6", {}),
        (scaler("minmax", "0"), "1000,x", {"output_format": "libsvm"}),
    ],
)
def test_a_rejected_row_shapes_no_step(bench, later, row, options):
    job = ftops.Pipeline(config={"steps": [scaler("minmax", "0"), later]})
    fit = bench.run(job, f"1,1\n{row}\n2,2\n3,3\n", on_bad_rows="set-aside", **options)
    assert text(fit) == text(bench.run(job, "1,1\n2,2\n3,3\n", **options))
    assert (fit["rejectedRows"], lines(fit["rejected"])[1].split(",")[1]) == (1, "2")


def test_types_join_two_spellings_of_a_float_and_the_model_remembers_them(bench):
    fit = bench.run(dummy(), "y,p\n1,1.50\n0,1e-05\n", types={"p": "number"})
    assert text(bench.apply(fit, "y,p\n1,1.5\n0,0.00001\n")) == text(fit)
    with pytest.raises(ftops.InputError, match=r'line 2, column 1 \(p\): "x" is not a number'):
        bench.apply(fit, "y,p\n1,x\n")
    with pytest.raises(ftops.InputError, match='"x" is not a number'):
        ftops.load(fit["model"]).transform_row({"p": "x"})


def test_types_shape_parquet_output_and_leave_text_as_written(bench):
    data = "x,n,f,b,t,s\n1,007,1.50,TRUE,2024-01-02T03:00:00+01:00,01\n2,NA,,no,,02\n"
    types = {"n": "integer", "f": "number", "b": "boolean", "t": "timestamp", "s": "text"}
    job = scaler("maxabs", "x")
    assert text(bench.run(job, data, types=types)) == text(bench.run(job, data))
    typed = pl.read_parquet(bench.run(job, data, types=types, output_format="parquet")["data"])
    assert typed.rows() == [
        (0.5, 7, 1.5, True, datetime.datetime(2024, 1, 2, 2), "01"),
        (1.0, None, None, False, None, "02"),
    ]
    with pytest.raises(ftops.InputError, match=r'line 2, column 2 \(f\): "1.50" is not an integer'):
        bench.run(job, data, types={"f": "integer"})


@pytest.mark.parametrize("missing", [["-999", "none"], {"x,c": ["-999", "none"]}])
def test_missing_replaces_the_default_and_the_model_remembers_it(bench, missing):
    data = "y,x,c\n1,0,a\n0,-999,none\n1,4,NA\n"
    scaled = served(bench, scaler("minmax", "x"), data, missing=missing)
    gaps = [-999, "-999.0", "none", ""]
    assert [scaled.transform_row({"x": x})["x"] for x in [2, *gaps]] == [0.5, *[None] * 4]
    assert scaled.transform(pl.DataFrame({"x": [-999, 2]}))["x"].to_list() == [None, 0.5]
    with pytest.raises(ftops.InputError, match='"NA" is not a number'):
        scaled.transform_row({"x": "NA"})
    encoded = bench.run(dummy(["f2"]), data, missing=missing)
    assert [names for _, names in decoded(encoded)] == [{"f2_a"}, set(), {"f2_NA"}]


def test_missing_does_not_apply_to_what_a_step_computed(bench):
    job = ftops.Pipeline(config={"steps": [scaler("minmax"), scaler("maxabs")]})
    assert lines(bench.run(job, "1,2\n2,0\n3,4\n", missing=["0"])) == ["1,0.0", "2,", "3,1.0"]


def test_more_texts_are_missing_among_numbers_than_among_words(bench):
    data = "y,x\n1,2\n1,N/A\n1,n/a\n1,#N/A\n1,None\n1,4\n"
    assert lines(bench.run(impute("x", "mean"), data))[2:6] == ["1,3.0"] * 4
    assert lines(bench.run(impute("x", "count"), data))[2:6] == ["1,2"] * 4
    assert bench.run(dummy(), data)["numFeatures"] == 6
    assert lines(bench.run(impute("x", "count"), "y,x\n1,a\n1,a\n1,None\n1,\n"))[3:] == [
        "1,None",
        "1,a",
    ]


@pytest.mark.parametrize("way", [{"fillMethod": "count"}, {"missingValue": "EU"}])
def test_impute_asks_whether_na_among_words_is_a_gap(bench, way):
    job, data = ftops.Impute(config={"feature": [{"id": 1, **way}]}), "1,EU\n2,EU\n3,NA\n4,\n"
    with pytest.raises(ftops.InputError, match=r'column 1 holds "NA".*missing='):
        bench.run(job, data, on_bad_rows="set-aside")
    assert lines(bench.run(job, data, missing=[""]))[2:] == ["3,NA", "4,EU"]
    assert lines(bench.run(job, data, missing=["NA"]))[2:] == ["3,EU", "4,EU"]


@pytest.mark.parametrize("job", [dummy, hashed])
def test_a_store_that_began_on_text_learns_its_columns_type(bench, job):
    store, typed = bench.path(), parquet(bench, y=[1, 0], p=[2.5, 8.0])
    days = ["y,p\n1,1.50\n0,007\n", typed, "y,p\n1,2.50\n0,008\n"]
    _, second, third = (bench.run(job(index_store=store), day) for day in days)
    assert (third["newFeatures"], text(third)) == (0, text(second))


@pytest.mark.parametrize(
    "way", [{"fillMethod": "mean"}, {"fillMethod": "median"}, {"missingValue": 0}]
)
def test_filled_booleans_are_the_same_features_in_every_form(bench, way):
    frame = pl.DataFrame({"y": [1, 0, 1, 0], "v": [True, None, False, True]})
    steps = [ftops.Impute(config={"feature": [{"id": "v", **way}]}), dummy()]
    job, forms = (
        ftops.Pipeline(config={"steps": steps}),
        [frame.write_csv(), parquet(bench, **frame.to_dict())],
    )
    fits = [bench.run(job, form) for form in forms]
    assert decoded(fits[0]) == decoded(fits[1])
    for fit in fits:
        model = ftops.load(fit["model"])
        assert [text(bench.apply(fit, form)) for form in forms] == [text(fit)] * 2
        assert [",".join(map(str, model.transform_row(row))) for row in frame.to_dicts()] == lines(
            fit
        )


def test_a_float32_that_is_declared_a_number_is_still_one_in_a_dict():
    frame = pl.DataFrame({"x": pl.Series([0.1, 0.2], dtype=pl.Float32)})
    model = ftops.fit(discrete("fixed", None, "x", bounds=[0.1]), frame, types={"x": "number"})
    assert model.transform_row(frame.to_dicts()[0]) == {"x": 0}


def test_a_missing_number_is_missing_with_any_decimals(bench):
    assert list(index(bench.run(dummy(), "1,1.10\n0,99.00\n", missing=[99]))) == ["f1_1.10"]


def test_numbers_in_a_column_of_mixed_objects_find_their_text(bench):
    model, cells = served(bench, dummy(), "y,x\n1,1.50\n0,007\n"), [7, "1.50", 1.5]
    assert model.transform(pd.DataFrame({"x": cells}), sparse=True).indices.tolist() == [0, 1, 1]


def test_an_id_that_was_rounded_to_a_float_is_refused(bench):
    data = "y,x\n1,1234567890123456789\n0,\n1,1e17\n"
    model, frame = served(bench, dummy(), data), pd.read_csv(io.StringIO(data))
    for serve in lambda: model.transform(frame), lambda: model.transform_row(frame.iloc[0]):
        with pytest.raises(ftops.InputError, match="lost digits"):
            serve()
    assert model.transform_row([1, 1e17]) == [1, 1]


@pytest.mark.parametrize(
    "column",
    [
        pd.cut([1, 3], 2),
        pd.period_range("2024-01", periods=2, freq="M"),
        pd.arrays.SparseArray([2, 3]),
        [uuid.UUID(int=1), uuid.UUID(int=2)],
    ],
    ids=["intervals", "periods", "sparse", "UUIDs"],
)
def test_pandas_own_types_match_their_csv(bench, column):
    frame = pd.DataFrame({"y": [1, 0], "f1": column})
    fit = bench.run(dummy(), frame.to_csv(index=False))
    model = ftops.load(fit["model"])
    assert ftops.fit(dummy(), frame).feature_names == model.feature_names
    assert [model.transform_row(row) for row in frame.to_dict("records")] == [[1, 0], [0, 1]]
    assert ftops.run(scaler(columns="y"), frame, bench.path())["rows"] == 2


@pytest.mark.parametrize("dtype", ["Int64", "category", "int16[pyarrow]"])
def test_impute_keeps_a_pandas_type(dtype):
    frame = pd.DataFrame({"x": pd.array([3, None, 3], "Int64")}).astype(dtype)
    filled = ftops.fit(impute("x", "count"), frame).transform(frame)
    pd.testing.assert_frame_equal(filled, frame.fillna(3))
