"""Telling a table from plain files, and opening it with its library."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module

from upath import UPath

from ftops.artifacts.index_store import split_pin
from ftops.artifacts.listing import WILDCARD
from ftops.artifacts.paths import Storage, children, contains, exists, is_dir
from ftops.errors import InputError, quoted, suggest
from ftops.io.choice import Choice
from ftops.io.snapshot import Snapshot

TITLES = {"delta": "a Delta Lake", "iceberg": "an Iceberg", "hudi": "a Hudi"}
MARKERS = {"_delta_log": "delta", ".hoodie": "hudi"}
ICEBERG_METADATA = re.compile(r".*\.metadata\.json(\.gz)?")


class LakeTable(Snapshot):
    def __init__(self, kind: str, path: UPath, folder: UPath, version: int, choice: Choice) -> None:
        description = {"table": str(path), "format": kind, "version": version}
        super().__init__(f"{path}@{version}", description, choice)
        self.folder = folder

    def places(self, target: UPath) -> Sequence[UPath]:
        return [self.folder]

    def not_partitioned_by(self, key: str, keys: Sequence[str]) -> InputError:
        hint = suggest(key, keys) if keys else "It has no partitions."
        return InputError(f"{self.shown} is not partitioned by {quoted(key)}. {hint}")


def find_table(location: str, storage: Storage, choice: Choice) -> LakeTable | None:
    path, (unpinned, pin) = storage.path(location), split_pin(location)
    if pin is not None and not exists(path):
        path = storage.path(unpinned)
    else:
        pin = None
    if WILDCARD.search(path.path) and not exists(path):
        return None
    is_metadata = ICEBERG_METADATA.fullmatch(path.name) and exists(path)
    kind = "iceberg" if is_metadata else _kind(path) if is_dir(path) else None
    if kind is None:
        return None
    if kind == "hudi":
        raise _refusal(path, kind)
    try:
        module = import_module(f"ftops.io.lake.{kind}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path} is {TITLES[kind]} table, and reading it needs {error.name}. "
            f"Install ftops with its extra `{kind}`."
        ) from None
    table: LakeTable = module.Table(path, pin, storage, choice)
    return table


def _kind(folder: UPath) -> str | None:
    for marker, kind in MARKERS.items():
        if exists(folder / marker):
            return kind
    listed = children(folder / "metadata") if is_dir(folder / "metadata") else ()
    return "iceberg" if any(map(ICEBERG_METADATA.fullmatch, listed)) else None


def refuse_files_of_tables(folders: Iterable[UPath], root: UPath) -> None:
    """A table's files hold rows that were deleted or replaced, and only its log knows which."""
    around = {above for folder in folders for above in (folder, *folder.parents)}
    for folder in sorted(around, key=str):
        # Credentials may end at the input's own prefix.
        with suppress(*(() if contains(root, folder) else (PermissionError,))):
            if "=" not in folder.name and (kind := _kind(folder)):
                raise _refusal(folder, kind)


def _refusal(folder: UPath, kind: str) -> InputError:
    advice = "Give that folder as the input, and choose its days with `partitions`."
    if kind == "hudi":
        advice = "ftops cannot read Hudi. With the Spark engine, give it as table://db.name."
    return InputError(
        f"{folder} is {TITLES[kind]} table, whose files are not its rows: some may have been "
        f"deleted or replaced. {advice}"
    )
