"""### Fit on train, apply to test

A stratified split comes first, and only train is resampled. Scaler and Discrete are fitted on
train; their `model` and `bounds` reach the tasks for test through XCom.
"""

from airflow.sdk import DAG
from example_settings import DEFAULT_ARGS, OUT, config_file, form, rows

from ftops.operators import (
    ApplyOperator,
    DiscreteOperator,
    ResampleOperator,
    ScalerOperator,
    SplitOperator,
    option_param,
)

with DAG(
    "ftops_train_then_apply",
    doc_md=__doc__,
    tags=["ftops"],
    default_args=DEFAULT_ARGS,
    params=form(
        input=rows("data/customers.csv", "Input"),
        label=option_param(
            ResampleOperator, "label_column", default="churned", title="Label column"
        ),
        test_size=option_param(
            SplitOperator, "test_size", default=0.3, title="Share of rows to test on"
        ),
        ratio=option_param(
            ResampleOperator, "ratio", default=0.5, title="Minority / majority in train"
        ),
        scaler_config=config_file(ScalerOperator, "configs/scaler.json", "Scaler config"),
        discrete_config=config_file(DiscreteOperator, "configs/discrete.json", "Discrete config"),
    ),
) as dag:
    split = SplitOperator(
        task_id="split",
        input_path="{{ params.input }}",
        output_path=f"{OUT}/split",
        stratify="{{ params.label }}",
        test_size="{{ params.test_size }}",
    )
    balance = ResampleOperator(
        task_id="balance_train",
        input_path=split.output["train"],
        output_path=f"{OUT}/balanced",
        label_column="{{ params.label }}",
        ratio="{{ params.ratio }}",
    )

    scaler = ScalerOperator(
        task_id="scale_train",
        input_path=balance.output["data"],
        output_path=f"{OUT}/scaled_train",
        config="{{ params.scaler_config }}",
    )
    ApplyOperator(
        task_id="scale_test",
        input_path=split.output["test"],
        output_path=f"{OUT}/scaled_test",
        model=scaler.output["model"],
    )

    discrete = DiscreteOperator(
        task_id="bin_train",
        input_path=balance.output["data"],
        output_path=f"{OUT}/binned_train",
        config="{{ params.discrete_config }}",
    )
    DiscreteOperator(
        task_id="bin_test",
        input_path=split.output["test"],
        output_path=f"{OUT}/binned_test",
        bounds=discrete.output["bounds"],
    )
