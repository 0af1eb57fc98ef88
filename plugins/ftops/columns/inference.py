"""The type that a column of text can have with nothing lost."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Literal

from ftops.columns.fields import Field, Type
from ftops.columns.values import (
    FLOAT_DIGITS,
    MISSING_AMONG_NUMBERS,
    missing_texts,
    to_numbers,
    with_decimal_point,
    without,
)
from ftops.libs import np, pl

Kind = Literal["integer", "long", "fraction", "lossy", "word"]
"""Of a cell. A long integer fits no float, and a lossy number, such as `007`, fits no type."""
Kinds = Mapping[str, frozenset[Kind]]
"""By column."""

NUMBER = r"^[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))$"
FIRST_LOOK = 20  # cells


def as_integers(cells: pl.Series) -> pl.Series:
    """Text as integers, in far less memory, if those print as the same text. Else the cells."""
    if cells.dtype != pl.String:
        return cells
    for some in cells.head(FIRST_LOOK), cells:
        if (whole := some.cast(pl.Int64, strict=False)).count() < some.count():
            return cells
    whole = whole.shrink_dtype()
    # Any other spelling, such as `+5`, `007` or `-0`, is longer than the printed one.
    return whole if cells.str.len_bytes().sum() == _printed_length(whole) else cells


def _printed_length(whole: pl.Series) -> int:
    numbers, length, power = whole.fill_null(0).to_numpy(), whole.count(), 10
    low, high = int(numbers.min(initial=0)), int(numbers.max(initial=0))
    while power <= max(high, -low):
        length += int(np.count_nonzero(numbers >= power) + np.count_nonzero(numbers <= -power))
        power *= 10
    return int(length + np.count_nonzero(numbers < 0))


def kinds_of(cells: pl.Series, field: Field) -> frozenset[Kind]:
    """The kinds among cells of text. With a word, the others no longer matter."""
    if cells.dtype.is_integer():
        return _whole_kinds(cells)
    if len(cells) > FIRST_LOOK and "word" in (first := kinds_of(cells.head(FIRST_LOOK), field)):
        return first & {"word"}
    if field.missing is None and (compact := as_integers(cells)) is not cells:
        return _whole_kinds(compact)
    text = with_decimal_point(cells, field).str.strip_chars()
    text = without(text, text.is_in(missing_texts(field, MISSING_AMONG_NUMBERS))).drop_nulls()
    numbers = to_numbers(text, Field("", missing=field.missing))[0]
    if not text.str.contains(NUMBER).all() or _groups_thousands(cells, field):
        return frozenset(["word"])
    text, numbers = text.filter(numbers.is_not_null()), numbers.drop_nulls()
    is_whole = text.str.contains(r"^[+-]?[0-9]+$")
    whole = text.filter(is_whole).cast(pl.Int64, strict=False)
    kinds = _whole_kinds(whole) | frozenset[Kind](["fraction"] * (not is_whole.all()))
    return kinds | {"lossy"} if whole.has_nulls() or _loses_digits(text, numbers) else kinds


def _groups_thousands(cells: pl.Series, field: Field) -> bool:
    return field.decimal == "," and bool(cells.str.contains(".", literal=True).any())


def _whole_kinds(whole: pl.Series) -> frozenset[Kind]:
    if whole.null_count() == len(whole):
        return frozenset()
    fits = whole.dtype != pl.Int64 or whole.is_between(-(2**53), 2**53).all()
    return frozenset(["integer" if fits else "long"])


def _loses_digits(text: pl.Series, numbers: pl.Series) -> bool:
    """A leading zero or plus, more digits than a float has, or an exponent beyond its range."""
    beyond = numbers.is_infinite() | (numbers == 0)
    long = text.filter(text.str.len_bytes() > FLOAT_DIGITS)
    plain = long.filter(long.str.contains(r"^[^eE]*\.[0-9]*$"))
    digits = plain.str.replace(".", "", literal=True).str.strip_chars("-0").str.len_bytes()
    return bool(
        text.str.contains(r"^(?:\+|-?0[0-9])").any()
        or text.filter(beyond).str.contains(r"^[^eE]*[1-9]").any()
        or (digits > FLOAT_DIGITS).any()
        or plain.str.contains(r"[0-9]{17}\.").any()
    )


def narrowest(kinds: Collection[Kind]) -> Type:
    if not kinds or "word" in kinds or "lossy" in kinds:
        return "text"
    if "fraction" in kinds:
        return "text" if "long" in kinds else "number"
    return "integer"


def all_kinds(first: Kinds, second: Kinds) -> Kinds:
    return {**first, **{name: own | first.get(name, own) for name, own in second.items()}}
