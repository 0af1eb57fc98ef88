"""Whole DAG runs, through Airflow with no server."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from ftops.demo.home import Home
from ftops.demo.run import DAGS
from tests.support import ROOT, index

pytestmark = [pytest.mark.e2e, pytest.mark.xdist_group("airflow")]

FAILING = """
from airflow.sdk import DAG, task
from example_settings import ROOT
from ftops.operators import DummyEncodeOperator

with DAG("failing", default_args={"retries": 3, "retry_delay": 0}) as dag:
    paths = {"config": f"{ROOT}/configs/dummy.json", "output_path": f"{ROOT}/out/failing"}
    nothing = task(lambda: None, task_id="nothing")()
    DummyEncodeOperator(
        task_id="no_index", input_path=f"{ROOT}/data/clicks", feature_index=nothing, **paths
    )
    DummyEncodeOperator(task_id="bad_input", input_path=f"{ROOT}/data/absent.csv", **paths)
"""
READ_XCOMS = """
import json, sys
from airflow.models import DagRun
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session

run_id = DagRun.find(dag_id=sys.argv[1])[0].run_id
with create_session() as session:
    found = session.scalars(XComModel.get_many(run_id=run_id, task_ids=sys.argv[2]))
    print(json.dumps({xcom.key: xcom.value for xcom in found}))
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    ran = subprocess.run(
        [sys.executable, "-m", "ftops.cli", "demo"], cwd=folder, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return Home(folder / "ftops-demo"), ran.stdout


def query(home, sql):
    with closing(sqlite3.connect(home.folder / "airflow" / "airflow.db")) as database:
        return database.execute(sql).fetchall()


def xcoms(home, dag_id, task_id):
    """From the last line of output, as Airflow logs there too."""
    command = [sys.executable, "-c", READ_XCOMS, dag_id, task_id]
    return json.loads(subprocess.check_output(command, env=home.environment).splitlines()[-1])


def test_the_demo_runs_every_example(demo):
    examples = {path.stem for path in (ROOT / "dags").glob("ftops_*.py")}
    assert set(DAGS) == examples
    assert all(f"{dag_id}: success" in demo[1] for dag_id in examples)


def test_each_result_key_is_an_xcom_and_the_index_travels_by_them(demo):
    day1, day2, predict, width = (
        xcoms(demo[0], "ftops_incremental_dummy", task)
        for task in ("day1", "day2", "predict", "model_width")
    )
    assert day1["return_value"].items() <= day1.items()
    assert index(day1).items() < index(day2).items() == index(predict).items()
    assert width["return_value"] == day2["numFeatures"]


def test_the_recipe_trains_a_model_that_beats_chance(demo):
    assert 0.7 < xcoms(demo[0], "ftops_model_ready", "train")["return_value"]["auc"] < 1


def test_cross_validation_maps_over_the_folds(demo):
    pairs = xcoms(demo[0], "ftops_cross_validation", "pairs")["return_value"]
    assert [[path.split("/")[-3:-1] for path in pair] for pair in pairs] == [
        [[f"fold-{n}", "train"], [f"fold-{n}", "test"]] for n in range(3)
    ]


def test_bad_input_and_a_missing_artifact_fail_without_a_retry(demo):
    home = demo[0]
    (home.folder / "dags" / "failing.py").write_text(FAILING)
    home.start("failing", "airflow", "dags", "reserialize").wait()
    home.start("failing", "ftops.demo.dag_runs", str(home.logs / "state"), "{}", "failing").wait()
    tasks = query(
        home, "select task_id, state, try_number from task_instance where dag_id = 'failing'"
    )
    assert sorted(tasks) == [
        ("bad_input", "failed", 1),
        ("no_index", "failed", 1),
        ("nothing", "success", 1),
    ]
    assert "feature_index resolved to None" in (home.logs / "failing.log").read_text()


def test_airflow_lists_the_provider_and_the_plugin_and_ignores_the_source_folder(demo):
    environment = {**demo[0].environment, "AIRFLOW__CORE__PLUGINS_FOLDER": str(ROOT / "plugins")}
    for command in ["providers", "list"], ["plugins"]:
        ran = subprocess.run(
            [sys.executable, "-m", "airflow", *command, "-o", "json"],
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        assert '"ftops"' in ran.stdout
        assert "Failed to" not in ran.stdout + ran.stderr


def test_every_field_of_every_form_has_a_description(demo):
    dags = [
        json.loads(data)["dag"] for (data,) in query(demo[0], "select data from serialized_dag")
    ]
    fields = [field for dag in dags if dag["dag_id"] in DAGS for _, field in dag["params"]]
    assert len(fields) > 40
    assert all(field["description"] for field in fields)
