"""### Forgetting unused features

Once a month, this writes a new index store without the features that `ftops_daily_dummy` has not
used lately. The old store stays as it is. To move over, carry the model's weights across with the
result's `mapping`, and then give the daily DAG the new store.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG
from example_settings import path

from ftops.operators import CompactIndexOperator, option_param

with DAG(
    "ftops_monthly_compaction",
    doc_md=__doc__,
    tags=["ftops"],
    schedule="0 6 1 * *",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,
    params={
        "index_store": path(
            "out/click_index", "Index store", "The store to read. It is not changed."
        ),
        "output_root": path("out", "Output folder", "The new store gets a folder within it."),
        "unused_days": option_param(
            CompactIndexOperator, "unused_days", default=30, title="Days without use to forget by"
        ),
    },
) as dag:
    CompactIndexOperator(
        task_id="compact",
        input_path="{{ params.index_store }}",
        output_path="{{ params.output_root }}/click_index-{{ dag_run.run_after | ts_nodash }}",
        unused_days="{{ params.unused_days }}",
        retries=1,
    )
