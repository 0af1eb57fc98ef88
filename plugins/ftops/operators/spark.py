"""Running a request through an Airflow Spark connection."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ftops.artifacts.output import staged
from ftops.engines.spark import require_pyspark
from ftops.errors import InputError
from ftops.io.query import Query
from ftops.jobs.execute import execute
from ftops.jobs.request import Keep, Request
from ftops.operators.connections import bound, get_connection


def run_on_connection(
    request: Request, conn_id: str, context: Mapping[str, Any], keep: Keep
) -> dict[str, Any]:
    require_pyspark()
    connection = get_connection(conn_id, "spark_conn_id")
    if connection.conn_type == "spark_connect":
        from airflow.providers.apache.spark.hooks.spark_connect import SparkConnectHook

        url = bound(SparkConnectHook, connection)(conn_id).get_connection_url()
        return execute(request.with_options(spark_master=url), keep=keep)
    if connection.conn_type not in ("spark", "yarn", "k8s", "mesos"):
        raise InputError(
            f"The connection {conn_id} has the type {connection.conn_type}. "
            "spark_conn_id needs one of type spark or spark_connect."
        )
    from ftops.operators.spark_submit import submit

    if not isinstance(query := request.input, Query):
        return submit(request, connection, context, keep)
    # The driver has no Airflow connections, so the rows wait for it beside the output.
    with staged(request.storage.path(request.output), request.writer) as unpublished:
        saved = [(str(own.file.path), own.first_row) for own in query.run(unpublished.scratch)]
        return submit(
            replace(request, input=replace(query, saved=saved)), connection, context, keep
        )
