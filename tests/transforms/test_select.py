import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import ftops
from tests.support import lines

pytestmark = pytest.mark.usefixtures("small_parts")


def table(rows=1000):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    return pd.DataFrame(
        {
            "smooth": rng.normal(y, 1),
            "y": y,
            "gappy": np.where(np.arange(rows) % 2, np.nan, rng.normal(-y, 3) + 1e9),
            "few": rng.integers(19, size=rows) + y,
            "flat": 7,
            "word": np.where(rng.random(rows) < 0.2 + 0.3 * y, "a:1", rng.choice(["b", ""], rows)),
            "price": rng.normal(y, 0.5),
        }
    )


TABLE = table()
NUMBERS = ["smooth", "gappy", "few", "flat"]


def bins(name):
    own = TABLE[name]
    return (pd.qcut(own, 10, labels=False) if own.nunique() > 20 else own).fillna(-1)


def information_value(name):
    counts = pd.crosstab(bins(name), TABLE["y"])
    shares, smoothed = counts / counts.sum(), (counts + 0.5) / counts.sum()
    return ((shares[1] - shares[0]) * np.log(smoothed[1] / smoothed[0])).sum()


@pytest.mark.parametrize(
    ("method", "label", "oracle"),
    [
        ("mutual_info", "y", lambda name: metrics.mutual_info_score(bins(name), TABLE["y"])),
        ("mutual_info", "price", lambda name: metrics.mutual_info_score(bins(name), bins("price"))),
        ("iv", "y", information_value),
        ("correlation", "price", lambda name: abs(TABLE[name].corr(TABLE["price"]))),
        ("variance", None, lambda name: TABLE[name].var()),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_the_scores(bench, method, label, oracle):
    columns = NUMBERS + ["word"] * (method in ("mutual_info", "iv"))
    expected = pd.Series({name: oracle(name) for name in columns}).fillna(0)
    job = ftops.Select(columns=columns[::-1], label_column=label, method=method, k=2)
    for given in TABLE, bench.file(TABLE.to_csv(index=False)):
        fit = ftops.run(job, given, bench.path(), output_format="parquet")
        found = pd.read_csv(fit["scores"], index_col="column")
        assert found["score"].to_dict() == pytest.approx(expected.to_dict(), rel=1e-7, abs=1e-12)
        assert fit["selected"] == [name for name in columns if name in expected.nlargest(2)]
        left = [name for name in TABLE if name not in columns or name in fit["selected"]]
        assert list(pd.read_parquet(fit["data"])) == left


@pytest.mark.parametrize("method", ["mutual_info", "iv", "correlation"])
def test_a_tie_goes_to_the_earlier_column(method):
    frame = TABLE[["y", "few"]].assign(b=TABLE["few"] * -3.1, c=TABLE["few"] + 0.1)
    for order in ["few", "b", "c"], ["b", "c", "few"], ["c", "few", "b"]:
        job = ftops.Select(label_column="y", method=method, k=1)
        assert ftops.fit(job, frame[[*order, "y"]]).feature_names == [order[0], "y"]


def test_a_threshold_and_new_data_without_the_label_or_the_losers(bench):
    job = ftops.Select(label_column="y", method="iv", threshold=0)
    fit = bench.run(job, "a,y,b\n1.50,yes,k\n2,no,k\n1.5,yes,k\n2,no,k\n")
    assert (fit["selected"], lines(fit)[:2]) == (["a"], ["a,y", "1.50,yes"])
    assert lines(bench.apply(fit, "a\n07\n")) == ["a", "07"]
    with pytest.raises(ftops.InputError, match='no column "a", which the model needs'):
        ftops.load(fit["model"]).transform_row({"b": 1})


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([1, "", 0], {}, "line 3, .* the label is missing"),
        ([1, "NA", 0], {}, "line 3, .* the label is missing"),
        ([1, "NA", 0], {"method": "correlation"}, "line 3, .* the label is missing"),
        (["a", "b", "c"], {"method": "iv"}, "needs a label with two values"),
        ([1, 1], {}, "has only one class"),
        ([1, 0], {"positive_label": 2, "method": "correlation"}, 'the positive_label "2"'),
        ([1, 0], {"columns": "x,y"}, "cannot be a candidate"),
        ([1, 0], {"k": None, "threshold": 5}, "No column scores above"),
        ([1, 0], {"threshold": 5}, "either k or a threshold"),
        ([1, 0], {"label_column": None}, "needs a label_column"),
    ],
)
def test_refusals(bench, labels, options, message):
    with pytest.raises(ftops.InputError, match=message):
        bench.run(
            ftops.Select(**{"label_column": "y", "k": 1, **options}),
            [("x", "y"), *enumerate(labels)],
        )


def test_a_row_whose_label_turns_out_to_be_a_gap_leaves_no_mark(bench):
    job, rows = ftops.Select(columns="few,word", label_column="y", k=2), TABLE.astype({"y": str})
    rows.loc[::7, "y"] = "NA"
    holed = bench.run(job, rows.to_csv(index=False), on_bad_rows="set-aside")
    clean = bench.run(job, rows[rows["y"] != "NA"].to_csv(index=False))
    assert pd.read_csv(holed["scores"]).equals(pd.read_csv(clean["scores"]))
    assert set(lines(holed)) == set(lines(clean))


def noisy(spell, first):
    cells = [first, *(spell % own for own in np.random.default_rng(1).normal(size=999) * 1000)]
    return TABLE[["smooth", "y"]].assign(noise=cells).to_csv(index=False)


@pytest.mark.parametrize(
    ("spell", "first"),
    [("%.2f", "+1.50"), ("%.2f", "01.5"), ("%d", "05"), ("%+09.2f", "1"), ("%.20f", "1")],
)
def test_numbers_in_any_spelling_are_scored_as_numbers(bench, spell, first):
    job, text = ftops.Select(label_column="y", k=1), noisy(spell, first)
    found, declared = bench.run(job, text), bench.run(job, text, types={"noise": "number"})
    assert found["selected"] == ["smooth"]
    assert pd.read_csv(found["scores"]).equals(pd.read_csv(declared["scores"]))


@pytest.mark.parametrize("stray", ["-", "1.5 EUR"])
def test_a_stray_word_among_numbers_is_asked_about(bench, stray):
    job, text = ftops.Select(label_column="y", k=1), noisy("%.2f", stray)
    with pytest.raises(ftops.InputError, match=f'noise.*"{stray}"'):
        bench.run(job, text)
    assert bench.run(job, text, missing={"noise": [stray]})["selected"] == ["smooth"]
    assert bench.run(job, text, types={"noise": "text"})["selected"] == ["noise"]
