"""Serving a task instance's report to users who may read that DAG's XComs."""

from __future__ import annotations

import re

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.utils.session import create_session
from fastapi import Depends, FastAPI, Response

from ftops.reports.page import CONTENT_SECURITY_POLICY, render_untrusted
from ftops.web.task_instances import Task

HEADERS = {
    # With no scripts allowed, the same origin only lets a link to another run carry the login.
    "Content-Security-Policy": f"{CONTENT_SECURITY_POLICY}; form-action 'none'; "
    "frame-ancestors 'self'; sandbox allow-same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

app = FastAPI(openapi_url=None)


@app.get(
    "/report/{dag_id}/{run_id}/{task_id}/{map_index}",
    dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.XCOM))],
)
def report(dag_id: str, run_id: str, task_id: str, map_index: str) -> Response:
    # For a task that is not mapped, the UI leaves {MAP_INDEX} as it is.
    index = int(map_index) if re.fullmatch(r"[0-9]{1,9}", map_index) else -1
    with create_session() as session:
        task = Task(session, dag_id, task_id, index)
        (found, is_one), history = task.report(run_id), task.history(run_id)
    return Response(render_untrusted(found, history), 200 if is_one else 404, HEADERS, "text/html")
