"""A request that crosses to a driver started by spark-submit, and the answer that comes back."""

from __future__ import annotations

import json
import pickle
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from upath import UPath

from ftops.artifacts.paths import exists, write_durably
from ftops.errors import DriftError, InputChanged, InputError
from ftops.io.query import Query
from ftops.jobs import sealed
from ftops.jobs.catalogue import job_type
from ftops.jobs.execute import execute
from ftops.jobs.request import Keep, Request
from ftops.options import RunOptions
from ftops.process import own_the_process
from ftops.report_model import Report

ANSWER = "answer.json"
LAUNCHER = "import sys\nfrom ftops.jobs.submitted import main\nmain(*sys.argv[1:])\n"


def packed(request: Request) -> bytes:
    """This holds the storage credentials, so it goes in a private file, never in an argument."""
    own = {field.name: getattr(request, field.name) for field in fields(request)}
    own |= {"job": request.job.model_dump(), "options": request.options.model_dump()}
    if isinstance(request.input, Query):
        own["input"] = replace(request.input, connect=None)
    return pickle.dumps((request.job.command(), own))


def _unpacked(content: bytes) -> Request:
    command, own = pickle.loads(content)
    own |= {"job": job_type(command)(**own["job"]), "options": RunOptions(**own["options"])}
    return Request(**own)


def main(path: str, key_address: str | None = None) -> None:
    own_the_process()
    content = Path(path).read_bytes()
    request = _unpacked(sealed.unsealed(content, key_address) if key_address else content)
    reports, said = list[Report](), dict[str, Any]()
    try:
        said["result"] = execute(request, keep=reports.append)
    except InputChanged:
        raise
    except InputError as error:
        # The driver exits with 0, as YARN would answer a failure by running it again.
        said |= {"refusal": str(error), "page": getattr(error, "report", None)}
    said["reports"] = [report.model_dump_json() for report in reports]
    write_durably(beside_output(request, ANSWER), json.dumps(said).encode())
    if key_address:  # The task that would delete it may have died.
        beside_output(request, "key").unlink(missing_ok=True)


def beside_output(request: Request, suffix: str) -> UPath:
    """A file of this attempt. Its name hides it from a job that reads the folder."""
    target = request.storage.path(request.output)
    return target.with_name(f".{target.name}.{request.attempt}.{suffix}")


def answer(request: Request, keep: Keep) -> dict[str, Any]:
    """The result of this attempt's driver, which has exited, or its refusal as an error."""
    if not exists(path := beside_output(request, ANSWER)):
        raise OSError(
            f"The Spark driver has ended, but left no answer beside {request.output}. See its "
            "log. In cluster deploy mode, Airflow and Spark must share the storage of every path."
        )
    said = json.loads(path.read_bytes())
    path.unlink()
    for report in said["reports"]:
        keep(Report.model_validate_json(report))
    if "refusal" in said:
        raise (
            DriftError(said["refusal"], said["page"])
            if said["page"]
            else InputError(said["refusal"])
        )
    return dict(said["result"])
