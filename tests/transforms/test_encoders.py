"""TargetEncode and CountEncode, against plain arithmetic and scikit-learn."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics, preprocessing

import ftops
from tests.support import lines

pytestmark = pytest.mark.usefixtures("small_parts")
RNG = np.random.default_rng(0)
TABLE = pl.DataFrame(
    {
        "a": pl.Series(RNG.choice(["x", "y_z", "0", "", "missing"], 600)).replace("", None),
        "b": RNG.zipf(1.5, 600) % 50,
        "won": RNG.integers(2, size=600),
        "coded": RNG.choice([1, 2], 600),
        "price": RNG.lognormal(10, 2, 600) * RNG.choice([-1, 1], 600),
    }
)


def encode(method, rows, value, smoothing):
    """From (value, label) pairs."""
    labels, own = [y for _, y in rows], [y for v, y in rows if v == value]
    if method == "mean":
        prior = sum(map(Fraction, labels)) / len(labels)
        weight = len(own) + smoothing
        return float((sum(map(Fraction, own)) + smoothing * prior) / weight if weight else prior)
    shares = ((own.count(y) + 0.5) / labels.count(y) for y in (1, 0))
    return math.log(next(shares) / next(shares)) if own else 0


def output(bench, job, frame):
    return pl.read_parquet(ftops.run(job, frame, bench.path())["data"])


def report(result):
    return json.loads(Path(result["report"]).with_suffix(".json").read_bytes())


@pytest.mark.parametrize("label", ["won", "coded", "price"])
def test_the_model_equals_scikit_learns(label):
    job = ftops.TargetEncode(columns="a,b", crosses="a,b", label_column=label, smoothing=3)
    new = pl.concat([TABLE, TABLE.head(1).with_columns(a=pl.lit("new"))]).drop(label)

    def plain(frame):
        own = frame.select(pl.col("a").fill_null("-"), pl.col("b").cast(pl.String))
        return own.with_columns(a_b=pl.col("a") + "+" + pl.col("b")).to_numpy()

    theirs = preprocessing.TargetEncoder(target_type="continuous", smooth=3)
    expected = theirs.fit(plain(TABLE), TABLE[label]).transform(plain(new))
    model = ftops.fit(job, TABLE)
    np.testing.assert_allclose(model.transform(new)["a", "b", "a_b"], expected, rtol=1e-11)
    served = pl.DataFrame([model.transform_row(row) for row in new.to_dicts()])
    assert served.equals(model.transform(new))


@pytest.mark.parametrize(
    ("method", "label", "smoothing"),
    [("mean", "won", 10), ("mean", "price", 0), ("mean", "coded", 1), ("woe", "won", 0)],
)
def test_with_a_fold_for_each_row_it_is_encoded_from_all_others(bench, method, label, smoothing):
    frame, options = TABLE.head(90), {"method": method, "smoothing": smoothing, "folds": 90}
    job = ftops.TargetEncode(columns="b", label_column=label, **options)
    rows = frame["b", label].rows()
    others = (rows[:at] + rows[at + 1 :] for at in range(90))
    expected = [encode(method, own, b, smoothing) for own, (b, _) in zip(others, rows, strict=True)]
    assert output(bench, job, frame)["b"].to_list() == pytest.approx(expected, rel=1e-12)
    whole = [encode(method, rows, b, smoothing) for b, _ in rows]
    assert ftops.fit(job, frame).transform(frame)["b"].to_list() == pytest.approx(whole, rel=1e-12)


def test_folds_are_even_and_the_prior_leaves_a_rows_own_out(bench):
    frame = TABLE.with_row_index("id")
    encoded = output(bench, ftops.TargetEncode(columns="id,b", label_column="price"), frame)
    folds = frame.with_columns(prior=encoded["id"], found=encoded["b"]).partition_by("prior")
    assert [len(fold) for fold in folds] == [120] * 5
    for fold in folds:
        rest = frame.filter(~pl.col("id").is_in(fold["id"].implode()))
        assert fold["prior"][0] == pytest.approx(rest["price"].mean())
        rows = rest["b", "price"].rows()
        expected = [encode("mean", rows, b, 10) for b in fold["b"][:9]]
        assert fold["found"][:9].to_list() == pytest.approx(expected)


def test_one_huge_label_does_not_blur_the_others():
    frame = pl.DataFrame({"v": ["a", "b", "b"], "y": [1e12, 0.1, 0.7]})
    model = ftops.fit(ftops.TargetEncode(columns="v", label_column="y", smoothing=0), frame)
    assert model.transform_row({"v": "b"})["v"] == pytest.approx(0.4, rel=1e-15)


def test_noise_stays_noise_for_a_later_step_too(bench, monkeypatch):
    monkeypatch.undo()
    rng = np.random.default_rng(1)
    frame = pl.DataFrame({"v": rng.integers(4000, size=20_000), "y": rng.integers(2, size=20_000)})
    first = ftops.TargetEncode(columns="v", label_column="y")
    later = [ftops.Discrete(columns="v", duplicates="merge"), first]
    for job in first, ftops.Pipeline(config={"steps": [first, *later]}):
        auc = metrics.roc_auc_score(frame["y"], output(bench, job, frame)["v"])
        assert auc == pytest.approx(0.5, abs=0.02)
    assert metrics.roc_auc_score(frame["y"], ftops.fit(first, frame).transform(frame)["v"]) > 0.7


def test_the_report_has_information_values_and_weights_by_bin(bench):
    rows = [(1, "bad")] * 3 + [(1, "good"), (9, "bad"), (9, "good"), (9, "good"), ("", "good")]
    steps = [
        ftops.Discrete(columns="x", bins=2, method="equVal"),
        ftops.TargetEncode(columns="x", label_column="y", positive_label="bad", method="woe"),
    ]
    fit = bench.run(
        ftops.Pipeline(config={"steps": steps}), path := bench.file([("x", "y"), *rows])
    )
    sections = {own["title"].split(": ")[1]: own["rows"] for own in report(fit)["sections"]}
    weights = [math.log(3.5 / 1.5), math.log(1.5 / 2.5), math.log(0.5 / 1.5)]
    value = sum(np.array([0.5, -0.25, -0.25]) * weights)
    assert sections["Encodings"] == [["x", 3, pytest.approx(value)]]
    assert sections["Weight of evidence by bin"] == [
        ["x", name, count, pytest.approx(weight)]
        for name, count, weight in zip(["0", "1", "missing"], [4, 3, 1], weights, strict=True)
    ]
    applied = bench.apply(fit, path)
    assert "each one's own label is in its features" in report(applied)["attention"][0]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([1, 0, "", 1], {}, r"line 4, column 1 \(y\): the label is missing"),
        ([1, 0, "NA", 1], {"positive_label": 1}, "line 4, .* the label is missing"),
        (["yes", "no"], {}, '"yes" is not a number; for classes, pass positive_label'),
        (["yes", "no"], {"positive_label": "Yes"}, 'is the positive_label "Yes"'),
        ([0, 1, 2, 0, 1], {"method": "woe"}, "two values, and .* has more, such as 0, 1, 2"),
        ([1, 2, 1, 2], {"method": "woe"}, "say which of 1, 2"),
        ([1, 0, 0, 0], {"method": "woe"}, "two or more rows of each"),
        ([1], {}, "two or more rows"),
        ([1, 0], {"columns": "v-y"}, "give the label away"),
        ([1, 0], {"label_column": "z"}, 'no column "z"'),
    ],
)
def test_a_label_that_will_not_do(bench, labels, options, message):
    job = ftops.TargetEncode(**{"columns": "v", "label_column": "y", **options})
    with pytest.raises(ftops.InputError, match=message):
        bench.run(job, [("v", "y"), *(("a", own) for own in labels)], header=True)


def test_counts(bench):
    fit = bench.run(ftops.CountEncode(columns="a", crosses="a,b"), "a,b\nx,1\nx,\n,1\nx,\n0,2\n")
    assert lines(fit) == ["a,b,a_b", "3,1,1", "3,,2", "1,1,1", "3,,2", "1,2,1"]
    applied = bench.apply(fit, "a,b\nnew,1\n,1\n")
    assert (lines(applied)[1:], applied["maxMissingRate"]) == (["0,1,0", "1,1,1"], 0.5)
    assert ftops.load(fit["model"]).transform_row({"a": None, "b": 1.0}) == {
        "a": 1,
        "b": 1,
        "a_b": 1,
    }


@pytest.mark.parametrize(
    "job",
    [
        ftops.TargetEncode(columns="b", label_column="won"),
        ftops.CountEncode(columns="b"),
        ftops.Select(label_column="won", k=1),
    ],
    ids=lambda job: job.command(),
)
def test_the_leakage_guard_knows_them(bench, job):
    split = ftops.run(ftops.Split(), TABLE, bench.path())
    over = bench.run(ftops.Resample(label_column="won", method="over"), split["train"])
    drawn = ftops.run(ftops.Split(method="bootstrap"), TABLE, bench.path())
    fit = bench.run(job, split["train"])
    for refused, path in [
        (job, split["test"]),
        (job, over["data"]),
        (job, drawn["train"]),
        (ftops.Split(), fit["data"]),
    ]:
        with pytest.raises(ftops.LeakageError):
            bench.run(refused, path)
    assert bench.apply(fit, split["test"])["rows"] == 180


def test_a_model_from_another_split_of_the_same_rows_is_refused(bench):
    path = bench.file(TABLE.write_csv())
    first, again, other = (bench.run(ftops.Split(), path, seed=seed) for seed in (0, 0, 5))
    fit = bench.run(ftops.TargetEncode(columns="b", label_column="won"), first["train"])
    assert bench.apply(fit, again["test"])["rows"] == 180
    with pytest.raises(ftops.LeakageError):
        bench.apply(fit, other["test"])
    with pytest.raises(ftops.LeakageError):
        bench.run(ftops.Split(), bench.apply(fit, path)["data"])


def test_a_cross_fitted_number_is_no_category():
    first = ftops.TargetEncode(columns="a", label_column="won")
    for later in ftops.Dummy(target="won", columns="a"), ftops.CountEncode(columns="a"):
        with pytest.raises(ftops.InputError, match="would never recur"):
            ftops.fit(
                ftops.Pipeline(config={"steps": [first, ftops.Scaler(columns="a"), later]}), TABLE
            )
