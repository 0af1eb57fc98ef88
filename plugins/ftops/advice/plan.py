"""From what each column is, to the steps that make a table ready for one kind of model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

from ftops.advice.diagnosis import Diagnosis
from ftops.columns.schema import Schema
from ftops.expressions.syntax import as_name
from ftops.libs import pl

ModelType = Literal["linear", "trees", "embeddings"]

ROWS_FOR_BINS = 5_000  # With fewer, a linear model would overfit a weight for each bin.
BINS = 20
FEW_VALUES = 10
SKEWED = 1.0
NOTABLE_GAPS = 0.01
MANY_VALUES = 1_000
RARE_BELOW = 5  # rows


@dataclass(frozen=True)
class Label:
    name: str
    positive: str | None
    """The class that is to be 1, where the label is not 0 and 1 already."""
    has_mean: bool
    """Whether it is binary or numeric."""


class Plan:
    def __init__(self, schema: Schema, model_type: ModelType, rows: int, label: Label) -> None:
        self._schema, self._type, self._rows, self._label = schema, model_type, rows, label
        self._added: dict[str, str] = {}
        self._replaced: dict[str, list[str]] = {}
        self._lists: dict[str, list[str]] = {}
        self._most_values = 0

    def add(self, column: Diagnosis) -> str:
        """Plan for a column, and say what becomes of it."""
        if column.role == "number":
            return self._number(column)
        if column.role == "time":
            return self._time(column)
        if column.role == "text":
            lengths = column.values.str.len_chars().cast(pl.Float64)
            return "its length, " + self._number(
                replace(column, values=lengths, reader="length(_)")
            )
        if column.role == "category" and self._type == "trees" and self._label.has_mean:
            self._put(column.name, "encoded")
            return "the label's mean for each value"
        if column.role == "category" or (column.role == "list" and self._type != "trees"):
            self._most_values = max(self._most_values, column.distinct)
            self._put(column.name, "categories", *["multi_value"] * (column.role == "list"))
            return "one-hot" if self._type == "linear" else "ids"
        self._put(column.name, "drop")
        return "dropped"

    def _put(self, name: str, *lists: str) -> None:
        for key in lists:
            self._lists.setdefault(key, []).append(name)

    def _beside(self, column: Diagnosis, suffix: str, template: str) -> str:
        """Add a column that is computed from this one."""
        name = re.sub(r"\W+", "_", f"{column.name}_{suffix}")
        while self._schema.find(name) or name in self._added:
            name += "_"
        quoted = as_name(column.name)
        read = re.sub(r"\b_\b", lambda _: quoted, column.reader, count=1)
        self._added[name] = template.format(read)
        return name

    def _replace(self, column: Diagnosis, expression: str) -> None:
        self._replaced.setdefault(expression, []).append(column.name)

    def _number(self, column: Diagnosis) -> str:
        self._put(column.name, "numbers")
        present, read = column.values.drop_nulls(), column.reader
        if self._type == "trees":
            self._replace(column, "cast(_ as double)" if read == "_" else read)
            return "kept"
        is_skewed = (present.skew() or 0) > SKEWED and column.distinct > FEW_VALUES
        # Unlike a fitted power, a logarithm cannot blow up on a value beyond the training range.
        if is_skewed:
            self._replace(column, f"sign({read}) * ln(1 + abs({read}))")
        elif read != "_":
            self._replace(column, read)
        self._put(column.name, "scaler")
        done = "its logarithm, standardized" if is_skewed else "standardized"
        if column.name == "_":  # In an expression, that would be the new column itself.
            return done
        if self._type == "linear" and self._rows >= ROWS_FOR_BINS and column.distinct > 2:
            self._put(self._beside(column, "bin", "cast({} as double)"), "discrete", "categories")
            return f"{done}, and its bins one-hot"
        if column.gaps > NOTABLE_GAPS:
            self._put(self._beside(column, "missing", "if({} is null, 1, 0)"), "flags")
            return f"{done}, and a flag for its gaps"
        return done

    def _time(self, column: Diagnosis) -> str:
        times = column.values.drop_nulls().dt
        parts = {"month": times.month(), "isodow": times.weekday(), "hour": times.hour()}
        varying = [part for part, values in parts.items() if values.n_unique() > 1]
        for part in varying:
            name = self._beside(column, part, f"{part}({{}})")
            self._put(name, "numbers" if self._type == "trees" else "categories")
        self._replace(column, f"epoch({column.reader}) / 86400")
        self._put(column.name, "numbers", *["scaler"] * (self._type != "trees"))
        return "days since 1970" + "".join(f", {part}" for part in varying)

    def _items(self, names: Sequence[str]) -> list[str]:
        """As a list of columns, with each run of three or more as a range."""
        schema, items = self._schema, list[str]()
        places = sorted(schema.positions[name] for name in names if name in schema.positions)
        for _, pairs in groupby(enumerate(places), lambda pair: pair[1] - pair[0]):
            run = [self.item(schema.names[place]) for _, place in pairs]
            span = f"{run[0]}-{run[-1]}"
            is_clear = re.fullmatch(r'[^-",]+-[^-",]+', span) and not schema.find(span)
            items += [span] if len(run) > 2 and is_clear else run
        return items + [name for name in names if name not in schema.positions]

    def item(self, name: str) -> str:
        """A column by its name, which holds for a table without the label too."""
        if not self._schema.header:
            return str(self._schema.positions[name])
        return f'"{name}"' if name.isdigit() else name

    def _listed(self, *keys: str) -> str | list[str]:
        items = self._items([name for key in keys for name in self._lists.get(key, [])])
        return items if any("," in item for item in items) else ",".join(items)

    def _replacements(self) -> dict[str, str]:
        """Derive's keys. A name with a comma must be one by itself."""
        keys = {}
        for expression, names in self._replaced.items():
            keys[",".join(self._items([name for name in names if "," not in name]))] = expression
            keys |= {name: expression for name in names if "," in name}
        return {key: expression for key, expression in keys.items() if key}

    @property
    def has_features(self) -> bool:
        return bool({"numbers", "categories", "encoded"} & self._lists.keys())

    def steps(self) -> list[dict[str, Any]]:
        is_many, label = self._most_values > MANY_VALUES, self._label
        categories = {
            "columns": self._listed("categories"),
            "multi_value": self._listed("multi_value"),
            "count_threshold": RARE_BELOW * is_many,
        }
        steps: dict[str, dict[str, Any]] = {
            "derive": {"config": self._added | self._replacements()},
            "discrete": {"columns": self._listed("discrete"), "bins": BINS, "duplicates": "merge"},
            "scaler": {"columns": self._listed("scaler")},
        }
        labelling = {"positive_label": label.positive}
        if self._type == "linear":
            numeric = {"numeric": self._listed("numbers", "flags"), "other": is_many}
            steps["dummy"] = {"target": self.item(label.name), **labelling, **categories, **numeric}
        else:
            if self._type == "embeddings":  # After scaling, 0 is the mean.
                steps["impute"] = {"columns": self._listed("numbers"), "value": "0"}
            encoded = {"columns": self._listed("encoded"), "label_column": self.item(label.name)}
            steps["target-encode"] = encoded | labelling
            steps |= {"categorify": categories, "drop": {"columns": self._listed("drop")}}
        return [
            {name: {key: value for key, value in options.items() if value}}
            for name, options in steps.items()
            if next(iter(options.values()))  # The first says what the step would work on.
        ]
