"""Finding the trained value that a cell means, where it was trained in an unusual spelling."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ftops.columns.values import folded, usual_numbers
from ftops.errors import InputError, quoted
from ftops.libs import pl

# What a key starts with says how it is matched.
AS_WRITTEN, AS_TEXT, AS_TYPED = "=", "~", "#"


def meanings(values: pl.Series) -> pl.Series:
    """The value of a typed cell that means the same as each text: 7 for `007`."""
    return usual_numbers(folded(values)).str.replace(r"^([0-9]{2}:[0-9]{2})$", "${1}:00")


@dataclass(frozen=True, eq=False)
class Spellings:
    """A spelling that was trained finds itself. Any other finds the one that means the same."""

    table: pl.DataFrame
    """`key`, and the sorted `choices` for it. More than one is an error."""
    label: str

    @classmethod
    def of(cls, trained: pl.Series, label: str) -> Spellings:
        values = trained.unique().sort().alias("choices")
        tables = [
            pl.DataFrame({"key": AS_WRITTEN + values, "choices": values}).group_by("key").all()
        ]
        for kind, meant in (AS_TEXT, folded(values)), (AS_TYPED, meanings(values)):
            pairs = pl.DataFrame({"key": kind + meant, "choices": values, "usual": meant == values})
            chosen = pairs.filter(pl.col("usual") | ~pl.col("usual").any().over("key"))
            tables.append(chosen.group_by("key").agg("choices"))
        return cls(pl.concat(tables), label)

    def find(self, written: pl.Series, values: pl.Series, typed: bool) -> pl.Series:
        """The trained spelling of each value, or null."""
        found = []
        for keys in AS_WRITTEN + written, (AS_TYPED if typed else AS_TEXT) + values:
            pairs = keys.to_frame("key").join(self.table, "key", "left", maintain_order="left")
            found.append(pairs["choices"])
        choices = found[0].fill_null(found[1])
        for several in choices.filter(choices.list.len() > 1).head(1):
            raise self._ambiguous(several.to_list())
        return choices.list.first()

    def find_one(self, written: str, value: str, typed: bool) -> str | None:
        key = (AS_TYPED if typed else AS_TEXT) + value
        choices = self._choices.get(AS_WRITTEN + written) or self._choices.get(key)
        if choices and len(choices) > 1:
            raise self._ambiguous(choices)
        return choices[0] if choices else None

    @cached_property
    def _choices(self) -> dict[str, list[str]]:
        return dict(self.table.iter_rows())

    def _ambiguous(self, choices: list[str]) -> InputError:
        listed = " or ".join(map(quoted, choices[:3]))
        return InputError(
            f"A value of {self.label} could be the model's {listed}. "
            "Read that column as text, spelt as it was in training."
        )
