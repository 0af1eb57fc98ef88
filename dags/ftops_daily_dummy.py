"""### A daily index

Each run encodes one dated partition and extends a shared index store. The first run fits the
price's bins, and all later ones use them. A value gets an index once it has been seen often enough
within a week. Runs may overlap, go backwards or be cleared: a number keeps its meaning, and no day
counts twice. Each run then announces its version of the index as an asset event.

**To backfill**, choose days that have data. Airflow's backfill form drops the parameters unless
**Override parameters on existing runs** is ticked.
"""

from datetime import UTC, datetime
from pathlib import Path

from airflow.sdk import DAG, Param
from airflow.sdk.exceptions import AirflowFailException
from airflow.timetables.interval import CronDataIntervalTimetable
from example_settings import (
    CLICK_INDEX,
    DEFAULT_ARGS,
    PRICE_BINS,
    ROOT,
    config_file,
    form,
    path,
)

from ftops.operators import DummyEncodeOperator, PipelineOperator, option_param

DAY = "{{ day_of(dag_run, params.day) }}"


def sample_days():
    days = sorted(folder.name for folder in Path(ROOT, "data/daily").glob("2*"))
    return f"{days[0]} to {days[-1]}" if days else "none, until `ftops demo` has written some"


def day_of(run, chosen):
    if chosen and run.run_type == "backfill":
        raise AirflowFailException(f"Every date of the backfill would encode {chosen}. Clear Day.")
    # A manual run may have no logical date, and then `ds` is undefined.
    return chosen or (run.logical_date or run.run_after).strftime("%Y-%m-%d")


with DAG(
    "ftops_daily_dummy",
    doc_md=f"{__doc__}\nThe days with data: {sample_days()}.",
    tags=["ftops"],
    # With this timetable a run's logical date is the day that has just ended.
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,
    default_args=DEFAULT_ARGS,
    user_defined_macros={"day_of": day_of},
    params=form(
        day=Param(
            None,
            type=["null", "string"],
            format="date",
            title="Day, if not the run's own",
            description="For a single run. Leave it empty in a backfill.",
        ),
        input_root=path(
            "data/daily",
            "Folder of dated partitions",
            "It has a folder for each day, such as 2027-01-31.",
        ),
        index_store=option_param(
            DummyEncodeOperator,
            "index_store",
            default=f"{ROOT}/out/click_index",
            title="Index store",
        ),
        config=config_file(DummyEncodeOperator, "configs/daily-dummy.json", "Dummy config"),
        neg_sample_rate=option_param(
            DummyEncodeOperator, "neg_sample_rate", default=1.0, title="Share of negatives to keep"
        ),
        count_threshold=option_param(
            DummyEncodeOperator, "count_threshold", default=3, title="Fewest rows for a feature"
        ),
        count_days=option_param(
            DummyEncodeOperator, "count_days", default=7, title="Days in which to count them"
        ),
    ),
) as dag:
    dummy = {
        "config": "{{ params.config }}",
        "index_store": "{{ params.index_store }}",
        "mode": "extend",
        "neg_sample_rate": "{{ params.neg_sample_rate }}",
        "count_threshold": "{{ params.count_threshold }}",
        "count_days": "{{ params.count_days }}",
    }
    PipelineOperator(
        task_id="encode",
        input_path="{{ params.input_root }}/" + DAY,
        output_path="{{ params.output_root }}/ftops_daily_dummy/" + DAY,
        config={"steps": [PRICE_BINS, {"dummy": dummy}]},
        as_of=DAY,
        outlets=[CLICK_INDEX],
    )
