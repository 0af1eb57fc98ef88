"""The rule of `values` for one cell, in plain Python. A property test holds the two equal."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from ftops.columns import values as rule
from ftops.columns.fields import NUMERIC, PLAIN, Field
from ftops.errors import InputError
from ftops.libs import np, pa, pl

FLOAT32_MAX = 3.4028234663852886e38

_whole_with_point = re.compile(rule.WHOLE_WITH_POINT)
_whole, _fraction = re.compile(rule.WHOLE), re.compile(rule.FRACTION)
_time_of_day, _iso_time = re.compile(rule.TIME_OF_DAY), re.compile(rule.ISO_TIME)


def is_gap(cell: Any) -> bool:
    """Whether a cell is None, NaN, NaT or pandas' NA."""
    try:
        return cell is None or (not is_list(cell) and bool(cell != cell))
    except TypeError:  # NA has no truth value.
        return True


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray | pl.Series)


def to_number(cell: Any, field: Field = PLAIN) -> float:
    """NaN where missing, and ValueError for what is not a number."""
    if isinstance(cell, str):
        number = _parsed(cell.strip(), field)
        number = _float64(number, field) if field.read_as == "float32" else number
    elif isinstance(cell, float | np.floating):
        number = _float64(cell, field)
    elif is_gap(cell):
        return math.nan
    elif isinstance(cell, int | np.integer | np.bool_ | Decimal):
        number = float(cell)
    else:
        raise ValueError(cell)
    return math.nan if field.missing and number in rule.missing_numbers(field.missing) else number


def _float64(number: Any, field: Field) -> float:
    if not isinstance(number, float):
        return float(number) if field.from_format_1 else float(str(number))
    if (
        field.read_as == "float32"
        and abs(number) <= FLOAT32_MAX
        and float(np.float32(number)) == number
    ):
        return float(str(np.float32(number)))
    return float(number)


def _parsed(text: str, field: Field) -> float:
    digits = text.replace(".", "!").replace(",", ".") if field.decimal == "," else text
    if "_" not in digits and digits.isascii():  # Python alone reads others as numbers.
        try:
            return float(digits)
        except ValueError:
            pass
    if text in rule.missing_texts(field, rule.MISSING_AMONG_NUMBERS):
        return math.nan
    word = text.lower()
    word = rule.BOOLEAN_WORDS.get(word, word) if field.read_as == "boolean" else word
    return float(rule.BOOLEAN_DIGITS.get(word, "no number"))


def to_value(cell: Any, field: Field = PLAIN) -> str:
    """A cell as a category, and "" for no value."""
    return as_type(folded(trimmed(written(cell, field))), field, cell)


def written(cell: Any, field: Field = PLAIN) -> str:
    if isinstance(cell, str):
        return re.sub(rule.COMMA_NUMBER, r"\1.\2", cell) if field.decimal == "," else cell
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, int):
        return str(cell)
    if is_gap(cell):
        return ""
    if isinstance(cell, float | np.floating):
        return _written_float(_float64(cell, field if field.read_as == "float32" else PLAIN))
    if isinstance(cell, Decimal):
        return usual_number(f"{cell:f}")
    if isinstance(cell, datetime):
        finest = "nanoseconds" if getattr(cell, "nanosecond", 0) else "microseconds"
        return cell.isoformat(" ", finest)
    if isinstance(cell, bytes | timedelta | dict) or is_list(cell):
        return str(rule.written(pl.Series([cell]))[0])
    return str(cell)


def _written_float(number: float) -> str:
    if number == 0 or 1e-4 <= abs(number) < 1e16:  # Here Python and Polars print alike.
        return repr(number)
    return str(rule.written(pl.Series([number]))[0])


def trimmed(text: str) -> str:
    value = text.strip()
    if value.endswith(".0") and _whole_with_point.match(value):
        value = value[:-2]
    return "0" if value == "-0" else "" if value == rule.HIVE_NULL else value


def folded(value: str) -> str:
    if ":" not in value:
        return value.lower() if len(value) < 6 and value.lower() in rule.BOOLEAN_DIGITS else value
    # Python reads 24:00 as the next midnight, and Polars as no time.
    if (found := _iso_time.match(value)) and not found[2].startswith("24"):
        day, minute, second, fraction, sign, hours, minutes = found.groups("")
        with suppress(ValueError, OverflowError):
            offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
            utc = datetime.fromisoformat(f"{day} {minute}") + (offset if sign == "-" else -offset)
            usual = utc.isoformat(" ", "minutes") + (second or ":00") + fraction
            return usual.removesuffix(" 00:00:00")
    return _time_of_day.sub(r"\1\2", value)


def usual_number(value: str) -> str:
    if whole := _whole.match(value):
        return trimmed(whole[1] + whole[2])
    fraction = _fraction.match(value)
    if fraction and len(fraction[2].replace(".", "").lstrip("0")) > rule.FLOAT_DIGITS:
        return fraction[1] + fraction[2]
    with suppress(ValueError):
        if math.isfinite(number := _parsed(value, PLAIN)):
            return trimmed(_written_float(number))
    return value


def as_type(value: str, field: Field, cell: Any) -> str:
    if field.read_as == "text" and field.missing is None:
        return value
    if field.missing is not None:
        meant = usual_number(value) if "." in value else value
        value = "" if meant in rule.missing_values(field.missing) else value
    elif isinstance(cell, str) and value in rule.MISSING_AMONG_NUMBERS:
        return ""
    if field.read_as == "boolean":
        return rule.BOOLEAN_WORDS.get(value.lower(), value)
    if field.read_as in NUMERIC and isinstance(cell, str | bool | np.bool_):
        value = usual_number(rule.BOOLEAN_DIGITS.get(value, value))
        return "" if field.missing and value in rule.missing_values(field.missing) else value
    return value


def check_exact(value: str, label: str) -> None:
    """Refuse a float that was a long whole number, such as an ID in a pandas column with gaps."""
    number = abs(float(value)) if _whole.match(value) else 0
    if 2**53 <= number <= 2**64 and float(f"{number:.15g}") != number:
        raise InputError(
            f"The column {label} holds the float {value}, which has lost digits that the model's "
            "values have. Read it as text, or as 64-bit integers."
        )


def is_declared_type(cell: Any, field: Field) -> bool:
    """Whether `to_declared` would take the cell."""
    if field.read_as == "text" or is_list(cell):
        return True
    try:
        if field.read_as in ("number", "float32"):
            to_number(cell, field)
        elif not (value := to_value(cell, field)):
            return True
        elif field.read_as == "integer":
            return bool(_whole.match(value)) and -(2**63) <= int(value) < 2**63
        elif field.read_as == "boolean":
            return value in rule.BOOLEAN_DIGITS
        else:
            datetime.fromisoformat(value)
            return bool(re.fullmatch(r"[0-9]{4}-.{5}( (?!24).{8}(\.[0-9]{1,6})?)?", value))
    except ValueError:
        return False
    return True


def series_of(cells: Iterable[Any]) -> pl.Series:
    """Python objects as a column. Several types in one column are text."""
    present = [None if is_gap(cell) else cell for cell in cells]
    types = {type(cell) for cell in present} - {type(None)}
    if UUID not in types and (len(types) <= 1 or bool not in types):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return pl.Series(pa.array(present))
    return pl.Series(
        [cell if cell is None else _as_text(cell) for cell in present], dtype=pl.String
    )


def _as_text(cell: Any) -> str:
    return "|".join(map(written, cell)) if is_list(cell) else written(cell)
