"""What ftops and its peers must agree on."""

from pathlib import Path

DATA = Path(__file__).parent / "data"
BINS, COMPONENTS, WIDTH = 16, 5, 30
CLICK_COLUMNS = [f"i{n}" for n in range(1, 14)] + [f"c{n}" for n in range(1, 27)]
CROSSES = [("c1", "c2"), ("c7", "c14"), ("c10", "c17"), ("c15", "c20")]
CLICK_CONFIG = {
    "fields": [{"name": name, "index": at} for at, name in enumerate(["target", *CLICK_COLUMNS])],
    "feature_cross": {
        "id_features": [{"name": name} for name in CLICK_COLUMNS],
        "comb_features": [{"name": f"{a}_{b}", "dependencies": f"{a},{b}"} for a, b in CROSSES],
    },
}
COUNTS, CATEGORIES, LEAST_COUNT = CLICK_COLUMNS[:13], CLICK_COLUMNS[13:], 10
FOLDS, SMOOTHING = 5, 10
