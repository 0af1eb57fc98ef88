"""The numeric libraries, imported on first use so that `--help` and DAG parsing stay quick."""

from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING, Any

__all__ = ["Array", "np", "pa", "pc", "pl", "pq", "sparse", "special"]

# Two threads that import one package from different ends can see it half initialised.
_importing = RLock()


class LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        with _importing:
            value = getattr(import_module(self._name), attribute)
        setattr(self, attribute, value)
        return value

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return LazyModule, (self._name,)


if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
    from scipy import sparse, special

    type Array = np.ndarray[Any, Any]
else:
    np = LazyModule("numpy")
    pl = LazyModule("polars")
    pa = LazyModule("pyarrow")
    pc = LazyModule("pyarrow.compute")
    pq = LazyModule("pyarrow.parquet")
    sparse = LazyModule("scipy.sparse")
    special = LazyModule("scipy.special")
    Array = Any
