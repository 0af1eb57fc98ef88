"""Fitting on a table in memory, and a table as a job's input."""

import os
import pickle
import shutil
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import datasets, preprocessing

import ftops
from tests.support import dummy, index, lines, scaler

FRAME = pd.DataFrame({"y": [1, 0, 1], "v": ["b", "a", "b"], "x": [2.0, 4.0, 6.0]}, index=[9, 8, 7])


def test_a_fit_writes_no_file_and_its_model_can_be_saved(bench, monkeypatch):
    monkeypatch.chdir(bench.folder)
    monkeypatch.setattr(tempfile, "tempdir", str(bench.folder))
    model = ftops.fit(dummy(), FRAME)
    assert (os.listdir(), model.feature_names) == ([], ["f1_a", "f1_b"])
    for _ in range(2):
        pickle.loads(pickle.dumps(model)).save("out/model")
    assert ftops.load("out/model").transform_row({"v": "b"}) == [None, 1]
    assert lines(bench.apply({"model": "out/model"}, "y,v\n0,a\n")) == ["0,0"]


def test_a_loaded_model_can_be_saved_after_its_files_are_gone(bench):
    fit = bench.run(dummy(), "1,a\n")
    model = ftops.load(fit["model"])
    shutil.rmtree(fit["model"])
    model.save(copy := bench.path())
    assert ftops.load(copy).feature_names == list(index(fit))


def test_saving_replaces_nothing_but_a_model(bench):
    (folder := bench.path()).mkdir()
    (folder / "model.json").write_text("{}")
    output = os.path.dirname(bench.run(dummy(), "1,a\n")["data"])
    for taken in folder, output:
        with pytest.raises(ftops.InputError, match="Choose another"):
            ftops.fit(dummy(), FRAME).save(taken)


def test_a_model_on_s3(bench, s3):
    ftops.fit(dummy(), FRAME).save(s3.bucket / "model", storage_options=s3.options)
    assert ftops.load(s3.bucket / "model", storage_options=s3.options).feature_names[0] == "f1_a"


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, pd.DataFrame, pl.DataFrame])
def test_a_fit_in_many_parts_agrees_with_scikit_learn(small_parts, kind):
    wine = datasets.load_wine().data
    columns = "1-13" if kind is sparse.csr_matrix else "0-12"
    scaled = ftops.fit(scaler("maxabs", columns), kind(wine)).transform(kind(wine))
    scaled = scaled.toarray() if sparse.issparse(scaled) else np.array(scaled)
    np.testing.assert_allclose(scaled, preprocessing.maxabs_scale(wine))


def test_a_table_is_the_input_of_any_job(bench):
    fit = ftops.run(scaler("minmax", "x"), FRAME, bench.path())
    assert pl.read_parquet(fit["data"]).rows() == [(1, "b", 0), (0, "a", 0.5), (1, "b", 1)]
    applied = ftops.apply(fit["model"], pl.from_pandas(FRAME), bench.path(), output_format="dense")
    assert lines(applied) == ["y,v,x", "1,b,0.0", "0,a,0.5", "1,b,1.0"]
    split = ftops.run(ftops.Split(), FRAME, bench.path())
    with pytest.raises(ftops.LeakageError):
        bench.apply(fit, split["test"])


def test_a_bad_row_is_named_by_its_position(bench):
    frame = pl.DataFrame({"x": ["1", "oops", "3"]})
    with pytest.raises(ftops.InputError, match=r'row 1, column 0 \(x\): "oops"'):
        ftops.fit(scaler("minmax", "x"), frame)
    model = ftops.fit(scaler("minmax", "x"), frame, missing=["oops"])
    assert model.transform(frame)["x"].to_list() == [0, None, 1]
    result = ftops.run(scaler("minmax", "x"), frame, bench.path(), on_bad_rows="set-aside")
    assert (result["rows"], lines(result["rejected"])[1].endswith(",oops")) == (2, True)
