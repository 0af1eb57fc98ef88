"""Fitting and applying over the folds of a split, by dynamic task mapping."""

from __future__ import annotations

import os
from typing import Any

from airflow.sdk import task, task_group

from ftops.operators.base import FtopsOperator, PathOption
from ftops.operators.generated import ApplyOperator, SplitOperator

FIT_AND_APPLY = (
    "engine",
    "parallelism",
    "spark_master",
    "spark_conf",
    "spark_conn_id",
    "storage_conn_id",
    "output_format",
    "output_sep",
    "on_bad_rows",
)


def cross_validate(
    split: SplitOperator,
    operator: type[FtopsOperator],
    *,
    output_path: PathOption,
    group_id: str = "fold",
    **options: Any,
) -> tuple[FtopsOperator, ApplyOperator]:
    """For each fold, fit `operator` with these options on train and apply its model to test.

    Fold n is written to `output_path`/fold-n/train and test. Returns the two tasks; to a later
    task, each of their result keys is a list with a value for every fold.
    """

    # Airflow maps only over what a task returns, not over one key of it.
    @task(task_id=f"{group_id}_paths")
    def paths(result: Any, root: Any) -> list[dict[str, str]]:
        return [
            {
                "train": fold["train"],
                "test": fold["test"],
                "train_output": f"{root.rstrip('/')}/fold-{number}/train",
                "test_output": f"{root.rstrip('/')}/fold-{number}/test",
            }
            for number, fold in enumerate(result.get("folds") or [result])
        ]

    tasks = []

    @task_group(group_id=group_id)
    def fold(train: Any, test: Any, train_output: Any, test_output: Any) -> None:
        fit = operator(task_id="fit", input_path=train, output_path=train_output, **options)
        shared = {name: options[name] for name in FIT_AND_APPLY if name in options}
        model = fit.output["model"]
        apply = ApplyOperator(
            task_id="apply", model=model, input_path=test, output_path=test_output, **shared
        )
        tasks.append((fit, apply))

    root = str(output_path) if isinstance(output_path, os.PathLike) else output_path
    fold.expand_kwargs(paths(split.output, root))
    return tasks[0]
