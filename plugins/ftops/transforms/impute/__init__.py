"""Impute: fill missing values."""

from ftops.transforms.impute.transform import Impute

__all__ = ["Impute"]
