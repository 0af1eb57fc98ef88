"""### The other numeric transforms

Impute fills the gaps. Quantile, Power and Normalizer each reshape the result, PCA reduces
Power's output, and an inverse brings PCA's columns back.
"""

from airflow.sdk import DAG
from example_settings import DEFAULT_ARGS, OUT, config_file, form, rows

from ftops.operators import (
    ApplyOperator,
    ImputeOperator,
    NormalizerOperator,
    PCAOperator,
    PowerOperator,
    QuantileOperator,
    option_param,
)

with DAG(
    "ftops_numeric_transforms",
    doc_md=__doc__,
    tags=["ftops"],
    default_args={**DEFAULT_ARGS, "columns": "{{ params.columns }}"},
    params=form(
        input=rows("data/customers.csv", "Input"),
        impute_config=config_file(ImputeOperator, "configs/impute.json", "Impute config"),
        columns=option_param(QuantileOperator, "columns", default="1-5", title="Numeric columns"),
        k=option_param(PCAOperator, "k", default=3, title="Components"),
    ),
) as dag:
    filled = ImputeOperator(
        task_id="impute",
        input_path="{{ params.input }}",
        output_path=f"{OUT}/impute",
        config="{{ params.impute_config }}",
    ).output["data"]

    QuantileOperator(
        task_id="quantile", input_path=filled, output_path=f"{OUT}/quantile", distribution="normal"
    )
    NormalizerOperator(task_id="normalizer", input_path=filled, output_path=f"{OUT}/normalizer")
    power = PowerOperator(task_id="power", input_path=filled, output_path=f"{OUT}/power")
    pca = PCAOperator(
        task_id="pca", input_path=power.output["data"], output_path=f"{OUT}/pca", k="{{ params.k }}"
    )
    ApplyOperator(
        task_id="undo_pca",
        input_path=pca.output["data"],
        output_path=f"{OUT}/undo_pca",
        model=pca.output["model"],
        inverse=True,
    )
