"""Types that are guessed from the first JSON lines never hide what a later line holds."""

import json
import random

import pytest

import ftops
from ftops.io.jsonl import guess, reader, source
from tests.support import copy_of

USUAL = {"n": 1, "at": "2027-01-01 10:00:00", "gap": None, "ok": True}
LATE = [
    {"new": 1},
    {"new": None},
    {'x"gap': None},
    {',"gap': None},
    {"n": 0.5},
    {"n": None, "new": 2},
    {"n": "seven"},
    {"gap": 3},
    {"at": '": null, "gap": null', "new": "a : b"},
    {"at": "😀", "é": [1]},
]


@pytest.fixture(autouse=True)
def short_guess(monkeypatch):
    monkeypatch.setattr(guess, "FIRST_LINES", 3)
    monkeypatch.setattr(guess, "BLOCK_BYTES", 61)


def text(records, **style):
    return "".join(json.dumps(own, **style) + "\n" for own in records)


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": "), (" ,", "\t: ")])
def test_flat_lines_are_parsed_at_once(separators):
    records = [USUAL, USUAL | {"n": None}, *[USUAL] * 9, {"ok": False}]
    frame = guess.parsed_by_guess(text(records, separators=separators).encode())
    assert frame.to_dicts() == [dict.fromkeys(USUAL) | own for own in records]


@pytest.mark.parametrize("late", LATE, ids=json.dumps)
def test_what_comes_late_is_read_as_python_reads_it(bench, small_parts, late):
    chance = random.Random(json.dumps(late))
    records = [{k: v for k, v in USUAL.items() if chance.random() < 0.9} for _ in range(90)]
    records[chance.randrange(70, 90)] |= late
    rows, _ = copy_of(bench, bench.file(text(records, separators=(",", " :"))))
    keys = dict.fromkeys(key for own in records for key in own)
    if late.get("n") == "seven":
        records = [own | {"n": str(own["n"])} if "n" in own else own for own in records]
    assert rows.column_names == list(keys)
    assert rows.to_pylist() == [keys | own for own in records]


@pytest.mark.parametrize(
    "bad",
    [
        b"null",
        b"[]",
        b'{"n": 1} {}',
        b'{"n": 1}}',
        b'{"n": 1e400}',
        b'{"at": "\\ud83d"}',
        b'{"at": "\xff"}',
    ],
)
def test_a_bad_line_after_the_guess_is_named(bench, bad):
    good = text([USUAL | {"n": 0.5}] * 5).encode()
    with pytest.raises(ftops.InputError, match="line 6"):
        copy_of(bench, bench.file(good + bad + b"\n" + good))


def test_several_inputs_are_parsed_once_and_keep_their_own_rows(bench, monkeypatch):
    monkeypatch.delattr(source, "_types")
    monkeypatch.setattr(reader.JsonReader, "parse", None)
    paths = [bench.file(text([{"n": n}, {"n": n + 1}])) for n in (1, 3)]
    result = ftops.run(ftops.Scaler(columns="n", method="minmax"), paths, bench.path())
    assert copy_of(bench, result["data"])[0]["n"].to_pylist() == pytest.approx([0, 1 / 3, 2 / 3, 1])
