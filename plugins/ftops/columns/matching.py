"""Matching the columns of new data to those that a model was fitted on."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from ftops.columns.fields import Field
from ftops.columns.schema import Schema
from ftops.errors import InputError, quoted, suggest

GENERATED_NAMES = ("{}", "c{}", "column_{}", "f{}")  # by pandas, ftops, Polars and Arrow


@dataclass(frozen=True)
class Expected:
    """What a model knows of its input."""

    schema: Schema
    needed: Collection[str]
    optional: Collection[str]
    """Columns that new data may lack, such as a target."""
    carried: Collection[str]
    """Columns that a step passes on beside its features, where new data has them."""
    aliases: Mapping[str, str]
    """The config's names for the columns of data with no header."""
    numbers: Collection[str]
    """Those of the needed columns that some step reads as numbers."""

    def match(self, given: Schema, keyed: bool = False) -> Schema:
        """The given schema, with the model's names and its ways of reading each column.

        The order of `keyed` columns, as of a dict or a frame, means nothing.
        """
        trained = self.schema
        if _kind(given) != _kind(trained):
            raise InputError(f"The model needs {_kind(trained)}, but the input is {_kind(given)}.")
        if trained.vector:
            return replace(given, vector=trained.vector)
        matched = given.renamed(
            self._by_name(given, keyed) if given.header else self._in_order(given)
        )
        fields = tuple(
            _as_trained(field, trained.field(field.name))
            if field.name in trained.positions
            else field
            for field in matched.fields
        )
        return replace(
            matched, fields=fields, header=trained.header, named_by_option=trained.named_by_option
        )

    def _in_order(self, given: Schema) -> list[str]:
        names, features = self.schema.names, self.schema.features
        without_id = [name for name in features if name not in self.optional]
        for own, expected in (
            (given.features, features),
            (given.names, names),
            (given.features, without_id),
        ):
            found = dict(zip(own, expected, strict=False))
            # An index or a partition goes by its name, as only one side may have it.
            matched = [found.get(n, f"{n}#" if n in features else n) for n in given.names]
            if len(own) == len(expected) and set(self.needed) <= set(matched):
                return matched
        raise InputError(
            f"The model was fitted on {len(names)} columns, but the input has "
            f"{len(given.names)}. Without a header on both, columns match by position."
        )

    def _by_name(self, given: Schema, keyed: bool) -> list[str]:
        trained = self.schema
        if set(given.names) == set(trained.names):
            return list(given.names)
        found = self._numbered(given) or self._named(given, keyed)
        lacking = [name for name in self.needed if name not in found.values()]
        in_place = all(given.positions[own] == trained.positions[n] for own, n in found.items())
        if lacking and not (keyed or trained.header) and in_place:
            return self._in_order(given)
        if lacking:
            raise self._no_column(lacking[0], given)
        # Any other column is passed on, and must not take a name of the model's.
        spare = (f"{name}#" if name in trained.positions else name for name in given.names)
        return [found.get(name, other) for name, other in zip(given.names, spare, strict=True)]

    def _numbered(self, given: Schema) -> dict[str, str]:
        """Names that a library made up for all columns of a file with no header."""
        for pattern in GENERATED_NAMES:
            names = {pattern.format(at): name for at, name in enumerate(self.schema.names)}
            own = self.schema.names if self.schema.header else self.aliases
            if names.keys() == given.positions.keys() and not names.keys() <= set(own):
                return names
        return {}

    def _named(self, given: Schema, keyed: bool) -> dict[str, str]:
        trained = self.schema
        known = {name: name for name in trained.names}
        if not trained.header:
            known = {re.sub(r"^c([0-9]+)$", r"\1", name): name for name in known} | dict(
                self.aliases
            )
        found = {own: known[own] for own in given.names if own in known}
        taken = set(found.values())
        for name, column in known.items():
            if column not in taken and (own := given.find(name)) and own not in found:
                found[own] = column
                taken.add(column)
        if len(taken) < len(found):
            raise InputError("The data has one column under two names: by number and by field.")
        return found

    def _no_column(self, column: str, given: Schema) -> InputError:
        aliases = [alias for alias, own in self.aliases.items() if own == column]
        name = column if self.schema.header else [*aliases, column.removeprefix("c")][0]
        rule = "" if self.schema.header else "Name columns by number, or as its config does. "
        return InputError(
            f"The input has no column {quoted(name)}, which the model needs. {rule}"
            + suggest(name, given.names)
        )


def _kind(schema: Schema) -> str:
    return "libsvm" if schema.sparse else "Dummy instances" if schema.indexed else "columns"


def _as_trained(field: Field, trained: Field) -> Field:
    """What the user says of new data comes first, and then what the model remembers."""
    typing = field if field.declared else trained
    return replace(
        field,
        read_as=typing.read_as,
        declared=typing.declared,
        row_label=trained.row_label,
        missing=trained.missing if field.missing is None else field.missing,
        from_format_1=trained.from_format_1,
    )
