"""JSON lines, ORC, compressed text, and the files that ftops can only name."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import tarfile
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import orc

import ftops
from tests.support import cells, copy_of, lines, scaler

SCALE = scaler("minmax", "x")
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_text_is_detected_and_written_as_text(bench, suffix):
    pack = PACKERS[suffix]
    content = pack(b"id,x\na,1\n") + pack(b"b,3\n")
    assert lines(bench.run(SCALE, content)) == ["id,x", "a,0.0", "b,1.0"]
    (folder := bench.path()).mkdir()
    (folder / "1.csv").write_text("id,x\nc,5\n")
    (folder / f"2.csv.{suffix}").write_bytes(content)
    assert bench.run(SCALE, folder)["rows"] == 3
    utf16 = pack("id,x\r城,1\rb,3\r".encode("utf-16"))
    assert lines(bench.run(SCALE, utf16, encoding="utf-16"))[1] == "城,0.0"
    with pytest.raises(ftops.InputError, match="truncated or damaged"):
        bench.run(SCALE, pack(b"id,x\n" + b"".join(b"a,%d\n" % n for n in range(9999)))[:-20])


def json_lines(records):
    return "".join(json.dumps(own) + "\n" for own in records)


def test_json_lines_keep_their_values_and_take_their_types_from_every_line(bench, small_parts):
    records = [{"x": n, "day": "2027-01-01", "zip": "007", "ok": n > 1} for n in range(900)]
    records.append({"x": 0.5, "late": [1, 2], "zip": None, "deep": {"a": "é"}, "id": 2**70})
    rows, _ = copy_of(bench, bench.file(gzip.compress(json_lines(records).encode())))
    records[-1]["id"] = str(2**70)
    assert rows.to_pylist() == [dict.fromkeys(rows.column_names) | own for own in records]
    assert pl.read_parquet(bench.run(SCALE, json_lines(records))["data"])["x"].max() == 1


@pytest.mark.parametrize("width", [3, 40])
def test_json_keys_are_columns_in_the_order_in_which_they_first_come(bench, small_parts, width):
    usual = {f"k{n * 7 % width}": n for n in range(width)}
    late = [{"deep": {"a": 1}}, {"z": 1, "k0": 1, "b": 1}, {"a": 1}]
    records = [usual, {"y": 1} | usual, *[usual] * 99, *late]
    rows, _ = copy_of(bench, bench.file(json_lines(records)))
    assert rows.column_names == [*usual, "y", "deep", "z", "b", "a"]


def test_json_lines_as_people_save_them(bench):
    content = '\ufeff{"x": 1, "c": 7, "e": {}}\r\n\r\n{"c": "b", "x": NaN}\r\n {}\r\n{"x": 3}'
    assert copy_of(bench, bench.file(content))[0].to_pydict() == {
        "x": [1, None, None, 3],
        "c": ["7", "b", None, None],
        "e": ["{}", None, None, None],
    }


@pytest.mark.parametrize("bad", ['{"x": 2', "[1]", "null", '{"x": 1} {"x": 2}', '{"x": "many"}'])
def test_a_bad_json_line_is_named_or_set_aside(bench, bad):
    content = f'{{"x": 1}}\n\n{bad}\n{{"x": 3}}\n'
    with pytest.raises(ftops.InputError, match="line 3"):
        bench.run(SCALE, content)
    result = bench.run(SCALE, content, on_bad_rows="set-aside")
    assert (result["rows"], cells(result["rejected"])[1][-1]) == (2, bad)


@pytest.mark.parametrize("other", [True, [1], {"a": 1}])
@pytest.mark.parametrize("between", [0, 2000])
def test_a_key_of_two_kinds_is_refused(bench, small_parts, other, between):
    records = [{"x": 1, "k": 2}, *[{"x": 2}] * between, {"x": 3, "k": other}]
    with pytest.raises(ftops.InputError, match='"k"'):
        bench.run(SCALE, json_lines(records))


def test_orc_gives_what_arrow_reads(bench, small_parts):
    columns = {
        "x": list(range(40_000)),
        "price": [Decimal("1.50"), None] * 20_000,
        "day": [date(2027, 1, 1)] * 40_000,
        "at": [datetime(2027, 1, 1, 5)] * 40_000,
        "tags": [["a"], []] * 20_000,
    }
    orc.write_table(pa.table(columns), path := bench.path(), stripe_size=1 << 16)
    assert (
        copy_of(bench, path, output_format=None)[0].to_pydict() == orc.read_table(path).to_pydict()
    )
    assert ftops.suggest(path, label_column="x")["steps"]
    with pytest.raises(ftops.InputError, match="truncated or damaged ORC"):
        bench.run(SCALE, path.read_bytes()[:-30])
    assert bench.run(SCALE, "ORCID,x\na,1\nb,2\n")["rows"] == 2


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def tar(buffer):
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


def database(buffer):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (x)")
        buffer.write(connection.serialize())


ROWS = pl.DataFrame({"x": [1, 2]})
FOREIGN = {
    "Avro": ROWS.write_avro,
    "Feather": ROWS.write_ipc,
    "one JSON document": ROWS.write_json,
    "tar archive": tar,
    "SQLite": database,
    "NumPy": lambda buffer: np.save(buffer, np.ones(3)),
    "pickle": lambda buffer: pickle.dump({"x": [1, 2]}, buffer),
    "compressed as a whole": lambda buffer: buffer.write(
        gzip.compress(written(ROWS.write_parquet))
    ),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_what_cannot_be_read_is_named(bench, kind):
    with pytest.raises(ftops.InputError, match=kind):
        bench.run(SCALE, written(FOREIGN[kind]))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("sqlite:///shop.db", "sql and sql_conn_id"),
        ("postgresql://me:secret@127.0.0.1/shop", "^postgresql:// names a database"),
        ("table://shop.clicks", 'needs engine="spark"'),
        ("nonsense://x/y", "^(?!.*`s3`)"),
    ],
)
def test_a_url_that_is_no_file(bench, url, message):
    with pytest.raises(ftops.InputError, match=message):
        ftops.run(SCALE, url, bench.path())


@pytest.mark.parametrize("suffix", PACKERS)
def test_damage_in_a_later_stream_loses_no_row_in_silence(bench, suffix):
    first, second = PACKERS[suffix](b"id,x\na,1\n"), PACKERS[suffix](b"b,3\n" * 99)
    with pytest.raises(ftops.InputError, match="truncated or damaged"):
        bench.run(SCALE, first + b"?" + second[1:])


def test_xz_streams_may_be_padded(bench):
    content = lzma.compress(b"id,x\na,1\n") + bytes(4) + lzma.compress(b"b,3\n") + bytes(8)
    assert bench.run(SCALE, content)["rows"] == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"x": 0.5}\n{"x": 9007199254740993}\n', "line 2"),
        ('{"x": 1, "t": "\\ud83d\\ude00"}\n{"x": 2, "t": "a\\ud83db"}\n', "line 2"),
        ('{"x": 1}\n{"x": 1e400}\n', "line 2"),
        ('{"x": 1\n{"x": 2}\n', "line 1"),
    ],
)
def test_json_that_cannot_be_held_exactly_is_a_bad_row(bench, content, message):
    (path := bench.folder / "rows.jsonl").write_text(content)
    with pytest.raises(ftops.InputError, match=message):
        bench.run(SCALE, path)


def test_text_from_json_is_written_in_a_type_that_arrow_can_sort(bench):
    assert (
        copy_of(bench, bench.file('{"t": "b"}\n{"t": "a"}\n'))[0].sort_by("t")["t"][0].as_py()
        == "a"
    )


@pytest.mark.parametrize("nested", [lambda n: [n], lambda n: {"a": n}, lambda n: [{"a": [n]}]])
@pytest.mark.parametrize("between", [0, 2000])
def test_a_nested_json_integer_is_never_rounded(bench, small_parts, nested, between):
    records = [{"x": 1, "k": nested(2**53 + 1)}, *[{"x": 2}] * between]
    assert copy_of(bench, bench.file(json_lines(records)))[0]["k"][0].as_py() == nested(2**53 + 1)
    with pytest.raises(ftops.InputError, match=r"line 1.*fits no float"):
        bench.run(SCALE, json_lines([*records, {"x": 3, "k": nested(2.5)}]))


@pytest.mark.parametrize("other", ["2", "NaN"])
def test_of_a_json_key_that_is_there_twice_the_first_counts(bench, other):
    rows, _ = copy_of(bench, bench.file(f'{{"x": 1, "y": 3, "x": 5}}\n{{"x": {other}}}\n'))
    assert rows.to_pylist()[0] == {"x": 1, "y": 3}


@pytest.mark.parametrize("nested", [{}, {"tags": [1]}])
def test_json_files_are_matched_by_key_in_any_letter_case(bench, nested):
    (folder := bench.path()).mkdir()
    (folder / "1.jsonl").write_text(json_lines([{"x": 1, "e": 1} | nested, {"x": 2, "E": 2}]))
    (folder / "2.jsonl").write_text(json_lines([{"X": 2.5, "E": 3}]))
    rows = pl.read_parquet(bench.run(scaler("minmax", "x"), folder)["data"])
    assert rows.drop(nested).to_dict(as_series=False) == {
        "x": [0, pytest.approx(2 / 3), 1],
        "e": [1, None, None],
        "E": [None, 2, 3],
    }
