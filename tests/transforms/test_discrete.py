import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftops
from ftops.transforms.bounds_text import parse_bounds
from tests.support import discrete, lines, text


def test_a_decimal_on_a_bound_goes_to_the_lower_bin(bench):
    fit = bench.run(discrete("equVal", 3), "a,0\nb,0.1\nc,0.2\nd,0.3\n", header=False)
    assert lines(fit) == ["a,0", "b,0", "c,1", "d,2"]
    assert text(fit["bounds"]) == "1 0.1 0.2\n"


@pytest.mark.parametrize(("count", "bins", "sizes"), [(18, 9, [2] * 9), (11, 4, [3, 3, 3, 2])])
def test_equal_frequencies(bench, count, bins, sizes):
    binned = bench.column(discrete("equFre", bins), range(1, count + 1))
    assert list(Counter(binned).values()) == sizes


def test_a_bound_on_the_greatest_value_moves_down(bench):
    fit = bench.run(discrete("equfre", 2), enumerate([0, 1, 1, 1]))
    assert (lines(fit), text(fit["bounds"])) == (["0,0", "1,1", "2,1", "3,1"], "1 0.0\n")


def test_equal_bounds_are_an_error_unless_merged(bench):
    values = [-2, -0.0, -0.0, 0.0, 0.0, 3]
    with pytest.raises(ftops.InputError, match=r"column 1 .* bounds are equal"):
        bench.column(discrete("equFre", 3), values)
    assert bench.column(discrete("equFre", 3, duplicates="merge"), values) == [0, 0, 0, 0, 0, 1]


def test_a_constant_column_is_all_bin_zero(bench):
    assert bench.column(discrete("equVal", 4), [7, 7]) == [0, 0]
    assert bench.column(discrete("equFre", 4, duplicates="merge"), [7, 7]) == [0, 0]


def test_the_model_and_the_bounds_text_alone_bin_new_data_alike(bench):
    fit = bench.run(discrete("equFre", 2), enumerate([10, 20, 30, 40]))
    copied = bench.file(text(fit["bounds"]))
    new = "0,5\n1,99\n2,\n"
    assert lines(bench.apply(fit, new)) == ["0,0", "1,1", "2,"]
    assert lines(bench.run(ftops.Discrete(bounds=copied), new)) == ["0,0", "1,1", "2,"]


def test_bounds_in_their_output_follow_a_reordered_header(bench):
    fit = bench.run(discrete("equVal", 2, "b"), "a,b\n0,10\n1,30\n")
    assert lines(bench.run(ftops.Discrete(bounds=fit["bounds"]), "b,a\n25,7\n")) == ["b,a", "1,7"]


def test_fixed_bounds(bench):
    job = discrete("fixed", None, bounds=[18, "40", 65])
    assert bench.column(job, [18, 19, 40, 70]) == [0, 1, 1, 3]


def test_min_and_max_only_check(bench):
    fit = bench.run(discrete("equVal", 2, min="0", max="100"), "0,10\n1,20\n")
    assert text(fit["bounds"]) == "1 15.0\n"
    with pytest.raises(ftops.InputError, match="line 2, column 1: 101 is outside"):
        bench.apply(fit, "0,100\n1,101\n")


@given(st.lists(st.integers(-8, 8), min_size=1, max_size=300), st.integers(1, 80))
def test_equal_frequency_matches_its_definition(bench, values, bins):
    ordered = sorted(values)
    bounds = {ordered[math.ceil(i * len(values) / bins) - 1] for i in range(1, bins)}
    if ordered[-1] in bounds:
        bounds = (bounds - {ordered[-1]}) | set(sorted(set(values))[-2:-1])
    expected = [sum(value > bound for bound in bounds) for value in values]
    assert bench.column(discrete("equFre", bins, duplicates="merge"), values) == expected


@given(st.text("0123456789 .-e\nnaif_٣", max_size=30))
def test_mangled_bounds_parse_or_are_refused(mangled):
    try:
        parsed = parse_bounds(mangled, "bounds")
    except ftops.InputError:
        return
    assert all(sorted(bounds) == list(bounds) for _, bounds in parsed)


def test_a_blank_limit_is_no_limit(bench):
    assert bench.column(discrete("equVal", 2, min="", max=""), [-5, 1, 9]) == [0, 0, 1]
