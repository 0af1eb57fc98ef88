"""Fitting on a table in memory, with no file written."""

from __future__ import annotations

from contextlib import closing
from typing import Any
from uuid import uuid4

from threadpoolctl import threadpool_limits

from ftops.artifacts.model_file import in_memory
from ftops.artifacts.paths import Storage
from ftops.core import fitting
from ftops.core.chain import Chain
from ftops.core.dividing import with_room
from ftops.core.step import Transform
from ftops.engines.local import LocalEngine
from ftops.engines.progress import Progress
from ftops.engines.table import Context
from ftops.io.frames import open_frame
from ftops.io.source import Scan, with_span
from ftops.monitoring.surveys import add_surveys
from ftops.options import FitOptions
from ftops.sampling.draws import sample
from ftops.transforms.pipeline import Pipeline


def fit_table(job: Transform | Pipeline, data: Any, options: FitOptions, storage: Storage) -> Chain:
    source, steps = open_frame(data).declaring(options), job.loaded(storage.read_json).steps

    def fitted(context: Context) -> Chain:
        table = source.table(context, Scan(source.schema, set_aside=options.set_aside))
        table = with_span(sample(table, options.sample_rate, "input"))
        fit = fitting.fit(steps, table, source.lineage)
        return fit.profiled(
            fit.table.parts.reduce("survey", lambda b: b.ledger.surveys, add_surveys)
        )

    with (
        closing(LocalEngine(Progress(), options.parallelism)) as engine,
        threadpool_limits(1, "blas"),
    ):
        context = Context(engine, storage, None, options.seed, uuid4().hex, options.set_aside)
        return in_memory(with_room(fitted, context, lambda: None))
