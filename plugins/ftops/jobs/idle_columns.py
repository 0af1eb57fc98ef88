"""The columns that a job only passes on. They are kept out of its way until they are written."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.fields import PLAIN
from ftops.columns.inference import as_integers
from ftops.columns.schema import Column, Schema
from ftops.core.step import Transform
from ftops.engines.table import Table
from ftops.errors import InputError


def named_columns(steps: Sequence[Transform], schema: Schema, storage: Storage) -> set[Column]:
    """Those that some step may read. Where the input alone cannot tell, that is all of them."""
    try:
        read = {column for step in steps for column in step.columns_read(schema, storage)}
        named = (item for step in steps for item in step.column_items() if item)
        return read.union(*(schema.resolve([item]) for item in named))
    except InputError:  # A step reads what an earlier one adds.
        return set(schema.names)


def is_foreseeable(steps: Sequence[Transform], schema: Schema) -> bool:
    """Whether `named_columns` is sure. A number or a range means others once columns have gone."""
    items = (item for step in steps[1:] for item in step.column_items() if item)
    # Before an index, a cross-fitted step knows its rows by all their columns.
    return all(map(schema.find, items)) and not any(step.keeps_index for step in steps[1:])


def idle_columns(schema: Schema, read: Collection[Column]) -> frozenset[str]:
    return frozenset(own.name for own in schema.fields if own.name not in read and not own.declared)


def compacted(table: Table[Batch], idle: Collection[str]) -> Table[Batch]:
    """Text on its way to Parquet waits as integers, where it can."""
    plain = [name for name in idle if replace(table.schema.field(name), name="") == PLAIN]
    return table.map(
        lambda batch: batch.with_cells({n: as_integers(batch.cells(n)) for n in plain})
    )


def with_idle_columns(batch: Batch) -> Batch:
    """With those that its source left out, and that are still to be written."""
    if not (names := [name for name in batch.schema.names if name not in batch.columns]):
        return batch
    found = batch.ledger.origin.idle_columns(names)
    is_whole = len(found[names[0]]) == len(batch)
    idle = {name: found[name] if is_whole else found[name].gather(batch.records) for name in names}
    return replace(batch, columns={**idle, **batch.columns})
