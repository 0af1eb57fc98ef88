import itertools
import math
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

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
def test_order_by_tests_on_the_latest_rows(bench, tiny_parts, days):
    rows = [(n, f"2024-03-0{day}" + "T00:00:00Z" * (n % 2)) for n, day in enumerate(days)]
    by_time = sorted(range(len(days)), key=days.__getitem__)
    test = ids(bench.run(ftops.Split(order_by=1, test_size=0.25), rows)["test"])
    assert set(test) == set(by_time[-len(test) :])
    for fold in bench.run(ftops.Split(method="kfold", folds=3, order_by=1), rows)["folds"]:
        train, test = ids(fold["train"]), ids(fold["test"])
        assert set(train) == set(by_time[: len(train)])
        assert set(test) == set(by_time[len(train) :][: len(days) // 4])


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
