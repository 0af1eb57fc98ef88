"""The record of a run, which also tells later jobs how to read its output."""

from __future__ import annotations

import json
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from upath import UPath

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.model_file import check_format_version
from ftops.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
DEEPEST_DATASET = 2  # fold-0/train


class Dataset(BaseModel):
    """One folder of parts."""

    model_config = ConfigDict(defer_build=True)

    format: str
    sep: str | None = None
    header: bool = False
    decimal: str = "."
    instances: bool = False
    columns: list[str] = []
    binned: list[int] = []
    base: int = 1
    width: int = 0
    rows: int = 0
    lineage: Lineage


class Manifest(BaseModel):
    model_config = ConfigDict(defer_build=True)

    ftops_manifest: int = FORMAT_VERSION
    job: str
    run: str
    finished: str
    options: dict[str, Any]
    inputs: dict[str, int]
    parent_model: str | None = None
    versions: dict[str, str]
    rows: dict[str, int]
    seconds: dict[str, float]
    datasets: dict[str, Dataset]
    files: dict[str, int]
    result: dict[str, Any]


def read_manifest(output: UPath) -> Manifest | None:
    """The manifest of an ftops output, or None for any other folder."""
    path = output / MANIFEST
    try:
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError):
        return None
    if b'"ftops_manifest"' not in content[:40]:
        return None
    try:
        fields = json.loads(content)
        check_format_version(fields["ftops_manifest"], FORMAT_VERSION, path)
        return Manifest.model_validate(fields)
    except (json.JSONDecodeError, UnicodeDecodeError, ValidationError) as error:
        raise InputError(f"{path} is damaged. Delete {output} and run its job again.") from error


def owner(folder: UPath) -> tuple[Manifest, str] | None:
    """The manifest of the output that a folder is part of, and the folder's name in it."""
    for output in list(folder.parents)[:DEEPEST_DATASET]:
        if manifest := read_manifest(output):
            return manifest, folder.path.removeprefix(output.path).strip("/")
    return None
