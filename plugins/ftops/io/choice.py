"""The option `partitions`: which values of which keys are chosen, and which of them are absent."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import unquote

from ftops.errors import InputError, quoted
from ftops.libs import pa, pc

DAY = timedelta(days=1)
NAMED_GAPS = 10
GREATEST_COUNTER = 9999  # Above it, a number is more likely a month or an hour, such as 202701.


def _day(text: str) -> date:
    if unpadded := re.fullmatch(r"([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})", text):
        return date(*map(int, unpadded.groups()))
    if not re.fullmatch("[0-9]{8}", text):
        raise ValueError(text)
    return date.fromisoformat(text)


def _time(text: str) -> datetime:
    found = datetime.fromisoformat(text)
    return found.replace(tzinfo=found.tzinfo or UTC)


def _number(text: str) -> Decimal:
    if not re.fullmatch(r"-?[0-9]{1,25}(\.[0-9]+)?", text):
        raise ValueError(text)
    return Decimal(text)


def _word(text: str) -> str:
    return text.lower() if text.lower() in ("true", "false") else text


def _day_of(text: str) -> date:
    try:
        return _day(text)
    except ValueError:
        return _time(text).astimezone(UTC).date()


@dataclass(frozen=True)
class Span:
    """Of one key. Its ends say whether values compare as days, numbers, times or text."""

    key: str
    first: str
    last: str

    @classmethod
    def parse(cls, text: str) -> Span:
        key, _, values = text.partition("=")
        first, dots, last = values.partition("..")
        words = [unquote(word.strip()) for word in (key, first, last if dots else first)]
        if not all(words):
            raise InputError(f"partitions takes key=value or key=first..last, not {quoted(text)}.")
        span = cls(*words)
        if span.ends[0] > span.ends[1]:
            raise InputError(f"partitions runs backwards: {quoted(text)}.")
        return span

    def __str__(self) -> str:
        return f"{self.key}={self.first}" + f"..{self.last}" * (self.first != self.last)

    @cached_property
    def ends(self) -> tuple[Any, Any]:
        for read in _day, _number, _time:
            with suppress(ValueError):
                return read(self.first), read(self.last)
        if self.first != self.last and re.match("[0-9]{4}-[0-9]+-", self.first):
            raise InputError(f"partitions must have a date at both ends, or a time: {self}.")
        return _word(self.first), _word(self.last)

    @property
    def is_of_days(self) -> bool:
        return type(self.ends[0]) is date

    def is_about(self, key: str) -> bool:
        return key.casefold() == self.key.casefold()

    def _value(self, text: str | None) -> Any:
        read: Any = {date: _day_of, Decimal: _number, datetime: _time}.get(
            type(self.ends[0]), _word
        )
        with suppress(ValueError, OverflowError):
            return None if text is None else read(text)
        return None

    def holds(self, text: str | None, is_typed: bool = False) -> bool:
        """One number that is given for text must be spelt alike: `007` is not `7`."""
        if self.first == self.last and isinstance(self.ends[0], Decimal) and not is_typed:
            return text == self.first
        return (value := self._value(text)) is not None and self.ends[0] <= value <= self.ends[1]

    def chosen(self, column: Any) -> tuple[Any, set[str]]:
        """Of a typed column: a mask of its chosen rows, and their distinct values."""
        if pa.types.is_timestamp(column.type):
            column = column.cast(pa.timestamp(column.type.unit))  # In UTC.
            column = column.cast(pa.date32()) if self.is_of_days else column
        texts = column.cast(pa.string())
        is_typed = "string" not in str(column.type)
        found = {own for own in texts.unique().to_pylist() if self.holds(own, is_typed)}
        return pc.is_in(texts, pa.array(found, pa.string())), found

    def bounds(self, kind: str) -> tuple[Any, Any] | None:
        """For a table's own filter: all chosen values of such a column are in [low, high)."""
        low, high = self.ends
        if kind == "integer":
            with suppress(ValueError):
                return int(self.first), int(self.last) + 1
        elif self.is_of_days and high < date.max:
            if kind == "date":
                return low, high + DAY
            if kind == "time":
                return datetime.combine(low, time()), datetime.combine(high + DAY, time())
            if kind == "text" and self.first == low.isoformat():
                return self.first, (high + DAY).isoformat()
        return None

    def nothing_in(self, shown: str) -> InputError:
        return InputError(f"{shown} has no partition {self} with rows.")

    def remarks(self, found: Iterable[str | None], shown: str) -> list[str]:
        """Refuse a choice that lacks its last partition, and name those missing before it."""
        values = {self._value(text) for text in found}
        first, last = self.ends
        if not values:
            raise self.nothing_in(shown)
        if last not in values:
            raise InputError(
                f"{shown} has no partition {self.key}={self.last} with rows, the last of those "
                f"chosen. It has {self.key}={max(values)}."
            )
        counts = all(isinstance(own, Decimal) and own % 1 == 0 for own in (first, *values))
        if not (self.is_of_days or (counts and last <= GREATEST_COUNTER)):
            return []
        step: Any = DAY if self.is_of_days else 1
        count = int((last - first) // step) + 1
        absent = (own for n in range(count) if (own := first + n * step) not in values)
        named, missing = ", ".join(map(str, islice(absent, NAMED_GAPS))), count - len(values)
        remark = f"{shown} lacks {missing:,} of the {count:,} partitions of {self}: {named}"
        return [remark + (", …" if missing > NAMED_GAPS else ".")] if missing else []


@dataclass(frozen=True)
class Choice:
    """With no spans, it chooses everything."""

    spans: tuple[Span, ...] = ()

    @classmethod
    def parse(cls, text: str | None) -> Choice:
        return cls(tuple(map(Span.parse, text.strip("/").split("/"))) if text else ())

    def __bool__(self) -> bool:
        return bool(self.spans)

    def allows(self, name: str) -> bool:
        """Whether a folder of this name may hold chosen files."""
        key, equals, text = map(unquote, name.partition("="))
        return all(span.holds(text) for span in self.spans if equals and span.is_about(key))

    def of_folders(self, values: Mapping[str, str | None]) -> dict[Span, str] | None:
        """Each span's value among a file's folders, or None if the file is not chosen."""
        found = {
            span: text
            for span in self.spans
            for key, text in values.items()
            if span.is_about(key) and text and span.holds(text)
        }
        return found if len(found) == len(self.spans) else None

    def remarks(self, found: Mapping[Span, Collection[str]], shown: str) -> list[str]:
        return [own for span in self.spans for own in span.remarks(found.get(span, ()), shown)]
