"""What `Encoder` does to a batch, for one row and in plain Python."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection
from functools import cache
from itertools import product
from typing import Any

from ftops import limits
from ftops.columns.row_values import as_type, check_exact, folded, is_list, trimmed, written
from ftops.columns.schema import Schema
from ftops.errors import InputError
from ftops.transforms.categories.encoder import TOO_MANY, Encoder, unexpected_list
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.naming import GAP, Namer

Cell = list[tuple[str, str]]
"""Its values, with "" for those that yield no feature, and how each was written."""
RowNamer = Callable[[list[Any]], list[list[str]]]
"""From the cells of an encoder's columns, to each feature's names. "" is no name."""

# Letters and digits alone, which no rule respells unless they are a boolean.
_needs_no_rule = re.compile(r"(?!(?i:true|false)$)[0-9A-Za-z]*").fullmatch


def row_namer(
    encoder: Encoder,
    schema: Schema,
    late: Collection[SourceColumn] = (),
    for_typed: Callable[[], Encoder] | None = None,
) -> RowNamer:
    """A cell of a `late` source that is not text is read by the encoder `for_typed`."""

    def reader(source: SourceColumn) -> Callable[[Any], Cell]:
        read = _cell_reader(encoder, source, schema)
        if not for_typed or source not in late:
            return read
        typed = cache(lambda: _cell_reader(for_typed(), source, schema))
        return lambda cell: read(cell) if _is_text(cell) else typed()(cell)

    slots = {source: slot for slot, source in enumerate(encoder.sources)}
    readers = [(encoder.columns.index(own.column), reader(own)) for own in encoder.sources]
    features = [(namer, [slots[s] for s in namer.feature.sources]) for namer in encoder.namers]
    entries, aliases = encoder.angel.aliases if encoder.angel else (frozenset(), {})

    def names(namer: Namer, cells: list[Cell]) -> list[str]:
        if len(cells) > 2 and not entries and not all(any(dict(own)) for own in cells):
            return []
        found = []
        for pairs in product(*cells):
            values = [value for value, _ in pairs]
            name = "" if "" in values else namer.name(values)
            if entries:
                as_written = namer.prefix + "_".join(text for _, text in pairs)
                name = as_written if as_written in entries else aliases.get(name, name)
            found.append(name)
        return found

    def name_row(row: list[Any]) -> list[list[str]]:
        cells = [read(row[at]) for at, read in readers]
        if max(map(len, cells), default=0) > 1:
            sizes = [sum(bool(value) for value, _ in cell) for cell in cells]
            total = sum(math.prod(sizes[slot] for slot in own) for _, own in features)
            if total > limits.FEATURES_PER_ROW:
                raise InputError(f"This is a bad row: {TOO_MANY}.")
        return [
            [namer.name((value,)) for value, _ in cells[own[0]] if value]
            if len(own) == 1 and not entries
            else names(namer, [cells[slot] for slot in own])
            for namer, own in features
        ]

    return name_row


def _is_text(cell: Any) -> bool:
    """Or a gap, or a list of such."""
    if isinstance(cell, str) or cell is None:
        return True
    return all(map(_is_text, cell)) if is_list(cell) else isinstance(cell, float) and cell != cell


def _cell_reader(encoder: Encoder, source: SourceColumn, schema: Schema) -> Callable[[Any], Cell]:
    field, spellings = source.field(schema), encoder.spellings_of.get(source)
    skipped, splits = source.skipped, source.splits
    gap = GAP if encoder.names_gaps else ""
    hashed = source.hashed and not field.declared
    untyped = field.read_as == "text" and field.missing is None and not hashed

    were_exact = source.read_as in ("text", "integer") and not field.from_format_1
    as_it_is = untyped and not spellings

    def read(cell: Any) -> Cell:
        if as_it_is and type(cell) is str and _needs_no_rule(cell):
            return [("" if cell in skipped else cell or gap, cell)]
        if not (splits or encoder.takes_lists) and is_list(cell):
            raise unexpected_list(schema.label(source.column))
        items = (
            cell.split("|")
            if splits and isinstance(cell, str)
            else cell
            if is_list(cell)
            else (cell,)
        )
        values = []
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
            values.append(("" if found in skipped else found or gap, text))
        if len(values) > 1 and not encoder.keeps_repeats:
            values = list(dict(reversed(values)).items())
        return values or [("", "")]

    return read
