"""### From a raw table to a score

One pipeline turns a raw click log into a sparse matrix of numbers and one-hots. The last task
trains a logistic regression on that as it is, and pushes its AUC on the test part.

The recipe may be any that ends in Dummy. Clear the column names if your file has a header.
"""

from airflow.sdk import DAG, task
from example_settings import DEFAULT_ARGS, OUT, config_file, form, rows

from ftops.operators import ApplyOperator, PipelineOperator, SplitOperator, option_param


@task
def train(train_path, test_path):
    """Stands for your own model, and needs only what ftops has installed."""
    import numpy as np
    from scipy import optimize, special, stats

    import ftops

    x, y = ftops.read_instances(train_path)

    def loss(parameters):
        weights, logits = parameters[1:], x @ parameters[1:] + parameters[0]
        errors = special.expit(logits) - (y > 0)
        value = (np.logaddexp(0, logits) - (y > 0) * logits).sum() + weights @ weights
        return value, np.append(errors.sum(), x.T @ errors + 2 * weights)

    weights = optimize.minimize(loss, np.zeros(1 + x.shape[1]), jac=True, method="L-BFGS-B").x[1:]
    x, y = ftops.read_instances(test_path)
    positives, negatives = (x @ weights)[y > 0], (x @ weights)[y <= 0]
    wins = stats.mannwhitneyu(positives, negatives).statistic
    return {"auc": float(wins / len(positives) / len(negatives))}


with DAG(
    "ftops_model_ready",
    doc_md=__doc__,
    tags=["ftops"],
    default_args=DEFAULT_ARGS,
    params=form(
        input=rows("data/raw_clicks.tsv", "Input"),
        names=option_param(
            SplitOperator,
            "names",
            default="label,I1-I13,C1-C26",
            type=["string", "null"],
            title="Column names",
        ),
        label=option_param(SplitOperator, "stratify", default="label", title="Label column"),
        recipe=config_file(PipelineOperator, "configs/recipe-linear.json", "Recipe"),
    ),
) as dag:
    split = SplitOperator(
        task_id="split",
        input_path="{{ params.input }}",
        output_path=f"{OUT}/split",
        names="{{ params.names }}",
        stratify="{{ params.label }}",
    )
    fit = PipelineOperator(
        task_id="prepare_train",
        input_path=split.output["train"],
        output_path=f"{OUT}/train",
        config="{{ params.recipe }}",
    )
    test = ApplyOperator(
        task_id="prepare_test",
        input_path=split.output["test"],
        output_path=f"{OUT}/test",
        model=fit.output["model"],
    )
    train(fit.output["instances"], test.output["instances"])
