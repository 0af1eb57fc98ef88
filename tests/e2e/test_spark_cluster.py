"""Operators against a standalone cluster and Spark Connect, on executors that lack ftops."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import mock

import psutil
import pytest
from airflow.sdk.exceptions import AirflowFailException
from pyspark.sql import SparkSession
from pyspark.sql.utils import is_remote

import ftops
from ftops.engines.spark.engine import DRIVER_KEYS_SETTING
from ftops.io import parts
from ftops.operators import DummyEncodeOperator, NormalizerOperator, PipelineOperator
from tests.engines.spark_tables import check_spark_tables
from tests.operators.support import perform
from tests.servers import python_with_only, wait_for
from tests.support import ROOT, content, dummy, dummy_config, every_transform, mixed_rows

pytestmark = [pytest.mark.e2e, pytest.mark.xdist_group("cluster")]
DRIVER_LIBRARIES = [
    "click",
    "isal",
    "jinja2",
    "polars",
    "pydantic",
    "threadpoolctl",
    "universal-pathlib",
]


@pytest.fixture
def submit(cluster, monkeypatch):
    monkeypatch.setenv(
        "AIRFLOW_CONN_CLUSTER", json.dumps({"conn_type": "spark", "host": cluster.url})
    )
    monkeypatch.setenv("PYSPARK_PYTHON", cluster.python)
    return {"task_id": "job", "spark_conn_id": "cluster"}


def test_spark_connect(bench, cluster, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 32_000)
    path, job = bench.file(mixed_rows()), every_transform()["pipeline"]
    with cluster.connect_server() as port:
        connection = {"conn_type": "spark_connect", "host": "127.0.0.1", "port": port}
        monkeypatch.setenv("AIRFLOW_CONN_CONNECT", json.dumps(connection))
        for driver_keys in 10**6, 1:
            operator = PipelineOperator(
                task_id="job",
                config=job.model_dump()["config"],
                input_path=path,
                output_path=bench.path(),
                spark_conn_id="connect",
                spark_conf={DRIVER_KEYS_SETTING: driver_keys, "spark.sql.shuffle.partitions": 2},
            )
            assert content(perform(operator)) == content(bench.run(job, path))
        with mock.patch.dict(os.environ):
            session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
            check_spark_tables(bench, session)
            session.stop()
        client = python_with_only(bench.path(), ["pyspark-client", *DRIVER_LIBRARIES])
        flags = "--columns", "1", "--spark-master", f"sc://127.0.0.1:{port}"
        command = [client, "-m", "ftops.cli", "scaler", path, bench.path(), *flags]
        environment = os.environ | {"PYTHONPATH": str(ROOT / "plugins")}
        assert json.loads(subprocess.check_output(command, env=environment))["rows"] == 400
    assert not is_remote(), "later jobs of this process could not start Spark"


def test_a_large_vocabulary_by_spark_submit_keeps_secrets_off_the_command_line(
    bench, submit, monkeypatch
):
    path = bench.file("".join(f"1,v{n * 7919 % 700_001},hot\n" for n in range(700_000)))
    conf = {
        DRIVER_KEYS_SETTING: 1000,
        "spark.sql.shuffle.partitions": 4,
        "spark.my.token": "t0ps3cret",
    }
    paths = {"input_path": path, "output_path": bench.path()}
    commands, start = [], subprocess.Popen.__init__

    def recorded(process, command, **options):
        commands.append(" ".join(command))
        start(process, command, **options)

    with monkeypatch.context() as patch:
        patch.setattr(subprocess.Popen, "__init__", recorded)
        result = perform(
            DummyEncodeOperator(
                config=dummy_config(["f1", "f2"]), spark_conf=conf, **paths, **submit
            )
        )
    assert content(result) == content(bench.run(dummy(["f1", "f2"]), path))
    assert "t0ps3cret" not in "".join(commands)
    assert "spark.ftops.driverKeys" in "".join(commands)


def test_bad_input_comes_back_from_the_driver_as_its_message(bench, submit):
    operator = NormalizerOperator(
        input_path=bench.file("1,2\n3,x\n"), output_path=bench.path(), **submit
    )
    with pytest.raises(AirflowFailException, match='line 2, column 1: "x" is not a number'):
        perform(operator)


def test_a_worker_killed_mid_job_changes_nothing(bench, cluster, submit):
    (folder := bench.path()).mkdir()
    (folder / "0").write_text("".join(f"{n},0.5\n" for n in range(900_000)))
    for number in range(1, 40):
        os.link(folder / "0", folder / str(number))
    target = bench.path()
    operator = NormalizerOperator(input_path=folder, output_path=target, **submit)

    def python_workers(worker):
        with suppress(psutil.NoSuchProcess):
            return [p for p in psutil.Process(worker.pid).children(True) if "python" in p.name()]

    with ThreadPoolExecutor() as pool:
        running = pool.submit(perform, operator)
        victim = cluster.workers[0]
        wait_for(
            lambda: python_workers(victim) and list(bench.folder.glob(".out*/files/data/*")),
            "parts",
        )
        for process in [psutil.Process(victim.pid), *psutil.Process(victim.pid).children(True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert not running.done()
        result = running.result()
    assert cluster.status()["aliveworkers"] == 1
    assert content(result) == content(bench.run(ftops.Normalizer(), folder))
