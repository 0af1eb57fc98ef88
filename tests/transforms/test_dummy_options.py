"""Dummy's short form, and what makes its output a whole matrix to train on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import compose, preprocessing

import ftops
from tests.support import content, dummy, dummy_config, index, lines, mixed_rows

TEXT = "id,y,city,age\n007,yes,Oslo,30\n008,no,Bern,0\n009,no,Oslo,\n010,yes,,2.5\n"
WHOLE = {"target": "y", "columns": "city", "numeric": "age", "positive_label": "yes"}


def attention(result):
    return json.loads(Path(result["report"]).with_suffix(".json").read_bytes())["attention"]


def test_the_short_form_is_the_config_without_its_two_rules(bench):
    path = bench.file("target,f1,f2\n1,a|b,0\n0,-1,c\n")
    short = {"columns": "f1", "crosses": [["f1", "f2"]]}
    assert list(index(bench.run(ftops.Dummy(**short), path))) == [
        *("f1_-1", "f1_a|b", "f1_f2_-1_c", "f1_f2_a|b_0")
    ]
    ruled = bench.run(ftops.Dummy(**short, skip_values=[0, -1], multi_value="f1-f2"), path)
    long = bench.run(dummy(["f1"], ["f1_f2"]), path)
    assert (
        (lines(ruled), index(ruled))
        == (lines(long), index(long))
        == (
            ["1,0,1", "0"],
            {"f1_a": 0, "f1_b": 1},
        )
    )
    plain = bench.run(dummy(skip_values=[], multi_value=[]), path)
    assert list(index(plain)) == ["f1_-1", "f1_a|b"]
    assert ftops.load(plain["model"]).transform_row({"f1": "a|b"}) == [None, 1]


def test_numbers_stand_beside_one_hots_in_every_form(bench):
    fit = bench.run(ftops.Dummy(**WHOLE), TEXT)
    assert index(fit) == {"age": 0, "city_Bern": 1, "city_Oslo": 2}
    assert lines(fit) == ["1 1:30.0 3:1", "0 2:1", "0 3:1", "1 1:2.5"]
    typed, model = bench.apply(fit, TEXT, output_format="parquet"), ftops.load(fit["model"])
    rows = [(1, [0, 2], [30, 1]), (0, [1], [1]), (0, [2], [1]), (1, [0], [2.5])]
    frame = pl.read_csv(TEXT.encode())
    assert pl.read_parquet(typed["data"]).rows() == model.transform(frame).rows() == rows
    dense = [[30, 0, 1], [0, 1, 0], [0, 0, 1], [2.5, 0, 0]]
    assert model.transform(frame, sparse=True).toarray().tolist() == dense
    for output in fit, typed:
        matrix, y = ftops.read_instances(output["instances"])
        assert (matrix.toarray().tolist(), y.tolist()) == (dense, [1, 0, 0, 1])
    assert model.transform_row(["007", "yes", "Oslo", "30"]) == [1, (0, 30.0), (2, 1.0)]
    assert model.transform_row({"city": "Rome", "age": -1}) == [None, (0, -1.0)]
    named = [(y, [model.feature_names[at] for at in own], values) for y, own, values in rows]
    for output in fit, typed:
        undone = bench.apply(fit, output["data"], inverse=True)
        assert pl.read_parquet(undone["data"]).rows() == named
    assert model.inverse().transform(model.transform(frame)).rows() == named
    assert model.inverse().transform_row([1, (0, 30.0)]) == [1, ("age", 30.0)]


@pytest.mark.usefixtures("small_parts")
def test_the_matrix_is_that_of_scikit_learn(bench):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(["0", "-1", "a|b", "z"], 900) for name in "bd"})
    frame = frame.assign(y=rng.integers(2, size=900), c=rng.normal(size=900), a=rng.poisson(1, 900))
    job = ftops.Dummy(target="y", columns="b,d", numeric="c,a")
    fit = bench.run(job, frame.to_csv(index=False))
    one_hot = ("hot", preprocessing.OneHotEncoder(), ["b", "d"]), ("as", "passthrough", ["c", "a"])
    theirs = compose.ColumnTransformer(one_hot, verbose_feature_names_out=False, sparse_threshold=0)
    expected = pd.DataFrame(theirs.fit_transform(frame), columns=theirs.get_feature_names_out())
    matrix = ftops.read_instances(fit["data"])[0]
    np.testing.assert_array_equal(matrix.toarray(), expected[list(index(fit))])


def test_numbers_alone_in_32_bits(bench):
    fit = bench.run(ftops.Dummy(numeric="x"), "target,x\n1,0.123456789012\n0,0\n", precision=32)
    assert lines(fit) == ["1 1:0.12345679", "0"]
    assert ftops.load(fit["model"]).transform_row({"x": 0}) == [None]


def test_a_value_never_takes_the_name_of_a_numeric_column(bench):
    text, store = "target,a,a_b\n1,b,5\n0,c,6\n", bench.path()
    fit = bench.run(ftops.Dummy(columns="a", numeric="a_b", index_store=store), text)
    assert (index(fit), lines(fit)) == (
        {"a_\\b": 0, "a_b": 1, "a_c": 2},
        ["1 1:1 2:5.0", "0 2:6.0 3:1"],
    )
    assert ftops.load(fit["model"]).transform_row({"a": "b", "a_b": 0}) == [None, (0, 1.0)]
    assert lines(bench.run(ftops.Dummy(columns="a", index_store=store), text)) == ["1,0", "0,2"]
    earlier = bench.run(ftops.Dummy(columns="a"), text)["featureIndexs"]
    with pytest.raises(ftops.InputError, match='take over the name "a_b"'):
        bench.run(ftops.Dummy(columns="a", numeric="a_b", feature_index=earlier), text)


def test_kept_columns_go_to_parquet_and_through_a_split(bench):
    fit = bench.run(ftops.Dummy(**WHOLE, keep="id,age"), TEXT)
    written = pl.read_parquet(fit["data"])
    assert written.row(0, named=True) == {
        "target": 1, "id": "007", "age": 30.0, "indices": [0, 2], "values": [30, 1],
    }  # fmt: skip
    served = ftops.load(fit["model"]).transform(pd.DataFrame({"city": ["Bern"], "age": [2]}))
    assert list(served.columns) == ["target", "age", "indices", "values"]
    split = bench.run(ftops.Split(group="id", test_size=0.5), fit["data"])
    parts = pl.concat(pl.read_parquet(split[name]) for name in ("train", "test"))
    assert parts.sort("id").equals(written)
    assert ftops.read_instances(split["test"])[0].shape == (2, 3)


@pytest.mark.parametrize("mode", ["frozen", "extend"])
def test_rare_and_unseen_values_share_an_index(bench, mode):
    options = {"columns": "a", "crosses": "a,b", "other": True, "multi_value": "a"}
    options |= {"count_threshold": 2, "index_store": bench.path()}
    fit = bench.run(ftops.Dummy(**options), "target,a,b\n1,x,k\n0,x,k\n1,y|z,k\n0,,k\n")
    assert index(fit) == {"a_\\(other)": 0, "a_b_\\(other)": 1, "a_b_x_k": 2, "a_x": 3}
    assert lines(fit) == ["1,2,3", "0,2,3", "1,0,1", "0"]
    later = bench.run(ftops.Dummy(**options, mode=mode), "target,a,b\n1,x,new\n")
    assert (lines(later), later["unseen"], later["newFeatures"]) == (["1,1,3"], 1, 0)
    assert ftops.load(later["model"]).transform_row({"a": "q|r", "b": None}) == [None, 0]


def test_a_feature_may_have_its_own_threshold(bench):
    config = dummy_config(["f1", "f2"], ["f1_f2"])
    config["feature_cross"]["id_features"][0]["count_threshold"] = 1
    config["feature_cross"]["comb_features"][0]["count_threshold"] = 3
    fit = bench.run(ftops.Dummy(config=config, count_threshold=2), "1,a,x\n0,a,x\n0,b,y\n")
    assert list(index(fit)) == ["f1_a", "f1_b", "f2_x"]


@pytest.mark.parametrize(
    ("label", "cells"),
    [(2, [2.0, 1.0]), ("2", ["2.00", "20"]), (True, ["TRUE", "no"]), (1, [True, False])],
)
def test_the_positive_label_in_any_type(label, cells):
    frame = pl.DataFrame({"target": cells, "v": "a"})
    model = ftops.fit(ftops.Dummy(columns="v", positive_label=label), frame)
    assert model.transform(frame)["target"].to_list() == [1, 0]
    assert [model.transform_row(row)[0] for row in frame.to_dicts()] == [1, 0]


def test_negative_sampling_follows_the_positive_label(bench):
    job = ftops.Dummy(columns="v", positive_label=0, neg_sample_rate=0.1)
    targets = [line[0] for line in lines(bench.run(job, "target,v\n" + "0,a\n2,a\n" * 300))]
    assert (targets.count("1"), 10 < targets.count("0") < 60) == (300, True)


def test_a_positive_label_that_no_row_has(bench):
    fit = bench.run(ftops.Dummy(**WHOLE), TEXT)
    assert 'No target is the positive_label "yes", so all are 0.' in attention(
        bench.apply(fit, TEXT.replace("yes", "yes."))
    )
    unlabelled = bench.apply(fit, "city,age\nOslo,1\nOslo,1\nOslo,1\n")
    assert [line[0] for line in lines(unlabelled)] == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"positive_label": None}, {}, 'one is "yes". Pass positive_label'),
        ({"positive_label": "Yes"}, {}, 'No target is the positive_label "Yes"'),
        ({}, {"output_format": "dummy"}, "cannot hold the values of numeric"),
        ({"keep": "id"}, {"output_format": "libsvm"}, "cannot hold the columns of keep"),
        ({"columns": "y-city"}, {}, "give the target away"),
        ({"numeric": "city"}, {}, r'line 2, column 2 \(city\): "Oslo" is not a number'),
        ({"crosses": ["city", "age"]}, {}, "needs a second column"),
        ({"target": None}, {}, "needs target"),
        ({"max_features": 1, "other": True}, {}, "no room"),
        ({"config": dummy_config()}, {}, "either columns or a config"),
    ],
)
def test_refusals(bench, changes, options, message):
    with pytest.raises(ftops.InputError, match=message):
        bench.run(ftops.Dummy(**WHOLE | changes), TEXT, **options)


def test_a_frozen_index_must_have_the_numeric_columns(bench):
    earlier = bench.run(ftops.Dummy(target="y", columns="city"), TEXT)["featureIndexs"]
    with pytest.raises(ftops.InputError, match='The index has no "age"'):
        bench.run(ftops.Dummy(**WHOLE, feature_index=earlier, mode="frozen"), TEXT)


@pytest.mark.usefixtures("small_parts")
def test_bad_numbers_that_are_set_aside_leave_no_mark(bench):
    job, rows = ftops.Dummy(target="0", columns="4", numeric="1-3", multi_value="4"), mixed_rows(20)
    dirty = bench.run(job, [*rows, [1, "x", 1, 1, "leak", 7]], on_bad_rows="set-aside")
    clean = content(bench.run(job, rows))
    assert {k: v for k, v in content(dirty).items() if k[0] in "if"} == {
        k: v for k, v in clean.items() if k[0] in "if"
    }


def test_the_target_of_libsvm_is_its_label(bench):
    assert lines(bench.run(ftops.Dummy(target="label", columns="1"), "1 1:5 2:7\n")) == ["1,0"]
    with pytest.raises(ftops.InputError, match="target of libsvm is its label"):
        bench.run(ftops.Dummy(target="2", columns="1"), "1 1:5 2:7\n")
