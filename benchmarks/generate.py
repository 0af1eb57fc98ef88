"""Seeded inputs for the benchmarks."""

import gzip
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.shapes import CLICK_COLUMNS, DATA, WIDTH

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


def multi_valued(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """A label, a cell of 50 tags, and a country."""
    tags = hexadecimal(zipf(rng, 200_000, rows * 50)).reshape((rows, 50)).arr.join("|")
    return pl.DataFrame(
        {"y": rng.integers(2, size=rows), "tags": tags, "c": rng.integers(1, 30, rows)}
    )


def write_libsvm(path: Path, rows: int, width: int, entries: int) -> None:
    """Zipf-distributed columns."""
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "row": np.repeat(np.arange(rows), entries),
            "index": zipf(rng, width, rows * entries),
            "value": rng.integers(1, 100, rows * entries) / 10,
        }
    )
    ordered = frame.unique(["row", "index"], keep="first").sort("row", "index")
    pairs = pl.format("{}:{}", "index", "value").str.join(" ")
    lines = ordered.group_by("row", maintain_order=True).agg(pairs.alias("pairs"))
    lines.with_columns(pl.col("row") % 2).write_csv(
        path, include_header=False, separator=" ", quote_style="never"
    )


def write_small_files(folder: Path, count: int, rows: int) -> None:
    folder.mkdir()
    for number in range(count):
        write_text(folder / f"part-{number:05}.csv", table, rows, seed=number)


def write_index(path: Path, size: int) -> None:
    values = hexadecimal(np.arange(size // 2, dtype=np.uint64))
    names = pl.concat(["c3_" + values, "c1_c2_" + values + "_" + values.reverse()])
    pl.DataFrame({"name": names, "index": np.arange(size)}).write_csv(
        path, include_header=False, separator=":"
    )


def constant_but_few(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    return table(rng, rows).select(pl.when(pl.all() > 99).then(pl.all()).otherwise(1.5).name.keep())


def distinct_ids(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    ids = [pl.Series(str(n), rng.integers(2**60, size=rows)) for n in range(3)]
    return pl.DataFrame([pl.Series("target", rng.integers(2, size=rows)), *ids])


def write_gzip(path: Path) -> None:
    with prepared("table.csv").open("rb") as plain, gzip.open(path, "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)


def write_parquet(path: Path) -> None:
    pl.read_csv(prepared("table.csv"), has_header=False).write_parquet(path, compression="snappy")


def with_days() -> object:
    return (
        pl.read_parquet(prepared("table.parquet"))
        .with_columns(dt=pl.int_range(ROWS) % 8)
        .to_arrow()
    )


def write_delta(path: Path) -> None:
    from deltalake import write_deltalake

    write_deltalake(path, with_days(), partition_by="dt")


def write_iceberg(path: Path) -> None:
    """Its metadata has absolute paths, so it cannot be moved into place."""
    from pyiceberg.catalog.sql import SqlCatalog

    warehouse = tempfile.mkdtemp(dir=DATA)
    catalog, rows = SqlCatalog("lake", uri="sqlite://", warehouse=warehouse), with_days()
    catalog.create_namespace("db")
    table = catalog.create_table("db.table", rows.schema)
    table.update_spec().add_identity("dt").commit()
    table.append(rows)
    path.symlink_to(table.location())


def copy_files(table: str, path: Path) -> None:
    logs = shutil.ignore_patterns("_delta_log", "metadata")
    shutil.copytree(prepared(table), path, ignore=logs)


ROWS = 2_000_000
INPUTS: dict[str, Callable[[Path], object]] = {
    "table.csv": lambda path: write_text(path, table, ROWS),
    "table-tiny.csv": lambda path: write_text(path, table, 100),
    "table-tenfold.csv": lambda path: write_text(path, table, 10 * ROWS),
    "table.csv.gz": write_gzip,
    "table.parquet": write_parquet,
    "wide.parquet": lambda path: table(np.random.default_rng(0), 100_000, 200).write_parquet(
        path, compression="snappy", row_group_size=10_000
    ),
    "table.delta": write_delta,
    "table.delta-files": lambda path: copy_files("table.delta", path),
    "table.iceberg": write_iceberg,
    "table.iceberg-files": lambda path: copy_files("table.iceberg", path),
    "table.jsonl": lambda path: pl.read_parquet(prepared("table.parquet")).write_ndjson(path),
    "clicks.tsv": lambda path: write_text(path, clicks, ROWS, "\t"),
    "clicks-tiny.tsv": lambda path: write_text(path, clicks, 100, "\t"),
    "clicks-small.tsv": lambda path: write_text(path, clicks, 100_000, "\t"),
    "clicks-tenfold.tsv": lambda path: write_text(path, clicks, 10 * ROWS, "\t"),
    "clicks.parquet": lambda path: clicks(np.random.default_rng(0), ROWS).write_parquet(
        path, compression="snappy"
    ),
    "wide.csv": lambda path: write_text(path, lambda rng, rows: table(rng, rows, 2000), 30_000),
    "small-files": lambda path: write_small_files(path, 5000, 400),
    "multi.csv": lambda path: write_text(path, multi_valued, 400_000),
    "distinct.csv": lambda path: write_text(path, distinct_ids, ROWS),
    "equal.csv": lambda path: write_text(path, constant_but_few, ROWS),
    "sparse.libsvm": lambda path: write_libsvm(path, 200_000, 100_000, 60),
    "index.txt": lambda path: write_index(path, 20_000_000),
}


def prepared(name: str) -> Path:
    """An input, written on first use."""
    path = DATA / name
    if not path.exists():
        DATA.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=DATA) as folder:
            INPUTS[name](draft := Path(folder, name))
            draft.rename(path)
    return path


if __name__ == "__main__":
    prepared(sys.argv[1])
