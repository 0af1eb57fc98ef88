"""Index entries that ftops would have spelt otherwise.

Angel joins values as they stand: no escapes, no trimming, and `5.0` apart from `5`. Such entries
keep matching what they matched there, and also the same value in any other spelling.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ftops.artifacts.model_file import saved
from ftops.artifacts.names import NameFile, NameList
from ftops.columns.values import trimmed
from ftops.engines.base import Each
from ftops.engines.lookup import Lookup
from ftops.engines.name_hashes import positions_in
from ftops.libs import np, pl
from ftops.transforms.categories.naming import Namer, by_namer, literal
from ftops.transforms.categories.summary import searched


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
    def search(file: NameFile) -> list[str]:
        return foreign_entries(not_plain(file.read(), namers), namers)["entry"].to_list()

    if not namers:
        return None
    found = searched(index, namers, lambda summary: summary.foreign, search, each)
    listed = [foreign_entries(pl.Series(own), namers) for own in found if own]
    if not any(frame.height for frame in listed):
        return None
    entries, respelt = pl.concat(listed).get_columns()
    is_absent = pl.Series(positions_in(index, respelt.fill_null("")) < 0)
    free = respelt.is_first_distinct() & is_absent
    return AngelEntries(entries, respelt.zip_with(free, respelt.clear(len(free))))


def not_plain(names: pl.Series, namers: Sequence[Namer]) -> pl.Series:
    """All but those that clearly are what ftops calls a value of one of these features."""
    plain = "|".join(
        literal(namer.feature.name) + r"_[^_\s\\]+" * len(namer.feature.sources) for namer in namers
    )
    return names.filter(~names.str.contains(f"^(?:{plain})$") | names.str.contains(r"\.0(?:_|$)"))


def foreign_entries(names: pl.Series, namers: Sequence[Namer]) -> pl.DataFrame:
    own = [name for n in namers for name in (n.other, *(n.prefix + rest for rest in n.taken))]
    by_feature = by_namer(names.filter(~names.is_in(own)), namers)
    nothing = pl.DataFrame(schema={"entry": pl.String, "respelt": pl.String})
    return pl.concat([nothing, *(_foreign_of(*own) for own in by_feature)])


def _foreign_of(namer: Namer, names: pl.Series) -> pl.DataFrame:
    count, text = len(namer.feature.sources), names.str.strip_prefix(namer.prefix)
    ours = pl.Series(np.ones(len(names), bool))
    for part in namer.values(names):
        ours &= (trimmed(part) == part).fill_null(False)
    names, text = names.filter(~ours), text.filter(~ours)
    pattern = "^(.*)$" if count == 1 else f"^{'_'.join(['([^_]*)'] * count)}$"
    values = [trimmed(part) for part in text.str.extract_groups(pattern).struct.unnest()]
    return pl.DataFrame({"entry": names, "respelt": namer.names(values)})
