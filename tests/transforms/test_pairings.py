"""However one table arrives, to fit on and then to transform, it gives the same features."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from upath import UPath

import ftops
from ftops.columns.fields import Field
from ftops.transforms import read_chain, transform_types
from tests.support import replayed

ROWS = 24


def table():
    rng = np.random.default_rng(0)

    def drawn(choices, dtype, gaps=True):
        picks = [choices[at] for at in rng.integers(len(choices), size=ROWS)]
        return pl.Series(
            [None if gaps and at % 7 == 3 else p for at, p in enumerate(picks)], dtype=dtype
        )

    noon = datetime.datetime(2024, 3, 1, 12, 30)
    times = [noon, noon.replace(microsecond=250_000), noon.replace(hour=0, minute=0)]
    return pl.DataFrame(
        {
            "y": drawn([0, 1], pl.Int64, gaps=False),
            "id": drawn([2**60 + n for n in range(1, 5)], pl.Int64, gaps=False),
            "x": rng.normal(5, 2, ROWS).round(3),
            "narrow": drawn([0.1, 0.2, 0.3, 0.7, 1.1], pl.Float32, gaps=False),
            "count": drawn([2, 3, 7, 40], pl.Int32),
            "price": drawn([Decimal("1.50"), Decimal("2.25"), Decimal("30.00")], pl.Decimal(9, 2)),
            "flag": drawn([True, False], pl.Boolean),
            "day": drawn([datetime.date(2024, 3, day) for day in (1, 2, 3)], pl.Date),
            "time": drawn(times, pl.Datetime("ms")),
            "zoned": drawn(times, pl.Datetime("ns")).dt.replace_time_zone("Europe/Oslo"),
            "city": drawn(["Oslo", "深圳", "New York"], pl.String),
            "tags": drawn([["a"], ["a", "b"], ["c", "b"]], pl.List(pl.String)),
        }
    )


TABLE = table()
FLAT = TABLE.with_columns(pl.col("tags").list.join("|"))  # CSV has no lists.
CATEGORIES = ["id", "narrow", "count", "price", "flag", "day", "time", "zoned", "city", "tags"]
NUMBERS = "x,narrow,count,price"


def dummy(columns=CATEGORIES, **feature):
    fields = [{"name": "target", "index": "y"}, *({"name": name} for name in columns)]
    crosses = [{"name": "both", "dependencies": "flag,price,time"}]
    features = {"id_features": [{"name": n, **feature} for n in columns], "comb_features": crosses}
    return ftops.Dummy(config={"fields": fields, "feature_cross": features})


IMPUTE = ftops.Impute(
    config={
        "feature": [
            {"id": "count", "fillMethod": "median"},
            {"id": "price", "fillMethod": "mean"},
            {"id": "flag,day,time,zoned,city", "fillMethod": "count"},
        ]
    }
)
SCALER = ftops.Scaler(
    config={"standard": [{"colStr": "x,narrow"}], "robust": [{"colStr": "count,price,flag"}]}
)
DISCRETE = ftops.Discrete(
    config={"feature": [{"id": NUMBERS, "discreteType": "equFre", "numBin": 3}]}, duplicates="merge"
)
JOBS = {
    "scaler": SCALER,
    "discrete": DISCRETE,
    "quantile": ftops.Quantile(columns=NUMBERS),
    "power": ftops.Power(columns=NUMBERS),
    "normalizer": ftops.Normalizer(columns="x,narrow"),
    "pca": ftops.PCA(columns="x,narrow", k=2),
    "impute": IMPUTE,
    "categorify": ftops.Categorify(
        columns="narrow,count,flag-city", crosses=["flag,time", "city,tags"], multi_value="tags"
    ),
    "count-encode": ftops.CountEncode(columns="narrow-city", crosses=["flag,time"]),
    "target-encode": ftops.TargetEncode(columns="narrow-city", label_column="y"),
    "select": ftops.Select(columns="x-city", label_column="y", k=5),
    "derive": ftops.Derive(
        config={
            "x-price": "ln(1 + _) * 2",
            "late": "hour(time) > 6 or hour(zoned) = 23 and flag",
            "days": "datediff('day', day, date '2024-04-01') + id % 10",
            "city": "lower(_) || substr(day, 6, 2) || left(id, 2)",
        }
    ),
    "drop": ftops.Drop(columns="x-price"),
    "dummy": dummy(),
    "buckets": dummy(buckets=64),
    "pipeline": ftops.Pipeline(config={"steps": [IMPUTE, SCALER, DISCRETE, dummy()]}),
}
INVERTIBLE = ["scaler", "quantile", "power", "pca"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    FLAT.to_pandas().assign(day=FLAT["day"].to_list()).to_csv(folder / "pandas", index=False)
    FLAT.write_csv(folder / "polars")
    TABLE.write_parquet(folder / "parquet")
    return {path.name: path for path in folder.iterdir()}


def tables(files):
    return {
        "Polars": TABLE,
        "pandas": TABLE.to_pandas(),
        "pandas on Arrow": TABLE.to_pandas(use_pyarrow_extension_array=True),
        "Arrow": TABLE.to_arrow(),
        "pandas.read_csv": pd.read_csv(files["pandas"], parse_dates=["day", "time"]),
        "polars.read_csv": pl.read_csv(files["polars"], try_parse_dates=True),
        "text": pl.read_csv(files["pandas"], infer_schema=False),
    }


def meaning(cell, dtype):
    """What a cell stands for, going by the column's type in the original table."""
    if isinstance(cell, list | np.ndarray):
        return list(cell)
    if pd.isna(cell) or cell == "":
        return None
    if dtype == pl.Boolean:
        return str(cell).lower() == "true"
    if dtype.is_temporal():
        return pd.to_datetime(str(cell), utc=True)
    if dtype.is_nested():
        return cell.split("|")
    if dtype.is_numeric():
        return (
            int(cell) if dtype == pl.Int64 else pytest.approx(float(str(cell)), rel=1e-6, abs=1e-9)
        )
    return cell


def features(rows, expected):
    """Each row's cells in order, by what they stand for."""
    return [[meaning(c, t) for c, t in zip(row, expected.dtypes, strict=True)] for row in rows]


def plain(rows, expected):
    return [[getattr(cell, "expected", cell) for cell in row] for row in features(rows, expected)]


def rows_of(result):
    if isinstance(result, pd.DataFrame):
        return list(result.columns), list(result.itertuples(index=False))
    return pl.DataFrame(result).columns, pl.DataFrame(result).rows()


def test_no_transform_is_left_out():
    assert set(JOBS) >= {*transform_types(), "pipeline"}


@pytest.mark.parametrize("trained_on", ["pandas", "polars", "parquet", "frame"])
@pytest.mark.parametrize("name", JOBS)
def test_every_pairing(bench, files, name, trained_on):
    if trained_on == "frame":
        ftops.fit(JOBS[name], TABLE.to_pandas()).save(saved := bench.path())
    else:
        saved = bench.run(JOBS[name], files[trained_on])["model"]
    model = ftops.load(saved)
    # A bucket is a hash of the training data's spelling, so each form of that has its own.
    basis = files.get(trained_on, TABLE.to_pandas()) if name == "buckets" else files["parquet"]
    fit = ftops.run(JOBS[name], basis, bench.path(), output_format="parquet")
    expected = pl.read_parquet(replayed(bench, fit, basis)["data"])
    if "indices" in expected.columns:
        expected = expected.cast({"target": pl.Int64})
    wanted = expected.columns, features(expected.rows(), expected)

    def check(form, names, rows):
        if trained_on in ("pandas", "polars") and "indices" in names and name != "buckets":
            rows = [(target, renumbered(indices)) for target, indices in rows]
        assert (names, plain(rows, expected)) == wanted, form

    def renumbered(indices):
        """`1.50` and `1.5` are one feature under two names, which may sort apart."""
        usual = [n.replace("1.50", "1.5").replace("30.00", "30") for n in model.feature_names]
        return sorted(sorted(usual).index(usual[at]) for at in indices)

    for form, path in files.items():
        applied = bench.apply({"model": saved}, path, output_format="parquet")
        check(f"{form} file", *rows_of(pq.read_table(applied["data"])))
        assert applied["maxPsi"] < 1e-9, form
    for form, data in tables(files).items():
        check(form, *rows_of(model.transform(data)))
        # A Python float is 64 bits wide, so dicts take a float32 from NumPy.
        names, rows = rows_of(data)
        narrow = [np.float32(row[3]) if isinstance(row[3], float) else row[3] for row in rows]
        records = [
            {**dict(zip(names, row, strict=True)), "narrow": n}
            for row, n in zip(rows, narrow, strict=True)
        ]
        served = [model.transform_row(record) for record in records]
        if isinstance(served[0], dict):
            check(f"{form} rows", list(served[0]), [list(row.values()) for row in served])
        else:
            check(f"{form} rows", expected.columns, [(row[0], row[1:]) for row in served])


@pytest.mark.parametrize("name", JOBS)
def test_the_declared_schema_is_the_real_one(bench, files, name):
    fit = bench.run(JOBS[name], files["parquet"], output_format="parquet")
    declared, model = read_chain(UPath(fit["model"])).output_schema, ftops.load(fit["model"])
    for real in pl.read_parquet(fit["data"]), model.transform(TABLE):
        if declared.vector:
            assert (
                real["indices"].explode().max() < declared.vector.width == len(model.feature_names)
            )
            real = real.drop("indices")
        else:
            assert model.feature_names == real.columns
        fields = [Field.of(name, dtype) for name, dtype in real.schema.items()]
        assert [(f.name, f.holds, f.listed) for f in declared.fields] == [
            (f.name, f.holds, f.listed) for f in fields
        ]


@pytest.mark.parametrize(
    "name", [name for name in JOBS if name not in ("dummy", "buckets", "pipeline")]
)
def test_what_no_step_computes_is_untouched(bench, files, name):
    fit = bench.run(JOBS[name], files["parquet"])
    model, others = ftops.load(fit["model"]), ["y", "id", "tags"]
    assert pl.read_parquet(fit["data"]).select(others).equals(TABLE.select(others))
    assert model.transform(TABLE.to_arrow()).select(others) == TABLE.to_arrow().select(others)
    frame = TABLE.to_pandas(use_pyarrow_extension_array=True).set_axis(range(ROWS, 0, -1))
    pd.testing.assert_frame_equal(model.transform(frame)[others], frame[others])


@pytest.mark.parametrize("name", INVERTIBLE)
def test_the_inverse_in_every_form(bench, files, name):
    for path in files.values():
        fit = bench.run(JOBS[name], path)
        inverse = ftops.load(fit["model"]).inverse()
        undone = bench.apply(fit, fit["data"], inverse=True, output_format="parquet")
        forward = ftops.load(fit["model"]).transform(TABLE)
        by_row = pl.DataFrame([inverse.transform_row(row) for row in forward.to_dicts()])
        for result in pl.read_parquet(undone["data"]), inverse.transform(forward), by_row:
            assert result.columns == TABLE.columns
            np.testing.assert_allclose(
                result.select(NUMBERS.split(",")).cast(pl.Float64, strict=False),
                TABLE.select(NUMBERS.split(",")).cast(pl.Float64),
                rtol=1e-6,
            )


def test_dummys_inverse_in_every_form(bench, files):
    fit = bench.run(JOBS["dummy"], files["parquet"], output_format="parquet")
    model, encoded = ftops.load(fit["model"]), pl.read_parquet(fit["data"])
    expected = [(y, [model.feature_names[at] for at in row]) for y, row in encoded.rows()]
    assert pl.read_parquet(bench.apply(fit, fit["data"], inverse=True)["data"]).rows() == expected
    assert model.inverse().transform(encoded).rows() == expected
    assert model.inverse().transform_row([1, *encoded["indices"][0]]) == [1, *expected[0][1]]
