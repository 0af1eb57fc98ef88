r"""How features are named, so that two different ones never share a name.

A name is `<feature>_<value>[_<value>…]`, with a backslash in these places only:

- `\\`, `\n` and `\r` stand for a backslash and line breaks in any value;
- `\_` stands for an underscore in the value of a cross;
- a lone `\` goes before the values if the name would otherwise start like those of another
  feature: beside the cross f1_f2, the value `f2_a_b` of f1 is named `f1_\f2_a_b`. So it does
  if the name would be that of a numeric column;
- `\(other)` stands for rare and unseen values.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ftops.libs import Array, np, pl
from ftops.transforms.categories.features import Feature

ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}
CROSS_ESCAPES = {**ESCAPES, "_": "\\_"}
OTHER = "\\(other)"
GAP = " missing"  # No value starts with a space.
NUMERIC_MARK = "\\"
"""Sets a numeric column apart among the names of features, none of which has a backslash."""
FNV_OFFSET, FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3


def needs_escapes(values: pl.Series) -> bool:
    return bool(values.str.contains(r"[\\\n\r_]").any())


@dataclass(frozen=True)
class Namer:
    feature: Feature
    rivals: tuple[str, ...]
    """What follows this feature's prefix in the prefixes of features with longer names."""

    taken: tuple[str, ...] = ()
    """What follows this feature's prefix in the names of numeric columns."""

    @classmethod
    def among(cls, feature: Feature, names: Sequence[str]) -> Namer:
        def endings(prefix: str) -> tuple[str, ...]:
            return tuple(name.removeprefix(prefix) for name in names if name.startswith(prefix))

        rivals = tuple(f"{own}_" for own in endings(f"{feature.name}_"))
        return cls(feature, rivals, endings(f"{NUMERIC_MARK}{feature.name}_"))

    @property
    def other(self) -> str:
        """The name that rare and unseen values share."""
        return self.prefix + OTHER

    @cached_property
    def prefix(self) -> str:
        return f"{self.feature.name}_"

    @cached_property
    def _escapes(self) -> dict[str, str]:
        return CROSS_ESCAPES if len(self.feature.sources) > 1 else ESCAPES

    def names(self, values: Sequence[pl.Series], escape: bool = True) -> pl.Series:
        """The name of each combination of values, or null where one of them is."""
        if escape:
            values = [own.str.replace_many(self._escapes) for own in values]
        text = joined(values)
        if self.feature.buckets:
            slots = pl.Series(_fnv_slots(text.fill_null(""), self.feature.buckets))
            return self.slot_names(slots).zip_with(text.is_not_null(), text)
        for rival in self.rivals if escape or len(values) > 1 else ():
            text = ("\\" + text).zip_with(text.str.starts_with(rival).fill_null(False), text)
        if self.taken:
            text = ("\\" + text).zip_with(text.is_in(self.taken).fill_null(False), text)
        return self.prefix + text

    def values(self, names: pl.Series) -> list[pl.Series]:
        """The values that names were made of, still escaped. Null for Angel's own."""
        count, text = len(self.feature.sources), names.str.strip_prefix(self.prefix)
        character = r"[^_\\]|\\[\\nr_]" if count > 1 else r"[^\\]|\\[\\nr]"
        guard = "|".join(literal(rival[0]) for rival in self.rivals + self.taken if rival)
        text = text.str.replace(rf"^\\({guard})", "${1}") if guard else text
        pattern = "_".join([f"((?:{character})+)"] * count)
        return text.str.extract_groups(f"^{pattern}$").struct.unnest().get_columns()

    def slot_names(self, slots: pl.Series) -> pl.Series:
        buckets = self.feature.buckets or 1
        digits = slots.cast(pl.String).str.zfill(len(str(buckets - 1)))
        return f"{self.prefix}#" + digits + f"/{buckets}"

    def name(self, values: Sequence[str]) -> str:
        """`names` for one combination."""
        text = "_".join([own if own.isalnum() else own.translate(self._table) for own in values])
        if buckets := self.feature.buckets:
            state = FNV_OFFSET
            for byte in text.encode():
                state = (state ^ byte) * FNV_PRIME & 0xFFFFFFFFFFFFFFFF
            slot = (state ^ state >> 32) % buckets
            return f"{self.prefix}#{slot:0{len(str(buckets - 1))}}/{buckets}"
        guarded = text.startswith(self.rivals) or text in self.taken
        return f"{self.prefix}\\{text}" if guarded else self.prefix + text

    @cached_property
    def _table(self) -> dict[int, str]:
        return {ord(character): escaped for character, escaped in self._escapes.items()}


def unescaped(values: pl.Series) -> pl.Series:
    return values.str.replace_many({escaped: own for own, escaped in CROSS_ESCAPES.items()})


def by_namer(names: pl.Series, namers: Sequence[Namer]) -> Iterator[tuple[Namer, pl.Series]]:
    """The names of each feature that has no buckets."""
    for namer in sorted(namers, key=lambda namer: -len(namer.prefix)) if len(names) else ():
        own = names.str.starts_with(namer.prefix)
        if own.any() and not namer.feature.buckets:
            yield namer, names.filter(own)
        names = names.filter(~own)


def literal(text: str) -> str:
    """A pattern for Polars that matches just this text."""
    return re.sub(r"[^\w]", lambda match: f"\\x{{{ord(match[0]):x}}}", text)


def joined(values: Sequence[pl.Series]) -> pl.Series:
    text = values[0]
    for following in values[1:]:
        text = text + "_" + following
    return text


def _fnv_slots(text: pl.Series, buckets: int) -> Array:
    """(h xor h >> 32) mod buckets, where h is the 64-bit FNV-1a hash of the UTF-8 text."""
    lengths = text.str.len_bytes().to_numpy().astype(np.int64)
    data = np.frombuffer(text.str.join("").item().encode(), np.uint8)
    order = np.argsort(-lengths)
    starts, states = (lengths.cumsum() - lengths)[order], np.full(len(text), FNV_OFFSET, np.uint64)
    still_going = len(text) - np.bincount(lengths).cumsum()
    for position, count in enumerate(still_going[:-1]):
        states[:count] = (states[:count] ^ data[starts[:count] + position]) * np.uint64(FNV_PRIME)
    slots = np.empty(len(text), np.uint64)
    slots[order] = (states ^ states >> np.uint64(32)) % np.uint64(buckets)
    return slots
