"""Every job, by the name of its command."""

from ftops.jobs.transforming import Apply
from ftops.options import Job
from ftops.sampling.resample import Resample
from ftops.sampling.split import Split
from ftops.transforms import transform_types
from ftops.transforms.pipeline import Pipeline


def job_types() -> dict[str, type[Job]]:
    others = (Pipeline, Apply, Split, Resample)
    return {**transform_types(), **{job.command(): job for job in others}}
