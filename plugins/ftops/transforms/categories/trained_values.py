"""The values that an index was trained on in an unusual spelling, such as `007` or `True`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ftops.artifacts.names import NameFile, NameList
from ftops.columns.spellings import meanings
from ftops.columns.values import folded
from ftops.engines.base import Each
from ftops.libs import pl
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.naming import Namer, by_namer, literal

BOOLEAN_OR_TIME = r"_(?i:true|false)(?:_|$)|[0-9]:[0-9]{2}"
DATE = r"^_[0-9]{4}-[0-9]{2}-[0-9]{2}$"
ODD_NUMBER = r"_(?:\+|-?0[0-9]|-?[0-9]*\.|-?[0-9]+[eE][+-]?[0-9]+(?:_|$))"
MOST_HASHED_VALUES = 1_000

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
    found = _merged(each("index", partial(_unusual, namers, pattern, typed), index.files))
    if not found:
        return {}
    meant = {source: pl.concat([folded(own), meanings(own)]) for source, own in found.items()}
    return _merged([found, *each("index", partial(_among, namers, meant), index.files)])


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
        return cls(frozenset(values) if len(values) <= MOST_HASHED_VALUES else None, matters)

    def __add__(self, other: HashedValues) -> HashedValues:
        both = None if self.values is None or other.values is None else self.values | other.values
        both = None if both is None or len(both) > MOST_HASHED_VALUES else both
        return HashedValues(both, self.spelling_matters or other.spelling_matters)

    @classmethod
    def recorded(cls, record: Sequence[str] | None) -> HashedValues:
        return cls(None, True) if record is None else cls(frozenset(record), bool(record))

    def record(self) -> tuple[str, ...] | None:
        """What a model or a store keeps."""
        if not self.spelling_matters:
            return ()
        return None if self.values is None else tuple(sorted(self.values))
