import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

import ftops
from ftops.artifacts import last_uses, names
from ftops.artifacts.index_store import IndexStore
from ftops.cli import main
from ftops.operators import CompactIndexOperator
from tests.operators.support import perform
from tests.support import dummy, index, lines


@pytest.fixture
def old(tmp_path):
    return tmp_path / "old"


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new"


@pytest.fixture
def run(bench, old):
    def run(day, values, store=old, **options):
        job = dummy(index_store=store, as_of=day and f"2026-01-{day:02}", **options)
        return bench.run(job, [(1, value, "x", "x") for value in values])

    return run


def compacted(old, new, days):
    return ftops.run(ftops.CompactIndex(unused_days=days), old, new)


def exported(store):
    return CliRunner().invoke(main, ["index", "export", str(store)]).output.split()


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_what_is_kept_stays_in_order_and_the_old_store_is_untouched(run, old, new):
    run(1, "xyz"), run(10, "by"), run(11, "ax"), run(20, "z"), run(2, "cz")
    before, result = files(old), compacted(old, new, 10)
    assert exported(result["index"]) == ["f1_x:0", "f1_z:1", "f1_a:2"]
    assert (result["index"], result["numFeatures"], result["dropped"]) == (f"{new}@1", 3, 3)
    assert pl.read_parquet(result["mapping"]).to_dict(as_series=False) == {
        "old": [0, 2, 4],
        "new": [0, 1, 2],
    }
    assert files(old) == before


def test_the_new_store_goes_on_counting_and_can_be_compacted_in_turn(run, old, new, tmp_path):
    run(1, "aa", count_threshold=2), run(10, "bbc", count_threshold=2), run(11, "dd")
    compacted(old, new, 5)
    later = run(12, "ac", new, count_threshold=2, count_days=3)
    assert index(later) == {"f1_b": 0, "f1_d": 1, "f1_c": 2}
    assert exported(compacted(new, tmp_path / "newer", 2)["index"]) == ["f1_d:0", "f1_c:1"]


def test_a_feature_whose_last_use_has_no_date_is_kept(run, old, new, caplog):
    run(None, "ab"), run(1, "bcde"), run(None, "cd"), run(2, "d"), run(30, "f")
    assert exported(compacted(old, new, 7)["index"]) == ["f1_a:0", "f1_c:1", "f1_f:2"]
    assert "their last use: 2" in caplog.text


def test_a_store_of_the_first_release_keeps_all_until_it_is_used(run, old, new, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "artifacts" / "format_1" / "store", old)
    assert compacted(old, tmp_path / "same", 1)["dropped"] == 0
    run(1, ["day2"]), run(9, ["day3"])
    assert exported(compacted(old, new, 7)["index"])[:3] == ["f1_day1:0", "f1_day3:1", "f1_day4:2"]


def test_the_fits_come_along(bench, old, new):
    def job(store, day):
        steps = [ftops.Discrete(columns="1", bins=2), dummy(index_store=store)]
        return ftops.Pipeline(config={"steps": steps}, as_of=f"2026-01-{day:02}")

    bench.run(job(old, 1), "1,1\n1,2\n1,3\n1,4\n"), bench.run(job(old, 9), "1,9\n")
    compacted(old, new, 2)
    shutil.rmtree(old)
    assert index(result := bench.run(job(new, 10), "1,3\n1,100\n")) == {"f1_1": 0}
    assert lines(result) == ["1,0", "1,0"]


def test_ids_are_mapped_column_by_column(bench, old, new):
    def job(store, day):
        return ftops.Categorify(columns="a,b", index_store=store, as_of=f"2026-01-{day:02}")

    bench.run(job(old, 1), "a,b\np,x\nq,y\n"), bench.run(job(old, 9), "a,b\nq,x\nr,x\n")
    mapping = pl.read_parquet(compacted(old, new, 2)["mapping"])
    assert mapping.filter(pl.col("old") > 1).rows() == [("a", 3, 2), ("a", 4, 3), ("b", 2, 2)]
    assert mapping.filter(pl.col("old") < 2).rows() == [(c, n, n) for c in "ab" for n in (0, 1)]
    assert lines(bench.run(job(new, 10), "a,b\nr,y\n")) == ["a,b", "3,3"]


def test_many_chunks_and_many_runs(run, old, new, monkeypatch):
    monkeypatch.setattr(names, "CHUNK_NAMES", 16)
    monkeypatch.setattr(last_uses, "BLOCK", 20)
    for day in range(1, 31):
        before = index(run(day, [f"v{n * day % 150}" for n in range(day)]))
    recent = {f"f1_v{n * day % 150}" for day in (28, 29, 30) for n in range(day)}
    result = compacted(old, new, 3)
    after = index(run(30, ["v0"], new))
    assert list(after) == [name for name in before if name in recent]
    assert pl.read_parquet(result["mapping"]).rows() == [(before[n], after[n]) for n in after]


def test_a_retry_gives_the_same_and_any_other_store_is_refused(run, old, new, monkeypatch):
    run(1, "ab"), run(9, "b")
    with monkeypatch.context() as patch:
        patch.setattr(IndexStore, "publish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            compacted(old, new, 30)
    assert compacted(old, new, 2) == compacted(old, new, 2)
    assert exported(new) == ["f1_b:0"]
    for target, message in (new, "already"), (old, "overlaps"), (old / "in", "overlaps"):
        with pytest.raises(ftops.InputError, match=message):
            compacted(old, target, 3)
    with pytest.raises(ftops.InputError, match="no index store"):
        compacted(old.parent / "none", old.parent / "other", 3)


def test_the_command_and_the_operator(run, old, new, tmp_path):
    run(1, "ab"), run(9, "b")
    said = CliRunner().invoke(main, ["index", "compact", str(old), str(new), "--unused-days", "2"])
    operator = CompactIndexOperator(
        task_id="compact", input_path=old, output_path=tmp_path / "other", unused_days="{{ 2 }}"
    )
    for result in json.loads(said.stdout), perform(operator):
        assert (result["numFeatures"], result["dropped"]) == (1, 1)
        assert set(result) == set(operator.result_keys)
