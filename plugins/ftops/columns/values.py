"""What a cell means: as a number, as a category, as a time, or as no value.

This is the rule for whole columns. `row_values` has it again for one cell, where latency matters.
"""

from __future__ import annotations

from functools import lru_cache

from ftops.columns.fields import NUMERIC, PLAIN, Field
from ftops.errors import quoted
from ftops.libs import Array, pl

HIVE_NULL = "\\N"
ALWAYS_MISSING = ("", HIVE_NULL)
MISSING_AMONG_NUMBERS = (
    "NaN", "nan", "NAN", "NA", "N/A", "n/a", "#N/A", "None", "null", "NULL", "?",
)  # fmt: skip
BOOLEAN_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1"], "true"),
    **dict.fromkeys(["false", "f", "no", "n", "0"], "false"),
}
BOOLEAN_DIGITS = {"true": "1", "false": "0"}

COMMA_NUMBER = r"^\s*([+-]?[0-9]*),([0-9]+(?:[eE][+-]?[0-9]+)?)\s*$"
WHOLE_WITH_POINT = r"^([+-]?[0-9]+)\.0$"
WHOLE = r"^\+?(-?)0*([0-9]+)(?:\.0*)?$"
FRACTION = r"^\+?(-?)0*([0-9]+\.[0-9]*[1-9])0*$"
FLOAT_DIGITS = 17
TIME_OF_DAY = r"^([0-9]{2}:[0-9]{2}:[0-9]{2})(?:(\.[0-9]*[1-9])0*|\.0+)$"
ISO_TIME = (
    r"^([0-9]{4}-[0-9]{2}-[0-9]{2})[T ]([0-9]{2}:[0-9]{2})"
    r"(?:(:[0-9]{2})(?:(\.[0-9]*[1-9])0*|\.0+)?)?"
    r" ?(?:Z|UTC|([+-])([0-9]{2})(?::?([0-9]{2}))?)?$"
)


def _where(mask: pl.Series, chosen: pl.Series, others: pl.Series) -> pl.Series:
    return chosen.zip_with(mask.fill_null(False), others).alias(others.name)


def without(cells: pl.Series, unwanted: pl.Series) -> pl.Series:
    """The cells, with null where `unwanted` is true."""
    return _where(unwanted, cells.clear(len(cells)), cells) if unwanted.any() else cells


def missing_texts(field: Field, default: tuple[str, ...]) -> tuple[str, ...]:
    return ALWAYS_MISSING + (default if field.missing is None else field.missing)


# As text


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
    if cells.dtype == pl.Time:  # A cast would drop the fraction of a second.
        return cells.dt.to_string("%H:%M:%S%.f")
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)


def with_decimal_point(cells: pl.Series, field: Field) -> pl.Series:
    has_commas = field.decimal == "," and cells.dtype == pl.String
    return cells.str.replace(COMMA_NUMBER, "${1}.${2}") if has_commas else cells


# As numbers


def to_numbers(cells: pl.Series, field: Field = PLAIN) -> tuple[pl.Series, pl.Series | None]:
    """The cells as floats, null or NaN where missing, and which of them are not numbers."""
    wrong = None
    if cells.dtype.is_float():
        numbers = _float64(cells, field)
    elif cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        numbers = cells.cast(pl.Float64)
    else:
        numbers, wrong = _parsed(as_text(cells), field)
        numbers = _float64(numbers, field)
    if field.missing:
        numbers = without(numbers, numbers.is_in(missing_numbers(field.missing)))
    return numbers, wrong


@lru_cache(maxsize=256)
def missing_numbers(missing: tuple[str, ...]) -> list[float]:
    """With -999 among the missing texts, -999.0 is missing too."""
    texts = pl.Series(missing, dtype=pl.String).str.replace(COMMA_NUMBER, "${1}.${2}")
    return texts.cast(pl.Float64, strict=False).drop_nulls().to_list()


def _float64(floats: pl.Series, field: Field) -> pl.Series:
    """A narrow float is the decimal that it prints as, also if it was widened on its way here."""
    if floats.dtype == pl.Float32 and not field.from_format_1:
        return floats.cast(pl.String).cast(pl.Float64)
    if floats.dtype == pl.Float16:
        return pl.Series(floats.name, floats.to_numpy().astype(str).astype(float))
    if field.read_as == "float32":
        narrow = floats.cast(pl.Float32)
        return _where(narrow.cast(pl.Float64) == floats, _float64(narrow, PLAIN), floats)
    return floats.cast(pl.Float64)


def _parsed(text: pl.Series, field: Field) -> tuple[pl.Series, pl.Series | None]:
    # Beside decimal commas a point groups thousands, and must not pass for a decimal.
    digits = text.str.replace_many([".", ","], ["!", "."]) if field.decimal == "," else text
    numbers = digits.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers, None
    rest = (numbers.is_null() & text.is_not_null()).arg_true()
    words = digits.gather(rest).str.strip_chars().str.to_lowercase()
    words = words.replace(BOOLEAN_WORDS) if field.read_as == "boolean" else words
    gaps = text.gather(rest).str.strip_chars().is_in(missing_texts(field, MISSING_AMONG_NUMBERS))
    found = without(words.replace(BOOLEAN_DIGITS).cast(pl.Float64, strict=False), gaps)
    wrong = pl.repeat(False, len(text), eager=True).scatter(rest, found.is_null() & ~gaps)
    return numbers.scatter(rest, found), wrong if wrong.any() else None


# As categories


def to_values(cells: pl.Series, field: Field = PLAIN) -> pl.Series:
    """Cells as categories: each value in its usual spelling, and null for no value."""
    return as_type(folded(trimmed(written(cells, field))), field, cells.dtype)


def written(cells: pl.Series, field: Field = PLAIN) -> pl.Series:
    """Cells as text. A number's depends on its value alone, not on its type."""
    if cells.dtype.is_decimal():
        return usual_numbers(cells.cast(pl.String))
    if not cells.dtype.is_float():
        return as_text(with_decimal_point(cells, field))
    floats = _float64(cells, field if field.read_as == "float32" else PLAIN).fill_nan(None)
    text = floats.cast(pl.String)
    if not (huge := floats.abs() >= 1e16).any():
        return text
    whole = floats.cast(pl.Int128, strict=False).cast(pl.String)
    return _where(huge & whole.is_not_null(), whole, text)


def trimmed(text: pl.Series) -> pl.Series:
    """Without spaces around, whole numbers without `.0`, and null where empty."""
    values = text.str.strip_chars()
    if values.str.ends_with(".0").any():
        values = values.str.replace(WHOLE_WITH_POINT, "${1}")
    if values.is_in([*ALWAYS_MISSING, "-0"]).any():
        values = values.replace({**dict.fromkeys(ALWAYS_MISSING), "-0": "0"})
    return values


def folded(values: pl.Series) -> pl.Series:
    """One spelling for each boolean, and for each date or time."""
    at = values.str.contains(
        r"^(?:(?i:true|false)$|[0-9]{4}-.{6}[0-9]{2}:|.{5}:[0-9]{2}\.)"
    ).arg_true()
    if not len(at):
        return values
    some = values.gather(at)
    some = _where(some.str.len_bytes() <= len("false"), some.str.to_lowercase(), some)
    return values.clone().scatter(at, _usual_times(some.str.replace(TIME_OF_DAY, "${1}${2}")))


def _usual_times(values: pl.Series) -> pl.Series:
    """`2024-03-01 10:00:00.5`: in UTC, with no needless zeros, and just the date at midnight."""
    parts = values.str.extract_groups(ISO_TIME).struct.unnest()
    day, minute, second, fraction, sign, hours, minutes = map(pl.col, parts.columns)
    offset = hours.cast(pl.Int32) * 60 + minutes.cast(pl.Int32).fill_null(0)
    offset = pl.when(sign == "-").then(-offset).otherwise(offset).fill_null(0)
    local = (day + " " + minute).str.to_datetime("%Y-%m-%d %H:%M", strict=False)
    utc = (local - pl.duration(minutes=offset)).dt.to_string("%Y-%m-%d %H:%M")
    usual = (utc + second.fill_null(":00") + fraction.fill_null("")).str.strip_suffix(" 00:00:00")
    return parts.select(usual).to_series().fill_null(values)


def usual_numbers(values: pl.Series) -> pl.Series:
    """`007` as `7` and `1.50` as `1.5`. What is no number stays as it is."""
    floats = values.cast(pl.Float64, strict=False)
    usual = trimmed(written(without(floats, floats.is_infinite()))).fill_null(values)
    # Whole numbers and long decimals may have more digits than a float holds.
    fractions = values.str.replace(FRACTION, "${1}${2}")
    digits = fractions.str.strip_chars_start("-0.").str.count_matches("[0-9]")
    usual = _where(values.str.contains(FRACTION) & (digits > FLOAT_DIGITS), fractions, usual)
    wholes = values.str.replace(WHOLE, "${1}${2}").replace("-0", "0")
    return _where(values.str.contains(WHOLE), wholes, usual)


def as_type(values: pl.Series, field: Field, dtype: object) -> pl.Series:
    """Values as those of the field's type, or null if missing. `dtype` is what the cells were."""
    if field.read_as == "text" and field.missing is None:
        return values
    if field.missing is not None:
        # 99.00 is the missing 99, as it would be in a typed column.
        fractions = values.str.contains(".", literal=True)
        meant = _where(fractions, usual_numbers(values), values) if fractions.any() else values
        values = without(values, meant.is_in(missing_values(field.missing)))
    elif dtype == pl.String:
        values = without(values, values.is_in(MISSING_AMONG_NUMBERS))
    if field.read_as == "boolean":
        return values.str.to_lowercase().replace_strict(BOOLEAN_WORDS, default=values)
    if field.read_as in NUMERIC and dtype in (pl.String, pl.Boolean):
        values = usual_numbers(values.replace(BOOLEAN_DIGITS))
        return without(values, values.is_in(missing_values(field.missing or ())))
    return values


@lru_cache(maxsize=256)
def missing_values(missing: tuple[str, ...]) -> list[str]:
    """The missing texts as values, and as a typed cell that means the same would be written."""
    values = folded(trimmed(pl.Series(missing, dtype=pl.String))).drop_nulls()
    return [*values, *usual_numbers(values.filter(values.str.contains(r"\.")))]


# As a declared type


def to_times(values: pl.Series) -> pl.Series:
    """Usual spellings of dates and times as microseconds, with null for anything else."""
    timed = _where(values.str.len_bytes() == len("2024-12-31"), values + " 00:00:00", values)
    whole = timed.str.contains(r"^[0-9]{4}-.{14}(?:\.[0-9]{1,6})?$")
    return without(timed, ~whole).str.to_datetime(
        "%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False
    )


def to_declared(cells: pl.Series, field: Field) -> tuple[pl.Series, pl.Series | None]:
    """The cells in the field's type, and which of them have no such value."""
    if field.listed:
        return cells, None
    if field.read_as == "text":
        return as_text(cells), None
    if field.read_as in ("number", "float32"):
        return to_numbers(cells, field)
    if field.read_as == "integer" and field.missing is None:
        plain = cells.dtype.is_integer() or cells.dtype == pl.String
        if plain and (whole := cells.cast(pl.Int64, strict=False)).count() == cells.count():
            return whole, None
    values = to_values(cells, field)
    if field.read_as == "integer":
        typed = values.cast(pl.Int64, strict=False)
    elif field.read_as == "boolean":
        typed = values.replace_strict({"true": True, "false": False}, default=None)
    else:
        typed = to_times(values)
    wrong = typed.is_null() & values.is_not_null()
    return typed, wrong if wrong.any() else None


def not_of_type(cell: object, field: Field, type: str = "number") -> str:
    """Why a cell was refused."""

    type = "number" if type == "float32" else type
    problem = f"{quoted(cell)} is not {'an' if type == 'integer' else 'a'} {type}"
    other = "," if field.decimal == "." else "."
    if type == "number" and to_numbers(pl.Series([str(cell)]), Field("", decimal=other))[1] is None:
        return f'{problem} (if "{other}" is its decimal mark, pass decimal="{other}")'
    return problem + " such as 2024-12-31 23:59:59" * (type == "timestamp")


NO_TARGET = "the target is empty or missing, or holds a line break"


def unusable_ids(cells: pl.Series) -> Array:
    """Which cells cannot start a line, as a label or a row's ID must."""
    if cells.dtype != pl.String:
        return cells.is_null().to_numpy()
    return cells.str.strip_chars().str.contains(r"^$|[\r\n]").fill_null(True).to_numpy()
