import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets

import ftops
from tests.support import lines, matrix, scaler

JOB = scaler("maxabs", "1")


def test_extras_are_read_and_kept(bench):
    data = "# made by hand\n1 qid:8 1:2 # first\r\n\n0\n1\t3:4  1:4\n"
    assert lines(bench.run(JOB, data)) == ["1 qid:8 1:0.5 # first", "0", "1 1:1.0 3:4"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 2:1 2:5", "index 2 appears twice"),
        ("1 2", '"2" is not index:value'),
        ("1 -2:1", '"-2:1" is not index:value'),
        ("1:4 2:5", "no label"),
        ("1 1:x", 'index 1: "x" is not a number'),
    ],
)
def test_bad_rows(bench, row, message):
    data = f"1 1:1\n\n{row}\n1 1:2\n"
    with pytest.raises(ftops.InputError, match=rf"line 3.*{message}"):
        bench.run(JOB, data)
    assert lines(bench.run(JOB, data, on_bad_rows="set-aside")) == ["1 1:0.5", "1 1:1.0"]


def test_the_base_and_width_belong_to_the_model(bench):
    fit = bench.run(scaler("standard", "0-2", mean=False, std=False), "1 0:5 2:7\n")
    assert matrix(bench.apply(fit, "1 1:6 2:7\n", output_format="dense")).tolist() == [[1, 0, 6, 7]]
    with pytest.raises(ftops.InputError, match=r"line 1, index 3: .* indices 0 to 2"):
        bench.apply(fit, "1 3:6\n", output_format="dense")


@pytest.mark.parametrize(
    "job",
    [
        scaler("robust", "1-10"),
        ftops.Quantile(columns="1-10"),
        ftops.Power(columns="1-10"),
        ftops.Normalizer(columns="1-10"),
        ftops.PCA(columns="1-10", k=3),
    ],
)
def test_dense_and_libsvm_give_the_same_results_in_either_format(bench, job):
    features, labels = datasets.load_diabetes(return_X_y=True)
    features = np.where(abs(features) < 0.01, 0, features.round(6))
    datasets.dump_svmlight_file(features, labels, str(path := bench.path()), zero_based=False)
    table = np.column_stack([labels, features])
    expected = matrix(bench.run(job, table))
    np.testing.assert_allclose(
        matrix(bench.run(job, path, output_format="dense")), expected, atol=1e-7
    )
    written = bench.run(job, table, output_format="libsvm")
    read, _ = datasets.load_svmlight_file(f"{written['data']}/part-00000.libsvm")
    np.testing.assert_array_equal(read.toarray(), expected[:, 1:])


@given(
    st.lists(
        st.sampled_from(
            [
                b"1",
                b"0",
                b" ",
                b":",
                b"\n",
                b"#",
                b"qid:",
                b"-",
                b"x",
                b"\xff",
                b"9" * 19,
                b"\t",
                b"\r",
                b" 2:3",
            ]
        ),
        max_size=14,
    )
)
def test_mangled_text_gives_a_result_or_an_input_error(bench, pieces):
    data = b"1 1:1\n" + b"".join(pieces)
    try:
        result = bench.run(ftops.Normalizer(), data, format="libsvm", on_bad_rows="set-aside")
    except ftops.InputError:
        return
    assert lines(result)[0] == "1 1:1.0"


def test_a_table_that_starts_with_a_time_is_not_libffm(bench):
    text = "t,n\n2024-03-01 10:00:01,1\n2024-03-01 10:00:50.5,2\n2024-03-01 10:00:51Z,2\n"
    assert bench.run(ftops.Scaler(columns="n"), text)["rows"] == 3
