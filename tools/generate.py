"""Write what follows from the declared options: the operators, the reference, JSON Schemas."""

import json
from pathlib import Path
from typing import get_args

from pydantic.json_schema import GenerateJsonSchema

from ftops.jobs.catalogue import every_job, job_types
from ftops.options import RunOptions, choices
from ftops.transforms import transform_types
from tools.operator_source import operator_name, operator_source

ROOT = Path(__file__).parents[1]
INTRODUCTION = """\
# Options

<!-- `make generate` writes this page from the options in the source. -->

An option has one name in Python, in an operator and on the command line, where `neg_sample_rate`
is `--neg-sample-rate` and a switch is `--center` or `--no-center`. Columns count from 0. A list of
them is written `1-12,15`, or by name where the file has a header.

In an operator, every option is templated and takes an XCom. Operators also take `input_path`,
`output_path`, [`spark_conn_id`](spark.md#from-airflow) and
[`storage_conn_id`](storage.md#credentials). [A query](inputs.md#a-query) takes `sql`,
`sql_parameters` and `sql_conn_id`.
"""


class Lenient(GenerateJsonSchema):
    """Configs may write numbers and booleans as strings, and may name their schema."""

    def int_schema(self, schema):
        return super().int_schema(schema) | {"type": ["integer", "string"]}

    def float_schema(self, schema):
        return super().float_schema(schema) | {"type": ["number", "string"]}

    def bool_schema(self, schema):
        return {"enum": [True, False, "true", "false"]}

    def str_schema(self, schema):
        return {"type": ["string", "number"]}

    def field_title_should_be_set(self, schema):
        return False


def json_schema(config_type):
    schema = config_type.model_json_schema(schema_generator=Lenient)
    schema.setdefault("properties", {})["$schema"] = {"type": "string"}
    if "steps" in schema["properties"]:
        steps = {}
        for name, transform in transform_types().items():
            steps[name] = transform.model_json_schema(schema_generator=Lenient)
            schema.setdefault("$defs", {}).update(steps[name].pop("$defs", {}))
        one_step = {"minProperties": 1, "maxProperties": 1, "additionalProperties": False}
        schema["properties"]["steps"]["items"] = {"type": "object", "properties": steps, **one_step}
    return {"$schema": Lenient.schema_dialect, **schema}


def allowed(field):
    """The words or the range that an option accepts."""
    signs = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}
    limits = ((signs[key], getattr(rule, key, None)) for rule in field.metadata for key in signs)
    words = [f"`{word}`" for word in choices(field.annotation)]
    return ", ".join(words + [f"{sign} {limit:,}" for sign, limit in limits if limit is not None])


def option_table(options_type):
    rows = ["| Option | Default | Values | Meaning |", "|---|---|---|---|"]
    for name, field in options_type.model_fields.items():
        default = "required" if field.is_required() else f"`{field.default}`"
        default = "" if field.default in (None, {}) else default
        rows.append(f"| `{name}` | {default} | {allowed(field)} | {field.description} |")
    return "\n".join(rows)


def reference():
    sections = [INTRODUCTION, f"## Every job\n\n{option_table(RunOptions)}\n"]
    for command, job in every_job().items():
        command = command.replace("compact-index", "index compact")
        python = "ftops.apply()" if command == "apply" else f"ftops.{job.__name__}"
        names = f"`{python}`, `ftops {command}`, `{operator_name(job)}`"
        sections.append(f"## {job.__name__}\n\n{names}\n\n{job.__doc__}\n\n{option_table(job)}\n")
    return "\n".join(sections)


def generated():
    """The content of each file, by its path."""
    files = {
        ROOT / "plugins" / "ftops" / "operators" / "generated.py": operator_source(),
        ROOT / "docs" / "reference.md": reference(),
    }
    for command, job in job_types().items():
        if field := job.model_fields.get("config"):
            config_type = get_args(field.annotation)[0]
            text = json.dumps(json_schema(config_type), indent=2, ensure_ascii=False)
            files[ROOT / "configs" / "schemas" / f"{command}.json"] = text + "\n"
    return files


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content, encoding="utf-8")
