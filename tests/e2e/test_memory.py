"""Peak memory of whole commands, on inputs that are small beside what they make."""

import json
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import dummy_config, measured

pytestmark = pytest.mark.e2e


def megabytes(*arguments):
    environment = os.environ | {"POLARS_MAX_THREADS": "2"}
    printed, kilobytes = measured("-m", "ftops.cli", *arguments, env=environment)
    return json.loads("".join(printed)), kilobytes >> 10


def cell(count, start=0):
    return "|".join(f"v{start + n}" for n in range(count))


def test_two_long_cells_crossed_with_an_empty_one(bench):
    path = bench.file(f"1,{cell(50_000)},{cell(50_000)},\n")
    config = json.dumps(dummy_config([], ["f1_f2_f3"]))
    result, peak = megabytes("dummy", path, bench.path(), "--config", config)
    assert (result["rows"], result["numFeatures"], peak < 400) == (1, 0, True)


@pytest.mark.parametrize(("rows", "values"), [(1_600, 300), (20_000, 40)])
def test_crosses_of_long_cells(bench, rows, values):
    path = bench.file(
        "".join(f"1,{cell(values, n % 7)},{cell(values, n % 5)}\n" for n in range(rows))
    )
    config = json.dumps(dummy_config([], ["f1_f2"]))
    fit, peak = megabytes("dummy", path, bench.path(), "--config", config)
    assert (fit["rows"], fit["numFeatures"]) == (rows, (values + 6) * (values + 4))
    assert peak < 1000
    assert megabytes("apply", fit["model"], path, bench.path())[1] < 1000


def test_memory_does_not_follow_the_size_of_a_row_group(bench):
    peaks = []
    for rows in 6_000_000, 12_000_000:
        columns = np.random.default_rng(0).random((12, rows))
        pq.write_table(pa.table(list(columns), list("abcdefghijkl")), path := bench.path(), rows)
        peaks.append(megabytes("normalizer", path, bench.path())[1])
    assert peaks[1] < min(1.3 * peaks[0], 900)
