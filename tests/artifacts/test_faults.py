"""A fault of storage, or damage to what ftops wrote, is never taken for success."""

import builtins
import itertools
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from s3fs import S3FileSystem
from upath import UPath

import ftops
from tests.support import discrete, dummy, index, lines, scaler

DISK_CALLS = ["scandir", "listdir", "stat", "open", "mkdir", "rename", "replace", "link", "fsync"]


class Faults:
    """Fails one call, by its number among all calls."""

    def __init__(self, failing, error):
        self.failing, self.error, self.calls = failing, error, itertools.count()
        self.struck = False

    def strike(self):
        if next(self.calls) == self.failing:
            self.struck = True
            raise self.error


@contextmanager
def on_disk(faults, root):
    def failing(call):
        def wrapper(path, *arguments, **options):
            if isinstance(path, int) or str(path).startswith(str(root)):
                faults.strike()
            return call(path, *arguments, **options)

        return wrapper

    with pytest.MonkeyPatch.context() as patch:
        for name in DISK_CALLS:
            patch.setattr(os, name, failing(getattr(os, name)))
        patch.setattr(builtins, "open", failing(open))
        yield


@contextmanager
def on_s3(faults, root):
    call = S3FileSystem._call_s3

    async def failing(self, *arguments, **options):
        faults.strike()
        return await call(self, *arguments, **options)

    listing = S3FileSystem._lsdir

    async def failing_listing(self, *arguments, **options):
        faults.strike()
        return await listing(self, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(S3FileSystem, "_call_s3", failing)
        patch.setattr(S3FileSystem, "_lsdir", failing_listing)
        yield


def read(folder):
    return "".join(file.read_text() for file in sorted(folder.iterdir(), key=str))


@pytest.mark.parametrize(
    "error", [PermissionError(13, "denied"), OSError(5, "try later")], ids=["403", "503"]
)
@pytest.mark.parametrize("storage", ["disk", "s3"])
@pytest.mark.e2e
def test_each_storage_call_fails_in_turn(bench, request, storage, error):
    root, options, injected, s3 = UPath(bench.folder), {}, on_disk, None
    if storage == "s3":
        s3 = request.getfixturevalue("s3")
        root, options, injected = s3.bucket, s3.options, on_s3
    for day, content in enumerate(["1,a\n0,b\n", "1,c\n0,a\n", "1,d\n0,e\n"]):
        (root / f"in/day={day}").mkdir(parents=True, exist_ok=True)
        (root / f"in/day={day}/0.csv").write_text(content)
    (root / "first.csv").write_text("1,z\n")

    is_untouched = False
    for failing in itertools.count():
        if not is_untouched:
            # moto lists a bucket in a time that grows with all that is in it.
            own = s3.new_bucket() if s3 else root / str(failing)
            job, out = dummy(index_store=str(own / "store")), own / "out"
            ftops.run(job, root / "first.csv", out, storage_options=options)
            first_request = len(s3.requests) if s3 else 0
        faults, is_untouched = Faults(failing, error), False
        try:
            with injected(faults, root):
                result = ftops.run(
                    job, f"{root / 'in'}/*", out, storage_options=options, parallelism=1
                )
        except Exception as raised:
            assert faults.struck
            assert isinstance(raised, OSError), f"call {failing} would not be retried"  # noqa: PT017
            # A run that only read leaves what call 0 left, from which a retry has been checked.
            if s3 and failing:
                is_untouched = {verb for verb, _ in s3.requests[first_request:]} <= {"GET", "HEAD"}
            if is_untouched:
                continue
            result = ftops.run(job, root / "in", out, storage_options=options)
        written = {key: read(UPath(result[key], **options)) for key in ("data", "featureIndexs")}
        assert written == {
            "data": "1,1\n0,2\n1,3\n0,1\n1,4\n0,5\n",
            "featureIndexs": "".join(f"f1_{value}:{n}\n" for n, value in enumerate("zabcde")),
        }, failing
        if not faults.struck:
            break
    assert failing > 30


@pytest.mark.parametrize(
    "error", [PermissionError(13, "denied"), OSError(5, "try later")], ids=["403", "503"]
)
def test_no_fault_turns_the_leakage_guard_off(bench, error):
    test = bench.run(ftops.Split(), "1,2\n" * 10)["test"]
    for failing in range(60):
        with (
            on_disk(Faults(failing, error), bench.folder),
            pytest.raises((OSError, ftops.LeakageError)),
        ):
            bench.run(scaler(), test)


@pytest.mark.parametrize("damage", ["deleted", "cut", "emptied", "added", "manifest"])
def test_a_damaged_output_is_refused(bench, small_parts, damage):
    fit = bench.run(scaler(), "1,2\n0,3\n" * 500)
    part = Path(fit["data"], "part-00001.csv")
    {
        "deleted": part.unlink,
        "cut": lambda: part.write_text("1,2\n"),
        "emptied": lambda: part.write_text(""),
        "added": lambda: shutil.copy(part, part.with_name("part-00099.csv")),
        "manifest": lambda: Path(fit["manifest"]).write_text(""),
    }[damage]()
    for path in fit["data"], part.parents[1], f"{fit['data']}/*":
        with pytest.raises(ftops.InputError, match=r"part-000(01|99)\.csv is|damaged"):
            bench.run(scaler(), path)


@pytest.mark.parametrize("left", ["f1_a:0\n", ""])
def test_an_index_that_was_cut_short_is_refused_in_its_output(bench, left):
    fit = bench.run(dummy(), "1,a\n1,b\n")
    (file := Path(fit["featureIndexs"], "part-00000.txt")).write_text(left)
    for path in file, file.parent, file.parents[1]:
        with pytest.raises(ftops.InputError, match="is changed"):
            bench.run(dummy(feature_index=path), "1,c\n")
    assert index(bench.run(dummy(feature_index=bench.file("f1_a:0\n")), "1,c\n"))["f1_c"] == 1


def test_one_file_of_an_index_is_not_the_index(bench, small_parts):
    fit = bench.run(dummy(), [(1, f"v{n}") for n in range(100)])
    with pytest.raises(ftops.InputError, match="only a part"):
        bench.run(dummy(feature_index=f"{fit['featureIndexs']}/part-00000.txt"), "1,c\n")


def test_bounds_that_were_cut_short_are_refused(bench):
    fit = bench.run(discrete("equVal", 2, "0-1"), "1,2\n3,4\n")
    Path(fit["bounds"], "part-00000.txt").write_text("0 2.0\n")
    with pytest.raises(ftops.InputError, match="is changed"):
        bench.run(ftops.Discrete(bounds=fit["bounds"]), "1,2\n")


@pytest.mark.parametrize("lost", [[3], [2, 3], [1, 2, 3]])
def test_a_store_that_lost_its_newest_version_is_refused(bench, lost):
    store = bench.path()
    for value in "abc":
        bench.run(dummy(index_store=store), f"1,{value}\n")
    for number in lost:
        (store / "versions" / f"{number:08}.json").unlink()
    for options in {"index_store": store}, {"feature_index": store, "mode": "frozen"}:
        with pytest.raises(ftops.InputError, match=f"has lost {lost[0]:08}.json"):
            bench.run(dummy(**options), "1,d\n")


def test_a_rerun_after_old_commit_files_have_expired(s3):
    def run(number):
        (s3.bucket / "in.csv").write_text(f"{number},1\n")
        ftops.run(scaler(), s3.bucket / "in.csv", s3.bucket / "out", storage_options=s3.options)

    for number in range(3):
        run(number)
    for expired in sorted((s3.bucket / "out/_commits").iterdir(), key=str)[:2]:
        expired.unlink()
    run(7)
    again = ftops.run(scaler(), s3.bucket / "out", s3.bucket / "copy", storage_options=s3.options)
    assert read(UPath(again["data"], **s3.options)) == "7,0.0\n"


def test_a_conflict_of_conditional_writes_is_retried(bench, s3):
    s3.conflicts = 2
    job = dummy(index_store=str(s3.bucket / "store"))
    assert lines(bench.run(job, "1,a\n", storage_options=s3.options)) == ["1,0"]
    assert s3.conflicts == 0


def test_a_config_that_cannot_be_read_is_no_missing_config(bench, s3):
    (s3.bucket / "config.json").write_text("{}")
    with (
        on_s3(Faults(0, OSError(16, "Slow down")), None),
        pytest.raises(OSError, match="Slow down"),
    ):
        bench.run(
            ftops.Scaler(config=str(s3.bucket / "config.json")), "1,2\n", storage_options=s3.options
        )
