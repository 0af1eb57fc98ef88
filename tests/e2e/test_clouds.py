"""GCS and Azure Blob work as S3 does."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import deltalake
import polars as pl
import pytest
from airflow.sdk import Connection, ObjectStoragePath

import ftops
from ftops.artifacts.paths import create_once
from ftops.errors import InputChanged
from ftops.io.lake.delta_storage import delta_options
from ftops.jobs import request
from ftops.operators import ApplyOperator, CategorifyOperator
from ftops.operators.connections import storage_of
from tests.clouds import AZURE_KEY
from tests.operators.support import perform
from tests.support import copy_of, lines, scaler

pytestmark = [pytest.mark.e2e, pytest.mark.xdist_group("clouds")]


@pytest.fixture(params=["azure", "gcs"])
def cloud(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def bucket(cloud):
    return cloud.new_bucket()


def test_fit_replace_and_apply_by_connection(bench, cloud, bucket, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(cloud.connection))
    for name in "in/dt=1/a.csv", "in/dt=2/a.csv", "in/dt=20/a.csv", "in2/a.csv", "out2/other":
        bucket.fs.pipe_file((bucket / name).path, f"n,x\n1,{len(name)}\n2,0\n".encode())
    cloud.authorizations.clear()
    for run_id in "first", "second":
        task = CategorifyOperator(
            task_id="fit",
            input_path=ObjectStoragePath(str(bucket / "in"), conn_id="lake"),
            output_path=str(bucket / "out"),
            index_store=str(bucket / "store"),
            partitions="dt=1..2",
            columns="x",
        )
        fit = perform(task, run_id=run_id, logical_date=datetime(2027, 1, 1, tzinfo=UTC))
    assert (fit["rows"], fit["indexVersion"], "/run-2-" in fit["data"]) == (4, 1, True)
    paths = {"input_path": str(bucket / "in2"), "output_path": bench.path()}
    task = ApplyOperator(
        task_id="apply", model=str(bucket / "out"), storage_conn_id="lake", **paths
    )
    assert lines(perform(task)) == ["n,x", "1,1", "2,2"]
    assert set(cloud.authorizations) <= {None, "Bearer dummy-token"}
    assert cloud.authorizations.count(None) <= 5, "only the requests for a token have none"
    assert len(bucket.fs.ls((bucket / "out").path)) == 2


def test_a_create_is_atomic_and_racing_runs_share_one_index(bench, cloud, bucket):
    assert [create_once(bucket / "once", own) for own in (b"a", b"b")] == [True, False]
    job = ftops.Categorify(columns="x", index_store=str(bucket / "store"))

    def day(number):
        rows = pl.DataFrame({"x": [f"v{number}", "all"]})
        result = ftops.run(job, rows, bench.path(), storage_options=cloud.options)
        return pl.read_parquet(result["data"])["x"].to_list()

    with ThreadPoolExecutor(4) as pool:
        own, shared = zip(*pool.map(day, range(4)), strict=True)
    assert (len(set(shared)), sorted({*own, *shared})) == (1, [2, 3, 4, 5, 6])
    compacted = ftops.run(
        ftops.CompactIndex(unused_days=1),
        bucket / "store",
        bucket / "new",
        storage_options=cloud.options,
    )
    assert compacted["numFeatures"] == 5


def test_an_input_that_changes_but_keeps_its_size_is_noticed(bench, cloud, bucket, monkeypatch):
    path, write = bucket / "in.csv", request.write_table
    bucket.fs.pipe_file(path.path, b"0,1\n0,2\n")

    def overwritten(*arguments):
        bucket.fs.pipe_file(path.path, b"0,5\n0,6\n")
        return write(*arguments)

    monkeypatch.setattr(request, "write_table", overwritten)
    with pytest.raises(InputChanged):
        ftops.run(scaler(), path, bench.path(), storage_options=cloud.options)


def test_a_connection_can_travel_to_an_executor(cloud, bucket, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(cloud.connection))
    bucket.fs.pipe_file((bucket / "a").path, b"rows")
    storage = pickle.loads(pickle.dumps(storage_of(Connection.get("lake"))))
    assert storage.path(bucket / "a").read_bytes() == b"rows"


def test_an_azure_login_is_the_account(monkeypatch):
    for fields in {"password": AZURE_KEY}, {"extra": {"sas_token": "sig=dummy"}}:
        connection = {"conn_type": "wasb", "login": "shop", **fields}
        monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(connection))
        client = storage_of(Connection.get("lake")).path("abfs://c/a").fs.service_client
        assert client.url.startswith("https://shop.blob.core.windows.net")  # No request is made.


def test_delta_lake_on_azure(bench, azure):
    bucket, rows = azure.new_bucket(), pl.DataFrame({"x": [1, 2, 3]})
    deltalake.write_deltalake(table := bench.path(), rows)
    deltalake.DeltaTable(table).delete("x = 2")
    bucket.fs.put(str(table), (bucket / "t").path, recursive=True)
    assert copy_of(bench, bucket / "t", storage_options=azure.options)[0]["x"].to_pylist() == [1, 3]


def test_deltalake_is_given_the_token_and_the_endpoint_of_gcs(gcs, monkeypatch):
    """The emulator lacks the XML API by which deltalake would go on."""
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(gcs.connection))
    options = delta_options(storage_of(Connection.get("lake")).path("gs://b/t"))
    assert options["google_base_url"].startswith("http://127.0.0.1:")
    gcs.authorizations.clear()
    with suppress(deltalake.exceptions.DeltaError, OSError):
        deltalake.DeltaTable("gs://b/t", storage_options=options | {"max_retries": "0"})
    assert set(gcs.authorizations) == {"Bearer dummy-token"}
