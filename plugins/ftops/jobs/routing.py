"""Running a split or a resampling."""

from __future__ import annotations

from ftops.io.choosing import can_copy_lines, choose_sink
from ftops.io.source import Expectation, Scan, with_span
from ftops.jobs.request import Outcome, Workspace
from ftops.reports.balance import balance
from ftops.sampling.base import Sampler


def route(sampler: Sampler, work: Workspace) -> Outcome:
    source = work.open(Expectation(sampler.header_names(), sampler.column_numbers()))
    with work.leakage_guard():
        sampler.check_leakage(source.lineage)
    keys = [source.schema.key_column(item) for item in sampler.column_items() if item is not None]
    source = source.reading_numbers(keys)
    copies = can_copy_lines(source.style, work.options)
    scan = Scan(source.schema, keys=keys if copies else None, set_aside=work.set_aside)
    table = source.table(work.context, scan)
    table.check_has(keys)
    plan = sampler.plan(with_span(work.sampled(table)), source.lineage)
    sink = choose_sink(source, source.schema, plan.table.schema, work.options)
    outcome, folders = work.write(plan.table, sink, plan.folders, plan)
    outcome.result |= sampler.result(folders)
    classes, before = plan.strata.classes.to_list(), plan.strata.sizes
    outcome.attention, outcome.sections = balance(
        list(plan.folders), classes, before, outcome.written.rows
    )
    return outcome
