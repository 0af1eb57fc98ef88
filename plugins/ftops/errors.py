"""The failures that a user can mend, as opposed to those that a retry might."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data, options or set-up. The message says where, what, and what to do."""


class InputChanged(InputError, OSError):
    """The input was being written. Unlike other bad input, it is worth a retry."""


class LeakageError(InputError):
    """A job that would let test data shape a model."""


class DriftError(InputError):
    """Data that is further from the training data than the job allows."""

    def __init__(self, message: str, report: str = "") -> None:
        super().__init__(message)
        self.report = report


class TooLarge(Exception):
    """A part would swell past the memory for one. The job starts again, dividing its parts."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or else the first few."""
    by_folded = {name.casefold(): name for name in known}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    names = list(by_folded.values())
    return f"Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}."


def quoted(value: object) -> str:
    """A user's value, short and printable enough for a message."""
    text = str(value)
    return f'"{repr(text[:60])[1:-1]}{"…" if len(text) > 60 else ""}"'


def repeated[T](names: Iterable[T]) -> list[T]:
    return [name for name, uses in Counter(names).items() if uses > 1]
