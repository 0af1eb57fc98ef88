import hashlib

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from ftops.engines.name_hashes import HashTable, hashes_of, hashes_of_few


def by_definition(name):
    """Saved hashes are part of the file format, so this must hold in every release."""
    data = name.encode()
    terms = [
        len(data),
        *(int.from_bytes(data[at : at + 4], "little") for at in range(0, len(data), 4)),
    ]
    stream = hashlib.shake_128(b"ftops names").digest(24 * len(terms))
    keys = [int.from_bytes(stream[at : at + 8], "little") for at in range(0, len(stream), 8)]
    return [
        sum(t * k for t, k in zip(terms, keys[n::3], strict=True)) % 2**64 >> 32 for n in range(3)
    ]


@given(st.lists(st.text(max_size=40) | st.sampled_from(["", "a", "a\0", "a" * 999])))
def test_a_batch_and_a_row_hash_as_the_definition_says(names):
    expected = [by_definition(name) for name in names]
    assert hashes_of(pl.Series(names, dtype=pl.String)).tolist() == expected
    assert hashes_of_few(names).tolist() == expected


def test_a_table_tells_apart_hashes_that_start_alike():
    rng = np.random.default_rng(0)
    hashes = rng.integers(2**32, size=(3000, 3), dtype=np.uint32)
    hashes[:, 0] = rng.choice([0, 1, 7, 2**32 - 1], 3000)
    table = HashTable.of(hashes[:2000])
    assert table.find(hashes).tolist() == [*range(2000), *[-1] * 1000]
    assert table.find(hashes[1999:2001]).tolist() == [1999, -1]
