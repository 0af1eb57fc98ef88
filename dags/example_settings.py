"""What the example DAGs share: where their files are, and the fields of every trigger form."""

import os

from airflow.providers.common.compat.sdk import conf
from airflow.sdk import Asset, Param

# `ftops demo` writes sample data and the configs here.
ROOT = os.path.abspath(os.environ.get("FTOPS_EXAMPLES", "ftops-demo"))

# Each run has a folder of its own, and needs no logical date to name it.
OUT = "{{ params.output_root }}/{{ dag.dag_id }}/{{ run_id }}"

CLICK_INDEX = Asset("ftops_click_index")

DEFAULT_ARGS = {"engine": "{{ params.engine }}", "retries": 1}


def path(default, title):
    return Param(f"{ROOT}/{default}", type="string", minLength=1, title=title)


def share(default, title):
    return Param(default, type="number", exclusiveMinimum=0, maximum=1, title=title)


def form(**own):
    engine = conf.get("ftops", "engine", fallback="local")
    return {
        **own,
        "output_root": path("out", "Output folder"),
        "engine": Param(engine, enum=["local", "spark"], title="Engine"),
    }
