"""The Python API."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ftops.artifacts.model_file import in_memory
from ftops.artifacts.paths import Storage
from ftops.core.step import Transform
from ftops.errors import InputError
from ftops.io.frames import open_frame
from ftops.io.locating import is_path
from ftops.io.spark_table import is_spark_frame
from ftops.jobs import instances
from ftops.jobs.execute import execute
from ftops.jobs.in_memory import fit_source
from ftops.jobs.request import Request
from ftops.jobs.serving import Model
from ftops.jobs.transforming import Apply
from ftops.options import FitOptions, Job, RunOptions
from ftops.transforms import read_chain
from ftops.transforms.pipeline import Pipeline

if TYPE_CHECKING:
    from ftops.advice.plan import ModelType

Location = str | os.PathLike[str]


def run(
    job: Job,
    input_path: Location | Any,
    output_path: Location,
    *,
    spark_session: Any = None,
    storage_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Run a job, and return its result: paths and a few counts.

    The input is a path, a list of paths, a table in memory or a Spark DataFrame.
    `options` are those that every job takes, such as `engine`, `sep` and `sample_rate`.
    A `spark_session` is used and left running. `storage_options` go to fsspec.
    """
    if not isinstance(job, Job):
        raise InputError(f"run takes a job, such as ftops.Scaler(config=…), not {job!r}.")
    given: Any = str(input_path) if is_path(input_path) else input_path
    if spark_session is None and is_spark_frame(given):
        spark_session = given.sparkSession
    if spark_session is not None:
        options.setdefault("engine", "spark")
    storage = Storage(storage_options or {})
    request = Request(job, given, str(output_path), RunOptions(**options), storage)
    return execute(request, session=spark_session)


def fit(
    job: Transform | Pipeline,
    data: Any,
    *,
    storage_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Model:
    """Fit a transform or a pipeline on a table in memory. It writes no file.

    `options` are `types`, `missing`, `seed`, `sample_rate`, `on_bad_rows` and `parallelism`.
    """
    if not isinstance(job, Transform | Pipeline):
        raise InputError(f"fit takes a transform or a pipeline, not {type(job).__name__}.")
    storage = Storage(storage_options or {})
    return Model(fit_source(job, open_frame(data), FitOptions(**options), storage).chain)


def apply(
    model: Location, input_path: Location | Any, output_path: Location, **options: Any
) -> dict[str, Any]:
    """Replay a saved model on files. Takes `inverse`, `max_psi` and `max_unseen_rate` as well."""
    own = {name: options.pop(name) for name in Apply.model_fields if name in options}
    return run(Apply(model=str(model), **own), input_path, output_path, **options)


def load(model: Location, *, storage_options: Mapping[str, Any] | None = None) -> Model:
    """Open a saved model, to transform frames and rows in memory."""
    return Model(in_memory(read_chain(Storage(storage_options or {}).path(model))))


def suggest(
    input: Location | Any,
    *,
    label_column: str | int,
    model_type: ModelType = "linear",
    storage_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """A pipeline config for files or a table, for `linear`, `trees` or `embeddings`.

    `options` say how to read the input, such as `sep` and `names`. The reasons are logged.
    """
    from ftops.jobs.suggesting import Suggest, suggestion

    wish = Suggest(label_column=str(label_column), model_type=model_type)
    found = suggestion(wish, input, options, Storage(storage_options or {}))
    logging.getLogger(__name__).info("%s", "\n".join(found.reasons))
    return found.config


def read_instances(
    path: Location | Sequence[Location],
    num_features: int | None = None,
    *,
    storage_options: Mapping[str, Any] | None = None,
) -> tuple[Any, Any]:
    """Dummy's `instances` as a SciPy CSR matrix, as wide as their index, and the targets."""
    paths = [path] if isinstance(path, str) or not isinstance(path, Sequence) else path
    return instances.read_instances(
        list(map(str, paths)), num_features, Storage(storage_options or {})
    )
