"""The mathematics, one module each: options, fit and model."""

import pkgutil
from functools import cache
from importlib import import_module

from ftops.transforms.base import Transform


@cache
def transform_types() -> dict[str, type[Transform]]:
    """Every transform by its command: the class that has its module's name."""
    types = {}
    for module in pkgutil.iter_modules(__path__):
        for name, member in vars(import_module(f"{__name__}.{module.name}")).items():
            if name.lower() == module.name and Transform in getattr(member, "__mro__", ()):
                types[module.name] = member
    return types
