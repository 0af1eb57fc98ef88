import json
import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ftops
from ftops.artifacts import output
from ftops.artifacts.paths import Folder
from ftops.jobs import request
from tests.support import content, dummy, lines, scaler

JOB = scaler("minmax")


@pytest.fixture
def earlier(bench):
    """An output, and what it holds."""
    result = ftops.run(JOB, bench.file("1,1\n2,2\n"), bench.folder / "outputs" / "out")
    return result, content(result)


def command(bench, rows):
    config = json.dumps({"minmax": [{"colStr": "1"}]})
    paths = bench.file("1,1\n2,3\n" * rows), bench.folder / "outputs" / "out"
    return [sys.executable, "-m", "ftops.cli", "scaler", *paths, "--config", config]


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_rerun_replaces_the_whole_output(bench, earlier, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(output, "_exchange", lambda *_: False)
    target = bench.folder / "outputs" / "out"
    ftops.run(dummy(), bench.file("1,a\n"), target)
    assert "data" not in os.listdir(target)
    assert os.listdir(target.parent) == ["out"]


@pytest.mark.parametrize("stranger", ["notes.txt", "data/notes.txt"])
def test_a_folder_that_holds_anything_else_is_refused(bench, earlier, stranger):
    target = bench.folder / "outputs" / "out"
    (target / stranger).write_text("mine")
    with pytest.raises(ftops.InputError, match=f"holds {stranger}, which ftops did not write"):
        ftops.run(JOB, bench.file("1,1\n"), target)
    assert (target / stranger).read_text() == "mine"


def test_an_output_may_not_overlap_what_the_job_reads(bench):
    path, fit = bench.file("1,a\n"), bench.run(dummy(), "1,a\n")
    root = Path(fit["manifest"]).parent
    (link := bench.path()).symlink_to(root)
    attempts = [
        (dummy(), fit["instances"], root),
        (dummy(), fit["instances"], link),
        (dummy(), f"{root}/inst*", root),
        (dummy(), root, root / "more"),
        (dummy(feature_index=fit["featureIndexs"]), path, root),
        (dummy(index_store=bench.folder / "new" / "store"), path, bench.folder / "new"),
    ]
    for attempt in attempts:
        with pytest.raises(ftops.InputError, match="overlaps the job's"):
            ftops.run(*attempt)
    with pytest.raises(ftops.InputError, match="overlaps the job's model"):
        ftops.apply(fit["model"], path, root)


def test_bad_input_and_a_storage_error_leave_the_earlier_output(bench, earlier, monkeypatch):
    result, before = earlier
    target = bench.folder / "outputs" / "out"
    with pytest.raises(ftops.InputError):
        ftops.run(JOB, bench.file("1,1\n2,x\n"), target)

    def unreachable(*_):
        raise ConnectionError

    monkeypatch.setattr(Folder, "write", unreachable)
    with pytest.raises(ConnectionError):
        ftops.run(JOB, bench.file("1,5\n"), target)
    assert (content(result), os.listdir(target.parent)) == (before, ["out"])


@pytest.mark.parametrize("output_format", ["dense", "parquet", "libsvm"])
def test_a_full_disk_is_a_passing_fault(bench, earlier, output_format):
    def shrink():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    result, before = earlier
    arguments = [*command(bench, 1), "--output-format", output_format]
    arguments[4].write_text("".join(f"{n},{n}\n" for n in range(50_000)))
    ran = subprocess.run(arguments, preexec_fn=shrink, capture_output=True, text=True)
    assert (ran.returncode, "Traceback" in ran.stderr) == (1, False)
    assert (content(result), os.listdir(bench.folder / "outputs")) == (before, ["out"])


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_the_earlier_output_and_a_retry_tidies_up(bench, earlier, how):
    (result, before), outputs = earlier, bench.folder / "outputs"
    arguments = command(bench, 3_000_000)
    process = subprocess.Popen(arguments)
    while not list(outputs.glob(".out.ftops-*/files")) and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(how)
    assert process.wait() != 0
    assert content(result) == before
    assert (len(os.listdir(outputs)) == 1) == (how == signal.SIGTERM)
    ftops.run(JOB, bench.file("1,1\n"), outputs / "out")
    assert os.listdir(outputs) == ["out"]


def test_runs_that_race_for_one_output_leave_one_whole_result(bench, small_parts):
    paths, target = [bench.file(f"{n},1\n" * 3000) for n in range(6)], bench.folder / "race" / "out"
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda path: ftops.run(JOB, path, target), paths))
    rows = lines(results[0])
    assert (len(rows), len(set(rows)), os.listdir(target.parent)) == (3000, 1, ["out"])


def test_an_input_that_changes_between_passes(bench, monkeypatch):
    path, write = bench.file("1,1\n2,2\n"), request.write_table

    def append_then_write(*arguments):
        path.write_text("1,1\n2,2\n3,3\n")
        return write(*arguments)

    monkeypatch.setattr(request, "write_table", append_then_write)
    with pytest.raises(ftops.InputError, match="changed while the job was reading it"):
        bench.run(JOB, path)
