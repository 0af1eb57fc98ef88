"""What every transform promises."""

import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets

import ftops
from ftops.transforms import transform_types
from tests.support import cells, content, every_transform, mixed_rows, replayed, text

ROWS = mixed_rows()
pytestmark = pytest.mark.usefixtures("small_parts")


@pytest.fixture(params=every_transform())
def job(request):
    return every_transform()[request.param]


def test_no_transform_is_left_out():
    assert set(every_transform()) == {*transform_types(), "pipeline"}


def test_a_moved_model_replays_the_fit(bench, job):
    fit = bench.run(job, ROWS)
    expected = text(replayed(bench, fit, ROWS))
    moved = shutil.move(fit["model"], bench.path())
    assert text(bench.apply({"model": moved}, ROWS)) == expected


def test_threads_and_spilling_change_nothing(bench, job, monkeypatch):
    path = bench.file(ROWS)
    expected = content(bench.run(job, path, parallelism=1, sample_rate=0.7, seed=3))
    monkeypatch.setenv("FTOPS_CACHE_MB", "0")
    assert content(bench.run(job, path, parallelism=5, sample_rate=0.7, seed=3)) == expected


def test_untouched_cells_keep_their_text(bench, job):
    fit = bench.run(job, ROWS)
    # Where each untouched column of the input stands in the output.
    kept = (
        {0: 0, 4: 2, 5: 3} if isinstance(job, ftops.PCA | ftops.Normalizer) else {0: 0, 4: 4, 5: 5}
    )
    kept = {0: 0, 4: 3, 5: 4} if isinstance(job, ftops.Drop | ftops.Select) else kept
    for row, written in zip(ROWS, cells(fit), strict=True):
        for before, after in [(0, 0)] if "instances" in fit else kept.items():
            assert written[after] == str(row[before])


def test_a_row_gives_what_the_batch_gave(bench, job):
    fit = bench.run(job, ROWS)
    model = ftops.load(fit["model"])
    for row, written in zip(ROWS, cells(replayed(bench, fit, ROWS)), strict=True):
        for served, cell in zip(model.transform_row(list(map(str, row))), written, strict=True):
            if isinstance(served, float):
                assert served == pytest.approx(float(cell), abs=1e-12)
            else:
                assert ("" if served is None else str(served)) == cell


def test_bad_rows_that_are_set_aside_leave_no_mark(bench, job):
    """Each has numbers far from the others', which would move any fit that saw them."""
    bad = [[1, 1e6], ["", 1e6, "x", "x", "leak", "7"], ["", "x", 1e6, "x", "leak", "7"]]
    if isinstance(job, ftops.Drop | ftops.Categorify | ftops.CountEncode):
        bad = bad[:1]  # They take any cell.
    elif not isinstance(job, ftops.Impute | ftops.PCA | ftops.Normalizer):
        bad.append(["", "x", "x", 1e6, "leak", "7"])  # A pipeline's first step takes this one.
    dirty = bench.run(job, [*ROWS[:200], *bad, *ROWS[200:]], on_bad_rows="set-aside")
    clean = bench.run(job, ROWS)
    assert (dirty["rows"], dirty["rejectedRows"]) == (len(ROWS), len(bad))
    for row, expected in zip(cells(dirty), cells(clean), strict=True):
        pairs = ((a, b) for a, b in zip(row, expected, strict=True) if a != b)
        assert all(float(a) == pytest.approx(float(b), abs=1e-6) for a, b in pairs)
    assert learned(dirty) == [w if isinstance(w, str) else pytest.approx(w) for w in learned(clean)]


def learned(fit):
    """Every number and word of the steps in a saved model."""
    stages = json.loads(Path(fit["model"], "model.json").read_bytes())["model"]["stages"]
    words = re.findall(r"[\w.+-]+", json.dumps([stage["step"] for stage in stages]))
    return [
        float(word) if re.fullmatch(r"-?[0-9.]+(e[+-]?[0-9]+)?", word) else word for word in words
    ]


@pytest.mark.parametrize("name", sorted(every_transform()))
def test_libsvm_gives_what_columns_give_in_files_matrices_and_rows(bench, name):
    job = every_transform()[name]
    # In columns, these move the others up. Given the last columns, that changes nothing.
    if name in ("pca", "normalizer", "drop"):
        job = job.model_copy(update={"columns": ("3-4",)})
    job = job.model_copy(update={"crosses": ()}) if name in ("categorify", "count-encode") else job
    job = job.model_copy(update={"columns": ("3-4",), "k": 1}) if name == "select" else job
    rows = [[y, a, b, c or 0, len(tags) % 3] for y, a, b, c, tags, _ in ROWS[:60]]
    words = [[str(y), *(f"{at}:{v}" for at, v in enumerate(row, 1) if v)] for y, *row in rows]
    as_libsvm = "".join(" ".join(row) + "\n" for row in words)
    fit = bench.run(job, as_libsvm, output_format="libsvm")
    width = fit["numFeatures"] if "instances" in fit else 4

    def parsed(content):
        return datasets.load_svmlight_file(
            io.BytesIO(content.encode()), n_features=width, zero_based=False
        )[0]

    dense = bench.run(job, rows, output_format="libsvm")
    expected = parsed(text(replayed(bench, dense, rows, output_format="libsvm"))).toarray()
    np.testing.assert_allclose(
        parsed(text(fit)).toarray(), parsed(text(dense)).toarray(), atol=1e-9
    )
    model = ftops.load(fit["model"])
    served = [model.transform_row(row) for row in words]
    if "instances" in fit:
        served = [[y, *(f"{at + 1}:1" for at in indices)] for y, *indices in served]
    for found in (
        parsed(text(replayed(bench, fit, as_libsvm))),
        model.transform(sparse.csr_matrix([row[1:] for row in rows])),
        parsed("".join(" ".join(row) + "\n" for row in served)),
    ):
        np.testing.assert_allclose(found.toarray(), expected, atol=1e-9)
