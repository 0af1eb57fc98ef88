"""Between dense batches, sparse batches and Dummy instances."""

from __future__ import annotations

from dataclasses import replace

from ftops.formats.batch import Batch, DenseBatch
from ftops.formats.cells import as_text
from ftops.formats.instances import Instances
from ftops.formats.schema import INDICES, LABEL, Schema
from ftops.formats.sparse import SparseBatch, check_fillable, lists
from ftops.libs import np, pl


def to_instances(batch: Batch) -> Instances:
    """From any of the formats that instances can be written in."""
    if isinstance(batch, Instances):
        return batch
    if isinstance(batch, SparseBatch):
        targets, lengths, items = batch.cells(LABEL), batch.lengths, pl.Series(batch.indices - 1)
    else:
        targets, rows = batch.frame.get_columns()
        lengths = rows.list.len().fill_null(0).to_numpy().astype(np.int64)
        items = rows.explode(empty_as_null=False, keep_nulls=False)
    return Instances.of(batch, targets, lengths, np.arange(len(items)), items)


def to_dense(batch: Batch, schema: Schema) -> DenseBatch:
    """The label, then a column for every index that the schema spans."""
    if isinstance(batch, Instances):
        frame = batch.frame.with_columns(lists(batch.flat(), batch.lengths).alias(INDICES))
        return DenseBatch(frame, batch.records, batch.trail)
    if isinstance(batch, DenseBatch):
        return batch
    assert isinstance(batch, SparseBatch)
    check_fillable(schema.width - schema.base)
    outside = (batch.indices < schema.base) | (batch.indices >= schema.width)
    reason = f"the output only has columns for indices {schema.base} to {schema.width - 1}"
    batch = batch.reject_entries(np.flatnonzero(outside), lambda _: reason)
    indices = range(schema.base, schema.width)
    batch, values = batch.numbers(indices)
    labelled = DenseBatch(batch.frame.select(LABEL), batch.records, batch.trail)
    return labelled.with_numbers([f"f{index}" for index in indices], values)


def to_sparse(batch: Batch, schema: Schema) -> SparseBatch:
    """Column 0 is the label, and the others keep their numbers as indices."""
    if isinstance(batch, SparseBatch):
        return batch
    label, *columns = batch.frame.columns
    labels = as_text(batch.categories(label)).str.strip_chars()
    unfit = labels.str.contains(r"^$|^#|\s").fill_null(True).to_numpy()
    batch = batch.with_cells(label, labels).reject(
        unfit, lambda _: (label, "a libsvm label cannot be empty or hold a space")
    )
    if schema.kind == "instances":
        rows = to_instances(batch)
        ones, frame = pl.Series(np.ones(len(rows.codes), np.int8)), rows.targets.to_frame(LABEL)
        return SparseBatch(frame, rows.records, rows.trail, rows.lengths, rows.indices() + 1, ones)
    batch, values = batch.numbers(columns)
    row, at = np.nonzero(values.T)
    # Each value keeps the text that it has in dense output.
    texts = [as_text(batch.categories(column)).str.strip_chars() for column in columns]
    entries = pl.concat([pl.Series([], dtype=pl.String), *texts]).gather(at * len(batch) + row)
    lengths = np.bincount(row, minlength=len(batch))
    frame = batch.cells(label).to_frame(LABEL)
    sparse = SparseBatch(frame, batch.records, batch.trail, lengths, at + 1, entries)
    return replace(sparse, entries=entries.replace("", None))
