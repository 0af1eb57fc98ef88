"""Models of format 1 as format 2, so that no older shape lives on inside ftops."""

from __future__ import annotations

from typing import Any

Json = dict[str, Any]
WORDS_THAT_IMPUTE_FILLED = ["NaN", "nan", "NAN", "NA", "null", "NULL", "?"]


def migrated(model: Json) -> Json:
    return {"type": "chain", "stages": [_stage(s, model["fitted_on"]) for s in model["steps"]]}


def _stage(step: Json, fitted_on: Json | None) -> Json:
    model, profile = step["model"], step["profile"]
    kind = "values" if profile["type"] == "value-profile" else "numbers"
    return {
        "type": "stage",
        "step": {"impute": _impute, "dummy": _dummy}.get(model["type"], dict)(model),
        "schema": _schema(step["schema"]),
        "profile": {"type": "profile", kind: profile},
        "fitted_on": None if model["type"] == "normalizer" else fitted_on,
    }


def _schema(schema: Json) -> Json:
    """Format 1 recorded no types, and took a float32 for its exact binary value."""
    sparse = schema["kind"] == "sparse"
    names = ["label"] if sparse else schema["names"]
    vector = {"type": "vector", "base": schema["base"], "width": schema["width"]}
    return {
        "type": "schema",
        "fields": [{"type": "field", "name": name, "from_format_1": True} for name in names],
        "header": schema["header"],
        "binned": schema["binned"],
        "may_be_shaped": True,
        "vector": vector if sparse else None,
    }


def _impute(model: Json) -> Json:
    """A mean or a median turned its whole column into floats, and still does."""
    columns = [column for column, _ in model["cells"]]
    sparse = any(isinstance(column, int) for column in [*model["selection"]["columns"], *columns])
    return {
        "type": "impute",
        "gaps": {
            "type": "gaps",
            "selection": {**model["selection"], "keeps_cells": sparse},
            "other_numbers": [],
            "words": {"type": "categories", "columns": columns, "gaps": WORDS_THAT_IMPUTE_FILLED},
        },
        "averages": model["numbers"],
        "fills": [{"type": "fill", "text": text} for _, text in model["cells"]],
    }


def _dummy(model: Json) -> Json:
    encoder = model["encoder"]
    features = [
        {**own, "sources": [{**s, "hashed": bool(own["buckets"])} for s in own["sources"]]}
        for own in encoder["features"]
    ]
    # The config's field names were not kept, but a feature of one column has its field's name.
    names = [[f["name"], f["sources"][0]["column"]] for f in features if len(f["sources"]) == 1]
    field_names = [["target", encoder["target"]], *names]
    return {**model, "encoder": {**encoder, "features": features}, "field_names": field_names}
