import pytest
from upath import UPath

import ftops
from ftops.artifacts.index_store import SNAPSHOT_AFTER, IndexStore
from tests.support import dummy, dummy_config, index, lines


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def test_versions_grow_and_can_be_pinned(bench, store, caplog):
    first = bench.run(dummy(index_store=store), "1,pear\n")
    assert "Creating a NEW index store" in caplog.text
    second = bench.run(dummy(index_store=store), "1,fig\n1,pear\n")
    again = bench.run(dummy(index_store=store), "1,pear\n")
    assert [run["indexVersion"] for run in (first, second, again)] == [1, 2, 2]
    assert (first["index"], index(again)) == (f"{store}@1", {"f1_pear": 0, "f1_fig": 1})
    for location, expected in (f"{store}@1", ["0"]), (store, ["0,1"]):
        assert lines(bench.run(dummy(feature_index=location, mode="frozen"), "0,fig\n")) == expected
    with pytest.raises(ftops.InputError, match="has no version 3"):
        bench.run(dummy(feature_index=f"{store}@3", mode="frozen"), "0,fig\n")


def test_a_frozen_run_never_creates_a_store(bench, store):
    with pytest.raises(ftops.InputError, match="no index store"):
        bench.run(dummy(index_store=store, mode="frozen"), "1,a\n")
    assert not store.exists()


def test_feature_index_seeds_an_empty_store_only(bench, store):
    seed = bench.file("f1_5.0:0\nf1_z:1\n")
    for _ in range(2):
        result = bench.run(dummy(index_store=store, feature_index=seed), "1,5\n1,a\n")
        assert (lines(result), list(index(result))) == (["1,0", "1,2"], ["f1_5.0", "f1_z", "f1_a"])
    with pytest.raises(ftops.InputError, match="only seed an empty store"):
        bench.run(dummy(index_store=store, feature_index=bench.file("f1_q:0\n")), "1,a\n")


def test_features_may_be_added_and_retired_but_not_redefined(bench, store):
    bench.run(dummy(index_store=store), "1,a,b,c\n1,f3_x_y,b,c\n")
    crossed = bench.run(dummy(["f1"], ["f1_f2"], index_store=store), "1,a,b,c\n")
    retired = bench.run(dummy(index_store=store), "1,f2_a_b,b,c\n")
    assert (lines(crossed), lines(retired)) == (["1,0,2"], ["1,3"])

    moved = dummy_config()
    moved["fields"][1]["index"] = "3"
    with pytest.raises(
        ftops.InputError, match=r'"f1" with columns \[1\], and this config has \[3\]'
    ):
        bench.run(ftops.Dummy(config=moved, index_store=store), "1,a,b,c\n")
    with pytest.raises(ftops.InputError, match='would take over the name "f1_f3_x_y"'):
        bench.run(dummy(["f1"], ["f1_f3"], index_store=store), "1,a,b,c\n")


def test_snapshots_bound_the_files_to_open_and_leave_old_versions_whole(bench, store, small_parts):
    days = [[f"d{day:02}v{n}" for n in range(5)] for day in range(2 * SNAPSHOT_AFTER + 3)]
    for values in days:
        bench.run(dummy(index_store=store), [(1, value) for value in values])
    opened = IndexStore(UPath(store))
    for number in opened.numbers():
        version = opened.version(number)
        expected = [f"f1_{value}" for values in days[:number] for value in values]
        assert (opened.names(version).read().to_list(), version.parent) == (
            expected,
            number - 1 or None,
        )
        assert len(version.files) <= SNAPSHOT_AFTER + 2


def test_a_run_that_loses_the_race_renumbers_before_it_writes(bench, store, monkeypatch):
    publish = IndexStore.publish

    def after_a_rival(*arguments):
        monkeypatch.setattr(IndexStore, "publish", publish)
        bench.run(dummy(index_store=store), "1,shared\n1,theirs\n")
        return publish(*arguments)

    monkeypatch.setattr(IndexStore, "publish", after_a_rival)
    result = bench.run(dummy(index_store=store), "1,ours\n1,shared\n")
    assert (list(index(result)), lines(result)) == (
        ["f1_shared", "f1_theirs", "f1_ours"],
        ["1,2", "1,0"],
    )
    assert len(list((store / "names").iterdir())) == 2


def test_storage_with_no_atomic_create_is_refused(bench):
    with pytest.raises(ftops.InputError, match="no atomic create"):
        bench.run(dummy(index_store="memory://store"), "1,a\n")
