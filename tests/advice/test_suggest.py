import datetime
import gzip
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import ftops
from ftops.io import parts

ROWS = 400


def table():
    rng = np.random.default_rng(0)
    y, minutes = rng.random(ROWS) < 0.3, rng.integers(10**6, size=ROWS)
    times = pl.Series(
        [datetime.datetime(2024, 1, 1) + datetime.timedelta(minutes=int(n)) for n in minutes]
    )
    words = ["late", "box", "was", "fine", "again", "never", "ok"]
    return pl.DataFrame(
        {
            "row": range(ROWS),
            "token": [f"{n:x}" for n in rng.integers(2**60, size=ROWS)],
            "churn": np.where(y, "yes", "no"),
            "2024": rng.normal(size=ROWS),
            "spend, net": pl.Series(rng.lognormal(3, 2, ROWS)).scatter(range(0, ROWS, 9), None),
            "end": [*map(str, rng.integers(50, size=ROWS - 1)), "unknown"],
            "member": rng.random(ROWS) < 0.5,
            "city": rng.choice(["Oslo", "New York", "深圳"], ROWS),
            "area": rng.choice(["007", "010"], ROWS),
            "shop_id": rng.integers(1000, 1020, ROWS),
            "seen at": times,
            "born": times.dt.to_string("%d/%m/%Y"),
            "note": [" ".join(rng.choice(words, rng.integers(4, 9))) for _ in y],
            "tags": ["|".join(rng.choice(words, 2)) for _ in y],
            "version": 3,
            "nothing": pl.Series([None] * ROWS, dtype=pl.String),
            "refund": y * 100 + rng.random(ROWS),
        }
    )


TABLE = table()
ROLES = {
    "ID": ["row", "token"],
    "the label": ["churn"],
    "number": ["2024", "spend, net", "end", "member", "refund"],
    "category": ["city", "area", "shop_id"],
    "time": ["seen at", "born"],
    "text": ["note"],
    "list": ["tags"],
    "constant": ["version", "nothing"],
}


def test_the_command_gives_a_config_and_a_reason_for_each_column(bench):
    path = bench.file(TABLE.write_csv())
    command = [sys.executable, "-m", "ftops.cli", "suggest", path, "--label-column", "churn"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(ran.stdout) == ftops.suggest(path, label_column="churn")
    reasons = dict(line.split(": ", 1) for line in ran.stderr.splitlines())
    assert {name: own.split(" (")[0] for name, own in reasons.items()} == {
        name: role for role, names in ROLES.items() for name in names
    }
    assert [name for name, own in reasons.items() if "gives the label away" in own] == ["refund"]


@pytest.mark.parametrize("model_type", ["linear", "trees", "embeddings"])
@pytest.mark.parametrize("form", ["text", "no header", "frame", "pandas"])
@pytest.mark.parametrize("label", ["churn", "refund", "city"])
def test_its_output_needs_no_further_step(bench, model_type, form, label):
    data = {"frame": TABLE, "pandas": TABLE.to_pandas()}.get(form)
    data = bench.file(TABLE.write_csv(include_header=form == "text")) if data is None else data
    at = TABLE.columns.index(label)
    header = {"header": True} if form == "text" else {}
    config = ftops.suggest(data, label_column=at, model_type=model_type, **header)
    fit = ftops.run(
        ftops.Pipeline(config=config), data, bench.path(), output_format="parquet", **header
    )
    names = ftops.load(fit["model"]).feature_names
    assert not any(name.startswith(("row", "token", "version", "nothing")) for name in names)
    if model_type == "linear":
        matrix = ftops.read_instances(fit["data"])[0]
        assert (matrix.shape[0], np.isfinite(matrix.data).all()) == (ROWS, True)
        return
    features = pl.read_parquet(fit["data"]).drop(label, f"c{at}", strict=False)
    assert all(own.is_numeric() or own == pl.List(pl.Int32) for own in features.dtypes)
    assert model_type == "trees" or not any(features.null_count().row(0))


def test_an_amount_that_is_given_away(caplog):
    caplog.set_level("INFO")
    x = np.random.default_rng(0).lognormal(size=(2, 300))
    frame = pl.DataFrame({"price": x[0], "tax": np.log(x[0]), "size": x[0] + x[1]})
    ftops.suggest(frame, label_column="price")
    assert [line[:3] for line in caplog.text.splitlines() if "away" in line] == ["tax"]


@pytest.mark.parametrize("form", ["text", "quoted", "gzip", "parquet", "files"])
def test_it_reads_a_bounded_sample(bench, monkeypatch, small_parts, caplog, form):
    """Every row has its own `x`, so the count of those is the size of the sample."""
    monkeypatch.setattr(parts, "SAMPLED_PIECE_BYTES", 500)
    caplog.set_level("INFO")
    frame = pl.DataFrame({"x": np.arange(30_000) + 0.5, "y": np.arange(30_000) % 2})
    frame = frame.with_columns(note=pl.lit("a\nb,c" if form == "quoted" else "a"))
    path, text = bench.path(), frame.write_csv().encode()
    if form == "parquet":
        frame.write_parquet(path, row_group_size=10_000)
    elif form == "files":
        path.mkdir()
        for number, piece in enumerate(frame.iter_slices(300)):
            piece.write_csv(path / f"{number}.csv")
    else:
        path.write_bytes(gzip.compress(text) if form == "gzip" else text)
    ftops.suggest(path, label_column="y")
    sampled = caplog.text.split("x: number (")[1].split()[0]
    assert 300 < int(sampled.replace(",", "")) < 2_000
    assert "note: constant" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("y,x\n1,2\n0,3\n", {"label_column": "z"}, 'no column "z"'),
        ("y,x\n1,2\n1,3\n", {}, "fewer than two values"),
        ("y,x\n1,2\n0,2\n", {}, "No column would make a feature"),
        ("y,x\n1,2\n0,3\n", {"model_type": "forest"}, "model_type"),
        ("y,x\n1,2\n0,3\n", {"engine": "spark"}, 'takes no "engine"'),
        ("1 1:2\n0 1:3\n", {}, "sparse vectors"),
    ],
)
def test_refusals(bench, text, options, message):
    with pytest.raises(ftops.InputError, match=message):
        ftops.suggest(bench.file(text), **{"label_column": "y", **options})


DAYS = pl.date_range(datetime.date(2020, 1, 1), datetime.date(2020, 4, 9), eager=True)
MONTHS = pl.date_range(datetime.date(2012, 1, 1), datetime.date(2020, 4, 1), "1mo", eager=True)
AMOUNTS = pl.Series(np.arange(100) * 37.25)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (DAYS.cast(pl.String).scatter(3, "unknown"), DAYS.to_physical().scatter(3, None)),
        (DAYS.dt.to_string("%Y%m%d"), DAYS.to_physical()),
        (DAYS.dt.to_string("%d/%m/%y"), DAYS.to_physical()),
        (DAYS.cast(pl.Datetime).dt.to_string("%m/%d/%Y %I:%M %p"), DAYS.to_physical()),
        (MONTHS.dt.to_string("%m/%d/%Y"), MONTHS.to_physical()),
        (MONTHS.dt.to_string("%Y-%m"), MONTHS.to_physical()),
        (pl.Series([f"${own:,}" for own in AMOUNTS]), AMOUNTS),
        (pl.Series([f"{own}%" for own in AMOUNTS]), AMOUNTS),
        (AMOUNTS.clone().scatter(3, float("inf")), AMOUNTS.clone().scatter(3, None)),
    ],
)
def test_times_and_amounts_as_people_write_them(bench, cells, expected):
    frame = pl.DataFrame({"y": np.arange(100) % 2, "v": cells})
    path = bench.file(frame.write_csv())
    for model_type in "linear", "trees":
        job = ftops.Pipeline(config=ftops.suggest(path, label_column="y", model_type=model_type))
        fit = bench.run(job, path, output_format="parquet")
    assert pl.read_parquet(fit["data"])["v"].to_list() == pytest.approx(expected.to_list())
