"""The values that an index was trained on in an unusual spelling, such as `007` or `True`."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ftops.artifacts.names import NameFile, NameList
from ftops.columns.spellings import meanings
from ftops.columns.values import folded
from ftops.engines.base import Each
from ftops.libs import pl
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.naming import Namer, by_namer, literal
from ftops.transforms.categories.summary import Places, Summary, searched

TIME = "[0-9]:[0-9]{2}"
BOOLEAN_OR_TIME = f"_(?i:true|false)(?:_|$)|{TIME}"
DATE = r"^_[0-9]{4}-[0-9]{2}-[0-9]{2}$"
ODD_NUMBER = r"_(?:\+|-?0[0-9]|-?[0-9]*\.|-?[0-9]+[eE][+-]?[0-9]+(?:_|$))"
MOST_KEPT_VALUES = 1_000
FIRST_LOOK = 200  # names, which mostly settle a question

BySource = dict[SourceColumn, "pl.Series"]


def unusual_values(
    index: NameList, namers: Sequence[Namer], typed: Collection[SourceColumn], each: Each
) -> BySource:
    """Each source's unusual values, and the usual ones that mean the same.

    Text never stands for another number, so numbers matter for `typed` sources alone.
    """
    pattern = BOOLEAN_OR_TIME
    if with_numbers := [n for n in namers if any(s in typed for s in n.feature.sources)]:
        names = "|".join(literal(namer.feature.name) for namer in with_numbers)
        pattern += f"|^(?:{names})(?:_.*)?{ODD_NUMBER}"

    def recall_unusual(summary: Summary) -> BySource | None:
        if summary.respelt is None or _flagged(summary.odd_numbers, namers).intersection(typed):
            return None
        return _merged([{s: pl.Series(own)} for s, own in _placed(summary.respelt, namers)])

    search = partial(_unusual, namers, pattern, typed)
    found = _merged(searched(index, namers, recall_unusual, search, each))
    if not found:
        return {}
    meant = {source: pl.concat([folded(own), meanings(own)]) for source, own in found.items()}
    users = {n.feature.name for n in namers if any(s in meant for s in n.feature.sources)}
    only_booleans = all(own.is_in(["true", "false"]).all() for own in meant.values())

    def recall_usual(summary: Summary) -> BySource | None:
        return {} if only_booleans and users.isdisjoint(summary.booleans) else None

    usual = searched(index, namers, recall_usual, partial(_among, namers, meant), each)
    return _merged([found, *usual])


def with_odd_numbers(index: NameList, namers: Sequence[Namer], each: Each) -> set[SourceColumn]:
    """The sources for which it matters whether a cell is typed."""
    found = searched(
        index, namers, lambda own: own.odd_numbers, lambda f: odd_numbers(f.read(), namers), each
    )
    return {source for flags in found for source in _flagged(flags, namers)}


def odd_numbers(names: pl.Series, namers: Sequence[Namer]) -> Places[bool]:
    def has_one(namer: Namer, own: pl.Series, at: int) -> bool:
        pieces = (own.head(FIRST_LOOK), own[FIRST_LOOK:]) if len(own) > FIRST_LOOK else (own,)
        values = (namer.values(piece)[at].drop_nulls().unique() for piece in pieces)
        return any((meanings(some) != folded(some)).any() for some in values)

    maybe = names.filter(names.str.contains(f"{ODD_NUMBER}|{TIME}"))
    return {
        namer.feature.name: [has_one(namer, own, at) for at in range(len(namer.feature.sources))]
        for namer, own in by_namer(maybe, namers)
    }


def with_booleans_or_times(names: pl.Series) -> pl.Series:
    # Mostly there are none, which one search of all the text shows several times sooner.
    if not names.str.join("").str.contains(":|(?i-u:true|false)").item():
        return names.clear()
    return names.filter(names.str.contains(BOOLEAN_OR_TIME))


def respelt_values(names: pl.Series, namers: Sequence[Namer]) -> Places[list[str]] | None:
    maybe, found = names.filter(names.str.contains(f"{TIME}|[TRUEFALS]")), {}
    for namer, own in by_namer(maybe, namers):
        distinct = (values.drop_nulls().unique().sort() for values in namer.values(own))
        found[namer.feature.name] = [v.filter(v != folded(v)).to_list() for v in distinct]
    return found if sum(len(own) for _, own in _placed(found, namers)) <= MOST_KEPT_VALUES else None


def with_booleans(names: pl.Series, namers: Sequence[Namer]) -> list[str]:
    usual = names.filter(names.str.contains("_(?:true|false)(?:_|$)"))
    return [namer.feature.name for namer, _ in by_namer(usual, namers)]


def _placed[R](places: Places[R], namers: Sequence[Namer]) -> Iterator[tuple[SourceColumn, R]]:
    for feature in (namer.feature for namer in namers):
        yield from zip(feature.sources, places.get(feature.name, ()), strict=False)


def _flagged(flags: Places[bool], namers: Sequence[Namer]) -> set[SourceColumn]:
    return {source for source, flag in _placed(flags, namers) if flag}


def _values(names: pl.Series, namers: Sequence[Namer]) -> BySource:
    return _merged(
        [
            {source: values.drop_nulls()}
            for namer, own in by_namer(names, namers)
            for source, values in zip(namer.feature.sources, namer.values(own), strict=True)
        ]
    )


def _unusual(
    namers: Sequence[Namer], pattern: str, typed: Collection[SourceColumn], file: NameFile
) -> BySource:
    names = file.read()
    values = _values(names.filter(names.str.contains(pattern)), namers)
    return {
        s: own.filter(own != (meanings if s in typed else folded)(own)) for s, own in values.items()
    }


def _among(namers: Sequence[Namer], wanted: BySource, file: NameFile) -> BySource:
    names = file.read()
    users = [literal(n.prefix) for n in namers if any(s in wanted for s in n.feature.sources)]
    values = _values(names.filter(names.str.contains(f"^(?:{'|'.join(users)})")), namers)
    return {
        s: own.filter(own.is_in(wanted[s].implode())) for s, own in values.items() if s in wanted
    }


def _merged(several: Sequence[Mapping[SourceColumn, pl.Series]]) -> BySource:
    pieces: dict[SourceColumn, list[pl.Series]] = {}
    for source, values in (item for found in several for item in found.items() if len(item[1])):
        pieces.setdefault(source, []).append(values)
    return {source: pl.concat(own).unique() for source, own in pieces.items()}


@dataclass(frozen=True)
class HashedValues:
    """Buckets hash text as it is written, and leave no entry to match a typed value against.

    So a model keeps a hashed column's values, if they are few and their spelling matters.
    """

    values: frozenset[str] | None = frozenset()
    """None where there are too many."""
    spelling_matters: bool = False

    @classmethod
    def of(cls, values: pl.Series) -> HashedValues:
        values = values.drop_nulls()
        maybe = values.filter(("_" + values).str.contains(f"^{ODD_NUMBER}"))
        timely = ("_" + values).str.contains(f"{BOOLEAN_OR_TIME}|{DATE}").any()
        matters = timely or (meanings(maybe) != maybe).any()
        return cls(frozenset(values) if len(values) <= MOST_KEPT_VALUES else None, matters)

    def __add__(self, other: HashedValues) -> HashedValues:
        both = None if self.values is None or other.values is None else self.values | other.values
        both = None if both is None or len(both) > MOST_KEPT_VALUES else both
        return HashedValues(both, self.spelling_matters or other.spelling_matters)

    @classmethod
    def recorded(cls, record: Sequence[str] | None) -> HashedValues:
        return cls(None, True) if record is None else cls(frozenset(record), bool(record))

    def record(self) -> tuple[str, ...] | None:
        """What a model or a store keeps."""
        if not self.spelling_matters:
            return ()
        return None if self.values is None else tuple(sorted(self.values))
