import polars as pl
import pytest

import ftops
from tests.support import lines

JOB = ftops.Scaler(columns="1", method="maxabs")
TEXT = "y,a,b\n1,1,0.1234567890123\n0,3,\n"


def test_only_computed_floats_are_narrow(bench):
    fit = bench.run(JOB, TEXT, precision=32)
    assert lines(fit)[1:] == ["1,0.33333334,0.1234567890123", "0,1.0,"]
    typed = bench.apply(fit, TEXT, precision="32", output_format="parquet")
    assert pl.read_parquet(typed["data"]).dtypes == [pl.Int64, pl.Float32, pl.Float64]


def test_libsvm_in_and_out(bench):
    sparse = "1 1:1 2:0.1234567890123\n0 1:3\n"
    for given in sparse, TEXT.replace("3,\n", "3,0\n"):
        narrow = bench.run(JOB, given, precision=32, output_format="libsvm")
        assert lines(narrow) == ["1 1:0.33333334 2:0.1234567890123", "0 1:1.0"]
    typed = bench.run(JOB, sparse, precision=32, output_format="parquet")
    assert pl.read_parquet(typed["data"]).dtypes[1:] == [pl.Float32, pl.Float64]
    assert lines(bench.run(ftops.Normalizer(p=1), "1 1:1 2:2\n", precision=32)) == [
        "1 1:0.33333334 2:0.6666667"
    ]


def test_what_does_not_fit_is_a_bad_row(bench):
    with pytest.raises(ftops.InputError, match=r"line 2, column 1 .* too large for a 32-bit"):
        bench.apply(bench.run(JOB, TEXT), "y,a,b\n1,1e300,0\n", precision=32)
    with pytest.raises(ftops.InputError, match="choose 32 or 64"):
        bench.run(JOB, TEXT, precision=16)
