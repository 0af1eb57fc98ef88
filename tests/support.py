"""Running jobs on small inputs, and reading what they wrote with no help from ftops."""

import csv
import io
import itertools
import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import ftops

ROOT = Path(__file__).parents[1]


class Bench:
    def __init__(self, folder):
        self.folder = folder
        self._numbers = itertools.count()

    def path(self, name="out"):
        return self.folder / f"{name}{next(self._numbers)}"

    def file(self, content):
        """A file of this text, these bytes or these rows. A path is passed through."""
        if isinstance(content, Path) or (isinstance(content, str) and content.startswith("/")):
            return content
        if not isinstance(content, str | bytes):
            rows = content.tolist() if isinstance(content, np.ndarray) else content
            content = "".join(",".join(map(str, row)) + "\n" for row in rows)
        path = self.path("in")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, job, content, **options):
        return ftops.run(job, self.file(content), self.path(), **options)

    def apply(self, fit, content, **options):
        return ftops.apply(fit["model"], self.file(content), self.path(), **options)

    def column(self, job, values):
        """Transform one column, beside a column of row numbers."""
        return matrix(self.run(job, enumerate(values)))[:, 1].tolist()


def text(folder):
    folder = folder["data"] if isinstance(folder, dict) else folder
    return "".join(path.read_bytes().decode() for path in sorted(Path(folder).glob("part-*")))


def lines(folder):
    return text(folder).split("\n")[:-1]


def cells(folder, sep=","):
    return list(csv.reader(io.StringIO(text(folder), newline=""), delimiter=sep))


def matrix(folder, sep=","):
    return np.array([[float(cell or math.nan) for cell in row] for row in cells(folder, sep)])


def index(result):
    pairs = (line.rpartition(":") for line in lines(result["featureIndexs"]))
    return {name: int(number) for name, _, number in pairs}


def decoded(result, names=None):
    """Each row of Dummy's output as its target and the set of its features' names."""
    names = list(names or index(result))
    return [(row[0], {names[int(number)] for number in row[1:]}) for row in cells(result)]


def manifest(result):
    return json.loads(Path(result["manifest"]).read_bytes())


def content(result):
    """Every file of an output that must not depend on how it was run."""
    root = Path(result["manifest"]).parent
    files = (path for path in root.rglob("*") if path.is_file() and path.parent != root)
    return {str(path.relative_to(root)): path.read_bytes() for path in files}


def scaler(method="standard", columns="1", **options):
    return ftops.Scaler(config={method: [{"colStr": columns, **options}]})


def discrete(method, bins, columns="1", duplicates="error", **options):
    feature = {"id": columns, "discreteType": method, "numBin": bins, **options}
    return ftops.Discrete(config={"feature": [feature]}, duplicates=duplicates)


def dummy_config(ids=("f1",), crosses=(), width=4, **field_options):
    fields = [{"name": f"f{n}", "index": str(n), **field_options} for n in range(1, width)]
    return {
        "fields": [{"name": "target", "index": "0"}, *fields],
        "feature_cross": {
            "id_features": [{"name": name} for name in ids],
            "comb_features": [{"name": c, "dependencies": c.replace("_", ",")} for c in crosses],
        },
    }


def dummy(ids=("f1",), crosses=(), **options):
    return ftops.Dummy(config=dummy_config(ids, crosses), **options)


def mixed_rows(count=400, seed=0):
    """A label, three columns of numbers (the last with gaps), a category, and a long ID."""
    rng = np.random.default_rng(seed)
    return [
        [
            int(rng.random() < 0.3),
            round(rng.normal(5, 2), 3),
            round(rng.lognormal(), 4),
            "" if rng.random() < 0.1 else int(rng.integers(1, 50)),
            "|".join(f"v{n}" for n in rng.zipf(1.4, rng.integers(1, 3))),
            f"00{9007199254740993 + row}",
        ]
        for row in range(count)
    ]


def replayed(bench, fit, content, **options):
    """What a model gives for its training rows: the fit's output, unless that is cross-fitted."""
    is_cross_fitted = manifest(fit)["job"] == "target-encode"
    return bench.apply(fit, content, **options) if is_cross_fitted else fit


def every_transform():
    """Each transform, set up for `mixed_rows`."""
    scaling = {
        "minmax": [{"colStr": "1"}],
        "standard": [{"colStr": "2"}],
        "robust": [{"colStr": 3}],
    }
    filling = {"feature": [{"id": "3", "fillMethod": "median"}, {"id": 4, "fillMethod": "count"}]}
    crossing = dummy_config(["f3", "f4"], ["f3_f4"], width=5)
    binning = discrete("equFre", 5, "1-3")
    steps = [{"impute": {"config": filling}}, binning, {"dummy": {"config": crossing}}]
    return {
        "scaler": ftops.Scaler(config=scaling),
        "discrete": binning,
        "dummy": ftops.Dummy(config=crossing),
        "pca": ftops.PCA(columns="1-2", k=2),
        "normalizer": ftops.Normalizer(columns="1-2", p=3),
        "quantile": ftops.Quantile(columns="1-3", distribution="normal", quantiles=50),
        "power": ftops.Power(columns="1-3"),
        "impute": ftops.Impute(config=filling),
        "categorify": ftops.Categorify(columns="3", crosses="1,3", count_threshold=2),
        "count-encode": ftops.CountEncode(columns="3", crosses="1,3"),
        "target-encode": ftops.TargetEncode(columns="3", label_column=0, method="woe"),
        "select": ftops.Select(columns="1-3", label_column=0, k=2),
        "derive": ftops.Derive(
            config={"1-2": "ln(1 + greatest(_, 0))", "3": "coalesce(_, -1) + round(c1)"}
        ),
        "drop": ftops.Drop(columns="2"),
        "pipeline": ftops.Pipeline(config={"steps": steps}),
    }


def copy_of(bench, given, **options):
    """The rows that ftops reads from an input, as Arrow, and the result of that job."""
    options.setdefault("output_format", "parquet")
    given = given if isinstance(given, list) else str(given)
    result = ftops.run(ftops.Derive(config={"added": "1"}), given, bench.path(), **options)
    return pq.read_table(result["data"]).drop_columns("added"), result


def attention(result):
    return json.loads(Path(result["report"]).with_suffix(".json").read_bytes())["attention"]


def measured(*arguments, **options):
    """What Python prints with these arguments, and its peak memory in kilobytes.

    A small process starts it, as a child's peak counts from its parent's.
    """
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", parent, sys.executable, *map(str, arguments)]
    *printed, peak = subprocess.check_output(command, text=True, **options).splitlines()
    return printed, int(peak)
