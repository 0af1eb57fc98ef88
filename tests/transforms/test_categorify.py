import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import ftops
from ftops.cli.index import index as index_command
from tests.support import cells, index, lines

TEXT = "y,city,os\n1,Oslo,0\n0,Bern,-1\n1,,a|b\n0,Oslo,0\n"


def test_ids_count_from_two_in_byte_order(bench):
    fit = bench.run(ftops.Categorify(columns="city,os", crosses=[["city", "os"]]), TEXT)
    assert lines(fit) == ["y,city,os,city_os", "1,3,3,3", "0,2,2,2", "1,0,4,0", "0,3,3,3"]
    assert fit["cardinalities"] == {"city": 4, "os": 5, "city_os": 4}
    assert (index(fit)["city_Oslo"], index(fit)["os_a|b"]) == (3, 4)
    typed = bench.apply(fit, "city,os\nRome,0\n", output_format="parquet")
    assert pl.read_parquet(typed["data"]).to_dicts() == [{"city": 1, "os": 3, "city_os": 1}]
    assert set(pl.read_parquet(typed["data"]).dtypes) == {pl.Int32}
    assert (typed["unseen"], typed["cardinalities"]) == (2, fit["cardinalities"])


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("carrier", ["store", "output", "text"])
def test_days_agree_with_plain_python(bench, carrier):
    rng, store, earlier = np.random.default_rng(0), bench.path(), None
    known = {"a": {}, "b": {}, "a_b": {}}
    for day in range(4):
        rows = [[f"v{n}" for n in own] for own in rng.zipf(1.3, (700, 2)) % (60 + 40 * day)]
        given = {"index_store": store} if carrier == "store" else {"feature_index": earlier}
        job = ftops.Categorify(
            columns="a,b", crosses="a,b", count_threshold=2, max_features=70, **given
        )
        fit = bench.run(job, [["a", "b"], *rows])
        values = [[a, b, f"{a}_{b}"] for a, b in rows]
        for ids, column in zip(known.values(), zip(*values, strict=True), strict=True):
            new = sorted((-n, v) for v, n in Counter(column).items() if n > 1 and v not in ids)
            for value in sorted(value for _, value in new[: 70 - len(ids)]):
                ids[value] = 2 + len(ids)
        expected = [
            [str(ids.get(value, 1)) for ids, value in zip(known.values(), row, strict=True)]
            for row in values
        ]
        assert [row for row in cells(fit) if row[0] != "a"] == expected
        assert fit["cardinalities"] == {name: 2 + len(ids) for name, ids in known.items()}
        earlier = fit["featureIndexs"]
        if carrier == "text":
            earlier = bench.file("\n".join(rng.permutation(lines(earlier))))
    assert max(fit["cardinalities"].values()) == 72


def test_ids_outlast_a_change_of_columns(bench):
    first = bench.run(ftops.Categorify(columns="city", crosses="city,os"), TEXT)
    job = ftops.Categorify(columns="city", feature_index=first["featureIndexs"])
    second = bench.run(job, "city,os\nAden,0\n")
    assert index(second) == index(first) | {"city_Aden": 4}
    copy = shutil.copytree(second["featureIndexs"], bench.path())
    with pytest.raises(ftops.InputError, match="with no gap"):
        bench.run(ftops.Categorify(columns="city", feature_index=copy), TEXT)
    with pytest.raises(ftops.InputError, match="of none of these columns"):
        bench.run(ftops.Categorify(columns="os", feature_index=copy), TEXT)


def test_a_list_keeps_its_order_and_repeats_and_counts_rows(bench):
    frame = pl.DataFrame({"seen": [["b", "a", "b", "c", "c"], [], None, ["a", None, "b"]]})
    expected, job = (
        [[3, 2, 3, 1, 1], [], [], [2, 3]],
        ftops.Categorify(columns="seen", count_threshold=2),
    )
    model = ftops.fit(job, frame)
    assert model.transform(frame)["seen"].dtype == pl.List(pl.Int32)
    assert model.transform(frame)["seen"].to_list() == expected
    assert [model.transform_row(row)["seen"] for row in frame.to_dicts()] == expected
    assert model.transform_row({"seen": "b|z"}) == {"seen": [3, 1]}
    job = ftops.Categorify(columns="seen", multi_value="seen")
    fit = bench.run(job, 'k|seen\n1|"b|a"\n2|a\n', sep="|")
    assert lines(fit) == ["k|seen", '1|"3|2"', "2|2"]
    assert lines(bench.apply(fit, fit["data"], inverse=True)) == ["k|seen", '1|"b|a"', "2|a"]


def test_lists_where_the_fit_had_none():
    model = ftops.fit(ftops.Categorify(columns="v"), pl.DataFrame({"v": ["a"]}))
    for serve in (
        lambda: model.transform(pl.DataFrame({"v": [["a"]]})),
        lambda: model.transform_row({"v": ["a"]}),
    ):
        with pytest.raises(ftops.InputError, match="this data has lists"):
            serve()


def test_the_inverse_gives_values_back_in_their_type(bench):
    frame = pl.DataFrame({"a": ["b_x", "c:\\n", None, "x\ny"], "b": [10, 9, 9, None]})
    fit = ftops.run(ftops.Categorify(columns="a,b", crosses="a,b"), frame, bench.path())
    assert pl.read_parquet(bench.apply(fit, fit["data"], inverse=True)["data"]).equals(frame)
    inverse = ftops.load(fit["model"]).inverse()
    assert inverse.transform_row({"a": 1, "b": 2, "a_b": 1}) == {"a": None, "b": 10}
    with pytest.raises(ftops.InputError, match=r'line 2, column 1 \(b\): "4" is not among'):
        bench.apply(fit, "a,b,a_b\n2,4,0\n", inverse=True)


def test_an_index_is_not_shared_with_dummy(bench):
    jobs = ftops.Categorify(columns="city"), ftops.Dummy(target="y", columns="city")
    for maker, user in jobs, reversed(jobs):
        fit = bench.run(maker.model_copy(update={"index_store": str(bench.path())}), TEXT)
        copy = shutil.copytree(fit["featureIndexs"], bench.path())
        for given in fit["index"], fit["featureIndexs"], str(copy):
            with pytest.raises(ftops.InputError, match=r"numbers otherwise|gap"):
                bench.run(user.model_copy(update={"feature_index": given}), TEXT)


def test_the_index_command_gives_ids(bench):
    fit = bench.run(ftops.Categorify(columns="city,os", index_store=bench.path()), TEXT)
    exported = CliRunner().invoke(index_command, ["export", fit["index"]]).output
    assert exported.split() == lines(fit["featureIndexs"])
    found = CliRunner().invoke(index_command, ["lookup", fit["index"], "os_0", "2"]).output
    assert found.split() == ["os_0:3", "city_Bern:2", "os_-1:2"]


def test_a_row_that_a_later_step_sets_aside_gets_no_id_in_the_store(bench):
    steps = [ftops.Categorify(columns="v", index_store=bench.path()), ftops.Scaler(columns="x")]
    job, text = ftops.Pipeline(config={"steps": steps}), "v,x\nb,1\na,oops\nc,2\n"
    fit = bench.run(job, text, on_bad_rows="set-aside")
    assert (index(fit), fit["newFeatures"], fit["indexVersion"]) == ({"v_b": 2, "v_c": 3}, 2, 1)


def test_two_indexes_in_one_pipeline_are_both_written(bench):
    steps = [ftops.Categorify(columns="city"), ftops.Categorify(columns="os", max_features=1)]
    fit = bench.run(ftops.Pipeline(config={"steps": steps}), TEXT)
    assert (fit["cardinalities"], index(fit)) == ({"city": 4, "os": 3}, {"os_0": 2})
    first = Path(fit["manifest"]).parent / "step-1" / "featureIndexs"
    again = bench.run(ftops.Categorify(columns="city", feature_index=first, mode="frozen"), TEXT)
    assert index(again) == {"city_Bern": 2, "city_Oslo": 3}


@pytest.mark.parametrize(
    "later", [ftops.CountEncode(columns="os"), ftops.TargetEncode(columns="os", label_column="y")]
)
def test_an_index_carries_on_from_a_pipeline_that_ends_in_an_encoder(bench, later):
    steps = [ftops.Categorify(columns="city"), later]
    fit = bench.run(ftops.Pipeline(config={"steps": steps}), TEXT)
    job = ftops.Categorify(columns="city", feature_index=fit["featureIndexs"], mode="frozen")
    assert lines(bench.run(job, "city\nOslo\nRome\nBern\n")) == ["city", "3", "1", "2"]


def test_a_cross_cannot_replace_a_column(bench):
    with pytest.raises(ftops.InputError, match="has the name of another column"):
        bench.run(ftops.Categorify(crosses="a,b"), "a,b,a_b\n1,2,3\n")


def test_a_value_that_pandas_takes_for_a_gap_is_pointed_out(bench, caplog):
    bench.run(ftops.Categorify(columns="a,b"), "a,b\nNA,x\nEU,y\n")
    assert (
        "A category here, but a gap to pandas unless keep_default_na=False: a (NA)." in caplog.text
    )
