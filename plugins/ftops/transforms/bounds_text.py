"""Discrete's `bounds` output: a line for each column, `id bound1 bound2 …`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

from upath import UPath

from ftops import limits
from ftops.artifacts.lineage import Lineage
from ftops.artifacts.listing import data_files
from ftops.artifacts.manifest import check_if_owned
from ftops.artifacts.output import published
from ftops.artifacts.paths import Storage, is_dir
from ftops.columns.row_values import to_number
from ftops.columns.schema import Column, Schema
from ftops.core.chain import Stage
from ftops.errors import InputError
from ftops.libs import Array, np
from ftops.transforms import chain_beside


def format_bounds(schema: Schema, columns: Sequence[Column], bounds: Sequence[Array]) -> bytes:
    lines = (
        " ".join(map(repr, [schema.position(column), *own.tolist()])) + "\n"
        for column, own in zip(columns, bounds, strict=True)
    )
    return "".join(lines).encode()


def parse_bounds(text: str, shown: str) -> list[tuple[int, Array]]:
    parsed = []
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := line.split()):
            continue
        try:
            bounds = [to_number(word) for word in words[1:]]
        except ValueError:
            bounds = [math.nan]
        numbered = words[0].isascii() and words[0].isdigit() and len(words[0]) < 19
        if not numbered or not all(map(math.isfinite, bounds)):
            raise InputError(f"{shown} line {number} is not a column number followed by bounds.")
        if any(a > b for a, b in pairwise(bounds)) or len(bounds) >= limits.BINS:
            raise InputError(
                f"{shown} line {number}: bounds must be in order, and fewer than {limits.BINS:,}."
            )
        parsed.append((int(words[0]), np.array(bounds, float)))
    return parsed


def _folder(storage: Storage, location: str) -> UPath:
    path = published(storage.path(location))
    return path / "bounds" if is_dir(path / "bounds") else path


def _writer(path: UPath) -> Stage | None:
    """The stage that wrote these bounds, as long as they are still in their output."""
    chain = chain_beside(path)
    stages = [s for s in chain.stages if s.step.title == "Discrete"] if chain else []
    return stages[-1] if stages else None


def fitted_on(storage: Storage, location: str) -> Lineage | None:
    stage = _writer(_folder(storage, location))
    return stage.fitted_on if stage else None


def read_bounds(storage: Storage, location: str, schema: Schema) -> dict[Column, Array]:
    check_if_owned(path := _folder(storage, location))
    files = [str(file.path) for file in data_files(path)]
    lines = [line for file in files for line in parse_bounds(storage.read_text(file), file)]
    if not lines:
        raise InputError(f"There are no bounds at {path}.")
    items = [str(position) for position, _ in lines]
    # Bounds that know their columns' names survive a reordering.
    if schema.header and (stage := _writer(path)) and stage.schema.header:
        names = stage.schema.names
        if all(position < len(names) for position, _ in lines):
            items = [item if names[int(item)].isdigit() else names[int(item)] for item in items]
    return dict(zip(schema.resolve(items), (bounds for _, bounds in lines), strict=True))
