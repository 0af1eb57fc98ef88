"""What pandas and Spark note in a Parquet file, without which they read other types back."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ftops.libs import pa, pl

PANDAS, SPARK, SPARK_SCHEMA = (
    b"pandas",
    b"org.apache.spark.",
    b"org.apache.spark.sql.parquet.row.metadata",
)
SPARK_TYPES = {
    "Float64": "double", "Float32": "float", "Int64": "long", "Int32": "integer",
    "String": "string", "Boolean": "boolean", "Datetime": "timestamp_ntz",
}  # fmt: skip


def is_by_spark(schema: Any) -> bool:
    return SPARK_SCHEMA in (schema.metadata or {})


def _noted_index(schema: Any) -> list[Any]:
    return list(json.loads((schema.metadata or {}).get(PANDAS, "{}")).get("index_columns", []))


def index_columns(schema: Any) -> list[str]:
    """The columns that hold pandas' index."""
    unnamed = [name for name in schema.names if name.startswith("__index_level_")]
    return [name for name in _noted_index(schema) if isinstance(name, str)] + unnamed


def named_ranges(schema: Any) -> dict[str, range]:
    """An index of evenly spaced integers, such as most IDs, is in pandas' note and in no column."""
    return {
        own["name"]: range(own["start"], own["stop"], own["step"])
        for own in _noted_index(schema)
        if isinstance(own, dict)
        and isinstance(own["name"], str)
        and own["name"] not in schema.names
    }


def with_range_index(schema: Any, rows: int) -> Any:
    """The schema that the file would have if pandas had stored its named index."""
    for name, labels in named_ranges(schema).items():
        if len(labels) == rows:  # Otherwise another tool has passed on a stale note.
            pandas = json.loads(schema.metadata[PANDAS]) | {"index_columns": [name]}
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            pandas["columns"].append({"name": name, "field_name": name, **types})
            notes = schema.metadata | {PANDAS: json.dumps(pandas)}
            return schema.append(pa.field(name, pa.int64())).with_metadata(notes)
    return schema


def carried(notes: Mapping[bytes, bytes], frame: pl.DataFrame, kept: set[str]) -> dict[str, str]:
    """The input's notes, made true for this output. The `kept` columns have not changed type."""
    found = {}
    if PANDAS in notes:
        pandas = json.loads(notes[PANDAS])
        pandas["columns"] = [own for own in pandas["columns"] if own.get("field_name") in kept]
        index = pandas["index_columns"]
        pandas["index_columns"] = [name for name in index if isinstance(name, str) and name in kept]
        special = any(own["numpy_type"] != own["pandas_type"] for own in pandas["columns"])
        if special or pandas["index_columns"]:
            found[PANDAS.decode()] = json.dumps(pandas | {"column_indexes": []})
    if SPARK_SCHEMA in notes:
        before = {own["name"]: own for own in json.loads(notes[SPARK_SCHEMA])["fields"]}
        fields = [
            before[name] if name in kept and name in before else _spark_field(name, dtype)
            for name, dtype in frame.schema.items()
        ]
        if all(own["type"] for own in fields):
            found |= {k.decode(): text.decode() for k, text in notes.items() if k.startswith(SPARK)}
            found[SPARK_SCHEMA.decode()] = json.dumps({"type": "struct", "fields": fields})
    return found


def _spark_field(name: str, dtype: Any) -> dict[str, Any]:
    type = SPARK_TYPES.get(dtype.base_type().__name__)
    return {"name": name, "type": type, "nullable": True, "metadata": {}}
