import numpy as np
import pytest
from scipy import stats
from sklearn import datasets

import ftops
from ftops.transforms.power import PowerCurve
from tests.support import matrix

YEARS = [1988, 2012, 2018, 2021, 2023, 2024]
RNG = np.random.default_rng(0)
SHAPES = {
    "wine": datasets.load_wine().data,
    "both signs": datasets.load_diabetes().data[:, 2:] * 100,
    "negative": -datasets.load_iris().data,
    "zeros": RNG.poisson(0.7, (500, 2)).astype(float),
    "beyond the sample": np.column_stack([RNG.lognormal(0, 3, 50_000), RNG.normal(1, 2, 50_000)]),
}


@pytest.mark.parametrize(
    ("shape", "method"), [("wine", "box-cox"), *((shape, "yeo-johnson") for shape in SHAPES)]
)
@pytest.mark.parametrize("standardize", [True, False])
def test_agrees_with_scipy_and_inverts(bench, shape, method, standardize):
    data, peer = SHAPES[shape], stats.boxcox if method == "box-cox" else stats.yeojohnson
    expected = np.column_stack([peer(column)[0] for column in data.T])
    expected = stats.zscore(expected, ddof=1) if standardize else expected
    fit = bench.run(ftops.Power(method=method, standardize=standardize), data)
    np.testing.assert_allclose(matrix(fit), expected, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(matrix(bench.apply(fit, fit["data"], inverse=True)), data, atol=1e-7)


def test_is_stable_where_the_power_overflows(bench):
    expected = [-1.58922, -0.69756, -0.03475, 0.44126, 0.83026, 1.05001]
    job = ftops.Power(columns=1, method="box-cox")
    assert bench.column(job, YEARS) == pytest.approx(expected, abs=1e-4)
    with pytest.raises(ftops.InputError, match=r"λ = 166\.707, column 1 overflows"):
        bench.column(ftops.Power(columns=1, method="box-cox", standardize=False), YEARS)


@pytest.mark.parametrize("method", ["box-cox", "yeo-johnson"])
@pytest.mark.parametrize(
    "values",
    [
        [1.7e9 + n**3 for n in range(9)],
        [1e-200, 1, 5, 1e200],
        [2e-18, 4e-18, 9e-18],
        [1, 2],
        [1] + [9] * 900 + [10],
    ],
)
def test_extreme_columns_keep_their_order_and_come_out_standard(bench, method, values):
    results = np.array(bench.column(ftops.Power(columns=1, method=method), values))
    np.testing.assert_array_equal(stats.rankdata(results), stats.rankdata(values))
    assert (results.mean(), results.std(ddof=1)) == pytest.approx((0, 1), abs=1e-9)


def test_later_values_may_cross_zero(bench):
    train, new = np.array([[1.0], [2], [4], [9], [30]]), np.array([[-3.0], [0], [50]])
    fitted, power = stats.yeojohnson(train[:, 0])
    expected = (stats.yeojohnson(new, power) - fitted.mean()) / fitted.std(ddof=1)
    applied = bench.apply(bench.run(ftops.Power(), train), new)
    np.testing.assert_allclose(matrix(applied), expected, rtol=1e-5)


def test_the_formula():
    results = PowerCurve.textbook(shift=1, power=0.5).map(np.array([0.0, 1, 3, -3]))
    np.testing.assert_allclose(results, [0, 0.82842712475, 2, -14 / 3])


def test_a_constant_gives_zero_and_box_cox_refuses_zero(bench):
    assert bench.column(ftops.Power(columns=1), [4, 4, 4]) == [0, 0, 0]
    with pytest.raises(ftops.InputError, match="line 2, column 1: 0 is not positive"):
        bench.column(ftops.Power(columns=1, method="box-cox"), [4, 0])
