"""What is measured."""

import json
from dataclasses import dataclass

from benchmarks.shapes import BINS, CLICK_CONFIG, COMPONENTS, DATA

POLARS, SKLEARN, SPARK_ML, DUCKDB = "with_polars", "with_sklearn", "with_spark_ml", "with_duckdb"
EVERY_PEER = (POLARS, SKLEARN, SPARK_ML)
SPARK = ("--engine", "spark")


@dataclass(frozen=True)
class Case:
    """`ftops *command input output`, and the peers that do `job` on the same input."""

    group: str
    name: str
    input: str
    command: tuple[str, ...]
    peers: tuple[str, ...] = ()
    job: str = ""
    fit: tuple[str, ...] = ()
    """A command to run first, untimed. {fit} stands for its output."""
    interface: str = "command"


def config(job, content):
    return job, "--config", json.dumps(content)


def numeric(width=30):
    columns = f"0-{width - 1}"
    bins = {"id": columns, "discreteType": "equFre", "numBin": BINS}
    return {
        "scaler": config("scaler", {"standard": [{"colStr": columns}]}),
        "discrete": (*config("discrete", {"feature": [bins]}), "--duplicates", "merge"),
        "normalizer": ("normalizer",),
        "pca": ("pca", "--k", str(COMPONENTS)),
        "impute": config("impute", {"feature": [{"id": columns, "fillMethod": "median"}]}),
        "quantile": ("quantile",),
        "power": ("power",),
    }


def plain_dummy(count, crosses=()):
    fields = [{"name": f"f{n}" if n else "target", "index": n} for n in range(count + 1)]
    singles = [{"name": field["name"]} for field in fields[1:]]
    crossed = [{"name": name.replace(",", "_"), "dependencies": name} for name in crosses]
    features = {"id_features": singles, "comb_features": crossed}
    return config("dummy", {"fields": fields, "feature_cross": features})


JOBS = {**numeric(), "dummy": config("dummy", CLICK_CONFIG), "split": ("split",)}
STEPS = [{name: {"config": json.loads(JOBS[name][2])}} for name in ("impute", "scaler", "discrete")]
FROM_CLICKS = ("--names", "label,I1-I13,C1-C26", "--output-format", "parquet")
RECIPES = {
    name: ("pipeline", "--config", str(DATA.parents[1] / "configs" / f"recipe-{name}.json"))
    for name in ("embeddings", "trees", "linear")
}
IDS = (*RECIPES["embeddings"], *FROM_CLICKS, "--precision", "32")
APPLY = ("apply", "--model", "{fit}/model")


def title(job):
    return "PCA" if job == "pca" else job.title()


def source(job, suffix=""):
    return f"clicks{suffix}.tsv" if job == "dummy" else f"table{suffix}.csv"


def beside(group, job, path, peers, name=None, jobs=JOBS):
    return Case(group, name or title(job), path, jobs[job], peers, job)


def cases():
    text, peers_of = (
        "Text",
        {"quantile": (POLARS, SKLEARN), "power": (SKLEARN,), "split": (POLARS,)},
    )
    yield Case(text, "The floor: parse and rewrite", "table.csv", (), (POLARS,), "floor")
    for job in JOBS:
        yield beside(text, job, source(job), peers_of.get(job, EVERY_PEER))
    yield Case(text, "Split, 5 folds", "table.csv", ("split", "--method", "kfold"))
    yield Case(text, "Resample", "clicks.tsv", ("resample", "--label-column", "0"))
    yield Case(
        text,
        "Pipeline: Impute, Scaler, Discrete",
        "table.csv",
        config("pipeline", {"steps": STEPS}),
    )

    recipe = "Recipe"
    yield Case(recipe, "Logarithms and ids", "clicks.tsv", IDS, (POLARS, SKLEARN, DUCKDB), "ids")
    yield Case(recipe, "Logarithms and ids, 100 rows", "clicks-tiny.tsv", IDS, (POLARS,), "ids")
    yield Case(recipe, "Logarithms and ids, tenfold", "clicks-tenfold.tsv", IDS)
    yield Case(recipe, "Logarithms and ids, on Spark", "clicks.tsv", (*IDS, *SPARK))
    for interface in "Python", "operator":
        name = f"Logarithms and ids, {interface}"
        yield Case(recipe, name, "clicks.tsv", IDS, interface=interface)
    yield Case(recipe, "Logarithms and ids, apply", "clicks.tsv", (*APPLY, *IDS[3:]), fit=IDS)
    yield Case(recipe, "Trees", "clicks.tsv", (*RECIPES["trees"], *FROM_CLICKS))
    yield Case(recipe, "Linear, to libsvm", "clicks.tsv", (*RECIPES["linear"], *FROM_CLICKS[:2]))

    label, categories = "By the label", ("--columns", "C1-C26", *FROM_CLICKS)
    means = ("target-encode", "--label-column", "label", *categories)
    yield Case(label, "TargetEncode", "clicks.tsv", means, (POLARS, SKLEARN), "means")
    yield Case(label, "TargetEncode, 100 rows", "clicks-tiny.tsv", means, (POLARS,), "means")
    yield Case(label, "TargetEncode, on Spark", "clicks.tsv", (*means, *SPARK))
    for interface in "Python", "operator":
        yield Case(label, f"TargetEncode, {interface}", "clicks.tsv", means, interface=interface)
    yield Case(label, "TargetEncode, apply", "clicks.tsv", (*APPLY, *FROM_CLICKS), fit=means)
    yield Case(label, "CountEncode", "clicks.tsv", ("count-encode", *categories))
    best = ("select", "--label-column", "label", "--k", "10", *FROM_CLICKS)
    yield Case(label, "Select, 10 of 39", "clicks.tsv", best)

    for job in [*numeric(), "dummy"]:
        yield Case("Apply", title(job), source(job), APPLY, fit=JOBS[job])
    for job in "scaler", "pca", "quantile", "power", "dummy":
        yield Case("Inverse", title(job), source(job), (*APPLY, "--inverse"), fit=JOBS[job])

    yield Case("Parquet", "The floor", "table.parquet", (), (POLARS,), "floor")
    for job in "scaler", "discrete", "normalizer", "pca":
        yield beside("Parquet", job, "table.parquet", (POLARS, SKLEARN))
    yield beside("Parquet", "dummy", "clicks.parquet", (POLARS,))
    three = "scaler", "--columns", "0-2"
    yield Case("Parquet", "Scaler, 3 of 200 columns", "wide.parquet", three, (POLARS,), "three")
    for kind in "Delta", "Iceberg":
        yield Case("Tables", f"Scaler, {kind}", f"table.{kind.lower()}", JOBS["scaler"])
        files = f"table.{kind.lower()}-files"
        yield Case("Tables", f"Scaler, {kind}'s files alone", files, JOBS["scaler"])
    yield Case("Tables", "Scaler, JSON lines", "table.jsonl", JOBS["scaler"])
    yield beside("gzip", "scaler", "table.csv.gz", (POLARS,))
    yield Case("libsvm", "Normalizer", "sparse.libsvm", JOBS["normalizer"])
    yield Case("libsvm", "PCA, k = 20 of 100,000 columns", "sparse.libsvm", ("pca", "--k", "20"))

    for job in "scaler", "discrete", "normalizer", "pca", "impute", "quantile", "power", "dummy":
        yield Case("Spark engine", title(job), source(job), (*JOBS[job], *SPARK))
    for job in "scaler", "dummy":
        for interface in "Python", "operator":
            yield Case(
                "Interface",
                f"{title(job)}, {interface}",
                source(job),
                JOBS[job],
                interface=interface,
            )
        yield beside("100 rows", job, source(job, "-tiny"), (POLARS, SKLEARN))
    for job in "scaler", "discrete", "quantile", "power", "pca", "dummy":
        yield Case("Tenfold", title(job), source(job, "-tenfold"), JOBS[job])

    shapes = "Other shapes"
    for job in "scaler", "discrete":
        yield beside(
            shapes, job, "wide.csv", (POLARS,), f"{title(job)}, 2,000 columns", numeric(2000)
        )
    yield beside(shapes, "scaler", "small-files", (POLARS,), "Scaler, 5,000 files")
    yield Case(shapes, "Discrete, nearly all equal", "equal.csv", JOBS["discrete"])
    yield Case(shapes, "Dummy, cells of 50 values, crossed", "multi.csv", plain_dummy(2, ["f1,f2"]))
    yield Case(shapes, "Dummy, 6 million values all distinct", "distinct.csv", plain_dummy(3))
