"""What the example DAGs share: where their files are, and the fields of every trigger form."""

import os

from airflow.sdk import Asset, Param, conf

from ftops.operators import ApplyOperator, option_param

# `ftops demo` writes sample data and the configs here.
ROOT = os.path.abspath(os.environ.get("FTOPS_EXAMPLES", "ftops-demo"))

# Each run has a folder of its own, and needs no logical date to name it.
OUT = "{{ params.output_root }}/{{ dag.dag_id }}/{{ run_id }}"

CLICK_INDEX = Asset("ftops_click_index")

# An index store remembers this step's first fit, and every later run on it takes those bins.
PRICE_BINS = {"discrete": {"columns": "price", "bins": 8}}

DEFAULT_ARGS = {"engine": "{{ params.engine }}", "retries": 1}


def path(default, title, description):
    return Param(
        f"{ROOT}/{default}", type="string", minLength=1, title=title, description=description
    )


def rows(default, title):
    return path(default, title, "A file, a folder, a glob or a table.")


def config_file(operator, default, title):
    return option_param(operator, "config", default=f"{ROOT}/{default}", title=title)


def form(**own):
    engine = conf.get("ftops", "engine", fallback="local")
    return {
        **own,
        "output_root": path("out", "Output folder", "Each run writes to a folder within it."),
        "engine": option_param(ApplyOperator, "engine", default=engine, title="Engine"),
    }
