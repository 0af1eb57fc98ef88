"""`partitions`, on folders."""

import os
from datetime import date, timedelta

import polars as pl
import pytest

import ftops
import ftops.jobs.request
from tests.support import attention, copy_of, manifest


def folders(root, names, content="x,y\n1,2\n"):
    for name in names:
        (root / name).mkdir(parents=True, exist_ok=True)
        (root / name / "rows.csv").write_text(content)
    return root


def days(count, key="dt"):
    return [f"{key}={date(2025, 1, 1) + timedelta(n)}" for n in range(count)]


@pytest.mark.parametrize(
    ("names", "choice", "expected"),
    [
        (days(40), "dt=2025-01-30..2025-02-01", ["2025-01-30", "2025-01-31", "2025-02-01"]),
        (days(3), " DT = 2025-01-02 ", ["2025-01-02"]),
        (["dt=8", "dt=9", "dt=10", "dt=11"], "dt=9..10", [9, 10]),
        (["dt=007", "dt=7"], "dt=007", ["007"]),
        (["dt=1.5", "dt=10", "dt=2.5"], "dt=1.5..2.5", [1.5, 2.5]),
        (["dt=true", "dt=false"], "dt=True", ["true"]),
        (
            ["dt=20241231", "dt=20250101", "dt=20250102"],
            "dt=2024-12-31..2025-01-01",
            [20241231, 20250101],
        ),
        (
            ["dt=2025-1-9", "dt=2025-1-10", "dt=latest"],
            "dt=2025-01-09..2025-01-10",
            ["2025-1-9", "2025-1-10"],
        ),
        (
            ["dt=2025-01-01 23%3A00%3A00", "dt=2025-01-02 00%3A00%3A00"],
            "dt=2025-01-01",
            ["2025-01-01 23:00:00"],
        ),
        (["dt=a%2Fb", "dt=a", "dt=__HIVE_DEFAULT_PARTITION__"], "dt=a%2Fb", ["a/b"]),
        (["dt=A", "dt=b", "dt=__HIVE_DEFAULT_PARTITION__"], "dt=A..b", ["A", "b"]),
        (["c=us/dt=1/h=0", "c=us/dt=2/h=0", "c=de/dt=2/h=0"], "dt=2", [2, 2]),
        (["c=us/dt=1", "c=us/dt=2", "c=de/dt=2"], "c=us/dt=1..2", [1, 2]),
    ],
)
def test_only_the_chosen_folders_are_read(bench, names, choice, expected):
    root = folders(bench.path(), names)
    (root / "README.md").write_text("Not data.")
    for path in root, f"{root}/**/*.csv":
        rows, result = copy_of(bench, path, partitions=choice, types={"dt": "text"})
        assert rows["dt"].to_pylist() == list(map(str, expected))
        assert attention(result) == []


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("dt=2026-01-01..2026-01-07", "has no partition dt=2026-01-01..2026-01-07"),
        ("dt=2025-01-02..2025-01-04", "no partition dt=2025-01-04 with rows, the last"),
        ("day=2025-01-01", "has no partition day=2025-01-01"),
        ("dt=2025-01-03..2025-01-01", "runs backwards"),
        ("dt=2025-01-01..2025-02-30", "a date at both ends"),
        ("2025-01-01", "key=value or key=first..last"),
        ("dt=2025-01-01..", "key=value or key=first..last"),
    ],
)
def test_an_empty_choice_or_an_absent_last_one_fails(bench, choice, message):
    root = folders(bench.path(), days(3))
    (root / "dt=2025-01-04").mkdir()
    (root / "dt=2025-01-04" / "_SUCCESS").touch()
    with pytest.raises(ftops.InputError, match=message):
        copy_of(bench, root, partitions=choice)


def test_missing_days_are_flagged(bench):
    root = folders(bench.path(), days(5)[::2])
    [remark] = attention(copy_of(bench, root, partitions="dt=2024-12-31..2025-01-05")[1])
    assert "lacks 3 of the 6 partitions" in remark
    assert remark.endswith("2024-12-31, 2025-01-02, 2025-01-04.")


def test_seven_of_a_thousand_are_listed_on_disk(bench, monkeypatch):
    root, listed, scandir = folders(bench.path(), days(1000)), set(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.add(str(path)) or scandir(path))
    result = copy_of(bench, root, partitions="dt=2026-01-01..2026-01-07")[1]
    assert len(manifest(result)["inputs"]) == len([own for own in listed if "dt=" in own]) == 7


def test_only_the_chosen_are_listed_and_read_on_s3(bench, s3):
    s3.bucket.fs.pipe({(s3.bucket / "t" / day / "a.csv").path: b"x,y\n1,2\n" for day in days(100)})
    s3.reset()
    choice = {"partitions": "dt=2025-02-01..2025-02-07", "storage_options": s3.options}
    assert len(copy_of(bench, s3.bucket / "t", **choice)[0]) == 7
    asked = [path for _, path in s3.requests]
    assert all("2025-02-0" in path for path in asked if "2025-" in path)
    lists = [path for path in asked if "list-type" in path and "max-keys=1" not in path]
    assert all("delimiter=%2F" in path or "delimiter=/" in path for path in lists)


@pytest.mark.parametrize("on_s3", [False, True])
def test_a_window_of_daily_outputs(bench, s3, on_s3):
    root, options = s3.bucket / "f" if on_s3 else bench.path(), {"storage_options": s3.options}
    for number, day in enumerate([*days(3), days(3)[1]]):
        rows = pl.DataFrame({"x": [number], "y": [0]})
        ftops.run(ftops.Drop(columns="y"), rows, str(root / day), **options)
    rows, _ = copy_of(bench, root, partitions="dt=2025-01-02..2025-01-03", **options)
    assert rows.to_pydict() == {"x": [3, 2], "dt": ["2025-01-02", "2025-01-03"]}


def test_a_column_that_a_later_day_adds(bench):
    root = folders(folders(bench.path(), days(2)), days(3)[2:], "Y,z,x\n5,a,4\n")
    rows, _ = copy_of(bench, root, partitions="dt=2025-01-02..2025-01-03")
    assert rows.to_pylist() == [
        {"x": 1, "y": 2, "z": None, "dt": "2025-01-02"},
        {"x": 4, "y": 5, "z": "a", "dt": "2025-01-03"},
    ]


def test_a_day_outside_the_choice_may_arrive_meanwhile(bench, monkeypatch):
    root, write = folders(bench.path(), days(2)), ftops.jobs.request.write_table
    monkeypatch.setattr(
        ftops.jobs.request, "write_table", lambda *own: folders(root, days(3)[2:]) and write(*own)
    )
    assert len(copy_of(bench, root, partitions="dt=2025-01-01..2025-01-02")[0]) == 2


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_parquet])
def test_a_day_whose_files_have_no_rows_is_absent(bench, write):
    root = bench.path()
    for day, rows in zip(days(4), (1, 0, 1, 0), strict=True):
        (root / day).mkdir(parents=True)
        write(pl.DataFrame({"x": [1], "y": [2]}).head(rows), root / day / "rows")
    [remark] = attention(copy_of(bench, root, partitions="dt=2025-01-01..2025-01-03")[1])
    assert remark.endswith(": 2025-01-02.")
    with pytest.raises(ftops.InputError, match="no partition dt=2025-01-04"):
        copy_of(bench, root, partitions="dt=2025-01-01..2025-01-04")
