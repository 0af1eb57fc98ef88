"""Suggested pipelines beside skrub's, with the same models and the same five folds.

Usage: python -m benchmarks.scores ADULT GERMAN_CREDIT AMES_HOUSING, each a CSV file. Needs skrub.
"""

import sys

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, model_selection
from sklearn.pipeline import make_pipeline
from skrub import tabular_pipeline

import ftops
from ftops.sklearn import Transformer

CLASSIFIERS = {
    "linear": linear_model.LogisticRegression(max_iter=2000),
    "trees": ensemble.HistGradientBoostingClassifier(random_state=0),
}
REGRESSORS = {
    "linear": linear_model.Ridge(),
    "trees": ensemble.HistGradientBoostingRegressor(random_state=0),
}


def scores(table, label, model_type, scoring):
    model = (REGRESSORS if scoring == "r2" else CLASSIFIERS)[model_type]
    kind = model_selection.KFold if scoring == "r2" else model_selection.StratifiedKFold
    config = ftops.suggest(table, label_column=label, model_type=model_type)
    ours = make_pipeline(Transformer(ftops.Pipeline(config=config)), model)
    x, y, folds = table.drop(columns=label), table[label], kind(5, shuffle=True, random_state=0)
    for own in ours, tabular_pipeline(model):
        yield model_selection.cross_val_score(own, x, y, cv=folds, scoring=scoring).mean()


def main(adult, german_credit, ames_housing):
    def headerless(path):
        return pd.read_csv(path, header=None, skipinitialspace=True).add_prefix("v")

    houses = pd.read_csv(ames_housing).assign(SalePrice=lambda own: np.log(own["SalePrice"]))
    for name, table, scoring in [
        ("Adult, AUC", headerless(adult), "roc_auc"),
        ("German credit, AUC", headerless(german_credit), "roc_auc"),
        ("Ames housing, R² of the log price", houses, "r2"),
    ]:
        found = [s for own in CLASSIFIERS for s in scores(table, table.columns[-1], own, scoring)]
        print(f"| {name} | {' | '.join(f'{score:.4f}' for score in found)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
