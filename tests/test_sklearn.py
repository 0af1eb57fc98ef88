import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import ftops
from ftops.demo.data import customers
from ftops.sklearn import Transformer

TABLE = customers(600)
X, Y = TABLE.drop("churned").to_pandas().set_axis(range(600, 0, -1)), TABLE["churned"].to_numpy()
ENCODE = ftops.TargetEncode(columns="city,visits", label_column="churned")
STEPS = [
    ftops.Scaler(columns="age,income"),
    ftops.Discrete(columns="spend"),
    ftops.Dummy(target="churned", columns="city,spend", numeric="age,income"),
]
CHECKED = [
    ftops.Scaler(columns="0"),
    ftops.Quantile(),
    ftops.Categorify(columns="0"),
    ftops.Dummy(columns="0"),
    ftops.TargetEncode(columns="0", label_column="y"),
    ftops.Select(label_column="y", k=1),
]


@pytest.mark.parametrize("job", CHECKED, ids=lambda job: job.command())
def test_scikit_learns_checks(job):
    results = estimator_checks.check_estimator(Transformer(job), on_skip=None, on_fail=None)
    failed = {own["check_name"] for own in results if own["status"] == "failed"}
    # These two want fit_transform to equal fit and then transform, which cross-fitting must not.
    excepted = {"check_transformer_general", "check_transformer_data_not_an_array"}
    assert failed == (excepted if job.command() == "target-encode" else set())
    assert sum(own["status"] == "passed" for own in results) > 35


@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_dataframe_column_names_consistency",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_scikit_learns_checks_of_names(check):
    getattr(estimator_checks, check)("Transformer", Transformer(ftops.Scaler(columns="0")))


@pytest.mark.usefixtures("small_parts")
def test_fit_transform_is_the_cross_fitted_output_of_a_file_job(bench):
    table = TABLE.select(pl.exclude("churned"), "churned")
    fit, transformer = ftops.run(ENCODE, table, bench.path()), Transformer(ENCODE)
    for found, written in [
        (transformer.fit_transform(X, Y), fit),
        (transformer.transform(X), ftops.apply(fit["model"], table, bench.path())),
    ]:
        expected = pd.read_parquet(written["data"]).drop(columns="churned").set_axis(X.index)
        pd.testing.assert_frame_equal(found, expected)
    assert transformer.get_feature_names_out().tolist() == list(X)


def test_the_label_is_never_a_feature():
    steps = [ftops.Normalizer(), ftops.Select(label_column="y", k=2)]
    numbers, job = X[["age", "spend"]], ftops.Pipeline(config={"steps": steps})
    expected = numbers.div(np.linalg.norm(numbers, axis=1), axis=0)
    for given, y in (numbers, Y), (numbers.assign(y=Y), None), (numbers.assign(y=9), Y):
        pd.testing.assert_frame_equal(Transformer(job).fit_transform(given, y), expected)


def test_a_numbered_label_stands_where_the_job_says():
    job = ftops.TargetEncode(columns="2", label_column="0", smoothing=0)
    rows = [[7.5, "a"], [8.5, "b"], [9.5, "a"]]
    transformer = Transformer(job).fit(rows, [1, 2, 3])
    assert transformer.transform(rows).tolist() == [[7.5, 2], [8.5, 2], [9.5, 2]]
    assert transformer.get_feature_names_out().tolist() == ["x0", "x1"]


def test_dummy_gives_a_matrix_that_survives_cloning_and_pickling():
    transformer = clone(Transformer(ftops.Pipeline(config={"steps": STEPS})))
    matrix = transformer.fit_transform(X, np.where(Y, "yes", "no"))
    copy = pickle.loads(pickle.dumps(transformer))
    assert (matrix.format, (copy.transform(X) != matrix).nnz) == ("csr", 0)
    dense = pd.DataFrame(matrix.toarray(), columns=copy.get_feature_names_out())
    np.testing.assert_allclose(dense["age"], (X["age"] - X["age"].mean()) / X["age"].std())
    assert dense["city_Osaka"].tolist() == (X["city"] == "Osaka").tolist()


def test_a_grid_search_over_options_with_two_jobs():
    pipeline = Transformer(ftops.Pipeline(config={"steps": STEPS}))
    model = make_pipeline(Transformer(ENCODE), pipeline, LogisticRegression())
    grid = {"transformer-1__job__smoothing": [1, 50], "transformer-2__job__discrete__bins": [2, 9]}
    search = GridSearchCV(model, grid, scoring="roc_auc", cv=2, n_jobs=2, error_score="raise")
    search.fit(X, Y)
    assert len(set(search.cv_results_["mean_test_score"])) > 1
    assert search.best_params_.items() <= search.best_estimator_.get_params().items()
    assert (ENCODE.smoothing, STEPS[1].bins) == (10, None)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda own: own.fit(X), "requires y"),
        (lambda own: own.fit(X, Y[1:]), "600 rows, but y has 599"),
        (lambda own: own.set_params(job__smothing=1), 'Did you mean "smoothing"'),
        (lambda own: own.set_params(job__scaler__method="minmax"), 'no step "scaler"'),
        (
            lambda own: own.set_params(
                job=ftops.Dummy(columns="city", neg_sample_rate=0.5)
            ).fit_transform(X, Y),
            "every row",
        ),
    ],
)
def test_refusals(act, message):
    with pytest.raises(ftops.InputError, match=message):
        act(Transformer(ENCODE))


def test_nothing_else_imports_scikit_learn():
    script = "import sys, ftops.api, ftops.cli; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_y_of_0_and_1_needs_no_positive_label():
    job = ftops.TargetEncode(columns="city,visits", label_column="churned", positive_label="yes")
    expected = Transformer(ENCODE).fit_transform(X, Y)
    for y in Y, np.where(Y, "yes", "no"):
        pd.testing.assert_frame_equal(Transformer(job).fit_transform(X, y), expected)


def test_what_would_leak_or_lose_a_column_is_refused():
    steps = [ftops.Derive(config={"age": "coalesce(churned, 0) + _"}), ENCODE]
    with pytest.raises(ftops.InputError, match="reads the label"):
        Transformer(ftops.Pipeline(config={"steps": steps})).fit(X, Y)
    with pytest.raises(ftops.InputError, match="only in letter case"):
        Transformer(ENCODE).fit(X.assign(Churned=1.5), Y)
    numbered = pd.DataFrame({0: [1, 2], 1: [10, 20]})
    with pytest.raises(ftops.InputError, match="other columns than"):
        Transformer(ftops.Scaler(columns="0")).fit(numbered).transform(numbered[[1, 0]])


def test_a_suggested_config_finds_its_columns_without_the_label():
    frame = pd.DataFrame({"y": [0, 1, 1], "2020": [5.5, 4, 7], "w": 7, "a,b": [0.5, 0.1, 0.3]})
    job = ftops.Pipeline(config=ftops.suggest(frame, label_column="y"))
    transformer = Transformer(job).fit(frame.drop(columns="y"), frame["y"])
    assert transformer.get_feature_names_out().tolist() == ["2020", "a,b"]
