"""A number keeps its meaning: an index reuses the fits before it, and refuses any others."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import ftops
from ftops.artifacts.index_store import IndexStore
from tests.support import attention, cells, decoded, index, lines

FIRST, SECOND = "y,x\n0,1\n1,2\n0,3\n1,4\n", "y,x\n0,3\n1,4\n0,100\n1,200\n"
BINS = ftops.Discrete(columns="x", bins=2)
ANOTHER_FIT = "another fit of Discrete"


def one_hot(**options):
    return ftops.Dummy(target="y", columns="x", **options)


def ids(**options):
    return ftops.Categorify(columns="x", **options)


def pipeline(*steps, **options):
    return ftops.Pipeline(config={"steps": steps}, **options)


def numbers(result):
    return [row[-1] for row in cells(result) if row[0] != "y"]


@pytest.fixture(params=[one_hot, ids])
def last(request):
    return request.param


@pytest.fixture(params=["store", "output"])
def after(request, tmp_path):
    """The options that go on from a result, or that start an index."""
    if request.param == "store":
        return lambda result=None: {"index_store": tmp_path / "store"}
    return lambda result=None: {"feature_index": result["featureIndexs"]} if result else {}


def test_a_later_run_of_a_pipeline_reuses_the_first_fit(bench, last, after):
    first = bench.run(pipeline(BINS, last(**after())), FIRST)
    second = bench.run(pipeline(BINS, last(**after(first))), SECOND)
    frozen = bench.run(pipeline(BINS, last(**after(second), mode="frozen")), SECOND)
    upper = numbers(first)[-1]
    assert numbers(second) == numbers(frozen) == numbers(bench.apply(second, SECOND)) == [upper] * 4
    assert lines(second["bounds"]) == lines(first["bounds"]) == ["1 2.0"]
    in_memory = ftops.fit(pipeline(BINS, last(**after(frozen))), pl.read_csv(SECOND.encode()))
    assert in_memory.transform_row([0, 3])[-1] == int(upper)


def test_other_bins_in_the_pipeline_are_refused(bench, last, after):
    first = bench.run(pipeline(BINS, last(**after())), FIRST)
    with pytest.raises(ftops.InputError, match=ANOTHER_FIT):
        bench.run(pipeline(ftops.Discrete(columns="x", bins=3), last(**after(first))), FIRST)
    with pytest.raises(ftops.InputError, match="as Discrete shaped it, and this run lacks"):
        bench.run(last(**after(first)), FIRST)


def test_an_index_of_raw_values_takes_no_bins(bench, last, after):
    first = bench.run(last(**after()), FIRST)
    with pytest.raises(ftops.InputError, match="shaped by Discrete, and the index was made on"):
        bench.run(pipeline(BINS, last(**after(first))), FIRST)


@pytest.mark.parametrize("output_format", ["dense", "parquet"])
def test_the_fit_of_the_job_that_wrote_the_input_counts(bench, last, after, output_format):
    def through_jobs(binned):
        derived = bench.run(ftops.Derive(config={"x": "_ + 10"}), binned["data"])
        return bench.run(ftops.Resample(label_column="y"), derived["data"], allow_leakage=True)[
            "data"
        ]

    bins = bench.run(BINS, FIRST, output_format=output_format)
    first = bench.run(last(**after()), through_jobs(bins), allow_leakage=True)
    job = last(**after(first))
    for same in bench.apply(bins, SECOND), bench.run(ftops.Discrete(bounds=bins["bounds"]), SECOND):
        assert bench.run(job, through_jobs(same))["newFeatures"] == 0
    other = through_jobs(bench.run(BINS, SECOND))
    for refused in job, last(**after(first), mode="frozen"):
        with pytest.raises(ftops.InputError, match=ANOTHER_FIT):
            bench.run(refused, other)
    with pytest.raises(ftops.InputError, match=ANOTHER_FIT):
        bench.apply(first, other)


def test_a_fit_follows_its_column_through_libsvm(bench, tmp_path):
    job = ftops.Dummy(columns="1", index_store=tmp_path / "store")
    days = [bench.run(BINS, day, output_format="libsvm")["data"] for day in (FIRST, SECOND)]
    bench.run(job, days[0])
    with pytest.raises(ftops.InputError, match=ANOTHER_FIT):
        bench.run(job, days[1])


def test_days_that_were_binned_apart_cannot_be_read_as_one(bench, tmp_path):
    for name, day in ("a", FIRST), ("b", SECOND):
        ftops.run(BINS, bench.file(day), tmp_path / "binned" / name)
    with pytest.raises(ftops.InputError, match="different fits of Discrete"):
        bench.run(one_hot(index_store=tmp_path / "store"), tmp_path / "binned" / "*" / "data")


def test_a_numeric_column_keeps_its_scaling(bench, after):
    def last(result=None):
        return ftops.Dummy(target="y", numeric="x", **after(result))

    scaler = ftops.Scaler(columns="x", method="minmax")
    first = bench.run(pipeline(scaler, last()), "y,x\n0,0\n1,4\n")
    assert lines(bench.run(pipeline(scaler, last(first)), "y,x\n0,2\n1,8\n")) == [
        "0 1:0.5",
        "1 1:2.0",
    ]
    with pytest.raises(ftops.InputError, match="another fit of Scaler"):
        bench.run(last(first), bench.run(scaler, SECOND)["data"])


def test_a_fit_of_other_columns_is_no_matter(bench, last, after):
    days = "y,z,x\n0,1,a\n1,2,b\n", "y,z,x\n0,5,b\n1,9,c\n"
    scaled = [bench.run(ftops.Scaler(columns="z"), day)["data"] for day in days]
    first = bench.run(last(**after()), scaled[0])
    assert bench.run(last(**after(first)), scaled[1])["newFeatures"] == 1


def test_a_step_added_before_the_index_is_fitted_once_too(bench, after):
    def job(result):
        more = ftops.Discrete(columns="z", bins=2)
        return pipeline(BINS, more, ftops.Dummy(target="y", columns="x,z", **after(result)))

    first = bench.run(pipeline(BINS, one_hot(**after())), FIRST)
    second = bench.run(job(first), "y,x,z\n0,3,10\n1,100,20\n")
    third = bench.run(job(second), "y,x,z\n0,1,20\n1,2,30\n")
    assert [own for _, own in decoded(second)] == [{"x_1", "z_0"}, {"x_1", "z_1"}]
    assert [own for _, own in decoded(third)] == [{"x_0", "z_1"}] * 2


def test_a_fit_finds_its_column_in_another_place_and_case(bench, after):
    first = bench.run(pipeline(BINS, one_hot(**after())), FIRST)
    assert lines(bench.run(pipeline(BINS, one_hot(**after(first))), "X,y\n3,0\n2,1\n")) == [
        "0,1",
        "1,0",
    ]


def test_test_data_may_use_the_fit_of_train(bench, after):
    split = bench.run(ftops.Split(), [("y", "x"), *((n % 2, n) for n in range(50))])
    first = bench.run(pipeline(BINS, one_hot(**after())), split["train"])
    frozen = bench.run(pipeline(BINS, one_hot(**after(first), mode="frozen")), split["test"])
    assert lines(frozen) == lines(bench.apply(first, split["test"]))


def test_a_retry_of_the_first_day_is_cross_fitted_again(bench, tmp_path):
    rows = [("y", "x", "c"), *((int(n % 3 == 0), n % 2, f"c{n % 7}") for n in range(60))]
    means = ftops.TargetEncode(columns="c", label_column="y")
    job, day = pipeline(means, ids(index_store=tmp_path / "store")), bench.file(rows)
    first = bench.run(job, day)
    assert lines(bench.run(job, day)) == lines(first) != lines(bench.apply(first, day))
    assert lines(bench.run(job, rows[:20])) == lines(bench.apply(first, rows[:20]))


def test_ids_with_an_index_of_their_own_go_on_growing_before_dummy(bench, tmp_path):
    def job(name):
        return pipeline(ids(index_store=tmp_path / name), one_hot(index_store=tmp_path / "store"))

    bench.run(job("ids"), FIRST)
    assert lines(bench.run(job("ids"), SECOND)) == ["0,2", "1,3", "0,4", "1,5"]
    with pytest.raises(ftops.InputError, match="another fit of Categorify"):
        bench.run(job("other ids"), SECOND)


def test_of_two_runs_that_race_to_fit_first_both_use_one(bench, last, tmp_path, monkeypatch):
    job, publish, rivals = (
        pipeline(BINS, last(index_store=tmp_path / "store")),
        IndexStore.publish,
        [],
    )

    def after_a_rival(*arguments):
        monkeypatch.setattr(IndexStore, "publish", publish)
        rivals.append(bench.run(job, FIRST))
        return publish(*arguments)

    monkeypatch.setattr(IndexStore, "publish", after_a_rival)
    assert numbers(bench.run(job, SECOND)) == [numbers(rivals[0])[-1]] * 4
    assert len(list((tmp_path / "store" / "fits").iterdir())) == 1


def test_an_output_that_seeds_a_store_brings_its_fits(bench, last, tmp_path):
    first, store = bench.run(pipeline(BINS, last()), FIRST), tmp_path / "store"
    bench.run(pipeline(BINS, last(index_store=store, feature_index=first["featureIndexs"])), SECOND)
    expected = index(first), [numbers(first)[-1]] * 4
    shutil.rmtree(Path(first["model"]).parent)
    later = bench.run(pipeline(BINS, last(index_store=store)), SECOND)
    assert (index(later), numbers(later)) == expected


def test_a_copy_with_no_manifest_cannot_be_checked_and_says_so(bench, last, after, caplog):
    binned = bench.run(BINS, FIRST)["data"]
    first = bench.run(last(**after()), binned)
    assert (
        bench.run(last(**after(first)), shutil.copytree(binned, bench.path()))["newFeatures"] == 0
    )
    assert "no record of whether" in caplog.text


def test_a_store_of_the_first_release_takes_its_next_fit_for_good(bench, caplog):
    store = shutil.copytree(Path(__file__).parents[2] / "artifacts/format_1/store", bench.path())
    config = {
        "fields": [{"name": "target", "index": 0}, {"name": "f1", "index": 1}],
        "feature_cross": {"id_features": [{"name": "f1"}]},
    }
    job = ftops.Dummy(config=config, index_store=store)
    assert bench.run(job, "1,day3\n")["indexVersion"] == 18
    bench.run(pipeline(BINS, job), FIRST)
    assert "no record of whether" in caplog.text
    assert lines(bench.run(pipeline(BINS, job), SECOND)) == ["0,19", "1,19"] * 2
    with pytest.raises(ftops.InputError, match=ANOTHER_FIT):
        bench.run(job, bench.run(BINS, SECOND)["data"])


@pytest.mark.parametrize("fitted", ["files", "memory"])
def test_the_index_of_an_apply_has_the_fits_too(bench, last, fitted):
    model = bench.run(pipeline(BINS, last()), FIRST)["model"]
    if fitted == "memory":
        ftops.fit(pipeline(BINS, last()), pl.read_csv(FIRST.encode())).save(model := bench.path())
    applied = bench.apply({"model": model}, SECOND)
    shutil.rmtree(model)
    again = bench.run(pipeline(BINS, last(feature_index=applied["featureIndexs"])), SECOND)
    assert numbers(again) == numbers(applied)


def test_a_column_that_is_binned_already_is_not_binned_again(bench, last, after):
    first = bench.run(pipeline(BINS, last(**after())), FIRST)
    binned = bench.apply(bench.run(BINS, FIRST), SECOND)["data"]
    with pytest.raises(ftops.InputError, match="Discrete for a second time"):
        bench.run(pipeline(BINS, last(**after(first))), binned)
    with pytest.raises(ftops.InputError, match="Discrete for a second time"):
        bench.apply(first, binned)


def test_apply_names_a_fit_that_its_model_has_no_record_of(bench, last, caplog):
    first = bench.run(pipeline(BINS, last()), FIRST)
    bench.apply(first, bench.run(ftops.Scaler(columns="x"), SECOND)["data"])
    assert "was shaped by Scaler" in caplog.text


def labelled(seed, rows=600):
    rng = np.random.default_rng(seed)
    draws = {"y": 2, "user": 2000, "age": 90, "x": 3}
    return pl.DataFrame({name: rng.integers(top, size=rows) for name, top in draws.items()})


@pytest.mark.parametrize(
    "again",
    [
        lambda rows: rows[:-1],
        pl.DataFrame.reverse,
        lambda rows: rows[100:].vstack(labelled(1, 100)),
    ],
    ids=["a row less", "reversed", "a later window"],
)
def test_a_remembered_target_encoding_leaks_no_label_to_its_own_rows(bench, after, again):
    encode = ftops.TargetEncode(columns="user", label_column="y")
    first = bench.run(pipeline(encode, ids(**after())), labelled(0).write_csv())
    second = ftops.run(pipeline(encode, ids(**after(first))), again(labelled(0)), bench.path())
    written = pl.read_parquet(second["data"])
    assert abs(np.corrcoef(written["y"], written["user"])[0, 1]) < 0.2


def test_a_remembered_target_encoding_is_reused_on_other_rows(bench, after):
    encode, other = ftops.TargetEncode(columns="user", label_column="y"), labelled(1).write_csv()
    first = bench.run(pipeline(encode, ids(**after())), labelled(0).write_csv())
    second = bench.run(pipeline(encode, ids(**after(first))), other)
    assert lines(second) == lines(bench.apply(first, other))


def derived(expression):
    return ftops.Derive(config={"x": expression})


def test_a_changed_expression_is_refused(bench, last, after):
    first = bench.run(pipeline(derived("x // 2"), last(**after())), FIRST)
    job = last(**after(first))
    assert not attention(bench.run(pipeline(derived("X//2 -- halved"), job), FIRST))
    with pytest.raises(ftops.InputError, match="another expression"):
        bench.run(pipeline(derived("x // 3"), job), FIRST)
    with pytest.raises(ftops.InputError, match="another expression"):
        bench.run(job, bench.run(derived("x // 3"), FIRST)["data"])


def test_a_model_refuses_a_changed_expression_in_an_earlier_job(bench, last):
    fit = bench.run(last(), bench.run(derived("x // 2"), FIRST)["data"])
    assert bench.apply(fit, bench.run(derived("x // 2"), FIRST)["data"])["unseen"] == 0
    with pytest.raises(ftops.InputError, match="another expression"):
        bench.apply(fit, bench.run(derived("x // 3"), FIRST)["data"])


def test_a_further_expression_may_mend_the_input_and_is_remarked_on(bench, last, after):
    first = bench.run(pipeline(BINS, last(**after())), FIRST)
    mended = bench.run(derived("x / 100"), "y,x\n0,100\n1,400\n")["data"]
    second = bench.run(pipeline(BINS, last(**after(first))), mended)
    assert second["newFeatures"] == 0
    assert any("Derive" in own for own in attention(second))


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ({"x": "p"}, {"x": "q"}),
        ({"x": "p // 2"}, {"x": "q"}),
        ({"w": "p", "x": "w // 2"}, {"w": "q", "x": "w // 2"}),
    ],
)
def test_another_source_column_is_another_expression(bench, last, after, before, now):
    rows = "y,p,q\n0,1,2\n1,3,4\n"
    first = bench.run(pipeline(ftops.Derive(config=before), last(**after())), rows)
    with pytest.raises(ftops.InputError, match="another expression"):
        bench.run(pipeline(ftops.Derive(config=now), last(**after(first))), rows)


def test_an_added_expression_is_then_kept_to(bench, last, after):
    first = bench.run(last(**after()), FIRST)
    second = bench.run(pipeline(derived("x // 2"), last(**after(first))), FIRST)
    assert any("added or dropped" in own for own in attention(second))
    assert not attention(bench.run(pipeline(derived("_ // 2"), last(**after(second))), FIRST))
    with pytest.raises(ftops.InputError, match="another expression"):
        bench.run(pipeline(derived("x // 3"), last(**after(second))), FIRST)


def through(bench, *expressions):
    return bench.run(pipeline(*map(derived, expressions)), FIRST)["data"]


def test_swapped_expressions_are_refused(bench, last, after):
    first = bench.run(last(**after()), through(bench, "x + 1", "x * 2"))
    job = last(**after(first))
    assert not attention(bench.run(job, through(bench, "x + 1", "x * 2")))
    with pytest.raises(ftops.InputError, match="another order"):
        bench.run(job, through(bench, "x * 2", "x + 1"))
    with pytest.raises(ftops.InputError, match="another order"):
        bench.run(pipeline(derived("x * 2"), derived("x + 1"), job), FIRST)
    with pytest.raises(ftops.InputError, match="another order"):
        bench.apply(first, through(bench, "x * 2", "x + 1"))


@pytest.mark.parametrize("mended", [("x + 1", "x * 2"), ("x * 2", "x + 1")])
def test_an_added_expression_keeps_its_place(bench, last, after, mended):
    first = bench.run(last(**after()), through(bench, "x * 2"))
    second = bench.run(last(**after(first)), through(bench, *mended))
    job = last(**after(second))
    assert not attention(bench.run(job, through(bench, *mended)))
    with pytest.raises(ftops.InputError, match="another order"):
        bench.run(job, through(bench, *reversed(mended)))


def test_days_with_swapped_expressions_cannot_be_read_as_one(bench, last):
    days = [through(bench, "x + 1", "x * 2"), through(bench, "x * 2", "x + 1")]
    with pytest.raises(ftops.InputError, match="shaped by different"):
        ftops.run(last(index_store=bench.path()), days, bench.path())


@pytest.mark.parametrize(
    "step",
    [
        lambda column: ftops.Derive(config={column: "_ * 2"}),
        lambda column: ftops.Discrete(columns=column, bins=2),
    ],
    ids=["expression", "fit"],
)
@pytest.mark.parametrize(
    "both", [derived("p - q"), ftops.Normalizer(columns="p,q,x")], ids=["Derive", "Normalizer"]
)
def test_a_step_that_moves_to_another_source_is_refused(bench, last, after, step, both):
    def shaped(column):
        return bench.run(pipeline(step(column), both), "y,x,p,q\n0,1,1,3\n0,1,2,2\n1,1,3,1\n")

    first = bench.run(last(**after()), shaped("p")["data"])
    assert bench.run(last(**after(first)), shaped("p")["data"])["newFeatures"] == 0
    with pytest.raises(ftops.InputError, match="shaped by another"):
        bench.run(last(**after(first)), shaped("q")["data"])


@pytest.mark.parametrize("step", [BINS, derived("5 - x")], ids=["fit", "expression"])
def test_apply_names_a_step_that_its_input_lacks(bench, last, step):
    shaped = bench.run(step, FIRST)["data"]
    fit = bench.run(last(), shaped)
    assert not attention(bench.apply(fit, shaped))
    assert any(type(step).__name__ in own for own in attention(bench.apply(fit, FIRST)))
