"""Numbers of different indexes are never read as one table."""

import shutil

import pytest

import ftops
from tests.support import cells

MONDAY, TUESDAY = "y,x\n0,a\n1,b\n", "y,x\n0,b\n1,c\n"
MIXED = "different indexes"


@pytest.fixture(params=["dense", "libsvm", "parquet", "ids"])
def encode(request, bench):
    def run(day, content, **options):
        if request.param == "ids":
            job, form = ftops.Categorify(columns="x", **options), "dense"
        else:
            job, form = ftops.Dummy(target="y", columns="x", **options), request.param
        return ftops.run(job, bench.file(content), bench.folder / f"days/{day}", output_format=form)

    return run


def split(bench, given):
    return ftops.run(ftops.Split(), given, bench.path())


def test_outputs_of_unrelated_fits_are_refused_together(bench, encode):
    days = [encode("mon", MONDAY)["data"], encode("tue", TUESDAY)["data"]]
    for given in days, days[0].replace("/mon/", "/*/"):
        with pytest.raises(ftops.InputError, match=MIXED):
            split(bench, given)
    with pytest.raises(ftops.InputError, match=MIXED):
        split(bench, [split(bench, day)["train"] for day in days])


def test_a_store_is_one_index_until_it_is_compacted(bench, encode):
    old, new = bench.path(), bench.path()
    monday = encode("mon", MONDAY, index_store=old, as_of="2026-01-01")["data"]
    tuesday = encode("tue", TUESDAY, index_store=old, as_of="2026-06-01")["data"]
    assert split(bench, [monday, tuesday])["rows"] == 4
    ftops.run(ftops.CompactIndex(unused_days=30), old, new)
    with pytest.raises(ftops.InputError, match=MIXED):
        split(bench, [tuesday, encode("wed", TUESDAY, index_store=new)["data"]])


@pytest.mark.parametrize("copied", [False, True])
def test_an_index_that_is_carried_on_is_one_index(bench, encode, copied):
    days = [encode("0", MONDAY)]
    for day in "123":
        index = days[-1]["featureIndexs"]
        index = shutil.copytree(index, bench.path()) if copied else index
        days.append(encode(day, TUESDAY.replace("c", day * 2), feature_index=index))
    assert split(bench, [day["data"] for day in days])["rows"] == 8


def test_a_matrix_is_of_one_index(bench):
    for day, content in ("mon", MONDAY), ("tue", TUESDAY):
        ftops.run(ftops.Dummy(target="y", columns="x"), bench.file(content), bench.folder / day)
    with pytest.raises(ftops.InputError, match=MIXED):
        ftops.read_instances(f"{bench.folder}/*/instances")


def test_an_inverse_takes_only_its_own_numbers(bench):
    job = ftops.Categorify(columns="x")
    monday, tuesday = bench.run(job, MONDAY), bench.run(job, TUESDAY)
    with pytest.raises(ftops.InputError, match="another index"):
        bench.apply(monday, tuesday["data"], inverse=True)
    undone = [bench.apply(own, own["data"], inverse=True)["data"] for own in (monday, tuesday)]
    assert split(bench, undone)["rows"] == 4


def test_what_grows_apart_from_a_store_is_another_index(bench, encode):
    store = bench.path()
    pinned = encode("mon", MONDAY, index_store=store)["index"]
    tuesday = encode("tue", TUESDAY, index_store=store)["data"]
    frozen = encode("frozen", TUESDAY, feature_index=pinned, mode="frozen")["data"]
    assert split(bench, [tuesday, frozen])["rows"] == 4
    fork = encode("fork", TUESDAY.replace("c", "d"), feature_index=pinned)["data"]
    with pytest.raises(ftops.InputError, match=MIXED):
        split(bench, [tuesday, fork])


def test_runs_that_each_extend_one_output_are_two_indexes(bench, encode):
    monday = encode("mon", MONDAY)
    index = monday["featureIndexs"]
    left = encode("left", TUESDAY, feature_index=index)
    right = encode("right", TUESDAY.replace("c", "d"), feature_index=index)["data"]
    later = encode("later", TUESDAY.replace("c", "e"), feature_index=left["featureIndexs"])["data"]
    retry = encode("retry", TUESDAY, feature_index=index)["data"]
    line = split(bench, [later, monday["data"], left["data"], retry])
    assert line["rows"] == 8
    for other in left["data"], later, line["train"]:
        with pytest.raises(ftops.InputError, match=MIXED):
            split(bench, [monday["data"], other, right])


def test_an_inverse_refuses_the_numbers_of_a_sibling(bench):
    monday = bench.run(ftops.Categorify(columns="x"), MONDAY)
    job = ftops.Categorify(columns="x", feature_index=monday["featureIndexs"])
    left, right = bench.run(job, TUESDAY), bench.run(job, TUESDAY.replace("c", "d"))
    assert cells(bench.apply(left, monday["data"], inverse=True))[1:] == [["0", "a"], ["1", "b"]]
    with pytest.raises(ftops.InputError, match="another index"):
        bench.apply(left, right["data"], inverse=True)


def test_a_seeded_store_grows_apart_from_its_seed(bench, encode):
    monday, store = encode("mon", MONDAY), bench.path()
    index = monday["featureIndexs"]
    tuesday = encode("tue", TUESDAY, feature_index=index, index_store=store)["data"]
    wednesday = encode("wed", TUESDAY.replace("c", "e"), index_store=store)["data"]
    assert split(bench, [monday["data"], tuesday, wednesday])["rows"] == 6
    fork = encode("fork", TUESDAY.replace("c", "d"), feature_index=index)["data"]
    with pytest.raises(ftops.InputError, match=MIXED):
        split(bench, [wednesday, fork])


@pytest.mark.parametrize("through", ["index", "featureIndexs"])
def test_a_branch_of_a_store_shares_only_the_versions_before_it(bench, encode, through):
    store, new = bench.path(), TUESDAY.replace("c", "d")
    monday, tuesday = (encode(d, own, index_store=store) for d, own in enumerate([MONDAY, TUESDAY]))
    early = encode("early", new, feature_index=monday[through])["data"]
    late = encode("late", new, feature_index=tuesday[through])["data"]
    assert split(bench, [late, monday["data"], tuesday["data"]])["rows"] == 6
    for other in tuesday["data"], late, split(bench, [monday["data"], tuesday["data"]])["train"]:
        with pytest.raises(ftops.InputError, match=MIXED):
            split(bench, [early, other])


def test_a_store_and_a_chain_with_one_first_day_grow_apart(bench, encode):
    store = bench.path()
    encode("mon", MONDAY, index_store=store)
    index = encode("alone", MONDAY)["featureIndexs"]
    chained = encode("chained", TUESDAY.replace("c", "d"), feature_index=index)["data"]
    with pytest.raises(ftops.InputError, match=MIXED):
        split(bench, [chained, encode("tue", TUESDAY, index_store=store)["data"]])


def test_an_index_of_ids_takes_none_from_a_branch_of_their_store(bench):
    ids, one_hot = bench.path(), ftops.Dummy(target="y", columns="x", index_store=bench.path())
    days = [bench.run(ftops.Categorify(columns="x", index_store=ids), d) for d in (MONDAY, TUESDAY)]
    assert [bench.run(one_hot, day["data"])["numFeatures"] for day in days] == [2, 3]
    job = ftops.Categorify(columns="x", feature_index=days[0]["index"])
    with pytest.raises(ftops.InputError, match="another fit of Categorify"):
        bench.run(one_hot, bench.run(job, TUESDAY.replace("c", "d"))["data"])


def test_a_matrix_of_several_days(bench):
    job = ftops.Dummy(target="y", columns="x", index_store=bench.path())
    days = [bench.run(job, day)["instances"] for day in (MONDAY, TUESDAY)]
    features, labels = ftops.read_instances(days)
    assert features.toarray().tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1]]
    assert labels.tolist() == [0, 1, 0, 1]
