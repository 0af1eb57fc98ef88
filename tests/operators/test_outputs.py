"""No task replaces a sibling's output, or reads another run's in place of its own."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowFailException

import ftops
from ftops.artifacts import output
from ftops.jobs import request
from ftops.operators import ApplyOperator, ScalerOperator
from tests.operators.support import perform


@pytest.fixture(params=["disk", "s3"])
def root(request, bench, s3, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", s3.connection())
    return str(bench.path() if request.param == "disk" else s3.bucket / "root")


@pytest.fixture
def scale(bench, root):
    def scale(task_id="fit", rows="x\n1\n3\n"):
        paths = {"input_path": bench.file(rows), "output_path": f"{root}/out"}
        return ScalerOperator(task_id=task_id, columns="x", storage_conn_id="lake", **paths)

    return scale


def test_only_a_retry_or_another_run_replaces_an_output(scale):
    for _ in range(2):
        perform(scale(), map_index=1)
    for task_id, map_index in ("fit", 11), ("other", -1):
        with pytest.raises(AirflowFailException, match=r"output of fit/1, another task.*map_index"):
            perform(scale(task_id), map_index)
    assert perform(scale("other"), run_id="run2")["rows"] == 2


def test_of_two_siblings_that_race_one_fails(scale, monkeypatch):
    together = threading.Barrier(2, timeout=60)
    for kind in output.DiskOutput, output.ObjectOutput:

        def publish(self, publish=kind.publish):
            together.wait()
            publish(self)

        monkeypatch.setattr(kind, "publish", publish)
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(perform, scale(), number) for number in range(2)]
    [error] = filter(None, (own.exception() for own in runs))
    assert "another task of this DAG run" in str(error)


@pytest.fixture
def apply(bench, root, scale):
    def apply(model, fitted):
        with DAG("dag"):
            paths = {"input_path": bench.file("x\n2\n"), "output_path": f"{root}/applied"}
            task = ApplyOperator(task_id="apply", model=model, storage_conn_id="lake", **paths)
            scale() >> task
        return perform(task, xcoms={"fit": fitted})

    return apply


def test_a_model_that_another_run_has_replaced_is_refused(root, scale, apply):
    fitted = perform(scale())
    assert apply(fitted["model"], fitted)["rows"] == 1
    other = perform(scale(rows="x\n7\n9\n"), run_id="run2")
    for model in fitted["model"], f"{root}/out":
        with pytest.raises(AirflowFailException, match="the task fit wrote: dag/run2/fit has"):
            apply(model, fitted)
    assert apply(other["model"], {})["rows"] == 1, "an output that no earlier task reported"


def test_so_is_one_that_is_replaced_while_the_job_runs(bench, root, scale, apply, s3, monkeypatch):
    fitted, write = perform(scale()), request.write_table

    def overtaken(*arguments):
        monkeypatch.setattr(request, "write_table", write)
        job, rows = ftops.Scaler(columns="x"), bench.file("x\n7\n9\n")
        ftops.run(job, rows, f"{root}/out", storage_options=s3.options)
        return write(*arguments)

    monkeypatch.setattr(request, "write_table", overtaken)
    with pytest.raises(AirflowFailException, match="no longer what the task dag/run/fit wrote"):
        apply(fitted["model"], fitted)


@pytest.mark.parametrize("read", ["days", "days/*/data", "days/dt=1/data/part-*"])
def test_so_is_a_folder_that_holds_a_replaced_output(bench, root, read):
    def day():
        paths = {"input_path": bench.file("x,y\n1,1\n3,2\n"), "output_path": f"{root}/days/dt=1"}
        return ScalerOperator(task_id="fit", columns="x", storage_conn_id="lake", **paths)

    fitted = perform(day())
    perform(day(), run_id="run2")
    with DAG("dag"):
        paths = {"input_path": f"{root}/{read}".replace("s3:", "s3a:"), "output_path": bench.path()}
        day() >> (task := ScalerOperator(task_id="t", columns="y", storage_conn_id="lake", **paths))
    with pytest.raises(AirflowFailException, match="dag/run2/fit has replaced it"):
        perform(task, xcoms={"fit": fitted})
