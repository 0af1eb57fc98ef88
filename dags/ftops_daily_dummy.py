"""### A daily index

Each run encodes one dated partition and extends a shared index store. Runs may overlap, go
backwards or be cleared: a feature keeps one index for ever. Each run then announces its version
of the index as an asset event.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG, Param
from airflow.timetables.interval import CronDataIntervalTimetable
from example_settings import CLICK_INDEX, DEFAULT_ARGS, form, path, share

from ftops.operators import DummyEncodeOperator

# A manual run may have no logical date, and then `ds` is undefined.
DAY = "{{ params.day or (dag_run.logical_date or dag_run.run_after).strftime('%Y-%m-%d') }}"

with DAG(
    "ftops_daily_dummy",
    doc_md=__doc__,
    tags=["ftops"],
    # With this timetable a run's logical date is the day that has just ended.
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,
    default_args=DEFAULT_ARGS,
    params=form(
        day=Param(None, type=["null", "string"], format="date", title="Day, if not the run's own"),
        input_root=path("data/daily", "Folder of dated partitions"),
        index_store=path("out/click_index", "Index store"),
        config=path("configs/dummy.json", "Dummy config"),
        neg_sample_rate=share(1.0, "Share of negatives to keep"),
        count_threshold=Param(1, type="integer", minimum=1, title="Fewest rows for a feature"),
    ),
) as dag:
    DummyEncodeOperator(
        task_id="encode",
        input_path="{{ params.input_root }}/" + DAY,
        output_path="{{ params.output_root }}/ftops_daily_dummy/" + DAY,
        config="{{ params.config }}",
        index_store="{{ params.index_store }}",
        mode="extend",
        neg_sample_rate="{{ params.neg_sample_rate }}",
        count_threshold="{{ params.count_threshold }}",
        outlets=[CLICK_INDEX],
    )
