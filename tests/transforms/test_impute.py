import numpy as np
import polars as pl
import pytest
from sklearn import datasets, impute

import ftops
from tests.support import lines, matrix


def filling(*features):
    return ftops.Impute(config={"feature": list(features)})


@pytest.mark.parametrize(
    ("method", "strategy"), [("mean", "mean"), ("median", "median"), ("count", "most_frequent")]
)
def test_agrees_with_scikit_learn(bench, small_parts, method, strategy):
    wine = datasets.load_wine().data
    wine[np.random.default_rng(0).random(wine.shape) < 0.2] = np.nan
    fit = bench.run(filling({"id": "0-12", "fillMethod": method}), wine)
    expected = impute.SimpleImputer(strategy=strategy).fit_transform(wine)
    np.testing.assert_allclose(matrix(fit), expected)


def test_text_and_constants_leave_other_cells_as_written(bench):
    job = filling({"id": "0,1", "fillMethod": "count"}, {"id": "2", "missingValue": "a,b"})
    fit = bench.run(job, "pear,10,007\nfig,9,\n ?,NA,\\N\n")
    assert lines(fit) == ["pear,10,007", 'fig,9,"a,b"', 'fig,9,"a,b"']


def test_parquet_columns_keep_their_types(bench):
    frame = pl.DataFrame({"n": [2**60, None], "flag": [True, None], "x": [0.5, float("nan")]})
    frame.write_parquet(path := bench.path())
    job = filling({"id": "n,flag", "fillMethod": "count"}, {"id": "x", "missingValue": 888})
    filled = pl.read_parquet(bench.run(job, path)["data"])
    assert filled.rows() == [(2**60, True, 0.5), (2**60, True, 888.0)]


def test_in_libsvm_an_absent_entry_is_zero_not_missing(bench):
    job = filling({"id": "1", "fillMethod": "mean"}, {"id": "2", "missingValue": "7"})
    assert lines(bench.run(job, "a 1:4 2:?\nb\nc 1:NaN\n")) == ["a 1:4 2:7", "b", "c 1:2.0"]
