"""One run, from request to published output."""

from __future__ import annotations

import json
import logging
import platform
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from threadpoolctl import threadpool_limits
from upath import UPath

from ftops.artifacts.index_store import split_pin
from ftops.artifacts.listing import walk
from ftops.artifacts.manifest import MANIFEST, Manifest
from ftops.artifacts.output import Output, staged
from ftops.artifacts.paths import Folder, contains, remove, write_durably
from ftops.artifacts.provenance import check_unreplaced
from ftops.core.dividing import with_room
from ftops.core.step import Transform
from ftops.engines.base import Engine
from ftops.engines.local import LocalEngine
from ftops.engines.progress import Listener, Progress
from ftops.engines.table import Context
from ftops.errors import DriftError, InputError
from ftops.io.input import Input
from ftops.io.locating import locate
from ftops.jobs import routing, transforming
from ftops.jobs.catalogue import COMPACTION
from ftops.jobs.reporting import full_report, spark_names
from ftops.jobs.request import Keep, Outcome, Request, Workspace
from ftops.libs import np, pl
from ftops.options import Job
from ftops.reports.page import prepare_page, render_page
from ftops.sampling.base import Sampler
from ftops.transforms.pipeline import Pipeline
from ftops.version import __version__

log = logging.getLogger(__name__)

REPORT_PAGE, REPORT_DATA = "report.html", "report.json"


def execute(
    request: Request,
    listener: Listener | None = None,
    session: Any = None,
    keep: Keep = lambda _: None,
) -> dict[str, Any]:
    """Run a job, and return its result. `session` is a Spark session to run it on.

    `keep` is given the report, which another run may replace on storage at any moment.
    """
    if request.job.command() == COMPACTION:
        from ftops.jobs.compacting import compact

        return compact(replace(request, run=request.run or uuid4().hex))
    storage = request.storage
    target = storage.path(request.output)
    read = {
        name: storage.path(split_pin(p)[0])
        for name, p in request.job.paths(storage.read_json).items()
    }
    request = replace(
        request, job=request.job.loaded(storage.read_json), run=request.run or uuid4().hex
    )
    check_unreplaced(request.writers, storage)
    found = locate(request.input, request.options, storage)
    _check_apart(target, [*read.items(), *(("input", own) for own in found.places(target))])
    try:
        return _run(request, found, target, Progress(listener), session, keep)
    except InputError:
        found.check_unchanged()  # A file that is being written explains any fault in it.
        raise


def _check_apart(target: UPath, read: list[tuple[str, UPath]]) -> None:
    for name, path in read:
        if contains(target, path) or contains(path, target):
            raise InputError(
                f"The output {target} overlaps the job's {name}, {path}. Write to another folder."
            )


def _engine(request: Request, progress: Progress, scratch: Folder, session: Any) -> Engine:
    if request.options.engine == "local":
        return LocalEngine(progress, request.options.parallelism)
    from ftops.engines.spark import start_engine

    return start_engine(request.options, progress, scratch, session)


def _run(
    request: Request, found: Input, target: UPath, progress: Progress, session: Any, keep: Keep
) -> dict[str, Any]:
    job, options = request.job, request.options
    versions = {"ftops": __version__, "python": platform.python_version()}
    versions |= {"numpy": np.__version__, "polars": pl.__version__}
    prepare_page()
    refused_report = target.with_name(f"_{target.name}.refused.html")
    # BLAS sums in another order on more threads, and the parts already fill the cores.
    with staged(target, request.writer) as output, threadpool_limits(1, "blas"):
        with closing(_engine(request, progress, output.scratch, session)) as engine:
            context = Context(
                engine,
                request.storage,
                output.scratch,
                options.seed,
                request.run,
                options.set_aside,
            )
            work = Workspace(options, found, context, output.files)
            outcome = with_room(
                lambda own: _perform(job, replace(work, context=own)),
                context,
                lambda: remove(output.files.path),
            )
            versions |= engine.versions()
        check_unreplaced(request.writers, request.storage)
        found.check_unchanged()

        result, record = _resolved(outcome.result, output), found.record()
        if pinned := [f"{s['table']}@{s['version']}" for s in record.sources if "version" in s]:
            result["snapshots"] = pinned
        result |= {
            "manifest": str(output.final / MANIFEST),
            "report": str(output.final / REPORT_PAGE),
        }
        report = full_report(request, record, outcome, result, progress.seconds)
        if outcome.refusal:
            write_durably(refused_report, render_page(report))
            keep(report)
            message = f"{outcome.refusal} Nothing was published. See {refused_report}."
            raise DriftError(message, str(refused_report))
        output.files.write(REPORT_PAGE, render_page(report))
        output.files.write(REPORT_DATA, report.model_dump_json().encode())
        manifest = Manifest(
            job=job.command(),
            run=request.run,
            finished=datetime.now(UTC).isoformat(timespec="seconds"),
            options=job.model_dump() | options.model_dump() | spark_names(request),
            inputs=record.files,
            sources=record.sources,
            parent_model=result["model"] if isinstance(job, transforming.Apply) else None,
            versions=versions,
            rows=outcome.written.account(),
            seconds=report.seconds,
            datasets=outcome.datasets,
            files={name: file.size for name, file in sorted(walk(output.files.path).items())},
            result=result,
        )
        output.files.write(MANIFEST, manifest.model_dump_json(indent=1).encode())
        output.publish()
    keep(report)
    refused_report.unlink(missing_ok=True)
    log.info("%s wrote %s rows to %s", type(job).__name__, f"{result['rows']:,}", target)
    for warning in report.attention:
        log.warning("%s", warning)
    return result


def _perform(job: Job, work: Workspace) -> Outcome:
    if isinstance(job, Sampler):
        return routing.route(job, work)
    if isinstance(job, transforming.Apply):
        return transforming.apply(job, work)
    assert isinstance(job, Transform | Pipeline)
    return transforming.fit(job, work)


def _resolved(result: dict[str, Any], output: Output) -> dict[str, Any]:
    """The result, with each folder as the path that it has once published."""

    def final(folder: Folder) -> str:
        return str(output.final / folder.path.path.removeprefix(output.files.path.path).strip("/"))

    resolved: dict[str, Any] = json.loads(json.dumps(result, default=final))
    return resolved
