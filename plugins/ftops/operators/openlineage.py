"""A task's inputs and outputs, for OpenLineage. Imported only where its provider asks."""

from __future__ import annotations

import os
import re
from typing import Any

from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.providers.openlineage.sqlparser import SQLParser
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import dataset_version_dataset, sql_job

from ftops.artifacts.index_store import split_pin

PLACEHOLDER = re.compile(r"%(\(\w+\))?s\b")  # The parser knows none.


def _dataset(path: str) -> Dataset:
    unpinned, pin = split_pin(path)
    version = dataset_version_dataset.DatasetVersionDatasetFacet(str(pin))
    facets: dict[str, Any] = {} if pin is None else {"version": version}
    scheme, found, rest = unpinned.removeprefix("file://").partition("://")
    if not found:
        return Dataset("file", os.path.realpath(scheme), facets=facets)
    if scheme == "table":
        return Dataset("spark", rest)
    bucket, _, key = rest.partition("/")
    return Dataset(f"{scheme}://{bucket.rpartition('@')[2]}", key, facets=facets)


def lineage(output: Any, read: list[Any], result: dict[str, Any]) -> Any:
    """Outputs are the folders that later tasks read, so that the graph joins up."""
    given = [path for own in read for path in (own if isinstance(own, list) else [own])]
    inputs = [path for path in given if isinstance(path, str) and path[:1] not in ("", "{", "[")]
    values = [*result.values(), *(p for fold in result.get("folds", ()) for p in fold.values())]
    unread = {result.get("manifest"), result.get("report"), *inputs}
    written = [path for path in values if isinstance(path, str) and path not in unread]
    outputs = dict.fromkeys(written or [str(output)])
    datasets = map(_dataset, [*inputs, *result.get("snapshots", ())])
    by_name = {(own.namespace, own.name): own for own in datasets}
    return OperatorLineage(inputs=list(by_name.values()), outputs=list(map(_dataset, outputs)))


def with_query(found: Any, sql: str, hook: Any) -> Any:
    """With the query, and the tables that Airflow's parser finds in it."""
    found.job_facets["sql"] = sql_job.SQLJobFacet(sql)
    if database := hook.get_openlineage_database_info(hook.connection):
        dialect = hook.get_openlineage_database_dialect(hook.connection)
        parser = SQLParser(dialect, hook.get_openlineage_default_schema())
        parsed = parser.generate_openlineage_metadata_from_sql(
            PLACEHOLDER.sub("NULL", sql), hook, database, use_connection=False
        )
        found.inputs += parsed.inputs
    return found
