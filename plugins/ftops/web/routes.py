"""Serving a task instance's report to users who may read that DAG's XComs."""

from __future__ import annotations

import re
from typing import Any

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.models.connection import Connection
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from fastapi import Depends, FastAPI, Response

from ftops.artifacts.paths import Storage
from ftops.errors import InputError
from ftops.operators.connections import storage_options
from ftops.operators.links import STORAGE_XCOM, run_label
from ftops.reports.page import CONTENT_SECURITY_POLICY, stamp

LARGEST_REPORT = 64 << 20
REPORT_PATH = re.compile(r"(/|s3a?://).*(/report|\.refused)\.html", re.DOTALL)
HEADERS = {
    "Content-Security-Policy": f"{CONTENT_SECURITY_POLICY}; form-action 'none'; "
    "frame-ancestors 'self'; sandbox",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
NO_REPORT = (
    "There is no feature report for this task instance. Either it has not finished, a later run "
    "has replaced its output, or the API server cannot read the storage that it wrote to."
)

app = FastAPI(openapi_url=None)


@app.get(
    "/report/{dag_id}/{run_id}/{task_id}/{map_index}",
    dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.XCOM))],
)
def report(dag_id: str, run_id: str, task_id: str, map_index: str) -> Response:
    # For a task that is not mapped, the UI leaves {MAP_INDEX} as it is.
    index = int(map_index) if re.fullmatch(r"[0-9]{1,9}", map_index) else -1

    def xcom(key: str) -> Any:
        query = XComModel.get_many(
            run_id=run_id, key=key, task_ids=task_id, dag_ids=dag_id, map_indexes=index
        )
        with create_session() as session:
            found = session.scalars(query).first()
            return found.value if found else None

    page = _stamped(xcom("report"), xcom(STORAGE_XCOM), run_label(dag_id, run_id, task_id, index))
    if page is None:
        return Response(NO_REPORT, 404, HEADERS, "text/plain")
    return Response(page, 200, HEADERS, "text/html")


def _stamped(location: object, conn_id: object, run: str) -> bytes | None:
    """The file, only if ftops wrote it as this run's report. An XCom can name anything."""
    if not isinstance(location, str) or not REPORT_PATH.fullmatch(location):
        return None
    try:
        connection = Connection.get_connection_from_secrets(str(conn_id)) if conn_id else None
        path = Storage(storage_options(connection) if connection else {}).path(location)
        if not path.is_file() or path.stat().st_size > LARGEST_REPORT:
            return None
        page = path.read_bytes()
    except (InputError, OSError):
        return None
    return page if page.startswith(stamp(run)) else None
