"""How Airflow's provider manager sees ftops."""

from typing import Any

from ftops.version import __version__


def provider_info() -> dict[str, Any]:
    def option(description: str, default: str | None, example: str) -> dict[str, Any]:
        text = {"description": description, "default": default, "example": example}
        return {**text, "type": "string", "version_added": None}

    options = {
        "engine": option("The engine of tasks that name none: local or spark.", "local", "spark"),
        "spark_conn_id": option(
            "The Spark connection of tasks that name none. Without one, Spark is embedded.",
            None,
            "spark_default",
        ),
    }
    return {
        "package-name": "ftops",
        "name": "ftops",
        "description": "Feature transforms as Airflow operators, on one machine or on Spark.",
        "versions": [__version__],
        "extra-links": ["ftops.operators.links.ReportLink"],
        "config": {"ftops": {"description": "Defaults for ftops tasks.", "options": options}},
    }
