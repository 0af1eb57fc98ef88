"""Fields of a DAG's trigger form, from the declarations of the options that they fill."""

from __future__ import annotations

from typing import Any

from airflow.sdk import Param

from ftops.errors import InputError, quoted, suggest

LIMITS = ("enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")


def option_param(operator: Any, option: str, **changes: Any) -> Param:
    """A Param with the option's description, type, limits and default. `changes` go to it too."""
    from pydantic import TypeAdapter

    from ftops.jobs.catalogue import job_type
    from ftops.options import RunOptions

    fields = RunOptions.model_fields | job_type(operator.command).model_fields
    if option not in fields:
        raise InputError(f"There is no option {quoted(option)}. {suggest(option, fields)}")
    field = fields[option]
    schema = TypeAdapter(field.rebuild_annotation()).json_schema()
    schema = schema.get("anyOf", [schema])[0]
    own = {name: schema[name] for name in LIMITS if name in schema}
    own["type"] = (
        schema["type"] if schema.get("type") in ("integer", "number", "boolean") else "string"
    )
    own |= {} if field.is_required() else {"default": field.default}
    return Param(**{**own, "description": field.description, **changes})
