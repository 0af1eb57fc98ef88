"""A column's shape: the fits that made its values what they are, such as `Discrete:1f3a…`.

A bin's number means nothing without its bounds. So the shape travels with a column, through steps
and through manifests, and an index takes a feature in one shape only.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ftops.artifacts.lineage import digest

Shape = tuple[str, ...]
"""In the order in which they acted."""
MIXED = "mixed"
"""Among the fits of a column whose rows were shaped by different ones."""
TWICE = " for a second time"
"""After the title of a step that was given its own output."""
DERIVE = "Derive"
"""It fits nothing, but its expression decides what a result means, as a fit does."""
MOST_FITS = 8


def combined(shapes: Iterable[Shape]) -> Shape:
    fits = list(dict.fromkeys(fit for shape in shapes for fit in shape))
    if len(fits) <= MOST_FITS:
        return tuple(fits)
    return (f"several steps:{digest(fits)}", *[MIXED] * (MIXED in fits))


def of_sources(shapes: Sequence[Shape], own: Shape) -> Shape:
    """Of what a step makes of several columns. It matters which of them had a fit."""
    common = set(shapes[0]).intersection(*shapes[1:]) if shapes else set()

    def placed(fit: str, at: int) -> str:
        title, _, parameters = fit.partition(":")
        return f"{title}:{digest(parameters, at)}" if parameters and fit not in common else fit

    return combined([*(tuple(placed(fit, at) for fit in s) for at, s in enumerate(shapes)), own])


def of_all_rows(shapes: Iterable[Shape]) -> Shape:
    """Given the shape of a column in each of several inputs."""
    distinct = sorted(set(shapes))
    return combined([*distinct, (MIXED,) * (len(distinct) > 1)])


def is_reordered(before: Sequence[str], now: Sequence[str]) -> bool:
    return [fit for fit in before if fit in now] != [fit for fit in now if fit in before]


def titles(fits: Iterable[str]) -> str:
    return " and ".join(sorted({fit.partition(":")[0] for fit in fits} - {MIXED}))


def expressions(fits: Iterable[str]) -> set[str]:
    return {fit for fit in fits if fit.startswith(f"{DERIVE}:")}


def replacement(fits: Collection[str]) -> str:
    """How a message calls these fits, which stand where others stood."""
    if fitted := titles({*fits} - expressions(fits)):
        return f"another fit of {fitted}"
    return f"another expression of {DERIVE}"
