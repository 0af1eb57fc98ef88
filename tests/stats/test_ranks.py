from contextlib import closing

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ftops.engines.local import LocalEngine
from ftops.engines.progress import Progress
from ftops.engines.table import Context, Table
from ftops.stats.ranks import order_statistics


@given(
    st.integers(0, 99),
    st.sampled_from([2, 50, 10**9]),
    st.integers(1, 9),
    st.sampled_from([1, 300, 10**9]),
)
def test_equals_sorting_whatever_fits_in_memory(seed, distinct, part_count, limit):
    rng = np.random.default_rng(seed)
    values = rng.integers(distinct, size=(3, 5000)).astype(float)
    values[1, rng.random(5000) < 0.5] = np.nan
    values[2].sort()
    columns = [np.sort(column[~np.isnan(column)]) for column in values]
    counts = np.array([len(column) for column in columns])
    ranks = [np.append(rng.integers(count, size=seed % 7), [0, count - 1]) for count in counts]
    with closing(LocalEngine(Progress())) as engine:
        engine.gather_limit = limit
        parts = engine.parts([values[:, :0], *np.array_split(values, part_count, axis=1)])
        found = order_statistics(
            Table(parts, None, Context(engine, None, None, 0, "")), counts, ranks
        )
    for column, wanted, ranked in zip(columns, ranks, found, strict=True):
        np.testing.assert_array_equal(ranked.value, column[wanted])
        np.testing.assert_array_equal(ranked.first, [(column < v).sum() for v in ranked.value])
        np.testing.assert_array_equal(ranked.last, [(column <= v).sum() - 1 for v in ranked.value])
