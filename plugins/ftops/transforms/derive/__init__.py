"""Derive: columns computed from the same row, in SQL."""

from ftops.transforms.derive.transform import Derive

__all__ = ["Derive"]
