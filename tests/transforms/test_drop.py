import polars as pl
import pytest

import ftops
from tests.support import lines


def test_new_data_need_not_have_what_is_dropped(bench):
    fit = bench.run(ftops.Drop(columns="id,note"), 'id,x,note\n7,1.50,"a,b"\n')
    model = ftops.load(fit["model"])
    assert lines(fit) == lines(bench.apply(fit, "x\n1.50\n")) == ["x", "1.50"]
    assert model.transform_row({"x": 2, "id": 1}) == {"x": 2}
    assert model.transform(pl.DataFrame({"note": ["a"], "x": [2]})).rows() == [(2,)]


def test_something_must_be_left(bench):
    with pytest.raises(ftops.InputError, match="leave no column"):
        bench.run(ftops.Drop(columns="a-b"), "a,b\n1,2\n")
