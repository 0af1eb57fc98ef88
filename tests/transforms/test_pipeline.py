import re
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets

import ftops
from tests.support import (
    discrete,
    dummy,
    dummy_config,
    every_transform,
    matrix,
    mixed_rows,
    scaler,
    text,
)


def one_by_one(bench, steps, data, **first_options):
    result = bench.run(steps[0], data, **first_options)
    for step in steps[1:]:
        result = bench.run(step, result["data"])
    return result


def test_equals_its_steps_run_one_by_one_sampling_included(bench, small_parts):
    impute, binning, _ = every_transform()["pipeline"].steps
    config = dummy_config(["f1", "f4"], ["f1_f2"], width=5)
    steps, rows = [impute, binning, ftops.Dummy(config=config, neg_sample_rate=0.5)], mixed_rows()
    whole = bench.run(ftops.Pipeline(config={"steps": steps}), rows, sample_rate=0.8)
    apart = one_by_one(bench, steps, rows, sample_rate=0.8)
    assert (text(whole), text(whole["featureIndexs"])) == (
        text(apart),
        text(apart["featureIndexs"]),
    )
    assert "f1_0:" in text(whole["featureIndexs"])


def test_columns_refer_to_each_steps_own_input_and_the_whole_inverts(bench, small_parts):
    iris = datasets.load_iris().data
    steps = [scaler("standard", "0-2"), ftops.PCA(columns="0-1", k=2), scaler("minmax", "3")]
    fit = bench.run(ftops.Pipeline(config={"steps": steps}), iris)
    np.testing.assert_allclose(matrix(fit), matrix(one_by_one(bench, steps, iris)), atol=1e-12)
    np.testing.assert_allclose(matrix(bench.apply(fit, fit["data"], inverse=True)), iris)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"scalar": {}}], 'Did you mean "scaler"'),
        ([{"pca": {"k": 1, "colums": "1"}}], 'step 1.*Did you mean "columns"'),
        ([{"dummy": {"config": dummy_config()}}, {"pca": {"k": 1}}], "dummy must be the last"),
    ],
)
def test_refusals(steps, message):
    with pytest.raises(ftops.InputError, match=message):
        ftops.Pipeline(config={"steps": steps})


def test_the_result_has_every_steps_keys(bench):
    steps = [discrete("equVal", 2), dummy()]
    fit = bench.run(ftops.Pipeline(config={"steps": steps}), "1,1\n0,3\n")
    for result in fit, bench.apply(fit, "1,1\n"):
        assert (text(result["bounds"]), result["numFeatures"]) == ("1 2.0\n", 2)


def test_the_inverse_undoes_what_it_can_and_leaves_the_fills(bench):
    impute = ftops.Impute(config={"feature": [{"id": 1, "fillMethod": "mean"}]})
    fit = bench.run(ftops.Pipeline(config={"steps": [impute, scaler("minmax")]}), "0,1\n1,\n2,3\n")
    assert matrix(bench.apply(fit, fit["data"], inverse=True))[:, 1].tolist() == [1, 2, 3]


def test_a_column_that_is_computed_and_thrown_away_is_named(bench, caplog):
    steps = [
        ftops.Derive(config={"helper": "a * 2", "used": "a + 1", "label": "y"}),
        ftops.Scaler(columns="a,b"),
        ftops.Dummy(target="label", columns="used", numeric="b"),
    ]
    fit = bench.run(ftops.Pipeline(config={"steps": steps}), "y,a,b\n1,1,2\n0,2,3\n")
    for said in caplog.text, Path(fit["report"]).read_text():
        assert re.findall(r"(Step \d), \w+: Computed, and then thrown away: (\w+)\.", said) == [
            ("Step 1", "helper"),
            ("Step 2", "a"),
        ]
