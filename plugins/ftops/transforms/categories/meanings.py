"""What an index's features are made from, and whether today's run still means the same by them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ftops.artifacts.names import NameList
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import MIXED, expressions, is_reordered, replacement, titles
from ftops.errors import InputError, quoted
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.features import Feature, SourceColumn
from ftops.transforms.categories.naming import NUMERIC_MARK, Namer
from ftops.transforms.categories.trained_values import HashedValues

if TYPE_CHECKING:
    from ftops.transforms.categories.prior_index import PriorIndex

Meanings = dict[str, Any]
"""By feature name: the columns that it is made from, their types and shapes, and its buckets."""
UNRECORDED = "unrecorded"
"""Among a column's fits: any that 0.1.0 may have made."""
MENDS = (
    "Keep the steps before the index as they were, or apply the first fit's model to the input. "
    "To fit anew, give the feature a new name or start a new index."
)


def gives_ids(meanings: Meanings) -> bool:
    """Whether the index is Categorify's."""
    return any(own.get("ids") for own in meanings.values())


def check_kind(meanings: Meanings, ids_wanted: bool) -> None:
    if meanings and gives_ids(meanings) != ids_wanted:
        theirs, ours = ("Dummy", "Categorify") if ids_wanted else ("Categorify", "Dummy")
        raise InputError(f"The index is {theirs}'s, and {ours} numbers otherwise. Give it its own.")


def meanings_of(encoder: Encoder, schema: Schema) -> Meanings:
    hashed = {source: values and list(values) for source, values in encoder.hashed_values}

    def meaning(feature: Feature, columns: Sequence[Column]) -> dict[str, Any]:
        return {
            "positions": [schema.position(source.column) for source in feature.sources],
            "names": [str(s.column).casefold() for s in feature.sources] if schema.header else None,
            "buckets": feature.buckets,
            "types": [source.read_as for source in feature.sources],
            "hashed_values": [hashed.get(source, []) for source in feature.sources],
            "shapes": [[*schema.shape(c), *[UNRECORDED] * schema.may_be_shaped] for c in columns],
        } | ({"ids": True} if encoder.gives_ids else {})

    features = [(own, [source.column for source in own.sources]) for own in encoder.features]
    numeric = zip(encoder.numeric_names, encoder.numeric, strict=True)
    features += [(Feature(NUMERIC_MARK + name, ()), [column]) for name, column in numeric]
    return {feature.name: meaning(feature, columns) for feature, columns in features}


def remembering[E: Encoder](encoder: E, prior: PriorIndex, schema: Schema) -> E:
    """The encoder with what the index knows of its values: their types, and hashed spellings."""
    features, hashed = [], dict[SourceColumn, HashedValues]()
    for feature in encoder.features:
        known, sources = (prior.beside | prior.meanings).get(feature.name, {}), []
        for at, source in enumerate(feature.sources):
            if len(known.get("types", ())) == len(feature.sources):
                untyped = source.read_as == "text" and not schema.field(source.column).declared
                if untyped or known["hashed_values"][at] is None:
                    source = replace(source, read_as=known["types"][at])
                recorded = HashedValues.recorded(known["hashed_values"][at])
                hashed[source] = hashed.get(source, HashedValues()) + recorded
            sources.append(source)
        features.append(replace(feature, sources=tuple(sources)))
    is_folded = prior.is_folded and all(own.name in prior.beside for own in features)
    return replace(encoder, features=tuple(features), is_folded=is_folded).with_hashed(hashed)


def merged_meanings(prior: PriorIndex, today: Meanings) -> Meanings:
    """Every feature that the index has had. Refuses a change in what existing names mean."""
    check_kind(prior.meanings, gives_ids(today))
    for name in today.keys() & prior.meanings.keys():
        before, now = prior.meanings[name], today[name]
        columns = "names" if before["names"] and now["names"] else "positions"
        for what, key in ("columns", columns), ("buckets", "buckets"):
            if before[key] != now[key]:
                raise InputError(
                    f"The index store has the feature {quoted(name)} with {what} {before[key]}, "
                    f"and this config has {now[key]}. That would change what its indices mean: "
                    "give the changed feature a new name."
                )
    known = [*prior.meanings, *prior.feature_names]
    for name in sorted(today.keys() - known):
        _check_unclaimed(name, known, prior.names)
    merged = {**today, **prior.meanings}
    for name, now in today.items():
        typed = any(own != "text" for own in now["types"])
        if typed or any(values != [] for values in now["hashed_values"]):
            merged[name] = merged[name] | {key: now[key] for key in ("types", "hashed_values")}
        if any(UNRECORDED in own for own in merged[name].get("shapes", [[UNRECORDED]])):
            merged[name] = merged[name] | {
                "shapes": _surer(merged[name].get("shapes"), now["shapes"])
            }
        pairs = zip(merged[name]["shapes"], now["shapes"], strict=True)
        added = [_joined(old, new, expressions(new)) for old, new in pairs]
        merged[name] = merged[name] | {"shapes": added}
    return merged


def _surer(before: list[list[str]] | None, now: list[list[str]]) -> list[list[str]]:
    """The fits that either knows of. They are all of them once a run has a whole record."""
    pairs = zip(before or now, now, strict=True)
    return [_joined([fit for fit in old if fit != UNRECORDED], new, {*new}) for old, new in pairs]


def _joined(old: list[str], new: list[str], taken: set[str]) -> list[str]:
    """The old fits, and those that are taken from the new, each after the one that it follows."""
    fits, place = list(old), 0
    for fit in new:
        if fit in taken and fit not in fits:
            fits.insert(place, fit)
        place = fits.index(fit) + 1 if fit in fits else place
    return fits


def _check_unclaimed(feature: str, known: Sequence[str], index: NameList) -> None:
    """A new f1_f2 must not take over the name of an old value `f2_a_b` of f1."""
    is_numeric, name = feature.startswith(NUMERIC_MARK), feature.removeprefix(NUMERIC_MARK)
    prefix = f"{name}_"
    if not any(name.startswith(f"{old}_") for old in known):
        return
    longer = [f"{old}_" for old in known if old.startswith(prefix)]
    numeric = [old.removeprefix(NUMERIC_MARK) for old in known if old.startswith(NUMERIC_MARK)]
    for file in index.files:
        names = file.read()
        names = names.filter(names == name if is_numeric else names.str.starts_with(prefix))
        for other in longer:
            names = names.filter(~names.str.starts_with(other))
        for taken in names.filter(~names.is_in(numeric)).head(1):
            raise InputError(
                f"The new feature {quoted(name)} would take over the name {quoted(taken)}, "
                "which the index has for another. Give the new feature a different name."
            )


def check_shapes(prior: PriorIndex, today: Meanings) -> list[str]:
    """Refuse a column that other fits shaped. Returns remarks on what could not be checked."""
    known, doubtful, mended = prior.beside | prior.meanings, {}, []
    for name, before, now in _shapes(known, today):
        new, lost = {*now} - {*before, UNRECORDED}, {*before} - {*now, UNRECORDED}
        if not (expressions(new) and expressions(lost)) and (odd := expressions(new | lost)):
            # One more or one less may be how a changed source is mended.
            new, lost = new - odd, lost - odd
            mended.append(name)
        if MIXED in now:
            raise InputError(
                f"The parts of the input were shaped by different fits of {titles(now)}, so one "
                f"number of {quoted(name)} would mean several things. "
                "Fit once, and apply that model to each part."
            )
        if is_reordered([fit for fit in before if fit != UNRECORDED], now):
            raise InputError(
                f"The steps that shape {quoted(name)} come in another order than the index was "
                f"made on, so its numbers would change their meaning. {MENDS}"
            )
        if new and (lost or UNRECORDED not in before):
            what = replacement(new) if lost else titles(new)
            made = "its first one" if lost else "the column without that"
            raise InputError(
                f"The feature {quoted(name)} is shaped by {what}, and the index was made on "
                f"{made}, so its numbers would change their meaning. {MENDS}"
            )
        if lost and UNRECORDED not in now and (now or prior.has_fits):
            raise InputError(
                f"The index has the feature {quoted(name)} as {titles(lost)} shaped it, and this "
                f"run lacks that fit, so its numbers would change their meaning. {MENDS}"
            )
        if new or lost:
            doubtful[name] = titles(new | lost)
    return [
        f"An expression of Derive was added or dropped before {quoted(name)}. Unless that makes "
        "its values what they were in earlier runs, its numbers have changed their meaning."
        for name in mended[:1]
    ] + [
        f"There is no record of whether {quoted(name)} and its index were shaped by the same fit "
        f"of {steps}. If not, its numbers have changed their meaning."
        for name, steps in list(doubtful.items())[:1]
    ]


def _shapes(known: Meanings, today: Meanings) -> Iterator[tuple[str, list[str], list[str]]]:
    """For each column of each feature, its fits then and now."""
    for name, own in today.items():
        now = own["shapes"]
        before = (known.get(name) or own).get("shapes", [[UNRECORDED]] * len(now))
        for pair in zip(before, now, strict=True) if len(before) == len(now) else ():
            yield name.removeprefix(NUMERIC_MARK), *pair


def differ(first: Meanings, second: Meanings) -> bool:
    """Enough for a new version. To learn that a column is unshaped is not."""

    def telling(own: dict[str, Any]) -> dict[str, Any]:
        fits = {fit for shape in own.get("shapes", ()) for fit in shape}
        return own | {"shapes": fits - {UNRECORDED}}

    return first.keys() != second.keys() or any(
        telling(own) != telling(second[name]) for name, own in first.items()
    )


@dataclass(frozen=True)
class KnownFeatures:
    """How a store's features are named, for work on it that has no config."""

    namers: list[Namer]
    feature_names: list[str]
    gives_ids: bool

    @classmethod
    def of(cls, meanings: Meanings) -> KnownFeatures:
        names = sorted(meanings)
        features = (
            Feature(name, tuple(map(SourceColumn, own["positions"])), own["buckets"])
            for name, own in meanings.items()
            if own["positions"]
        )
        return cls([Namer.among(own, names) for own in features], names, gives_ids(meanings))
