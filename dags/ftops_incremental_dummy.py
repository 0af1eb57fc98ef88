"""### One index over two days

Day 1 builds a feature index. Day 2 extends it, and every feature of day 1 keeps its number.
Prediction data is encoded with the index frozen, so it adds nothing.
"""

from airflow.sdk import DAG, ObjectStoragePath, task
from example_settings import DEFAULT_ARGS, OUT, config_file, form, rows

from ftops.operators import DummyEncodeOperator, option_param

with DAG(
    "ftops_incremental_dummy",
    doc_md=__doc__,
    tags=["ftops"],
    default_args={**DEFAULT_ARGS, "config": "{{ params.config }}"},
    params=form(
        day1=rows("data/clicks/day1.csv", "Clicks of day 1"),
        day2=rows("data/clicks/day2.csv", "Clicks of day 2"),
        predict=rows("data/clicks/predict.csv", "Rows to predict"),
        config=config_file(DummyEncodeOperator, "configs/dummy.json", "Dummy config"),
        neg_sample_rate=option_param(
            DummyEncodeOperator, "neg_sample_rate", default=1.0, title="Share of negatives to keep"
        ),
        count_threshold=option_param(
            DummyEncodeOperator, "count_threshold", default=1, title="Fewest rows for a feature"
        ),
    ),
) as dag:
    training = {
        "mode": "extend",
        "neg_sample_rate": "{{ params.neg_sample_rate }}",
        "count_threshold": "{{ params.count_threshold }}",
    }
    day1 = DummyEncodeOperator(
        task_id="day1", input_path="{{ params.day1 }}", output_path=f"{OUT}/day1", **training
    )
    day2 = DummyEncodeOperator(
        task_id="day2",
        input_path="{{ params.day2 }}",
        output_path=f"{OUT}/day2",
        feature_index=day1.output["featureIndexs"],
        **training,
    )
    predict = DummyEncodeOperator(
        task_id="predict",
        input_path="{{ params.predict }}",
        output_path=f"{OUT}/predict",
        feature_index=day2.output["featureIndexs"],
        mode="frozen",
    )

    @task
    def model_width(feature_count: str) -> int:
        """The number of weights that a model on these instances needs."""
        return int((ObjectStoragePath(feature_count) / "part-00000.txt").read_text())

    model_width(predict.output["featureCount"])
