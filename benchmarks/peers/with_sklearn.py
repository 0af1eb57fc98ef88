"""Each job in pandas and scikit-learn, with PyArrow reading and writing."""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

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

PLAIN = pa.csv.WriteOptions(include_header=False, quoting_style="none", delimiter="\t")


def estimator(job, rows):
    if job == "pca":
        from sklearn.decomposition import PCA

        return PCA(COMPONENTS, copy=False)
    if job == "impute":
        from sklearn.impute import SimpleImputer

        return SimpleImputer(strategy="median", copy=False)
    from sklearn import preprocessing

    return {
        "scaler": preprocessing.StandardScaler(copy=False),
        "discrete": preprocessing.KBinsDiscretizer(
            BINS, encode="ordinal", subsample=None, quantile_method="inverted_cdf"
        ),
        "normalizer": preprocessing.Normalizer(copy=False),
        "quantile": preprocessing.QuantileTransformer(
            subsample=None, n_quantiles=min(rows, 1000), copy=False
        ),
        "power": preprocessing.PowerTransformer(copy=False),
    }[job]


def dummy(source, target):
    from sklearn.preprocessing import OneHotEncoder

    names = ["target", *CLICK_COLUMNS]
    frame = pa.csv.read_csv(
        source,
        pa.csv.ReadOptions(column_names=names),
        pa.csv.ParseOptions(delimiter="\t"),
        pa.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=["", "0", "-1"],
            strings_can_be_null=True,
        ),
    ).to_pandas()
    labels = frame.pop("target").fillna("0")
    for a, b in CROSSES:
        frame[f"{a}_{b}"] = frame[a] + "_" + frame[b]
    encoder = OneHotEncoder(dtype=np.int8)
    matrix = encoder.fit_transform(frame)
    real = pd.notna(np.concatenate(encoder.categories_))
    matrix, features = matrix[:, real], encoder.get_feature_names_out()[real]
    rows = pc.binary_join(
        pa.ListArray.from_arrays(matrix.indptr, pa.array(matrix.indices).cast(pa.string())), ","
    )
    pa.csv.write_csv(pa.table([pa.array(labels), rows], ["target", "row"]), target, PLAIN)
    pa.csv.write_csv(
        pa.table([features, np.arange(len(features))], ["name", "index"]), f"{target}.index", PLAIN
    )


def read_clicks(source):
    types = dict.fromkeys(CATEGORIES, pa.string())
    return pa.csv.read_csv(
        source,
        pa.csv.ReadOptions(column_names=["label", *CLICK_COLUMNS]),
        pa.csv.ParseOptions(delimiter="\t"),
        pa.csv.ConvertOptions(column_types=types, strings_can_be_null=True),
    ).to_pandas()


def ids(source, target):
    from sklearn.preprocessing import OrdinalEncoder

    frame = read_clicks(source)
    encoder = OrdinalEncoder(min_frequency=LEAST_COUNT, encoded_missing_value=-1, dtype=np.int32)
    frame[CATEGORIES] = encoder.fit_transform(frame[CATEGORIES]) + 1
    frame[COUNTS] = np.log1p(frame[COUNTS].fillna(0).clip(0)).astype(np.float32)
    frame.to_parquet(target)


def means(source, target):
    from sklearn.preprocessing import TargetEncoder

    frame, encoder = read_clicks(source), TargetEncoder(smooth=SMOOTHING, cv=FOLDS)
    frame[CATEGORIES] = encoder.fit_transform(frame[CATEGORIES], frame["label"])
    frame.to_parquet(target)


def main(job, source, target):
    if job in ("dummy", "ids", "means"):
        return globals()[job](source, target)
    parquet = source.endswith(".parquet")
    frame = (
        pd.read_parquet(source) if parquet else pd.read_csv(source, header=None, engine="pyarrow")
    )
    job, _, bits = job.partition("-")
    frame = frame.astype(np.float32) if bits else frame
    values = estimator(job, len(frame)).fit_transform(frame)
    values = values.astype(np.uint8) if job == "discrete" else values
    table = pa.table({str(at): column for at, column in enumerate(values.T)})
    if parquet:
        return pa.parquet.write_table(table, target, use_dictionary=False, write_statistics=False)
    return pa.csv.write_csv(table, target, pa.csv.WriteOptions(include_header=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
