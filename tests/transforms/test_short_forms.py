"""A short form writes what the config that it stands for does."""

import pytest

import ftops
from tests.support import content, discrete, mixed_rows, scaler


def impute(**how):
    return ftops.Impute(config={"feature": [{"id": "3", **how}]})


@pytest.mark.parametrize(
    ("short", "long"),
    [
        (ftops.Scaler(columns="1-2"), scaler("standard", "1-2")),
        (ftops.Scaler(columns=[2], method="Robust"), scaler("robust", "2")),
        (ftops.Discrete(columns="1"), discrete("equFre", 10)),
        (ftops.Discrete(columns="1", bins=3, method="equVal"), discrete("equVal", 3)),
        (ftops.Impute(columns="3"), impute(fillMethod="median")),
        (ftops.Impute(columns="3", method="count"), impute(fillMethod="count")),
        (ftops.Impute(columns="3", value=0), impute(missingValue="0")),
    ],
)
def test_the_same_bytes(bench, short, long):
    path = bench.file(mixed_rows(60))
    assert content(bench.run(short, path)) == content(bench.run(long, path))


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (ftops.Scaler, {}, "give columns, or a config"),
        (ftops.Scaler, {"config": "a.json", "method": "minmax"}, "either method or a config"),
        (ftops.Discrete, {"bins": 3}, "give columns, or a config"),
        (ftops.Discrete, {"config": "a.json", "columns": "x"}, "either columns or a config"),
        (ftops.Impute, {"columns": "x", "method": "mean", "value": 0}, "a method or a value"),
    ],
)
def test_half_a_form_or_both(kind, options, message):
    with pytest.raises(ftops.InputError, match=message):
        kind(**options)
