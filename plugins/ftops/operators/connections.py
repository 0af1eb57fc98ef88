"""Airflow connections. Their providers' own hooks say what each means."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from airflow.sdk import BaseHook, conf
from airflow.sdk.exceptions import AirflowNotFoundException

from ftops.artifacts.paths import Storage
from ftops.errors import InputError, quoted


def get_connection(conn_id: str, option: str) -> Any:
    """Given an unknown id, Airflow's hooks carry on with ambient credentials, or on YARN."""
    try:
        return BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        message = f"{option} is {quoted(conn_id)}, but Airflow has no such connection."
        if _may_be_an_outage(conn_id):
            raise ConnectionError(f"{message} Its secrets backend may be down.") from None
        raise InputError(f"{message} Add it under Admin, Connections.") from None


def _may_be_an_outage(conn_id: str) -> bool:
    """Airflow takes any backend's failure for "not found", on the worker and on the API server."""
    from airflow.sdk.exceptions import ErrorType
    from airflow.sdk.execution_time import comms, task_runner

    settings = ("secrets", "backend"), ("workers", "secrets_backend")
    if any(conf.get(*own, fallback=None) for own in settings):
        return True
    if not (supervisor := getattr(task_runner, "SUPERVISOR_COMMS", None)):
        return False
    reply = supervisor.send(comms.GetConnection(conn_id=conn_id))
    return getattr(reply, "error", None) != ErrorType.CONNECTION_NOT_FOUND


def bound[H](hook: type[H], connection: Any) -> type[H]:
    """The hook's class, with no second look-up that could fail and go unnoticed."""
    return type(hook.__name__, (hook,), {"get_connection": staticmethod(lambda _: connection)})


def storage_of(connection: Any) -> Storage:
    """Any other type's extra goes to fsspec as it is."""
    if connection.conn_type not in CLOUDS:
        return Storage(dict(connection.extra_dejson))
    cloud, options = CLOUDS[connection.conn_type]
    try:
        return Storage(options(connection), cloud)
    except ImportError as error:
        raise InputError(
            f"The connection {connection.conn_id} needs {error.name or error}. "
            f"Install ftops with its extra `{cloud}`."
        ) from None


def _s3(connection: Any) -> dict[str, Any]:
    """Plain keys, as Spark's executors have no Airflow to ask."""
    from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook
    from botocore import UNSIGNED

    hook = bound(AwsBaseHook, connection)(connection.conn_id, client_type="s3")
    settings, config = hook.conn_config, dict(connection.extra_dejson.get("config_kwargs") or {})
    client = {"region_name": hook.region_name, "verify": hook.verify}
    options = {
        "endpoint_url": settings.get_service_endpoint_url("s3"),
        "client_kwargs": {name: own for name, own in client.items() if own is not None},
        "config_kwargs": config,
    }
    if hook.config.signature_version is UNSIGNED:
        del config["signature_version"]
        return options | {"anon": True}
    # With none of these, each machine uses its own credentials, and renews them.
    if settings.aws_access_key_id or settings.role_arn or settings.profile_name:
        keys = hook.get_credentials()
        options |= {"key": keys.access_key, "secret": keys.secret_key, "token": keys.token}
    return options


def _gcs(connection: Any) -> dict[str, Any]:
    from airflow.providers.google.cloud.fs.gcs import get_fs

    return dict(get_fs(connection.conn_id).storage_options)


def _azure(connection: Any) -> dict[str, Any]:
    from airflow.providers.microsoft.azure.fs.adls import get_fs
    from airflow.providers.microsoft.azure.hooks.wasb import WasbHook

    if connection.conn_type == "wasb":
        # Only the hook knows every place for a key, and an endpoint with a path.
        client = bound(WasbHook, connection)(connection.conn_id).get_conn()
        if key := getattr(client.credential, "account_key", None):
            account = client.credential.account_name
            text = f"AccountName={account};AccountKey={key};BlobEndpoint={client.url.rstrip('/')}"
            return {"connection_string": text}
    return {"anon": False, **get_fs(connection.conn_id).storage_options}


CLOUDS: dict[str, tuple[str, Callable[[Any], dict[str, Any]]]] = {
    **dict.fromkeys(("aws", "s3"), ("s3", _s3)),
    "google_cloud_platform": ("gcs", _gcs),
    **dict.fromkeys(("wasb", "adls", "azure_data_lake"), ("azure", _azure)),
}
"""By the type of a connection."""
