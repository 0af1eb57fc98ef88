import os
from pathlib import Path

import pytest

import ftops
from tests.support import dummy, mixed_rows, scaler


def test_a_model_is_json_and_parquet(bench):
    fit = bench.run(dummy(), mixed_rows())
    assert sorted(os.listdir(fit["model"])) == ["model.json", "names-0-00000.parquet"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 2', '"format_version": 3', "format version 3.*Upgrade ftops"),
        ("2.0", "3.0", "is damaged"),
        ("}", "", "is damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(bench, old, new, message):
    fit = bench.run(scaler("minmax"), "1,2\n3,5\n")
    path = Path(fit["model"], "model.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ftops.InputError, match=message):
        bench.apply(fit, "1,2\n")


def test_a_damaged_index_is_refused(bench):
    fit = bench.run(dummy(), "1,pear\n")
    path = next(Path(fit["model"]).glob("*.parquet"))
    path.write_bytes(path.read_bytes().replace(b"pear", b"bear"))
    with pytest.raises(ftops.InputError, match="is damaged"):
        bench.apply(fit, "1,pear\n")
