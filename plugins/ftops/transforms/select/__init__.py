"""Select: keep the columns that score best."""

from ftops.transforms.select.transform import Select

__all__ = ["Select"]
