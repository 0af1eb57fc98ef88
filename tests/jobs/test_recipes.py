"""The manual trains on each recipe. Here, one raw record must give its training row."""

import polars as pl
import pytest

import ftops
from ftops.demo.data import raw_clicks
from tests.support import ROOT


@pytest.mark.parametrize("recipe", ["linear", "embeddings", "trees"])
def test_a_raw_record_gives_the_training_row(bench, recipe):
    text = raw_clicks(300).write_csv(include_header=False, separator="\t")
    config = ROOT / "configs" / f"recipe-{recipe}.json"
    options = {"names": "label,I1-I13,C1-C26", "output_format": "parquet"}
    fit = bench.run(ftops.Pipeline(config=config), text, **options)
    model, written = ftops.load(fit["model"]), pl.read_parquet(fit["data"]).rows()
    for line, (label, *row) in zip(text.splitlines()[:40], written, strict=False):
        expected = list(zip(*row, strict=True)) if recipe == "linear" else row
        assert model.transform_row(line.split("\t")) == [str(label), *expected]
    assert len(config.read_text().splitlines()) < 15
