"""The record of a run, which also tells later jobs how to read its output."""

from __future__ import annotations

import json
import re
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from upath import UPath

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.listing import is_visible, walk
from ftops.artifacts.model_file import check_format_version
from ftops.artifacts.paths import File, is_file, is_local
from ftops.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
DEEPEST_DATASET = 2  # fold-0/train
ATTEMPT = re.compile(r"run-(\d+)-[0-9a-f]{12}")
"""The name of an output's folder on object storage."""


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
    shapes: list[tuple[tuple[str, ...], list[int]]] = []
    """The fits that shaped some columns, and those columns' positions."""
    may_be_shaped: bool = True
    row_labels: list[int] = []
    """The positions of an index and of partition columns."""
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
    sources: list[dict[str, Any]] = []
    """The tables that were read, with their versions, or the query."""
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
    except FileNotFoundError, NotADirectoryError, IsADirectoryError:
        return None
    cut_short = b'{\n "ftops_manifest"'.startswith(content)
    if b'"ftops_manifest"' not in content[:40] and not cut_short:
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
        is_attempt = ATTEMPT.fullmatch(output.name)
        try:
            manifest = read_manifest(output)
        except PermissionError:
            if is_local(output) or is_attempt:
                raise
            continue  # Credentials may end at the input's own prefix.
        if manifest:
            return manifest, folder.path.removeprefix(output.path).strip("/")
        if is_attempt:
            raise InputError(
                f"{output} has no manifest: its run has not finished, or it is damaged."
            )
    return None


def check_whole(folder: UPath, manifest: Manifest, name: str, only: File | None = None) -> None:
    """Refuse a folder of an output, or `only` one file of it, that is not as it was written."""
    prefix = f"{name}/"
    written = {n.removeprefix(prefix): s for n, s in manifest.files.items() if n.startswith(prefix)}
    found = {only.path.name: only} if only else walk(folder, is_visible)
    for file in sorted(found if only else written.keys() | found.keys()):
        if file not in found or found[file].size != written.get(file):
            state = "missing" if file not in found else "changed" if file in written else "foreign"
            raise InputError(
                f"{folder / file} is {state}, going by its output's manifest. Run the job that "
                "wrote it again, or copy the files elsewhere to use them as they are."
            )


def check_if_owned(path: UPath) -> None:
    """`check_whole`, for a folder such as `bounds` or a file of one, if it is in an output."""
    folder = path.parent if is_file(path) else path
    if found := owner(folder):
        check_whole(folder, *found)
