import json
import os
import pty
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import dummy, dummy_config, every_transform, lines, mixed_rows

COMMAND = [sys.executable, "-m", "ftops.cli"]


def ftops(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )


def test_a_job_prints_its_result_as_json(bench):
    config = bench.file("\ufeff" + json.dumps({"minmax": [{"colStr": " 1 , 2 "}]}))
    fit = json.loads(
        ftops("scaler", bench.file("0,1,5\n0,3,9\n"), bench.path(), "--config", config).stdout
    )
    for model in ["--model", fit["model"]], [fit["model"]]:
        ran = ftops(
            "apply", *model, bench.file("0\t2\t9\n"), bench.path(), "--no-header", "--sep", "tab"
        )
        assert lines(json.loads(ran.stdout)) == ["0\t0.5\t1.0"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--k", "0"], "k: Input should be greater"),
        (["--k", "1"], "line 2, column 1"),
        (["--kk", "1"], "--k"),
    ],
)
def test_bad_input_exits_2_with_one_message(bench, flags, message):
    ran = ftops("pca", bench.file("1,2\n3,x\n"), bench.path(), *flags)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert message in ran.stderr
    assert "Traceback" not in ran.stderr


def test_help_names_every_option_and_loads_no_numeric_library():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "dummy", "--help"],
        capture_output=True,
        text=True,
    )
    assert all(flag in ran.stdout for flag in ("--neg-sample-rate", "--header / --no-header"))
    assert not any(f" {name}\n" in ran.stderr for name in ("numpy", "polars", "airflow"))


def test_a_terminal_gets_a_progress_bar(bench):
    ours, theirs = pty.openpty()
    arguments = [*COMMAND, "normalizer", bench.file("1,2\n"), bench.path()]
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(arguments, stderr=theirs, stdout=subprocess.DEVNULL, env=environment, check=True)
    assert "━" in os.read(ours, 1 << 16).decode()


def test_index_and_inspect(bench):
    store = bench.path()
    bench.run(dummy(index_store=store), "1,pear\n")
    bench.run(dummy(index_store=store), "1,fig\n")
    assert [line.split()[:3] for line in ftops("index", "log", store).stdout.splitlines()[1:]] == [
        ["2", "2", "1"],
        ["1", "1", "1"],
    ]
    assert ftops("index", "lookup", store, "f1_fig", "0").stdout == "f1_fig:1\nf1_pear:0\n"
    assert ftops("index", "lookup", f"{store}@1", "f1_fig").returncode == 1
    assert ftops("index", "export", store).stdout == "f1_pear:0\nf1_fig:1\n"
    assert "Index growth" in ftops("inspect", store).stdout
    fit = bench.run(every_transform()["pipeline"], mixed_rows())
    assert "Step 2, Discrete: Bins" in ftops("inspect", fit["instances"]).stdout
    assert "Greatest" in ftops("inspect", shutil.copytree(fit["model"], bench.path())).stdout
    assert ftops("inspect", Path(__file__).parent).returncode == 2


CELL = "|".join(map(str, range(1, 3000)))
PAST_A_LIMIT = {
    "line": ("normalizer", lambda: "9" * (40 << 20), [], "more than 16 MB"),
    "columns": ("normalizer", lambda: "1," * 200_000 + "1\n", [], "the limit is 50,000"),
    "range": ("normalizer", lambda: "1 1:1\n", ["--columns", "0-999999999"], "at most 1,000,000"),
    "filling": ("quantile", lambda: "1 900000:1\n", [], "the limit is 2,000"),
    "bins": (
        "discrete",
        lambda: "1\n",
        ["--config", '{"feature": [{"id": 0, "discreteType": "equVal", "numBin": 1e9}]}'],
        "numBin",
    ),
    "features": (
        "dummy",
        lambda: f"1,{CELL},{CELL},{CELL}\n",
        ["--config", json.dumps(dummy_config([], ["f1_f2_f3"]))],
        "100,000 features",
    ),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_caps_on_memory_and_work(bench, limit):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    job, data, flags, message = PAST_A_LIMIT[limit]
    environment = {**os.environ, "POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    ran = ftops(job, bench.file(data()), bench.path(), *flags, preexec_fn=cap, env=environment)
    assert (ran.returncode, message in ran.stderr) == (2, True), ran.stderr


def test_a_job_imports_no_other_transform(bench):
    command = [sys.executable, "-v", *COMMAND[1:], "scaler", bench.file("0,1\n0,2\n"), bench.path()]
    ran = subprocess.run([*command, "--columns", "1"], capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"import 'ftops\.transforms\.(\w+)", ran.stderr))
    assert "scaler" in loaded
    assert not loaded & {"categories", "derive", "pca"}
