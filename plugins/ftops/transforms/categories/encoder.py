"""From a batch to the names of its features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

from ftops import limits
from ftops.artifacts.names import NameList
from ftops.columns.batch import Batch
from ftops.columns.fields import NUMERIC, Field
from ftops.columns.row_values import check_exact
from ftops.columns.schema import Column, Schema
from ftops.columns.spellings import Spellings
from ftops.columns.values import as_type, folded, trimmed, without
from ftops.columns.vectors import offsets_of
from ftops.core.reading import Reading
from ftops.engines.base import Each
from ftops.errors import InputError, TooLarge
from ftops.libs import Array, np, pl
from ftops.transforms.categories.angel import AngelEntries
from ftops.transforms.categories.coding import Codes, code_column, cross, distinct, split_cells
from ftops.transforms.categories.features import Feature, SourceColumn
from ftops.transforms.categories.keys import Keys
from ftops.transforms.categories.naming import GAP, Namer, joined, needs_escapes
from ftops.transforms.categories.trained_values import HashedValues, unusual_values

MOST_PART_FEATURES = 4_000_000  # from cells of several values
TOO_MANY = f"the row has more than {limits.FEATURES_PER_ROW:,} features"


@dataclass(frozen=True)
class Values:
    """A source's distinct values in one batch."""

    as_written: pl.Series
    cleaned: pl.Series
    """Null for what yields no feature."""
    codes: Codes
    skipped: int = 0
    """How many of the rows' values `skip_values` took."""


@dataclass(frozen=True)
class Encoder(Reading[Keys]):
    """A subclass says in `read` what goes on beside the names."""

    gives_ids: ClassVar[bool] = False
    """Whether numbers count within each feature."""
    takes_lists: ClassVar[bool] = False
    """Whether any column may come as lists, even if it had none in the fit."""
    names_gaps: ClassVar[bool] = False
    """Whether no value is a value of its own."""
    keeps_repeats: ClassVar[bool] = False
    """Whether a cell's values stay as they are listed. A value still counts once in a row."""

    features: tuple[Feature, ...]
    feature_names: tuple[str, ...]
    """Those of `features`, and any others that the index has had."""
    angel: AngelEntries | None = None
    hashed_values: tuple[tuple[SourceColumn, tuple[str, ...] | None], ...] = ()
    """See HashedValues."""
    is_folded: bool = False
    """Whether the index is known to spell every boolean and time in the usual way."""
    spellings: tuple[tuple[SourceColumn, Spellings], ...] = ()
    """Never saved: `matching` works them out."""

    @cached_property
    def namers(self) -> list[Namer]:
        return [Namer.among(feature, self.feature_names) for feature in self.features]

    @cached_property
    def sources(self) -> list[SourceColumn]:
        return list(dict.fromkeys(source for own in self.features for source in own.sources))

    @cached_property
    def columns(self) -> tuple[Column, ...]:  # type: ignore[override]
        return tuple(dict.fromkeys(source.column for source in self.sources))

    @property
    def categorical(self) -> Sequence[Column]:
        return [source.column for source in self.sources]

    @property
    def numeric_names(self) -> Sequence[str]:
        """Of the columns that have one index each."""
        return ()

    @property
    def reserved(self) -> Sequence[str]:
        """Names that are in the index whatever the data, besides those of buckets."""
        return self.numeric_names

    def watched_values(self, schema: Schema) -> list[str]:
        return [feature.name for feature in self.features]

    def typed_sources(self, schema: Schema) -> frozenset[SourceColumn]:
        fields = {source: source.field(schema) for source in self.sources}
        return frozenset(s for s, own in fields.items() if {own.holds, own.read_as} != {"text"})

    def matching(
        self, index: NameList, schema: Schema, each: Each, as_text: Set[SourceColumn] = frozenset()
    ) -> Self:
        """The encoder that finds this index's entries, however such data spells them."""
        typed = self.typed_sources(schema) - as_text
        usual = self.is_folded and not typed
        trained = {} if usual else unusual_values(index, self.namers, typed, each)
        is_folded = all(folded(own).equals(own) for own in trained.values())
        trained |= {source: pl.Series(values) for source, values in self.hashed_values if values}
        found = ((s, Spellings.of(own, schema.label(s.column))) for s, own in trained.items())
        return replace(self, spellings=tuple(found), is_folded=is_folded)

    def with_hashed(self, seen: Mapping[SourceColumn, HashedValues]) -> Self:
        known = {source: HashedValues.recorded(values) for source, values in self.hashed_values}
        both = (
            (s, known.get(s, HashedValues()) + seen.get(s, HashedValues())) for s in self.sources
        )
        kept = tuple((source, own.record()) for source, own in both if own.spelling_matters)
        return replace(self, hashed_values=kept)

    @cached_property
    def spellings_of(self) -> dict[SourceColumn, Spellings]:
        return dict(self.spellings)

    def check_hashable(self, source: SourceColumn, field: Field, is_text: bool) -> None:
        """Refuse cells that could only be matched against values too many to keep."""
        changed = is_text != (source.read_as == "text") and source.read_as not in NUMERIC
        if changed and not field.declared and (source, None) in self.hashed_values:
            raise InputError(
                f"The column {field.name} was hashed by its spelling, which its type changes. "
                f"Read it as {source.read_as}, as it was in training."
            )

    @property
    def swells(self) -> bool:
        return True

    def sizes(self, batch: Batch) -> Array:
        sizes = self._several_valued(self._values(batch)[0], len(batch))
        return np.minimum(sizes, limits.FEATURES_PER_ROW).astype(np.int64)

    def encode_in_place(self, batch: Batch) -> Keys:
        """For a step that gives a column for each feature."""
        for source in self.sources:
            if not source.splits and batch.schema.field(source.column).listed:
                raise unexpected_list(batch.schema.label(source.column))
        keys = self.encode(batch)
        replaced = (own.output for own in self.features if len(own.sources) == 1)
        return replace(keys, batch=keys.batch.without(replaced))

    def without_crowded(self, batch: Batch) -> Batch:
        sizes = self._several_valued(self._values(batch)[0], len(batch))
        return batch.reject(sizes > limits.FEATURES_PER_ROW, lambda _: (None, TOO_MANY))

    def encode(self, batch: Batch) -> Keys:
        values, escape = self._values(batch)
        sizes = self._several_valued(values, len(batch))
        if (sizes > limits.FEATURES_PER_ROW).any():
            return self.encode(self.without_crowded(batch))
        if batch.ledger.may_divide and sizes.sum() > MOST_PART_FEATURES:
            raise TooLarge

        named = [self._name(namer, values, escape) for namer in self.namers]
        names = pl.concat(
            [pl.Series(dtype=pl.String), *(names for names, _ in named)], rechunk=True
        )
        counts = uses = _counts(codes for _, codes in named)
        if self.keeps_repeats and any(codes.lengths is not None for _, codes in named):
            counts = _counts(_once(codes, names) for names, codes in named)
        is_key = names.is_not_null().to_numpy() & (uses > 0)
        keys = pl.DataFrame({"name": names, "count": counts}).filter(is_key)
        hashed = {s: HashedValues.of(own.cleaned) for s, own in values.items() if s.hashed}
        skipped = np.array([max(values[s].skipped for s in f.sources) for f in self.features], int)
        return Keys(batch, keys, [own.compact() for _, own in named], is_key, hashed, None, skipped)

    def _values(self, batch: Batch) -> tuple[dict[SourceColumn, Values], bool]:
        """Each source's values, and whether any needs escaping. Most work is done in one go."""
        if not self.sources:
            return {}, False
        cells = [batch.cells(source.column) for source in self.sources]
        fields = [source.field(batch.schema) for source in self.sources]
        coded = [code_column(*own) for own in zip(cells, fields, strict=True)]
        text = pl.concat([values for values, _ in coded], rechunk=True)
        splits = [source.splits for source in self.sources]
        if any(splits) and text.str.contains("|", literal=True).any():
            for at, (values, codes) in enumerate(coded):
                if (
                    splits[at]
                    and codes.lengths is None
                    and values.str.contains("|", literal=True).any()
                ):
                    coded[at] = split_cells(values, codes)
            text = pl.concat([values for values, _ in coded], rechunk=True)
        sizes = [codes.size for _, codes in coded]
        starts, is_simple = offsets_of(np.array(sizes)).tolist(), _needs_no_rule(text)
        plain = text if is_simple else trimmed(text)
        usual = plain if is_simple else folded(plain)
        pieces = zip(self.sources, fields, cells, pairwise(starts), strict=True)
        matched = [
            self._matched(source, field, own.dtype, plain[start:end], usual[start:end])
            for source, field, own, (start, end) in pieces
        ]
        cleaned, is_skipped = pl.concat(matched), np.zeros(len(text), bool)
        for skipped in {value for source in self.sources for value in source.skipped}:
            skips = np.repeat([skipped in source.skipped for source in self.sources], sizes)
            is_skipped |= (cleaned == skipped).fill_null(False).to_numpy() & skips
        cleaned = without(cleaned, pl.Series(is_skipped)) if is_skipped.any() else cleaned

        found = {}
        cleaned = cleaned.fill_null(GAP) if self.names_gaps else cleaned
        for source, start, (as_written, codes) in zip(self.sources, starts, coded, strict=False):
            own = cleaned.slice(start, codes.size)
            taken = is_skipped[start : start + codes.size]
            lost = np.count_nonzero(taken[codes.codes]) if taken.any() else 0
            codes = codes if self.keeps_repeats else _once(codes, own)
            found[source] = Values(as_written, own, codes, int(lost))
        return found, (not is_simple or bool(self.spellings)) and needs_escapes(cleaned)

    def _matched(
        self, source: SourceColumn, field: Field, dtype: Any, plain: pl.Series, usual: pl.Series
    ) -> pl.Series:
        """A source's values as the index spells them."""
        dtype = dtype.inner if isinstance(dtype, pl.List | pl.Array) else dtype
        values = found = as_type(usual, field, dtype)
        if (
            dtype == pl.Float64
            and source.read_as in ("text", "integer")
            and not field.from_format_1
        ):
            for value in values.filter(values.str.contains("^-?[0-9]{16,20}$")):
                check_exact(value, field.name)
        if source.hashed and not field.declared:
            self.check_hashable(source, field, dtype in (pl.String, pl.Null))
            found = plain.zip_with(((plain != usual) & (values == usual)).fill_null(False), values)
        if spellings := self.spellings_of.get(source):
            typed = dtype != pl.String or {field.holds, field.read_as} != {"text"}
            found = spellings.find(without(plain, values.is_null()), values, typed).fill_null(found)
        return found

    def _value_counts(self, values: Values) -> Array:
        """For each row. An entry from Angel can match what is otherwise no value."""
        valid = (values.as_written if self.angel else values.cleaned).is_not_null().to_numpy()
        codes = values.codes
        return np.bincount(codes.rows(), valid[codes.codes], len(codes.row_lengths()))

    def _several_valued(self, values: dict[SourceColumn, Values], rows: int) -> Array:
        """How many features each row gets from those that have a cell of several values."""
        several = {source for source, own in values.items() if own.codes.lengths is not None}
        features = [own for own in self.features if several.intersection(own.sources)]
        counts = {s: self._value_counts(values[s]) for own in features for s in own.sources}
        products = (np.prod([counts[s] for s in own.sources], axis=0) for own in features)
        return np.asarray(sum(products, np.zeros(rows)))

    def _name(
        self, namer: Namer, values: dict[SourceColumn, Values], escape: bool
    ) -> tuple[pl.Series, Codes]:
        """The name of each distinct combination of a feature's values, and each row's."""
        parts = [values[source] for source in namer.feature.sources]
        if len(parts) > 2 and any(part.codes.lengths is not None for part in parts):
            # Two long cells must not be crossed where a third is empty, or the row has no bound.
            whole = np.prod([self._value_counts(part) for part in parts], axis=0) > 0
            parts = [replace(part, codes=part.codes.of_rows(whole)) for part in parts]
        codes, picks = parts[0].codes, [np.arange(parts[0].codes.size)]
        for part in parts[1:]:
            codes, earlier, latest = cross(codes, part.codes)
            picks = [*(pick[earlier] for pick in picks), latest]

        def picked(series: Sequence[pl.Series]) -> Sequence[pl.Series]:
            pairs = zip(series, picks, strict=True)
            return [own.gather(pick) for own, pick in pairs] if len(parts) > 1 else series

        names = namer.names(picked([part.cleaned for part in parts]), escape)
        if self.angel:
            as_written = namer.prefix + joined(picked([part.as_written for part in parts]))
            names = self.angel.rename(names, as_written)
        return names, codes


def unexpected_list(label: str) -> InputError:
    return InputError(f"Each cell of {label} must hold one value, but this data has lists.")


def _needs_no_rule(values: pl.Series) -> bool:
    """Whether all are letters and digits alone, as most IDs are, and none is a boolean."""
    lengths = values.str.len_bytes()
    short = values.filter(lengths <= len("false")).str.to_lowercase()
    if short.is_in(["", "true", "false"]).any():
        return False
    return bool(values.str.join("").cast(pl.Binary).item().isalnum())


def _once(codes: Codes, values: pl.Series) -> Codes:
    """With each value at most once in a row."""
    return codes if codes.lengths is None else codes.without_repeats(distinct(values)[1])


def _counts(several: Iterable[Codes]) -> Array:
    counts = (np.bincount(own.codes, minlength=own.size) for own in several)
    return np.concatenate([np.zeros(0, np.int64), *counts])
