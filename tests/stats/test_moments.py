import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftops.stats.moments import Moments

PARTS = st.lists(st.lists(st.integers(-1000, 1000) | st.none(), max_size=6), min_size=1, max_size=5)


@given(PARTS, st.sampled_from([0, 4e12]), st.sampled_from([2.0**-900, 1, 2.0**900]))
def test_merged_parts_equal_exact_arithmetic(parts, offset, scale):
    arrays = [(np.array([part], float) + offset) * scale for part in [[1, 3], *parts]]
    moments = sum(map(Moments.of, arrays[1:]), Moments.of(arrays[0]))
    values = [1, 3, *(value for part in parts for value in part if value is not None)]
    unit = moments.extremes.unit[0] / scale
    assert moments.above[0] * unit == pytest.approx(statistics.mean(values) - min(values))
    assert moments.sample_std[0] * unit == pytest.approx(statistics.stdev(values))
