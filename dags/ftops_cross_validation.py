"""### Cross-validation

For each fold, a pipeline (Impute, Discrete, then Dummy with a cross of the bins) is fitted on
train and applied to test. The number of folds is only known when the DAG runs.
"""

from airflow.sdk import DAG, task
from example_settings import DEFAULT_ARGS, OUT, config_file, form, rows

from ftops.operators import PipelineOperator, SplitOperator, cross_validate, option_param

with DAG(
    "ftops_cross_validation",
    doc_md=__doc__,
    tags=["ftops"],
    default_args=DEFAULT_ARGS,
    params=form(
        input=rows("data/customers.csv", "Input"),
        label=option_param(SplitOperator, "stratify", default="churned", title="Label column"),
        folds=option_param(SplitOperator, "folds", default=3, title="Folds"),
        config=config_file(PipelineOperator, "configs/pipeline.json", "Pipeline config"),
    ),
) as dag:
    split = SplitOperator(
        task_id="split",
        input_path="{{ params.input }}",
        output_path=f"{OUT}/split",
        method="kfold",
        folds="{{ params.folds }}",
        stratify="{{ params.label }}",
    )
    fit, apply = cross_validate(
        split, PipelineOperator, output_path=OUT, config="{{ params.config }}"
    )

    @task
    def pairs(train: list[str], test: list[str]) -> list[list[str]]:
        """Here is where a model would be trained and scored on each pair."""
        return [list(pair) for pair in zip(train, test, strict=True)]

    pairs(fit.output["instances"], apply.output["instances"])
