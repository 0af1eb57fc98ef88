"""Computed floats in 32 bits."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ftops.columns.batch import Batch
from ftops.columns.schema import Column
from ftops.columns.values import as_text, to_numbers
from ftops.io.sink import Sink, as_columns
from ftops.libs import np, pl

OVERFLOW = "the result is too large for a 32-bit float"


def in_32_bits(batch: Batch, computed: Collection[Column], sink: Sink) -> Batch:
    if batch.schema.sparse and sink.format != "libsvm":
        batch, computed = as_columns(batch), {f"f{index}" for index in computed}
    elif batch.schema.vector and batch.vectors.entries is not None:
        batch = _narrow_entries(batch, computed)
    for name in (name for name in batch.schema.names if name in computed):
        if batch.cells(name).dtype == pl.Float64:
            batch = _narrow_column(batch, name)
    return batch


def _narrow_column(batch: Batch, name: str) -> Batch:
    narrow = batch.cells(name).cast(pl.Float32)
    schema = batch.schema.with_results([name], "float32")
    batch = replace(batch.with_cells({name: narrow}), schema=schema)
    return batch.reject(np.isinf(narrow.to_numpy()), lambda _: (name, OVERFLOW))


def _narrow_entries(batch: Batch, computed: Collection[Column]) -> Batch:
    vectors, entries = batch.vectors, batch.vectors.values
    if entries.dtype.is_integer():
        return batch
    if entries.dtype.is_float():
        entries = entries.cast(pl.Float32)
    else:  # Results stand among entries that keep their text.
        at = np.flatnonzero(vectors.selected(list(computed)) >= 0)
        at = at[~entries.gather(at).str.contains(r"^-?[0-9]+$").fill_null(True).to_numpy()]
        narrow = to_numbers(entries.gather(at))[0].cast(pl.Float32)
        entries = entries.clone().scatter(at, as_text(narrow))
    vectors = replace(vectors, entries=entries)
    return batch.with_vectors(vectors).reject_entries(
        vectors.infinite(list(computed)), lambda _: OVERFLOW
    )
