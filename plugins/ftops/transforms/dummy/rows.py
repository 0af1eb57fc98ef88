"""From the indices of a batch's names to a sparse vector for each row."""

from __future__ import annotations

from dataclasses import replace

from ftops.columns.vectors import Vectors
from ftops.libs import Array, np, pl
from ftops.transforms.categories.coding import Codes
from ftops.transforms.dummy.reading import Instances

NO_INDEX = 2**32 - 1  # Sorts after every index.


def vectors_of(inputs: Instances, numeric: Array, others: Array) -> Vectors:
    """Given the index of each numeric column, and of each feature's rare values or -1."""
    assert inputs.found is not None
    found = inputs.found
    if (others >= 0).any():
        sizes = [own.size for own in inputs.features]
        found = np.where(found < 0, np.repeat(others, sizes)[inputs.is_key], found)
    items, places = np.unique(np.append(found, numeric), return_inverse=True)
    unseen = int(len(items) > 0 and items[0] < 0)
    ranks, numeric_ranks = np.split((places - unseen).astype(np.uint32), [len(found)])
    tables = list(zip(inputs.by_feature(ranks, NO_INDEX), inputs.features, strict=True))
    for rank, row in zip(numeric_ranks, inputs.values, strict=True):
        is_entry = Codes((abs(row) > 0).view(np.uint8), 2)
        tables.append((np.array([NO_INDEX, rank], np.uint32), is_entry))
    codes, lengths = _rows(tables, len(inputs.batch))
    vectors = Vectors(lengths, codes, items=pl.Series(items[unseen:]))
    return _with_values(vectors, numeric_ranks, inputs.values) if len(numeric) else vectors


def _with_values(vectors: Vectors, numeric_ranks: Array, values: Array) -> Vectors:
    assert vectors.items is not None
    is_numeric = np.zeros(len(vectors.items), bool)
    is_numeric[numeric_ranks] = True
    by_row, entries = values[np.argsort(numeric_ranks)].T, np.ones(len(vectors.codes))
    entries[is_numeric[vectors.codes]] = by_row[abs(by_row) > 0]
    return replace(vectors, entries=pl.Series(entries))


def _rows(tables: list[tuple[Array, Codes]], rows: int) -> tuple[Array, Array]:
    singles = [(table, own) for table, own in tables if own.lengths is None]
    matrix = np.empty((len(singles), rows), np.uint32)
    for row, (table, own) in zip(matrix, singles, strict=True):
        table.take(own.codes, out=row, mode="clip")
    lengths = (matrix != NO_INDEX).sum(axis=0, dtype=np.int32)
    matrix = np.ascontiguousarray(matrix.T)
    matrix.sort(axis=1)
    flat = matrix[matrix != NO_INDEX]
    if len(singles) == len(tables):
        return flat, lengths
    pairs = [np.repeat(np.arange(len(lengths)), lengths) << 32 | flat]
    for table, own in tables:
        if own.lengths is not None:
            found = table[own.codes]
            pairs.append((own.rows() << 32 | found)[found != NO_INDEX])
    ordered = np.sort(np.concatenate(pairs))
    ordered = ordered[np.diff(ordered, prepend=-1) != 0]  # Two values can share a bucket.
    return ordered.astype(np.uint32), np.bincount(ordered >> 32, minlength=len(lengths))
