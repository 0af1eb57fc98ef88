"""Running a split or a resampling."""

from __future__ import annotations

from ftops.jobs.request import Outcome, Workspace
from ftops.jobs.source import Expectation, with_span
from ftops.reports.balance import balance
from ftops.sampling.base import Sampler


def route(sampler: Sampler, work: Workspace) -> Outcome:
    source = work.open(Expectation(sampler.header_names()))
    with work.leakage_guard():
        sampler.check_leakage(source.lineage)
    keys = [source.schema.key_column(item) for item in sampler.column_items() if item is not None]
    source = source.copying(keys, work.options)
    plan = sampler.plan(with_span(work.table(source)), source.lineage)
    outcome, folders = work.write(source, plan.table, plan.folders, plan=plan)
    outcome.result |= sampler.result(folders)
    classes, before = plan.strata.classes.to_list(), plan.strata.sizes
    outcome.attention, outcome.sections = balance(
        list(plan.folders), classes, before, outcome.written.rows
    )
    return outcome
