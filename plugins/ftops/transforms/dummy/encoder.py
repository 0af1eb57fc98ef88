"""From a batch to the names of its features, and from their indices back to rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ftops import limits
from ftops.artifacts.model_file import saved
from ftops.formats.batch import Batch, DenseBatch
from ftops.formats.cells import to_values
from ftops.formats.instances import Instances
from ftops.formats.schema import TARGET, Column
from ftops.formats.sparse import offsets_of
from ftops.libs import Array, np, pl
from ftops.stats.surveys import TOP_VALUES, ValueSurvey
from ftops.transforms.dummy.angel import AngelEntries
from ftops.transforms.dummy.coding import Codes, code_column, cross, distinct, split_cells
from ftops.transforms.dummy.config import Feature, Source
from ftops.transforms.dummy.naming import Namer, joined, needs_escapes

NO_INDEX = 2**32 - 1  # Sorts after every index.
TOO_MANY = f"the row has more than {limits.FEATURES_PER_ROW:,} features"
NO_TARGET = "the target is empty, or holds a line break"


@dataclass(frozen=True)
class Keys:
    """A batch's features, named but not yet numbered."""

    batch: DenseBatch
    """Just the target."""
    keys: pl.DataFrame
    features: list[Codes]
    is_key: Array
    """For each feature's distinct values in turn, whether it has a name in `keys`."""

    @property
    def nbytes(self) -> int:
        codes = sum(
            own.codes.nbytes + 8 * len(self.batch) * (own.lengths is not None)
            for own in self.features
        )
        return self.batch.nbytes + int(codes + self.keys.estimated_size()) + 17 * len(self.is_key)

    def _by_feature(self, for_keys: Array, otherwise: int) -> list[Array]:
        spread = np.full(len(self.is_key), otherwise, for_keys.dtype)
        spread[self.is_key] = for_keys
        return np.split(spread, np.cumsum([own.size for own in self.features])[:-1])

    def instances(self, indices: Array) -> Instances:
        """The rows, given each key's index or -1. Features ascend within each row."""
        items, ranks = np.unique(indices, return_inverse=True)
        unseen = int(len(items) > 0 and items[0] < 0)
        tables = self._by_feature((ranks - unseen).astype(np.uint32), NO_INDEX)
        codes, lengths = self._rows(list(zip(tables, self.features, strict=True)))
        targets = self.batch.cells(TARGET)
        return Instances.of(self.batch, targets, lengths, codes, pl.Series(items[unseen:]))

    def _rows(self, tables: list[tuple[Array, Codes]]) -> tuple[Array, Array]:
        singles = [(table, own) for table, own in tables if own.lengths is None]
        matrix = np.empty((len(singles), len(self.batch)), np.uint32)
        for row, (table, own) in zip(matrix, singles, strict=True):
            table.take(own.codes, out=row, mode="clip")
        lengths = (matrix != NO_INDEX).sum(axis=0, dtype=np.int32)
        matrix = np.ascontiguousarray(matrix.T)
        matrix.sort(axis=1)
        flat = matrix[matrix != NO_INDEX]
        if len(singles) == len(tables):
            return flat, lengths
        pairs = [np.repeat(np.arange(len(lengths)), lengths) << 32 | flat]
        for table, own in tables:
            if own.lengths is not None:
                found = table[own.codes]
                pairs.append((own.rows() << 32 | found)[found != NO_INDEX])
        ordered = np.sort(np.concatenate(pairs))
        ordered = ordered[np.diff(ordered, prepend=-1) != 0]  # Two values can share a bucket.
        return ordered.astype(np.uint32), np.bincount(ordered >> 32, minlength=len(lengths))

    def survey(self, indices: Array) -> ValueSurvey:
        counts, rows = self.keys["count"].to_numpy(), len(self.batch)
        ends = offsets_of(self.is_key)[offsets_of(np.array([own.size for own in self.features]))]
        uses = np.diff(offsets_of(counts)[ends])
        unseen = np.diff(offsets_of(counts * (indices < 0))[ends])
        empty, tops = rows - uses, []
        named = self._by_feature(np.ones(len(counts), bool), False)
        for at, (start, end) in enumerate(pairwise(ends)):
            if (own := self.features[at]).lengths is not None:
                empty[at] = rows - np.count_nonzero(np.bincount(own.rows()[named[at][own.codes]]))
            # Ties go by position, so that every processor picks the same values.
            ranked = counts[start:end] << 32 | np.arange(start, end)
            tops.append(np.sort(ranked)[-TOP_VALUES:] & NO_INDEX)
        top = self.keys[np.concatenate(tops)].select(
            feature=np.repeat(np.arange(len(tops)), [len(own) for own in tops]),
            name=pl.col("name") + "",  # A copy, which lets go of the batch's buffers.
            count="count",
        )
        return ValueSurvey(rows, empty, uses, unseen, top)


@dataclass(frozen=True)
class Values:
    """A source's distinct values in one batch."""

    as_written: pl.Series
    cleaned: pl.Series
    """Null for what yields no feature."""
    codes: Codes


@saved("dummy-encoder")
@dataclass(frozen=True)
class Encoder:
    target: Column
    features: tuple[Feature, ...]
    feature_names: tuple[str, ...]
    """Those of `features`, and any others that the index has had."""
    angel: AngelEntries | None = None

    @cached_property
    def namers(self) -> list[Namer]:
        return [Namer.among(feature, self.feature_names) for feature in self.features]

    @cached_property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(source for own in self.features for source in own.sources))

    def read(self, batch: Batch) -> Keys:
        targets = batch.cells(self.target)
        unusable = targets.is_null()
        if targets.dtype == pl.String:
            targets = targets.str.strip_chars()
            unusable = targets.str.contains(r"^$|[\r\n]").fill_null(True)
        if unusable.any():
            return self.read(batch.reject(unusable.to_numpy(), lambda _: (self.target, NO_TARGET)))
        values, escape = self._values(batch)
        if (crowded := self._feature_counts(values, len(batch)) > limits.FEATURES_PER_ROW).any():
            return self.read(batch.reject(crowded, lambda _: (None, TOO_MANY)))

        named = [self._name(namer, values, escape) for namer in self.namers]
        names = pl.concat([names for names, _ in named], rechunk=True)
        counts = np.concatenate([np.bincount(own.codes, minlength=own.size) for _, own in named])
        is_key = names.is_not_null().to_numpy() & (counts > 0)
        keys = pl.DataFrame({"name": names, "count": counts}).filter(is_key)
        # Adding "" copies the text, which lets go of the buffers of the whole parsed part.
        targets = targets + "" if targets.dtype == pl.String else targets
        targets_only = DenseBatch(targets.to_frame(TARGET), batch.records, batch.trail)
        return Keys(targets_only, keys, [own.compact() for _, own in named], is_key)

    def _values(self, batch: Batch) -> tuple[dict[Source, Values], bool]:
        """Each source's values, and whether any needs escaping. All are cleaned in one go."""
        coded = [code_column(batch.categories(source.column)) for source in self.sources]
        text = pl.concat([values for values, _ in coded], rechunk=True)
        if text.str.contains("|", literal=True).any():
            for at, (values, codes) in enumerate(coded):
                if codes.lengths is None and values.str.contains("|", literal=True).any():
                    coded[at] = split_cells(values, codes)
            text = pl.concat([values for values, _ in coded], rechunk=True)
        sizes = [codes.size for _, codes in coded]
        cleaned = to_values(text)
        drops_zero = pl.Series(np.repeat([not source.keeps_zero for source in self.sources], sizes))
        dropped = ((cleaned == "-1") | (cleaned == "0") & drops_zero).fill_null(False)
        cleaned = cleaned.clear(len(cleaned)).zip_with(dropped, cleaned)

        found = {}
        starts = offsets_of(np.array(sizes)).tolist()
        for source, start, (as_written, codes) in zip(self.sources, starts, coded, strict=False):
            own = cleaned.slice(start, codes.size)
            if codes.lengths is not None:
                codes = codes.without_repeats(distinct(own)[1])
            found[source] = Values(as_written, own, codes)
        return found, needs_escapes(cleaned)

    def _feature_counts(self, values: dict[Source, Values], rows: int) -> Array:
        if all(own.codes.lengths is None for own in values.values()):
            return np.zeros(0)
        counts = {}
        for source, own in values.items():
            valid = own.cleaned.is_not_null().to_numpy()[own.codes.codes]
            counts[source] = np.bincount(own.codes.rows(), valid, rows)
        products = (np.prod([counts[s] for s in own.sources], axis=0) for own in self.features)
        return np.asarray(sum(products))

    def _name(
        self, namer: Namer, values: dict[Source, Values], escape: bool
    ) -> tuple[pl.Series, Codes]:
        """The name of each distinct combination of a feature's values, and each row's."""
        parts = [values[source] for source in namer.feature.sources]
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
