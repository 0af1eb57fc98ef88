import math
import statistics
from fractions import Fraction

import numpy as np
import pytest
from sklearn import datasets, preprocessing

import ftops
from tests.support import lines, matrix, scaler, text

NAN = math.nan
TINY, OFFSET = [2e-18, 4e-18, 6e-18], [4e12 + n for n in (1, 2, 3, 6)]


@pytest.mark.parametrize(
    ("job", "values", "expected"),
    [
        (scaler("minmax", min="-1", max="3"), [8, "", 8], [1, NAN, 1]),
        (scaler("minmax"), TINY, [0, 0.5, 1]),
        (scaler("maxabs"), TINY, [1 / 3, 2 / 3, 1]),
        (scaler("standard"), TINY, [-1, 0, 1]),
        (scaler("robust"), TINY, [-1, 0, 1]),
        (scaler("minmax"), OFFSET, [0, 0.2, 0.4, 1]),
        (scaler("standard"), OFFSET, [-0.92582009977, -0.46291004989, 0, 1.38873014966]),
        (scaler("standard", std="false"), [4e12 + n for n in (1, 2, 4)], [-4 / 3, -1 / 3, 5 / 3]),
        (scaler("minmax"), [-1e308, 0, 1e308], [0, 0.5, 1]),
        (scaler("standard"), [-1e308, 0, 1e308], [-1, 0, 1]),
        (scaler("robust"), [-1e308, 0, 1e308], [-1, 0, 1]),
        (scaler("standard"), [1e-300, 2e-300, 3e-300], [-1, 0, 1]),
        (scaler(), [10, "NA", 20, 60], [-0.75592894602, NAN, -0.37796447301, 1.13389341903]),
        (scaler("standard", mean="false"), [2, 4, 6], [1, 2, 3]),
        (scaler("robust"), [5, 5, 5, 5, 9], [0, 0, 0, 0, 4]),
        (scaler("maxabs"), [0, 0], [0, 0]),
    ],
)
def test_hard_columns(bench, job, values, expected):
    assert bench.column(job, values) == pytest.approx(expected, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("mean", [True, False])
def test_a_constant_gives_exactly_zero_now_and_later(bench, mean):
    fit = bench.run(scaler(mean=mean), "0,0.7\n1,0.7\n2,0.7\n")
    assert lines(fit) == ["0,0.0", "1,0.0", "2,0.0"]
    assert lines(bench.apply(fit, "0,5\n1,-5\n")) == ["0,0.0", "1,0.0"]
    assert lines(bench.apply(fit, fit["data"], inverse=True)) == ["0,0.7", "1,0.7", "2,0.7"]


def test_the_ends_of_the_range_are_exact_and_clip_holds_them(bench):
    assert bench.column(scaler("minmax"), [1, 6]) == [0, 1]
    fit = bench.run(scaler("minmax", min=0.1, max=0.3, clip="true"), "0,1\n1,6\n")
    assert matrix(bench.apply(fit, "0,-9\n0,1\n0,6\n0,99\n"))[:, 1].tolist() == [0.1, 0.1, 0.3, 0.3]


@pytest.mark.parametrize(
    ("method", "peer"),
    [
        ("minmax", preprocessing.MinMaxScaler()),
        ("standard", preprocessing.StandardScaler()),
        ("maxabs", preprocessing.MaxAbsScaler()),
        ("robust", preprocessing.RobustScaler()),
    ],
)
def test_agrees_with_scikit_learn(bench, small_parts, method, peer):
    wine = datasets.load_wine().data
    to_sample_std = math.sqrt(1 - 1 / len(wine)) if method == "standard" else 1
    fit = bench.run(scaler(method, "0-12"), wine)
    np.testing.assert_allclose(matrix(fit), peer.fit_transform(wine) * to_sample_std, atol=1e-12)
    np.testing.assert_allclose(matrix(bench.apply(fit, fit["data"], inverse=True)), wine)


def test_the_deviation_keeps_its_digits_across_parts(bench, small_parts):
    values = (1e9 + np.random.default_rng(0).random(3000)).tolist()
    exact = [Fraction(value) for value in values]
    mean, deviation = statistics.mean(exact), statistics.stdev(exact)
    expected = [float(value - mean) / deviation for value in exact]
    assert bench.column(scaler(), values) == pytest.approx(expected, abs=1e-13)


def test_maxabs_keeps_wide_libsvm_sparse(bench):
    fit = bench.run(scaler("maxabs", "1-500000"), "a 7:2 500000:-8 600000:1.50\nb 7:4\nc\n")
    assert text(fit) == "a 7:0.5 500000:-1.0 600000:1.50\nb 7:1.0\nc\n"


def test_an_absent_libsvm_entry_is_zero(bench):
    fit = bench.run(scaler("standard", "2"), "a 1:07 2:4\nb 3:x\nc 2:2\n")
    assert text(fit) == "a 1:07 2:1.0\nb 2:-1.0 3:x\nc\n"


@pytest.mark.parametrize(
    ("config", "data", "message"),
    [
        ({"minmax": [{"colStr": "0-1"}], "maxabs": [{"colStr": "1"}]}, "1,2\n", "column 1 twice"),
        ({"minmax": [{"colStr": "1"}]}, "1,2\n3,inf\n", "line 2, column 1: the value is infinite"),
        ({"minmax": [{"colStr": "1"}]}, "1,,2\n3,NA,4\n", "no value in column 1"),
        ({"minmax": [{"colStr": "1", "min": 2, "max": 1}]}, "1,2\n", "min must be less"),
        ({"minmx": []}, "1,2\n", 'Did you mean "minmax"'),
        ({"minmax": [{"colstr": "1"}]}, "1,2\n", 'Did you mean "colStr"'),
    ],
)
def test_refusals(bench, config, data, message):
    with pytest.raises(ftops.InputError, match=message):
        bench.run(ftops.Scaler(config=config), data)
