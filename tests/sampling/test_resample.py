from collections import Counter

import pytest

import ftops
from tests.support import cells

ROWS = list(enumerate("a" * 700 + "b" * 90 + "c" * 200))


@pytest.mark.parametrize(
    ("method", "ratio", "expected"),
    [
        ("under", 1, {"a": 90, "b": 90, "c": 90}),
        ("under", 0.3, {"a": 300, "b": 90, "c": 200}),
        ("over", 1, {"a": 700, "b": 700, "c": 700}),
        ("over", 0.25, {"a": 700, "b": 175, "c": 200}),
    ],
)
def test_reaches_the_ratio_with_the_fewest_changes(bench, small_parts, method, ratio, expected):
    rows = cells(bench.run(ftops.Resample(label_column=1, method=method, ratio=ratio), ROWS))
    assert Counter(label for _, label in rows) == expected
    numbers = [int(number) for number, _ in rows]
    assert numbers == sorted(numbers)
    copies = Counter(number for number, label in rows if label == "b")
    assert (len(copies), max(copies.values()) - min(copies.values()) <= 1) == (90, True)
