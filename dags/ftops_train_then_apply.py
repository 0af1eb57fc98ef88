"""### Fit on train, apply to test

A stratified split comes first, and only train is resampled. Scaler and Discrete are fitted on
train; their `model` and `bounds` reach the tasks for test through XCom.
"""

from airflow.sdk import DAG, Param
from example_settings import DEFAULT_ARGS, OUT, form, path, share

from ftops.operators import (
    ApplyOperator,
    DiscreteOperator,
    ResampleOperator,
    ScalerOperator,
    SplitOperator,
)

with DAG(
    "ftops_train_then_apply",
    doc_md=__doc__,
    tags=["ftops"],
    default_args=DEFAULT_ARGS,
    params=form(
        input=path("data/customers.csv", "Input"),
        label=Param("churned", type="string", title="Label column"),
        test_size=share(0.3, "Share of rows to test on"),
        ratio=share(0.5, "Minority / majority in train"),
        scaler_config=path("configs/scaler.json", "Scaler config"),
        discrete_config=path("configs/discrete.json", "Discrete config"),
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
