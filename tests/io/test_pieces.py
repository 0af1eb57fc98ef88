import numpy as np
import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st

from ftops.io.pieces import Pieces

NUMBERS = st.lists(st.integers(0, 10**7 - 1)) | st.lists(st.integers(0, 2**32))


@given(NUMBERS, st.lists(st.text("a深\0", min_size=1, max_size=20), min_size=1))
@example([0, 9, 10, 9999, 10_000, 10_001, 9_999_999], ["12345678"])
def test_equals_joining_strings(monkeypatch, numbers, texts):
    monkeypatch.setattr("ftops.io.pieces.BLOCK_PIECES", 5)
    pieces = Pieces.of_numbers(",", np.array(numbers, int)) + Pieces.of_text(pl.Series(texts))
    expected = [f",{number}" for number in numbers] + texts
    order = np.arange(len(expected))[::-1].repeat(2)
    assert b"".join(pieces.concatenated(order)).decode() == "".join(expected[at] for at in order)
