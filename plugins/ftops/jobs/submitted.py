"""A request that crosses to a driver started by spark-submit, and the answer that comes back."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from upath import UPath

from ftops.artifacts.lineage import digest
from ftops.artifacts.manifest import read_manifest
from ftops.artifacts.output import published
from ftops.artifacts.paths import Storage, exists, write_durably
from ftops.errors import DriftError, InputChanged, InputError
from ftops.jobs.catalogue import job_types
from ftops.jobs.execute import execute
from ftops.jobs.request import Request
from ftops.options import RunOptions
from ftops.process import own_the_process

LAUNCHER = "import sys\nfrom ftops.jobs.submitted import main\nmain(sys.argv[1])\n"


def as_json(request: Request) -> str:
    """This holds the storage credentials, so it goes in a private file, never in an argument."""
    fields = {
        "command": request.job.command(),
        "job": request.job.model_dump(),
        "options": request.options.model_dump(),
        "storage": dict(request.storage.options),
    }
    return json.dumps(
        fields | {name: getattr(request, name) for name in ("input", "output", "run")}
    )


def main(path: str) -> None:
    own_the_process()
    fields = json.loads(Path(path).read_text(encoding="utf-8"))
    job, options = job_types()[fields["command"]](**fields["job"]), RunOptions(**fields["options"])
    storage = Storage(fields["storage"])
    request = Request(job, fields["input"], fields["output"], options, storage, fields["run"])
    try:
        execute(request)
    except InputChanged:
        raise
    except InputError as error:
        # The driver exits with 0, as YARN would answer a failure by running it again.
        refusal = {"message": str(error), "report": getattr(error, "report", None)}
        write_durably(_refusal_path(request), json.dumps(refusal).encode())


def _refusal_path(request: Request) -> UPath:
    target = request.storage.path(request.output)
    return target.with_name(f"_{target.name}.{digest(request.run)}.refusal.json")


def answer(request: Request) -> dict[str, Any]:
    """The result of a driver that has exited, or its refusal as an error."""
    if exists(path := _refusal_path(request)):
        refusal = json.loads(path.read_bytes())
        path.unlink()
        if refusal["report"]:
            raise DriftError(refusal["message"], refusal["report"])
        raise InputError(refusal["message"])
    manifest = read_manifest(published(request.storage.path(request.output)))
    if manifest is None or manifest.run != request.run:
        raise InputError(
            f"The Spark driver finished, but its output is not at {request.output}. "
            "In cluster deploy mode, every path must be on storage that Airflow and Spark share."
        )
    return manifest.result
