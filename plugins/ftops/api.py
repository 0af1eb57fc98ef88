"""The Python API."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ftops.artifacts.paths import Storage
from ftops.errors import InputError
from ftops.jobs import instances
from ftops.jobs.chain import Chain
from ftops.jobs.execute import execute
from ftops.jobs.request import Request
from ftops.jobs.serving import Model
from ftops.jobs.transforming import Apply
from ftops.options import Job, RunOptions

Location = str | os.PathLike[str]


def run(
    job: Job,
    input_path: Location,
    output_path: Location,
    *,
    spark_session: Any = None,
    storage_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Run a job on files, and return its result: paths and a few counts.

    `options` are those that every job takes, such as `engine`, `sep` and `sample_rate`.
    A `spark_session` is used and left running. `storage_options` go to fsspec.
    """
    if not isinstance(job, Job):
        raise InputError(f"run takes a job, such as ftops.Scaler(config=…), not {job!r}.")
    if spark_session is not None:
        options.setdefault("engine", "spark")
    storage = Storage(storage_options or {})
    request = Request(job, str(input_path), str(output_path), RunOptions(**options), storage)
    return execute(request, session=spark_session)


def apply(
    model: Location, input_path: Location, output_path: Location, **options: Any
) -> dict[str, Any]:
    """Replay a saved model on files. Takes `inverse`, `max_psi` and `max_unseen_rate` as well."""
    own = {name: options.pop(name) for name in Apply.model_fields if name in options}
    return run(Apply(model=str(model), **own), input_path, output_path, **options)


def load(model: Location, *, storage_options: Mapping[str, Any] | None = None) -> Model:
    """Open a saved model, to transform frames and rows in memory."""
    chain = Chain.read(Storage(storage_options or {}).path(model))
    for step in chain.steps:
        step.model.preload()
    return Model(chain)


def read_instances(
    path: Location,
    num_features: int | None = None,
    *,
    storage_options: Mapping[str, Any] | None = None,
) -> tuple[Any, Any]:
    """Dummy's `instances` as a SciPy CSR matrix, as wide as their index, and the targets."""
    return instances.read_instances(str(path), num_features, Storage(storage_options or {}))
