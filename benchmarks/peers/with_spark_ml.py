"""Each job in Spark ML on `local[*]`, with a given schema and no Python UDF."""

import sys

from pyspark.ml import feature
from pyspark.ml.functions import vector_to_array
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

from benchmarks.shapes import (
    BINS,
    CATEGORIES,
    CLICK_COLUMNS,
    COMPONENTS,
    COUNTS,
    CROSSES,
    SMOOTHING,
    WIDTH,
)

COLUMNS, RESULTS = [f"x{n}" for n in range(WIDTH)], [f"y{n}" for n in range(WIDTH)]
IDS, MEANS = ([f"{name}_{kind}" for name in CATEGORIES] for kind in ("id", "mean"))
SETTINGS = {
    "spark.driver.memory": "12g",
    "spark.driver.maxResultSize": "0",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "8",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}


def numeric(job, frame):
    several = {"inputCols": COLUMNS, "outputCols": RESULTS}
    if job == "discrete":
        model = feature.QuantileDiscretizer(numBuckets=BINS, **several).fit(frame.cache())
        return model.transform(frame).select([sql.col(name).cast("int") for name in RESULTS])
    if job == "impute":
        return (
            feature.Imputer(strategy="median", **several)
            .fit(frame.cache())
            .transform(frame)
            .select(RESULTS)
        )
    frame = feature.VectorAssembler(inputCols=COLUMNS, outputCol="in").transform(frame).select("in")
    one = {"inputCol": "in", "outputCol": "out"}
    if job == "normalizer":
        model = feature.Normalizer(**one)
    elif job == "pca":
        model = feature.PCA(k=COMPONENTS, **one).fit(frame.cache())
    else:
        model = feature.StandardScaler(withMean=True, **one).fit(frame.cache())
    results = model.transform(frame).select(vector_to_array("out").alias("out"))
    return results.select(
        [sql.col("out")[at] for at in range(COMPONENTS if job == "pca" else WIDTH)]
    )


def dummy(frame, target):
    value = {
        name: sql.when(~sql.col(name).isin("0", "-1"), sql.col(name)) for name in CLICK_COLUMNS
    }
    names = [sql.concat(sql.lit(f"{name}_"), value[name]) for name in CLICK_COLUMNS]
    names += [
        sql.concat(sql.lit(f"{a}_{b}_"), value[a], sql.lit("_"), value[b]) for a, b in CROSSES
    ]
    frame = frame.select("target", sql.array_compact(sql.array(names)).alias("in"))
    model = feature.CountVectorizer(
        inputCol="in", outputCol="out", binary=True, vocabSize=1 << 30
    ).fit(frame)
    indices = sql.unwrap_udt("out")["indices"].cast("array<string>")
    model.transform(frame).select(sql.concat_ws(",", "target", indices)).write.text(target)


def indexed(spark, source):
    """StringIndexer has no threshold, so it numbers every value."""
    types = [f"{name} long" for name in ("label", *COUNTS)] + [f"{c} string" for c in CATEGORIES]
    frame = spark.read.csv(source, ", ".join(types), sep="\t")
    indexer = feature.StringIndexer(inputCols=CATEGORIES, outputCols=IDS, handleInvalid="keep")
    return indexer.fit(frame).transform(frame)


def ids(frame):
    logarithms = (sql.log1p(sql.greatest(c, sql.lit(0))).cast("float").alias(c) for c in COUNTS)
    return frame.select("label", *logarithms, *(sql.col(name).cast("int") for name in IDS))


def means(frame):
    """TargetEncoder does not cross-fit."""
    encoder = feature.TargetEncoder(
        inputCols=IDS, outputCols=MEANS, smoothing=SMOOTHING, handleInvalid="keep"
    )
    return encoder.fit(frame).transform(frame).select("label", *COUNTS, *MEANS)


def main(job, source, target):
    spark = SparkSession.builder.master("local[*]").config(map=SETTINGS).getOrCreate()
    if job == "dummy":
        schema = ", ".join(f"{name} string" for name in ["target", *CLICK_COLUMNS])
        dummy(spark.read.csv(source, schema, sep="\t"), target)
    elif job in ("ids", "means"):
        globals()[job](indexed(spark, source)).write.parquet(target)
    else:
        frame = spark.read.csv(source, ", ".join(f"{name} double" for name in COLUMNS))
        numeric(job, frame).write.csv(target)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
