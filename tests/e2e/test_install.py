"""The wheel, in an environment that does not know the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ftops
from tests.servers import python_with_only, python_without_ftops
from tests.support import ROOT, every_transform, mixed_rows

pytestmark = [pytest.mark.e2e, pytest.mark.xdist_group("install")]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a module in a new environment that has the wheel, and returns what it printed."""
    folder = tmp_path_factory.mktemp("wheel")
    python = python_without_ftops(folder / "python")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    inherited = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}

    def run(*command, **settings):
        environment = inherited | {"AIRFLOW_HOME": str(folder / "airflow"), **settings}
        ran = subprocess.run(
            [python, "-m", *command], cwd=folder, env=environment, capture_output=True, text=True
        )
        return ran.stdout + ran.stderr + f"\nexit {ran.returncode}"

    assert run("pip", "install", "--no-deps", *folder.glob("*.whl")).endswith("exit 0")
    run.folder = folder
    return run


def test_it_carries_the_demo_and_writes_a_report(installed):
    demo = next(installed.folder.glob("python/lib/*/site-packages/ftops/demo"))
    for example in [*ROOT.glob("dags/*.py"), *ROOT.glob("configs/*.json")]:
        assert (demo / example.relative_to(ROOT)).read_bytes() == example.read_bytes()
    installed("ftops.demo.data", "data")
    config = demo / "configs" / "scaler.json"
    shown = installed("ftops.cli", "scaler", "data/customers.csv", "out", "--config", config)
    assert (installed.folder / "out" / "report.html").exists(), shown


def test_airflow_finds_it_once_even_with_the_checkout_as_its_plugins_folder(installed):
    assert "ftops" in installed("airflow", "providers", "list", "-o", "plain")
    folder = {"AIRFLOW__CORE__PLUGINS_FOLDER": str(ROOT / "plugins")}
    shown = installed("airflow", "plugins", "-o", "json", **folder)
    assert shown.count('"source": "ftops==') == 1, shown
    assert "Failed to" not in shown


def test_types_reach_an_editor(installed):
    Path(installed.folder, "dag.py").write_text(
        "from ftops.operators import PCAOperator\n"
        'PCAOperator(task_id="a", input_path="in", output_path="out", k=[2])\n'
    )
    # Checking the libraries that are behind the operators would take a minute.
    Path(installed.folder, "mypy.ini").write_text(
        "[mypy]\nfollow_imports = skip\n[mypy-ftops.*,airflow.sdk.*]\nfollow_imports = normal\n"
    )
    assert 'Argument "k" to "PCAOperator" has incompatible type' in installed("mypy", "dag.py")


def test_every_model_serves_with_only_the_libraries_that_the_manual_lists(bench):
    listed = re.search(r"pip install (isal .*)", (ROOT / "docs/serving.md").read_text())[1]
    python, rows = python_with_only(bench.path(), listed.split()), mixed_rows()
    row = rows[0]
    models = [bench.run(job, rows)["model"] for job in every_transform().values()]
    script = f"import sys, ftops\nfor m in sys.argv[1:]: print(ftops.load(m).transform_row({row}))"
    environment = os.environ | {"PYTHONPATH": str(ROOT / "plugins")}
    served = subprocess.check_output([python, "-c", script, *models], env=environment, text=True)
    assert served.splitlines() == [str(ftops.load(own).transform_row(row)) for own in models]
