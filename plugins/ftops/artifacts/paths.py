"""Finding, reading and writing files, on disk or on object storage."""

from __future__ import annotations

import io
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from stat import S_ISDIR
from typing import IO, Any
from uuid import uuid4

from upath import UPath

from ftops.errors import InputError, quoted

CLOUDS = {
    **dict.fromkeys(("s3", "s3a"), "s3"),
    **dict.fromkeys(("gs", "gcs"), "gcs"),
    **dict.fromkeys(("az", "abfs", "abfss"), "azure"),
}
"""By scheme. Each is also the name of an extra."""
ATOMIC_CREATE_PROTOCOLS = ("", *CLOUDS)
VERSION_FIELDS = ("ETag", "generation", "etag", "mtime")  # S3, GCS, Azure, and any other
DATABASE_URL = re.compile(
    r"(jdbc:\w+|sqlite|postgres(ql)?|mysql|mariadb|mssql|oracle|duckdb|snowflake|redshift|trino"
    r"|bigquery|clickhouse|hive)(\+\w+)?://"
)
CREATE_PAUSES = (0.1, 0.4, 1.5)  # seconds


@dataclass(frozen=True)
class Storage:
    """Turns a user's text into a path that carries the job's credentials."""

    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    cloud: str | None = None
    """The only one that the options are for, if they come from a connection."""

    def path(self, text: str | os.PathLike[str] | UPath) -> UPath:
        text = str(text).removeprefix("file://")
        if not text.strip():
            raise InputError("A path is empty.")
        if "://" not in text:
            return UPath(os.path.realpath(os.path.expanduser(text)), protocol="")
        if database := DATABASE_URL.match(text):
            raise InputError(
                f"{database[0]} names a database, not a file. An operator reads a query, given "
                "sql and sql_conn_id."
            )
        if re.match(r"\w+://[^/]*:[^/]*@", text):
            raise InputError("A path holds a password. Pass credentials by a connection instead.")
        if self.cloud and CLOUDS.get(text.partition("://")[0]) != self.cloud:
            raise InputError(f"The storage connection is for {self.cloud}, and not for {text}.")
        try:
            # A cached listing would hide the files of other writers.
            path: UPath = UPath(text.rstrip("/"), **{**self.options, "use_listings_cache": False})
            path.fs  # noqa: B018
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot open {quoted(text)}: {_advice(text, error)}") from error
        return path

    def read_text(self, text: str) -> str:
        path = self.path(text)
        if not is_file(path):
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


def _advice(text: str, error: Exception) -> str:
    extra = CLOUDS.get(text.partition("://")[0]) if isinstance(error, ImportError) else None
    return f"install ftops with its extra `{extra}`." if extra else f"{str(error).rstrip('.')}."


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


def _info(path: UPath) -> Mapping[str, Any] | None:
    """None only where storage says that nothing is there. fsspec's `exists` hides every error."""
    try:
        info: Mapping[str, Any] = path.fs.info(path.path)
    except FileNotFoundError, NotADirectoryError:
        return None
    return info


def exists(path: UPath) -> bool:
    return _info(path) is not None


def is_dir(path: UPath) -> bool:
    if is_local(path):  # fsspec calls a link to a folder a link.
        return exists(path) and S_ISDIR(os.stat(path.path).st_mode)
    return (info := _info(path)) is not None and info["type"] == "directory"


def is_file(path: UPath) -> bool:
    info = _info(path)
    return info is not None and not (
        is_dir(path) if is_local(path) else info["type"] == "directory"
    )


def stat(path: UPath) -> File:
    if is_local(path):
        found = os.stat(path.path)
        return File(path, found.st_size, str(found.st_mtime))
    return listed_file(path, path.fs.info(path.path))


def listed_file(path: UPath, info: Mapping[str, Any]) -> File:
    return File(path, info["size"], str(next(filter(None, map(info.get, VERSION_FIELDS)), "")))


def children(folder: UPath) -> list[str]:
    try:
        names = folder.fs.ls(folder.path, detail=False)
    except FileNotFoundError:
        return []
    return sorted(name.rstrip("/").rpartition("/")[2] for name in names if not name.endswith("/"))


def read_range(path: UPath, start: int, end: int) -> bytes:
    return bytes(path.fs.cat_file(path.path, start=start, end=end)) if end > start else b""


def remove(path: UPath) -> None:
    """Delete a file or folder if it is there. Unlike fsspec's `rm`, it expands no wildcard."""
    for name in path.fs.find(path.path):
        path.fs.rm_file(name)


def create_once(path: UPath, content: bytes) -> bool:
    """Write a file unless it exists, atomically. `content` must be unique to this writer."""
    pauses = iter(CREATE_PAUSES)
    while True:
        try:
            if is_local(path):
                _write_through_draft(path, content, os.link)
            else:
                path.fs.pipe_file(path.path, content, mode="create")
        except OSError as error:
            # After a lost reply, the client's own retry tells the winner that the file exists.
            if exists(path):
                return path.read_bytes() == content
            # S3 answers 409 while another writer's create is under way, which may yet fail.
            passing = not is_local(path) and not isinstance(error, PermissionError)
            if not passing or (pause := next(pauses, None)) is None:
                raise
            time.sleep(pause)
        else:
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


class DurableFolder(Folder):
    def write(self, name: str, content: bytes) -> None:
        write_durably(self.path / name, content)

    def discard(self) -> None:
        remove(self.path)
        if is_local(self.path):
            self.path.rmdir()
