"""The source of the operators, from the options that their jobs declare.

Airflow's `default_args` and editors need real signatures, and a DAG file that imported the jobs to
build those would parse many times more slowly.
"""

import subprocess
import sys
from typing import get_args

from ftops.jobs.catalogue import every_job, job_types
from ftops.options import RunOptions, choices

HEAD = '''\
"""One operator for each job. `make generate` writes this file from the jobs' options."""

from __future__ import annotations

from typing import Any

from ftops.operators.base import UNSET, ConfigOption, FtopsOperator, Option, PathOption
from ftops.operators.links import ReportLink
'''
CLASS = '''
class {name}({base}):
    """{doc}"""

    {attributes}
    template_fields = (*{base}.template_fields, {fields})

    def __init__(self, *, {parameters}, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.take(locals())
'''
SHARED = {"reads_rows": "True", "operator_extra_links": "(ReportLink(),)"}


def operator_name(job):
    return f"{job.operator_stem or job.__name__}Operator"


def parameter(name, field, paths):
    if name in ("config", *paths):
        annotation = "ConfigOption" if name == "config" else "PathOption"
        return f"{name}: {annotation}" + " | None = UNSET" * (not field.is_required())
    types = {field.annotation, *get_args(field.annotation)}
    plain = next((kind.__name__ for kind in (bool, int, float) if kind in types), "Any")
    plain = "str" if choices(field.annotation) else plain
    return f"{name}: Option[{plain}]" + " = None" * (not field.is_required())


def operator_class(name, base, options, attributes, paths=()):
    fields = options.model_fields
    return CLASS.format(
        name=name,
        base=base,
        doc=options.__doc__,
        attributes="; ".join(f"{key} = {source}" for key, source in attributes.items()),
        fields=", ".join(map(repr, fields)),
        parameters=", ".join(parameter(*item, paths) for item in fields.items()),
    )


def operator_source():
    classes = [operator_class("JobOperator", "FtopsOperator", RunOptions, SHARED)]
    for command, job in every_job().items():
        attributes = {
            "command": command,
            "result_keys": job.result_keys(),
            "path_options": job.path_options,
            "short_form": job.short_form,
        }
        sources = {key: repr(value) for key, value in attributes.items() if value}
        name = operator_name(job)
        base = "JobOperator" if command in job_types() else "FtopsOperator"
        classes.append(operator_class(name, base, job, sources, job.path_options))
    formatter = [sys.executable, "-m", "ruff", "format", "--line-length", "100", "-"]
    return subprocess.check_output(formatter, input=HEAD + "".join(classes), text=True)
