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
        assert ("Dropped" if name == "drop" else "<svg") in page  # Drop reads no cell.
        assert not re.search(r"<script|src=|href=|url\(|@import", page)


def test_values_and_names_stay_text(bench):
    tag = "<script>alert(1)</script>"
    for result in bench.run(dummy(), f"1,{tag}\n"), bench.run(scaler(), f"id,{tag}\n1,2\n"):
        page = Path(result["report"]).read_text()
        assert ("<script" in page, "&lt;script&gt;" in page) == (False, True)


@pytest.mark.parametrize("cells", ["aab", "112"])
@pytest.mark.parametrize("way", [{"fillMethod": "count"}, {"missingValue": "1"}])
def test_drift_watches_the_input_of_every_step(bench, cells, way):
    fit = bench.run(ftops.Impute(config={"feature": [{"id": 1, **way}]}), enumerate(cells))
    gaps = "0,\n1,\n2,\n"
    assert bench.apply(fit, gaps)["maxMissingRate"] == 1
    with pytest.raises(ftops.DriftError, match="column 1 has drifted"):
        bench.apply(fit, gaps, max_psi=0.2)


def test_the_unseen_gate_measures_the_rise_over_training(bench):
    train = "1,a\n1,a\n1,b\n1,c\n"
    fit = bench.run(dummy(count_threshold=2), train)
    assert bench.apply(fit, train, max_unseen_rate=0.01)["maxUnseenRate"] == 0.5
    with pytest.raises(ftops.DriftError, match=r"0.25 is above max_unseen_rate"):
        bench.apply(fit, "1,a\n1,x\n1,y\n1,z\n", max_unseen_rate=0.2)


def test_a_gap_in_libsvm_output_is_pointed_out(bench):
    fit = bench.run(scaler(columns="1-3"), "1,1,,3\n0,2,5,4\n0,3,6,5\n", output_format="libsvm")
    assert re.search(r"NaN: 1\..*XGBoost.*Impute", " ".join(report(fit).attention))


@pytest.mark.parametrize("sign", [1, -1])
def test_drift_among_the_few_values_that_are_not_zero(bench, sign):
    def amounts(seed, scale=1):
        chance = np.random.default_rng(seed)
        spent = sign * scale * chance.lognormal(size=20_000) * (chance.random(20_000) < 0.07)
        return "amount\n" + "".join(f"{own + 0}\n" for own in spent)

    fit = bench.run(ftops.Scaler(columns="amount"), amounts(0))
    assert bench.apply(fit, amounts(1))["maxPsi"] < 0.01
    with pytest.raises(ftops.DriftError):
        bench.apply(fit, amounts(1, scale=0.01), max_psi=0.2)
