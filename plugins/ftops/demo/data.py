"""Seeded sample data for the example DAGs."""

from __future__ import annotations

import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from ftops.libs import np, pl

DAILY_PARTITIONS, LAKE_PARTITIONS = 14, 60
CITIES = ["Lisbon", "Nairobi", "Osaka", "Quito", "Tallinn", "New_York", "深圳"]
INTERESTS = ["chess", "cycling", "film", "go", "jazz", "travel"]


def clicks(seed: int, rows: int = 5_000) -> pl.DataFrame:
    """An ad log. Each seed brings some users and ads that others lack."""
    rng = np.random.default_rng(seed)
    ads = rng.zipf(1.6, rows) % 300 + 1
    return pl.DataFrame(
        {
            "clicked": (rng.random(rows) < 0.05 + 0.3 / ads).astype(int),
            "user": [f"u{number}" for number in rng.zipf(1.3, rows) % 20_000],
            "ad": [f"ad{number}" for number in ads],
            "city": rng.choice(CITIES, rows, p=[0.3, 0.2, 0.15, 0.12, 0.1, 0.08, 0.05]),
            "interests": ["|".join(rng.choice(INTERESTS, n)) for n in rng.integers(0, 4, rows)],
        }
    )


def priced(frame: pl.DataFrame, day: date) -> pl.DataFrame:
    """With each ad's price. Prices swing over the week, so one day's bins are not another's."""
    rng = np.random.default_rng(day.toordinal())
    return frame.with_columns(price=rng.lognormal(day.weekday() / 10, 0.5, len(frame)).round(2))


def raw_clicks(rows: int = 12_000) -> pl.DataFrame:
    """In the layout of Criteo's log: a label, 13 counts and 26 hashed categories, with gaps."""
    rng = np.random.default_rng(0)
    counts = rng.lognormal(1.5, 1.2, (13, rows)).astype(int) - 1
    sizes = ([5, 40, 3_000] * 9)[:26]
    codes = [rng.zipf(1.4, rows) % size for size in sizes]
    effects = sum(rng.normal(0, 0.4, size)[own] for size, own in zip(sizes, codes, strict=True))
    odds = effects + np.log1p(counts[0].clip(0)) - np.log1p(counts[1].clip(0))
    label = rng.random(rows) < 1 / (1 + np.exp(1.3 + odds.mean() - odds))
    hashed = [[f"{(code + 1) * 2654435761 % 2**32:08x}" for code in own.tolist()] for own in codes]
    columns = (
        pl.Series(str(at), own).scatter(np.flatnonzero(rng.random(rows) < at % 4 / 20), None)
        for at, own in enumerate([label.astype(int), *counts, *hashed])
    )
    return pl.DataFrame(columns)


def customers(rows: int = 20_000) -> pl.DataFrame:
    """A table with a rare label, skewed columns, outliers and gaps."""
    rng = np.random.default_rng(0)
    age, visits = rng.normal(42, 12, rows).clip(18, 90).round(), rng.poisson(6, rows)
    income = rng.lognormal(10.3 + age / 100, 0.5).round(2)
    risk = 1 / (1 + np.exp(0.4 * visits - 0.5 + (age - 42) / 20))
    return pl.DataFrame(
        {
            "churned": (rng.random(rows) < risk).astype(int),
            "age": age.astype(int),
            "income": pl.Series(income).scatter(np.flatnonzero(rng.random(rows) < 0.08), None),
            "visits": visits,
            "spend": (rng.gamma(2, 30, rows) * (1 + visits)).round(2),
            "balance": (rng.standard_t(3, rows) * 400).round(2),
            "city": rng.choice(CITIES, rows),
        }
    )


def yesterday() -> date:
    return datetime.now(UTC).date() - timedelta(days=1)


def write_samples(folder: Path) -> None:
    ids = pl.format("row{}", pl.int_range(pl.len()))
    days = [yesterday() + timedelta(days=1 - back) for back in range(DAILY_PARTITIONS)]
    files = {
        "clicks/day1.csv": clicks(1),
        "clicks/day2.csv": clicks(2),
        "clicks/predict.csv": clicks(3, 1_000).with_columns(clicked=ids),
        "to_predict.csv": priced(clicks(4, 1_000).with_columns(clicked=ids), days[0]),
        "customers.csv": customers(),
        **{f"daily/{day}/clicks.csv": priced(clicks(day.toordinal()), day) for day in days},
    }
    for day in (days[0] - timedelta(days=back) for back in range(LAKE_PARTITIONS)):
        files[f"lake/dt={day}/clicks.csv"] = priced(clicks(day.toordinal(), 1_000), day)
    for name, frame in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        frame.write_csv(folder / name)
    raw_clicks().write_csv(folder / "raw_clicks.tsv", include_header=False, separator="\t")


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]))
