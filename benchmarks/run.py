"""Time every case beside its peers, and rewrite the tables in docs/performance.md.

Usage: python -m benchmarks.run [PATTERN]. With a pattern, only the matching cases are run again.
This process stays small, as a child's peak memory counts from its parent's.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import interfaces, table
from benchmarks.cases import FROM_CLICKS, IDS, JOBS, RECIPES, cases, published, source
from benchmarks.shapes import DATA

WORK, RESULTS = DATA / "work", DATA / "results.json"
FTOPS = (sys.executable, "-m", "ftops.cli")
MOST_RUNS, ENOUGH_SECONDS = 3, 20


def module(name, *arguments):
    return sys.executable, "-m", f"benchmarks.{name}", *arguments


def prepared(name):
    if not (DATA / name).exists():
        subprocess.run(module("generate", name), check=True)
    return DATA / name


def run_once(command, folder):
    """The seconds that it took, and the most megabytes that any one process held."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with (WORK / "log").open("w") as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((WORK / "log").read_text()[-3000:])
    return time.perf_counter() - began, usage.ru_maxrss // 1024


def measure(commands):
    """The best of a few runs of each. They take turns, so that a slow spell hits them alike."""
    runs = {who: [] for who in commands}
    for _ in range(MOST_RUNS):
        for who, own in runs.items():
            if sum(seconds for seconds, _ in own) < ENOUGH_SECONDS:
                own.append(run_once(commands[who], WORK / who))
    return {
        who: {"seconds": min(own)[0], "megabytes": max(peak for _, peak in own)}
        for who, own in runs.items()
    }


def fitted(command, path):
    subprocess.run([*FTOPS, *command, path, WORK / "fit"], check=True, capture_output=True)
    return WORK / "fit"


def run_case(case):
    path, ours, commands = prepared(case.input), WORK / "ftops" / "out", {}
    fit = fitted(case.fit, path) if case.fit else ""
    command = [word.replace("{fit}", str(fit)) for word in case.command]
    if command:
        start = (
            FTOPS
            if case.interface == "command"
            else module("interfaces", "through", case.interface)
        )
        given = fit if "--inverse" in command else path
        commands["ftops"] = [*start, *command, given, ours]
    for peer in case.peers:
        commands[peer] = module(f"peers.{peer}", case.job, path, WORK / peer / "out")
    figures = measure(commands)
    for peer in case.peers if command else ():
        subprocess.run(module("checks", case.job, peer, ours, WORK / peer / "out"), check=True)
    return figures


def small_things():
    for name, command, job in (
        ("the recipe of logarithms and ids", IDS, "dummy"),
        ("the linear recipe", (*RECIPES["linear"], *FROM_CLICKS[:2]), "dummy"),
        ("Dummy", JOBS["dummy"], "dummy"),
        ("Scaler", JOBS["scaler"], "scaler"),
    ):
        path, sep = prepared(source(job)), "\t" if job == "dummy" else ","
        taken = interfaces.in_fresh_process(interfaces.one_row, fitted(command, path), path, sep)
        yield f"`transform_row`, {name}", taken
    yield "`ftops --help`", measure({"help": [*FTOPS, "--help"]})["help"]["seconds"]
    imports = [interfaces.in_fresh_process(interfaces.operator_import) for _ in range(MOST_RUNS)]
    yield "Importing the operators in a DAG", min(imports)


def main(pattern=""):
    for name in [name for name in os.environ if name.startswith("OPENBLAS_")]:
        del os.environ[name]
    os.environ |= {"AIRFLOW_HOME": str(DATA / "airflow"), "PYSPARK_PYTHON": sys.executable}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run(
        [sys.executable, "-m", "compileall", "-q", Path(__file__).parents[1] / "plugins"],
        check=True,
    )
    results = json.loads(RESULTS.read_text()) if pattern and RESULTS.exists() else {}
    for case in cases() if pattern else published():
        if re.search(pattern, key := case.key):
            shutil.rmtree(WORK, ignore_errors=True)
            results[key] = run_case(case)
            shown = (
                f"{who} {one['seconds']:.2f} s {one['megabytes']} MB"
                for who, one in results[key].items()
            )
            print(f"{key:55}", *shown, sep="  ", flush=True)
            RESULTS.write_text(json.dumps(results))
    if re.search(pattern, "Small things"):
        results["small"] = dict(small_things())
        print(results["small"])
        RESULTS.write_text(json.dumps(results))
    shutil.rmtree(WORK, ignore_errors=True)
    table.publish(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
