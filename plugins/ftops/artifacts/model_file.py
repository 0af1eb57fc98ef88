"""Saved models: dataclasses as JSON, with long arrays and name lists as Parquet. No pickle."""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Callable
from dataclasses import fields, replace
from hashlib import blake2b
from itertools import count
from typing import Any, cast

from upath import UPath

from ftops.artifacts import format_1
from ftops.artifacts.names import NameList, parquet_bytes
from ftops.artifacts.paths import Folder, is_file
from ftops.artifacts.stored import Stored
from ftops.errors import InputError
from ftops.libs import np, pl

FORMAT_VERSION = 2
MODEL_FILE = "model.json"
LONGEST_INLINE_ARRAY = 5_000

_classes: dict[str, type] = {}
_tags: dict[type, str] = {}


def saved[T](tag: str) -> Callable[[type[T]], type[T]]:
    """Let a dataclass be part of a model. Its tag and field names are the file format."""

    def register(cls: type[T]) -> type[T]:
        _classes[tag], _tags[cls] = cls, tag
        return cls

    return register


def check_format_version(found: object, newest: int, path: UPath) -> None:
    if not isinstance(found, int) or found > newest:
        raise InputError(
            f"{path} has format version {found}, and this ftops reads up to {newest}. "
            "Upgrade ftops."
        )


def write_model(model: object, folder: Folder, copy: Callable[[NameList], NameList]) -> None:
    """Save a model. `copy` brings a name list into the folder."""
    array_numbers = count()

    def encode(value: Any) -> Any:
        if type(value) in _tags:
            state = {field.name: encode(getattr(value, field.name)) for field in fields(value)}
            return {"type": _tags[type(value)], **state}
        if isinstance(value, NameList):
            return {"type": "names", "files": copy(value).entries()}
        if isinstance(value, np.ndarray):
            head = {"type": "array", "dtype": value.dtype.name, "shape": value.shape}
            if value.size <= LONGEST_INLINE_ARRAY:
                return {**head, "values": encode(value.ravel().tolist())}
            return {**head, "values": encode(pl.Series(value.ravel()))}
        if isinstance(value, pl.Series):
            name = f"array-{next(array_numbers)}.parquet"
            content = parquet_bytes(value.to_frame("value"))
            folder.write(name, content)
            return {"type": "series", "file": name, "checksum": zlib.crc32(content)}
        if isinstance(value, tuple | list):
            return [encode(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "value": str(value)}
        return value

    body = encode(model)
    document = {"format_version": FORMAT_VERSION, "checksum": _checksum(body), "model": body}
    folder.write(MODEL_FILE, json.dumps(document, indent=1, ensure_ascii=False).encode())


def is_model(folder: UPath) -> bool:
    path = folder / MODEL_FILE
    return is_file(path) and b'"format_version"' in path.read_bytes()[:40]


def in_memory[T](model: T) -> T:
    """The model with its name lists read, so that it no longer needs their files."""
    value: Any = model
    if isinstance(value, NameList):
        value = value.in_memory()
    elif isinstance(value, tuple):
        value = tuple(map(in_memory, value))
    elif type(value) in _tags:
        value = replace(value, **{f.name: in_memory(getattr(value, f.name)) for f in fields(value)})
    return cast(T, value)


def read_model(folder: UPath) -> Any:
    path = folder / MODEL_FILE
    if not is_file(path):
        raise InputError(f"There is no ftops model at {folder}. Pass the `model` of a fit.")
    damaged = InputError(f"{path} is damaged. Restore it, or fit the model again.")
    try:
        document = json.loads(path.read_bytes())
        check_format_version(document["format_version"], FORMAT_VERSION, path)
        if document["checksum"] != _checksum(document["model"]):
            raise damaged
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise damaged from error

    def decode(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(decode(item) for item in value)
        if not isinstance(value, dict):
            return value
        tag = value["type"]
        state = {key: decode(item) for key, item in value.items() if key != "type"}
        if tag == "float":
            return float(state["value"])
        if tag == "names":
            return NameList.of_entries(folder, state["files"])
        if tag == "series":
            content = Stored(folder / state["file"], state["checksum"]).content()
            return pl.read_parquet(content).to_series()
        if tag == "array":
            return np.array(state["values"], state["dtype"]).reshape(state["shape"])
        if tag not in _classes:
            raise InputError(f'{path} has a "{tag}", which this ftops lacks. Upgrade ftops.')
        return _classes[tag](**state)

    body = document["model"]
    return decode(format_1.migrated(body) if document["format_version"] == 1 else body)


def _checksum(body: Any) -> int:
    return zlib.crc32(json.dumps(body, sort_keys=True).encode())


def fingerprint(model: object) -> str:
    """The same for equal models, in every release: a field at its default does not count."""
    state = blake2b(digest_size=8)

    def take(value: Any) -> None:
        if type(value) in _tags:
            for field in fields(value):
                own = getattr(value, field.name)
                if type(own) is not type(field.default) or own != field.default:
                    take((field.name, own))
        elif isinstance(value, NameList):
            take([file.names.checksum for file in value.files])
        elif isinstance(value, np.ndarray):
            state.update(np.ascontiguousarray(value + 0.0, "<f8").tobytes())  # -0.0 is 0.0.
        elif isinstance(value, tuple | list | pl.Series):
            state.update(b"[")
            for item in value:
                take(item)
            state.update(b"]")
        else:
            state.update(json.dumps(value).encode() + b",")

    take(model)
    return state.hexdigest()
