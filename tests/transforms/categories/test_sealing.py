"""An index of several chunks gives what a small one does, and its full chunks are not read."""

import os
import pickle
import shutil
from pathlib import Path

import polars as pl
import pytest

import ftops
from ftops.artifacts import names
from tests.support import cells, dummy, index, lines

KINDS = {
    "dummy": lambda **options: ftops.Dummy(target="y", columns="a,b", crosses="a,b", **options),
    "categorify": lambda **options: ftops.Categorify(columns="a,b", crosses="a,b", **options),
}


@pytest.fixture(params=KINDS)
def job(request):
    return KINDS[request.param]


@pytest.fixture
def chunks_read(monkeypatch):
    monkeypatch.setattr(names, "CHUNK_NAMES", 16)
    read, found = names.NameFile.read, []

    def recording(file):
        found.extend([file] * file.is_sealed)
        return read(file)

    monkeypatch.setattr(names.NameFile, "read", recording)
    return found


def day(first, last):
    return "y,a,b\n" + "".join(f"1,v{n},New_{n % 3}\n" for n in range(first, last))


def days(bench, job, way):
    store, results = bench.path("store"), []
    for span in (0, 40), (30, 45), (0, 70), (60, 72):
        earlier = results[-1]["featureIndexs"] if results else None
        carried = {"index_store": store} if way == "store" else {"feature_index": earlier}
        results.append(bench.run(job(**carried), day(*span)))
    return store, results


@pytest.mark.parametrize("way", ["store", "output"])
def test_chunks_change_no_number(bench, job, way, monkeypatch):
    whole = days(bench, job, way)[1]
    monkeypatch.setattr(names, "CHUNK_NAMES", 16)
    for small, chunked in zip(whole, days(bench, job, way)[1], strict=True):
        assert lines(chunked) == lines(small)
        assert lines(chunked["featureIndexs"]) == lines(small["featureIndexs"])
    rows = [[1, f"v{n}", f"New_{n % 4}"] for n in range(0, 90, 7)]
    models = [ftops.load(result["model"]) for result in (small, chunked)]
    assert list(map(models[0].transform_row, rows)) == list(map(models[1].transform_row, rows))


@pytest.mark.parametrize("way", ["store", "output"])
def test_a_day_reads_no_full_chunk_and_shares_their_files(bench, job, way, chunks_read):
    store, (*_, before) = days(bench, job, way)
    chunks_read.clear()
    carried = (
        {"index_store": store} if way == "store" else {"feature_index": before["featureIndexs"]}
    )
    today = bench.run(job(**carried), day(71, 73))
    frozen = bench.run(job(**carried, mode="frozen"), day(5, 9))
    applied = bench.apply(today, day(5, 9))
    ftops.load(today["model"]).transform_row({"a": "v5", "b": 7})
    assert (chunks_read, today["newFeatures"], lines(applied)) == ([], 2, lines(frozen))
    for key, name in ("model", "names-0-00003.parquet"), ("featureIndexs", "part-00003.txt"):
        assert all(
            Path(own[key], name).samefile(Path(before[key], name))
            for own in (today, frozen, applied)
        )


def test_an_output_and_a_loaded_model_outlive_all_that_they_share_with(bench, job, chunks_read):
    store, (*earlier, last) = days(bench, job, "store")
    expected, row = index(last), [1, "v3", "New_0"]
    served, loaded = ftops.load(last["model"]).transform_row(row), ftops.load(last["model"])
    copy = shutil.copytree(Path(last["model"]).parent, bench.path())
    for folder in store, *(Path(own["model"]).parent for own in (*earlier, last)):
        shutil.rmtree(folder)
    loaded.save(saved := bench.path())
    for model in loaded, pickle.loads(pickle.dumps(loaded)), ftops.load(copy), ftops.load(saved):
        assert model.transform_row(row) == served
    grown = bench.run(job(feature_index=copy / "featureIndexs"), day(0, 80))
    assert index(grown).items() > expected.items()


def test_files_are_copied_where_they_cannot_be_linked(bench, job, chunks_read, monkeypatch):
    store, (*_, linked) = days(bench, job, "store")

    def across_disks(*_):
        raise OSError(18, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", across_disks)
    copied = bench.run(job(feature_index=store, mode="frozen"), day(60, 72))
    assert (lines(copied), index(copied)) == (lines(linked), index(linked))
    assert lines(bench.apply(copied, day(60, 72))) == lines(linked)


def test_damage_to_a_shared_file_does_not_spread(bench, job, chunks_read):
    store, (*_, last) = days(bench, job, "store")
    expected = index(last)
    os.truncate(Path(last["featureIndexs"], "part-00001.txt"), 9)
    assert index(bench.run(job(index_store=store), day(0, 3))) == expected
    os.truncate(Path(last["model"], "names-0-00001.parquet"), 9)
    with pytest.raises(ftops.InputError, match="is damaged"):
        bench.run(job(index_store=store), day(0, 3))


SEED = ["f1_True", "f1_007", "f1_5.0", "f1_2024-03-01T10:00:00", "f1_f2_a_b_c", "f2_08", "f2_8"]


def test_unusual_entries_of_a_full_chunk_still_match(bench, chunks_read):
    entries = [*SEED, *(f"f1_v{n}" for n in range(40))]
    seed, store = bench.file("".join(f"{n}:{at}\n" for at, n in enumerate(entries))), bench.path()
    bench.run(dummy(["f1", "f2"], index_store=store, feature_index=seed), "1,v1,8,x\n")
    rows = "1,true,8,x\n1,5,08,x\n1,2024-03-01 10:00:00,,x\n1,7,,x\n"
    fit = bench.run(dummy(["f1", "f2"], index_store=store, mode="frozen"), rows)
    assert lines(fit) == ["1,0,6", "1,2,5", "1,3", "1"]
    model = ftops.load(fit["model"])
    assert [model.transform_row([1, cell, 8, "x"]) for cell in ("7", 7, True)] == [
        [1, 6],
        [1, 1, 6],
        [1, 0, 6],
    ]
    typed = pl.DataFrame({"0": [1], "1": [7], "2": [8], "3": ["x"]})
    assert model.transform(typed)["indices"].to_list() == [[1, 6]]


def test_a_feature_that_joins_finds_the_entries_that_the_index_had_for_it(bench, chunks_read):
    entries = ["f2_5.0", "f2_True", *(f"f1_v{n}" for n in range(40))]
    seed, store = bench.file("".join(f"{n}:{at}\n" for at, n in enumerate(entries))), bench.path()
    bench.run(dummy(index_store=store, feature_index=seed), "1,v0,x,x\n")
    joined = bench.run(dummy(["f1", "f2"], index_store=store), "1,v0,5,x\n1,v0,true,x\n")
    assert (cells(joined), joined["newFeatures"]) == ([["1", "0", "2"], ["1", "1", "2"]], 0)


def test_on_s3_full_chunks_are_copied_by_the_server(bench, job, chunks_read, s3):
    def run(name, *span):
        store = job(index_store=str(s3.bucket / "store"))
        return ftops.run(
            store, bench.file(day(*span)), s3.bucket / name, storage_options=s3.options
        )

    run("first", 0, 70)
    s3.reset()
    result = run("second", 69, 72)
    of_a_full_chunk = {
        method for method, path in s3.requests if "second" in path and "-00003." in path
    }
    assert "COPY" in of_a_full_chunk
    assert "PUT" not in of_a_full_chunk
    for name in "store", "first":
        s3.bucket.fs.rm((s3.bucket / name).path, recursive=True)
    model = ftops.load(result["model"], storage_options=s3.options)
    whole = ftops.load(bench.run(job(), day(0, 70))["model"])
    assert model.transform_row([1, "v3", "New_0"]) == whole.transform_row([1, "v3", "New_0"])
