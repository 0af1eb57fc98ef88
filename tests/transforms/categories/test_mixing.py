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
        return ftops.run(job, bench.file(content), bench.folder / "days" / day, output_format=form)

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
