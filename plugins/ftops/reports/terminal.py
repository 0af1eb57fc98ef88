"""A report in a terminal."""

from __future__ import annotations

import math
import re

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ftops.report_model import Bars, Cell, Flagged, Report, Share, figure, percent

BLOCKS = " ▁▂▃▄▅▆▇█"


def _plain(text: str, style: str = "") -> Text:
    """Users' text, with no markup or control codes left to act on the terminal."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", "�", text), style)


def _cell(cell: Cell) -> Text:
    if isinstance(cell, Bars):
        bars = "".join(BLOCKS[math.ceil(8 * (abs(own) / cell.scale))] for own in cell.heights)
        return Text.assemble(
            (bars, "blue"), (f"\n{cell.first} … {cell.last}" * bool(cell.first), "dim")
        )
    if isinstance(cell, Share):
        return Text(percent(cell.fraction))
    if isinstance(cell, Flagged):
        return _plain(f"{cell.text} !", "bold yellow")
    return _plain("" if cell is None else figure(cell))


def print_report(report: Report, console: Console) -> None:
    console.print(_plain(report.title, "bold"), _plain(report.subtitle, "dim"))
    for name, fact in report.facts.items():
        console.print(_plain(f"{name}: {fact}", "dim"))
    for warning in report.attention:
        console.print(_plain(f"! {warning}", "yellow"))
    console.print(_plain("   ".join(f"{k}: {figure(v)}" for k, v in report.figures.items())))
    console.print(_plain(" · ".join(f"{k} {v:.2f} s" for k, v in report.seconds.items()), "dim"))
    for section in report.sections:
        table = Table(*section.columns, box=box.SIMPLE_HEAD, pad_edge=False)
        for row in section.rows:
            table.add_row(*map(_cell, row))
        console.print(_plain(section.title, "bold"), _plain(section.note, "dim"))
        console.print(table)
