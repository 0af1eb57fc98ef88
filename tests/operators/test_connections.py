"""What a connection means is its provider's to say. GCS and Azure are in tests/e2e."""

import json

import pytest
from airflow.sdk import DAG, ObjectStoragePath
from airflow.sdk.bases.secrets_backend import BaseSecretsBackend
from airflow.sdk.exceptions import AirflowFailException, ErrorType
from airflow.sdk.execution_time import comms, task_runner

from ftops.operators import ImputeOperator, PipelineOperator, ScalerOperator
from ftops.operators.connections import get_connection
from ftops.operators.rendering import without_connections
from tests.operators.support import perform
from tests.support import lines

KEYS = {"login": "dummy", "password": "dummy"}


@pytest.fixture
def scale(s3, monkeypatch):
    """Gives the Authorization headers of the job's requests."""
    (s3.bucket / "in.csv").write_text("x\n1\n3\n")
    # Should the connection's endpoint be lost, requests still stay on loopback.
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")

    def scale(extra, **fields):
        connection = {"conn_type": "aws", "extra": {"region_name": "us-east-1", **extra}, **fields}
        monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(connection))
        s3.reset()
        paths = {"input_path": s3.bucket / "in.csv", "output_path": s3.bucket / "out"}
        task = ScalerOperator(task_id="t", columns="x", storage_conn_id="lake", **paths)
        assert perform(task)["rows"] == 2
        return s3.authorizations

    return scale


def test_the_endpoint_of_one_service(s3, scale):
    assert scale({"service_config": {"s3": {"endpoint_url": s3.endpoint}}}, **KEYS)


def test_a_role_is_assumed(s3, scale):
    endpoints = {name: {"endpoint_url": s3.endpoint} for name in ("s3", "sts")}
    role = "arn:aws:iam::123456789012:role/features"
    sts, *others = scale({"role_arn": role, "service_config": endpoints}, **KEYS)
    assert "Credential=dummy/" in sts
    assert all("Credential=ASIA" in own for own in others)


def test_unsigned_access(s3, scale):
    s3.trusts_anyone = True
    extra = {"endpoint_url": s3.endpoint, "config_kwargs": {"signature_version": "unsigned"}}
    assert set(scale(extra, **KEYS)) == {None}


def test_a_connection_is_for_its_own_cloud_alone(s3, bench, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", s3.connection())
    paths = {"input_path": "memory://in.csv", "output_path": bench.path()}
    with pytest.raises(AirflowFailException, match="is for s3, and not for memory"):
        perform(ScalerOperator(task_id="t", columns="x", storage_conn_id="lake", **paths))


def test_an_object_storage_path_brings_its_connection_from_any_depth(s3, bench, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", s3.connection())
    store = ObjectStoragePath(str(s3.bucket / "store"), conn_id="lake")
    steps = [{"categorify": {"columns": "x", "index_store": "{{ store }}"}}]
    with DAG("dag", render_template_as_native_obj=True):
        task = PipelineOperator(
            task_id="t", config={"steps": steps}, input_path="{{ rows }}", output_path=bench.path()
        )
    result = perform(task, store=store, rows=[ObjectStoragePath(bench.file("x\n1\n2\n"))])
    assert result["index"] == f"{s3.bucket / 'store'}@1"


@pytest.mark.parametrize(
    "value", ["00", "1.10", "{{ code }}", "0{{ zero }}", "{{ zero }}{{ zero }}"]
)
def test_native_rendering_leaves_text_as_it_is(bench, value):
    filling = {"feature": [{"id": "1", "missingValue": value}]}
    with DAG("dag", render_template_as_native_obj=True):
        paths = {"input_path": bench.file("1,a\n2,\n"), "output_path": bench.path()}
        task = ImputeOperator(task_id="t", config=filling, header=False, **paths)
    assert lines(perform(task, code="00", zero=0))[1] == f"2,{'1.10' if value == '1.10' else '00'}"


class DownBackend(BaseSecretsBackend):
    def get_connection(self, conn_id, **_):
        raise ConnectionError


def test_an_outage_of_the_secrets_backend_is_retried(monkeypatch):
    monkeypatch.setenv("AIRFLOW__SECRETS__BACKEND", f"{__name__}.DownBackend")
    with pytest.raises(ConnectionError, match="secrets backend may be down"):
        get_connection("lake", "storage_conn_id")


@pytest.mark.parametrize(
    ("error", "raised"),
    [(ErrorType.API_SERVER_ERROR, ConnectionError), (ErrorType.CONNECTION_NOT_FOUND, ValueError)],
)
def test_so_is_one_of_the_api_server(monkeypatch, error, raised):
    class Supervisor:
        def send(self, message):
            return comms.ErrorResponse(error=error)

    monkeypatch.setattr(task_runner, "SUPERVISOR_COMMS", Supervisor(), raising=False)
    with pytest.raises(raised, match="no such connection"):
        get_connection("lake", "storage_conn_id")


@pytest.mark.parametrize("native", [False, True])
def test_a_value_that_a_task_is_mapped_over_is_no_template(native):
    text, bound = "{{ 6 * 7 }}", {"a": "{{ 6 * 7 }}"}
    with DAG("dag", render_template_as_native_obj=native):
        task = ScalerOperator(task_id="t", sql="select 1", sql_parameters=bound, output_path="o")
    for value in text, task.sql_parameters:
        assert task.render_template(value, {}, None, {id(value)}) == value


def test_a_user_in_a_url_is_no_connection():
    paths, conn_ids = ["sftp://me@host/a", "abfs://box@shop.dfs.core.windows.net/a"], set()
    assert (without_connections(paths, conn_ids), conn_ids) == (paths, set())
