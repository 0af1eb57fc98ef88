"""Leaving a task's report with its task instance, for the tab."""

from __future__ import annotations

import time
from typing import Any

from airflow.sdk._shared.secrets_masker import redact
from airflow.sdk.bases.xcom import BaseXCom
from airflow.sdk.execution_time import task_runner

from ftops.errors import InputError
from ftops.jobs.reporting import heading
from ftops.jobs.request import Request
from ftops.operators.links import FIGURES_XCOM, REPORT_XCOM
from ftops.report_model import Report
from ftops.reports.page import TRENDS
from ftops.reports.summary import packed


class TaskReport:
    """Gathers what there is to say, however far the task gets."""

    def __init__(self, title: str, instance: Any) -> None:
        self._report, self._instance, self._began = Report(title=title), instance, time.monotonic()

    def begin(self, request: Request) -> None:
        self._report = heading(request)

    def keep(self, report: Report) -> None:
        self._report = report

    def leave(self, error: BaseException | None = None) -> None:
        report = self._report
        if error and not report.failure:
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            report.failure = f"{kind}{error}".strip(": ")
        # As in the task's log: a connection's or a variable's secret may be in an option.
        report.failure = _redacted(report.failure)
        report.facts = {name: _redacted(text) for name, text in report.facts.items()}
        figures = {**report.figures, "Seconds": round(time.monotonic() - self._began, 2)}
        self._push(REPORT_XCOM, packed(report))
        self._push(FIGURES_XCOM, {name: figures[name] for name in TRENDS if name in figures})

    def _push(self, key: str, value: Any) -> None:
        """Straight into the database, as for Airflow's own links, past any XCom backend."""
        own = self._instance
        if getattr(task_runner, "SUPERVISOR_COMMS", None) is None:
            own.xcom_push(key, value)
            return
        index = -1 if own.map_index is None else own.map_index
        BaseXCom._set_xcom_in_db(
            key, value, dag_id=own.dag_id, task_id=own.task_id, run_id=own.run_id, map_index=index
        )


def _redacted(text: str) -> str:
    return str(redact(text.encode(errors="replace").decode()))
