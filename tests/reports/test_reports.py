import re
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets

import ftops
from ftops.artifacts.paths import Storage
from ftops.jobs.inspection import inspect
from tests.support import content, dummy, every_transform, mixed_rows, scaler

CANCER = np.random.default_rng(0).permutation(datasets.load_breast_cancer().data)


def report(result):
    return inspect(result["manifest"], Storage())


@pytest.mark.parametrize("column", [0, 13, 29])
def test_shifting_one_column_flags_that_column_and_no_other(bench, column):
    fit, new = bench.run(scaler("standard", "0-29"), CANCER[:300]), CANCER[300:].copy()
    assert report(bench.apply(fit, new)).attention == []
    new[:, column] += CANCER[:, column].std()
    applied = bench.apply(fit, new)
    assert set(re.findall(r"column (\d+)", " ".join(report(applied).attention))) == {str(column)}
    assert applied["maxPsi"] > 0.25


def test_psi_follows_its_formula_and_the_rates_are_exact(bench):
    fit = bench.run(scaler(), [(0, 1)] * 500 + [(0, 2)] * 500)
    moved = bench.apply(fit, [(0, 1)] * 200 + [(0, 2)] * 800)
    assert moved["maxPsi"] == pytest.approx(-0.3 * np.log(0.2 / 0.5) + 0.3 * np.log(0.8 / 0.5))
    gappy = bench.apply(fit, "0,1\n0,\n0,9\n0,-9\n")
    assert (gappy["maxMissingRate"], gappy["maxOutsideRate"]) == (0.25, 0.5)


def test_a_drift_limit_keeps_the_earlier_output_and_leaves_a_report(bench):
    fit, target = bench.run(dummy(), "1,a\n1,b\n"), bench.path()
    earlier = ftops.apply(fit["model"], bench.file("1,a\n"), target, max_unseen_rate=0.4)
    before = content(earlier)
    with pytest.raises(
        ftops.DriftError, match=r"f1 has drifted: 0.5 is above max_unseen_rate"
    ) as caught:
        ftops.apply(fit["model"], bench.file("1,a\n1,z\n"), target, max_unseen_rate=0.4)
    assert content(earlier) == before
    assert "was not published" in Path(caught.value.report).read_text()


@pytest.mark.parametrize("name", every_transform())
def test_every_report_has_charts_and_loads_nothing(bench, name):
    fit = bench.run(every_transform()[name], mixed_rows())
    for result in fit, bench.apply(fit, mixed_rows(seed=1)):
        page = Path(result["report"]).read_text()
        assert "<svg" in page
        assert not re.search(r"<script|src=|href=|url\(|@import", page)


def test_values_and_names_stay_text(bench):
    tag = "<script>alert(1)</script>"
    for result in bench.run(dummy(), f"1,{tag}\n"), bench.run(scaler(), f"id,{tag}\n1,2\n"):
        page = Path(result["report"]).read_text()
        assert ("<script" in page, "&lt;script&gt;" in page) == (False, True)
