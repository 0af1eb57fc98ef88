"""JSON lines: an object a line, whose keys are the columns."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from io import BytesIO
from typing import Any

from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.schema import Schema
from ftops.engines.base import Each
from ftops.errors import InputError, quoted
from ftops.io import parts
from ftops.io.lines import LineReader, without_rows
from ftops.io.parts import Part, Segment
from ftops.io.source import PartOrigin, Scan, Source, Style
from ftops.libs import np, pl
from ftops.limits import DENSE_COLUMNS

SURROGATE, SURROGATE_PAIR = r"\\u[dD][89a-fA-F]", r"\\u[dD][89abAB]..\\u[dD][c-fC-F].."
SUFFIX = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)
KINDS = {bool: "a boolean", int: "a number", float: "a number", list: "a list", dict: "an object"}


def looks_like_json_lines(name: str, head: bytes) -> bool:
    first = head.partition(b"\n")[0].decode(errors="replace")
    return bool(SUFFIX.search(name)) or _object(first) is not None


def _object(line: str) -> dict[str, Any] | None:
    """Python and pandas write NaN, which JSON lacks."""
    with suppress(ValueError, RecursionError):
        found = json.loads(
            line,
            parse_constant=lambda word: None if word == "NaN" else word,
            # Of a key that is there twice, Polars takes the first value.
            object_pairs_hook=lambda pairs: dict(pairs) | dict(reversed(pairs)),
        )
        return found if isinstance(found, dict) else None
    return None


@dataclass(frozen=True)
class JsonReader(LineReader):
    types: Any = None
    """None while they are being found: each part then gives its own, and no rows."""

    def parse(self, lines: Batch) -> Batch:
        assert lines.lines is not None
        escaped = lines.lines.filter(lines.lines.str.contains(SURROGATE))
        unpaired = escaped.str.replace_all(SURROGATE_PAIR, "").str.contains(SURROGATE).any()
        is_usual = lines.lines.str.starts_with("{").all() and not unpaired
        frame = self._frame(lines.lines) if is_usual else None
        if frame is None or any(map(_may_be_rounded, frame)):
            lines, frame = self._parse_strictly(lines)
        names = frame.columns if self.types is None else lines.schema.names
        return replace(lines, columns=dict(zip(names, frame, strict=True)), lines=None)

    def _frame(self, lines: pl.Series) -> pl.DataFrame | None:
        if not len(lines):
            return pl.DataFrame(schema=self.types)
        with suppress(pl.exceptions.PolarsError):
            data = lines.str.join("\n").cast(pl.Binary)[0]
            if self.types is None:
                return pl.scan_ndjson(data, infer_schema_length=None).clear().collect()
            frame = pl.read_ndjson(data, schema=self.types)
            return frame if frame.height == len(lines) or not frame.width else None
        return None

    def _parse_strictly(self, lines: Batch) -> tuple[Batch, pl.DataFrame]:
        assert lines.lines is not None
        objects = [_object(line) for line in lines.lines]
        reasons = list(map(self._fault, objects))
        bad = np.flatnonzero([own is not None for own in reasons])
        lines = without_rows(lines, bad, list(filter(None, reasons)))
        good = [own or {} for own, reason in zip(objects, reasons, strict=True) if not reason]
        if (frame := self._frame(pl.Series(list(map(json.dumps, good)), dtype=pl.String))) is None:
            raise _mixed(next(lines.ledger.origin.places()).file, good)
        return lines, frame

    def _fault(self, record: dict[str, Any] | None) -> str | None:
        if record is None:
            return "the line is not one JSON object"
        try:
            json.dumps(record, ensure_ascii=False, allow_nan=False).encode()
        except ValueError:
            return "the line has half of a character, or a number too large for a float"
        for key, value in record.items() if self.types else ():
            for number in _rounded(value, self.types[key]):
                return f"{quoted(key)} has fractions elsewhere, and {number} fits no float"
        return None


def _may_be_rounded(cells: pl.Series) -> bool:
    if isinstance(cells.dtype, pl.List):
        return _may_be_rounded(cells.explode(empty_as_null=False))
    if isinstance(cells.dtype, pl.Struct):
        return any(map(_may_be_rounded, cells.struct.unnest()))
    return cells.dtype.is_float() and bool((cells.abs() >= 2**53).any())


def _rounded(value: Any, dtype: Any) -> Iterator[int]:
    """The integers, at any depth, that this type would change."""
    if isinstance(value, list) and isinstance(dtype, pl.List):
        for item in value:
            yield from _rounded(item, dtype.inner)
    elif isinstance(value, dict) and isinstance(dtype, pl.Struct):
        for own in dtype.fields:
            yield from _rounded(value.get(own.name), own.dtype)
    elif isinstance(value, int) and dtype == pl.Float64 and float(Decimal(value)) != value:
        yield value


def _mixed(shown: str, objects: list[dict[str, Any]]) -> InputError:
    first: dict[str, str] = {}
    for key, value in (pair for own in objects for pair in own.items() if pair[1] is not None):
        kind = KINDS.get(type(value), "text")
        if first.setdefault(key, kind) != kind and {kind, first[key]} != {"text", "a number"}:
            return InputError(f"In {shown}, {quoted(key)} is {first[key]} and also {kind}.")
    return InputError(f"{shown} has a key whose values are of different kinds.")


def open_json_lines(files: list[Segment], sample: bool, each: Each) -> Source:
    size = parts.part_bytes(sum(file.weight for file in files)) // 2
    pieces = [own for file in files for own in parts.even_pieces(file, size)]
    cut = parts.group(parts.spread(pieces, 4) if sample else pieces, size)
    found: dict[str, list[Any]] = {}
    surveys = each("open", _types, cut)
    for name, dtype in (pair for own in surveys for pair in own.items()):
        found.setdefault(name, []).append(dtype)
    if not 0 < len(found) <= DENSE_COLUMNS:
        raise InputError(f"{files[0].shown} must have from 1 to {DENSE_COLUMNS:,} keys.")
    keys = _keys_in_order(cut, list(map(set, surveys)), each)
    types = pl.Schema({key: _common(key, found[key], files[0].shown) for key in keys})
    schema = Schema.named([Field.of(name, dtype) for name, dtype in types.items()])
    arrow = pl.DataFrame(schema=types).to_arrow().schema
    style = Style("parquet", spellings=tuple(types), arrow_schema=arrow)
    return Source(JsonReader(types), schema, cut, style)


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


def _first_keys(part: Part, wanted: set[str]) -> list[str]:
    found: dict[str, None] = {}
    for line in (own for piece in part.segments for own in BytesIO(parts.read_lines(piece))):
        record = _object(line.decode(errors="replace")) or {}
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
