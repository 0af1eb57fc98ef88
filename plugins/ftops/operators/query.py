"""A query on an Airflow connection, as a job's input."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from airflow.sdk.exceptions import AirflowException

from ftops.errors import InputError, quoted
from ftops.io.query import Query
from ftops.operators.connections import get_connection


def sql_hook(conn_id: str) -> Any:
    from airflow.providers.common.sql.hooks.sql import DbApiHook

    connection = get_connection(conn_id, "sql_conn_id")
    try:
        hook = connection.get_hook()
    except AirflowException:
        hook = None
    if not isinstance(hook, DbApiHook):
        raise InputError(
            f"sql_conn_id is {quoted(conn_id)}, of the type {connection.conn_type}, which is no "
            "database that Airflow knows. If it is one, install its provider."
        )
    return hook


def query(sql: Any, parameters: Any, conn_id: str | None) -> Query:
    if not conn_id:
        raise InputError("sql needs sql_conn_id: the Airflow connection to run it on.")
    if not isinstance(sql, str):
        raise InputError(f"sql must be one query, not {quoted(sql)}.")
    if not isinstance(parameters, Mapping | list | tuple | None):
        raise InputError(f"sql_parameters must be a mapping or a list, not {quoted(parameters)}.")
    return Query(sql, parameters, conn_id, sql_hook(conn_id).get_conn)
