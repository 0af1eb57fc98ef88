"""Listing files. What cannot be listed is an error, where fsspec's `find` and `glob` omit it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from upath import UPath

from ftops.artifacts.paths import File, exists, is_dir, is_file, is_local, listed_file, stat

WILDCARD = re.compile(r"[*?[]")
Wanted = Callable[[str], bool]


def is_visible(name: str) -> bool:
    """As in Spark, `_day=1` is a partition, and `_SUCCESS` is not data."""
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


@dataclass(frozen=True)
class Only:
    """Wants so few folders that it pays to list them one by one, and the others not at all."""

    allows: Wanted

    def __call__(self, name: str) -> bool:
        return is_visible(name) and self.allows(name)


def _entries(folder: UPath, wanted: Wanted) -> Iterator[tuple[str, File | None]]:
    """The names in a folder, each with its file, or with None for a folder."""
    if is_local(folder):
        with os.scandir(folder.path) as listed:
            found = sorted((own.name, own.is_dir()) for own in listed if wanted(own.name))
        yield from ((name, None if inner else stat(folder / name)) for name, inner in found)
        return
    for info in folder.fs.ls(folder.path, detail=True):
        name = info["name"].removeprefix(folder.path.rstrip("/")).strip("/")
        if name and wanted(name):
            yield name, None if info["type"] == "directory" else listed_file(folder / name, info)


def walk(folder: UPath, wanted: Wanted = lambda _: True) -> dict[str, File]:
    """Every file below a folder, by relative name."""
    if folder.protocol not in ("s3", "s3a") or isinstance(wanted, Only):
        return dict(_below(folder, wanted, ())) if exists(folder) else {}
    # S3 lists all depths in one request, and its client passes errors on.
    found = folder.fs.find(folder.path, detail=True).items()
    relative = ((name.removeprefix(folder.path.rstrip("/")), info) for name, info in found)
    return {
        name.strip("/"): listed_file(folder / name.strip("/"), info)
        for name, info in relative
        if name and not name.endswith("/") and all(map(wanted, name.strip("/").split("/")))
    }


def _below(folder: UPath, wanted: Wanted, above: tuple[str, ...]) -> Iterator[tuple[str, File]]:
    if (real := _real(folder)) in above:  # A link that leads back up.
        return
    for name, file in _entries(folder, wanted):
        if file:
            yield name, file
        else:
            inner = _below(folder / name, wanted, (*above, real))
            yield from ((f"{name}/{own}", found) for own, found in inner)


def _real(path: UPath) -> str:
    return os.path.realpath(path.path) if is_local(path) else path.path


def data_files(path: UPath, wanted: Wanted = is_visible) -> list[File]:
    """The visible files of a file, folder or glob, each once, in natural order."""
    if is_file(path):
        return [stat(path)]
    root = glob_root(path)
    found = _matching(root, path.parts[len(root.parts) :], wanted) if is_dir(root) else ()
    files = _each_once(found) if is_local(path) else {file.path.path: file for file in found}
    return sorted(files.values(), key=lambda file: _natural(str(file.path)))


def _each_once(files: Iterable[File]) -> dict[str, File]:
    """By real path. Of several ways to one file, the one without a link is kept."""
    once: dict[str, File] = {}
    real_folder = cache(os.path.realpath)
    for file in files:
        given = file.path.path
        folder, name = os.path.split(given)
        real = os.path.realpath(given) if os.path.islink(given) else f"{real_folder(folder)}/{name}"
        if real not in once or real == given:
            once[real] = file
    return once


def _matching(folder: UPath, pattern: Sequence[str], wanted: Wanted) -> Iterator[File]:
    if not pattern or list(pattern) == ["**"]:
        yield from walk(folder, wanted).values()
        return
    first, *rest = pattern
    if first == "**":
        names = walk(folder, wanted).items()
        yield from (file for name, file in names if _matches_a_tail(name.split("/"), rest))
        return
    if exists(folder / first):  # A part that exists is literal.
        entries = [(first, None if is_dir(folder / first) else stat(folder / first))]
    else:
        entries = list(_entries(folder, lambda name: wanted(name) and fnmatchcase(name, first)))
    for name, file in entries:
        if file is None:
            yield from _matching(folder / name, rest, wanted)
        elif not rest:
            yield file


def _matches_a_tail(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether the pattern matches the file, or a folder above it, from some depth on."""
    starts = range(len(names) - len(pattern) + 1)
    return any(all(map(fnmatchcase, names[start:], pattern, strict=False)) for start in starts)


def glob_root(path: UPath) -> UPath:
    """The deepest folder of a pattern that has no wildcard, or that exists as it is spelt."""
    while WILDCARD.search(path.path) and not exists(path):
        path = path.parent
    return path


def _natural(name: str) -> list[tuple[str, int]]:
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)([0-9]*)", name)]
