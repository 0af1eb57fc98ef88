"""What a cell means: as a number, as a missing value, or as a category."""

from __future__ import annotations

import math
import re
from typing import Any

from ftops.libs import pl

HIVE_NULL = "\\N"
MISSING = ("", "NaN", "nan", "NAN", "NA", "null", "NULL", HIVE_NULL, "?")
COMMA_NUMBER = r"^\s*([+-]?[0-9]*),([0-9]+(?:[eE][+-]?[0-9]+)?)\s*$"
WHOLE_WITH_POINT = r"^([+-]?[0-9]+)\.0$"
_whole_with_point = re.compile(WHOLE_WITH_POINT)


def with_decimal_point(cells: pl.Series) -> pl.Series:
    return cells.str.replace(COMMA_NUMBER, "${1}.${2}") if cells.dtype == pl.String else cells


def is_missing(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells.str.strip_chars().is_in(MISSING).fill_null(True)
    return cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()


def to_numbers(cells: pl.Series, decimal: str = ".") -> tuple[pl.Series, pl.Series | None]:
    """The cells as floats, null or NaN where missing, and which of them are not numbers."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64), None
    text = as_text(cells)
    if decimal == ",":
        # Beside decimal commas a point groups thousands, and must not pass for a decimal.
        text = text.str.replace_many([".", ","], ["!", "."])
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers, None
    text = text.str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    wrong = numbers.is_null() & ~text.is_in(MISSING).fill_null(True)
    return numbers, wrong if wrong.any() else None


def to_number(cell: Any) -> float:
    """`to_numbers` for one cell: NaN where missing, and ValueError for what is not a number."""
    if isinstance(cell, str):
        if cell.strip() in MISSING:
            return math.nan
        if "_" in cell or not cell.strip().isascii():  # Python alone reads these as numbers.
            raise ValueError(cell)
    return math.nan if cell is None else float(cell)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any type as text; a list becomes `a|b|c`."""
    if cells.dtype == pl.String:
        return cells
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    if isinstance(cells.dtype, pl.List) and not cells.dtype.inner.is_nested():
        return cells.cast(pl.List(pl.String)).list.join("|")
    if cells.dtype.is_nested():
        wrapped = cells.alias("v").to_frame().to_struct(cells.name).struct.json_encode()
        return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None)
    if cells.dtype == pl.Binary:
        try:
            return cells.cast(pl.String)
        except pl.exceptions.PolarsError:
            return cells.bin.encode("hex")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string()
    return cells.cast(pl.String)


def spelled(cells: pl.Series) -> pl.Series:
    """Cells as the text of a category, so that Parquet's 5.00 or 1e16 reads as it would in text."""
    if cells.dtype.is_decimal():
        return cells.cast(pl.String).str.replace(r"(\.[0-9]+?)0+$", "${1}")
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
        huge = cells.abs() >= 1e16
        whole = cells.cast(pl.Int128, strict=False).cast(pl.String) if huge.any() else None
        text = cells.cast(pl.String)
        return text if whole is None else whole.zip_with(huge & whole.is_not_null(), text)
    return as_text(cells)


def to_values(text: pl.Series) -> pl.Series:
    """Text as category values: trimmed, whole numbers without `.0`, and null where empty."""
    values = text.str.strip_chars()
    if values.str.ends_with(".0").any():
        values = values.str.replace(WHOLE_WITH_POINT, "${1}")
    if values.is_in(["", HIVE_NULL, "-0"]).any():
        values = values.replace({"": None, HIVE_NULL: None, "-0": "0"})
    return values


def spell(cell: Any) -> str:
    """`spelled` for one cell."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if type(cell) is int:
        return str(cell)
    if isinstance(cell, float) and 1e-4 <= abs(cell) < 1e16:
        return repr(float(cell))
    return str(spelled(pl.Series([cell]))[0])


def to_value(text: str) -> str:
    """`to_values` for one cell, with "" where empty."""
    value = text.strip()
    if value.endswith(".0") and _whole_with_point.match(value):
        value = value[:-2]
    return "0" if value == "-0" else "" if value == HIVE_NULL else value
