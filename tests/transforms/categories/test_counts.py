"""A threshold over several days."""

from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path

import pytest

import ftops
from ftops.operators import CategorifyOperator, PipelineOperator
from tests.operators.support import perform
from tests.support import index, lines


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture(params=["dummy", "categorify"])
def run(request, bench, store):
    def run(day, values, count_threshold=10, count_days=7, **options):
        as_of = date(2026, 1, 1) + timedelta(day) if isinstance(day, int) else day
        options |= {"index_store": store, "as_of": as_of, "columns": "x"}
        options |= {"count_threshold": count_threshold, "count_days": count_days}
        is_dummy = request.param == "dummy"
        job = ftops.Dummy(target="y", **options) if is_dummy else ftops.Categorify(**options)
        return bench.run(job, [("y", "x"), *((1, value) for value in values)])

    return run


def test_three_a_day_pass_ten_on_the_fourth_day_and_one_a_day_never(run):
    results = [run(day, "aaab") for day in range(12)]
    assert [own["newFeatures"] for own in results] == [0, 0, 0, 1, *[0] * 8]
    assert [own["countedRuns"] for own in results] == [1, 2, 3, 4, 5, 6, *[7] * 6]
    assert list(index(results[-1])) == ["x_a"]


def test_a_retry_counts_once_and_replaces_the_counts(run):
    for _ in range(3):
        run(0, "aaaaabbbbb")
    run(0, "aaaaac")
    assert list(index(run(1, "aaaaabbbbb"))) == ["x_a"]


def test_a_window_ends_at_as_of_and_leaves_out_its_start(run):
    run(0, "a" * 9), run(1, "b" * 9), run(8, "c" * 9)
    assert list(index(run(7, "abc"))) == ["x_b"]


def test_a_day_is_the_last_24_hours_in_any_zone(run):
    run("2026-01-01 23:00", "a" * 5, count_days=1)
    same = datetime(2026, 1, 2, 1, tzinfo=timezone(timedelta(hours=2)))
    assert run(same, "a" * 5, count_days=1)["newFeatures"] == 0
    assert run("2026-01-02T22:59Z", "a" * 5, count_days=1)["newFeatures"] == 1


def test_the_room_that_is_left_goes_by_the_whole_window_and_a_full_index_says_so(run, caplog):
    run(0, "a" * 9 + "b", max_features=1)
    assert "is full" not in caplog.text
    result = run(1, "a" * 5 + "b" * 10, max_features=1)
    assert list(index(result)) == ["x_a"]
    assert "is full" in caplog.text
    assert "is full" in Path(result["report"]).read_text()


def test_old_counts_go_and_a_backfill_of_old_days_keeps_its_own(run, store, caplog):
    for day in range(100, 140):
        run(day, "ab")
    assert len(list((store / "counts").iterdir())) <= 2 * 25
    assert "Runs counted" not in caplog.text
    assert [run(day, "zzz")["newFeatures"] for day in range(4)] == [0, 0, 0, 1]
    assert "Runs counted for these 7 days: 1" in caplog.text
    assert run(140, "aaaa")["newFeatures"] == 1


def test_a_frozen_run_writes_nothing(run, store):
    run(0, "a" * 10)
    before = sorted(store.rglob("*"))
    run(1, "ab", mode="frozen")
    assert sorted(store.rglob("*")) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count_days": 7, "index_store": None}, "need an index_store"),
        ({"count_days": 7}, "count_days needs as_of"),
        ({"as_of": "01/02/2026"}, "is not a date or time"),
    ],
)
def test_what_cannot_count_is_refused(bench, store, options, message):
    with pytest.raises(ftops.InputError, match=message):
        bench.run(ftops.Categorify(columns="x", **{"index_store": store, **options}), "y,x\n1,a\n")
    assert not store.exists()


@pytest.mark.parametrize("kind", ["alone", "in a pipeline"])
def test_an_operator_counts_by_its_logical_date(bench, store, kind):
    options = {"columns": "x", "index_store": str(store), "count_threshold": 2, "count_days": 2}

    def ids(day, **more):
        paths = {
            "task_id": "a",
            "input_path": bench.file("y,x\n1,a\n"),
            "output_path": bench.path(),
        }
        if kind == "alone":
            operator = CategorifyOperator(**paths, **options, **more)
        else:
            operator = PipelineOperator(
                **paths, config={"steps": [{"categorify": options}]}, **more
            )
        return lines(perform(operator, logical_date=datetime(2026, 1, day, tzinfo=UTC)))[1]

    assert [ids(1), ids(1), ids(2, as_of="2026-01-01"), ids(2)] == ["1,1", "1,1", "1,1", "1,2"]


def test_a_wider_window_than_was_kept_says_so(run, caplog):
    for day in range(20):
        run(day, "a", 21, count_days=1)
    run(20, "a", 21, count_days=30)
    assert "keeps no counts from so far back" in caplog.text
