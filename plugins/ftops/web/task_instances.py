"""What Airflow's own database has on a task: its reports and its history."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from airflow.models import DagRun, TaskInstance
from airflow.models.xcom import XComModel
from sqlalchemy import func, select

from ftops.operators.links import FIGURES_XCOM, REPORT_XCOM, report_url
from ftops.report_model import Report
from ftops.reports.page import TRENDS, PastRun
from ftops.reports.summary import unpacked

HISTORY_RUNS = 30
FAILED = ("failed", "up_for_retry")
WITHOUT_REPORT = {
    "success": "This task instance has no feature report. Only ftops operators leave one.",
    "skipped": "This task was skipped, so it has no feature report.",
    "upstream_failed": "This task did not run, as a task before it failed.",
}
NOT_YET = "This task has not finished. Its report will be here once it has."
UNEXPLAINED = "It ended before it could say why. Its log has the reason."


class Task:
    def __init__(self, session: Any, dag_id: str, task_id: str, map_index: int) -> None:
        self._session, self._dag_id, self._task_id, self._index = (
            session,
            dag_id,
            task_id,
            map_index,
        )
        when = func.coalesce(DagRun.logical_date, DagRun.run_after)
        self._instances = (
            select(TaskInstance.run_id, TaskInstance.state, when)
            .join(TaskInstance.dag_run)
            .where(TaskInstance.dag_id == dag_id, TaskInstance.task_id == task_id)
            .where(TaskInstance.map_index == map_index)
            .order_by(when.desc(), DagRun.id.desc())
        )

    def _xcom(self, run_id: str, key: str) -> Any:
        query = XComModel.get_many(
            run_id=run_id,
            key=key,
            task_ids=self._task_id,
            dag_ids=self._dag_id,
            map_indexes=self._index,
        )
        found = self._session.scalars(query).first()
        return found.value if found else None

    def report(self, run_id: str) -> tuple[Report, bool]:
        """What to show, and whether that is more than the lack of a report."""
        found = self._session.execute(self._instances.where(TaskInstance.run_id == run_id)).first()
        state = found and found[1]
        # A cleared task keeps its XComs until it starts again.
        report = (
            unpacked(self._xcom(run_id, REPORT_XCOM)) if state in ("success", *FAILED) else None
        )
        if state in FAILED:
            report = report or Report(title=self._task_id)
            report.failure = report.failure or UNEXPLAINED
        if report:
            return report, True
        reason = WITHOUT_REPORT.get(state, NOT_YET) if found else "There is no such task instance."
        return Report(title=self._task_id, subtitle=reason), False

    def history(self, shown_run: str) -> list[PastRun]:
        runs = []
        for run_id, state, when in self._session.execute(self._instances.limit(HISTORY_RUNS)).all():
            pieces = self._dag_id, run_id, self._task_id, self._index
            url = report_url(*(quote(str(piece), safe="") for piece in pieces))
            figures = _figures(self._xcom(run_id, FIGURES_XCOM))
            label = f"{when:%Y-%m-%d %H:%M}, {run_id.partition('__')[0]}"
            runs.append(PastRun(label, url, state or "waiting", figures, run_id == shown_run))
        return runs


def _figures(given: object) -> dict[str, float]:
    found = given if isinstance(given, dict) else {}
    return {
        name: value
        for name in TRENDS
        if isinstance(value := found.get(name), int | float) and 0 <= value < 1e18
    }
