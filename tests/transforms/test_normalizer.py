import numpy as np
import pytest
from sklearn import datasets

import ftops
from tests.support import lines, matrix


@pytest.mark.parametrize("p", [1, 2, 3.5, "inf"])
def test_agrees_with_numpy(bench, p):
    rows = datasets.load_diabetes().data
    expected = rows / np.linalg.norm(rows, float(p), axis=1, keepdims=True)
    np.testing.assert_allclose(matrix(bench.run(ftops.Normalizer(p=p), rows)), expected)


def test_no_overflow_or_underflow(bench):
    fit = bench.run(ftops.Normalizer(), "3e200,-4e200\n3e-200,-4e-200\n0,0\n")
    np.testing.assert_allclose(matrix(fit), [(0.6, -0.8), (0.6, -0.8), (0, 0)])


def test_results_follow_the_unselected_columns(bench):
    fit = bench.run(ftops.Normalizer(columns="x,y"), "x,id,y\n3,007,4\n")
    assert lines(fit) == ["id,x,y", "007,0.6,0.8"]


def test_libsvm_stays_sparse_and_keeps_every_index(bench):
    assert lines(bench.run(ftops.Normalizer(), "u17 4000000000:2\n")) == ["u17 4000000000:1.0"]
    fit = bench.run(ftops.Normalizer(columns="1-2"), "a 1:3 2:-4 9:07\nb 9:1\n")
    assert lines(fit) == ["a 1:0.6 2:-0.8 9:07", "b 9:1"]
