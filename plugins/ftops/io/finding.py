"""Finding an input's files, and refusing those that cannot be trusted as plain files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from upath import UPath

from ftops.artifacts.listing import Only, Wanted, data_files, glob_root, is_visible
from ftops.artifacts.manifest import MANIFEST, Dataset, check_whole, owner, read_manifest
from ftops.artifacts.output import check_committed, published
from ftops.artifacts.paths import File, contains, exists, is_file
from ftops.artifacts.provenance import target_of
from ftops.errors import InputError
from ftops.io.choice import Choice, Span
from ftops.io.lake.table import refuse_files_of_tables
from ftops.io.partitions import above_partitions, folder_values
from ftops.io.parts import changed

PACKED_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst|zstd)$")


@dataclass(frozen=True)
class InputFiles:
    """The files of an input, and what their manifests say of them."""

    given: UPath
    path: UPath
    """Where they are, which within an output is a folder of it."""
    choice: Choice
    files: list[File]
    known: list[Dataset]

    @classmethod
    def find(cls, location: UPath, choice: Choice) -> InputFiles:
        path = _data_folder(location)
        one_file, listed = is_file(path), _listed(path, choice)
        if not one_file:
            _check_matched_outputs(path, listed, choice)
        known, files = _known_datasets(listed, one_file), [file for file in listed if file.size]
        if not files and not (choice and exists(glob_root(path))):
            state = "is empty" if exists(path) else "does not exist"
            raise InputError(f"The input {location} {state}.")
        if not one_file:
            is_typed = any(file.path.suffix in (".parquet", ".orc", ".avro") for file in files)
            refuse_files_of_tables(_folders(files) if is_typed else (), glob_root(path))
        if not files:
            raise choice.spans[0].nothing_in(str(location))
        _refuse_strangers(files)
        return cls(location, path, choice, files, known)

    def check_unchanged(self) -> None:
        now = {file for file in _listed(self.path, self.choice) if file.size}
        for file in now.symmetric_difference(self.files):
            raise changed(file.path)

    def partitions(self) -> list[tuple[File, dict[Span, str]]]:
        """With each file, its value of every key of the choice."""
        return _chosen(self.files, self.path, self.choice) if self.choice else []

    def place(self, target: UPath) -> UPath:
        """The input's path or, for a pattern, a path that overlaps the target only if it does."""
        given = self.given
        if exists(given) or glob_root(given) == given:
            return given
        inside = any(contains(target, file.path) for file in self.files)
        matched = any(PurePosixPath(p.path).match(given.path) for p in (target, *target.parents))
        return target if inside or matched else self.files[0].path


def _data_folder(location: UPath) -> UPath:
    path = published(location)
    if is_file(path) or not (manifest := read_manifest(path)):
        return path
    if "data" not in manifest.result:
        folders = " or ".join(f"{location}/{name}" for name in list(manifest.datasets)[:2])
        raise InputError(f"{location} holds a split. Name one of its parts: {folders}.")
    return path / next(iter(manifest.datasets))


def _wanted(choice: Choice) -> Wanted:
    return Only(choice.allows) if choice else is_visible


def _listed(path: UPath, choice: Choice) -> list[File]:
    """A partition that is itself an ftops output gives the files of its data."""
    listed = data_files(path, _wanted(choice))
    listed = [file for file, _ in _chosen(listed, path, choice)] if choice else listed
    for manifest in (file.path for file in listed[:] if file.path.name == MANIFEST):
        output = target_of(manifest.parent)
        if "=" in output.name and output != path and (data := _data_folder(output)) != output:
            inside = [at for at, file in enumerate(listed) if contains(output, file.path)]
            listed[inside[0] : inside[-1] + 1] = data_files(data)
    return listed


def _chosen(files: list[File], path: UPath, choice: Choice) -> list[tuple[File, dict[Span, str]]]:
    """Those in a chosen folder of every key."""
    top = above_partitions(glob_root(path))
    pairs = ((file, choice.of_folders(folder_values(str(file.path), top))) for file in files)
    return [(file, values) for file, values in pairs if values]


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


def _check_matched_outputs(path: UPath, listed: list[File], choice: Choice) -> None:
    """A glob finds no file of an output that has lost them all, but it leads to the manifest."""
    root, folders = glob_root(path), _folders(listed)
    pattern = path.parts[len(root.parts) :]
    for depth, part in enumerate(pattern):
        if part != "**" and re.search("[.=]", part):  # No folder of an output is named so.
            continue
        above, below = pattern[: depth + (part == "**")], pattern[depth:]
        manifests = data_files(root.joinpath(*above, MANIFEST), _wanted(choice))
        for output in (file.path.parent for file in manifests):
            manifest = read_manifest(output)
            for written in manifest.files if manifest else ():
                name = written.rpartition("/")[0]
                matches = all(map(fnmatchcase, written.split("/"), below, strict=False))
                if (
                    manifest
                    and matches
                    and name in manifest.datasets
                    and output / name not in folders
                ):
                    check_whole(output / name, manifest, name)


def _refuse_strangers(files: list[File]) -> None:
    """A file such as `2.csv.tmp` or `README.md` among data would be read as rows."""

    def suffix(file: File) -> str:
        found = re.search(r"\.([a-z]\w*~?)$", PACKED_SUFFIX.sub("", file.path.name.lower()))
        return found[1] if found else ""

    [(usual, _)] = Counter(map(suffix, files)).most_common(1)
    for stranger in (file for file in files if suffix(file) != usual):
        example = next(file for file in files if suffix(file) == usual)
        raise InputError(
            f"{stranger.path} has another suffix than {example.path.name}, so one of them may not "
            "be data. Move it away, or choose the files by a pattern such as *.csv."
        )
