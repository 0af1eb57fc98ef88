"""Between dense batches, sparse batches and Dummy instances."""

from __future__ import annotations

from dataclasses import replace

from ftops.formats.batch import Batch, DenseBatch
from ftops.formats.cells import as_text
from ftops.formats.schema import INDICES, LABEL, TARGET, Schema
from ftops.formats.sparse import SparseBatch, check_fillable, offsets_of
from ftops.libs import Array, np, pa, pl


def lists(items: pl.Series, lengths: Array) -> pl.Series:
    """Cut a series into consecutive lists."""
    offsets = pl.Series(offsets_of(lengths)).to_arrow()
    flat = items.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    return pl.Series(items.name, pa.LargeListArray.from_arrays(offsets, flat))


def instances(batch: Batch, targets: pl.Series, items: pl.Series, lengths: Array) -> DenseBatch:
    frame = pl.DataFrame({TARGET: targets, INDICES: lists(items, lengths)})
    return DenseBatch(frame, batch.records, batch.trail)


def flat_instances(batch: Batch) -> tuple[pl.Series, Array, Array]:
    """The targets, lengths and indices of instances in any of their formats."""
    if isinstance(batch, SparseBatch):
        return batch.cells(LABEL), batch.lengths, batch.indices - 1
    targets, rows = batch.frame.get_columns()
    indices = rows.explode(empty_as_null=False, keep_nulls=False).fill_null(-1)
    return targets, rows.list.len().fill_null(0).to_numpy().astype(np.int64), indices.to_numpy()


def to_dense(batch: Batch, schema: Schema) -> DenseBatch:
    """The label, then a column for every index that the schema spans."""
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
        labels, lengths, indices = flat_instances(batch)
        ones = pl.Series(np.ones(len(indices), np.int8))
        frame = labels.to_frame(LABEL)
        return SparseBatch(frame, batch.records, batch.trail, lengths, indices + 1, ones)
    batch, values = batch.numbers(columns)
    rows, at = np.nonzero(values.T)
    # Each value keeps the text that it has in dense output.
    texts = [as_text(batch.categories(column)).str.strip_chars() for column in columns]
    entries = pl.concat([pl.Series([], dtype=pl.String), *texts]).gather(at * len(batch) + rows)
    lengths = np.bincount(rows, minlength=len(batch))
    frame = batch.cells(label).to_frame(LABEL)
    sparse = SparseBatch(frame, batch.records, batch.trail, lengths, at + 1, entries)
    return replace(sparse, entries=entries.replace("", None))
