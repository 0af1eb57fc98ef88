"""Seeded inputs for the benchmarks."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.shapes import CLICK_COLUMNS, WIDTH

CHUNK_ROWS = 250_000
# Vocabulary sizes in the manner of Criteo's 26 categorical columns: a few huge, most small.
VOCABULARIES = [
    1460, 583, 10_000_000, 2_200_000, 305, 24, 12_517, 633, 3, 93_145, 5_683, 8_300_000, 3_194,
    27, 14_992, 5_400_000, 10, 5_652, 2_173, 4, 7_000_000, 18, 15, 286_181, 105, 142_572,
]  # fmt: skip

Maker = Callable[[np.random.Generator, int], pl.DataFrame]


def zipf(rng: np.random.Generator, size: int, rows: int, power: float = 1.03) -> np.ndarray:
    """Ranks from 1 to `size` with a power-law tail."""
    top = (size + 1) ** (1 - power)
    return ((1 + rng.random(rows) * (top - 1)) ** (1 / (1 - power))).astype(np.uint64)


def hexadecimal(values: np.ndarray) -> pl.Series:
    scrambled = (values * np.uint64(2654435761)).astype(">u4")
    return pl.Series(np.frombuffer(scrambled.tobytes().hex().encode(), "S8")).cast(pl.String)


def clicks(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """A label, 13 integer columns and 26 hexadecimal ones, some with gaps."""
    counts = [pl.Series(rng.lognormal(1 + n % 5, 1.5, rows).astype(int) - 1) for n in range(13)]
    codes = [hexadecimal(zipf(rng, size, rows) + n) for n, size in enumerate(VOCABULARIES)]
    columns = {
        name: column.scatter(np.flatnonzero(rng.random(rows) < 0.1 * (n % 4)), None)
        for n, (name, column) in enumerate(zip(CLICK_COLUMNS, counts + codes, strict=True))
    }
    return pl.DataFrame({"target": (rng.random(rows) < 0.25).astype(int), **columns})


def table(rng: np.random.Generator, rows: int, width: int = WIDTH) -> pl.DataFrame:
    """Float columns: normal, log-normal and uniform in turn."""
    shapes = [
        lambda: rng.normal(50, 20, rows),
        lambda: rng.lognormal(2, 1, rows),
        lambda: rng.uniform(-100, 100, rows),
    ]
    return pl.DataFrame({f"x{n}": shapes[n % 3]().round(5) for n in range(width)})


def write_text(path: Path, make: Maker, rows: int, sep: str = ",", seed: int = 0) -> Path:
    rng = np.random.default_rng(seed)
    with path.open("wb") as file:
        for start in range(0, rows, CHUNK_ROWS):
            chunk = make(rng, min(CHUNK_ROWS, rows - start))
            chunk.write_csv(file, include_header=False, separator=sep, quote_style="never")
    return path
