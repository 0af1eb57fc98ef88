"""Finding an input's files, and refusing those that cannot be trusted as plain files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from upath import UPath

from ftops.artifacts.listing import data_files, glob_root
from ftops.artifacts.manifest import MANIFEST, Dataset, check_whole, owner, read_manifest
from ftops.artifacts.output import check_committed, published
from ftops.artifacts.paths import File, children, contains, exists, is_file
from ftops.errors import InputError
from ftops.io.parts import changed

TABLE_MARKERS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi"}


@dataclass(frozen=True)
class InputFiles:
    """The files of an input, and what their manifests say of them."""

    path: UPath
    files: list[File]
    known: list[Dataset]

    @classmethod
    def find(cls, location: UPath) -> InputFiles:
        path = published(location)
        one_file = is_file(path)
        if not one_file and (manifest := read_manifest(path)):
            if "data" not in manifest.result:
                folders = " or ".join(f"{location}/{name}" for name in list(manifest.datasets)[:2])
                raise InputError(f"{location} holds a split. Name one of its parts: {folders}.")
            path = path / next(iter(manifest.datasets))
        listed = data_files(path)
        if not one_file:
            _check_matched_outputs(path, listed)
        known, files = _known_datasets(listed, one_file), [file for file in listed if file.size]
        if not files:
            state = "is empty" if exists(path) else "does not exist"
            raise InputError(f"The input {location} {state}.")
        if not one_file:
            _refuse_tables(files, glob_root(path))
            _refuse_strangers(files)
        return cls(path, files, known)

    def check_unchanged(self) -> None:
        now = {file for file in data_files(self.path) if file.size}
        for file in now.symmetric_difference(self.files):
            raise changed(file.path)


def _folders(files: Iterable[File]) -> set[UPath]:
    """`parent` is slow, so it is asked of one file in each."""
    one_each = {file.path.path.rpartition("/")[0]: file for file in files}
    return {file.path.parent for file in one_each.values()}


def _known_datasets(files: list[File], one_file: bool) -> list[Dataset]:
    known = []
    written = _folders(file for file in files if file.path.name.startswith("part-"))
    for folder in sorted(written, key=str):
        if (found := owner(folder)) and found[1] in found[0].datasets:
            check_committed(folder)
            check_whole(folder, *found, only=files[0] if one_file else None)
            known.append(found[0].datasets[found[1]])
    return known


def _check_matched_outputs(path: UPath, listed: list[File]) -> None:
    """A glob finds no file of an output that has lost them all, but it leads to the manifest."""
    root, folders = glob_root(path), _folders(listed)
    pattern = path.parts[len(root.parts) :]
    for depth, part in enumerate(pattern):
        if part != "**" and re.search("[.=]", part):  # No folder of an output is named so.
            continue
        above, below = pattern[: depth + (part == "**")], pattern[depth:]
        for output in (file.path.parent for file in data_files(root.joinpath(*above, MANIFEST))):
            manifest = read_manifest(output)
            for written in manifest.files if manifest else ():
                name = written.rpartition("/")[0]
                matches = all(map(fnmatchcase, written.split("/"), below))
                if (
                    manifest
                    and matches
                    and name in manifest.datasets
                    and output / name not in folders
                ):
                    check_whole(output / name, manifest, name)


def _refuse_tables(files: list[File], root: UPath) -> None:
    """A table's files hold rows that were deleted or replaced, and only its log knows which."""
    if not any(file.path.suffix in (".parquet", ".orc", ".avro") for file in files):
        return
    folders = {above for folder in _folders(files) for above in (folder, *folder.parents)}
    for folder in sorted(folders, key=str):
        # Credentials may end at the input's own prefix.
        with suppress(*(() if contains(root, folder) else (PermissionError,))):
            if "=" not in folder.name and (kind := _table_kind(folder)):
                raise InputError(
                    f"{folder} is {kind} table, whose files are not its rows: some may have been "
                    "deleted or replaced. Export it to Parquet with its own library, and read that."
                )


def _table_kind(folder: UPath) -> str | None:
    for marker, kind in TABLE_MARKERS.items():
        if exists(folder / marker):
            return kind
    snapshots = (name.endswith("metadata.json") for name in children(folder / "metadata"))
    return "an Iceberg" if exists(folder / "data") and any(snapshots) else None


def _refuse_strangers(files: list[File]) -> None:
    """A file such as `2.csv.tmp` or `README.md` among data would be read as rows."""

    def suffix(file: File) -> str:
        found = re.search(r"\.([a-z]\w*~?)$", file.path.name.lower().removesuffix(".gz"))
        return found[1] if found else ""

    [(usual, _)] = Counter(map(suffix, files)).most_common(1)
    for stranger in (file for file in files if suffix(file) != usual):
        example = next(file for file in files if suffix(file) == usual)
        raise InputError(
            f"{stranger.path} has another suffix than {example.path.name}, so one of them may not "
            "be data. Move it away, or choose the files by a pattern such as *.csv."
        )
