"""What a day and a first row cost on a large index, and on an old one, beside a small and new one.

Usage: python -m benchmarks.large_index. It rewrites its table in docs/performance.md.
"""

import json
import logging
import resource
import shutil
import subprocess
import sys
import time
from datetime import date, timedelta

from benchmarks.run import FTOPS, WORK, module, prepared, run_once
from benchmarks.shapes import CLICK_CONFIG
from benchmarks.table import rewrite, seconds

STORES, TIMED_DAYS = WORK / "stores", 15
COUNTING = {"count_threshold": 2, "count_days": 7, "mode": "extend"}


def as_of(day):
    return str(date(2026, 1, 1) + timedelta(day))


def write_day(day, rows):
    import numpy as np

    from benchmarks.generate import clicks

    frame = clicks(np.random.default_rng(int(day) + 100), int(rows))
    frame.write_csv(WORK / "day.tsv", include_header=False, separator="\t")


def live(store, days):
    """Small days, quickly, in this process."""
    import ftops

    logging.disable()
    for day in range(int(days)):
        write_day(day, 1000)
        job = ftops.Dummy(config=CLICK_CONFIG, index_store=store, as_of=as_of(day), **COUNTING)
        ftops.run(job, WORK / "day.tsv", WORK / "lived")


def serve(model):
    """Seconds to the first row, imports included; seconds a row; and megabytes."""
    began = time.perf_counter()
    import ftops

    rows = [line.split("\t") for line in (WORK / "day.tsv").read_text().splitlines()[:2000]]
    loaded = ftops.load(model)
    loaded.transform_row(rows[0])
    ready = time.perf_counter()
    for row in rows:
        loaded.transform_row(row)
    each = (time.perf_counter() - ready) / len(rows)
    print(json.dumps([ready - began, each, resource.getrusage(0).ru_maxrss // 1024]))


def apart(function, *arguments):
    command = module("large_index", function.__name__, *map(str, arguments))
    return subprocess.check_output(command)


def megabytes(*folders):
    """A file with several links counts once."""
    files = (path.stat() for folder in folders for path in folder.rglob("*"))
    return sum({own.st_ino: own.st_size for own in files}.values()) / 1e6


def dummy(store, day, output, *more):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in COUNTING.items()]
    options = "--config", json.dumps(CLICK_CONFIG), "--index-store", store, "--as-of", as_of(day)
    return [*FTOPS, "dummy", WORK / "day.tsv", output / "out", *options, *flags, *more]


def measured(first_days):
    """The stores take turns, day by day. Each figure is a median."""
    figures = {name: [] for name in first_days}
    for turn in range(TIMED_DAYS):
        apart(write_day, 1000 + turn, 10_000)
        for name, first in first_days.items():
            store, output = STORES / name, WORK / "outputs" / name
            before = megabytes(store)
            day = run_once(dummy(store, first + turn, output), output)
            served = json.loads(apart(serve, output / "out"))
            figures[name].append([*day, megabytes(store, output) - before, before, *served])
    return {
        name: [sorted(own)[TIMED_DAYS // 2] for own in zip(*rows, strict=True)]
        for name, rows in figures.items()
    }


def main():
    shutil.rmtree(WORK, ignore_errors=True)
    STORES.mkdir(parents=True)
    small, large, old, young = (
        "Small",
        "20 million features",
        "365 days old",
        "The same, 10 days old",
    )
    apart(live, STORES / old, 365)
    subprocess.run([*FTOPS, "index", "export", STORES / old, WORK / "grown.txt"], check=True)
    seeds = {small: None, large: prepared("index.txt"), young: WORK / "grown.txt"}
    for name, seed in seeds.items():
        run_once(
            dummy(STORES / name, 0, WORK / "seeded", *[f"--feature-index={seed}"] * bool(seed)),
            WORK / "seeded",
        )
        apart(live, STORES / name, 10)
    head = (
        "Index",
        "A day",
        "MB",
        "MB written",
        "MB in the store",
        "To the first row",
        "MB",
        "A row",
    )
    rows = []
    for name, own in measured({small: 10, large: 10, old: 365, young: 10}).items():
        day, memory, written, stored, first, row, held = own
        cells = (
            name,
            seconds(day),
            memory,
            f"{written:.0f}",
            f"{stored:,.0f}",
            seconds(first),
            held,
            seconds(row),
        )
        rows.append(tuple(map(str, cells)))
    rewrite("index", head, rows)
    shutil.rmtree(WORK)


if __name__ == "__main__":
    function, *arguments = sys.argv[1:] or ["main"]
    globals()[function](*arguments)
