"""TargetEncode: each value by what the label is in the rows that have it."""

from ftops.transforms.target_encode.transform import TargetEncode

__all__ = ["TargetEncode"]
