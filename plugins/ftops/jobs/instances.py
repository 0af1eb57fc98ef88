"""Dummy's output as a matrix to train on."""

from __future__ import annotations

from contextlib import closing
from tempfile import TemporaryDirectory
from typing import Any

from ftops.artifacts.paths import Folder, Storage
from ftops.engines.local import LocalEngine
from ftops.engines.progress import Progress
from ftops.engines.table import Context
from ftops.errors import InputError
from ftops.formats.cells import to_numbers
from ftops.formats.convert import to_instances
from ftops.jobs.serving import csr
from ftops.jobs.source import Expectation, Input, open_source
from ftops.libs import Array, np, pl
from ftops.options import RunOptions


def read_instances(path: str, num_features: int | None, storage: Storage) -> tuple[Any, Array]:
    found, options = Input.find(storage.path(path)), RunOptions()
    with TemporaryDirectory() as folder, closing(LocalEngine(Progress())) as engine:
        scratch = Folder(storage.path(folder), storage.path(folder))
        context = Context(engine, storage, scratch, 0, "")
        source = open_source(found, options, Expectation(instances=True), context)
        if source.schema.kind == "dense":
            raise InputError(f"{path} does not hold Dummy instances.")
        pieces = source.table(context, options).parts.collect("read", to_instances)
    targets = pl.concat([piece.targets for piece in pieces])
    lengths = np.concatenate([piece.lengths for piece in pieces])
    indices = np.concatenate([piece.indices() for piece in pieces])
    needed = int(indices.max(initial=-1)) + 1
    widths = [known.width - (known.format == "libsvm") for known in found.known]
    width = num_features or max([needed, *widths])
    if width < needed:
        raise InputError(f"{path} has the index {needed - 1}, beyond num_features={width}.")
    return csr(lengths, indices, width), _labels(targets)


def _labels(targets: pl.Series) -> Array:
    """Whole numbers, else floats, else text. Long IDs never pass through a float."""
    if targets.dtype != pl.String:
        return targets.to_numpy()
    if not (whole := targets.cast(pl.Int64, strict=False)).has_nulls():
        return whole.to_numpy()
    numbers = to_numbers(targets)[0]
    exact = not numbers.has_nulls() and (numbers.abs() < 2**53).all()
    return (numbers if exact else targets).to_numpy()
