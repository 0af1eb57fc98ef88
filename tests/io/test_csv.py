"""Text as people really save it."""

import csv
import gzip
import io

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import ftops
from ftops import limits
from ftops.io import parts
from tests.support import cells, decoded, dummy, lines, manifest, scaler, text

CLEAN = "id,price,city\n1,0.5,深圳\n2,2.5,Oslo\n3,,Rome\n4,1,Oslo\n"
SCALED = [["1", "0.0", "深圳"], ["2", "1.0", "Oslo"], ["3", "", "Rome"], ["4", "0.25", "Oslo"]]
HEADER = ["id", "price", "city"]
JOB = scaler("minmax", "1")

FORMS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "a spreadsheet's empty rows": CLEAN + ",,\n,,\n",
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales report,,\n,,\n" + CLEAN,
    "comments above": "# Exported: 2024-01-01\n# Source: shop\n" + CLEAN,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "runs of spaces": " " + CLEAN.replace(",,", ",NA,").replace(",", "   ").replace("\n", " \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": CLEAN.replace("\n", ",\n").replace("city,", "city"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "Hive": CLEAN.replace(",,", ",\\N,").replace(",", "\x01"),
    "every cell quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quotes after spaces": CLEAN.replace(",Oslo", ', "Oslo"'),
    "a repeated header": CLEAN.replace("3,,", "id,price,city\n3,,"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("part_bytes", [512, 1 << 20])
def test_gives_the_clean_files_result(bench, monkeypatch, form, part_bytes):
    monkeypatch.setattr(parts, "PART_BYTES", part_bytes)
    path = bench.file(FORMS[form])
    rows = [[cell.strip() for cell in row] for row in cells(bench.run(JOB, path, output_sep=","))]
    assert (rows[0], [row for row in rows if row != HEADER]) == (HEADER, SCALED)
    if form != "runs of spaces":
        features = [names for _, names in decoded(bench.run(dummy(["f1", "f2"]), path))]
        assert features[::2] == [{"f1_0.5", "f2_深圳"}, {"f2_Rome"}]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_other_encodings_need_the_option(bench, encoding):
    assert cells(bench.run(JOB, CLEAN.encode(encoding), encoding=encoding))[1:] == SCALED
    with pytest.raises(ftops.InputError, match=r"line 2: .* encoding|pass encoding"):
        bench.run(JOB, CLEAN.encode(encoding))


def test_the_output_keeps_the_dialect(bench):
    assert text(bench.run(JOB, "a;b\n1,5;1,5\n2;2\n3;3,5\n")) == "a;b\n1,5;0,0\n2;0,25\n3;1,0\n"
    assert text(bench.run(JOB, "7 1\n8 NA\n9 2\n")) == "7 0.0\n8 NaN\n9 1.0\n"


def test_stray_quotes_in_tsv_swallow_nothing(bench):
    data = '"big\t1\tx\nb\t2\tx\n12"\t3\tx\n'
    assert lines(bench.run(JOB, data)) == ['"big\t0.0\tx', "b\t0.5\tx", '12"\t1.0\tx']


def test_a_quoted_cell_that_looks_like_rows_survives_a_part_boundary(bench, small_parts):
    rows = [[str(n), str(n % 2), "\n".join(["7,1,x"] * 150)] for n in range(20)]
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    assert cells(bench.run(JOB, buffer.getvalue())) == [[a, f"{b}.0", c] for a, b, c in rows]


def test_text_that_starts_like_a_compressed_file(bench):
    assert lines(bench.run(JOB, "x^2,1\nx^3,2\n")) == ["x^2,0.0", "x^3,1.0"]


def test_a_last_column_that_starts_out_empty_is_kept(bench):
    assert lines(bench.run(JOB, "1,1,\n" * 20_000 + "2,2,late\n"))[-2:] == ["1,0.0,", "2,1.0,late"]
    assert bench.run(dummy(["f1", "f2"]), "1,a,\n0,b,\n")["numFeatures"] == 2


def test_a_row_left_with_only_missing_values_is_not_taken_for_a_blank_one(bench):
    first = bench.run(scaler("minmax", "0-2"), "1,2,3\nNA,NA,NA\n2,3,4\n")
    assert bench.run(scaler("minmax", "0-2"), first["data"])["rows"] == 3


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        ("NA,NA\n1,2\n", 2),
        ("u1,pear\nu2,fig\n", 2),
        ("target,f1\nu2,fig\n", 1),
        ("y,x\n1,fig\n", 1),
    ],
)
def test_headers_are_told_from_data(bench, data, rows):
    assert bench.run(dummy(), data)["rows"] == rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("name,city\nann,oslo\n", "header=True or header=False"),
        ("a,b;c\nd,e;f\n", 'sep="," or sep=";"'),
        ("a;1,234\nb;2,500\n", 'decimal=","'),
        ("1;2,5\n2;1.234\n", 'line 2, column 1: "1.234" is not a number'),
        ("1,2,3\n4,5\n6,7,8\n", "line 2: the row has 2 cells where the others have 3"),
        ("4,5\n1,2,3\n6,7,8\n", "line 1: the row has 2 cells"),
        ("1,2,3\n4,5\n6,7,8,9\n1,2,3\n", "line 2: the row has 2 cells"),
        ("1,2\n\n4,5,6\n7,8\n", "line 3: the row has 3 cells"),
        (
            'id,price\n1,2\n2,"12,5 EUR"\n3,4\n',
            r'line 3, column 1 \(price\): "12,5 EUR" is not a number',
        ),
        ("1\n2\n", "There is no column 1"),
        ("", "is empty"),
        ("\n\n", "has no rows"),
        ("id,price\n", "header=|no rows"),
        (gzip.compress(b"1,2\n" * 5000, mtime=0)[:-9], "truncated or damaged gzip"),
        (b"PK\x03\x04rest", "Excel workbook"),
    ],
)
def test_a_message_names_the_cause(bench, data, message):
    with pytest.raises(ftops.InputError, match=message):
        bench.run(JOB, data)


def test_line_numbers_are_true_in_any_part_and_every_row_is_accounted_for(bench, small_parts):
    rows = [f'{n},{n},"two\nlines"' for n in range(900)]
    rows[500], rows[700], rows[800] = "500,oops,x\n", "700\n", "800,\xff,x\n"
    data = ("Title\n\nid,n,note\n" + "\n".join(rows)).encode("latin-1")
    with pytest.raises(ftops.InputError, match=r"line 1004, column 1 \(n\)"):
        bench.run(JOB, data)
    result = bench.run(JOB, data, on_bad_rows="set-aside")
    rejected = [(row[1], row[4]) for row in cells(result["rejected"]) if row[0] != "file"]
    assert rejected == [("1004", "500,oops,x"), ("1404", "700"), ("1604", "800,\\xff,x")]
    counts = {"read": 900, "written": 897, "rejected": 3, "sampled_out": 0}
    counts |= {"header_lines": 1, "skipped_lines": 5}
    assert manifest(result)["rows"] == counts


@pytest.mark.parametrize(
    "title", ["Sales report,,\n,,\n", "# Exported today\n# By hand\n", "sep=,\n"]
)
def test_a_title_above_a_file_with_no_header(bench, title):
    rows = "1,2,oslo\n0,4,rome\n"
    assert text(bench.run(scaler("minmax"), title + rows)) == "1,0.0,oslo\n0,1.0,rome\n"
    with pytest.raises(ftops.InputError, match=f"line {title.count(chr(10)) + 3}, column 1"):
        bench.run(scaler("minmax"), title + rows + "1,x,bern\n")


def test_with_header_false_a_row_like_a_title_is_data(bench):
    assert bench.run(scaler(), "total,,\n1,2,oslo\n0,4,rome\n", header=False)["rows"] == 3


def test_a_folder_of_files_with_headers(bench):
    folder = bench.path()
    (folder / "_temporary").mkdir(parents=True)
    files = {
        "part-1.csv": "id,n\n",
        "part-2.csv": "ID,N\n1,1",
        "part-3.csv": "",
        "part-10.csv": "\ufeffid,n\n2,3\n",
        "_SUCCESS": "x",
        ".part-2.csv.crc": "x",
        "_temporary/part-4.csv": "x",
    }
    for name, content in files.items():
        (folder / name).write_text(content)
    for path in folder, f"{folder}/*.csv":
        assert lines(bench.run(JOB, path)) == ["id,n", "1,0.0", "2,1.0"]
    (folder / "part-11.csv").write_text("n,id\n5,6\n")
    with pytest.raises(ftops.InputError, match=r"part-11\.csv .* must have the same columns"):
        bench.run(JOB, folder)


def test_apply_matches_columns_by_name(bench):
    fit = bench.run(JOB, CLEAN)
    assert lines(bench.apply(fit, "PRICE,extra\n1.5,x\n")) == ["PRICE,extra", "0.5,x"]
    with pytest.raises(ftops.InputError, match=r'no column "price".*Did you mean "prize"'):
        bench.apply(fit, "id,prize\n1,2\n")
    with pytest.raises(ftops.InputError, match="fitted on 3 columns, but the input has 2"):
        bench.apply(fit, "1,2\n")


def test_a_line_past_the_limit_is_refused(bench, monkeypatch, small_parts):
    monkeypatch.setattr(limits, "RECORD_BYTES", 1 << 20)
    with pytest.raises(ftops.InputError, match="a line of more than 1 MB"):
        bench.run(JOB, "1,2\n" * 20 + "1," + "9" * (2 << 20) + "\n")


@given(
    st.lists(
        st.lists(st.text('ab ,;\t"\n深', max_size=6), min_size=2, max_size=2),
        min_size=1,
        max_size=40,
    ),
    st.sampled_from(",;\t\x01"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.sampled_from([64, 1 << 20]),
)
def test_random_tables_in_random_dialects_come_back_whole(
    bench, monkeypatch, texts, sep, quoting, newline, header, part_bytes
):
    monkeypatch.setattr(parts, "PART_BYTES", part_bytes)
    assume(header or any(right.strip() for _, right in texts))  # or it is a trailing separator
    buffer, names = io.StringIO(), ["left", "n", "right"]
    rows = [[left, "1", right] for left, right in texts]
    writer = csv.writer(buffer, delimiter=sep, quoting=quoting, lineterminator=newline)
    writer.writerows([names] * header + rows)
    result = bench.run(scaler("maxabs", "1"), buffer.getvalue(), sep=sep)
    written = [row for row in cells(result, sep) if row != names]
    assert written == [[left, "1.0", right] for left, right in texts]
