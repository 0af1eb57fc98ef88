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
from ftops.libs import pl

Role = Literal["number", "category", "list", "time", "text", "ID", "constant", "other"]

NEARLY_ALL = 0.95
FEWEST_ROWS = 20  # to tell that values never repeat
STRAY_WORDS = 0.02
NAMED_LIKE_A_KEY = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|key|zip|zipcode|postcode|code))$|[a-z]I[dD]$"
)
TIME_FORMATS = [
    day + clock
    for day in (
        "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y",
        "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y",
    )
    for clock in ("", " %H:%M", " %H:%M:%S")
]  # fmt: skip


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
    if field.listed:
        return replace(found, role="list", why="lists of values")
    if field.read_as == "other" or cells.dtype == pl.Time:
        return replace(found, role="other", why=f"{cells.dtype}, which no step reads")
    words = without(values, values.is_in(MISSING_AMONG_NUMBERS)).drop_nulls()
    return _number(found, cells, field, words) or _time(found, words) or _of_words(found, words)


def _number(found: Diagnosis, cells: pl.Series, field: Field, words: pl.Series) -> Diagnosis | None:
    numbers, strays = to_numbers(cells, field)
    numbers, reader = without(numbers, ~numbers.is_finite()), "_"
    if field.read_as not in (*NUMERIC, "boolean") and not words.is_in(BOOLEAN_DIGITS).all():
        text = as_text(cells if strays is None else cells.filter(~strays))
        if field.declared or narrowest(kinds_of(text, field)) == "text":
            return None
    why = f"{numbers.drop_nulls().n_unique():,} distinct numbers"
    if strays is not None:
        if strays.sum() > STRAY_WORDS * len(words):
            return None
        reader, why = (
            "try_cast(_ as double)",
            f"{why} and a few words, such as {cells.filter(strays)[0]!r}",
        )
    present = numbers.drop_nulls()
    if present.is_empty():
        return None
    if (present == present.round()).all() and not words.is_in(BOOLEAN_DIGITS).all():
        is_key, steps = NAMED_LIKE_A_KEY.search(found.name), present.sort().diff().drop_nulls()
        # A sample has gaps between its pieces, so most steps of a counter are 1, but not all.
        counts_up = len(present) >= FEWEST_ROWS and (steps == 1).mean() >= NEARLY_ALL / 2  # type: ignore[operator]
        is_long = (present.abs() >= 2**53).any()
        if _never_repeats(words) and (is_key or counts_up or is_long):
            return replace(found, role="ID", why="whole numbers that never repeat")
        if is_key or is_long:
            return replace(found, why=f"{found.distinct:,} whole numbers that look like codes")
    return replace(found, role="number", why=why, values=numbers, reader=reader)


def _time(found: Diagnosis, words: pl.Series) -> Diagnosis | None:
    if words.is_empty():
        return None
    if not to_times(words).has_nulls():
        values = to_times(found.values)
        return replace(
            found,
            role="time",
            why="ISO dates or times",
            values=values,
            reader="try_cast(_ as timestamp)" if values.count() < found.values.count() else "_",
        )
    years = words.str.contains("[0-9]{4}").all()
    for format in TIME_FORMATS if years else ():
        if not any(
            own.str.to_datetime(format, strict=False).has_nulls() for own in (words[:20], words)
        ):
            values = found.values.str.to_datetime(format, strict=False)
            reader = f"strptime({_without_gap_words(found.values)}, '{format}')"
            return replace(
                found, role="time", why=f"times as {format}", values=values, reader=reader
            )
    return None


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


def _without_gap_words(values: pl.Series) -> str:
    """An expression for the column without the words that stand for a gap."""
    expression = "_"
    for word in sorted(set(values.filter(values.is_in(MISSING_AMONG_NUMBERS)))):
        expression = f"nullif({expression}, '{word}')"
    return expression
