"""One operator for each job. docs/reference.md describes their options."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from airflow.sdk import XComArg

from ftops.operators.base import SHARED, UNSET, ConfigOption, FtopsOperator, Option, PathOption

Columns = Sequence[int | str] | int
DUMMY_KEYS = (
    "data", "model", "instances", "featureIndexs", "featureCount", "numFeatures", "newFeatures",
    "unseen", "index", "indexVersion",
)  # fmt: skip
DRIFT_KEYS = ("maxPsi", "maxUnseenRate", "maxMissingRate", "maxOutsideRate")


class DummyEncodeOperator(FtopsOperator):
    """Cross features, then one-hot them by an index that never shifts."""

    command = "dummy"
    result_keys = DUMMY_KEYS
    template_fields = (
        *SHARED,
        "config",
        "feature_index",
        "index_store",
        "mode",
        "neg_sample_rate",
        "count_threshold",
        "max_features",
    )

    def __init__(
        self,
        *,
        config: ConfigOption,
        feature_index: PathOption | None = UNSET,
        index_store: PathOption | None = UNSET,
        mode: Option[str] = None,
        neg_sample_rate: Option[float] = None,
        count_threshold: Option[int] = None,
        max_features: Option[int] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(
            config=config,
            feature_index=feature_index,
            index_store=index_store,
            mode=mode,
            neg_sample_rate=neg_sample_rate,
            count_threshold=count_threshold,
            max_features=max_features,
        )


class ScalerOperator(FtopsOperator):
    """Scale columns in place: minmax, standard, maxabs or robust."""

    command = "scaler"
    template_fields = (*SHARED, "config")

    def __init__(self, *, config: ConfigOption, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.take(config=config)


class DiscreteOperator(FtopsOperator):
    """Replace columns by their bin numbers, fitting the bounds or taking an earlier fit's."""

    command = "discrete"
    result_keys = ("data", "model", "bounds")
    template_fields = (*SHARED, "config", "bounds", "duplicates")

    def __init__(
        self,
        *,
        config: ConfigOption | None = UNSET,
        bounds: PathOption | None = UNSET,
        duplicates: Option[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(config=config, bounds=bounds, duplicates=duplicates)


class PCAOperator(FtopsOperator):
    """Replace columns by their k principal components."""

    command = "pca"
    template_fields = (*SHARED, "k", "columns", "center", "whiten")

    def __init__(
        self,
        *,
        k: int | str | XComArg,
        columns: Option[Columns] = None,
        center: Option[bool] = None,
        whiten: Option[bool] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(k=k, columns=columns, center=center, whiten=whiten)


class NormalizerOperator(FtopsOperator):
    """Divide each row's selected values by their p-norm."""

    command = "normalizer"
    template_fields = (*SHARED, "columns", "p")

    def __init__(
        self, *, columns: Option[Columns] = None, p: Option[float] = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.take(columns=columns, p=p)


class QuantileOperator(FtopsOperator):
    """Replace each value by its rank, as a uniform or a normal variable."""

    command = "quantile"
    template_fields = (*SHARED, "columns", "distribution", "quantiles")

    def __init__(
        self,
        *,
        columns: Option[Columns] = None,
        distribution: Option[str] = None,
        quantiles: Option[int] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(columns=columns, distribution=distribution, quantiles=quantiles)


class PowerOperator(FtopsOperator):
    """Make columns more nearly normal: Yeo-Johnson or Box-Cox."""

    command = "power"
    template_fields = (*SHARED, "columns", "method", "standardize")

    def __init__(
        self,
        *,
        columns: Option[Columns] = None,
        method: Option[str] = None,
        standardize: Option[bool] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(columns=columns, method=method, standardize=standardize)


class ImputeOperator(FtopsOperator):
    """Fill missing values."""

    command = "impute"
    template_fields = (*SHARED, "config")

    def __init__(self, *, config: ConfigOption, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.take(config=config)


class PipelineOperator(FtopsOperator):
    """Fit several transforms as one task and one model."""

    command = "pipeline"
    result_keys = (*DUMMY_KEYS, "bounds")
    template_fields = (*SHARED, "config")

    def __init__(self, *, config: ConfigOption, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.take(config=config)


class ApplyOperator(FtopsOperator):
    """Replay a saved model on new data, and measure how far that has drifted."""

    command = "apply"
    result_keys = (*DUMMY_KEYS, "bounds", *DRIFT_KEYS)
    template_fields = (*SHARED, "model", "inverse", "max_psi", "max_unseen_rate")

    def __init__(
        self,
        *,
        model: PathOption,
        inverse: Option[bool] = None,
        max_psi: Option[float] = None,
        max_unseen_rate: Option[float] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(model=model, inverse=inverse, max_psi=max_psi, max_unseen_rate=max_unseen_rate)


class SplitOperator(FtopsOperator):
    """Split rows into train and test parts of exact sizes."""

    command = "split"
    result_keys = ("train", "test", "folds")
    template_fields = (
        *SHARED,
        "method",
        "test_size",
        "folds",
        "repeats",
        "stratify",
        "group",
        "order_by",
    )

    def __init__(
        self,
        *,
        method: Option[str] = None,
        test_size: Option[float] = None,
        folds: Option[int] = None,
        repeats: Option[int] = None,
        stratify: Option[int] = None,
        group: Option[int] = None,
        order_by: Option[int] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(
            method=method,
            test_size=test_size,
            folds=folds,
            repeats=repeats,
            stratify=stratify,
            group=group,
            order_by=order_by,
        )


class ResampleOperator(FtopsOperator):
    """Even out the classes of training data."""

    command = "resample"
    result_keys = ("data",)
    template_fields = (*SHARED, "label_column", "method", "ratio")

    def __init__(
        self,
        *,
        label_column: int | str | XComArg,
        method: Option[str] = None,
        ratio: Option[float] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(label_column=label_column, method=method, ratio=ratio)
