"""Finding a column that all but gives the label away."""

from __future__ import annotations

from ftops.advice.diagnosis import Diagnosis
from ftops.libs import np, pl

NEARLY_ALL = 0.95
BINS, FEWEST_ROWS = 50, 40


def gives_away(column: Diagnosis, label: Diagnosis) -> bool:
    """Whether it predicts the label in one half of the sample, from the other half."""
    frame = pl.DataFrame({"x": column.values, "y": label.values}).drop_nulls("y")
    is_amount = label.role == "number" and label.distinct > 2
    if column.role in ("number", "time"):
        frame = frame.with_columns(pl.col("x").to_physical())
        if is_amount and column.gaps < 1 - NEARLY_ALL:
            order = frame.drop_nulls().select(pl.corr("x", "y", method="spearman")).item()
            if (order or 0) ** 2 > NEARLY_ALL:
                return True
        frame = frame.with_columns(_bins(frame, is_amount))
    halves = np.random.default_rng(0).permutation(frame.height) % 2 == 0
    known, new = frame.filter(halves), frame.filter(~halves)
    if frame.height < FEWEST_ROWS:
        return False
    guess = pl.col("y").mean() if is_amount else pl.col("y").mode().min()
    blind = pl.lit(known.select(guess).item())
    guessed = new.join(known.group_by("x").agg(guess=guess), "x", "left", nulls_equal=True)

    def loss(guess: pl.Expr) -> float:
        error = (pl.col("y") - guess) ** 2 if is_amount else pl.col("y") != guess
        return float(guessed.select(error.sum()).item())

    return loss(pl.col("guess").fill_null(blind)) < (1 - NEARLY_ALL) * loss(blind)


def _bins(frame: pl.DataFrame, is_amount: bool) -> pl.Series:
    """Each class's greatest value is a bound too, so that a threshold is found exactly."""
    x = frame["x"].cast(pl.Float64).to_numpy()
    present = x[~np.isnan(x)]
    bins = min(BINS, len(present) // 20)
    bounds = np.quantile(present, np.arange(1, bins) / bins) if bins > 1 else np.zeros(0)
    if not is_amount:
        tops = frame.group_by("y").agg(pl.col("x").max())["x"].drop_nulls()
        bounds = np.append(bounds, tops.sort().to_numpy()[:BINS])
    found = np.where(np.isnan(x), -1, np.searchsorted(np.unique(bounds), x))
    return pl.Series("x", found)
