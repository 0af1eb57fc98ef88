"""The results as the tables and the chart of docs/performance.md."""

import re
from pathlib import Path

from benchmarks.cases import (
    DUCKDB,
    EVERY_PEER,
    POLARS,
    SKLEARN,
    SPARK_ML,
    WAYS,
    compared,
    published,
    run_many_ways,
)

DOCS = Path(__file__).parents[1] / "docs"
LABELS = dict(
    zip(
        ("ftops", *EVERY_PEER),
        ("ftops", "Polars script", "pandas, scikit-learn", "Spark ML"),
        strict=True,
    )
)
COLOURS = ("#2f6fde", "#8a93a5", "#d9a441", "#c8664f")


def seconds(value):
    if value < 0.001:
        return f"{value * 1e6:.0f} µs"
    return f"{value * 1000:.0f} ms" if value < 0.1 else f"{value:.{2 if value < 10 else 1}f} s"


def beside_peers(case, figures):
    ours = figures.get("ftops")

    def cell(who):
        if not (own := figures.get(who)):
            return ""
        times = f" {ratio(own['seconds'] / ours['seconds'])}" if ours and who != "ftops" else ""
        # Spark's memory is in processes that this one's figure does not cover.
        return seconds(own["seconds"]) + times + f", {own['megabytes']:,} MB" * (who != SPARK_ML)

    cells = {who: cell(who) for who in LABELS}
    cells[POLARS] += f"; DuckDB {cell(DUCKDB)}" * (DUCKDB in figures)
    return case.key, *cells.values()


def in_other_ways(case, results):
    usual = results[case.key]

    def cell(way):
        if not (figures := results.get(f"{way}: {case.name}")):
            return ""
        taken, peak = figures["ftops"]["seconds"], figures["ftops"]["megabytes"]
        if way == "Tenfold":
            return f"{taken / usual['ftops']['seconds']:.1f} times as long, {peak:,} MB"
        peer = usual.get(SPARK_ML) if way == "Spark engine" else figures.get(POLARS)
        return seconds(taken) + (f" {ratio(peer['seconds'] / taken)}" if peer else "")

    return case.name, seconds(usual["ftops"]["seconds"]), *map(cell, WAYS)


def chart(results):
    """For each job, bars that are as long as its slowest tool's share."""
    shapes, y = [], 12
    for key, figures in results.items():
        if key.startswith(("Recipe: ", "Text: ")) and SKLEARN in figures:
            name = key.partition(": ")[2]
            shapes.append(f'<text x="10" y="{y + 12}" font-weight="bold">{name}</text>')
            longest = max(one["seconds"] for one in figures.values())
            for who, colour in zip(LABELS, COLOURS, strict=True):
                if one := figures.get(who):
                    width = 440 * one["seconds"] / longest
                    size = f'width="{width:.1f}" height="13" rx="2"'
                    shapes.append(f'<rect x="150" y="{y}" {size} fill="{colour}"/>')
                    label = f"{seconds(one['seconds'])} {LABELS[who]}"
                    shapes.append(f'<text x="{156 + width:.0f}" y="{y + 11}">{label}</text>')
                    y += 16
            y += 12
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="780" height="{y}" '
    head += 'font-family="sans-serif" font-size="12" fill="#1b2230">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])


def publish(results):
    """Only a whole set of results makes the tables."""
    if "small" not in results or any(case.key not in results for case in published()):
        return
    rewrite(
        "peers", ("Job", *LABELS.values()), [beside_peers(c, results[c.key]) for c in compared()]
    )
    rewrite("ways", ("Job", "Command", *WAYS), [in_other_ways(c, results) for c in run_many_ways()])
    rewrite("small", ("", "Time"), [(name, seconds(own)) for name, own in results["small"].items()])
    (DOCS / "images" / "performance.svg").write_text(chart(results))


def ratio(times):
    """How many times as long a peer takes. A loss is bold."""
    return f"({times:.1f}×)" if round(times, 1) >= 1 else f"(**{times:.1f}×**)"


def rewrite(name, head, rows):
    """Replace the table between two marks of the page."""
    lines = [f"| {' | '.join(cells)} |" for cells in (head, *rows)]
    lines.insert(1, "|---|" + "--:|" * (len(head) - 1))
    print(text := "\n".join(lines) + "\n")
    page, between = DOCS / "performance.md", rf"(?s)(?<=<!-- {name} -->\n).*(?=<!-- /{name} -->)"
    page.write_text(re.sub(between, lambda _: text, page.read_text()))
