import itertools
import os
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftops
from ftops.core import dividing
from ftops.transforms.categories import encoder
from ftops.transforms.categories.index_text import in_index_order, parse_entries
from tests.support import decoded, discrete, dummy, dummy_config, index, lines, manifest, text


def labelled(values):
    return "".join(f"1,{value}\n" for value in values)


def test_the_documented_example(bench):
    job = dummy(["f1", "f3"], ["f1_f2", "f2_f3"])
    fit = bench.run(job, "1 0.5 2 1\n0 0.4 3 2\n1 0.5 1 1\n")
    assert lines(fit["instances"]) == ["1,1,4,6,8", "0,0,2,7,9", "1,1,3,5,8"]
    assert " ".join(lines(fit["featureIndexs"])) == (
        "f1_0.4:0 f1_0.5:1 f1_f2_0.4_3:2 f1_f2_0.5_1:3 f1_f2_0.5_2:4 "
        "f2_f3_1_1:5 f2_f3_2_1:6 f2_f3_3_2:7 f3_1:8 f3_2:9"
    )
    assert (text(fit["featureCount"]), fit["numFeatures"], fit["newFeatures"]) == ("10\n", 10, 10)


def test_old_features_keep_their_numbers(bench):
    first = bench.run(dummy(), labelled(["pear", "fig", "kiwi"]))
    second = bench.run(dummy(feature_index=first["featureIndexs"]), labelled(["date", "pear"]))
    again = bench.run(dummy(feature_index=second["featureIndexs"]), labelled(["date", "pear"]))
    assert index(second) == index(again) == {"f1_fig": 0, "f1_kiwi": 1, "f1_pear": 2, "f1_date": 3}
    assert (second["newFeatures"], again["newFeatures"]) == (1, 0)


@pytest.mark.parametrize(
    ("values", "count"),
    [
        (["NA", "None", "null", "nan", "", "\\N"], 4),
        (["007", "07", "7", "00000000", "1200e001", "12000e00"], 6),
        ([9007199254740992, 9007199254740993], 2),
        (["5", "5.0", " 5 ", "0.0", "-1.0", "-0.0"], 1),
    ],
)
def test_values_are_text(bench, values, count):
    assert bench.run(dummy(), labelled(values))["numFeatures"] == count


def test_targets_are_copied_digit_for_digit(bench):
    fit = bench.run(dummy(), '9007199254740993,a\n+1,0\n"x,y",a\n')
    assert lines(fit) == ["9007199254740993,0", "+1", '"x,y",0']
    assert lines(bench.apply(fit, fit["data"], inverse=True))[1:] == ["+1", '"x,y",f1_a']


def test_a_type_that_changes_late(bench):
    path = bench.file(labelled([42] * 270_000 + ["x9"]))
    assert bench.run(dummy(), path)["numFeatures"] == 2
    with pytest.raises(ftops.InputError, match='line 270001, column 1: "x9" is not a number'):
        bench.run(discrete("equVal", 2), path)


@pytest.mark.parametrize("output_format", ["dense", "parquet", "libsvm"])
def test_bin_zero_is_a_value(bench, output_format):
    binned = bench.run(discrete("equFre", 2), labelled([1, 2, 3, 4]), output_format=output_format)
    assert lines(bench.run(dummy(), binned["data"])) == ["1,0", "1,0", "1,1", "1,1"]


def test_different_features_never_share_a_name(bench):
    job = dummy(["f1"], ["f1_f2"])
    fit = bench.run(job, "1,x_y,z\n1,x,y_z\n1,f2_a_b,0\n1,a,b\n")
    assert [names for _, names in decoded(fit)] == [
        {"f1_x_y", r"f1_f2_x\_y_z"},
        {"f1_x", r"f1_f2_x_y\_z"},
        {r"f1_\f2_a_b"},
        {"f1_a", "f1_f2_a_b"},
    ]


def test_a_later_value_does_not_take_the_index_of_a_cross(bench):
    first = bench.run(dummy(["f1"], ["f1_f2"]), "1,a,b\n")
    job = dummy(["f1"], ["f1_f2"], feature_index=first["featureIndexs"])
    assert lines(bench.run(job, "1,f2_a_b,0\n")) == ["1,2"]


def test_the_index_text_alone_is_enough_to_continue(bench):
    data = '1,12:30\n1,"a,b"\n1,"two\nlines"\n1,back\\slash\n1,two\\nlines\n'
    first = bench.run(dummy(), data)
    second = bench.run(dummy(feature_index=bench.file(text(first["featureIndexs"]))), data)
    assert (first["numFeatures"], second["newFeatures"]) == (5, 0)
    assert text(second) == text(first)


def test_multi_value_cells(bench):
    fit = bench.run(dummy(["f1"], ["f1_f2"]), "1,go|chess|go,a|b\n0,0|go|-1|,-1\n0,-1,0\n")
    assert (fit["numFeatures"], [len(names) for _, names in decoded(fit)]) == (6, [6, 1, 0])


def test_parquet_floats_and_lists(bench):
    path = bench.path()
    columns = {
        "y": [1, 0],
        "a": [5.0, float("nan")],
        "b": [["x", None, "y"], None],
        "c": [1e17, 0.5],
    }
    pq.write_table(pa.table(columns), path)
    assert decoded(bench.run(dummy(["f1", "f2", "f3"]), path)) == [
        ("1", {"f1_5", "f2_x", "f2_y", "f3_100000000000000000"}),
        ("0", {"f3_0.5"}),
    ]


def test_libsvm_in_and_out(bench):
    fit = bench.run(dummy(["f1", "f3"]), "+1 1:2 3:0.5\n-1 2:9\n", output_format="libsvm")
    assert (text(fit), list(index(fit))) == ("+1 1:1 2:1\n-1\n", ["f1_2", "f3_0.5"])


def test_a_crowded_row_is_refused_by_line(bench):
    cell = "|".join(f"v{n}" for n in range(400))
    with pytest.raises(ftops.InputError, match="line 2: the row has more than 100,000 features"):
        bench.run(dummy([], ["f1_f2_f3"]), f"1,a,b,c\n1,{cell},{cell},{cell}\n")


def test_frozen_adds_nothing_and_counts_the_unseen(bench):
    fit = bench.run(dummy(), labelled("ab"))
    job = dummy(feature_index=fit["featureIndexs"], mode="frozen", neg_sample_rate=0.01)
    frozen = bench.run(job, "0,a\n0,z\n0,z\n")
    assert (lines(frozen), frozen["unseen"], frozen["numFeatures"]) == (["0,0", "0", "0"], 2, 2)


def test_prediction_data_never_extends_by_accident(bench):
    fit = bench.run(dummy(), labelled("ab"))
    with pytest.raises(ftops.InputError, match=r'"1042" is not 0, 1 or -1.*mode="frozen"'):
        bench.run(dummy(feature_index=fit["featureIndexs"]), "0.0,c\n1042,d\n")


def test_threshold_and_cap(bench):
    data = labelled("ccc" + "bb" + "dd" + "a")
    assert list(index(bench.run(dummy(count_threshold=2), data))) == ["f1_b", "f1_c", "f1_d"]
    capped = bench.run(dummy(max_features=2), data)
    assert list(index(capped)) == ["f1_b", "f1_c"]
    later = bench.run(dummy(max_features=3, feature_index=capped["featureIndexs"]), data)
    assert list(index(later)) == ["f1_b", "f1_c", "f1_d"]


def test_two_samplings_are_independent(bench):
    data = "0,a\n" * 8000 + "1,a\n" * 2000
    once = bench.run(dummy(neg_sample_rate=0.5), data, sample_rate=0.5)
    sampled = bench.run(ftops.Normalizer(columns="0"), "0,1\n" * 8000, sample_rate=0.5)
    twice = bench.run(ftops.Normalizer(columns="0"), sampled["data"], sample_rate=0.5)
    targets = Counter(target for target, _ in decoded(once))
    assert [targets["0"], 2 * targets["1"], twice["rows"]] == pytest.approx([2000] * 3, rel=0.08)
    assert manifest(once)["options"]["neg_sample_rate"] == 0.5
    with pytest.raises(ftops.InputError, match="needs labels 0, 1 and -1"):
        bench.run(dummy(neg_sample_rate=0.5), "2,a\n")


def test_buckets_use_fnv_1a(bench):
    config = dummy_config()
    config["feature_cross"]["id_features"][0]["buckets"] = "100"
    fit = bench.run(ftops.Dummy(config=config, count_threshold=5), labelled(["a", "foobar", 0]))
    published = [0xAF63DC4C8601EC8C, 0x85944171F73967E8]  # FNV's own test vectors
    assert lines(fit) == [*(f"1,{(h ^ h >> 32) % 100}" for h in published), "1"]
    assert (fit["numFeatures"], next(iter(index(fit)))) == (100, "f1_#00/100")
    assert ftops.load(fit["model"]).transform_row([1, "a"]) == [1, int(lines(fit)[0][2:])]


def test_an_index_from_angel_matches_what_it_matched_there(bench):
    entries = [
        "f1_5.0",
        "f1_7",
        "f1_7.0",
        "f1_f2_x_y_z",
        "f1_ pad",
        "f1_0.0",
        "f1_f2_5.0_b",
        r"f1_a\b",
    ]
    angel = bench.file("".join(f"{name}:{n}\r\n" for n, name in reversed(list(enumerate(entries)))))
    cases = [
        (["5", "0"], {0}),
        (["5.0", "b"], {0, 6}),
        (["5", "b"], {0, 6}),
        (["7", "0"], {1}),
        (["7.0", "0"], {2}),
        (["x_y", "z"], {3}),
        (["x", "y_z"], {3}),
        ([" pad", "0"], {4}),
        (["pad", "0"], {4}),
        (["0.0", "0"], {5}),
        (["a\\b", "0"], {7}),
    ]
    rows = [["1", *values] for values, _ in cases]
    fit = bench.run(dummy(["f1"], ["f1_f2"], feature_index=angel), rows)
    assert list(index(fit)) == [*entries, "f1_x", "f1_x_y"]
    found = [[int(n) for n in line.split(",")[1:]] for line in lines(fit)]
    assert [set(own) - {8, 9} for own in found] == [expected for _, expected in cases]
    model = ftops.load(fit["model"])
    assert [model.transform_row(row)[1:] for row in rows] == found


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("a:0\nb:2\n", "has a gap: no entry is 1"),
        ("a:0\nb:0\n", "uses 0 twice"),
        ("a:0\na:1\n", 'the name "a" twice'),
        ("a:0\nb\n", "line 2"),
        ("a:0\rb:2\r", "no entry is 1"),
        ("", "is empty"),
    ],
)
def test_a_broken_index_is_refused(bench, entries, message):
    with pytest.raises(ftops.InputError, match=message):
        bench.run(dummy(feature_index=bench.file(entries)), "1,a\n")


def test_a_first_day_with_no_features_can_be_extended(bench):
    first = bench.run(dummy(), "1,0\n")
    assert index(bench.run(dummy(feature_index=first["featureIndexs"]), "1,a\n")) == {"f1_a": 0}


@given(st.lists(st.sampled_from([b"a", b":", b"0", b"1", b"-", b"\n", b" ", b"\xff"])))
def test_a_mangled_index_parses_or_is_refused(pieces):
    try:
        names = in_index_order(parse_entries(b"".join(pieces), "index"), "index")
    except ftops.InputError:
        return
    assert names.is_unique().all()


def plain_loop(rows, features, threshold):
    """Dummy by its definition, with features as tuples in place of names."""

    def values(cell):
        found = (re.sub(r"^(-?\d+)\.0$", r"\1", value.strip()) for value in cell.split("|"))
        return set(found) - {"", "0", "-1"}

    encoded = [
        {
            (feature, combination)
            for feature in features
            for combination in itertools.product(
                *(values(row[int(f[1])]) for f in feature.split("_"))
            )
        }
        for row in rows
    ]
    counts = Counter(key for row in encoded for key in row)
    return [{key for key in row if counts[key] >= threshold} for row in encoded]


VALUES = ["a", "b", "a_b", "_", "f2_a_b", "f2", "0", "-1", "5", "5.0", " 5", "", "\\", "\\_", "深"]
VALUES += ["longer than twelve bytes"]
CELLS = st.lists(st.sampled_from(VALUES), min_size=1, max_size=3).map("|".join)


@given(
    st.lists(
        st.tuples(st.just("1"), CELLS, st.sampled_from(VALUES), CELLS), min_size=1, max_size=25
    ),
    st.integers(1, 2),
)
def test_equals_a_plain_loop(bench, rows, threshold):
    ids, crosses = ["f1", "f2"], ["f1_f2", "f1_f2_f3"]
    fit = bench.run(dummy(ids, crosses, count_threshold=threshold), rows, sep=",")
    expected, names = plain_loop(rows, ids + crosses, threshold), list(index(fit))

    def rows_of_each(sets):
        return sorted([n for n, own in enumerate(sets) if key in own] for key in set().union(*sets))

    assert rows_of_each([own for _, own in decoded(fit)]) == rows_of_each(expected)
    assert names == sorted(set(names), key=str.encode)
    model = ftops.load(fit["model"])
    assert [",".join(map(str, model.transform_row(row))) for row in rows] == lines(fit)
    again = dummy(ids, crosses, feature_index=fit["featureIndexs"], count_threshold=threshold)
    assert text(bench.run(again, rows, sep=",")) == text(fit)


@pytest.mark.parametrize("output_format", ["dummy", "libsvm", "parquet"])
def test_instances_read_as_a_matrix_and_turn_back_into_names(bench, output_format):
    fit = bench.run(dummy(), "1,b|c\n0,0\n0,a\n", output_format=output_format)
    features, labels = ftops.read_instances(fit["instances"])
    np.testing.assert_array_equal(features.toarray(), [[0, 1, 1], [0, 0, 0], [1, 0, 0]])
    assert labels.tolist() == [1, 0, 0]
    names = bench.apply(fit, fit["instances"], inverse=True, output_format="dense")
    assert lines(names) == ["1,f1_b,f1_c", "0", "0,f1_a"]


def test_parts_that_swell_are_divided_and_give_the_same_rows(bench, monkeypatch):
    rows = [[n % 2, f"a{n % 3}|b|c", f"x|y{n % 5}"] for n in range(90)] + [[1]]
    job = ftops.Pipeline(config={"steps": [discrete("equVal", 2, "0"), dummy(["f1"], ["f1_f2"])]})
    whole = bench.run(job, rows, on_bad_rows="set-aside")
    monkeypatch.setattr(encoder, "MOST_PART_FEATURES", 100)
    monkeypatch.setattr(dividing, "PIECE_RESULTS", 100)
    for result in (
        bench.run(job, rows, on_bad_rows="set-aside"),
        bench.apply(whole, rows, on_bad_rows="set-aside"),
    ):
        assert len(os.listdir(result["data"])) > 5
        assert (text(result), manifest(result)["rows"]) == (text(whole), manifest(whole)["rows"])
