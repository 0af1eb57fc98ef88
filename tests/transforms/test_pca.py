import itertools
import math

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets, decomposition
from upath import UPath

import ftops
from ftops.transforms import pca, read_chain
from tests.support import lines, matrix


def fitted(fit):
    return read_chain(UPath(fit["model"])).stages[0].step


def libsvm(rows):
    rows = sparse.csr_array(rows)
    entries = [
        f"{index + 1}:{value!r}"
        for index, value in zip(rows.indices, rows.data.tolist(), strict=True)
    ]
    return "".join(
        " ".join(["1", *entries[a:b]]) + "\n" for a, b in itertools.pairwise(rows.indptr)
    )


@pytest.mark.parametrize("widest", [10**6, 0], ids=["covariance", "passes"])
@pytest.mark.parametrize("as_libsvm", [False, True])
@pytest.mark.parametrize("whiten", [False, True])
def test_agrees_with_scikit_learn(bench, monkeypatch, widest, as_libsvm, whiten):
    monkeypatch.setattr(pca, "WIDEST_COVARIANCE", {"dense": widest, "sparse": widest})
    digits = datasets.load_digits().data
    peer = decomposition.PCA(5, whiten=whiten, svd_solver="full")
    expected = peer.fit_transform(digits)
    data = libsvm(digits) if as_libsvm else digits
    fit = bench.run(ftops.PCA(k=5, whiten=whiten), data, output_format="dense")
    np.testing.assert_allclose(matrix(fit)[:, -5:], expected, atol=1e-9 if widest else 2e-2)
    np.testing.assert_allclose(fitted(fit).explained_variance, peer.explained_variance_, rtol=1e-6)


def test_a_large_offset_changes_nothing(bench):
    points = np.array([(6, 8), (-6, -8), (-4, 3), (4, -3)] * 5) + 1.7e9
    scores = matrix(bench.run(ftops.PCA(k=2), points))
    np.testing.assert_allclose(scores[:4], [(10, 0), (-10, 0), (0, -5), (0, 5)], atol=1e-6)


def test_the_sign_is_the_same_in_any_row_order(bench):
    for rows in itertools.islice(
        itertools.permutations([(1, -1), (2, -2), (4, -4), (9, -9)]), 0, 24, 3
    ):
        component = fitted(bench.run(ftops.PCA(k=1), rows)).components
        np.testing.assert_allclose(component, [[1 / math.sqrt(2), -1 / math.sqrt(2)]])


@pytest.mark.parametrize("center", [True, False])
def test_the_inverse_puts_the_columns_back(bench, center):
    iris = datasets.load_iris().data
    fit = bench.run(ftops.PCA(columns="0,2", k=2, center=center), iris)
    components = fitted(fit).components
    selected = iris[:, [0, 2]] - center * iris[:, [0, 2]].mean(axis=0)
    np.testing.assert_allclose(matrix(fit), np.hstack([iris[:, [1, 3]], selected @ components.T]))
    np.testing.assert_allclose(matrix(bench.apply(fit, fit["data"], inverse=True)), iris)


def test_libsvm_is_renumbered_with_unselected_features_first(bench):
    fit = bench.run(ftops.PCA(columns="1,3", k=1), "a 1:1 2:07 4:8\nb 1:3 4:9\n")
    assert lines(fit) == ["a 1:07 2:8 3:-1.0", "b 2:9 3:1.0"]
    assert lines(bench.apply(fit, fit["data"], inverse=True)) == ["a 1:1.0 2:07 4:8", "b 1:3.0 4:9"]


def test_huge_indices_need_no_dense_row(bench):
    fit = bench.run(ftops.PCA(k=1), "a 4000000000:1\nb 4000000000:3\n")
    assert lines(fit) == ["a 1:-1.0", "b 1:1.0"]


@pytest.mark.parametrize(
    ("job", "data", "message"),
    [
        (ftops.PCA(k=3), "1,2\n3,5\n4,4\n9,9\n", "at most 2 components"),
        (ftops.PCA(k=1), "1,2\n3,\n4,4\n", "line 2, column 1: .* Impute"),
        (ftops.PCA(k=2, whiten=True), "1,2\n2,4\n3,6\n", "no variance to whiten"),
    ],
)
def test_refusals(bench, job, data, message):
    with pytest.raises(ftops.InputError, match=message):
        bench.run(job, data)
