"""What `Encoder` does to a batch, for one row and in plain Python."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

from ftops import limits
from ftops.columns.row_values import as_type, check_exact, folded, is_list, trimmed, written
from ftops.columns.schema import Schema
from ftops.core.step import RowFunction
from ftops.errors import InputError
from ftops.transforms.categories.encoder import TOO_MANY, Encoder
from ftops.transforms.categories.features import SourceColumn

# Letters and digits alone, which no rule respells unless they are a boolean.
_needs_no_rule = re.compile(r"(?!(?i:true|false)$)[0-9A-Za-z]*").fullmatch


def row_encoder(encoder: Encoder, numbers: Mapping[str, int], schema: Schema) -> RowFunction:
    """From the target and the cells of the encoder's columns, to the target and the indices."""
    slots = {source: slot for slot, source in enumerate(encoder.sources)}
    readers = [
        (1 + encoder.columns.index(source.column), _cell_reader(encoder, source, schema))
        for source in encoder.sources
    ]
    features = [(namer, [slots[s] for s in namer.feature.sources]) for namer in encoder.namers]
    entries, aliases = encoder.angel.aliases if encoder.angel else (frozenset(), {})

    def encode(row: list[Any]) -> list[Any]:
        cells = [read(row[at]) for at, read in readers]
        if max(map(len, cells)) > 1:
            sizes = [len(cell) - ("" in cell) for cell in cells]
            total = sum(math.prod(sizes[slot] for slot in own) for _, own in features)
            if total > limits.FEATURES_PER_ROW:
                raise InputError(f"This is a bad row: {TOO_MANY}.")
        found = set()
        for namer, own in features:
            if len(own) > 2 and not entries and not all(any(cells[slot]) for slot in own):
                continue
            for values in product(*[cells[slot] for slot in own]):
                name = "" if "" in values else namer.name(values)
                if entries:
                    pairs = zip(own, values, strict=True)
                    as_written = namer.prefix + "_".join(cells[s][value] for s, value in pairs)
                    name = as_written if as_written in entries else aliases.get(name, name)
                found.add(numbers.get(name, -1))
        found.discard(-1)
        return [row[0].strip() if isinstance(row[0], str) else row[0], *sorted(found)]

    return encode


def _cell_reader(
    encoder: Encoder, source: SourceColumn, schema: Schema
) -> Callable[[Any], dict[str, str]]:
    """Gives a cell's values, with "" for those that yield no feature, and how each was written."""
    field, spellings = source.field(schema), encoder.spellings_of.get(source)
    skipped = ("-1",) if source.keeps_zero else ("-1", "0")
    hashed = source.hashed and not field.declared
    untyped = field.read_as == "text" and field.missing is None and not hashed

    were_exact = source.read_as in ("text", "integer") and not field.from_format_1
    as_it_is = untyped and not spellings

    def read(cell: Any) -> dict[str, str]:
        if as_it_is and type(cell) is str and _needs_no_rule(cell):
            return {"" if cell in skipped else cell: cell}
        items = cell.split("|") if isinstance(cell, str) else cell if is_list(cell) else (cell,)
        values: dict[str, str] = {}
        for item in items:
            is_text = isinstance(item, str)
            text = item if is_text else written(item, field)
            plain = trimmed(text)
            found = value = usual = folded(plain)
            if not untyped:
                found = value = as_type(usual, field, item)
            if were_exact and isinstance(item, float) and abs(item) >= 2**53:
                check_exact(value, field.name)
            if hashed and value:
                encoder.check_hashable(source, field, is_text)
                found = plain if value == usual else value
            if spellings and value:
                typed = not is_text or field.read_as != "text"
                found = spellings.find_one(plain, value, typed) or found
            values.setdefault("" if found in skipped else found, text)
        return values or {"": ""}

    return read
