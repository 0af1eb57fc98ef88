"""What is measured."""

import json
from dataclasses import dataclass, replace
from functools import partial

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

    @property
    def key(self):
        return f"{self.group}: {self.name}"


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


JOBS = {"dummy": config("dummy", CLICK_CONFIG), **numeric(), "split": ("split",)}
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


def source(job):
    return "clicks.tsv" if job == "dummy" else "table.csv"


def beside(group, job, path, peers, jobs=JOBS):
    return Case(group, title(job), path, jobs[job], peers, job)


CATEGORICAL = ("--columns", "C1-C26", *FROM_CLICKS)
MEANS = ("target-encode", "--label-column", "label", *CATEGORICAL)
WAYS = "Python", "Operator", "Apply", "100 rows", "Spark engine", "Tenfold"


def recipes():
    own = partial(Case, "Recipe", input="clicks.tsv")
    yield own("Logarithms and ids", command=IDS, peers=(*EVERY_PEER, DUCKDB), job="ids")
    yield own("TargetEncode", command=MEANS, peers=(POLARS, SKLEARN), job="means")
    name = "TargetEncode, 100,000 rows"
    yield Case("Recipe", name, "clicks-small.tsv", MEANS, (SPARK_ML,), "means")
    yield own("Linear", command=(*RECIPES["linear"], *FROM_CLICKS[:2]))
    yield own("Select", command=("select", "--label-column", "label", "--k", "10", *FROM_CLICKS))


def single_jobs():
    peers_of = {"quantile": (POLARS, SKLEARN), "power": (SKLEARN,), "split": (POLARS,)}
    for job in JOBS:
        yield beside("Text", job, source(job), peers_of.get(job, EVERY_PEER))
    yield Case("Text", "The floor: parse and rewrite", "table.csv", (), (POLARS,), "floor")
    for job in "scaler", "normalizer", "pca":
        narrow = (*JOBS[job], "--precision", "32")
        yield Case("32 bits", title(job), "table.csv", narrow, (SKLEARN,), f"{job}-32")


def other_inputs():
    yield beside("Parquet", "dummy", "clicks.parquet", (POLARS,))
    for job in "scaler", "discrete", "pca":
        yield beside("Parquet", job, "table.parquet", (POLARS, SKLEARN))
    three = "scaler", "--columns", "0-2"
    yield Case("Parquet", "Scaler, 3 of 200 columns", "wide.parquet", three, (POLARS,), "three")
    yield beside("gzip", "scaler", "table.csv.gz", (POLARS,))
    yield beside("JSON lines", "scaler", "table.jsonl", (POLARS,))
    yield beside("2,000 columns", "scaler", "wide.csv", (POLARS,), jobs=numeric(2000))
    yield beside("5,000 files", "scaler", "small-files", (POLARS,))
    for kind in "Delta", "Iceberg":
        yield Case(kind, "Scaler", f"table.{kind.lower()}", JOBS["scaler"])
        yield Case(kind, "Its files alone", f"table.{kind.lower()}-files", JOBS["scaler"])


def compared():
    """The rows of the table of peers."""
    return [*recipes(), *single_jobs(), *other_inputs()]


def run_many_ways():
    """The rows of the table of ways in."""
    jobs = "ids", "means", "dummy", "scaler", "discrete", "normalizer", "pca", "impute", "quantile"
    return [own for own in [*recipes(), *single_jobs()] if own.job in jobs and POLARS in own.peers]


def ways(case):
    def sized(size):
        return case.input.replace(".", f"-{size}.")

    own, is_main = replace(case, peers=()), case.job in ("ids", "means", "dummy", "scaler")
    if is_main:
        yield replace(own, group="Python", interface="Python")
        yield replace(own, group="Operator", interface="operator")
        yield replace(own, group="100 rows", input=sized("tiny"), peers=(POLARS,))
    run_options = case.command[case.command.index("--names") :] if "--names" in case.command else ()
    yield replace(own, group="Apply", command=(*APPLY, *run_options), fit=case.command)
    yield replace(own, group="Spark engine", command=(*case.command, *SPARK))
    if case.job in ("ids", "dummy", "scaler", "discrete", "pca"):
        yield replace(own, group="Tenfold", input=sized("tenfold"))


def published():
    """Each job's other ways come right after it, so that the host is in the same mood for all."""
    for case in compared():
        yield case
        yield from ways(case) if case in run_many_ways() else ()


def unpublished():
    """For work on a change. They run only when they are asked for."""
    own = partial(Case, "Extra")
    yield own("Trees", "clicks.tsv", (*RECIPES["trees"], *FROM_CLICKS))
    yield own("CountEncode", "clicks.tsv", ("count-encode", *CATEGORICAL))
    yield own("Split, 5 folds", "table.csv", ("split", "--method", "kfold"))
    yield own("Resample", "clicks.tsv", ("resample", "--label-column", "0"))
    yield own("Impute, Scaler and Discrete", "table.csv", config("pipeline", {"steps": STEPS}))
    for job in "scaler", "pca", "quantile", "power", "dummy":
        yield own(f"Inverse {title(job)}", source(job), (*APPLY, "--inverse"), fit=JOBS[job])
    yield own("Normalizer, libsvm", "sparse.libsvm", JOBS["normalizer"])
    yield own("PCA, k = 20 of 100,000 sparse columns", "sparse.libsvm", ("pca", "--k", "20"))
    yield own("Discrete, 2,000 columns", "wide.csv", numeric(2000)["discrete"])
    yield own("Discrete, nearly all equal", "equal.csv", JOBS["discrete"])
    yield own("Dummy, cells of 50 values, crossed", "multi.csv", plain_dummy(2, ["f1,f2"]))
    yield own("Dummy, 6 million values all distinct", "distinct.csv", plain_dummy(3))


def cases():
    return [*published(), *unpublished()]
