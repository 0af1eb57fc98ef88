"""What a report says, apart from how a page or a terminal draws it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Finding(BaseModel):
    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="strings")


class Bars(Finding):
    """A small bar chart that opens into a labelled one, perhaps over a series to compare with."""

    heights: Sequence[float]
    behind: Sequence[float] = []
    first: str = ""
    last: str = ""
    labels: Sequence[str] = []
    """One for each bar. A histogram has a `span` instead."""
    span: tuple[float, float] | None = None
    whole: bool = False
    """Whether a histogram has a bar for each whole number."""
    unit: Literal["rows", "share", "number"] = "rows"
    top: float | None = None
    """A scale that several charts share."""

    @property
    def is_signed(self) -> bool:
        return self.unit == "number" and self.top is not None

    @property
    def scale(self) -> float:
        return max([self.top or 0, *map(abs, self.heights), *self.behind]) or 1

    def text(self, height: float) -> str:
        if self.unit == "share":
            return percent(height)
        return f"{height:+z.2f}" if self.is_signed else figure(height)


class Share(Finding):
    """A fraction of a whole, drawn as a meter."""

    fraction: float


class Flagged(Finding):
    """A figure that needs attention."""

    text: str


Cell = str | int | float | Bars | Share | Flagged | None


class Section(Finding):
    title: str
    note: str = ""
    columns: list[str]
    rows: Sequence[Sequence[Cell]]


class Report(Finding):
    title: str
    subtitle: str = ""
    failure: str = ""
    """Why the job published nothing."""
    attention: list[str] = []
    facts: dict[str, str] = {}
    """What was done, to what and by whom."""
    figures: dict[str, int | float | str] = {}
    seconds: dict[str, float] = {}
    sections: list[Section] = []


def figure(value: float | str) -> str:
    """A number as a reader wants it: whole ones in full, others to four digits."""
    if isinstance(value, str):
        return value
    if isinstance(value, int) or 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.4g}"


def distinct_figures(values: Sequence[float]) -> list[str]:
    """With as many digits as it takes to tell them apart."""
    texts = list(map(figure, values))
    for digits in range(5, 18):
        if len(set(texts)) == len(set(values)):
            break
        texts = [f"{value:,.{digits}g}" for value in values]
    return texts


def intervals(bounds: Sequence[float]) -> list[str]:
    """The names of the bins that these bounds make. A value on a bound is in the lower one."""
    ends = distinct_figures(bounds)
    inner = (f"over {low}, to {high}" for low, high in pairwise(ends))
    return [f"up to {ends[0]}", *inner, f"over {ends[-1]}"] if ends else ["all"]


def percent(fraction: float) -> str:
    if 0 < fraction < 0.001:
        return "<0.1%"
    if 0.999 < fraction < 1:
        return ">99.9%"
    return f"{fraction:.1%}".replace(".0%", "%")
