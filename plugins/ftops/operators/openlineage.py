"""A task's inputs and outputs, for OpenLineage. Imported only where its provider asks."""

from __future__ import annotations

import os
from typing import Any

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import Dataset

from ftops.artifacts.index_store import split_pin


def _dataset(path: str) -> Dataset:
    scheme, found, rest = split_pin(path)[0].removeprefix("file://").partition("://")
    if not found:
        return Dataset("file", os.path.realpath(scheme))
    bucket, _, key = rest.partition("/")
    return Dataset(f"{scheme}://{bucket.rpartition('@')[2]}", key)


def lineage(output: Any, read: list[Any], result: dict[str, Any]) -> Any:
    """Outputs are the folders that later tasks read, so that the graph joins up."""
    inputs = [path for path in read if isinstance(path, str) and path[:1] not in ("", "{")]
    values = [*result.values(), *(p for fold in result.get("folds", ()) for p in fold.values())]
    unread = {result.get("manifest"), result.get("report"), *inputs}
    written = [path for path in values if isinstance(path, str) and path not in unread]
    outputs = dict.fromkeys(written or [str(output)])
    return OperatorLineage(inputs=list(map(_dataset, inputs)), outputs=list(map(_dataset, outputs)))
