"""Index entries that ftops would have spelt otherwise.

Angel joins values as they stand: no escapes, no trimming, and `5.0` apart from `5`. Such entries
keep matching what they matched there, and also the same value in any other spelling.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from ftops.artifacts.model_file import saved
from ftops.artifacts.names import NameFile, NameList
from ftops.columns.values import trimmed
from ftops.engines.base import Each
from ftops.engines.vocabulary import Lookup
from ftops.libs import np, pl
from ftops.transforms.categories.naming import Namer, by_namer, literal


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


def find_angel_entries(index: NameList, namers: Sequence[Namer], each: Each) -> AngelEntries | None:
    found = each("index", partial(_foreign, namers), index.files if namers else ())
    if not any(frame.height for frame in found):
        return None
    entries, respelt = pl.concat(found).get_columns()
    wanted = respelt.drop_nulls().implode()
    taken = each("index", lambda f: (own := f.read()).filter(own.is_in(wanted)), index.files)
    free = respelt.is_first_distinct() & ~respelt.is_in(pl.concat(taken).implode())
    return AngelEntries(entries, respelt.zip_with(free.fill_null(False), respelt.clear(len(free))))


def _foreign(namers: Sequence[Namer], file: NameFile) -> pl.DataFrame:
    names = file.read()
    own = [name for n in namers for name in (n.other, *(n.prefix + rest for rest in n.taken))]
    names = names.filter(~names.is_in(own))
    plain = "|".join(
        literal(namer.feature.name) + r"_[^_\s\\]+" * len(namer.feature.sources) for namer in namers
    )
    names = names.filter(~names.str.contains(f"^(?:{plain})$") | names.str.contains(r"\.0(?:_|$)"))
    nothing = pl.DataFrame(schema={"entry": pl.String, "respelt": pl.String})
    return pl.concat([nothing, *(_foreign_of(*own) for own in by_namer(names, namers))])


def _foreign_of(namer: Namer, names: pl.Series) -> pl.DataFrame:
    count, text = len(namer.feature.sources), names.str.strip_prefix(namer.prefix)
    ours = pl.Series(np.ones(len(names), bool))
    for part in namer.values(names):
        ours &= (trimmed(part) == part).fill_null(False)
    names, text = names.filter(~ours), text.filter(~ours)
    pattern = "^(.*)$" if count == 1 else f"^{'_'.join(['([^_]*)'] * count)}$"
    values = [trimmed(part) for part in text.str.extract_groups(pattern).struct.unnest()]
    return pl.DataFrame({"entry": names, "respelt": namer.names(values)})
