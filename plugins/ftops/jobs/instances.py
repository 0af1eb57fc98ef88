"""Dummy's output as a matrix to train on."""

from __future__ import annotations

from contextlib import closing
from tempfile import TemporaryDirectory
from typing import Any

from ftops.artifacts.paths import Folder, Storage
from ftops.columns.schema import TARGET
from ftops.columns.values import to_numbers
from ftops.columns.vectors import Vectors
from ftops.engines.local import LocalEngine
from ftops.engines.progress import Progress
from ftops.engines.table import Context
from ftops.errors import InputError
from ftops.io.choice import Choice
from ftops.io.finding import InputFiles
from ftops.io.frames import csr
from ftops.io.locating import Files, Several, shown
from ftops.io.source import Expectation, Scan
from ftops.libs import Array, np, pl
from ftops.options import RunOptions


def read_instances(
    paths: list[str], num_features: int | None, storage: Storage
) -> tuple[Any, Array]:
    if not paths:
        raise InputError("The list of paths is empty.")
    found, path = [InputFiles.find(storage.path(own), Choice()) for own in paths], shown(paths)
    with TemporaryDirectory() as folder, closing(LocalEngine(Progress())) as engine:
        scratch = Folder(storage.path(folder), storage.path(folder))
        context = Context(engine, storage, scratch, 0, "")
        source = Several(list(map(Files, found))).open(
            RunOptions(), Expectation(instances=True), context
        )
        if not source.schema.indexed:
            raise InputError(f"{path} does not hold Dummy instances.")
        pieces = source.table(context, Scan(source.schema)).parts.collect(
            "read", lambda batch: batch
        )
    targets = pl.concat([piece.cells(TARGET) for piece in pieces])
    lengths = np.concatenate([piece.vectors.lengths for piece in pieces])
    indices = np.concatenate([piece.vectors.indices for piece in pieces])
    needed = int(indices.max(initial=-1)) + 1
    widths = [known.width - (known.format == "libsvm") for own in found for known in own.known]
    width = num_features or max([needed, *widths])
    if width < needed:
        raise InputError(f"{path} has the index {needed - 1}, beyond num_features={width}.")
    values = pl.concat([to_numbers(piece.vectors.values)[0] for piece in pieces]).to_numpy(
        writable=True
    )
    return csr(Vectors(lengths, indices), width, values), _labels(targets)


def _labels(targets: pl.Series) -> Array:
    """Booleans, else whole numbers, else floats, else text. Long IDs never pass through a float."""
    if targets.dtype != pl.String:
        return targets.to_numpy()
    if targets.str.to_lowercase().is_in(["true", "false"]).all():
        return (targets.str.to_lowercase() == "true").to_numpy()
    if not (whole := targets.cast(pl.Int64, strict=False)).has_nulls():
        return whole.to_numpy()
    numbers = to_numbers(targets)[0]
    exact = not numbers.has_nulls() and (numbers.abs() < 2**53).all()
    return (numbers if exact else targets).to_numpy()
