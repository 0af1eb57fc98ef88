"""The rows of a query, from any DB-API connection."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import time
from decimal import Decimal
from functools import partial
from importlib import import_module
from typing import Any

from ftops.artifacts.paths import Folder, stat
from ftops.engines.table import Context
from ftops.errors import InputError, quoted
from ftops.io import parts
from ftops.io.arrow import DECIMAL128_DIGITS
from ftops.io.choice import Choice
from ftops.io.parquet.source import RowFile
from ftops.io.snapshot import Fetched, Snapshot
from ftops.io.spool import check_names, spool
from ftops.libs import pa

SHOWN = "The query"
FIRST_ROWS, MOST_CELLS = 100, 500_000  # of one fetch
POSTGRES_TYPES = {
    16: "bool", 20: "int64", 21: "int16", 23: "int32", 25: "string", 700: "float32",
    701: "float64", 1043: "string", 1082: "date32", 1114: "timestamp[us]",
}  # fmt: skip
POSTGRES_ZONED, POSTGRES_NUMERIC = 1184, 1700


@dataclass(frozen=True)
class Query:
    sql: str
    parameters: Mapping[str, Any] | Sequence[Any] | None
    connection: str
    """Its name."""
    connect: Callable[[], Any] | None = field(default=None, repr=False)
    saved: Sequence[tuple[str, int]] = ()
    """Where another process has run it: each file of its rows, and the number of the first."""

    def described(self) -> dict[str, Any]:
        parameters = json.loads(json.dumps(self.parameters, default=str))
        return {"query": self.sql, "parameters": parameters, "connection": self.connection}

    def run(self, scratch: Folder) -> list[RowFile]:
        assert self.connect
        with closing(self.connect()) as connection:
            try:
                stored = spool(self._chunks(connection), scratch, "query", SHOWN)
            except Exception as error:
                if not _is_a_mistake(error, _driver(connection)):
                    raise
                raise InputError(f"The query failed: {error}") from None
        if not stored:
            raise InputError("The query gave no rows.")
        return stored

    def _chunks(self, connection: Any) -> Iterator[Any]:
        is_postgres = _driver(connection).__name__.startswith("psycopg")
        if is_postgres:
            _leave_json_as_text(connection)
        # Only a cursor with a name leaves the rows on the server until they are fetched.
        cursor = connection.cursor("ftops") if is_postgres else connection.cursor()
        cursor.execute(self.sql, *([self.parameters] if self.parameters else []))
        size = FIRST_ROWS
        while rows := cursor.fetchmany(size):
            described = cursor.description
            check_names(names := [str(own[0]) for own in described], SHOWN)
            rows = [row.values() for row in rows] if isinstance(rows[0], Mapping) else rows
            columns = zip(described, zip(*rows, strict=True), strict=True)
            table = pa.table([_column(own, cells, is_postgres) for own, cells in columns], names)
            fitting = len(table) * parts.PART_BYTES // 4 // max(table.nbytes, 1)
            size = max(min(fitting, MOST_CELLS // len(names), 8 * size), 1)
            yield table


def _driver(connection: Any) -> Any:
    return sys.modules[type(connection).__module__.partition(".")[0]]


def _is_a_mistake(error: Exception, driver: Any) -> bool:
    """Whether a retry would only repeat it."""
    names = "ProgrammingError", "DataError", "NotSupportedError"
    kinds = tuple(kind for name in names if (kind := getattr(driver, name, None)))
    return isinstance(error, kinds) or getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR"


def _leave_json_as_text(connection: Any) -> None:
    """Parsing it would round its numbers."""
    if _driver(connection).__name__ == "psycopg":
        import_module("psycopg.types.json").set_json_loads(bytes.decode, connection)
        return
    extras = import_module("psycopg2.extras")
    for register in extras.register_default_json, extras.register_default_jsonb:
        register(connection, loads=str)


def _postgres_type(described: Sequence[Any]) -> Any:
    """So that a column has one type on every day, even if it is all null."""
    _, code, _, _, precision, scale, _ = described
    if code == POSTGRES_ZONED:
        return pa.timestamp("us", "UTC")
    if code == POSTGRES_NUMERIC and precision and 0 <= scale <= precision <= DECIMAL128_DIGITS:
        return pa.decimal128(precision, scale)
    return pa.type_for_alias(POSTGRES_TYPES[code]) if code in POSTGRES_TYPES else None


def _column(described: Sequence[Any], cells: Sequence[Any], is_postgres: bool) -> Any:
    first = next((cell for cell in cells if cell is not None), None)
    if isinstance(first, Mapping):
        return _texts(cells, lambda cell: json.dumps(cell, ensure_ascii=False, default=str))
    if isinstance(first, time) and first.tzinfo:  # Arrow would drop the zone.
        return _texts(cells, time.isoformat)
    if isinstance(first, Decimal):
        cells = [None if isinstance(c, Decimal) and c.is_nan() else c for c in cells]
    with suppress(pa.ArrowException, OverflowError, TypeError):
        column = pa.array(cells, _postgres_type(described) if is_postgres else None)
        if pa.types.is_timestamp(column.type) and column.type.tz:
            return column.cast(pa.timestamp("us", "UTC"))
        if not isinstance(column.type, pa.BaseExtensionType):
            return column
    kinds = {type(cell).__name__ for cell in cells if cell is not None}
    if len(kinds) > 1 or isinstance(first, Decimal | int):
        raise InputError(
            f"The query's column {quoted(described[0])} has values that fit no one type "
            f"({', '.join(sorted(kinds))}). Cast it in the query."
        )
    # Such as UUIDs and addresses, and arrays of them.
    return _texts(cells, partial(json.dumps, default=str) if isinstance(first, list) else str)


def _texts(cells: Sequence[Any], spell: Callable[[Any], str]) -> Any:
    return pa.array([None if cell is None else spell(cell) for cell in cells], pa.string())


class QueryRows(Snapshot):
    def __init__(self, query: Query) -> None:
        super().__init__(SHOWN, query.described(), Choice())
        self._query = query

    def fetch(self, context: Context, sample: bool) -> Fetched:
        assert context.scratch
        saved, path = self._query.saved, context.storage.path
        files = [RowFile(stat(path(file)), SHOWN, row) for file, row in saved]
        return Fetched(files or self._query.run(context.scratch))
