"""Every job, by the name of its command."""

from collections.abc import Mapping
from typing import Any

from ftops.errors import InputError
from ftops.jobs.transforming import Apply
from ftops.options import Job, Mistake
from ftops.sampling.resample import Resample
from ftops.sampling.split import Split
from ftops.transforms import transform_types
from ftops.transforms.pipeline import Pipeline


def job_types() -> dict[str, type[Job]]:
    others = (Pipeline, Apply, Split, Resample)
    return {**transform_types(), **{job.command(): job for job in others}}


def check_config_keys(command: str, config: Mapping[str, Any]) -> None:
    """Refuse a misspelt key or a faulty expression. Other values may still be templates."""
    try:
        job_types()[command](**{"config": config})  # noqa: PIE804
    except Mistake:
        raise
    except InputError:
        pass
