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


@pytest.mark.parametrize("gap", ["NA", "N/A", "None", "?", ""])
def test_a_gap_among_numeric_labels_is_a_bad_row(bench, gap):
    rows, job = list(enumerate([*"0" * 70, *"1" * 29, "1.00", gap])), ftops.Resample(label_column=1)
    with pytest.raises(ftops.InputError, match="line 101, column 1: the label is missing"):
        bench.run(job, rows)
    assert bench.run(job, rows, on_bad_rows="set-aside")["rows"] == 60


def test_na_among_words_is_a_class(bench):
    assert bench.run(ftops.Resample(label_column=1), "1,EU\n2,EU\n3,NA\n")["rows"] == 2
