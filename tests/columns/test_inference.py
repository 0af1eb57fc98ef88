import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st

from ftops.columns.inference import as_integers

PLAIN = st.integers(-(2**63), 2**63 - 1).map(str) | st.integers(-130, 130).map(str) | st.none()
ODD = st.sampled_from(["+5", "007", "-0", "00", "-01", "+0", " 1", "1 ", "1.0", "1e3", ""])


@given(st.lists(PLAIN), st.lists(ODD, max_size=1))
@example([str(-(2**63)), "10", "9", "-10", "-9", "-128", "0"], [])
def test_text_becomes_integers_only_if_it_prints_the_same(plain, odd):
    cells = pl.Series(plain + odd, dtype=pl.String)
    compact = as_integers(cells)
    assert compact.cast(pl.String).to_list() == plain + odd
    assert compact.dtype.is_integer() == (not odd)
