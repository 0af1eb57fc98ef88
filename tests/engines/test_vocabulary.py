from collections import Counter

import numpy as np
import polars as pl
import pytest

from ftops.engines import key_index, lookup, vocabulary


@pytest.fixture(params=["ordinary", "colliding"])
def hashes(request, monkeypatch):
    """With a first hash of four values, only the second tells names apart."""
    real = key_index.quick_hashes
    for module in (key_index, lookup, vocabulary) if request.param == "colliding" else ():
        monkeypatch.setattr(
            module, "quick_hashes", lambda n: (real(n)[0] & np.uint64(3 << 62), real(n)[1])
        )
    monkeypatch.setattr(vocabulary, "SMALLEST_COMPACTION", 20)


def test_a_tally_equals_a_counter(hashes):
    parts = np.random.default_rng(0).integers(400, size=(9, 300)).astype(str).tolist()
    tally = vocabulary.Tally(
        pl.DataFrame({"name": part, "count": np.full(300, 2)}) for part in parts
    )
    assert sorted(tally.totals().rows()) == sorted(
        Counter(2 * [n for p in parts for n in p]).items()
    )


@pytest.mark.parametrize("size", [0, 1, 2, 255, 256])
def test_an_index_equals_a_dict(hashes, size):
    names = lookup.Lookup(pl.Series([f"n{n}" for n in range(size)], dtype=pl.String))
    found = names.find(pl.Series([f"n{n}" for n in range(600)]))
    assert found.tolist() == [*range(size), *[-1] * (600 - size)]


def test_other_columns_are_summed_too_even_to_zero(hashes):
    names, amounts = np.random.default_rng(0).integers(-9, 60, size=(2, 900)).tolist()
    rows = pl.DataFrame({"name": map(str, names), "count": [1] * 900, "amount": amounts})
    rows = pl.concat(
        [rows, pl.DataFrame([("even", 1, 5), ("even", 1, -5)], rows.schema, orient="row")]
    )
    expected = rows.group_by("name").sum()
    assert sorted(vocabulary.Tally(rows.iter_slices(100)).totals().rows()) == sorted(
        expected.rows()
    )


@pytest.mark.parametrize("few", [0, 9])
def test_a_name_belongs_to_its_longest_prefix(monkeypatch, few):
    monkeypatch.setattr(vocabulary, "FEW_PREFIXES", few)
    names = pl.Series(["a_b_1", "b_1", "a_é", "a_b", "a_", "ab_1", "a_b_\U0010ffff"])
    assert vocabulary.owners(names, ["a_b_", "a_", "c_"]).tolist() == [0, -1, 1, 1, 1, -1, 0]
