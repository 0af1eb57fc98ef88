"""Airflow connections, as what a job needs of them."""

from __future__ import annotations

from typing import Any

from airflow.providers.common.compat.sdk import AirflowNotFoundException
from airflow.sdk import BaseHook

from ftops.errors import InputError, quoted


def get_connection(conn_id: str, option: str) -> Any:
    """Given an unknown id, Airflow's hooks carry on with ambient credentials, or on YARN."""
    try:
        return BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        raise InputError(
            f"{option} is {quoted(conn_id)}, but Airflow has no such connection. "
            "Add it under Admin, Connections."
        ) from None


def storage_options(connection: Any) -> dict[str, Any]:
    """fsspec's options: from an `aws` connection's usual fields, or any other's extra as it is."""
    extra = dict(connection.extra_dejson)
    if connection.conn_type not in ("aws", "s3"):
        return extra
    if extra.get("role_arn"):
        raise InputError(
            f"The connection {connection.conn_id} has a role_arn, and ftops assumes no roles. "
            "Give it keys, or a profile_name whose AWS profile assumes the role."
        )
    client = {key: extra[key] for key in ("region_name", "verify") if key in extra}
    options = {
        "key": connection.login or extra.get("aws_access_key_id"),
        "secret": connection.password or extra.get("aws_secret_access_key"),
        "token": extra.get("aws_session_token"),
        "profile": extra.get("profile_name"),
        "endpoint_url": extra.get("endpoint_url"),
        "config_kwargs": extra.get("config_kwargs"),
        "client_kwargs": client,
    }
    return {name: value for name, value in options.items() if value}
