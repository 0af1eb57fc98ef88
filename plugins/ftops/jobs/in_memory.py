"""Fitting on a table in memory, with no file written."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from uuid import uuid4

from threadpoolctl import threadpool_limits

from ftops.artifacts.model_file import in_memory
from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.core import fitting
from ftops.core.chain import Chain
from ftops.core.dividing import with_room
from ftops.core.recall import recalled, until_current
from ftops.core.step import Transform
from ftops.engines.local import LocalEngine
from ftops.engines.progress import Progress
from ftops.engines.table import Context
from ftops.io.source import Scan, Source, with_span
from ftops.monitoring.surveys import Survey, add_surveys
from ftops.options import FitOptions
from ftops.sampling.draws import sample
from ftops.transforms.pipeline import Pipeline


@dataclass(frozen=True)
class InMemory:
    chain: Chain
    output: list[Batch]
    """The fit's own rows, if they were asked for."""


def fit_source(
    job: Transform | Pipeline,
    source: Source,
    options: FitOptions,
    storage: Storage,
    keeps_output: bool = False,
) -> InMemory:
    source, steps = source.declaring(options), job.loaded(storage.read_json).steps

    def seen(batch: Batch) -> tuple[Mapping[int, Survey], list[Batch]]:
        return batch.ledger.surveys, [batch] * keeps_output

    def fitted(context: Context) -> InMemory:
        own, schema = recalled(steps, source.schema, source.lineage, storage)
        table = source.table(context, Scan(schema, set_aside=options.set_aside))
        table = with_span(sample(table, options.sample_rate, "input"))
        fit = fitting.fit(own, table, source.lineage)
        for remark in fit.remarks:
            logging.getLogger(__name__).warning("%s", remark)
        surveys, output = fit.table.parts.reduce(
            "survey", seen, lambda a, b: (add_surveys(a[0], b[0]), a[1] + b[1])
        )
        return InMemory(in_memory(fit.profiled(surveys)), output)

    with (
        closing(LocalEngine(Progress(), options.parallelism)) as engine,
        threadpool_limits(1, "blas"),
    ):
        context = Context(engine, storage, None, options.seed, uuid4().hex, options.set_aside)
        return until_current(lambda: with_room(fitted, context, lambda: None))
