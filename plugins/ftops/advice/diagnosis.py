"""What each column of a sample is: a number, a category, a time, an ID, free text or a constant."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Literal

from ftops.columns.fields import NUMERIC, Field
from ftops.columns.inference import kinds_of, narrowest
from ftops.columns.values import (
    BOOLEAN_DIGITS,
    MISSING_AMONG_NUMBERS,
    as_text,
    to_numbers,
    to_times,
    to_values,
    without,
)
from ftops.errors import quoted
from ftops.libs import pl

Role = Literal["number", "category", "list", "time", "text", "ID", "constant", "other"]

NEARLY_ALL = 0.95
FEWEST_ROWS = 20  # to tell that values never repeat
STRAY_WORDS = 0.05
NAMED_LIKE_A_KEY = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|key|zip|zipcode|postcode|code))$|[a-z]I[dD]$"
)
AMOUNT = r"^[<>]?-?[$€£¥]? ?-?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)? ?[%€]?$"
AROUND_AMOUNTS = "[<>$€£¥%, ]"
DAY_FORMATS = [
    *("%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"),
    *(
        sep.join([*order, year])
        for year in ("%Y", "%y")
        for sep in "/-."
        for order in (("%d", "%m"), ("%m", "%d"))
    ),
]
CLOCK_FORMATS = "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"
TIME_FORMATS = ["%Y%m%d", "%Y-%m", *(day + clock for day in DAY_FORMATS for clock in CLOCK_FORMATS)]


@dataclass(frozen=True)
class Diagnosis:
    name: str
    role: Role
    why: str
    values: pl.Series
    """The sample as that kind of thing, with null for a gap."""
    reader: str = "_"
    """The expression that reads the column so."""

    @property
    def distinct(self) -> int:
        return self.values.drop_nulls().n_unique()

    @property
    def gaps(self) -> float:
        return self.values.null_count() / len(self.values)


def diagnose(cells: pl.Series, field: Field) -> Diagnosis:
    values = to_values(cells, field)
    found = Diagnosis(field.name, "category", "", values)
    if field.row_label:
        return replace(found, role="ID", why="an index or a partition")
    if values.n_unique() == 1:
        return replace(
            found, role="constant", why="empty" if found.gaps else "the same in every row"
        )
    if field.listed and field.read_as not in ("number", "float32"):
        return replace(found, role="list", why="lists of values")
    if field.listed or field.read_as == "other" or cells.dtype == pl.Time:
        return replace(found, role="other", why=f"{cells.dtype}, which no step reads")
    words = without(values, values.is_in(MISSING_AMONG_NUMBERS)).drop_nulls()
    return (
        _time(found, words)
        or _number(found, cells, field, words)
        or _amount(found, words)
        or _of_words(found, words)
    )


def _mostly(fits: pl.Series) -> bool:
    return len(fits) > 0 and fits.sum() >= (1 - STRAY_WORDS) * len(fits)


def _number(found: Diagnosis, cells: pl.Series, field: Field, words: pl.Series) -> Diagnosis | None:
    numbers, strays = to_numbers(cells, field)
    is_boolean = words.is_in(BOOLEAN_DIGITS).all()
    if field.read_as not in (*NUMERIC, "boolean") and not is_boolean:
        text = as_text(cells if strays is None else cells.filter(~strays))
        if field.declared or narrowest(kinds_of(text, field)) == "text":
            return None
    reader = "cast(_ as double)" if numbers.is_infinite().any() else "_"
    numbers = without(numbers, ~numbers.is_finite())
    present = numbers.drop_nulls()
    why = f"{present.n_unique():,} distinct numbers"
    if present.is_empty() or (strays is not None and strays.sum() > STRAY_WORDS * len(words)):
        return None
    if strays is not None:
        reader = "try_cast(_ as double)"
        why += f" and a few words, such as {quoted(cells.filter(strays)[0])}"
    if (present == present.round()).all() and not is_boolean:
        is_key = NAMED_LIKE_A_KEY.search(found.name) or (present.abs() >= 2**53).any()
        # A sample leaves rows out, so many steps of a counter are 1, but not all.
        counts_up = (present.sort().diff() == 1).sum() >= len(present) / 2
        if _never_repeats(words) and (is_key or counts_up):
            return replace(found, role="ID", why="whole numbers that never repeat")
        if is_key:
            return replace(found, why=f"{found.distinct:,} whole numbers that look like codes")
    return replace(found, role="number", why=why, values=numbers, reader=reader)


def _amount(found: Diagnosis, words: pl.Series) -> Diagnosis | None:
    if not words.str.contains(AROUND_AMOUNTS).any() or not _mostly(words.str.contains(AMOUNT)):
        return None
    values = found.values.str.replace_all(AROUND_AMOUNTS, "").cast(pl.Float64, strict=False)
    reader = f"try_cast(regexp_replace(_, '{AROUND_AMOUNTS}', '') as double)"
    why = f"amounts such as {quoted(words[0])}"
    return replace(found, role="number", why=why, values=values, reader=reader)


def _time(found: Diagnosis, words: pl.Series) -> Diagnosis | None:
    if _mostly(to_times(words).is_not_null()):
        values = to_times(found.values)
        reader = "_" if values.count() == found.values.count() else "try_cast(_ as timestamp)"
        return replace(found, role="time", why="ISO dates or times", values=values, reader=reader)
    if not _mostly(words.head(100).str.contains(r"[0-9][-/. ]\w+[-/., ]+[0-9]|^[12][09]|, [12]")):
        return None
    first, readings = words.head(100), []
    for format in (own for own in TIME_FORMATS if _mostly(_parsed(first, own).is_not_null())):
        values = _parsed(found.values, format)
        if values.count() >= (1 - STRAY_WORDS) * len(words):
            readings.append((values.count(), values.dt.truncate("1mo").n_unique(), format, values))
    if not readings:
        return None
    # Where day and month could swap, dates that cover more months are the likelier.
    count, _, format, values = max(readings, key=lambda own: own[:2])
    rivals = [own[2] for own in readings if own[0] == count and own[2] != format]
    why = f"times as {format}" + "".join(f", though {own} fits too" for own in rivals[:1])
    reader = f"{'try_' * (count < found.values.count())}strptime(_, '{format}')"
    return replace(found, role="time", why=why, values=values, reader=reader)


def _parsed(text: pl.Series, format: str) -> pl.Series:
    """Only what is written in full, and lies in a likely century."""
    times = text.str.to_datetime(format, strict=False)
    too_short = text.str.len_bytes() != len("20240101") if format == "%Y%m%d" else False
    return without(times, ~times.dt.year().is_between(1900, 2100) | too_short)


def _of_words(found: Diagnosis, words: pl.Series) -> Diagnosis:
    spaces = words.str.count_matches(" ").sum() / max(len(words), 1)
    if words.str.contains("|", literal=True).sum() > len(words) / 10 and spaces < 3:
        return replace(found, role="list", why="values joined by |")
    if spaces >= 3 and words.n_unique() > len(words) / 2 and len(words) >= FEWEST_ROWS:
        return replace(found, role="text", why=f"about {spaces + 1:.0f} words in a cell")
    if _never_repeats(words):
        return replace(found, role="ID", why="values that never or hardly repeat")
    return replace(found, why=f"{found.distinct:,} values")


def _never_repeats(values: pl.Series) -> bool:
    return len(values) >= FEWEST_ROWS and values.n_unique() >= NEARLY_ALL * len(values)
