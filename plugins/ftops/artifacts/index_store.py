"""Immutable, numbered versions of one feature index, safe under any number of writers.

    versions/00000007.json   created atomically; lists the files that make up version 7
    names/<writer>-00000.parquet   written first, under a name that no other writer uses
    fits/<writer>/model.json       likewise: fitted steps that come before the index
    marks/00000007           written after version 7, to show that it existed
    counts/, uses/           see `run_counts` and `last_uses`

There is no lock, so a killed writer blocks nobody: at worst it leaves unlisted name files.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, ValidationError
from upath import UPath

from ftops.artifacts import names as name_files
from ftops.artifacts.model_file import check_format_version
from ftops.artifacts.names import NameList, NameWriter
from ftops.artifacts.paths import (
    ATOMIC_CREATE_PROTOCOLS,
    DurableFolder,
    children,
    create_once,
    exists,
    is_file,
    write_durably,
)
from ftops.errors import InputError

FORMAT_VERSION = 2
FOLDERS = ("versions", "names", "fits", "marks", "counts", "uses", "mapping")
SNAPSHOT_AFTER = 16  # small files
INHERITED = {"config", "origin", "growth", "fits", "compaction"}


class Compaction(BaseModel):
    model_config = ConfigDict(defer_build=True)

    source: str
    unused_days: int
    dropped: int
    mapping: str


class Version(BaseModel):
    model_config = ConfigDict(defer_build=True)

    ftops_index: int = FORMAT_VERSION
    number: int
    parent: int | None
    writer: str
    run: str
    created: str
    size: int
    added: int
    config: dict[str, Any]
    files: list[list[Any]]
    origin: str = ""
    """The same in all versions of one numbering."""
    growth: tuple[str, ...] = ()
    """That of the index which seeded the store."""
    fits: dict[str, list[str]] = {}
    """By folder, the keys of its stages."""
    compaction: Compaction | None = None
    """How the store came to be, if from another."""


def split_pin(text: str) -> tuple[str, int | None]:
    """`store@7` as the store and 7."""
    pinned = re.fullmatch(r"(.+?)/*@([0-9]+)", text)
    return (pinned[1], int(pinned[2])) if pinned else (text, None)


class IndexStore:
    def __init__(self, path: UPath) -> None:
        self.path = path

    def check_writable(self) -> None:
        if self.path.protocol not in ATOMIC_CREATE_PROTOCOLS:
            raise InputError(
                f"{self.path} cannot hold an index store: ftops knows of no atomic create on "
                f"{self.path.protocol}. Use a disk, S3, GCS or Azure Blob."
            )
        if is_file(self.path) or set(children(self.path)) - {*FOLDERS, ".DS_Store"}:
            raise InputError(f"{self.path} holds other files. An index store needs its own folder.")

    def numbers(self) -> list[int]:
        if is_file(self.path):
            return []
        listed = children(self.path / "versions")
        return [int(name[:8]) for name in listed if re.fullmatch(r"[0-9]{8}\.json", name)]

    def is_one(self) -> bool:
        """Whether the path is a store, even one that has lost its versions."""
        return bool(self.numbers()) or (not is_file(self.path) and exists(self.path / "marks"))

    def newest(self) -> Version | None:
        number = max(self.numbers(), default=0)
        while exists(self._mark_path(number + 1)):
            number += 1  # It was published after the listing, or else it is lost.
            if not exists(self._version_path(number)):
                raise InputError(
                    f"The index store {self.path} has lost {self._version_path(number).name}, so "
                    "it could give out numbers twice. Restore that file from a backup."
                )
        return self.version(number) if number else None

    def mark(self, version: Version) -> None:
        """To be called before a version's numbers are used."""
        if not exists(path := self._mark_path(version.number)):
            write_durably(path, b"")

    def open(self, pin: int | None) -> Version:
        """The pinned version, or else the newest."""
        version = self.newest() if pin is None else self.version(pin)
        if version is None:
            raise InputError(f"There is no index store at {self.path}. Only an extend creates one.")
        return version

    def version(self, number: int) -> Version:
        path = self._version_path(number)
        try:
            fields = json.loads(path.read_bytes())
            check_format_version(fields["ftops_index"], FORMAT_VERSION, path)
            if (version := Version.model_validate(fields)).number != number:
                raise KeyError(number)
            return version
        except FileNotFoundError, NotADirectoryError:
            raise InputError(f"The index store {self.path} has no version {number}.") from None
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, ValidationError) as error:
            raise InputError(f"{path} is damaged. Restore it from a backup.") from error

    def names(self, version: Version | None) -> NameList:
        return NameList.of_entries(self.path / "names", version.files if version else ())

    def writer(self) -> NameWriter:
        return NameWriter(self.path / "names", write_durably, uuid4().hex)

    def new_folder(self, kind: str) -> DurableFolder:
        """For files that count only once a version names their folder."""
        path = self.path / kind / uuid4().hex
        return DurableFolder(path, path)

    def publish(
        self, parent: Version | None, names: NameList, run: str, changes: Mapping[str, Any]
    ) -> Version | None:
        """Publish the version after `parent`, or return None if another writer just has.

        `names` start with the parent's, and the rest were written by one of this store's writers.
        """
        earlier, merged = self.names(parent), self._merged(names)
        kept = parent.model_dump(include=INHERITED) if parent else {}
        version = Version(
            **{**kept, **changes},
            number=parent.number + 1 if parent else 1,
            parent=parent.number if parent else None,
            writer=uuid4().hex,
            run=run,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            size=len(names),
            added=len(names) - len(earlier),
            files=merged.entries(),
        )
        won = create_once(self._version_path(version.number), version.model_dump_json().encode())
        self.discard(names + merged, earlier + merged if won else earlier)
        return version if won else None

    def discard(self, written: NameList, needed: NameList) -> None:
        for path in written.paths() - needed.paths():
            path.unlink(missing_ok=True)

    def _merged(self, names: NameList) -> NameList:
        """Merge small files at the end, so that opening a version does not slow with age.

        Old versions keep their files. So a file is only merged into one of four times its size,
        which leaves a store with a few copies of each name, however old it gets.
        """
        for at in range(len(names.files) - SNAPSHOT_AFTER):
            tail = NameList(names.files[at:])
            if len(tail) < name_files.CHUNK_NAMES and 4 * tail.files[0].count <= len(tail):
                return NameList(names.files[:at]) + tail.copied(self.writer())
        return names

    def _mark_path(self, number: int) -> UPath:
        return self.path / "marks" / f"{number:08}"

    def _version_path(self, number: int) -> UPath:
        return self.path / "versions" / f"{number:08}.json"
