"""All-or-nothing outputs: a job writes to a staging area and publishes it in one step."""

from __future__ import annotations

import ctypes
import fcntl
import glob
import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from upath import UPath

from ftops.artifacts.listing import glob_root, walk
from ftops.artifacts.manifest import ATTEMPT, DEEPEST_DATASET, MANIFEST, read_manifest
from ftops.artifacts.model_file import is_model
from ftops.artifacts.paths import (
    Folder,
    children,
    create_once,
    exists,
    is_dir,
    is_file,
    is_local,
    remove,
)
from ftops.artifacts.writers import Writer
from ftops.errors import InputError

COMMITS = "_commits"
MODEL_FILES = re.compile(r"model\.json|(names|array)-[0-9-]+\.(parquet|hashes|summary)")
ANYONE = Writer()
DESKTOP_LITTER = (".DS_Store", "Thumbs.db")


class Output(ABC):
    files: Folder
    """Where the job writes what it will publish."""
    scratch: Folder
    """Working files, visible to every worker and deleted with the attempt."""
    final: UPath
    """Where `files` is found once published."""

    def open(self) -> None:
        """Create whatever `close` deletes."""
        return

    @abstractmethod
    def publish(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


@contextmanager
def staged(target: UPath, writer: Writer = ANYONE) -> Iterator[Output]:
    output = (DiskOutput if is_local(target) else ObjectOutput)(target, writer)
    try:
        output.open()
        yield output
    finally:
        output.close()


def _refuse(target: UPath, stranger: str) -> InputError:
    return InputError(
        f"{target} holds {stranger}, which ftops did not write. "
        "Choose another output folder, or empty this one."
    )


def _check_replaceable(target: UPath, writer: Writer) -> None:
    if is_file(target):
        raise InputError(f"{target} is a file. The output must be a folder.")
    if all(MODEL_FILES.fullmatch(name) for name in children(target)) and is_model(target):
        return
    manifest = read_manifest(target)
    writer.check_may_replace(target, manifest)
    ours = {MANIFEST, *manifest.files} if manifest else ()
    for name in walk(target) if manifest else children(target):
        if name not in ours and os.path.basename(name) not in DESKTOP_LITTER:
            raise _refuse(target, name)


class DiskOutput(Output):
    """Stages beside the target and swaps the two folders."""

    def __init__(self, target: UPath, writer: Writer) -> None:
        self.final, self._writer = target, writer
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError) as error:
            if is_dir(target.parent):  # Python says that it exists when it could not look.
                raise
            raise InputError(f"Cannot create {target}: {error.strerror}.") from error
        if os.path.ismount(target.path):
            raise InputError(f"{target} is a mount point. Write to a folder inside it.")
        self._prefix = target.with_name(f".{target.name}.ftops-")
        self._attempt = target.with_name(self._prefix.name + uuid4().hex[:12])
        self._guard = self._prefix.path + "lock"
        self._alive: int | None = None

    def open(self) -> None:
        with _exclusive(self._guard):
            for other in glob.glob(glob.escape(self._prefix.path) + "?" * 12):
                self._sweep(other)
            _check_replaceable(self.final, self._writer)
            self._attempt.mkdir()
            # The system drops this lock when the process dies, which marks the attempt abandoned.
            self._alive = os.open((self._attempt / "lock").path, os.O_CREAT | os.O_RDWR)
            fcntl.flock(self._alive, fcntl.LOCK_EX)
        root = Folder(self._attempt, self._attempt / "scratch")
        self.scratch, self.files = root.child("scratch"), root.child("files")

    def _sweep(self, attempt: str) -> None:
        with suppress(OSError), open(os.path.join(attempt, "lock"), "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._discard(attempt)

    def _discard(self, attempt: str) -> None:
        previous = os.path.join(attempt, "previous")
        if os.path.isdir(previous) and not exists(self.final):
            os.rename(previous, self.final.path)
        shutil.rmtree(attempt, ignore_errors=True)

    def publish(self) -> None:
        new, target = self.files.path.path, self.final.path
        with _exclusive(self._guard):
            _check_replaceable(self.final, self._writer)
            if not exists(self.final):
                os.rename(new, target)
            elif not _exchange(new, target):
                os.rename(target, (self._attempt / "previous").path)
                os.rename(new, target)

    def close(self) -> None:
        self._discard(self._attempt.path)
        if self._alive is not None:
            os.close(self._alive)


@contextmanager
def _exclusive(path: str) -> Iterator[None]:
    """Hold a lock file that exists only while it is held."""
    while True:
        with open(path, "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.fstat(lock.fileno()).st_nlink:  # Else the last holder deleted it as we waited.
                try:
                    yield
                finally:
                    os.unlink(path)
                return


def _exchange(first: str, second: str) -> bool:
    """Swap two folders atomically, where the system can: Linux, on most file systems."""
    current_folder, exchange = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and not rename(
        current_folder, os.fsencode(first), current_folder, os.fsencode(second), exchange
    )


class ObjectOutput(Output):
    """With no rename to rely on, each attempt has its own folder and a commit file names one.

    An attempt can only commit the generation that followed the newest when it began. So once a
    generation is committed, every other attempt up to it is dead and safe to delete.
    """

    def __init__(self, target: UPath, writer: Writer) -> None:
        self._target, self._writer = target, writer
        for name in children(target):
            if name != COMMITS and not ATTEMPT.fullmatch(name):
                raise _refuse(target, name)
        # In this order, a commit between the two is either checked or wins the generation.
        self._generation = max(_generations(target), default=0) + 1
        if (earlier := _committed(target)) and exists(earlier):
            _check_replaceable(earlier, writer)
        self._commit = target / COMMITS / f"{self._generation:08}.json"
        self._may_be_live = False
        self.final = target / f"run-{self._generation}-{uuid4().hex[:12]}"
        self.files = Folder(self.final, self.final)
        self.scratch = Folder(
            self.final.with_name(self.final.name[:-12] + uuid4().hex[:12]), target
        )

    def publish(self) -> None:
        self._may_be_live = True  # An error here leaves it unknown whether the commit landed.
        if not create_once(self._commit, json.dumps({"run": self.final.name}).encode()):
            self._may_be_live = False
            winner = read_manifest(published(self._target))
            self._writer.check_may_replace(self._target, winner)
            raise OSError(f"Another run published {self._target} first. Run again to replace it.")
        if max(_generations(self._target)) > self._generation:
            raise OSError(f"Another run has replaced {self._target} already. Run again.")
        with suppress(OSError):
            for name in children(self._target):
                attempt = ATTEMPT.fullmatch(name)
                if attempt and int(attempt[1]) <= self._generation and name != self.final.name:
                    remove(self._target / name)

    def close(self) -> None:
        with suppress(OSError):
            remove(self.scratch.path)
            if not self._may_be_live:
                remove(self.final)


def _generations(target: UPath) -> list[int]:
    """Old commit files may have expired, so their count says nothing."""
    names = children(target / COMMITS)
    return [int(name[:8]) for name in names if re.fullmatch(r"[0-9]{8}\.json", name)]


def _committed(target: UPath) -> UPath | None:
    if not (generations := _generations(target)):
        return None
    commit = target / COMMITS / f"{max(generations):08}.json"
    return target / str(json.loads(commit.read_bytes())["run"])


def check_committed(folder: UPath) -> None:
    """Refuse a folder of an attempt that another has replaced, or that never counted."""
    for attempt in (parent for parent in folder.parents if ATTEMPT.fullmatch(parent.name)):
        if (_committed(attempt.parent) or attempt) != attempt:
            raise InputError(
                f"{attempt} is not the run that {attempt.parent} holds now. Read that."
            )


def published(path: UPath) -> UPath:
    """Where `out` or `out/data` is to be found: on object storage, in the committed attempt."""
    if is_local(path) or any(ATTEMPT.fullmatch(name) for name in path.path.split("/")):
        return path
    denied = None
    for target in [path, *list(path.parents)[: DEEPEST_DATASET + 1]]:
        try:
            if attempt := _committed(target):
                return attempt.joinpath(*path.parts[len(target.parts) :])
        except PermissionError as error:  # Credentials may end at the input's own prefix.
            denied = error
    if not is_file(path) and any(ATTEMPT.fullmatch(name) for name in children(path)):
        raise denied or InputError(f"{path} is an ftops output that no run has finished.")
    if denied and not exists(glob_root(path)):
        raise denied
    return path


def save_folder(target: UPath, write: Callable[[Folder], None]) -> None:
    """Publish a model on its own, replacing only an earlier one."""
    if read_manifest(published(target)):
        raise InputError(f"{target} is the output of a job. Choose another folder for the model.")
    with staged(target) as output:
        write(output.files)
        output.publish()
