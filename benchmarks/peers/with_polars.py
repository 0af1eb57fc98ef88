"""Each job as a hand-written Polars script: `python -m … JOB INPUT OUTPUT`."""

import os
import sys

import polars as pl

from benchmarks.shapes import (
    BINS,
    CATEGORIES,
    CLICK_COLUMNS,
    COMPONENTS,
    COUNTS,
    CROSSES,
    FOLDS,
    LEAST_COUNT,
    SMOOTHING,
)

every = pl.all()


def floor(frame):
    return frame


def scaler(frame):
    return frame.select((every - every.mean()) / every.std())


def three(frame):
    some = pl.nth(0, 1, 2)
    return frame.with_columns((some - some.mean()) / some.std())


def discrete(frame):
    ranks = [-(-step * frame.height // BINS) - 1 for step in range(1, BINS)]
    bounds = frame.select(every.sort().gather(ranks))
    return frame.select(
        pl.sum_horizontal((pl.col(own.name) > bound).cast(pl.UInt8) for bound in own)
        for own in bounds
    )


def normalizer(frame):
    return frame.select(every / pl.sum_horizontal(every * every).sqrt())


def impute(frame):
    return frame.select(every.fill_null(every.median()))


def quantile(frame):
    return frame.select((every.rank() - 1) / (every.count() - 1))


def pca(frame):
    import numpy as np

    values = frame.to_numpy()
    values -= values.mean(axis=0)
    components = np.linalg.eigh(values.T @ values)[1][:, ::-1][:, :COMPONENTS]
    return pl.from_numpy(values @ components)


def split(source, target):
    import numpy as np

    frame = pl.read_csv(source, has_header=False, infer_schema=False)
    in_test = np.random.default_rng(0).permutation(frame.height) < 0.3 * frame.height
    frame.filter(in_test).write_csv(target, include_header=False)
    frame.filter(~in_test).write_csv(f"{target}.train", include_header=False)


def dummy(source, target):
    if source.endswith(".parquet"):
        frame = pl.read_parquet(source)
    else:
        schema = dict.fromkeys(["target", *CLICK_COLUMNS], pl.String)
        frame = pl.read_csv(
            source, has_header=False, separator="\t", schema=schema, quote_char=None
        )
    frame = frame.with_columns(
        pl.when(
            ~pl.col(name).is_in(["0", "-1"] if frame[name].dtype == pl.String else [0, -1])
        ).then(name)
        for name in CLICK_COLUMNS
    ).with_columns(pl.concat_str(a, b, separator="_").alias(f"{a}_{b}") for a, b in CROSSES)
    features = frame.columns[1:]
    values = frame.select(pl.col(features).drop_nulls().unique().implode())
    values = {name: values[name][0] for name in features}
    names = pl.concat(
        [f"{name}_" + own.cast(pl.String).alias("name") for name, own in values.items()]
    )
    indices, start = names.rank("ordinal") - 1, 0
    coded = []
    for name, own in values.items():
        table = pl.DataFrame({name: own, "index": indices[start : start + len(own)]})
        joined = frame.select(name).join(table, on=name, how="left", maintain_order="left")
        coded.append(joined["index"].alias(name))
        start += len(own)
    row = (
        pl.concat_list(features)
        .list.drop_nulls()
        .list.sort()
        .cast(pl.List(pl.String))
        .list.join(",")
    )
    text = {"include_header": False, "quote_style": "never"}
    frame.with_columns(coded).lazy().select("target", row).sink_csv(
        target, engine="streaming", **text
    )
    names.sort().to_frame("name").with_row_index().select("name", "index").write_csv(
        f"{target}.index", separator=":", **text
    )


def read_clicks(source):
    schema = dict.fromkeys(["label", *COUNTS], pl.Int64) | dict.fromkeys(CATEGORIES, pl.String)
    return pl.read_csv(source, has_header=False, separator="\t", schema=schema, quote_char=None)


def ids(source, target):
    frame = read_clicks(source)
    counts = frame.select(pl.col(CATEGORIES).drop_nulls().value_counts().implode())
    coded = []
    for name in CATEGORIES:
        common = counts[name][0].struct.unnest().filter(pl.col("count") >= LEAST_COUNT)[name].sort()
        number = pl.col(name).cast(pl.Enum(common), strict=False).to_physical().cast(pl.Int32) + 2
        coded.append(number.fill_null(pl.col(name).is_not_null().cast(pl.Int32)))
    logarithms = pl.col(COUNTS).fill_null(0).clip(0).log1p().cast(pl.Float32)
    frame.select("label", logarithms, *coded).write_parquet(
        target, compression="snappy", statistics=False
    )


def means(source, target):
    frame = read_clicks(source)
    frame = frame.with_columns(fold=pl.int_range(pl.len(), dtype=pl.UInt32).shuffle(0) % FOLDS)
    label = pl.col("label")
    prior = (label.sum() - label.sum().over("fold")) / (pl.len() - pl.len().over("fold"))

    def encoded(name):
        total, count = (own.over(name) - own.over(name, "fold") for own in (label.sum(), pl.len()))
        return ((total + SMOOTHING * pl.col("prior")) / (count + SMOOTHING)).alias(name)

    frame = frame.with_columns(prior=prior).with_columns(map(encoded, CATEGORIES))
    frame.drop("fold", "prior").write_parquet(target, compression="snappy", statistics=False)


def main(job, source, target):
    pl.Config.set_engine_affinity("in-memory")  # On frames in memory, streaming is slower.
    if job in ("dummy", "split", "ids", "means"):
        globals()[job](source, target)
    elif source.endswith(".parquet"):
        globals()[job](pl.read_parquet(source)).write_parquet(
            target, compression="snappy", statistics=False
        )
    elif source.endswith(".jsonl"):  # It trusts the first 100 lines for the keys and types.
        globals()[job](pl.read_ndjson(source)).write_parquet(
            target, compression="snappy", statistics=False
        )
    else:
        source = f"{source}/*" if os.path.isdir(source) else source
        globals()[job](pl.read_csv(source, has_header=False)).write_csv(
            target, include_header=False
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
