"""One run, from request to published output."""

from __future__ import annotations

import json
import logging
import platform
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any
from uuid import uuid4

from threadpoolctl import threadpool_limits
from upath import UPath

from ftops.artifacts.index_store import split_pin
from ftops.artifacts.listing import glob_root, walk
from ftops.artifacts.manifest import MANIFEST, Manifest
from ftops.artifacts.output import Output, staged
from ftops.artifacts.paths import Folder, contains, exists, remove, write_durably
from ftops.core.dividing import with_room
from ftops.core.step import Transform
from ftops.engines.base import Engine
from ftops.engines.local import LocalEngine
from ftops.engines.progress import Listener, Progress
from ftops.engines.table import Context
from ftops.errors import DriftError, InputError
from ftops.io.finding import InputFiles
from ftops.jobs import routing, transforming
from ftops.jobs.request import Outcome, Request, Workspace
from ftops.libs import np, pl
from ftops.options import Job
from ftops.report_model import Report
from ftops.reports.overview import overview, skipped_lines
from ftops.reports.page import prepare_page, render_page
from ftops.sampling.base import Sampler
from ftops.transforms.pipeline import Pipeline
from ftops.version import __version__

log = logging.getLogger(__name__)

REPORT_PAGE, REPORT_DATA = "report.html", "report.json"


def execute(
    request: Request, listener: Listener | None = None, session: Any = None
) -> dict[str, Any]:
    """Run a job, and return its result. `session` is a Spark session to run it on."""
    storage = request.storage
    target = storage.path(request.output)
    read = {
        name: storage.path(split_pin(p)[0])
        for name, p in request.job.paths(storage.read_json).items()
    }
    request = replace(
        request, job=request.job.loaded(storage.read_json), run=request.run or uuid4().hex
    )
    found = InputFiles.find(storage.path(request.input)) if request.frame is None else None
    if found:
        read["input"] = _overlapping_input(storage.path(request.input), found, target)
    _check_apart(target, read)
    try:
        return _run(request, found, target, Progress(listener), session)
    except InputError:
        if found:
            found.check_unchanged()  # A file that is being written explains any fault in it.
        raise


def _overlapping_input(given: UPath, found: InputFiles, target: UPath) -> UPath:
    """The input's path or, for a pattern, a path that overlaps the target only if it does."""
    if exists(given) or glob_root(given) == given:
        return given
    inside = any(contains(target, file.path) for file in found.files)
    matched = any(PurePosixPath(p.path).match(given.path) for p in (target, *target.parents))
    return target if inside or matched else found.files[0].path


def _check_apart(target: UPath, read: dict[str, UPath]) -> None:
    for name, path in read.items():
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
    request: Request, found: InputFiles | None, target: UPath, progress: Progress, session: Any
) -> dict[str, Any]:
    job, options = request.job, request.options
    versions = {"ftops": __version__, "python": platform.python_version()}
    versions |= {"numpy": np.__version__, "polars": pl.__version__}
    prepare_page()
    refused_report = target.with_name(f"_{target.name}.refused.html")
    # BLAS sums in another order on more threads, and the parts already fill the cores.
    with staged(target) as output, threadpool_limits(1, "blas"):
        with closing(_engine(request, progress, output.scratch, session)) as engine:
            context = Context(
                engine,
                request.storage,
                output.scratch,
                options.seed,
                request.run,
                options.set_aside,
            )
            work = Workspace(options, found or request.frame, context, output.files)
            outcome = with_room(
                lambda own: _perform(job, replace(work, context=own)),
                context,
                lambda: remove(output.files.path),
            )
            versions |= engine.versions()
        if found:
            found.check_unchanged()

        result = _resolved(outcome.result, output)
        result |= {
            "manifest": str(output.final / MANIFEST),
            "report": str(output.final / REPORT_PAGE),
        }
        rows = outcome.written.account()
        report = overview(
            type(job).__name__,
            request.input,
            {**outcome.written.counts, **rows},
            result,
            progress.seconds,
        )
        report.attention += outcome.attention
        report.sections += outcome.sections + skipped_lines(outcome.written.skipped)
        if outcome.refusal:
            report.attention.insert(0, f"{outcome.refusal} The output was not published.")
            write_durably(refused_report, render_page(report, request.run))
            message = f"{outcome.refusal} Nothing was published. See {refused_report}."
            raise DriftError(message, str(refused_report))
        _write_report(report, request.run, output.files)
        manifest = Manifest(
            job=job.command(),
            run=request.run,
            finished=datetime.now(UTC).isoformat(timespec="seconds"),
            # Spark settings can hold secrets, so only their names are kept.
            options=job.model_dump() | options.model_dump() | _spark_names(request),
            inputs={str(file.path): file.size for file in found.files} if found else {},
            parent_model=result["model"] if isinstance(job, transforming.Apply) else None,
            versions=versions,
            rows=rows,
            seconds=report.seconds,
            datasets=outcome.datasets,
            files={name: file.size for name, file in sorted(walk(output.files.path).items())},
            result=result,
        )
        output.files.write(MANIFEST, manifest.model_dump_json(indent=1).encode())
        output.publish()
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


def _spark_names(request: Request) -> dict[str, Any]:
    master = request.options.spark_master
    return {
        "spark_conf": sorted(request.options.spark_conf),
        "spark_master": master and master.partition(";")[0],
    }


def _resolved(result: dict[str, Any], output: Output) -> dict[str, Any]:
    """The result, with each folder as the path that it has once published."""

    def final(folder: Folder) -> str:
        return str(output.final / folder.path.path.removeprefix(output.files.path.path).strip("/"))

    resolved: dict[str, Any] = json.loads(json.dumps(result, default=final))
    return resolved


def _write_report(report: Report, run: str, folder: Folder) -> None:
    folder.write(REPORT_PAGE, render_page(report, run))
    folder.write(REPORT_DATA, report.model_dump_json().encode())
