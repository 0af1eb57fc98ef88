"""Every figure of a report agrees with the data."""

import base64
import zlib

import numpy as np
import polars as pl
import pytest

import ftops
from ftops.report_model import Bars, Report, Section
from ftops.reports import summary
from ftops.reports.charts import histogram_labels
from ftops.reports.page import render_untrusted
from tests.reports.test_reports import report
from tests.support import dummy, manifest, matrix, scaler

RNG = np.random.default_rng(0)
ROWS = np.column_stack([RNG.random(900) < 0.2, RNG.integers(18, 89, 900), RNG.normal(size=900)])


def table(result, title):
    [section] = [own for own in report(result).sections if own.title == title]
    return [dict(zip(section.columns, row, strict=True)) for row in section.rows]


@pytest.mark.parametrize(
    "job",
    [
        ftops.Resample(label_column=0),
        ftops.Resample(label_column=0, method="over"),
        ftops.Split(),
        ftops.Split(method="kfold", folds=3),
        ftops.Split(method="bootstrap"),
        dummy(neg_sample_rate=0.5),
    ],
    ids=["under", "over", "holdout", "kfold", "bootstrap", "negatives"],
)
def test_the_rows_add_up(bench, job):
    result = bench.run(job, [*ROWS.tolist(), [1]], on_bad_rows="set-aside", sample_rate=0.9)
    figures, rows = report(result).figures, manifest(result)["rows"]
    lost, added = figures["Sampled out"] + figures["Rejected"], figures.get("Copies added", 0)
    assert (figures["Rows in"], figures["Rows out"]) == (901, 901 - lost + added)
    assert (rows["sampled_out"], rows["written"]) == (figures["Sampled out"], result["rows"])


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("minmax", {"min": -1, "max": 1}),
        ("minmax", {"min": 5, "max": 10}),
        ("standard", {}),
        ("standard", {"mean": False}),
        ("robust", {}),
        ("maxabs", {}),
    ],
)
def test_the_scaling_gives_the_output(bench, method, options):
    result = bench.run(scaler(method, **options), ROWS)
    [own] = table(result, "Scaling")
    assert (ROWS[:, 1] - own["Subtracted"]) / own["Divided by"] == pytest.approx(
        matrix(result)[:, 1]
    )


def test_histograms_bins_and_gaps(bench):
    rows = [[0, value] for value in ROWS[:, 2]] + [[0, ""]] * 100
    result = bench.run(ftops.Discrete(columns="1", bins=3, method="equVal"), rows)
    [column], [bins] = table(result, "Columns"), table(result, "Bins")
    counts, edges = np.histogram(ROWS[:, 2], 3)
    assert column["Missing in input"].fraction == 0.1
    assert column["Before"].heights == np.histogram(ROWS[:, 2], 24)[0].tolist()
    assert bins["Rows per bin"].heights == column["After"].heights == counts.tolist()
    assert bins["Rows per bin"].labels[1] == f"bin 1: over {edges[1]:.4g}, to {edges[2]:.4g}"


def test_equal_deciles_are_one_bar(bench):
    fit = bench.run(scaler(), [(0, 1)] * 70 + [(0, 2)] * 30)
    [column] = table(bench.apply(fit, [(0, 1), (0, 2), (0, 2), (0, 5)]), "Columns")
    chart = column["By training decile"]
    assert list(zip(chart.labels, chart.heights, chart.behind, strict=True)) == [
        ("up to 1", 0.25, 0.7),
        ("over 1, to 2", 0.5, 0.3),
        ("over 2", 0.25, 0),
    ]


def test_loadings_have_names_signs_and_one_scale(bench):
    rows = pl.DataFrame({"a": ROWS[:, 2], "b": ROWS[:, 0] - 2 * ROWS[:, 2]})
    first, second = table(bench.run(ftops.PCA(k=2), rows.write_csv()), "Components")
    values, vectors = np.linalg.eigh(np.cov(rows.to_numpy().T))
    chart = first["Loadings"]
    assert (chart.labels, chart.top) == (["a", "b"], second["Loadings"].top)
    assert chart.heights == pytest.approx(vectors[:, 1] * np.sign(vectors[1, 1]), abs=1e-4)
    assert first["Explained"].fraction == pytest.approx(values[1] / values.sum())


def test_top_values_unseen_values_and_growth(bench):
    store, rows = bench.path(), [(1, f"v{n}") for n in range(15) for _ in range(n + 1)]
    bench.run(dummy(index_store=store), rows[-20:])
    result = bench.run(dummy(index_store=store, count_threshold=3), rows)
    [feature], [growth] = table(result, "Features"), table(result, "Index growth")
    assert feature["Top values"].labels == [f"v{n}" for n in range(14, 2, -1)]
    assert feature["Top values"].heights == pytest.approx(np.arange(15, 3, -1) / 120)
    assert (feature["Unseen"].fraction, report(result).figures["Unseen"]) == (3 / 120, 3)
    assert growth["Features by version"].heights == [2, 13]


@pytest.mark.parametrize(
    ("values", "flagged"),
    [
        (["0", "0", "-1", "7"], "lost to skip_values, which with a config are 0 and -1: f1 (75%)"),
        (["Oslo", "OSLO", "Oslo", "x"], "letter case or Unicode form: f1 (Oslo, OSLO)"),
        (["\u00e9", "e\u0301"], "letter case or Unicode form"),
        (["", "", "", "0", "7"], None),
    ],
)
def test_what_is_flagged_among_values(bench, values, flagged):
    found = report(bench.run(dummy(), [(1, own) for own in values], header=False)).attention
    assert [flagged in own for own in found] == [True] * bool(flagged)


def test_a_report_says_what_was_done_and_keeps_sparks_secrets(bench):
    fit, secret = bench.run(scaler(), ROWS), {"spark.my.token": "t0ps3cret"}
    undone = report(bench.apply(fit, fit["data"], inverse=True, seed=3, spark_conf=secret))
    assert (undone.title, undone.facts["Model undone"]) == ("Apply, as an inverse", fit["model"])
    assert (undone.facts["Input"], undone.facts["Settings"]) == (
        fit["data"],
        "inverse=true, seed=3",
    )


def test_a_summary_is_bounded_but_holds_500_columns(bench):
    rows = RNG.normal(size=(300, 500))
    whole = report(bench.apply(bench.run(scaler(columns="0-499"), rows), rows))
    assert summary.unpacked(summary.packed(whole)) == whole
    whole.sections *= 8
    text = summary.packed(whole)
    assert len(text) <= summary.MOST_CHARACTERS
    assert summary.SHORTENED in summary.unpacked(text).attention


def test_no_text_can_break_the_page():
    bomb = base64.b64encode(zlib.compress(b" " * (100 << 20))).decode()
    assert [summary.unpacked(own) for own in (None, 7, "x", "é", bomb)] == [None] * 5
    odd = [
        Bars(heights=[]),
        Bars(heights=[], span=(0, 1)),
        Bars(heights=[], span=(0, 1), whole=True),
        Bars(heights=[float("nan"), -1], behind=[float("inf")], labels=["a"] * 3, top=-1),
        10**400,
    ]
    rows = [["row", own] for own in odd] + [[], [1, 2, 3]]
    text = summary.packed(
        Report(title="t", sections=[Section(title="s", columns=["a", "b"], rows=rows)])
    )
    assert b"cannot be drawn" in render_untrusted(summary.unpacked(text), [])


def test_a_result_that_is_constant_or_mostly_missing_is_flagged(bench):
    job = ftops.Derive(config={"z": "c1 * 0", "n": "CASE WHEN c1 > 85 THEN c1 END"})
    result, share = bench.run(job, ROWS), (ROWS[:, 1] <= 85).mean()
    assert report(result).attention == [
        "Comes out constant: z.",
        f"Comes out mostly missing: n ({share:.1%}).",
    ]
    assert table(result, "Results")[1]["Missing"].fraction == share


def test_an_axis_that_is_all_but_symmetric_has_0_in_its_middle():
    bars = Bars(heights=[1] * 4, span=(-5.1993375821, 5.1993375822))
    assert [text for _, text in histogram_labels(bars)[1]] == [
        "-5.199",
        "-2.6",
        "0",
        "2.6",
        "5.199",
    ]
