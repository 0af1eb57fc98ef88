import inspect
import json
import subprocess
import sys

import pytest
from airflow.sdk import DAG, TaskGroup
from airflow.sdk.exceptions import AirflowFailException

import ftops
from ftops import operators
from ftops.jobs.catalogue import job_types
from ftops.operators import (
    ApplyOperator,
    DummyEncodeOperator,
    PCAOperator,
    PipelineOperator,
    ScalerOperator,
)
from ftops.operators.base import RESULT_KEYS, FtopsOperator
from ftops.operators.generated import JobOperator
from ftops.options import RunOptions
from tests.operators.support import perform
from tests.support import dummy_config, every_transform, lines, manifest, mixed_rows, text

OPERATORS = {
    kind.command: kind
    for name in operators.__all__
    if hasattr(kind := getattr(operators, name), "command")
}
PATHS = {"input_path": "in", "output_path": "out"}
CONFIG = {"minmax": [{"colStr": "1"}]}


def parameters(kind):
    return set(inspect.signature(kind.__init__).parameters) - {"self", "kwargs"}


@pytest.mark.parametrize("command", job_types())
def test_an_operator_takes_and_templates_exactly_its_jobs_options(command):
    shared = {*RunOptions.model_fields, *PATHS, "spark_conn_id", "storage_conn_id"}
    shared |= {"sql", "sql_parameters", "sql_conn_id"}
    kind = OPERATORS[command]
    assert (parameters(kind), parameters(JobOperator) | parameters(FtopsOperator)) == (
        set(job_types()[command].model_fields),
        shared,
    )
    assert set(kind.template_fields) == parameters(kind) | shared


@pytest.mark.parametrize("name", every_transform())
@pytest.mark.parametrize("native", [False, True])
def test_every_option_can_come_from_a_template(bench, name, native):
    job, path = every_transform()[name], bench.file(mixed_rows(50))
    given = json.loads(job.model_dump_json(exclude_defaults=True))
    given |= {
        "input_path": str(path),
        "output_path": str(bench.path()),
        "header": False,
        "seed": 4,
        "sep": None,
    }
    with DAG("dag", render_template_as_native_obj=native):
        operator = OPERATORS[name](
            task_id="fit", **{key: f"{{{{ given.{key} }}}}" for key in given}
        )
    result = perform(operator, given=given)
    assert text(result) == text(bench.run(job, path, seed=4))
    assert set(result) <= {*operator.result_keys, *RESULT_KEYS}
    assert manifest(result)["run"] == "dag/run/fit"


def test_native_rendering_may_turn_a_column_list_into_a_tuple(bench):
    with DAG("dag", render_template_as_native_obj=True):
        operator = PCAOperator(
            task_id="pca",
            input_path=bench.file("7,1,0\n8,3,0\n"),
            output_path=bench.path(),
            columns="1,2",
            k="1",
        )
    assert lines(perform(operator)) == ["7,-1.0", "8,1.0"]


def test_a_misspelt_key_fails_when_the_dag_is_parsed():
    with DAG("dag"):
        fit = DummyEncodeOperator(task_id="fit", config=dummy_config(), **PATHS)
        with pytest.raises(KeyError, match='Did you mean "featureIndexs"'):
            fit.output["featureIndexes"]
        mapped = ScalerOperator.partial(task_id="mapped", config=CONFIG, output_path="out").expand(
            input_path=["a"]
        )
        with pytest.raises(KeyError, match='Did you mean "model"'):
            ApplyOperator(task_id="apply", model=mapped.output["modle"], **PATHS)
        with pytest.raises(ftops.InputError, match='Did you mean "colStr"'):
            ScalerOperator(
                task_id="scale", config={"minmax": [{"colSt": "{{ params.x }}"}]}, **PATHS
            )


@pytest.mark.parametrize(("index", "map_index"), [("{{ none }}", -1), ("", -1), (None, 0)])
def test_an_artifact_that_resolves_to_none_fails_the_task(index, map_index):
    operator = DummyEncodeOperator(
        task_id="day2", config=dummy_config(), feature_index=index, **PATHS
    )
    with pytest.raises(AirflowFailException, match="feature_index resolved to None"):
        perform(operator, map_index)


@pytest.mark.parametrize("option", ["spark_conn_id", "storage_conn_id"])
def test_an_unknown_connection_fails(option):
    with pytest.raises(AirflowFailException, match=f'{option} is "nope", but Airflow has no such'):
        perform(ScalerOperator(task_id="scale", config=CONFIG, **PATHS, **{option: "nope"}))


def test_the_deployment_sets_the_default_engine_and_connection(bench, monkeypatch):
    monkeypatch.setenv("AIRFLOW__FTOPS__ENGINE", "spark")
    monkeypatch.setenv("AIRFLOW__FTOPS__SPARK_CONN_ID", "house")
    paths = {"input_path": bench.file("1,2\n"), "output_path": bench.path()}
    with pytest.raises(AirflowFailException, match='"house"'):
        perform(ScalerOperator(task_id="scale", config=CONFIG, **paths))
    assert (
        perform(ScalerOperator(task_id="scale", config=CONFIG, engine="local", **paths))["rows"]
        == 1
    )


def test_s3_by_connection_and_its_lineage(s3, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", s3.connection())
    (s3.bucket / "in.csv").write_text("1,2\n")
    bucket = str(s3.bucket).rstrip("/")
    operator = ScalerOperator(
        task_id="scale",
        config=CONFIG,
        input_path=f"{bucket}/in.csv",
        output_path=f"{bucket}/out",
        storage_conn_id="lake",
    )
    result = perform(operator)
    lineage = operator.get_openlineage_facets_on_complete(None)
    assert [(one.namespace, one.name) for one in lineage.inputs] == [(bucket, "in.csv")]
    assert [f"{one.namespace}/{one.name}" for one in lineage.outputs] == [
        result["data"],
        result["model"],
    ]


def test_importing_the_operators_loads_no_numeric_library():
    code = "import sys, airflow.sdk; old = set(sys.modules); import ftops.operators"
    code += "; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "polars", "pyarrow", "scipy", "pyspark", "fastapi"} & set(loaded)


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        (ScalerOperator, {"minmax": [{"colStr": "1", "min": "{{ params.x }}"}, {"colSt": "2"}]}),
        (PipelineOperator, {"steps": [{"pca": {"k": "{{ params.k }}"}}, {"pca": {"colums": 1}}]}),
        (PipelineOperator, {"steps": [{"pca": {"k": "{{ params.k }}"}}, {"scalar": {}}]}),
    ],
)
def test_a_template_does_not_hide_a_misspelt_key_after_it(kind, config):
    with pytest.raises(ftops.InputError, match="Did you mean"):
        kind(task_id="task", config=config, **PATHS)


def test_a_faulty_expression_stops_the_dag_from_parsing_and_loads_no_numeric_library():
    script = """
import sys
from ftops.operators import PipelineOperator
def task(config):
    steps = [{"derive": {"config": config}}]
    PipelineOperator(task_id="t", input_path="in", output_path="out", config={"steps": steps})
task({"a": "ln({{ params.column }})", "b": "ln(x)"})
assert "polars" not in sys.modules
task({"a": "ln({{ params.column }})", "b": "x - avg(x)"})
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert '"x - avg(x)" for b: "avg" looks past its row' in ran.stderr


def test_default_args_meant_for_other_tasks_do_not_clash_with_a_config(bench):
    paths = {"input_path": bench.file("0,1,2\n0,3,4\n"), "output_path": bench.path()}
    with (
        DAG("dag", default_args={"columns": "2"}),
        TaskGroup("g", default_args={"method": "maxabs"}),
    ):
        long = ScalerOperator(task_id="long", config=CONFIG, **paths)
        short = ScalerOperator(task_id="short", **paths)
        both = ScalerOperator(task_id="both", config=CONFIG, columns="1", **paths)
    assert lines(perform(long)) == ["0,0.0,2", "0,1.0,4"]
    assert lines(perform(short, run_id="next")) == ["0,1,0.5", "0,3,1.0"]
    with pytest.raises(Exception, match="either columns or a config"):
        perform(both)
