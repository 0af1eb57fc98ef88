"""Rows that can only be streamed go once into Parquet files, which each pass then reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ftops.artifacts.paths import Folder, stat
from ftops.errors import InputError, quoted, repeated
from ftops.io import parts
from ftops.io.parquet.source import RowFile
from ftops.libs import pa, pq


def spool(
    batches: Iterable[Any], scratch: Folder, stem: str, shown: str, sample: bool = False
) -> list[RowFile]:
    """Of Arrow batches or tables, whose types may differ. A sample is the first file alone."""
    stored, row = list[RowFile](), 1
    for number, table in enumerate(islice(_gathered(batches), 1 if sample else None)):
        check_names(table.column_names, shown)
        with scratch.create(name := f"{stem}-{number:06}.parquet") as file:
            pq.write_table(table, file, len(table), use_dictionary=False, write_statistics=False)
        stored.append(RowFile(stat(scratch.path / name), shown, row))
        row += len(table)
    return stored


def check_names(names: Iterable[str], shown: str) -> None:
    for name in repeated(names):
        raise InputError(f"{shown} has two columns named {quoted(name)}. Rename one of them.")


def _gathered(batches: Iterable[Any]) -> Iterator[Any]:
    """Tables small enough that a few make a part."""
    held, size = list[Any](), 0
    for batch in filter(len, batches):
        if held and (size > parts.PART_BYTES // 4 or batch.schema != held[0].schema):
            yield pa.concat_tables(held)
            held, size = [], 0
        held.append(pa.table(batch))
        size += max(batch.nbytes, 8 * batch.num_rows * batch.num_columns)
    if held:
        yield pa.concat_tables(held)
