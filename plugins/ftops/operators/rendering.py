"""From what a DAG file and its templates give to plain options."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jinja2 import Undefined

CONNECTED_PATH = re.compile(
    r"((?:s3a?|gs|gcs|az|abfss?|file)://)([\w.-]+)@(?![\w-]+\.(?:dfs|blob)\.)(.*)", re.DOTALL
)
"""How ObjectStoragePath spells its connection. Azure's `container@account.dfs…` has none."""
LONE_EXPRESSION = re.compile(r"\{\{-?((?:(?!\{\{).)*?)-?\}\}", re.DOTALL)


def rendered_with_types(source: str, env: Any, context: Mapping[str, Any]) -> Any:
    """A lone expression gives its own value, and anything else gives text.

    Jinja's native rendering would go on to read that text as Python, making 0 of "00".
    """
    if not (lone := LONE_EXPRESSION.fullmatch(source)):
        return "".join(map(str, env.from_string(source).generate(context)))
    value = env.compile_expression(lone[1], undefined_to_none=False)(context)
    return str(value) if isinstance(value, Undefined) else value  # That raises, by default.


def each_leaf(value: Any, function: Callable[[Any], Any]) -> Any:
    """Through dicts and lists. A mapped task's results are a lazy sequence, and become a list."""
    if isinstance(value, dict):
        return {key: each_leaf(item, function) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes | range):
        items = [each_leaf(item, function) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return function(value)


def paths_as_text(value: Any) -> Any:
    def as_text(leaf: Any) -> Any:
        return str(leaf) if isinstance(leaf, os.PathLike) or hasattr(type(leaf), "fs") else leaf

    return each_leaf(value, as_text)


def without_connections(value: Any, conn_ids: set[str]) -> Any:
    """Takes the connection out of each path, and adds it to `conn_ids`."""

    def plain(leaf: Any) -> Any:
        if not (named := isinstance(leaf, str) and CONNECTED_PATH.fullmatch(leaf)):
            return leaf
        conn_ids.update([named[2]] if named[1] != "file://" else ())
        return named[1] + named[3]

    return each_leaf(value, plain)
