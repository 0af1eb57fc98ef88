"""The Airflow operators. Importing them loads no numeric library."""

from ftops.operators.folds import cross_validate
from ftops.operators.forms import option_param
from ftops.operators.generated import (
    ApplyOperator,
    CategorifyOperator,
    CompactIndexOperator,
    CountEncodeOperator,
    DeriveOperator,
    DiscreteOperator,
    DropOperator,
    DummyEncodeOperator,
    ImputeOperator,
    NormalizerOperator,
    PCAOperator,
    PipelineOperator,
    PowerOperator,
    QuantileOperator,
    ResampleOperator,
    ScalerOperator,
    SelectOperator,
    SplitOperator,
    TargetEncodeOperator,
)

__all__ = [
    "ApplyOperator",
    "CategorifyOperator",
    "CompactIndexOperator",
    "CountEncodeOperator",
    "DeriveOperator",
    "DiscreteOperator",
    "DropOperator",
    "DummyEncodeOperator",
    "ImputeOperator",
    "NormalizerOperator",
    "PCAOperator",
    "PipelineOperator",
    "PowerOperator",
    "QuantileOperator",
    "ResampleOperator",
    "ScalerOperator",
    "SelectOperator",
    "SplitOperator",
    "TargetEncodeOperator",
    "cross_validate",
    "option_param",
]
