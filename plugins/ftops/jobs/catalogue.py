"""Every job, by the name of its command."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from ftops.errors import InputError
from ftops.options import Job, Mistake
from ftops.transforms import transform_type, transform_types

COMPACTION = "compact-index"
OTHERS = {
    "pipeline": ("ftops.transforms.pipeline", "Pipeline"),
    "apply": ("ftops.jobs.transforming", "Apply"),
    "split": ("ftops.sampling.split", "Split"),
    "resample": ("ftops.sampling.resample", "Resample"),
    COMPACTION: ("ftops.jobs.compacting", "CompactIndex"),
}


def job_type(command: str) -> Any:
    """The job's class, or None. It imports no other job."""
    if command not in OTHERS:
        return transform_type(command)
    module, name = OTHERS[command]
    return getattr(import_module(module), name)


def every_job() -> dict[str, type[Job]]:
    return {**transform_types(), **{command: job_type(command) for command in OTHERS}}


def job_types() -> dict[str, type[Job]]:
    """Those that read a table."""
    return {command: job for command, job in every_job().items() if command != COMPACTION}


def check_config_keys(command: str, config: Mapping[str, Any]) -> None:
    """Refuse a misspelt key or a faulty expression. Other values may still be templates."""
    try:
        job_type(command)(**{"config": config})  # noqa: PIE804
    except Mistake:
        raise
    except InputError:
        pass
