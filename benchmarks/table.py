"""The results as the table and the chart of docs/performance.md."""

import re
from pathlib import Path

from benchmarks.cases import DUCKDB, EVERY_PEER, SKLEARN, SPARK_ML, cases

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


def row(case, results):
    figures = dict(results[f"{case.group}: {case.name}"])
    ours, usual = figures.get("ftops"), results.get(f"Text: {case.name}", {})
    if case.group == "Spark engine" and SPARK_ML in usual:
        figures[SPARK_ML] = usual[SPARK_ML]
    cells = [case.group, case.name, seconds(ours["seconds"]) if ours else ""]
    if case.group == "Tenfold" and usual:
        cells[-1] += f" ({ours['seconds'] / usual['ftops']['seconds']:.1f} times the usual)"
    # Spark's memory is in processes that this one's figure does not cover.
    cells.append(f"{ours['megabytes']:,}" if ours and "spark" not in case.command else "")
    for peer in EVERY_PEER:
        cell = ""
        if theirs := figures.get(peer):
            cell = seconds(theirs["seconds"])
            if ours:
                ratio = theirs["seconds"] / ours["seconds"]
                cell += f" ({ratio:.1f}×)" if round(ratio, 1) >= 1 else f" (**{ratio:.1f}×**)"
            cell += f", {theirs['megabytes']:,} MB" * (peer != SPARK_ML)
        cells.append(cell)
    if theirs := figures.get(DUCKDB):
        ratio = theirs["seconds"] / ours["seconds"]
        cells[-1] = (
            f"DuckDB: {seconds(theirs['seconds'])} ({ratio:.1f}×), {theirs['megabytes']:,} MB"
        )
    return f"| {' | '.join(cells)} |"


def chart(results):
    """For each job, bars that are as long as its slowest tool's share."""
    shapes, y = [], 12
    for key, figures in results.items():
        if key.startswith("Text: ") and SKLEARN in figures:
            shapes.append(f'<text x="10" y="{y + 12}" font-weight="bold">{key[6:]}</text>')
            longest = max(one["seconds"] for one in figures.values())
            for who, colour in zip(LABELS, COLOURS, strict=True):
                if one := figures.get(who):
                    width = 440 * one["seconds"] / longest
                    size = f'width="{width:.1f}" height="13" rx="2"'
                    shapes.append(f'<rect x="100" y="{y}" {size} fill="{colour}"/>')
                    label = f"{seconds(one['seconds'])} {LABELS[who]}"
                    shapes.append(f'<text x="{106 + width:.0f}" y="{y + 11}">{label}</text>')
                    y += 16
            y += 12
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="730" height="{y}" '
    head += 'font-family="sans-serif" font-size="12" fill="#1b2230">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])


def publish(results):
    """A row with no result here stays as the page has it."""
    page, between = DOCS / "performance.md", r"(?s)(?<=<!-- table -->\n).*(?=<!-- /table -->)"
    text = page.read_text()
    head, rule, *before = re.search(between, text)[0].splitlines()
    lines = {tuple(cell.strip() for cell in line.split("|")[1:3]): line for line in before}
    for case in cases():
        if f"{case.group}: {case.name}" in results:
            lines[case.group, case.name] = row(case, results)
    for name, value in results.get("small", {}).items():
        lines["", name] = f"| | {name} | {seconds(value)} | | | | |"
    order = [*((case.group, case.name) for case in cases()), *(key for key in lines if not key[0])]
    table = [head, rule, *(lines[key] for key in order if key in lines)]
    page.write_text(re.sub(between, "\n".join(table) + "\n", text))
    if all(f"Text: {case.name}" in results for case in cases() if case.group == "Text"):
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
