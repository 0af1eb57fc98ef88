"""The types of an expression's values, and how one becomes another."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from ftops.columns.fields import Field
from ftops.columns.values import to_declared, to_values
from ftops.libs import pl

NUMBERS = ("integer", "number", "boolean")
TIMES = ("timestamp", "date")
IMPLICIT = {
    ("boolean", "integer"), ("boolean", "number"), ("integer", "number"), ("date", "timestamp"),
    *((type, "text") for type in NUMBERS + TIMES),
}  # fmt: skip


def dtype_of(type: str) -> Any:
    plain = {"integer": pl.Int64, "number": pl.Float64, "boolean": pl.Boolean, "date": pl.Date}
    timed = {"timestamp": pl.Datetime("us"), "duration": pl.Duration("us")}
    return {**plain, **timed}.get(type, pl.String)


def a(type: str) -> str:
    return type if type == "text" else f"{'an' if type[0] == 'i' else 'a'} {type}"


@dataclass(frozen=True, eq=False)
class Value:
    expr: pl.Expr
    type: str
    may_be_odd: bool = False
    """Whether it is a float that may be infinite or NaN."""
    is_input: bool = False

    @classmethod
    def of(cls, constant: str | float | None) -> Value:
        names = {bool: "boolean", int: "integer", float: "number", str: "text"}
        type = names.get(constant.__class__, "null")
        if isinstance(constant, int) and not -(2**63) <= constant < 2**63:
            raise ValueError("a whole number is beyond 64 bits")
        return cls(
            pl.lit(constant, dtype_of(type)), type, constant in (float("inf"), -float("inf"))
        )

    @property
    def comparable(self) -> pl.Expr:
        """A result that would be written as missing compares as missing."""
        return self.present if self.may_be_odd and not self.is_input else self.expr

    @property
    def present(self) -> pl.Expr:
        """With null for what would be written as missing."""
        if self.type == "text":
            return pl.when(self.expr != "").then(self.expr)
        return pl.when(self.expr.is_finite()).then(self.expr) if self.may_be_odd else self.expr

    def converted(self, type: str) -> Value:
        """With null for what the type cannot hold."""
        if self.type == type:
            return self
        if self.type == "null":
            return Value(self.expr.cast(dtype_of(type)), type)
        if self.type == "text" and type == "date":
            return self.converted("timestamp").converted(type)
        if "text" in (self.type, type) and self.type != "duration":
            convert = to_values if type == "text" else partial(_from_text, type)
            expr = self.present.map_batches(convert, dtype_of(type), is_elementwise=True)
            return Value(expr, type, type == "number")
        if not any({self.type, type} <= set(family) for family in (NUMBERS, TIMES)):
            raise ValueError(f"{a(self.type)} cannot become {a(type)}")
        return Value(self.present.cast(dtype_of(type), strict=False), type)


def _from_text(type: Any, text: pl.Series) -> pl.Series:
    return to_declared(text, Field("", read_as=type))[0].cast(dtype_of(type))
