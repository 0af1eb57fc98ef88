"""### Prediction data, on each new index

Runs whenever `ftops_daily_dummy` announces a version of the index, and encodes prediction data
pinned to that version, with the bins that the index remembers. A manual run takes the store's
newest.
"""

from airflow.sdk import DAG, task
from example_settings import (
    CLICK_INDEX,
    DEFAULT_ARGS,
    OUT,
    PRICE_BINS,
    ROOT,
    config_file,
    form,
    rows,
)

from ftops.operators import DummyEncodeOperator, PipelineOperator, option_param

with DAG(
    "ftops_encode_predictions",
    doc_md=__doc__,
    tags=["ftops"],
    schedule=[CLICK_INDEX],
    is_paused_upon_creation=False,  # Or else it would miss every event until someone found it.
    max_active_runs=1,
    default_args=DEFAULT_ARGS,
    params=form(
        input=rows("data/to_predict.csv", "Rows to predict"),
        index_store=option_param(
            DummyEncodeOperator,
            "index_store",
            default=f"{ROOT}/out/click_index",
            title="Index store, for a manual run",
        ),
        config=config_file(DummyEncodeOperator, "configs/daily-dummy.json", "Dummy config"),
    ),
) as dag:

    @task
    def pinned_index(triggering_asset_events=None, params=None) -> str:
        """One run can answer several events, and then the highest version covers them all."""
        events = [event.extra for own in triggering_asset_events.values() for event in own]
        if not events:
            return params["index_store"]
        return max(events, key=lambda event: event["indexVersion"])["index"]

    dummy = {"config": "{{ params.config }}", "feature_index": pinned_index(), "mode": "frozen"}
    PipelineOperator(
        task_id="encode",
        input_path="{{ params.input }}",
        output_path=OUT,
        config={"steps": [PRICE_BINS, {"dummy": dummy}]},
    )
