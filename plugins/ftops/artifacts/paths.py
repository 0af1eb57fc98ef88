"""Finding, reading and writing files, on disk or on object storage."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any
from uuid import uuid4

from upath import UPath

from ftops.errors import InputError, quoted

ATOMIC_CREATE_PROTOCOLS = ("", "s3", "s3a")


@dataclass(frozen=True)
class Storage:
    """Turns a user's text into a path that carries the job's credentials."""

    options: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def path(self, text: str | os.PathLike[str] | UPath) -> UPath:
        text = str(text).removeprefix("file://")
        if not text.strip():
            raise InputError("A path is empty.")
        if "://" not in text:
            return UPath(os.path.realpath(os.path.expanduser(text)), protocol="")
        if re.match(r"\w+://[^/]*:[^/]*@", text):
            raise InputError("A path holds a password. Pass credentials by a connection instead.")
        try:
            # A cached listing would hide the files of other writers.
            path: UPath = UPath(text.rstrip("/"), **{**self.options, "use_listings_cache": False})
            path.fs  # noqa: B018
        except (ImportError, ValueError) as error:
            raise InputError(
                f"Cannot open {quoted(text)}: {error}. For S3, install the ftops extra `s3`."
            ) from error
        return path

    def read_text(self, text: str) -> str:
        path = self.path(text)
        if not path.is_file():
            raise InputError(f"{path} does not exist, or is not a file.")
        try:
            return path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error

    def read_json(self, text: str) -> Any:
        try:
            return json.loads(self.read_text(text), object_pairs_hook=_without_repeats)
        except json.JSONDecodeError as error:
            raise InputError(f"{text} line {error.lineno} is not JSON: {error.msg}.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"The config has the key {quoted(repeated[0])} twice in one object.")
    return dict(pairs)


@dataclass(frozen=True)
class File:
    path: UPath
    size: int
    version: str = ""
    """Changes when the content does."""


def is_local(path: UPath) -> bool:
    return not path.protocol


def contains(folder: UPath, path: UPath) -> bool:
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def stat(path: UPath) -> File:
    return _file(path, path.fs.info(path.path))


def _file(path: UPath, info: Mapping[str, Any]) -> File:
    if info.get("islink"):
        target = os.stat(path.path)
        return File(path, target.st_size, str(target.st_mtime))
    return File(path, info["size"], str(info.get("ETag") or info.get("mtime")))


def walk(folder: UPath) -> dict[str, File]:
    """Every file below a folder, by relative name."""
    files: dict[str, File] = {}
    for name, info in folder.fs.find(folder.path, detail=True).items():
        relative = name.removeprefix(folder.path.rstrip("/")).strip("/")
        if not relative or name.endswith("/"):
            continue
        if info.get("islink") and os.path.isdir(name):
            files |= {f"{relative}/{n}": f for n, f in walk(folder / relative).items()}
        else:
            files[relative] = _file(folder / relative, info)
    return files


def children(folder: UPath) -> list[str]:
    try:
        names = folder.fs.ls(folder.path, detail=False)
    except FileNotFoundError:
        return []
    return sorted(name.rstrip("/").rpartition("/")[2] for name in names if not name.endswith("/"))


def data_files(path: UPath) -> list[File]:
    """The files of a file, folder or glob, in natural order, without `_*` and `.*`."""
    if path.is_file():
        return [stat(path)]
    if path.is_dir():
        found = [file for name, file in walk(path).items() if not re.search(r"(^|/)[_.]", name)]
    else:
        root = glob_root(path)
        matches = path.fs.glob(path.path) if root != path else []
        relative = [name.removeprefix(root.path).strip("/") for name in matches]
        # A wildcard matches no hidden name, as in a shell.
        visible = [name for name in relative if not re.search(r"(^|/)[_.]", name)]
        found = list({f.path: f for name in visible for f in data_files(root / name)}.values())
    return sorted(found, key=lambda file: _natural(str(file.path)))


def glob_root(path: UPath) -> UPath:
    """The deepest folder of a pattern that has no wildcard."""
    while re.search(r"[*?[]", path.path):
        path = path.parent
    return path


def _natural(name: str) -> list[tuple[str, int]]:
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)([0-9]*)", name)]


def read_range(path: UPath, start: int, end: int) -> bytes:
    return bytes(path.fs.cat_file(path.path, start=start, end=end)) if end > start else b""


def remove(path: UPath) -> None:
    """Delete a file or folder if it is there. Unlike fsspec's `rm`, it expands no wildcard."""
    for name in path.fs.find(path.path):
        path.fs.rm_file(name)


def create_once(path: UPath, content: bytes) -> bool:
    """Write a file unless it exists, atomically. `content` must be unique to this writer."""
    try:
        if is_local(path):
            _write_through_draft(path, content, os.link)
        else:
            path.fs.pipe_file(path.path, content, mode="create")
    except OSError:
        # After a lost reply, the client's own retry tells the winner that the file exists.
        if not path.exists():
            raise
        return path.read_bytes() == content
    return True


def write_durably(path: UPath, content: bytes) -> None:
    """Write a whole file, which then survives a power cut."""
    if is_local(path):
        _write_through_draft(path, content, os.replace)
    else:
        path.fs.pipe_file(path.path, content)


def _write_through_draft(path: UPath, content: bytes, place: Callable[[str, str], None]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft, folder = path.with_name(f".{uuid4().hex}"), os.open(path.parent.path, os.O_RDONLY)
    try:
        with open(draft.path, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        place(draft.path, path.path)
        os.fsync(folder)
    finally:
        os.close(folder)
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class Folder:
    """A place for files that each appear whole, so that a retried task cannot tear one."""

    path: UPath
    drafts: UPath

    def child(self, name: str) -> Folder:
        if is_local(self.path):
            (self.path / name).mkdir(parents=True, exist_ok=True)
        return Folder(self.path / name, self.drafts)

    @contextmanager
    def create(self, name: str) -> Iterator[IO[bytes]]:
        if is_local(self.path):
            draft = (self.drafts / uuid4().hex).path
            with open(draft, "wb") as file:
                yield file
            os.replace(draft, (self.path / name).path)
        else:
            buffer = io.BytesIO()
            yield buffer
            self.path.fs.pipe_file((self.path / name).path, buffer.getvalue())

    def put(self, path: UPath, content: bytes) -> None:
        """`write`, given the file's whole path."""
        self.write(path.name, content)

    def write(self, name: str, content: bytes) -> None:
        with self.create(name) as file:
            file.write(content)
