"""Reading JSON lines: with Polars where it is provably right, else line by line."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import reduce
from typing import Any

from upath import UPath

from ftops.artifacts.lineage import digest
from ftops.columns.batch import Batch
from ftops.columns.schema import Schema
from ftops.errors import InputError, quoted
from ftops.io.jsonl.guess import SURROGATE
from ftops.io.lines import LineReader, without_rows
from ftops.io.parts import Part
from ftops.io.source import PartOrigin
from ftops.libs import np, pl

SURROGATE_PAIR = r"\\u[dD][89abAB]..\\u[dD][c-fC-F].."
KINDS = {bool: "a boolean", int: "a number", float: "a number", list: "a list", dict: "an object"}


def parsed_object(line: str) -> dict[str, Any] | None:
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
    parsed: Mapping[str, UPath] = field(default_factory=dict)
    """By `identity`, the parts whose rows were kept while the types were found."""
    spellings: Sequence[Sequence[str]] = ()
    """For each column, its keys. Files may differ in their letter case."""

    def read(self, origin: PartOrigin) -> Batch:
        if not (path := self.parsed.get(identity(origin.part))):
            return super().read(origin)
        frame = pl.read_ipc(path.read_bytes())
        schema, absent = origin.scan.schema, pl.Series([None]).clear(frame.height)
        cells = {k: frame.get_column(k, default=absent).cast(own) for k, own in self.types.items()}
        return Batch(schema, self._columns(cells, schema), np.arange(frame.height), origin.ledger())

    def _columns(self, cells: dict[str, pl.Series], schema: Schema) -> dict[str, pl.Series]:
        def merged(first: pl.Series, other: pl.Series) -> pl.Series:
            return first.zip_with(first.is_not_null(), other)

        if self.types is None:
            return cells
        pairs = zip(schema.names, self.spellings, strict=True)
        return {name: reduce(merged, (cells[key] for key in keys)) for name, keys in pairs}

    def parse(self, lines: Batch) -> Batch:
        assert lines.lines is not None
        escaped = lines.lines.filter(lines.lines.str.contains(SURROGATE))
        unpaired = escaped.str.replace_all(SURROGATE_PAIR, "").str.contains(SURROGATE).any()
        is_usual = lines.lines.str.starts_with("{").all() and not unpaired
        frame = self._frame(lines.lines) if is_usual else None
        if frame is None or any(map(may_be_rounded, frame)):
            lines, frame = self._parse_strictly(lines)
        return replace(lines, columns=self._columns(frame.to_dict(), lines.schema), lines=None)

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
        objects = [parsed_object(line) for line in lines.lines]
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


def may_be_rounded(cells: pl.Series) -> bool:
    if isinstance(cells.dtype, pl.List):
        return may_be_rounded(cells.explode(empty_as_null=False))
    if isinstance(cells.dtype, pl.Struct):
        return any(map(may_be_rounded, cells.struct.unnest()))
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


def identity(part: Part) -> str:
    """Its number may change, as among several inputs."""
    return digest([(str(own.file.path), own.start, own.end) for own in part.segments])
