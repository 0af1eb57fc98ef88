"""Categorify: one id for each value of a column, which never changes."""

from ftops.transforms.categorify.transform import Categorify

__all__ = ["Categorify"]
