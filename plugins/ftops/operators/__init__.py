"""The Airflow operators. Importing them loads no numeric library."""

from ftops.operators.folds import cross_validate
from ftops.operators.generated import (
    ApplyOperator,
    CategorifyOperator,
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
    SplitOperator,
)

__all__ = [
    "ApplyOperator",
    "CategorifyOperator",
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
    "SplitOperator",
    "cross_validate",
]
