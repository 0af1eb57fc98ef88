"""Fitting and transforming a pandas frame, beside scikit-learn's ColumnTransformer.

Usage: python -m benchmarks.in_memory. It rewrites its table in docs/performance.md.
"""

import timeit
from functools import partial

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)

import ftops
from benchmarks import generate, table
from benchmarks.shapes import CATEGORIES, COUNTS, LEAST_COUNT

ROWS, FEW_ROWS, REPEATS = 100_000, 1_000, 3
HEAD = "Steps", "Fit on 100,000 rows", "Transform 100,000", "Transform 1,000"


def logarithms(frame):
    return np.log1p(frame.fillna(0).clip(0))


def recipes():
    """By name: ftops's steps, whether they give a matrix, and scikit-learn's transformers."""
    derive = ftops.Derive(config={",".join(COUNTS): "ln(1 + greatest(_, 0))"})
    common = {"columns": CATEGORIES, "count_threshold": LEAST_COUNT}
    ordinal = OrdinalEncoder(
        min_frequency=LEAST_COUNT, handle_unknown="use_encoded_value", unknown_value=-1
    )
    yield (
        "Logarithms and ids",
        [derive, ftops.Categorify(**common)],
        False,
        [(FunctionTransformer(logarithms), COUNTS), (ordinal, CATEGORIES)],
    )
    scaling = [ftops.Impute(columns=COUNTS, method="median"), ftops.Scaler(columns=COUNTS)]
    scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), COUNTS
    one_hot = OneHotEncoder(min_frequency=LEAST_COUNT, handle_unknown="infrequent_if_exist")
    yield (
        "Impute, Scaler and Dummy",
        [*scaling, ftops.Dummy(target="target", numeric=COUNTS, other=True, **common)],
        True,
        [scaled, (one_hot, CATEGORIES)],
    )
    yield "Impute and Scaler", scaling, False, [scaled]


def compared(ours, theirs):
    """The best of a few runs of each, which take turns."""
    runs = [[timeit.timeit(own, number=1) for own in (ours, theirs)] for _ in range(REPEATS)]
    mine, peers = np.min(runs, axis=0)
    return f"{table.seconds(mine)} against {table.seconds(peers)} {table.ratio(peers / mine)}"


def row(name, steps, sparse, transformers, train, test):
    job, peer = ftops.Pipeline(config={"steps": steps}), make_column_transformer(*transformers)
    cells = [compared(partial(ftops.fit, job, train), partial(peer.fit, train))]
    model = ftops.fit(job, train)
    for rows in test, test.head(FEW_ROWS):
        ours, theirs = partial(model.transform, rows, sparse=sparse), partial(peer.transform, rows)
        cells.append(compared(ours, theirs))
    ours, theirs = ours(), theirs()
    if sparse:
        ours = ours[:, [model.feature_names.index(column) for column in COUNTS]].toarray()
        theirs = theirs[:, : len(COUNTS)].toarray()
    else:
        ours, theirs = ours[COUNTS], theirs[:, : len(COUNTS)]
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-9)
    return name, *cells


def main():
    train, test = (generate.clicks(np.random.default_rng(n), ROWS).to_pandas() for n in (1, 2))
    table.rewrite("memory", HEAD, [row(*recipe, train, test) for recipe in recipes()])


if __name__ == "__main__":
    main()
