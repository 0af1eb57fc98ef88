from contextlib import nullcontext

import pytest

import ftops
from tests.support import discrete, dummy, mixed_rows, scaler

ROWS = mixed_rows(60)


@pytest.fixture
def split(bench):
    return bench.run(ftops.Split(), ROWS)


@pytest.mark.parametrize("job", [scaler(), dummy(), ftops.Resample(label_column=0)])
def test_test_data_shapes_nothing_however_many_jobs_later(bench, split, job):
    applied = bench.apply(bench.run(scaler(), split["train"]), split["test"])
    later = bench.run(ftops.Normalizer(columns="1-2"), applied["data"], output_format="parquet")
    for path in (
        split["test"],
        f"{split['test']}/part-00000.csv",
        f"{split['test']}/*",
        later["data"],
    ):
        with pytest.raises(ftops.LeakageError, match=r"test data.*allow_leakage"):
            bench.run(job, path)
    assert bench.run(job, split["test"], allow_leakage=True)["rows"]


def test_what_fits_nothing_accepts_test_data(bench, split):
    bounds = bench.run(discrete("equFre", 2), split["train"])["bounds"]
    index = bench.run(dummy(), split["train"])["featureIndexs"]
    for job in ftops.Discrete(bounds=bounds), dummy(feature_index=index, mode="frozen"):
        assert bench.run(job, split["test"])["rows"] == 18


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (scaler(), "fitted on the whole"),
        (ftops.Resample(label_column=0, method="over"), "oversampled"),
    ],
)
def test_splitting_comes_first(bench, job, message):
    later = bench.run(ftops.Normalizer(columns="1"), bench.run(job, ROWS)["data"])
    with pytest.raises(ftops.LeakageError, match=message):
        bench.run(ftops.Split(), later["data"])


def test_a_model_of_the_whole_or_of_another_fold_is_refused_on_a_test_part(bench, split):
    with pytest.raises(ftops.LeakageError, match="includes this test part"):
        bench.apply(bench.run(scaler(), ROWS), split["test"])
    folds = bench.run(ftops.Split(method="kfold"), split["train"])["folds"]
    fit = bench.run(scaler(), folds[0]["train"])
    assert bench.apply(fit, folds[0]["test"])["rows"]
    assert bench.apply(fit, split["test"])["rows"]
    with pytest.raises(ftops.LeakageError):
        bench.apply(fit, folds[1]["test"])


def test_bounds_from_a_fit_on_the_whole_are_refused_on_its_test_part(bench, split):
    bounds = bench.run(discrete("equFre", 2), ROWS)["bounds"]
    with pytest.raises(ftops.LeakageError, match="includes this test part"):
        bench.run(ftops.Discrete(bounds=bounds), split["test"])
    with pytest.raises(ftops.LeakageError, match="fitted on the whole"):
        bench.run(ftops.Split(), bench.run(ftops.Discrete(bounds=bounds), ROWS)["data"])


@pytest.mark.parametrize(
    ("steps", "leaks"),
    [
        ([ftops.Impute(config={"feature": [{"id": 3, "missingValue": 0}]}), dummy()], False),
        ([ftops.Normalizer(columns="1"), scaler()], True),
    ],
)
def test_a_fit_and_its_replay_have_one_lineage(bench, steps, leaks):
    fit = bench.run(ftops.Pipeline(config={"steps": steps}), ROWS)
    for result in fit, bench.apply(fit, ROWS):
        with pytest.raises(ftops.LeakageError) if leaks else nullcontext():
            assert bench.run(ftops.Split(), result["data"])["rows"] == len(ROWS)
