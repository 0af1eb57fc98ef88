"""What a report says, apart from how a page or a terminal draws it."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict


class Finding(BaseModel):
    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="strings")


class Bars(Finding):
    """A small bar chart, optionally over a second series to compare with."""

    heights: Sequence[float]
    behind: Sequence[float] = []
    first: str = ""
    last: str = ""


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
    attention: list[str] = []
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


def percent(fraction: float) -> str:
    if 0 < fraction < 0.001:
        return "<0.1%"
    return f"{fraction:.1%}".replace(".0%", "%")
