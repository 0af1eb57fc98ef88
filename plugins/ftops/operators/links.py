"""The link from a task instance to its report."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from airflow.sdk import BaseOperatorLink, conf

URL_PREFIX = "/ftops"
REPORT_XCOM, FIGURES_XCOM = "_ftops_report", "_ftops_figures"


def run_label(dag_id: str, run_id: str, task_id: str, map_index: int | None) -> str:
    """A task instance, as manifests, store versions and reports record it."""
    mapped = f"/{map_index}" if map_index is not None and map_index >= 0 else ""
    return f"{dag_id}/{run_id}/{task_id}{mapped}"


def report_url(*task_instance: str) -> str:
    base = conf.get("api", "base_url", fallback="") or ""
    return "/".join([f"{base.rstrip('/')}{URL_PREFIX}/report", *task_instance])


class ReportLink(BaseOperatorLink):
    name = "Feature report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        index = -1 if ti_key.map_index is None else ti_key.map_index
        pieces = ti_key.dag_id, ti_key.run_id, ti_key.task_id, index
        return report_url(*(quote(str(piece), safe="") for piece in pieces))
