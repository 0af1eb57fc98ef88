import json
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import quote

import pytest

from ftops.demo.home import USER, Home
from tests.servers import free_port, need, wait_for

EXTRA_DAG = """
from datetime import datetime
from airflow.sdk import DAG, task
from example_settings import ROOT
from ftops.operators import *

with DAG("forged"):
    @task(multiple_outputs=True)
    def forge(dag_run=None):
        return {"_ftops_report": dag_run.conf["text"], "_ftops_figures": {"Rows out": "<b>"}}
    forge()

class OwnDrop(DropOperator):
    pass

with DAG("subclassed"):
    OwnDrop(
        task_id="drop", columns="{{ params.column }}", input_path=f"{ROOT}/data/customers.csv",
        output_path=f"{ROOT}/out/subclassed",
    ) >> task(lambda: None, task_id="other")()

with DAG("on_s3", default_args={"storage_conn_id": "lake"}):
    paths = {"input_path": "{{ params.root }}/in.csv", "output_path": "{{ params.root }}/out"}
    DummyEncodeOperator(task_id="encode", config=f"{ROOT}/configs/dummy.json", **paths)

with DAG("drifting"):
    fit = DummyEncodeOperator(
        task_id="fit", config=f"{ROOT}/configs/dummy.json",
        input_path=f"{ROOT}/data/clicks/day1.csv", output_path=f"{ROOT}/out/drifting/fit",
    )
    ApplyOperator(
        task_id="apply", model=fit.output["model"], max_unseen_rate=0.01,
        input_path=f"{ROOT}/data/clicks/day2.csv", output_path=f"{ROOT}/out/drifting/apply",
    )

with DAG("one_path", schedule="@daily", start_date=datetime(2025, 1, 1), catchup=False):
    fit = ScalerOperator(
        task_id="fit", columns="price", output_path=f"{ROOT}/out/one_path/fit",
        input_path=ROOT + "/data/lake/dt={{ ds }}/clicks.csv",
    )
    ApplyOperator(
        task_id="apply", model=fit.output["model"], input_path=f"{ROOT}/data/to_predict.csv",
        output_path=ROOT + "/out/one_path/{{ ds }}",
    )

with DAG("mapped", default_args={"columns": "ad"}):
    days = [f"{ROOT}/data/clicks/day{n}.csv" for n in (1, 2)]
    DropOperator.partial(task_id="same", output_path=f"{ROOT}/out/mapped/same").expand(
        input_path=days
    )
    own = DropOperator.partial(
        task_id="own", output_path=ROOT + "/out/mapped/{{ ti.map_index }}"
    ).expand(input_path=days)
    DropOperator(
        task_id="all", input_path=own.output["data"], output_path=f"{ROOT}/out/mapped/all",
        columns="city",
    )

with DAG("endless"):
    NormalizerOperator(
        task_id="normalize", input_path="{{ params.input }}", output_path=f"{ROOT}/out/endless/out",
        engine="spark", spark_conn_id="{{ params.connection }}", parallelism=1,
    )
"""

XCOM_BACKEND = """
from airflow.sdk.bases.xcom import BaseXCom

class WorkersOnly(BaseXCom):
    '''Stands for a backend whose long values the API server cannot reach.'''

    @staticmethod
    def serialize_value(value, **_):
        is_long = isinstance(value, str) and len(value) > 400
        return "elsewhere" if is_long else BaseXCom.serialize_value(value)
"""
AUTH = """
from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager

class NoXComsForGuests(SimpleAuthManager):
    def is_authorized_dag(self, *, user, access_entity=None, **others):
        is_barred = user.username == "guest" and str(access_entity).endswith("XCOM")
        return not is_barred and super().is_authorized_dag(user=user, **others)
"""


class Airflow:
    """A running scheduler and API server, driven through the REST API."""

    def __init__(self, home, port, processes):
        self.home, self.url, self.processes = home, f"http://127.0.0.1:{port}", processes
        self.token = None
        login = {"username": USER, "password": home.password}
        self.token = json.loads(self.fetch("/auth/token", login)[1])["access_token"]

    def fetch(self, path, body=None, method=None, anonymous=False):
        headers = {"Content-Type": "application/json"}
        if self.token and not anonymous:
            headers["Authorization"] = f"Bearer {self.token}"
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.url + quote(path, safe="/?=&"), data, headers, method=method
        )
        try:
            with urllib.request.urlopen(request) as reply:
                return reply.status, reply.read().decode(), reply.headers
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode(), error.headers

    def api(self, path, body=None, method=None):
        status, text, _ = self.fetch(f"/api/v2{path}", body, method)
        assert status < 300, text
        return json.loads(text)

    def unpause(self, dag_id):
        wait_for(lambda: self.fetch(f"/api/v2/dags/{dag_id}")[0] == 200, dag_id)
        self.api(f"/dags/{dag_id}", {"is_paused": False}, "PATCH")

    def trigger(self, dag_id, **conf):
        self.unpause(dag_id)
        return self.api(f"/dags/{dag_id}/dagRuns", {"logical_date": None, "conf": conf})[
            "dag_run_id"
        ]

    def runs(self, dag_id):
        return self.api(f"/dags/{dag_id}/dagRuns?limit=100")["dag_runs"]

    def settled(self, dag_id, at_least=1):
        """The DAG's runs, once all of them have ended."""

        def ended():
            runs = self.runs(dag_id)
            done = all(run["state"] in ("success", "failed") for run in runs)
            return len(runs) >= at_least and done and {run["dag_run_id"]: run for run in runs}

        return wait_for(ended, f"the runs of {dag_id}", 400)

    def finish(self, dag_id, **conf):
        run_id = self.trigger(dag_id, **conf)
        return run_id, self.settled(dag_id)[run_id]["state"]

    def xcom(self, dag_id, run_id, task_id, key="return_value"):
        return self.api(
            f"/dags/{dag_id}/dagRuns/{run_id}/taskInstances/{task_id}/xcomEntries/{key}"
        )["value"]


@pytest.fixture(scope="session")
def airflow(postgres, s3_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("airflow")
    events = {
        "type": "file",
        "log_file_path": str(folder / "logs" / "lineage.jsonl"),
        "append": True,
    }
    settings = {
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": postgres,
        "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
        "AIRFLOW__CORE__DAG_RUN_CONF_OVERRIDES_PARAMS": "true",
        "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(events),
        "AIRFLOW_CONN_LAKE": s3_server.connection(),
        "AIRFLOW_CONN_SUBMIT": json.dumps({"conn_type": "spark", "host": "local[1]"}),
    }
    yield from serving(folder, settings, sys.executable)


@pytest.fixture(scope="module")
def oldest_airflow(tmp_path_factory):
    python = Path(sys.prefix, "oldest/bin/python")
    need(python.exists(), "Airflow 3.2.0 is not installed: `make test-e2e` does that")
    yield from serving(tmp_path_factory.mktemp("oldest"), {}, str(python))


def serving(folder, settings, python):
    modules = Path(tempfile.mkdtemp(dir=folder.parent))
    (modules / "own_xcom.py").write_text(XCOM_BACKEND)
    (modules / "own_auth.py").write_text(AUTH)
    own = {
        "PYTHONPATH": str(modules),
        # No DAG changes, and parsing them again would take a core from the other tests.
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
        "AIRFLOW__CORE__XCOM_BACKEND": "own_xcom.WorkersOnly",
        "AIRFLOW__CORE__AUTH_MANAGER": "own_auth.NoXComsForGuests",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin,guest:viewer",
    }
    home, port = Home(folder, settings | own, python), free_port()
    home.create()
    passwords = dict.fromkeys((USER, "guest"), home.password)
    (folder / "airflow" / "passwords.json").write_text(json.dumps(passwords))
    (folder / "dags" / "extra.py").write_text(EXTRA_DAG)
    with home.serving(port) as processes:
        yield Airflow(home, port, processes)
