"""Holding a task to the outputs that the tasks before it wrote, in its own DAG run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from upath import UPath

from ftops.artifacts.index_store import split_pin
from ftops.artifacts.listing import glob_root
from ftops.artifacts.manifest import read_manifest
from ftops.artifacts.output import published
from ftops.artifacts.paths import CLOUDS
from ftops.artifacts.provenance import replaced, target_of
from ftops.io.spark_table import SCHEME
from ftops.jobs.request import Request
from ftops.operators.base import is_ftops_task


def upstream_writers(request: Request, task: Any, instance: Any) -> dict[str, str]:
    """Of the outputs that earlier tasks reported, those that the job reads, each with its writer.

    A path may have come by any way, and may be a part of an output or a folder that holds it.
    """
    reported, writers = list(_reported(task, instance)), {}
    read = [_place(path) for path in _paths_read(request)] if reported else []
    for task_id, target in reported:
        place = _place(target)
        if any(place.startswith(own) or own.startswith(place) for own in read):
            manifest = read_manifest(published(request.storage.path(target)))
            if not manifest or not request.writer.is_of_my_dag_run(manifest):
                raise replaced(target, task_id, manifest)
            writers[str(target)] = manifest.run
    return writers


def _place(path: UPath) -> str:
    """The same under each scheme of one cloud."""
    return f"{CLOUDS.get(path.protocol, path.protocol)}:{path.path.rstrip('/')}/"


def _paths_read(request: Request) -> Iterator[UPath]:
    given = request.input if isinstance(request.input, list | tuple) else [request.input]
    inputs = (own for own in given if isinstance(own, str) and not own.startswith(SCHEME))
    for path in *inputs, *request.job.paths(request.storage.read_json).values():
        yield glob_root(request.storage.path(split_pin(path)[0]))


def _reported(task: Any, instance: Any) -> Iterator[tuple[str, UPath]]:
    earlier = task.get_flat_relatives(upstream=True) if task.has_dag() else ()
    for own in filter(is_ftops_task, earlier):
        pulled = instance.xcom_pull(task_ids=own.task_id, key="manifest")
        for path in filter(None, [pulled] if isinstance(pulled, str) else pulled or ()):
            yield own.task_id, target_of(UPath(path).parent)
