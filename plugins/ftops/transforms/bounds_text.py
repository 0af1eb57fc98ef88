"""Discrete's `bounds` output: a line for each column, `id bound1 bound2 …`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

from ftops import limits
from ftops.artifacts.manifest import owner
from ftops.artifacts.output import published
from ftops.artifacts.paths import Storage, data_files
from ftops.errors import InputError
from ftops.formats.cells import to_number
from ftops.formats.schema import Column, Schema
from ftops.libs import Array, np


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


def read_bounds(storage: Storage, location: str, schema: Schema) -> dict[Column, Array]:
    path = published(storage.path(location))
    path = path / "bounds" if (path / "bounds").is_dir() else path
    files = [str(file.path) for file in data_files(path)]
    lines = [line for file in files for line in parse_bounds(storage.read_text(file), file)]
    if not lines:
        raise InputError(f"There are no bounds at {path}.")
    items = [str(position) for position, _ in lines]
    # Still in their output, bounds know their columns' names, and so survive a reordering.
    if schema.header and (found := owner(path)) and found[0].job == "discrete":
        fitted = found[0].datasets["data"]
        if fitted.header and all(position < len(fitted.columns) for position, _ in lines):
            names = [fitted.columns[position] for position, _ in lines]
            items = [i if name.isdigit() else name for i, name in zip(items, names, strict=True)]
    return dict(zip(schema.resolve(items), (bounds for _, bounds in lines), strict=True))
