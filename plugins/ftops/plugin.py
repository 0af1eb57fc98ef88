"""The Airflow plugin: a "Feature report" tab on every ftops task instance."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from ftops.operators.links import URL_PREFIX, report_url


class _LazyApp:
    """FastAPI takes seconds to import, and only the API server ever calls this."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        from ftops.web.routes import app

        await app(scope, receive, send)


class FtopsPlugin(AirflowPlugin):
    name = "ftops"

    def __init__(self) -> None:
        self.fastapi_apps = [{"name": "ftops", "app": _LazyApp(), "url_prefix": URL_PREFIX}]
        self.external_views = [
            {
                "name": "Feature report",
                "destination": "task_instance",
                "url_route": "feature_report",
                "href": report_url("{DAG_ID}", "{RUN_ID}", "{TASK_ID}", "{MAP_INDEX}"),
                # A subclass has another name, but it has this option too.
                "applies_to": {"task.template_fields": ["on_bad_rows"]},
            }
        ]
