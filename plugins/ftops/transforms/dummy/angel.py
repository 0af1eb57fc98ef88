"""Index entries that ftops would have spelt otherwise.

Angel joins values as they stand: no escapes, no trimming, and `5.0` apart from `5`. Such entries
keep matching what they matched there, and also the same value in any other spelling.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from ftops.artifacts.model_file import saved
from ftops.artifacts.names import NameFile, NameList
from ftops.engines.base import Engine
from ftops.engines.vocabulary import Lookup
from ftops.formats.cells import to_values
from ftops.libs import np, pl
from ftops.transforms.dummy.naming import Namer


@saved("angel-entries")
@dataclass(frozen=True, eq=False)
class AngelEntries:
    entries: pl.Series
    respelt: pl.Series
    """Each entry as ftops would name it; null if unknown, or if another entry has that name."""

    @cached_property
    def _indexes(self) -> tuple[Lookup, Lookup, pl.Series]:
        known = self.respelt.is_not_null()
        return (
            Lookup(self.entries),
            Lookup(self.respelt.drop_nulls()),
            self.entries.filter(known),
        )

    def rename(self, names: pl.Series, as_written: pl.Series) -> pl.Series:
        """Each name, or the entry that stands for it. The spelling in the data decides first."""
        by_entry, by_name, entries = self._indexes
        found = by_name.find(names.fill_null(""))
        at = np.flatnonzero(found >= 0)
        names = names.clone().scatter(at, entries.gather(found[at]))
        return as_written.zip_with(pl.Series(by_entry.find(as_written.fill_null("")) >= 0), names)

    @cached_property
    def aliases(self) -> tuple[frozenset[str], dict[str, str]]:
        """The entries, and the entry for each name: what `rename` needs for one row."""
        return frozenset(self.entries), dict(zip(self.respelt, self.entries, strict=True))


def find_angel_entries(
    index: NameList, namers: Sequence[Namer], engine: Engine
) -> AngelEntries | None:
    found = engine.each("index", partial(_foreign, namers), index.files)
    if not any(frame.height for frame in found):
        return None
    entries, respelt = pl.concat(found).get_columns()
    wanted = respelt.drop_nulls().implode()
    taken = engine.each("index", lambda f: (own := f.read()).filter(own.is_in(wanted)), index.files)
    free = respelt.is_first_distinct() & ~respelt.is_in(pl.concat(taken).implode())
    return AngelEntries(entries, respelt.zip_with(free.fill_null(False), respelt.clear(len(free))))


def literal(text: str) -> str:
    """A pattern for Polars that matches just this text."""
    return re.sub(r"[^\w]", lambda match: f"\\x{{{ord(match[0]):x}}}", text)


def _foreign(namers: Sequence[Namer], file: NameFile) -> pl.DataFrame:
    names = file.read()
    plain = "|".join(
        literal(namer.feature.name) + r"_[^_\s\\]+" * len(namer.feature.sources) for namer in namers
    )
    names = names.filter(~names.str.contains(f"^(?:{plain})$") | names.str.contains(r"\.0(?:_|$)"))
    frames = [pl.DataFrame(schema={"entry": pl.String, "respelt": pl.String})]
    for namer in sorted(namers, key=lambda namer: -len(namer.prefix)) if len(names) else ():
        own = names.str.starts_with(namer.prefix)
        if own.any() and not namer.feature.buckets:
            frames.append(_foreign_of(namer, names.filter(own)))
        names = names.filter(~own)
    return pl.concat(frames)


def _foreign_of(namer: Namer, names: pl.Series) -> pl.DataFrame:
    count, text = len(namer.feature.sources), names.str.strip_prefix(namer.prefix)
    character = r"[^_\\]|\\[\\nr_]" if count > 1 else r"[^\\]|\\[\\nr]"
    value = f"((?:{character})+)"
    guard = "|".join(literal(rival[0]) for rival in namer.rivals)
    unguarded = text.str.replace(rf"^\\({guard})", "${1}") if guard else text
    parts = unguarded.str.extract_groups(f"^{'_'.join([value] * count)}$").struct.unnest()
    ours = pl.Series(np.ones(len(names), bool))
    for part in parts:
        ours &= (to_values(part) == part).fill_null(False)
    names, text = names.filter(~ours), text.filter(~ours)
    pattern = "^(.*)$" if count == 1 else f"^{'_'.join(['([^_]*)'] * count)}$"
    values = [to_values(part) for part in text.str.extract_groups(pattern).struct.unnest()]
    return pl.DataFrame({"entry": names, "respelt": namer.names(values)})
