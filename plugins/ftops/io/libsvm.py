"""libsvm: `label index:value …`, with comments and `qid:` kept."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import IO

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.manifest import Dataset
from ftops.columns.batch import Batch
from ftops.columns.fields import Field, Vector
from ftops.columns.schema import INDICES, LABEL, TARGET, Column, Schema
from ftops.columns.values import NO_TARGET, as_text, to_numbers, unusable_ids, with_decimal_point
from ftops.columns.vectors import Vectors, entry_order, lists
from ftops.errors import InputError, quoted
from ftops.io.lines import LineReader, tokens, without_rows
from ftops.io.pieces import Pieces, write_rows
from ftops.io.sink import Sink, write_lines
from ftops.libs import np, pl

SCHEMA = Schema((Field(LABEL),), vector=Vector())
QID, COMMENT = "qid", "comment"  # These travel with a batch, unseen by its schema.
_LIBSVM_LINE = re.compile(rb"\s*[^\s#;]+(?:\s+qid:\S+)?((?:\s+[0-9]+:[^\s:,]+)*+)\s*(?:#.*)?")


def looks_like_libffm(head: bytes) -> bool:
    lines = [line for line in head.splitlines()[:100] if line.strip()]
    # Times of day are also three numbers, but of two digits each.
    triple = rb"\s+(?![0-9]{1,2}:[0-5][0-9]:[0-5][0-9](?:\s|$))[0-9]+:[0-9]+:[0-9.eE+-]+"
    return 2 * sum(bool(re.match(rb"\s*[+-]?[0-9.]+" + triple, line)) for line in lines) > len(
        lines
    )


def looks_like_libsvm(head: bytes) -> bool:
    lines = [line for line in head.splitlines()[:5000] if line.strip()[:1] not in (b"", b"#")]
    matches = [match for line in lines if (match := _LIBSVM_LINE.fullmatch(line))]
    return len(matches) * 2 >= len(lines) and any(match[1] for match in matches)


@dataclass(frozen=True)
class LibsvmReader(LineReader):
    comment = "#"

    def parse(self, lines: Batch) -> Batch:
        text, extras = lines.lines, {}
        assert text is not None
        if text.str.contains("#", literal=True).any():
            extras[COMMENT] = text.str.extract(r"\s(#.*)")
            text = text.str.replace(r"\s+#.*", "")
        if text.str.contains(r"\t|  ").any():
            text = text.str.replace_all(r"[ \t]+", " ")
        if text.str.contains(" qid:", literal=True).any():
            extras[QID] = text.str.extract(r"^\S+ (qid:\S+)")
            text = text.str.replace(r"^(\S+) qid:\S+", "${1}")

        words = text.str.split(" ")
        labels = words.list.first()
        pairs, rows = tokens(words.list.slice(1))
        keys, entries = pairs.str.splitn(":", 2).struct.unnest().get_columns()
        indices = keys.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
        malformed = np.flatnonzero((indices < 0) | (entries == "").fill_null(True).to_numpy())
        if len(malformed):
            reasons = [f"{quoted(pair)} is not index:value" for pair in pairs.gather(malformed)]
            return self.parse(without_rows(lines, rows[malformed], reasons))
        if len(unlabelled := np.flatnonzero(labels.str.contains(r"^[0-9]+:[^:]+$").to_numpy())):
            reasons = ["the row has no label"] * len(unlabelled)
            return self.parse(without_rows(lines, unlabelled, reasons))

        same_row = rows[1:] == rows[:-1]
        if (same_row & (indices[1:] <= indices[:-1])).any():
            order = entry_order(rows, indices)
            indices, entries = indices[order], entries.gather(order)
            if len(repeats := np.flatnonzero(same_row & (indices[1:] == indices[:-1]))):
                reasons = [f"index {index} appears twice" for index in indices[repeats]]
                return self.parse(without_rows(lines, rows[repeats], reasons))
        vectors = Vectors(np.bincount(rows, minlength=len(lines)), indices, entries)
        return replace(lines, columns={LABEL: labels, **extras}, vector_column=vectors)


@dataclass(frozen=True)
class LibsvmSink(Sink):
    """Of columns, the first is the label, and the others keep their numbers as indices."""

    format = "libsvm"

    @property
    def suffix(self) -> str:
        return ".libsvm"

    @property
    def may_reject(self) -> bool:
        return not self.schema.sparse

    def convert(self, batch: Batch) -> Batch:
        if self.schema.indexed:
            return _with_number_targets(batch)
        batch = batch if self.schema.sparse else _as_vectors(batch)
        if batch.lines is not None or (entries := batch.vectors.entries) is None:
            return batch
        if entries.dtype == pl.String:
            entries = entries.filter(entries.str.contains(r"^[^0-9+.-]").fill_null(True))
        numbers, words = to_numbers(entries)
        gaps = numbers.fill_nan(None).null_count() - (0 if words is None else int(words.sum()))
        return replace(batch, ledger=batch.ledger.counting(libsvm_gaps=gaps))

    def write(self, batch: Batch, file: IO[bytes]) -> None:
        if not self.schema.indexed:
            write_lines(libsvm_lines(batch), file)
        elif len(batch):
            _write_instances(batch, file)

    def places(self, columns: Iterable[Column]) -> dict[Column, int]:
        named = {name: at for at, name in enumerate(self.schema.features)}
        return {
            c: c if isinstance(c, int) else named[c]
            for c in columns
            if c in named or self.schema.sparse
        }

    def dataset(self, rows: int, lineage: Lineage) -> Dataset:
        changes = {"row_labels": [], "width": self.schema.span.stop + self.schema.indexed}
        return super().dataset(rows, lineage).model_copy(update=changes)


def _with_number_targets(batch: Batch) -> Batch:
    batch = batch.reject(unusable_ids(batch.cells(TARGET)), lambda _: (TARGET, NO_TARGET))
    cells, field = batch.cells(TARGET), batch.schema.field(TARGET)
    numbers = to_numbers(cells, field)[0]
    for odd in cells.filter(~numbers.is_finite().fill_null(False)).head(1):
        raise InputError(
            f"libsvm needs a number as its target, and one is {quoted(odd)}. Pass positive_label "
            'to say which target is 1, or output_format="parquet".'
        )
    text = as_text(with_decimal_point(cells, field)).str.strip_chars()
    is_word = text.cast(pl.Float64, strict=False).is_null()  # such as true
    return batch.with_cells(
        {TARGET: as_text(numbers.cast(pl.Int8, strict=False)).zip_with(is_word, text)}
    )


def _write_instances(batch: Batch, file: IO[bytes]) -> None:
    """Most entries are ones, whose text is made once for each index."""
    vectors, codes = batch.vectors, batch.vectors.codes
    assert vectors.items is not None
    heads = " " + (vectors.items + 1).cast(pl.String) + ":"
    items = Pieces.of_text(heads + "1")
    if vectors.entries is not None:
        values = vectors.floats
        if len(at := np.flatnonzero(values.to_numpy() != 1)):
            items += Pieces.of_text(heads.gather(codes[at]) + as_text(values.gather(at)))
            codes = codes.copy()
            codes[at] = len(heads) + np.arange(len(at))
    write_rows(batch.cells(TARGET), items, codes, vectors.lengths, file)


def _as_vectors(batch: Batch) -> Batch:
    def text(column: str) -> pl.Series:
        cells = with_decimal_point(batch.cells(column), batch.schema.field(column))
        return as_text(cells).str.strip_chars()

    label, *columns = batch.schema.features
    unfit = text(label).str.contains(r"^$|^#|\s").fill_null(True).to_numpy()
    batch = batch.reject(unfit, lambda _: (label, "a libsvm label cannot be empty or hold a space"))
    batch, values = batch.numbers(columns)
    row, at = np.nonzero(values.T)
    # Each value keeps the text that it has in dense output.
    texts = pl.concat([pl.Series([], dtype=pl.String), *map(text, columns)])
    entries = texts.gather(at * len(batch) + row)
    entries = entries.str.replace("(?i)^true$", "1")
    entries = entries.scatter(np.flatnonzero(np.isnan(values[at, row])), None)
    vectors = Vectors(np.bincount(row, minlength=len(batch)), at + 1, entries)
    return Batch(SCHEMA, {LABEL: text(label)}, batch.records, batch.ledger, vectors)


def libsvm_lines(batch: Batch) -> pl.Series:
    if batch.lines is not None:
        return batch.lines
    vectors = batch.vectors
    entries = pl.DataFrame({"index": vectors.indices, "value": as_text(vectors.values)})
    pairs = entries.select(pl.format("{}:{}", "index", pl.col("value").fill_null("NaN")))
    joined = lists(pairs.to_series(), vectors.lengths).list.join(" ").replace("", None)
    columns = {**batch.columns, INDICES: joined}
    order = [name for name in (LABEL, QID, INDICES, COMMENT) if name in columns]
    return (
        pl.DataFrame(columns)
        .select(pl.concat_str(order, separator=" ", ignore_nulls=True))
        .to_series()
    )
