"""A line that has the table's shape is never skipped on a guess, and every line is counted."""

import random
import re
from pathlib import Path

import polars as pl
import pytest

import ftops
from tests.support import cells, decoded, dummy, lines, manifest, scaler, text

YEARS = "id,2024,2025\na,1,20\nb,3,40\n"
COPY = ftops.Impute(config={"feature": [{"id": 0, "missingValue": ""}]})
"""Writes every row as it read it."""


def impute(columns):
    return ftops.Impute(config={"feature": [{"id": columns, "fillMethod": "mean"}]})


def folder(bench, files):
    root = bench.path()
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    return root


def test_the_models_header_is_the_header(bench):
    fit = bench.run(scaler("minmax", "1-2"), YEARS, header=True)
    assert lines(bench.apply(fit, YEARS)) == ["id,2024,2025", "a,0.0,0.0", "b,1.0,1.0"]


def test_a_model_with_no_header_takes_no_row_for_one(bench):
    assert bench.apply(bench.run(dummy(), YEARS, header=False), YEARS)["rows"] == 3
    data = "ann,x\nbob,3\ncarl,4\n"
    with pytest.raises(ftops.InputError, match="header=True or header=False"):
        bench.apply(bench.run(dummy(), data, header=False), data)
    assert bench.apply(bench.run(scaler(), "ann,1\nbob,3\n"), data)["rows"] == 2


@pytest.mark.parametrize(
    "data",
    [
        YEARS,
        "name,2024\na,1\nb,3\n",
        "0,1,2\n0.5,1.5,2.25\n0.25,3.5,1.0\n",
        "0,1,2\n1,1.5,2.25\n0,3.5,1.0\n",
        "id,x,10\n1,2,3\n4,5,6\n",
        "target,1,2,3\n1,14.23,1.71,2.43\n2,13.2,1.78,2.14\n",
        ",0\n0,7\n1,9\n2,4\n",
        "0\n" + "1.5\n2.0\n" * 6,
        "0;1;2;class\n5,1;3,5;1,4;a\n4,9;3,0;1,4;b\n",
        "town,1,2,3,4,5\nAmes,0,2,1,7,1\nBern,3,0,0,1,2\n",
        "town,2006,2007,2008\nAmes,1999,20,31\nBern,30,2012,7\n",
        "sample,400,450,500\ns1,0.1,0.2,0.3\ns2,0.4,0.2,0.6\n",
        "Sales, all regions\nid,x\na,1\nb,2\n",
        "A17,,\n18,2,3\n19,4,5\n",
        "Sales report,,\n,,\nann,2,3\nbob,4,5\n",
    ],
)
def test_a_first_row_that_could_be_either_asks_for_header(bench, data):
    with pytest.raises(ftops.InputError, match="header=True or header=False"):
        bench.run(scaler(), data)
    assert bench.run(COPY, data, header=False)["rows"] == data.count("\n")


def test_rows_that_start_with_a_hash(bench):
    data = "#tag,lang\n" + "".join(f"#t{n},en\n" for n in range(30))
    assert text(bench.run(COPY, data, header=True)) == data


@pytest.mark.parametrize("tabbed", [4, 400])
def test_tabs_in_a_csv_cell_do_not_split_it(bench, tabbed):
    data = "id,note\n1,a\n2,b\n" + "3,c\td\n" * tabbed
    try:
        assert text(bench.run(COPY, data)) == data
    except ftops.InputError as error:
        assert (tabbed, "sep=" in str(error)) == (400, True)  # noqa: PT017


def test_rows_above_a_header_in_a_later_file_are_an_error(bench):
    path = folder(bench, {"a.csv": "y,x\n1,5\n0,6\n", "b.csv": "1,7\n0,8\ny,x\n1,9\n"})
    with pytest.raises(ftops.InputError, match=r'b\.csv starts with "1,7"'):
        bench.run(scaler(), path)


def test_a_gap_in_the_first_row_does_not_make_it_a_header(bench):
    assert bench.run(ftops.Split(), "alice,N/A\nbob,3\ncarl,4\ndave,5\n")["rows"] == 4


def test_an_empty_row_is_blank_only_above_or_below_the_table(bench, small_parts):
    filled = bench.run(impute("0-2"), ",,\nx,y,z\n1,2,3\n,,\n\n3,4,5\n" + ",,\n" * 3000)
    assert (lines(filled), filled["skippedLines"]) == (
        ["x,y,z", "1,2,3", "2.0,3.0,4.0", "3,4,5"],
        3002,
    )


def test_an_empty_line_in_a_single_column_is_a_gap(bench):
    pl.DataFrame({"x": [1, None, 3]}).write_csv(path := bench.path())
    assert lines(bench.run(impute("x"), path)) == ["x", "1", "2.0", "3"]


def test_a_row_like_the_header_is_a_row_unless_it_cannot_be(bench):
    assert bench.run(COPY, "a,b\nx,y\na,b\n", header=True)["rows"] == 2
    repeated = bench.run(COPY, "a,b\nx,1\nA,B\ny,2\n", header=True)
    assert (repeated["rows"], repeated["skippedLines"]) == (2, 1)


def test_only_columns_read_as_numbers_decide_the_decimal_mark(bench):
    data = "1\t1\t1,2\n0\t4\t4,17\n"
    assert lines(bench.run(scaler("maxabs"), data)) == ["1\t0.25\t1,2", "0\t1.0\t4,17"]
    assert decoded(bench.run(dummy(["f2"]), data))[0] == ("1", {"f2_1,2"})
    copied = bench.run(COPY, data)
    assert lines(bench.run(scaler("minmax", "2"), copied["data"]))[1] == "0\t4\t1,0"


def test_the_model_remembers_the_decimal_mark(bench):
    fit = bench.run(scaler("maxabs"), "1;2,5\n0;1\n")
    assert lines(bench.apply(fit, "1;1,250\n")) == ["1;0,5"]


def test_runs_of_blanks_separate_and_quotes_hold(bench):
    data = '18.0  8  307.0\t"a b"\n15.0  4  350.0\t"c d e"\n'
    assert [names for _, names in decoded(bench.run(dummy(["f1", "f3"]), data))] == [
        {"f1_8", "f3_a b"},
        {"f1_4", "f3_c d e"},
    ]


@pytest.mark.parametrize("sep", ["|", "::", " | ", "§", "x"])
def test_any_text_separates(bench, sep):
    rows = [["id", "n", "note"], ["1", "2", f'"a{sep}b"'], ["2", "4", "c d"]]
    data = "".join(sep.join(row) + "\n" for row in rows)
    with pytest.raises(ftops.InputError, match="sep"):
        bench.run(scaler("maxabs"), data)
    fit = bench.run(scaler("maxabs"), data, sep=sep)
    assert text(fit) == data.replace(f"{sep}2{sep}", f"{sep}0.5{sep}").replace("4", "1.0")
    assert cells(bench.run(COPY, fit["data"], output_sep=","))[1] == ["1", "0.5", f"a{sep}b"]
    encoded = bench.run(dummy(), data, sep=sep, output_sep=sep)
    assert ftops.read_instances(encoded["data"])[0].toarray().tolist() == [[1, 0], [0, 1]]


def test_names(bench):
    job, names = scaler("maxabs", "I2"), "label,I1-I3"
    fit = bench.run(job, "a,b,2,d\ne,f,4,h\n", names=names)
    assert lines(fit) == ["label,I1,I2,I3", "a,b,0.5,d", "e,f,1.0,h"]
    assert lines(bench.apply(fit, "i,j,1,k\n")) == ["label,I1,I2,I3", "i,j,0.25,k"]
    assert ftops.load(fit["model"]).transform_row({"I2": 2}) == {"I2": 0.5}
    assert bench.run(job, "w,x,y,z\na,b,2,d\n", names=names, header=True)["rows"] == 1
    with pytest.raises(ftops.InputError, match=r"names has 4 names, but .* has 2 columns"):
        bench.run(job, "1,2\n", names=names)


def test_libffm_is_refused_by_name(bench):
    with pytest.raises(ftops.InputError, match="libffm"):
        bench.run(ftops.Normalizer(), "1 0:3:1 1:7:1\n0 0:4:1\n")


def test_each_file_of_a_folder_is_read_once(bench):
    root = folder(bench, {"2024/1.csv": "1,2\n"})
    (root / "latest").symlink_to("2024")
    (root / "2024" / "loop").symlink_to(root)
    for path in root, f"{root}/*/*.csv":
        assert bench.run(scaler(), path)["rows"] == 1
    (root / "2024" / "2.csv.tmp").write_text("1,2\n")
    with pytest.raises(ftops.InputError, match=r"2\.csv\.tmp"):
        bench.run(scaler(), root)
    assert bench.run(scaler(), f"{root}/**/*.csv")["rows"] == 1


def test_a_part_of_a_pattern_that_exists_is_literal(bench):
    root = folder(bench, {"q[1]/a.csv": "7,1\n", "q1/a.csv": "8,1\n"})
    assert lines(bench.run(COPY, f"{root}/q[1]/*.csv")) == ["7,1"]
    assert lines(bench.run(COPY, f"{root}/q[12]/*.csv")) == ["8,1"]


def test_an_index_that_pca_never_saw_is_counted_and_flagged(bench, caplog):
    fit = bench.run(ftops.PCA(k=1), "1 1:1 2:5\n0 3:2 4:1\n1 1:3\n")
    assert bench.apply(fit, "0 6:3\n1 1:1 7:2\n")["unseen"] == 2
    assert "never saw: 2" in caplog.text


def test_the_report_shows_what_was_skipped(bench):
    fit = bench.run(scaler(), "Sales for May\n\nid,n\n1,2\n")
    assert "Sales for May" in Path(fit["report"]).read_text()
    assert bench.run(ftops.Normalizer(), "# by hand\n1 1:2\n\n")["skippedLines"] == 2


def awkward_table(chance):
    """The files, the rows that they hold, and the options that say how to read them."""
    width, sep, has_header = chance.randint(2, 4), chance.choice(",;\t"), chance.random() < 0.6
    words = ["ann", "#tag", "# not", "N/A", "b", "a b", "x9"]
    makers = [
        chance.choice([lambda: str(chance.randint(3, 90)), lambda: chance.choice(words)])
        for _ in range(width)
    ]
    header = chance.choice([list("abcd"), ["id", "2023", "2024", "2025"], ["#n", "p", "q", "r"]])[
        :width
    ]
    titles = ["Sales for May", "# exported today", "", sep * (width - 1)]
    titles += ["Totals" + sep * (width - 1)] * has_header
    files, rows = {}, []
    for number in range(chance.randint(1, 3)):
        own = [[make() for make in makers] for _ in range(chance.randint(2, 25))]
        for odd in [""] * width, [makers[0]()] + [""] * (width - 1):
            if chance.random() < 0.3:
                own.insert(chance.randint(1, len(own) - 1), odd)
        top = chance.sample(titles[0 if has_header else 1 :], chance.randint(0, 2))
        body = [sep.join(row) + "\n" * (chance.random() < 0.05) for row in own]
        bottom = chance.choice([[], [""], [sep * (width - 1)] * 2])
        files[f"{number}.csv"] = "\n".join(
            [*top, *[sep.join(header)] * has_header, *body, *bottom, ""]
        )
        rows += own
    return files, rows, header * has_header, {"header": has_header, "sep": sep}


@pytest.mark.parametrize("seed", range(150))
def test_an_awkward_table_is_read_exactly_or_refused_by_an_options_name(bench, small_parts, seed):
    files, rows, header, options = awkward_table(random.Random(seed))
    path = folder(bench, files)
    for given in {}, options:
        try:
            result = bench.run(COPY, path, missing=[], output_format="parquet", **given)
        except ftops.InputError as error:
            assert not given
            assert re.search("header=|sep=", str(error))  # noqa: PT017
            continue
        table = pl.read_parquet(result["data"]).cast(pl.String).fill_null("")
        assert [list(row) for row in table.rows()] == rows
        counts = manifest(result)["rows"]
        assert counts["header_lines"] == len(files) * bool(header)
        assert counts["header_lines"] + result["rows"] + result["skippedLines"] == sum(
            content.count("\n") for content in files.values()
        )


@pytest.mark.parametrize("last", ["Total,9,", "Grand Total,9,\n,,\n", ",9,合计", '"TOTAL:",9,'])
def test_a_spreadsheets_row_of_totals_is_a_bad_row(bench, last):
    data = f"id,x,city\n1,1,a\n2,3,b\n3,5,a\n{last}\n"
    with pytest.raises(ftops.InputError, match=r"line 5.*totals"):
        bench.run(scaler("minmax", "x"), data)
    result = bench.run(scaler("minmax", "x"), data, on_bad_rows="set-aside")
    assert lines(result)[1:] == ["1,0.0,a", "2,0.5,b", "3,1.0,a"]
    assert result["rejectedRows"] == 1


@pytest.mark.parametrize("rows", ["total,1,a\nnet,2,b\ntotal,3,", "a,1,a\nnet,2,b\ntotal,3,c"])
def test_total_can_be_a_value(bench, rows):
    assert bench.run(scaler("minmax", "x"), f"kind,x,city\n{rows}\n")["rows"] == 3


def test_a_header_in_a_later_file_alone_is_an_error(bench):
    path = folder(bench, {"1.csv": "1,2\n3,4\n", "2.csv": "x,y\n5,6\n7,8\n"})
    with pytest.raises(ftops.InputError, match=r"2\.csv starts with .*header=False"):
        bench.run(ftops.Split(), path)
    assert bench.run(ftops.Split(), path, header=False)["rows"] == 5


@pytest.mark.parametrize("second", ["id,y,x\nc,5,6\n", "id;x;y\nc;5;6\nd;7;8\ne;9;1\n"])
def test_headers_that_differ_are_shown_as_written(bench, second):
    path = folder(bench, {"1.csv": "id,x,y\na,1,2\nb,3,4\n", "2.csv": second})
    with pytest.raises(ftops.InputError, match="must have the same columns") as refusal:
        bench.run(ftops.Split(), path)
    assert all(f'"{header}"' in str(refusal.value) for header in ("id,x,y", second[:6]))


def test_a_header_alone_may_end_in_the_separator(bench):
    assert lines(bench.run(scaler("minmax", "x"), "id,x,\na,1\nb,3\n")) == [
        "id,x",
        "a,0.0",
        "b,1.0",
    ]


@pytest.mark.parametrize("pattern", ["*/data", "*/data/*", "d*/*/part-*.csv", "**/part-*"])
def test_a_glob_misses_no_output_that_has_lost_its_only_part(tmp_path, pattern):
    (tmp_path / "in.csv").write_text("id,x\na,1\nb,2\n")
    for day in "d1", "d2":
        made = ftops.run(scaler("minmax", "x"), tmp_path / "in.csv", tmp_path / "days" / day)
    for part in Path(made["data"]).iterdir():
        part.unlink()
    with pytest.raises(ftops.InputError, match=r"d2/data/part-00000\.csv is missing"):
        ftops.run(ftops.Split(), f"{tmp_path}/days/{pattern}", tmp_path / "out")
