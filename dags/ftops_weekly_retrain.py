"""### A weekly retrain on a window of days

Each Monday, this reads the days up to Sunday, which is the run's logical date. It keeps the last
day for testing, fits on the days before it, and applies that model to the last day. Only those
partitions are read. The input may be `dt=` folders, or a Delta Lake or Iceberg table.

The sample data has the 60 days up to the one on which the demo was set up. In Airflow's
backfill form, tick **Override parameters on existing runs**, or the parameters are dropped.
"""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, Param
from airflow.timetables.trigger import CronTriggerTimetable
from example_settings import DEFAULT_ARGS, OUT, PRICE_BINS, form, rows

from ftops.operators import (
    ApplyOperator,
    PipelineOperator,
    SplitOperator,
)

# A manual run may have no logical date, and then takes yesterday.
END = "(dag_run.logical_date or dag_run.run_after - macros.timedelta(days=1)).strftime('%Y-%m-%d')"
LAST_DAY = "{{ " + END + " }}"
FIRST_DAY = "{{ macros.ds_add(" + END + ", 1 - params.days) }}"

with DAG(
    "ftops_weekly_retrain",
    doc_md=__doc__,
    tags=["ftops"],
    schedule=CronTriggerTimetable("0 0 * * 1", timezone="UTC", interval=timedelta(days=1)),
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,
    default_args=DEFAULT_ARGS,
    params=form(
        input=rows("data/lake", "Folder or table, partitioned by dt"),
        days=Param(
            14,
            type="integer",
            minimum=2,
            title="Days in the window",
            description="The last of them is for testing.",
        ),
    ),
) as dag:
    split = SplitOperator(
        task_id="split",
        input_path="{{ params.input }}",
        partitions=f"dt={FIRST_DAY}..{LAST_DAY}",
        output_path=f"{OUT}/split",
        order_by="dt",
        test_from=LAST_DAY,
    )
    dummy = {"target": "clicked", "columns": "user,ad,city,price", "count_threshold": 3}
    fit = PipelineOperator(
        task_id="fit",
        input_path=split.output["train"],
        output_path=f"{OUT}/train",
        config={"steps": [PRICE_BINS, {"dummy": dummy}]},
    )
    ApplyOperator(
        task_id="apply",
        input_path=split.output["test"],
        output_path=f"{OUT}/test",
        model=fit.output["model"],
    )
