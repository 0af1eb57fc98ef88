"""What every transform promises."""

import shutil

import pytest

import ftops
from ftops.transforms import transform_types
from tests.support import cells, content, every_transform, mixed_rows, text

ROWS = mixed_rows()
pytestmark = pytest.mark.usefixtures("small_parts")


@pytest.fixture(params=every_transform())
def job(request):
    return every_transform()[request.param]


def test_no_transform_is_left_out():
    assert set(every_transform()) == {*transform_types(), "pipeline"}


def test_a_moved_model_replays_the_fit(bench, job):
    fit = bench.run(job, ROWS)
    moved = shutil.move(fit["model"], bench.path())
    assert text(bench.apply({"model": moved}, ROWS)) == text(fit)


def test_threads_and_spilling_change_nothing(bench, job, monkeypatch):
    path = bench.file(ROWS)
    expected = content(bench.run(job, path, parallelism=1, sample_rate=0.7, seed=3))
    monkeypatch.setenv("FTOPS_CACHE_MB", "0")
    assert content(bench.run(job, path, parallelism=5, sample_rate=0.7, seed=3)) == expected


def test_untouched_cells_keep_their_text(bench, job):
    fit = bench.run(job, ROWS)
    kept = [0] if "instances" in fit else [0, 4, 5]
    for row, written in zip(ROWS, cells(fit), strict=True):
        assert all(str(row[at]) in written for at in kept)


def test_a_row_gives_what_the_batch_gave(bench, job):
    fit = bench.run(job, ROWS)
    model = ftops.load(fit["model"])
    for row, written in zip(ROWS, cells(fit), strict=True):
        for served, cell in zip(model.transform_row(list(map(str, row))), written, strict=True):
            if isinstance(served, float):
                assert served == pytest.approx(float(cell), abs=1e-12)
            else:
                assert ("" if served is None else str(served)) == cell


def test_bad_rows_that_are_set_aside_leave_no_mark(bench, job):
    bad = [[1, 2], ["", "x", "x", "x", "v1", "7"]]
    dirty = bench.run(job, [*ROWS[:200], *bad, *ROWS[200:]], on_bad_rows="set-aside")
    clean = bench.run(job, ROWS)
    assert (dirty["rows"], dirty["rejectedRows"]) == (len(ROWS), 2)
    for row, expected in zip(cells(dirty), cells(clean), strict=True):
        pairs = ((a, b) for a, b in zip(row, expected, strict=True) if a != b)
        assert all(float(a) == pytest.approx(float(b), abs=1e-6) for a, b in pairs)
