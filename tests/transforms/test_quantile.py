import math

import numpy as np
import pytest
from scipy import stats
from sklearn import datasets, preprocessing

import ftops
from tests.support import matrix


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2, 9, 10, 2], [0, 0.375, 0.75, 1, 0.375]),
        ([1, 2, 20, 20, 31, 32], [0, 0.2, 0.5, 0.5, 0.8, 1]),
        ([0, 0, 0, 0, 5, 8, 8], [0, 0, 0, 0, 2 / 3, 1, 1]),
        ([-1, 0, 0, "", 1], [0, 0.5, 0.5, math.nan, 1]),
        ([3, "", 3], [0, math.nan, 0]),
        ([3, ""], [0, math.nan]),
    ],
)
def test_ties(bench, values, expected):
    assert bench.column(ftops.Quantile(columns=1), values) == pytest.approx(expected, nan_ok=True)


def test_normal(bench):
    job = ftops.Quantile(columns=1, distribution="normal")
    assert bench.column(job, range(1, 6)) == pytest.approx(
        [-5.199, -0.674, 0, 0.674, 5.199], abs=1e-3
    )


def test_gives_mean_ranks_and_interpolates_as_scikit_learn_does(bench, small_parts):
    wine = datasets.load_wine().data
    fit = bench.run(ftops.Quantile(), wine)
    inner = (wine > wine.min(axis=0)) & (wine < wine.max(axis=0))
    ranks = (stats.rankdata(wine, axis=0) - 1) / (len(wine) - 1)
    np.testing.assert_allclose(matrix(fit)[inner], ranks[inner])
    peer, new = preprocessing.QuantileTransformer(n_quantiles=len(wine)).fit(wine), wine + 0.00123
    np.testing.assert_allclose(matrix(bench.apply(fit, new)), peer.transform(new), atol=1e-9)


@pytest.mark.parametrize("distribution", ["uniform", "normal"])
def test_the_inverse(bench, distribution):
    wine = datasets.load_wine().data
    fit = bench.run(ftops.Quantile(distribution=distribution, quantiles=20), wine)
    np.testing.assert_allclose(matrix(bench.apply(fit, fit["data"], inverse=True)), wine)
