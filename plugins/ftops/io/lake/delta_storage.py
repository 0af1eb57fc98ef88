"""deltalake has its own storage client, which must reach what fsspec's does."""

from __future__ import annotations

from typing import Any

from fsspec.asyn import sync
from upath import UPath

from ftops.artifacts.paths import CLOUDS, is_local
from ftops.errors import InputError


def delta_options(path: UPath) -> dict[str, str] | None:
    if is_local(path):
        return None
    if (cloud := CLOUDS.get(path.protocol)) is None:
        raise InputError(f"ftops reads Delta Lake from a disk, S3, GCS or Azure, but not {path}.")
    options = {"s3": _s3, "gcs": _gcs, "azure": _azure}[cloud](path.fs, path.drive)
    return {name: value for name, value in options.items() if value}


def _gcs(fs: Any, bucket: str) -> dict[str, Any]:
    options = {"google_base_url": fs.base.removesuffix("/storage/v1/"), "allow_http": "true"}
    fs.credentials.apply(headers := dict[str, str]())
    token = headers.get("authorization", "").removeprefix("Bearer ")
    return options | {"google_bearer_token": token, "google_skip_signature": str(not token).lower()}


def _azure(fs: Any, container: str) -> dict[str, Any]:
    client = fs.service_client
    endpoint, _, signature = client.url.partition("?")
    key = getattr(client.credential, "account_key", None)
    options = {
        "azure_storage_account_name": client.account_name,
        "azure_storage_endpoint": endpoint.rstrip("/"),
        "azure_storage_account_key": key,
        "azure_storage_sas_token": signature,
        "allow_http": "true",
    }
    if key or signature or not client.credential:
        return options | {"azure_skip_signature": str(not (key or signature)).lower()}
    token = sync(fs.loop, client.credential.get_token, "https://storage.azure.com/.default")
    return options | {"azure_storage_token": token.token}


def _s3(fs: Any, bucket: str) -> dict[str, Any]:
    """From the client that s3fs has made, so that a profile or a role counts too."""
    client = fs.s3
    endpoint, region = client.meta.endpoint_url, client.meta.region_name
    if endpoint.endswith(".amazonaws.com"):  # s3fs follows a redirect to the bucket's region.
        region = fs.call_s3("head_bucket", Bucket=bucket).get("BucketRegion", region)
        endpoint = None
    options = {
        "aws_endpoint_url": endpoint,
        "aws_region": region if region != "aws-global" else "us-east-1",
        "aws_allow_http": "true",
    }
    if (credentials := client._request_signer._credentials) is None or fs.anon:
        return options | {"aws_skip_signature": "true"}
    keys = sync(fs.loop, credentials.get_frozen_credentials)
    return options | {
        "aws_access_key_id": keys.access_key,
        "aws_secret_access_key": keys.secret_key,
        "aws_session_token": keys.token,
    }
