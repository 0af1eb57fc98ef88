"""YARN and Kubernetes, by a stand-in for spark-submit that starts a real driver elsewhere."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pyspark
import pytest
from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook

from ftops.operators import ScalerOperator
from ftops.operators.spark_settings import is_secret
from tests.operators.support import perform
from tests.servers import S3_SECRET, python_with_only, wait_for
from tests.support import ROOT

pytestmark = [pytest.mark.e2e, pytest.mark.xdist_group("cluster mode")]
MASTERS = {"yarn": "yarn", "k8s": "k8s://https://127.0.0.1:1"}
NEEDED_BY_SPARK_SUBMIT = [
    "spark.kubernetes.container.image.pullSecrets",
    "spark.kubernetes.driver.secretKeyRef.AWS_SECRET_ACCESS_KEY",
    "spark.kubernetes.executor.secrets.lake",
    "spark.kubernetes.authenticate.submission.oauthTokenFile",
    "spark.kubernetes.kerberos.tokenSecret.itemKey",
    "spark.hadoop.fs.s3a.aws.credentials.provider",
    "spark.kerberos.renewal.credentials",
    "spark.security.credentials.hive.enabled",
]
SECRETS = [
    "spark.hadoop.fs.s3a.secret.key",
    "spark.hadoop.fs.s3a.session.token",
    "spark.hadoop.fs.azure.account.key.shop.dfs.core.windows.net",
    "spark.hadoop.fs.azure.sas.logs.shop.blob.core.windows.net",
    "spark.ssl.keyStorePassword",
    "spark.executorEnv.API_TOKEN",
]


@pytest.fixture(scope="module")
def driver_python(tmp_path_factory):
    listed = (ROOT / "docker/executor-requirements.txt").read_text().splitlines()
    needed = [own for own in listed if not own.startswith("#")]
    return python_with_only(tmp_path_factory.mktemp("driver"), [*needed, "pyspark"])


class StandIn:
    def __init__(self, folder, monkeypatch):
        self.folder, self._set = folder, monkeypatch.setenv
        (folder / "shared").mkdir(parents=True)
        script = Path(__file__).with_name("spark_submit_stand_in.py")
        for name in "spark-submit", "yarn":
            (folder / name).write_text(f'#!/bin/sh\nexec {sys.executable} {script} {name} "$@"\n')
            (folder / name).chmod(0o755)
        self._set("PATH", f"{folder}:{os.environ['PATH']}")
        self._set("STAND_IN_FOLDER", str(folder))
        self._set("STAND_IN_SPARK", os.path.dirname(pyspark.__file__))

    def does(self, behaviour, master="yarn", **extra):
        self._set("STAND_IN_DOES", behaviour)
        connection = {"conn_type": "spark", "host": MASTERS[master], "extra": extra}
        self._set("AIRFLOW_CONN_CLUSTER", json.dumps(connection))

    @property
    def calls(self):
        path = self.folder / "calls"
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


@pytest.fixture
def stand_in(bench, monkeypatch, java, driver_python):
    monkeypatch.setenv("STAND_IN_PYTHON", driver_python)
    return StandIn(bench.path("cluster"), monkeypatch)


@pytest.fixture
def options(bench):
    return {
        "task_id": "t",
        "input_path": str(bench.file("x\n1\n3\n")),
        "output_path": str(bench.path()),
        "columns": "x",
        "spark_conn_id": "cluster",
        "spark_conf": {"spark.submit.deployMode": "cluster"},
    }


def test_which_settings_are_secret():
    assert [own for own in NEEDED_BY_SPARK_SUBMIT + SECRETS if is_secret(own)] == SECRETS


def test_a_driver_with_only_the_listed_libraries_and_no_secret_left_behind(
    stand_in, options, s3, monkeypatch
):
    stand_in.does("run", "k8s")
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", s3.connection())
    options["spark_conf"] |= {NEEDED_BY_SPARK_SUBMIT[0]: "registry", SECRETS[-1]: "t0ps3cret"}
    options |= {"output_path": str(s3.bucket / "out"), "storage_conn_id": "lake"}
    assert perform(ScalerOperator(**options))["rows"] == 2
    [call] = stand_in.calls
    assert f"{NEEDED_BY_SPARK_SUBMIT[0]}=registry" in call
    left = [path.read_bytes() for path in stand_in.folder.rglob("*") if path.is_file()]
    assert not any(word in own for own in left for word in (b"t0ps3cret", S3_SECRET.encode()))
    assert [own.name for own in s3.bucket.iterdir()] == ["out"]
    with pytest.raises(HTTPError, match="404"):
        urlopen(call[-1])


def test_a_cleared_task_never_returns_its_earlier_result(stand_in, options):
    stand_in.does("run")
    assert perform(ScalerOperator(**options))["rows"] == 2
    stand_in.does("nothing")
    with pytest.raises(OSError, match="left no answer"):
        perform(ScalerOperator(**options))


def test_a_failed_kubernetes_driver_fails_the_task(stand_in, options, monkeypatch):
    stand_in.does("fail", "k8s")
    with pytest.raises(Exception, match="Kubernetes spark exit code is: 1"):
        perform(ScalerOperator(**options))


def test_a_kill_reaches_yarn(stand_in, options, monkeypatch):
    stand_in.does("hang")
    task, read = ScalerOperator(**options), SparkSubmitHook._process_spark_submit_log

    def killed_after_one_line(hook, lines):
        read(hook, [next(lines)])
        task.on_kill()

    monkeypatch.setattr(SparkSubmitHook, "_process_spark_submit_log", killed_after_one_line)
    with pytest.raises(RuntimeError, match="killed"):
        perform(task)
    assert stand_in.calls[-1] == ["yarn", "application", "-kill", "application_1_7"]


class State:
    """Airflow's store for a task's state, which outlives its worker."""

    def __init__(self, folder):
        self.folder = folder

    def get(self, key):
        return (self.folder / key).read_text() if (self.folder / key).exists() else None

    def set(self, key, value):
        (self.folder / key).write_text(value)

    def delete(self, key):
        (self.folder / key).unlink(missing_ok=True)


@pytest.fixture
def manager(bench, monkeypatch):
    """YARN's and Kubernetes' API. The job runs for as many requests as `running_for` says."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.running_for -= 1
            app, phase = {"state": "RUNNING", "finalStatus": "UNDEFINED"}, "Running"
            if server.running_for < 0:
                app, phase = {"state": "FINISHED", "finalStatus": "SUCCEEDED"}, "Succeeded"
            pod = {"spec": {"containers": []}, "status": {"phase": phase}}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"app": app, **pod}).encode())

        do_DELETE = do_GET

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.running_for, server.address = 1000, f"http://127.0.0.1:{server.server_port}"
    config = {
        "clusters": [{"name": "own", "cluster": {"server": server.address}}],
        "contexts": [{"name": "own", "context": {"cluster": "own"}}],
        "current-context": "own",
    }
    monkeypatch.setenv("AIRFLOW__KUBERNETES_EXECUTOR__IN_CLUSTER", "false")
    monkeypatch.setenv(
        "AIRFLOW__KUBERNETES_EXECUTOR__CONFIG_FILE", str(bench.file(json.dumps(config)))
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


WORKER = """
import json, pathlib, sys
from tests.e2e.test_cluster_mode import ScalerOperator, State, perform
state = State(pathlib.Path(sys.argv[2]))
perform(ScalerOperator(**json.loads(sys.argv[1])), task_state_store=state)
"""


@pytest.mark.parametrize("master", MASTERS)
def test_a_retry_reconnects_after_the_worker_died(bench, stand_in, options, manager, master):
    extra = {"yarn_resourcemanager_webapp_address": manager.address, "namespace": "features"}
    stand_in.does("run", master, **extra)
    (state := State(bench.path("state"))).folder.mkdir()
    command = [sys.executable, "-c", WORKER, json.dumps(options), state.folder]
    with subprocess.Popen(command, cwd=ROOT) as worker:
        wait_for(lambda: state.get("spark_job_id") or worker.poll(), "the submission")
        wait_for(lambda: manager.running_for < 1000, "the first look at the job", 10)
        worker.kill()
    manager.running_for = 1
    assert perform(ScalerOperator(**options), task_state_store=state)["rows"] == 2
    assert (len(stand_in.calls), list(state.folder.iterdir())) == (1, [])
