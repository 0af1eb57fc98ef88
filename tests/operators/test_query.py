"""Queries, through Airflow's own hooks."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowFailException

from ftops.io import query
from ftops.operators import DropOperator, DummyEncodeOperator, ScalerOperator
from ftops.operators.query import sql_hook
from tests.operators.support import perform
from tests.support import ROOT, manifest, measured

pytestmark = [pytest.mark.e2e, pytest.mark.xdist_group("query")]
SERIES = "from generate_series(1, %(rows)s) n"


@pytest.fixture(autouse=True)
def shop(postgres, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", postgres.replace("postgresql+psycopg2", "postgres"))


@pytest.fixture
def task(bench):
    def task(sql, operator=DropOperator, **options):
        options = {"sql_conn_id": "shop", "columns": "n", **options}
        return operator(task_id="t", sql=sql, output_path=bench.path(), **options)

    return task


def test_types_survive_and_a_column_may_be_null_for_the_first_chunks(task):
    sql = f"""select n, (n / 4.0)::numeric(9, 2) price, n::numeric / 10 ^ (n / 500) as free,
        timestamptz '2027-01-01 05:30+05:30' + n * interval '1 second' as zoned,
        timestamp '2027-01-01 05:30' as plain, date '2027-01-01' as day, 0.1::real as small,
        case when n > 2000 then n end as late, case when n > 2000 then n / 8.0 end as later,
        null::text as never, '00000000-0000-0000-0000-000000000001'::uuid as id,
        '{{"a": 1.10}}'::jsonb as doc, array[n] as list, timetz '05:30+05:30' as clock,
        'NaN'::numeric as nan {SERIES} order by n;"""
    rows = pq.read_table(perform(task(sql, sql_parameters={"rows": 2001}))["data"])
    assert rows["late"].to_pylist() == [None] * 2000 + [2001]
    assert rows.schema.field("price").type == pa.decimal128(9, 2)
    assert rows.to_pylist()[-1] == {
        "price": Decimal("500.25"),
        "free": pytest.approx(0.2001),
        "zoned": datetime(2027, 1, 1, 0, 33, 21, tzinfo=UTC),
        "plain": datetime(2027, 1, 1, 5, 30),
        "day": date(2027, 1, 1),
        "small": pytest.approx(0.1),
        "late": 2001,
        "later": Decimal("250.125"),
        "never": None,
        "id": "00000000-0000-0000-0000-000000000001",
        "doc": '{"a": 1.10}',
        "list": [2001],
        "clock": "05:30:00+05:30",
        "nan": None,
    }


def test_values_are_bound_and_the_manifest_and_lineage_name_the_query(task, bench):
    sql_hook("shop").run("create table notes as select 1 as n")
    (bench.folder / "q.sql").write_text("select n, %(text)s::text as t from {{ table }}")
    text = "'; drop table notes; -- 100%"
    with DAG("d", template_searchpath=str(bench.folder)):
        operator = task("q.sql", sql_parameters={"text": "{{ text }}"})
    result = perform(operator, table="notes", text=text)
    assert pq.read_table(result["data"]).to_pylist() == [{"t": text}]
    sql = "select n, %(text)s::text as t from notes"
    assert manifest(result)["sources"] == [
        {"query": sql, "parameters": {"text": text}, "connection": "shop"}
    ]
    lineage = operator.get_openlineage_facets_on_complete(None)
    assert lineage.job_facets["sql"].query == sql
    assert [own.name for own in lineage.inputs] == ["postgres.public.notes"]


def test_a_fit_of_many_passes_runs_the_query_once(task, monkeypatch):
    runs, run = [], query.Query.run
    monkeypatch.setattr(query.Query, "run", lambda *own: runs.append(1) or run(*own))
    words = "array(select 'w' || w from generate_series(1, 100) w)"
    sql = f"select n, {words} a, {words} b from generate_series(1, 900) n"
    operator = task(sql, DummyEncodeOperator, target="n", columns="a", crosses="a,b")
    assert (perform(operator)["numFeatures"], runs) == (10_100, [1])


@pytest.mark.parametrize(
    ("sql", "options", "message"),
    [
        ("select nothing", {}, '"nothing" does not exist'),
        ("select 1 n, 2 m where false", {}, "no rows"),
        ("select 1 n, 2 n", {}, 'two columns named "n"'),
        ("select 1 / (2000 - n) n, 1 m from generate_series(1, 3000) n", {}, "division by zero"),
        ("select 1 n, 'infinity'::numeric m", {}, "Cast it in the query"),
        ("select 1", {"sql_conn_id": "absent"}, "no such connection"),
        ("select 1", {"sql_conn_id": None}, "needs sql_conn_id"),
        ("select 1", {"input_path": "a.csv"}, "not both"),
        ("select 1", {"partitions": "dt=1"}, "not for a query"),
    ],
)
def test_a_mistake_fails_with_no_retry(task, sql, options, message):
    with pytest.raises(AirflowFailException, match=message):
        perform(task(sql, **options))


def test_a_bad_row_has_its_number_in_the_whole_result(task):
    sql = "select case n when 1500 then 'many' else n::text end n from generate_series(1, 2000) n"
    with pytest.raises(AirflowFailException, match="The query row 1500"):
        perform(task(sql, ScalerOperator))


def test_a_submitted_driver_gets_the_rows(task, java, monkeypatch, bench):
    monkeypatch.setenv(
        "AIRFLOW_CONN_SUBMIT", json.dumps({"conn_type": "spark", "host": "local[1]"})
    )
    operator = task(
        f"select n {SERIES}", ScalerOperator, sql_parameters={"rows": 999}, spark_conn_id="submit"
    )
    assert perform(operator)["rows"] == 999
    assert [own.name for own in bench.folder.iterdir()] == [operator.output_path.rpartition("/")[2]]


LARGE = f"""
import sys
from ftops.operators import ScalerOperator
from tests.operators.support import perform

sql = "select n, (n / 7.0)::numeric(12, 2) price, now() as at, md5(n::text) as id {SERIES}"
options = dict(sql_parameters=dict(rows=5_000_000), sql_conn_id="shop", columns="n,price")
result = perform(ScalerOperator(task_id="t", sql=sql, output_path=sys.argv[1], **options))
print(result["rows"])
"""


def test_five_million_rows_stay_under_a_gigabyte(bench):
    printed, kilobytes = measured("-c", LARGE, bench.path(), cwd=ROOT)
    assert int(printed[-1]) == 5_000_000
    assert kilobytes < 1_000_000


def test_sqlite_and_a_templated_parameter_keeps_its_type(task, bench, monkeypatch):
    lite = {"conn_type": "sqlite", "host": str(bench.path())}
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", json.dumps(lite))
    sql = "select * from (select 1 n, 'a' t union select 2, 'b') where n <= :last and t <> :text"
    operator = task(sql, sql_parameters={"last": "{{ last }}", "text": "{{ last }}0"})
    assert perform(operator, last=1)["rows"] == 1
    with pytest.raises(AirflowFailException, match="no such table"):
        perform(task("select * from absent"))
