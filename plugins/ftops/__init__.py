"""Feature transforms as Apache Airflow operators, on one machine or on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ftops.errors import DriftError, InputError, LeakageError
from ftops.version import __version__

if TYPE_CHECKING:
    from ftops.api import apply, fit, load, read_instances, run, suggest
    from ftops.jobs.compacting import CompactIndex
    from ftops.jobs.serving import Model
    from ftops.sampling.resample import Resample
    from ftops.sampling.split import Split
    from ftops.transforms.categorify import Categorify
    from ftops.transforms.count_encode import CountEncode
    from ftops.transforms.derive import Derive
    from ftops.transforms.discrete import Discrete
    from ftops.transforms.drop import Drop
    from ftops.transforms.dummy import Dummy
    from ftops.transforms.impute import Impute
    from ftops.transforms.normalizer import Normalizer
    from ftops.transforms.pca import PCA
    from ftops.transforms.pipeline import Pipeline
    from ftops.transforms.power import Power
    from ftops.transforms.quantile import Quantile
    from ftops.transforms.scaler import Scaler
    from ftops.transforms.select import Select
    from ftops.transforms.target_encode import TargetEncode

__all__ = [
    "PCA",
    "Categorify",
    "CompactIndex",
    "CountEncode",
    "Derive",
    "Discrete",
    "DriftError",
    "Drop",
    "Dummy",
    "Impute",
    "InputError",
    "LeakageError",
    "Model",
    "Normalizer",
    "Pipeline",
    "Power",
    "Quantile",
    "Resample",
    "Scaler",
    "Select",
    "Split",
    "TargetEncode",
    "__version__",
    "apply",
    "fit",
    "load",
    "read_instances",
    "run",
    "suggest",
]


def __getattr__(name: str) -> Any:
    """Import on first use: Airflow imports this package each time that it parses a DAG."""
    if name in ("Model", "apply", "fit", "load", "read_instances", "run", "suggest"):
        return getattr(import_module("ftops.api"), name)
    if name[:1].isupper():
        command = import_module("ftops.options").command_of(name)
        job = import_module("ftops.jobs.catalogue").job_type(command)
        if job and job.__name__ == name:
            return job
    raise AttributeError(f"module 'ftops' has no attribute {name!r}")
