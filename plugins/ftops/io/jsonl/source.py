"""Opening JSON lines: finding their keys, and the type of each."""

from __future__ import annotations

import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any

from upath import UPath

from ftops.artifacts.paths import Folder
from ftops.columns.fields import Field
from ftops.columns.schema import Schema
from ftops.engines.base import Each
from ftops.engines.table import Context
from ftops.errors import InputError, quoted, repeated
from ftops.io import parts
from ftops.io.jsonl.guess import parsed_by_guess
from ftops.io.jsonl.reader import JsonReader, identity, may_be_rounded, parsed_object
from ftops.io.parts import Part, Segment
from ftops.io.source import PartOrigin, Scan, Source, Style
from ftops.libs import pl
from ftops.limits import DENSE_COLUMNS

SUFFIX = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)


def looks_like_json_lines(name: str, head: bytes) -> bool:
    first = head.partition(b"\n")[0].decode(errors="replace")
    return bool(SUFFIX.search(name)) or parsed_object(first) is not None


def open_json_lines(files: list[Segment], sample: bool, context: Context) -> Source:
    assert context.scratch
    size = parts.part_bytes(sum(file.weight for file in files)) // 2
    pieces = [own for file in files for own in parts.even_pieces(file, size)]
    cut = parts.group(parts.spread(pieces, 4) if sample else pieces, size)
    found: dict[str, list[Any]] = {}
    surveys = context.engine.each("open", partial(_survey, context.scratch), cut)
    for name, dtype in (pair for own, _ in surveys for pair in own.items()):
        found.setdefault(name, []).append(dtype)
    if not 0 < len(found) <= DENSE_COLUMNS:
        raise InputError(f"{files[0].shown} must have from 1 to {DENSE_COLUMNS:,} keys.")
    keys = _keys_in_order(cut, [set(own) for own, _ in surveys], context.engine.each)
    spellings = _by_column(keys, cut, context.engine.each)
    types = pl.Schema(
        (own[0], _common(own[0], [dtype for key in own for dtype in found[key]], files[0].shown))
        for own in spellings
    )
    of_keys = pl.Schema((key, types[own[0]]) for own in spellings for key in own)
    schema = Schema.named([Field.of(name, dtype) for name, dtype in types.items()])
    arrow = pl.DataFrame(schema=types).to_arrow().schema
    style = Style("parquet", spellings=tuple(types), arrow_schema=arrow)
    parsed = {
        identity(part): path
        for part, (own, path) in zip(cut, surveys, strict=True)
        if path and all(dtype in (of_keys[name], pl.Null) for name, dtype in own.items())
    }
    return Source(JsonReader(of_keys, parsed, spellings), schema, cut, style)


def _survey(scratch: Folder, part: Part) -> tuple[dict[str, Any], UPath | None]:
    """The part's types and, if it has been parsed to find them, a file of its rows."""
    frame = parsed_by_guess(b"".join(map(parts.read_lines, part.segments)))
    if frame is None or any(map(may_be_rounded, frame)):
        return _types(part), None
    with scratch.create(name := f"json-{part.number:06}.arrow") as file:
        frame.write_ipc(file)
    return dict(frame.schema), scratch.path / name


def _types(part: Part) -> dict[str, Any]:
    """From every line, as a key or a fraction may first come in the last."""
    reader, nothing = JsonReader(), Schema(())
    batch = reader.read(PartOrigin(reader, nothing, Scan(nothing, set_aside=True), part))
    return {name: cells.dtype for name, cells in batch.columns.items()}


def _keys_in_order(cut: list[Part], keys: list[set[str]], each: Each) -> list[str]:
    """As they first come, which is not how Polars gives them. `keys` are those of each part."""
    seen, news = set[str](), []
    for part, own in zip(cut, keys, strict=True):
        if new := own - seen:
            news.append((part, new))
            seen |= new
    return [key for own in each("open", lambda pair: _first_keys(*pair), news) for key in own]


def _by_column(keys: list[str], cut: list[Part], each: Each) -> list[list[str]]:
    """Keys that differ only in letter case are one column, unless some file has both."""
    if len(set(map(str.casefold, keys))) == len(keys):
        return [[key] for key in keys]
    pieces = [Part(0, (own,)) for part in cut for own in part.segments]
    of_files = defaultdict[str, set[str]](set)
    for piece, own in zip(pieces, each("open", _types, pieces), strict=True):
        of_files[piece.segments[0].shown].update(own)
    apart = {key for own in of_files.values() for key in repeated(map(str.casefold, own))}
    columns = defaultdict[str, list[str]](list)
    for key in keys:
        columns[key if key.casefold() in apart else key.casefold()].append(key)
    return list(columns.values())


def _first_keys(part: Part, wanted: set[str]) -> list[str]:
    found: dict[str, None] = {}
    for line in (own for piece in part.segments for own in BytesIO(parts.read_lines(piece))):
        record = parsed_object(line.decode(errors="replace")) or {}
        found |= dict.fromkeys(key for key in record if key in wanted)
        if len(found) == len(wanted):
            break
    return [*found, *sorted(wanted - found.keys())]


def _common(name: str, dtypes: list[Any], shown: str) -> Any:
    kinds = {"number" if own.is_numeric() else own.base_type() for own in dtypes if own != pl.Null}
    with suppress(pl.exceptions.PolarsError):
        if pl.String in kinds:  # Any value can be given as its text.
            return pl.String
        if len(kinds) <= 1:
            frames = (pl.DataFrame(schema={name: own}) for own in dtypes)
            return _writable(pl.concat(frames, how="vertical_relaxed").dtypes[0])
    raise InputError(f"In {shown}, the key {quoted(name)} has values of different kinds.")


def _writable(dtype: Any) -> Any:
    """Text stands in for what Parquet cannot hold."""
    if isinstance(dtype, pl.List):
        return pl.List(_writable(dtype.inner))
    if isinstance(dtype, pl.Struct) and dtype.fields:
        return pl.Struct({own.name: _writable(own.dtype) for own in dtype.fields})
    return pl.String if dtype in (pl.Int128, pl.UInt128, pl.Struct) else dtype
