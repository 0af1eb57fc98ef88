"""Dummy: cross features, then one-hot them by an index that never shifts."""

from ftops.transforms.dummy.transform import Dummy

__all__ = ["Dummy"]
