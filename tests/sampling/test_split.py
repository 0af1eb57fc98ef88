import datetime
import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold

import ftops
from ftops.io import parts
from tests.support import cells, content, dummy, lines, text

LABELS = st.lists(st.sampled_from("aaabbc"), min_size=8, max_size=120)


def ids(folder):
    return [int(row[0]) for row in cells(folder)]


def classes(folder):
    return Counter(row[1] for row in cells(folder))


@pytest.fixture
def tiny_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 1024)


@pytest.mark.parametrize(("rows", "share", "size"), [(100, 0.07, 7), (50, 0.14, 7), (10, 0.25, 3)])
def test_exact_sizes(bench, rows, share, size):
    assert (
        len(lines(bench.run(ftops.Split(test_size=share), [[n] for n in range(rows)])["test"]))
        == size
    )


def test_a_rare_class_stays_in_train_and_the_log_says_so(bench, caplog):
    split = bench.run(ftops.Split(test_size=0.2, stratify=1), enumerate("a" * 19 + "b"))
    assert (classes(split["test"]), classes(split["train"])["b"]) == ({"a": 4}, 1)
    assert "test lacks the class b" in caplog.text


@given(LABELS, st.integers(10, 90), st.integers(0, 9))
def test_holdout_is_disjoint_complete_and_in_proportion(bench, tiny_parts, labels, percent, seed):
    job = ftops.Split(test_size=percent / 100, stratify=1)
    split = bench.run(job, enumerate(labels), seed=seed)
    train, test = ids(split["train"]), ids(split["test"])
    assert (sorted(train + test), train, test) == (
        list(range(len(labels))),
        sorted(train),
        sorted(test),
    )
    assert len(test) == math.floor(Fraction(percent, 100) * len(labels) + Fraction(1, 2))
    for label, count in Counter(labels).items():
        assert abs(classes(split["test"])[label] - len(test) * count / len(labels)) < 1


@given(LABELS, st.integers(2, 5))
def test_kfold_tests_each_row_once_in_even_folds(bench, tiny_parts, labels, count):
    folds = bench.run(ftops.Split(method="kfold", folds=count, stratify=1), enumerate(labels))[
        "folds"
    ]
    tests, everything = [ids(fold["test"]) for fold in folds], list(range(len(labels)))
    assert sorted(itertools.chain(*tests)) == everything
    assert all(sorted(ids(f["train"]) + ids(f["test"])) == everything for f in folds)
    for sizes in [map(len, tests), *([classes(f["test"])[c] for f in folds] for c in "abc")]:
        sizes = list(sizes)
        assert max(sizes) - min(sizes) <= 1


@given(st.lists(st.integers(1, 12), min_size=2, max_size=8), st.integers(15, 85))
def test_groups_stay_whole_and_come_as_near_as_they_can(bench, tiny_parts, sizes, percent):
    rows = [group for group, size in enumerate(sizes) for _ in range(size)]
    wanted = math.floor(Fraction(percent, 100) * len(rows) + Fraction(1, 2))
    assume(0 < wanted < len(rows))
    split = bench.run(ftops.Split(test_size=percent / 100, group=1), enumerate(rows))
    assert not classes(split["train"]).keys() & classes(split["test"]).keys()
    subsets = (c for n in range(1, len(sizes)) for c in itertools.combinations(sizes, n))
    assert abs(len(ids(split["test"])) - wanted) == min(abs(sum(c) - wanted) for c in subsets)


def test_grouped_stratified_folds(bench):
    rows = [(n, "ab"[n // 3 % 4 == 0], n // 3) for n in range(360)]
    job = ftops.Split(method="kfold", folds=3, group=2, stratify=1)
    for fold in bench.run(job, rows)["folds"]:
        assert classes(fold["test"]) == {"a": 90, "b": 30}
        assert set(Counter(row[2] for row in cells(fold["test"])).values()) == {3}


@given(st.lists(st.integers(1, 9), min_size=8, max_size=60))
def test_order_by_tests_on_the_latest_rows_and_never_parts_one_time(bench, tiny_parts, days):
    assume(len(set(days)) >= 4)
    rows = [(n, f"2024-03-0{day}" + "T00:00:00Z" * (n % 2)) for n, day in enumerate(days)]

    def rows_within(first, last):
        return [n for n, day in enumerate(days) if first <= day <= last]

    test = ids(bench.run(ftops.Split(order_by=1, test_size=0.25), rows)["test"])
    assert test == rows_within(min(days[n] for n in test), 9)
    wanted, sizes = (
        math.floor(len(days) / 4 + 0.5),
        [len(rows_within(day, 9)) for day in set(days) - {min(days)}],
    )
    assert abs(len(test) - wanted) == min(abs(size - wanted) for size in sizes)
    for fold in bench.run(ftops.Split(method="kfold", folds=3, order_by=1), rows)["folds"]:
        tested = [days[n] for n in ids(fold["test"])]
        assert ids(fold["train"]) == rows_within(1, min(tested) - 1) != []
        assert ids(fold["test"]) == rows_within(min(tested), max(tested))


def test_one_time_is_never_on_both_sides(bench):
    split = bench.run(ftops.Split(order_by=1), "0,2024-03-01\n1,2024-03-02\n2,2024-03-02\n")
    assert (ids(split["train"]), ids(split["test"])) == ([0], [1, 2])
    with pytest.raises(ftops.InputError, match="has 1 different values"):
        bench.run(ftops.Split(order_by=1), "0,5\n1,5\n2,5\n")


TIMES = {
    "months": ["1949-01", "1949-02", "1950-01"],
    "UTC": ["2024-01-02 10:00:00 UTC", "2024-01-02 10:00:01 UTC", "2024-01-02T12:00:00+01:00"],
    "words": ["14 Mar 2026", "2 April 2026", "Jan 5, 2027"],
    "12 hours": ["2024-01-02 12:30 AM", "2024-01-02 11:00:05 am", "2024-01-02 01:00 PM"],
    "slashes": ["2024/1/2", "2024/01/10 08:00", "9999/12/31"],
    "nanoseconds": [f"2024-01-02 10:00:00.00000000{n}" for n in range(3)],
    "64-bit text": [str(1_700_000_000_000_000_000 + n) for n in range(3)],
    "long decimals": [f"1700000000.00000000{n}" for n in range(3)],
    "64-bit": [1_700_000_000_000_000_000 + n for n in range(3)],
    "typed": pl.Series([1_700_000_000_000_000_000 + n for n in range(3)]).cast(pl.Datetime("ns")),
}


@pytest.mark.parametrize("name", TIMES)
def test_times_in_any_usual_form_keep_their_full_precision(bench, name):
    frame = pl.DataFrame({"n": range(3), "t": TIMES[name]}).reverse()
    last = frame["t"].cast(pl.String)[0]
    for job in ftops.Split(order_by="t"), ftops.Split(order_by="t", test_from=last):
        assert pl.read_parquet(ftops.run(job, frame, bench.path())["test"])["n"].to_list() == [2]


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({}, "0,20250101\n1,2020-01-01\n2,2020-01-02\n", "both numbers and dates"),
        ({"test_from": "2025-01-01"}, "0,20240101\n1,20250101\n", "must be a number"),
        ({"test_from": datetime.date(2025, 1, 1)}, "0,2024-01-01\n1,2024-01-02\n", "test empty"),
    ],
)
def test_times_that_cannot_be_ordered_or_cut(bench, options, data, message):
    with pytest.raises(ftops.InputError, match=message):
        bench.run(ftops.Split(order_by=1, **options), data)


def test_the_positives_of_a_few_groups_are_spread_over_the_folds(bench):
    rows = [(n, int(n < 50 and n % 10 < 2), n // 10) for n in range(200)]
    folds = bench.run(ftops.Split(method="kfold", group=2, stratify=1), rows)["folds"]
    assert [classes(fold["test"]) for fold in folds] == [{"0": 38, "1": 2}] * 5


@pytest.mark.parametrize(
    ("seed", "groups"), [*enumerate([8, 12, 20, 20, 40, 60, 150, 400]), (9, 6000)]
)
def test_groups_balance_classes_as_well_as_scikit_learn(bench, seed, groups):
    rng = np.random.default_rng(seed)
    members = np.repeat(np.arange(groups), rng.geometric(0.1, groups))
    shares = rng.dirichlet([2, 0.7, 0.3][: 2 + seed % 2], groups).cumsum(axis=1)
    labels = (rng.random(len(members))[:, None] > shares[members]).sum(axis=1)

    def spread(tests):
        counts = [np.bincount(labels[test], minlength=labels.max() + 1) for test in tests]
        return (np.array(counts) / np.bincount(labels)).std(axis=0).mean()

    job = ftops.Split(method="kfold", folds=4, group=2, stratify=1)
    folds = bench.run(job, zip(range(len(labels)), labels, members, strict=True))["folds"]
    theirs = StratifiedGroupKFold(4).split(labels, labels, members)
    assert spread(ids(fold["test"]) for fold in folds) <= spread(test for _, test in theirs) + 1e-9


def test_an_ambiguous_date_is_refused(bench):
    with pytest.raises(ftops.InputError, match='line 1, column 1: "01/02/2024" is neither'):
        bench.run(ftops.Split(order_by=1), "1,01/02/2024\n2,02/02/2024\n")


def test_bootstrap_tests_on_the_rows_never_drawn(bench, small_parts):
    split = bench.run(ftops.Split(method="bootstrap"), [[n] for n in range(3000)])
    train, test = ids(split["train"]), ids(split["test"])
    assert (len(train), set(test)) == (3000, set(range(3000)) - set(train))
    assert len(test) == pytest.approx(3000 / math.e, rel=0.06)


def test_leave_one_out(bench):
    folds = bench.run(ftops.Split(method="loo"), "0\n1\n2\n")["folds"]
    assert [ids(fold["test"]) for fold in folds] == [[0], [1], [2]]
    with pytest.raises(ftops.InputError, match="limit is 1,000"):
        bench.run(ftops.Split(method="loo"), [[n] for n in range(1001)])


@pytest.mark.parametrize("method", ["holdout", "kfold", "bootstrap"])
def test_only_the_seed_and_the_repeat_change_a_split(bench, monkeypatch, method):
    path, job = bench.file([[n] for n in range(900)]), ftops.Split(method=method, repeats=2)
    whole = [text(fold["test"]) for fold in bench.run(job, path)["folds"]]
    monkeypatch.setattr(parts, "PART_BYTES", 4096)
    cut = bench.run(job, path, parallelism=1)
    assert [text(fold["test"]) for fold in cut["folds"]] == whole
    assert content(bench.run(job, path, parallelism=3)) == content(cut)
    assert len({*whole, text(bench.run(job, path, seed=1)["folds"][0]["test"])}) == len(whole) + 1


def test_libsvm_lines_and_instances_are_copied_unchanged(bench):
    rows = [f"{sign}1 qid:3 9:1.50\t2:{n} # note" for n in range(5) for sign in "+-"]
    split = bench.run(ftops.Split(stratify=0, test_size=0.4), "\n".join(rows))
    assert sorted(lines(split["train"]) + lines(split["test"])) == sorted(rows)
    assert Counter(line[0] for line in lines(split["test"])) == {"+": 2, "-": 2}
    encoded = bench.run(dummy(), "1,a|b\n0,0\n1,c\n0,a\n")
    split = bench.run(ftops.Split(stratify=0, test_size=0.5), encoded["instances"])
    assert sorted(lines(split["train"]) + lines(split["test"])) == sorted(lines(encoded))


@pytest.mark.parametrize("odd_row", ['9,"two\nlines",x', '9,12",x', "9,plain,x"])
def test_dense_rows_keep_even_their_needless_quotes(bench, odd_row):
    rows = [f'{n},"a,b", 1.50' for n in range(9)] + [odd_row]
    data = "id,note,n\r\n" + "".join(f"{row}\r\n" for row in rows)
    balanced = bench.run(ftops.Resample(label_column="id"), data + "\n,,\n")
    assert text(balanced) == data.replace("\r", "")
    with pytest.raises(ftops.InputError, match="line 3: the row has 2 cells"):
        bench.run(ftops.Split(), "1,2,3\n1,2,3\n1,2\n1,2,3,4\n1,2,3\n")
