import pickle
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import ftops
from tests.support import dummy, every_transform, mixed_rows, replayed, scaler

TRAIN = "id,x,y\na1,0,10\na2,4,30\n"
NEW = {"y": [20.0, None], "id": ["b", "c"], "X": [1, 2]}
SCALED = {"y": [0.5, None], "id": ["b", "c"], "X": [0.25, 0.5]}


@pytest.fixture
def model(bench):
    return ftops.load(bench.run(scaler("minmax", "x,y"), TRAIN)["model"])


def test_frames_come_back_as_the_same_kind(model):
    assert model.transform(pl.DataFrame(NEW)).to_dict(as_series=False) == SCALED
    assert model.transform(pa.table(NEW)).to_pydict() == SCALED
    frame = model.transform(pd.DataFrame(NEW, index=[7, 9]))
    pd.testing.assert_frame_equal(frame, pd.DataFrame(SCALED, index=[7, 9]))
    np.testing.assert_array_equal(
        model.transform(np.array([[9.0, 1, np.nan]])), [[9, 0.25, np.nan]]
    )
    assert model.transform(np.array([["b", 1, "20"]], object)).tolist() == [["b", 0.25, 0.5]]
    assert model.inverse().transform(pl.DataFrame(SCALED))["X"].to_list() == [1, 2]


def test_rows(model):
    assert model.transform_row(["007", "1", "NA"]) == ["007", 0.25, None]
    assert pickle.loads(pickle.dumps(model)).transform_row({"Y": 20, "x": 1}) == {
        "Y": 0.5,
        "x": 0.25,
    }
    for row, message in (["a", "1_0", 1], r'column 1 \(x\): "1_0"'), ({"x": 1}, 'no column "y"'):
        with pytest.raises(ftops.InputError, match=message):
            model.transform_row(row)


@pytest.mark.parametrize("name", every_transform())
def test_a_frame_gives_what_the_file_gave(bench, name):
    path = bench.file(mixed_rows())
    fit = bench.run(every_transform()[name], path, output_format="parquet")
    table = pl.read_csv(path, has_header=False, schema_overrides={"column_5": pl.String})
    frame = ftops.load(fit["model"]).transform(table)
    written = replayed(bench, fit, path, output_format="parquet")
    assert frame.rows() == pl.read_parquet(written["data"]).rows()


def test_dummy_gives_a_matrix_needs_no_target_and_outlives_its_files(bench):
    fit = bench.run(dummy(), "target,f1\n1,a\n0,b|c\n")
    model = ftops.load(fit["model"])
    shutil.rmtree(fit["model"])
    encoded = model.transform(pd.DataFrame({"f1": ["c|a", "z"]}), sparse=True)
    assert encoded.toarray().tolist() == [[1, 0, 1], [0, 0, 0]]
    assert model.transform_row({"f1": ["b", "a"]}) == [None, 0, 1]
    assert model.transform_row({"f1": "c", "target": "id9"}) == ["id9", 2]


def test_a_libsvm_model(bench):
    model = ftops.load(bench.run(ftops.Normalizer(), "1 1:3 2:4\n")["model"])
    assert model.transform_row(["u", "2:-4", "1:3"]) == ["u", "1:0.6", "2:-0.8"]
    assert model.transform_row({2: 5}) == {2: 1.0}
    assert model.transform(sparse.csr_matrix([[3, 4]])).toarray().tolist() == [[0.6, 0.8]]


def test_serving_imports_neither_airflow_nor_spark(bench):
    fit = bench.run(dummy(), "1,a\n")
    code = "import ftops, sys; ftops.load(sys.argv[1]).transform_row([1, 'a']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, fit["model"]], text=True).split()
    assert not {"airflow", "pyspark"} & set(modules)
