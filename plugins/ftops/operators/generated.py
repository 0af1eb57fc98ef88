"""One operator for each job. `make generate` writes this file from the jobs' options."""

from __future__ import annotations

from typing import Any

from ftops.operators.base import UNSET, ConfigOption, FtopsOperator, Option, PathOption
from ftops.operators.links import ReportLink


class JobOperator(FtopsOperator):
    """The options that every job takes."""

    reads_rows = True
    operator_extra_links = (ReportLink(),)
    template_fields = (
        *FtopsOperator.template_fields,
        "parallelism",
        "sample_rate",
        "seed",
        "on_bad_rows",
        "missing",
        "types",
        "engine",
        "partitions",
        "format",
        "sep",
        "header",
        "names",
        "decimal",
        "encoding",
        "output_format",
        "output_sep",
        "precision",
        "allow_leakage",
        "spark_master",
        "spark_conf",
    )

    def __init__(
        self,
        *,
        parallelism: Option[int] = None,
        sample_rate: Option[float] = None,
        seed: Option[int] = None,
        on_bad_rows: Option[str] = None,
        missing: Option[Any] = None,
        types: Option[Any] = None,
        engine: Option[str] = None,
        partitions: Option[Any] = None,
        format: Option[str] = None,
        sep: Option[Any] = None,
        header: Option[bool] = None,
        names: Option[Any] = None,
        decimal: Option[str] = None,
        encoding: Option[Any] = None,
        output_format: Option[str] = None,
        output_sep: Option[Any] = None,
        precision: Option[int] = None,
        allow_leakage: Option[bool] = None,
        spark_master: Option[Any] = None,
        spark_conf: Option[Any] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class CategorifyOperator(JobOperator):
    """Replace each value by an int32: 0 for missing, 1 for rare or unseen, the rest from 2."""

    command = "categorify"
    result_keys = (
        "data",
        "model",
        "cardinalities",
        "featureIndexs",
        "numFeatures",
        "newFeatures",
        "unseen",
        "index",
        "indexVersion",
        "countedRuns",
    )
    path_options = ("feature_index", "index_store")
    template_fields = (
        *JobOperator.template_fields,
        "columns",
        "crosses",
        "feature_index",
        "index_store",
        "mode",
        "count_threshold",
        "count_days",
        "as_of",
        "multi_value",
        "max_features",
    )

    def __init__(
        self,
        *,
        columns: Option[Any] = None,
        crosses: Option[Any] = None,
        feature_index: PathOption | None = UNSET,
        index_store: PathOption | None = UNSET,
        mode: Option[str] = None,
        count_threshold: Option[int] = None,
        count_days: Option[int] = None,
        as_of: Option[Any] = None,
        multi_value: Option[Any] = None,
        max_features: Option[int] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class CountEncodeOperator(JobOperator):
    """Replace each value by the number of training rows that have it."""

    command = "count-encode"
    result_keys = ("data", "model", "unseen")
    template_fields = (*JobOperator.template_fields, "columns", "crosses")

    def __init__(
        self, *, columns: Option[Any] = None, crosses: Option[Any] = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class DeriveOperator(JobOperator):
    """Compute columns from the same row, in SQL."""

    command = "derive"
    result_keys = ("data", "model")
    template_fields = (*JobOperator.template_fields, "config")

    def __init__(self, *, config: ConfigOption, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class DiscreteOperator(JobOperator):
    """Replace columns by their bin numbers, from 0."""

    command = "discrete"
    result_keys = ("data", "model", "bounds")
    path_options = ("bounds",)
    short_form = ("columns", "bins", "method")
    template_fields = (
        *JobOperator.template_fields,
        "columns",
        "bins",
        "method",
        "config",
        "bounds",
        "duplicates",
    )

    def __init__(
        self,
        *,
        columns: Option[Any] = None,
        bins: Option[int] = None,
        method: Option[str] = None,
        config: ConfigOption | None = UNSET,
        bounds: PathOption | None = UNSET,
        duplicates: Option[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class DropOperator(JobOperator):
    """Remove columns."""

    command = "drop"
    result_keys = ("data", "model")
    template_fields = (*JobOperator.template_fields, "columns")

    def __init__(self, *, columns: Option[Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class DummyEncodeOperator(JobOperator):
    """Cross features, then one-hot them by an index that never shifts."""

    command = "dummy"
    result_keys = (
        "data",
        "model",
        "instances",
        "featureCount",
        "featureIndexs",
        "numFeatures",
        "newFeatures",
        "unseen",
        "index",
        "indexVersion",
        "countedRuns",
    )
    path_options = ("feature_index", "index_store")
    short_form = ("columns", "crosses", "target")
    template_fields = (
        *JobOperator.template_fields,
        "feature_index",
        "index_store",
        "mode",
        "count_threshold",
        "count_days",
        "as_of",
        "target",
        "columns",
        "crosses",
        "config",
        "numeric",
        "keep",
        "other",
        "positive_label",
        "skip_values",
        "multi_value",
        "neg_sample_rate",
        "max_features",
    )

    def __init__(
        self,
        *,
        feature_index: PathOption | None = UNSET,
        index_store: PathOption | None = UNSET,
        mode: Option[str] = None,
        count_threshold: Option[int] = None,
        count_days: Option[int] = None,
        as_of: Option[Any] = None,
        target: Option[Any] = None,
        columns: Option[Any] = None,
        crosses: Option[Any] = None,
        config: ConfigOption | None = UNSET,
        numeric: Option[Any] = None,
        keep: Option[Any] = None,
        other: Option[bool] = None,
        positive_label: Option[Any] = None,
        skip_values: Option[Any] = None,
        multi_value: Option[Any] = None,
        neg_sample_rate: Option[float] = None,
        max_features: Option[int] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class ImputeOperator(JobOperator):
    """Fill missing values with the mean, the median, the most frequent value or a constant."""

    command = "impute"
    result_keys = ("data", "model")
    short_form = ("columns", "method", "value")
    template_fields = (*JobOperator.template_fields, "columns", "method", "value", "config")

    def __init__(
        self,
        *,
        columns: Option[Any] = None,
        method: Option[str] = None,
        value: Option[Any] = None,
        config: ConfigOption | None = UNSET,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class NormalizerOperator(JobOperator):
    """Divide each row's selected values by their p-norm. They follow the unselected columns."""

    command = "normalizer"
    result_keys = ("data", "model")
    template_fields = (*JobOperator.template_fields, "columns", "p")

    def __init__(
        self, *, columns: Option[Any] = None, p: Option[float] = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class PCAOperator(JobOperator):
    """Replace columns by their k principal components, which follow the unselected columns."""

    command = "pca"
    result_keys = ("data", "model")
    template_fields = (*JobOperator.template_fields, "columns", "k", "center", "whiten")

    def __init__(
        self,
        *,
        columns: Option[Any] = None,
        k: Option[int],
        center: Option[bool] = None,
        whiten: Option[bool] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class PowerOperator(JobOperator):
    """Make columns more nearly normal by a fitted power: Yeo-Johnson or Box-Cox."""

    command = "power"
    result_keys = ("data", "model")
    template_fields = (*JobOperator.template_fields, "columns", "method", "standardize")

    def __init__(
        self,
        *,
        columns: Option[Any] = None,
        method: Option[str] = None,
        standardize: Option[bool] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class QuantileOperator(JobOperator):
    """Replace each value by its rank, as a uniform or a normal variable."""

    command = "quantile"
    result_keys = ("data", "model")
    template_fields = (*JobOperator.template_fields, "columns", "distribution", "quantiles")

    def __init__(
        self,
        *,
        columns: Option[Any] = None,
        distribution: Option[str] = None,
        quantiles: Option[int] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class ScalerOperator(JobOperator):
    """Scale columns in place: minmax, standard, maxabs or robust."""

    command = "scaler"
    result_keys = ("data", "model")
    short_form = ("columns", "method")
    template_fields = (*JobOperator.template_fields, "columns", "method", "config")

    def __init__(
        self,
        *,
        columns: Option[Any] = None,
        method: Option[str] = None,
        config: ConfigOption | None = UNSET,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class SelectOperator(JobOperator):
    """Keep the columns that say most about the label, or that vary most."""

    command = "select"
    result_keys = ("data", "model", "selected", "scores")
    template_fields = (
        *JobOperator.template_fields,
        "columns",
        "label_column",
        "positive_label",
        "method",
        "k",
        "threshold",
    )

    def __init__(
        self,
        *,
        columns: Option[Any] = None,
        label_column: Option[Any] = None,
        positive_label: Option[Any] = None,
        method: Option[str] = None,
        k: Option[int] = None,
        threshold: Option[float] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class TargetEncodeOperator(JobOperator):
    """Replace each value by the smoothed mean of its rows' labels, or its weight of evidence."""

    command = "target-encode"
    result_keys = ("data", "model", "unseen")
    template_fields = (
        *JobOperator.template_fields,
        "columns",
        "crosses",
        "label_column",
        "positive_label",
        "method",
        "smoothing",
        "folds",
    )

    def __init__(
        self,
        *,
        columns: Option[Any] = None,
        crosses: Option[Any] = None,
        label_column: Option[Any],
        positive_label: Option[Any] = None,
        method: Option[str] = None,
        smoothing: Option[float] = None,
        folds: Option[int] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class PipelineOperator(JobOperator):
    """Fit several transforms in order, reading the input once and writing nothing between them."""

    command = "pipeline"
    result_keys = (
        "data",
        "model",
        "cardinalities",
        "featureIndexs",
        "numFeatures",
        "newFeatures",
        "unseen",
        "index",
        "indexVersion",
        "countedRuns",
        "bounds",
        "instances",
        "featureCount",
        "selected",
        "scores",
    )
    template_fields = (*JobOperator.template_fields, "config", "as_of")

    def __init__(self, *, config: ConfigOption, as_of: Option[Any] = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class ApplyOperator(JobOperator):
    """Replay a saved model on new data, and measure how far that has drifted."""

    command = "apply"
    result_keys = (
        "data",
        "model",
        "cardinalities",
        "featureIndexs",
        "numFeatures",
        "newFeatures",
        "unseen",
        "index",
        "indexVersion",
        "countedRuns",
        "bounds",
        "instances",
        "featureCount",
        "selected",
        "scores",
        "maxPsi",
        "maxUnseenRate",
        "maxMissingRate",
        "maxOutsideRate",
    )
    path_options = ("model",)
    template_fields = (
        *JobOperator.template_fields,
        "model",
        "inverse",
        "max_psi",
        "max_unseen_rate",
    )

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
        self.take(locals())


class SplitOperator(JobOperator):
    """Split rows into train and test parts of exact sizes. Rows are copied unchanged."""

    command = "split"
    result_keys = ("train", "test", "folds")
    template_fields = (
        *JobOperator.template_fields,
        "method",
        "test_size",
        "folds",
        "repeats",
        "stratify",
        "group",
        "order_by",
        "test_from",
    )

    def __init__(
        self,
        *,
        method: Option[str] = None,
        test_size: Option[float] = None,
        folds: Option[int] = None,
        repeats: Option[int] = None,
        stratify: Option[Any] = None,
        group: Option[Any] = None,
        order_by: Option[Any] = None,
        test_from: Option[Any] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class ResampleOperator(JobOperator):
    """Drop majority rows, or repeat minority rows, until minority / majority reaches a ratio."""

    command = "resample"
    result_keys = ("data",)
    template_fields = (*JobOperator.template_fields, "label_column", "method", "ratio")

    def __init__(
        self,
        *,
        label_column: Option[Any],
        method: Option[str] = None,
        ratio: Option[float] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.take(locals())


class CompactIndexOperator(FtopsOperator):
    """Write a new index store without the features that no recent run has used."""

    command = "compact-index"
    result_keys = ("index", "indexVersion", "numFeatures", "dropped", "mapping", "compactedFrom")
    template_fields = (*FtopsOperator.template_fields, "unused_days")

    def __init__(self, *, unused_days: Option[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.take(locals())
