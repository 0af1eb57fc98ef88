"""The functions that an expression may call. Each sees its own row and nothing else."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

from ftops.errors import quoted, suggest
from ftops.libs import pl

TRUNCATIONS = {
    "year": "1y", "quarter": "1q", "month": "1mo", "week": "1w", "day": "1d",
    "hour": "1h", "minute": "1m", "second": "1s",
}  # fmt: skip
SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
MONTHS = {"year": 12, "quarter": 3, "month": 1}


@dataclass(frozen=True)
class Function:
    takes: str
    """The type of each argument. `?` marks one that may be left out, and `*` one that repeats.

    Arguments that are `alike` get one type, and `numeric` ones stay integers if all are.
    A `word` is a text constant, and `digits` a whole one.
    """
    gives: str
    build: Callable[..., Any]
    fault: str = ""
    """Where set, arguments that give no result make a bad row, for this reason."""

    def types(self, count: int) -> list[str] | None:
        """Of this many arguments, if it takes that many."""
        listed = self.takes.split()
        if count < sum(not own.endswith("?") for own in listed):
            return None
        if listed and listed[-1].endswith("*"):
            listed += listed[-1:] * (count - len(listed))
        return [own.rstrip("?*") for own in listed[:count]] if count <= len(listed) else None


def unit_of(word: str, units: Any = TRUNCATIONS) -> str:
    if (unit := word.lower().removesuffix("s")) not in units:
        raise ValueError(f"there is no unit {quoted(word)}. {suggest(word, units)}")
    return unit


def _rounded(number: pl.Expr, places: int = 0) -> pl.Expr:
    if places >= 0:
        return number.round(min(places, 17), mode="half_away_from_zero")
    return _rounded(number / 10.0 ** min(-places, 308)) * 10.0 ** min(-places, 308)


def _toward_zero(number: pl.Expr) -> pl.Expr:
    return number.abs().floor() * number.sign()


def _remainder(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    """With the sign of the first, as SQL has it."""
    return first.abs() % second.abs() * first.sign()


def _quotient(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    return first.abs() // second.abs() * first.sign() * second.sign()


def _substring(text: pl.Expr, start: pl.Expr, length: pl.Expr | None = None) -> pl.Expr:
    """Characters count from 1, and a start below 0 counts from the end."""
    offset = pl.when(start > 0).then(start - 1).otherwise(start)
    if length is None:
        return text.str.slice(offset)
    length = length - (start == 0)
    return pl.when(length.is_not_null()).then(text.str.slice(offset, length.clip(0)))


def _position(text: pl.Expr, wanted: pl.Expr) -> pl.Expr:
    found = text.str.find(wanted, literal=True).is_not_null()
    before = text.str.split(wanted).list.first().str.len_chars()
    return pl.when(text.is_not_null() & wanted.is_not_null()).then(found * (before + 1))


def _like(text: pl.Expr, pattern: str, flags: str = "") -> pl.Expr:
    wild = {"%": ".*", "_": "."}
    pieces = (
        wild.get(own) or pl.escape_regex(own[-1]) for own in re.findall(r"(?s)\\.|.", pattern)
    )
    return text.str.contains(f"(?s{flags})^{''.join(pieces)}$")


def _replaced(text: pl.Expr, old: str, new: str) -> pl.Expr:
    return text.str.replace_all(old, new, literal=True) if old else text


def _regexp_replaced(text: pl.Expr, pattern: str, new: str) -> pl.Expr:
    return text.str.replace_all(pattern, re.sub(r"\\([0-9])", r"${\1}", new.replace("$", "$$")))


def _regexp_extracted(text: pl.Expr, pattern: str, group: int | None = None) -> pl.Expr:
    first_group = re.search(r"(?<!\\)\((?!\?)", pattern) is not None
    return text.str.extract(pattern, int(first_group) if group is None else group)


def _padded(side: str) -> Function:
    def build(text: pl.Expr, length: int, fill: str = " ") -> Any:
        if len(fill) != 1 or not 0 <= length <= 1_000:
            raise ValueError("padding is one character, up to a length of 1,000")
        return getattr(text.str, side)(length, fill).str.head(length)

    return Function("text digits word?", "text", build)


def _split_part(text: pl.Expr, separator: str, number: int) -> pl.Expr:
    if not number:
        raise ValueError("split_part counts from 1")
    return text.str.split(separator).list.get(number - (number > 0), null_on_oob=True)


def _parsed_time(text: pl.Expr, format: str) -> pl.Expr:
    time = text.str.to_datetime(format, time_unit="us", strict=False)
    if re.search("%[YF]", format):  # Polars would read 24 as the year 0024.
        time = pl.when((time.dt.year() >= 1000) | text.str.contains("0[0-9]{3}")).then(time)
    return time.dt.replace_time_zone(None)  # An offset has been turned into UTC.


def _difference(word: str, start: pl.Expr, end: pl.Expr) -> pl.Expr:
    """How many starts of the unit lie between two times."""
    unit = unit_of(word)
    start, end = (own.dt.truncate(TRUNCATIONS[unit]) for own in (start, end))
    if unit in SECONDS:
        return (end - start).dt.total_seconds() // SECONDS[unit]
    first, last = (own.dt.year() * 12 + own.dt.month() for own in (start, end))
    return (last - first) // MONTHS[unit]


def _math(method: str) -> Function:
    return Function("number", "number", methodcaller(method))


def _text(method: str, takes: str = "text", gives: str = "text") -> Function:
    return Function(takes, gives, lambda text, *rest: getattr(text.str, method)(*rest))


def _part(method: str) -> Function:
    return Function("timestamp", "integer", lambda time: getattr(time.dt, method)())


DATE_PARTS = {
    **{name: _part(name) for name in TRUNCATIONS},
    "doy": _part("ordinal_day"),
    "isodow": _part("weekday"),
    "isoyear": _part("iso_year"),
    "dow": Function("timestamp", "integer", lambda time: time.dt.weekday() % 7),
    "epoch": Function("instant", "number", lambda time: time.to_physical() / 1e6),
}
FUNCTIONS = {
    **{
        name: _math(name)
        for name in (
            "log10", "log1p", "exp", "sqrt", "cbrt", "floor", "ceil", "sin", "cos", "tan", "tanh",
            "radians", "degrees",
        )
    },
    **{f"a{name}": _math(f"arc{name}") for name in ("sin", "cos", "tan")},
    "ln": _math("log"),
    "log2": Function("number", "number", lambda x: x.log(2)),
    "log": Function("number number", "number", lambda base, x: x.log() / base.log()),
    "pow": Function("number number", "number", lambda x, y: x.pow(y)),
    "atan2": Function("number number", "number", lambda y, x: pl.arctan2(y, x)),
    "pi": Function("", "number", lambda: pl.lit(math.pi)),
    "round": Function("number digits?", "number", _rounded),
    "trunc": Function("number", "number", _toward_zero),
    "abs": Function("numeric", "numeric", methodcaller("abs")),
    "sign": Function("number", "integer", lambda x: x.fill_nan(None).sign()),
    "mod": Function("numeric numeric", "numeric", _remainder),
    "div": Function("numeric numeric", "numeric", _quotient),
    "greatest": Function("alike*", "alike", lambda *all: pl.max_horizontal(all)),
    "least": Function("alike*", "alike", lambda *all: pl.min_horizontal(all)),
    "nullif": Function("alike alike", "alike", lambda a, b: pl.when(a.ne_missing(b)).then(a)),
    "lower": _text("to_lowercase"),
    "upper": _text("to_uppercase"),
    "initcap": _text("to_titlecase"),
    "reverse": _text("reverse"),
    "length": _text("len_chars", gives="integer"),
    "trim": _text("strip_chars", "text word?"),
    "ltrim": _text("strip_chars_start", "text word?"),
    "rtrim": _text("strip_chars_end", "text word?"),
    "left": _text("head", "text integer"),
    "right": _text("tail", "text integer"),
    "starts_with": _text("starts_with", "text text", "boolean"),
    "ends_with": _text("ends_with", "text text", "boolean"),
    "regexp_like": _text("contains", "text word", "boolean"),
    "regexp_extract": Function("text word digits?", "text", _regexp_extracted),
    "regexp_replace": Function("text word word", "text", _regexp_replaced),
    "replace": Function("text word word", "text", _replaced),
    "substr": Function("text integer integer?", "text", _substring),
    "strpos": Function("text text", "integer", _position),
    "split_part": Function("text word digits", "text", _split_part),
    "lpad": _padded("pad_start"),
    "rpad": _padded("pad_end"),
    "like": Function("text word", "boolean", _like),
    "ilike": Function("text word", "boolean", lambda text, pattern: _like(text, pattern, "i")),
    "concat": Function("text*", "text", lambda *all: pl.concat_str(all, ignore_nulls=True)),
    "concat_ws": Function(
        "word text*", "text", lambda sep, *all: pl.concat_str(all, separator=sep, ignore_nulls=True)
    ),
    **DATE_PARTS,
    "date_trunc": Function(
        "word timestamp", "timestamp", lambda unit, t: t.dt.truncate(TRUNCATIONS[unit_of(unit)])
    ),
    "datediff": Function("word timestamp timestamp", "integer", _difference),
    "strftime": Function("timestamp word", "text", lambda time, format: time.dt.to_string(format)),
    "strptime": Function("text word", "timestamp", _parsed_time, "is no time of that format"),
    "try_strptime": Function("text word", "timestamp", _parsed_time),
    "to_timestamp": Function(
        "number",
        "timestamp",
        lambda seconds: pl.when(seconds.abs() < 253_402_300_800).then(
            (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        ),
        "is not a number of seconds since 1970",
    ),
}  # fmt: skip
OPERATORS = {
    "/": Function("number number", "number", lambda a, b: a / b),
    "||": Function("text text", "text", lambda a, b: a + b),
    "and": Function("boolean boolean", "boolean", lambda a, b: a & b),
    "or": Function("boolean boolean", "boolean", lambda a, b: a | b),
    "not": Function("boolean", "boolean", methodcaller("not_")),
}
ALIASES = {
    "power": "pow", "^": "pow", "%": "mod", "//": "div", "ceiling": "ceil", "substring": "substr",
    "char_length": "length", "~": "regexp_like", "ifnull": "coalesce", "if": "case",
    "date_diff": "datediff", "dayofweek": "dow", "dayofyear": "doy", "dayofmonth": "day",
}  # fmt: skip
