"""Holding a peer's output against ours, so that both are known to have done the same job."""

import itertools
import sys
from pathlib import Path

import numpy as np
import polars as pl

ROWS = 2000
# scikit-learn divides by n where ftops divides by n − 1, and interpolates between quantiles.
TOLERANCES = {"scaler": 6e-3, "quantile": 1e-3, "power": 1e-3}


def parts(path):
    return sorted(path.glob("part-*")) if path.is_dir() else [path]


def lines(path):
    for part in parts(path):
        with part.open() as file:
            yield from file


def head(path):
    first = parts(path)[0]
    with first.open("rb") as file:
        if file.read(4) == b"PAR1":
            return pl.read_parquet(first, n_rows=ROWS).to_numpy()
    return np.loadtxt(itertools.islice(lines(path), 200), delimiter=",")


def check(job, peer, ours, theirs):
    job, _, bits = job.partition("-")
    if job == "dummy":
        pairs = zip(lines(ours / "instances"), lines(theirs), strict=True)
        if peer == "with_polars":
            assert all(a == b for a, b in pairs)
        else:  # These number their features in another order.
            assert all(a.count(",") == b.replace("\t", ",").count(",") for a, b in pairs)
    elif job in ("ids", "means") and peer == "with_spark_ml":  # No threshold, and no folds.
        a, b = (pl.read_parquet(parts(path)) for path in (ours / "data", theirs))
        assert a.shape == b.shape
        np.testing.assert_allclose(a[:, :14], b[:, :14], rtol=1e-6)
    elif job == "ids":
        a, b = (pl.read_parquet(parts(path)) for path in (ours / "data", theirs))
        np.testing.assert_allclose(a[:, :14], b[:, :14], rtol=1e-6)
        if peer == "with_sklearn":  # It numbers in another order.
            a, b = (own[:, 14:].select(pl.all().n_unique()) for own in (a, b))
            assert a.rows() == b.rows()
        else:
            np.testing.assert_array_equal(a[:, 14:], b[:, 14:])
    elif job == "means":  # The folds differ, so only the distributions can agree.
        a, b = (pl.read_parquet(parts(path)) for path in (ours / "data", theirs))
        np.testing.assert_array_equal(a[:, :14], b[:, :14])
        for own in "mean", "std":
            found = (getattr(frame[:, 14:], own)() for frame in (a, b))
            np.testing.assert_allclose(*found, atol=2 / len(a) ** 0.5)
    elif job == "split":
        assert sum(1 for _ in lines(ours / "test")) == sum(1 for _ in lines(theirs))
    else:
        a, b = head(ours / "data"), head(theirs)
        if job == "discrete":  # Spark ML's bounds are approximate.
            assert abs(a - b).max() <= 1
            assert (a != b).mean() < 0.02
        elif job == "pca":  # Spark ML does not centre, and any sign will do.
            a, b = abs(a - a.mean(axis=0)), abs(b - b.mean(axis=0))
            np.testing.assert_allclose(a, b, atol=0.5 if bits else 1e-4)
        else:
            tolerance = TOLERANCES.get(job, 1e-5 if bits else 1e-9)
            np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)


if __name__ == "__main__":
    check(*sys.argv[1:3], *map(Path, sys.argv[3:]))
