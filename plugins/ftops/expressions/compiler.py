"""From the tree of an expression to Polars. What is done with a column says how to read it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol

from ftops.errors import quoted
from ftops.expressions.conversions import IMPLICIT, TIMES, Value, a, dtype_of
from ftops.expressions.functions import FUNCTIONS, MONTHS, OPERATORS, SECONDS
from ftops.expressions.syntax import Call, Constant, Name, Node
from ftops.libs import pl

COMPARISONS: dict[str, Callable[..., pl.Expr]] = {
    "=": operator.eq, "!=": operator.ne,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "between": lambda value, low, high: (value >= low) & (value <= high),
    "in": lambda value, *others: pl.any_horizontal(value == other for other in others),
}  # fmt: skip
INLINE_LEVELS = 3
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


class Scope(Protocol):
    """The columns that names stand for."""

    def type_of(self, name: str, numeric: bool = False) -> str:
        """A column's own type or, if it must be `numeric`, integer or number. Slow for text."""

    def read(self, name: str, type: str, format: str = "") -> Value:
        """A column's values: in this type, unless an earlier expression has given it another."""

    def cast(self, name: str, type: str) -> tuple[Value, pl.Expr] | None:
        """A column of the input in this type, and the text of the cells that cannot be."""


class Compiler:
    """For one expression. Raises ValueError where types do not fit."""

    def __init__(self, scope: Scope, named: Callable[[pl.Expr], pl.Expr]) -> None:
        """`named` has an expression computed beforehand, and gives the column that holds it."""
        self._scope = scope
        self._named = named
        self._depth = 0
        self._conditions: list[pl.Expr] = []
        self.faults: list[tuple[pl.Expr, str]] = []
        """Each makes a bad row where it has a value, and says what is wrong with that value."""

    def value(self, node: Node, as_float: bool = False) -> Value:
        """`as_float` says that a float is wanted in the end, so that no column need be whole."""
        if isinstance(node, Constant):
            return Value.of(node.value)
        if isinstance(node, Name):
            type = "number" if as_float else self._scope.type_of(node.text)
            return self._scope.read(node.text, type)
        self._depth += 1
        value = self._call(node.function, node.arguments, as_float)
        self._depth -= 1
        # Some functions use an argument twice, which would double the work at each level.
        nested = self._depth % INLINE_LEVELS == 0 < self._depth
        return replace(value, expr=self._named(value.expr)) if nested else value

    def _call(self, function: str, arguments: Sequence[Node], as_float: bool) -> Value:
        if function in COMPARISONS:
            values = self._alike(arguments, _has_small_number(arguments))
            return Value(COMPARISONS[function](*(own.comparable for own in values)), "boolean")
        if function in ARITHMETIC:
            return self._arithmetic(function, arguments[0], arguments[1], as_float)
        if function in ("cast", "try_cast"):
            return self._cast(arguments[0], _constant(arguments[1], str), function == "cast")
        if function == "case":
            return self._case(arguments, as_float)
        if function == "coalesce":
            values = self._alike(arguments, as_float)
            return Value(pl.coalesce(own.present for own in values), values[0].type)
        if function == "is null":
            return Value(self.value(arguments[0]).present.is_null(), "boolean")
        if function == "interval":
            raise ValueError("an interval can only be added to a time, or taken from one")
        return self._function(function, arguments, as_float)

    def _as(self, node: Node, type: str) -> Value:
        if isinstance(node, Name):
            return self._implied(self._scope.read(node.text, type), type, node)
        return self._implied(self.value(node, type == "number"), type, node)

    def _implied(self, value: Value, type: str, node: Node) -> Value:
        if value.type in (type, "null") or (value.type, type) in IMPLICIT:
            return value.converted(type)
        if value.type == "text" and isinstance(node, Constant):
            converted = value.converted(type)
            if pl.select(converted.expr).item() is not None:
                return converted
            raise ValueError(f"{quoted(node.value)} is not {a(type)}")
        raise ValueError(f"{_shown(node)} is {a(value.type)}, where {a(type)} is needed")

    def _alike(self, nodes: Sequence[Node], as_float: bool, numeric: bool = False) -> list[Value]:
        computed = [None if isinstance(n, Name) else self.value(n, as_float) for n in nodes]
        return self._unified(nodes, computed, as_float, numeric)

    def _unified(
        self, nodes: Sequence[Node], computed: list[Value | None], as_float: bool, numeric: bool
    ) -> list[Value]:
        """In one type. `computed` has None for each column, which can be read in any."""
        names = [node.text for node in nodes if isinstance(node, Name)]
        fixed = {own.type for own in computed if own} - {"null"}
        types = fixed | {"number"}
        if not as_float and "number" not in fixed:
            types = fixed | {self._scope.type_of(name) for name in names}
        if not numeric and types.intersection(TIMES):
            type = "date" if types == {"date"} else "timestamp"
        elif not numeric and types <= {"text"}:
            type = "text"
        elif not numeric and types <= {"text", "boolean"}:
            type = "boolean"
        elif not numeric and "text" in fixed and not fixed & {"integer", "number"}:
            type = "text"
        else:
            whole = "number" not in types and "text" not in fixed
            whole = whole and all(self._scope.type_of(n, numeric=True) == "integer" for n in names)
            type = "integer" if whole else "number"
        pairs = zip(nodes, computed, strict=True)
        return [self._implied(own, type, n) if own else self._as(n, type) for n, own in pairs]

    def _function(self, name: str, arguments: Sequence[Node], as_float: bool) -> Value:
        function = FUNCTIONS.get(name) or OPERATORS[name]
        types, gives = function.types(len(arguments)) or [], function.gives
        if gives in ("alike", "numeric"):
            exact = name in ("mod", "div", "nullif")
            values = self._alike(arguments, as_float and not exact, gives == "numeric")
            given, gives = [own.comparable for own in values], values[0].type
        elif name.endswith("strptime") and isinstance(column := arguments[0], Name):
            format = _constant(arguments[1], str)
            text = self._implied(self._scope.read(column.text, "text", format), "text", column)
            given = [text.expr, format]
        else:
            given = [self._argument(*pair) for pair in zip(arguments, types, strict=True)]
        result = function.build(*given).cast(dtype_of(gives))
        if function.fault:
            self._check(given[0], result, function.fault)
        return Value(result, gives, gives == "number")

    def _argument(self, node: Node, type: str) -> Any:
        if type in ("word", "digits"):
            return _constant(node, str if type == "word" else int)
        if type == "instant" and isinstance(node, Call) and node.function == "-":
            if (value := self.value(node)).type == "duration":
                return value.expr
            return self._implied(value, "timestamp", node).expr
        return self._as(node, "timestamp" if type == "instant" else type).expr

    def _arithmetic(self, sign: str, left: Node, right: Node, as_float: bool) -> Value:
        if sign != "*" and isinstance(right, Call) and right.function == "interval":
            count, unit = _constant(right.arguments[0], int), _constant(right.arguments[1], str)
            count *= (-1 if sign == "-" else 1) * (MONTHS | SECONDS)[unit]
            offset = f"{count}mo" if unit in MONTHS else f"{count}s"
            return Value(self._as(left, "timestamp").expr.dt.offset_by(offset), "timestamp")
        # Two times, or two long integers, have a difference that floats would get wrong.
        exact = sign == "-" and not _has_small_number([left, right])
        first, second = self._alike([left, right], as_float and not exact, numeric=not exact)
        if first.type in TIMES:
            times = (own.converted("timestamp").expr for own in (first, second))
            return Value(operator.sub(*times), "duration")
        if first.type == "boolean":
            first, second = first.converted("integer"), second.converted("integer")
        if first.type == "text":
            first, second = self._alike([left, right], False, numeric=True)
        if first.type == "number":
            return Value(ARITHMETIC[sign](first.expr, second.expr), "number", True)
        wide = ARITHMETIC[sign](first.expr.cast(pl.Int128), second.expr)
        narrow = wide.cast(pl.Int64, strict=False)
        self._check(wide, narrow, "is too large for a 64-bit integer")
        return Value(narrow, "integer")

    def _cast(self, node: Node, type: str, strict: bool) -> Value:
        if isinstance(node, Constant) and isinstance(node.value, str) and strict:
            return self._as(node, type)
        if isinstance(node, Name) and type == "text":
            return self._as(node, type)
        if isinstance(node, Name) and type == "number" and strict and not self._conditions:
            return self._scope.read(node.text, type).converted(type)
        if isinstance(node, Name) and (found := self._scope.cast(node.text, type)):
            if strict:
                self._check(found[1], found[0].expr, f"is not {a(type)}")
            return found[0].converted(type)
        value = self.value(node)
        converted = value.converted(type)
        if strict:
            self._check(value.present, converted.expr, f"is not {a(type)}")
        return converted

    def _case(self, arguments: Sequence[Node], as_float: bool) -> Value:
        results, conditions = [*arguments[1::2], arguments[-1]], list[pl.Expr]()
        computed: list[Value | None] = []
        for test, result in zip([*arguments[:-1:2], Constant(True)], results, strict=True):
            with self._where(*(~earlier for earlier in conditions)):
                conditions.append(self._as(test, "boolean").expr.fill_null(False))
                with self._where(conditions[-1]):
                    is_column = isinstance(result, Name)
                    computed.append(None if is_column else self.value(result, as_float))
        values = self._unified(results, computed, as_float, False)
        chosen: Any = pl
        for condition, value in zip(conditions[:-1], values, strict=False):
            chosen = chosen.when(condition).then(value.expr)
        odd = any(own.may_be_odd for own in values)
        return Value(chosen.otherwise(values[-1].expr), values[0].type, odd)

    @contextmanager
    def _where(self, *conditions: pl.Expr) -> Iterator[None]:
        """Polars computes every branch for every row, but only the chosen one can be at fault."""
        before = self._conditions
        self._conditions = [*before, *conditions]
        yield
        self._conditions = before

    def _check(self, given: pl.Expr, result: pl.Expr, problem: str) -> None:
        self.faults.append((pl.when(result.is_null(), *self._conditions).then(given), problem))


def _has_small_number(nodes: Sequence[Node]) -> bool:
    """Whether the constants among them are numbers, beside which a float is exact enough."""
    constants = [node.value for node in nodes if isinstance(node, Constant)]
    small = (type(own) is float or (type(own) is int and abs(own) < 2**53) for own in constants)
    return bool(constants) and all(small)


def _constant(node: Node, kind: type) -> Any:
    if not isinstance(node, Constant) or type(node.value) is not kind:
        wanted = "text in single quotes" if kind is str else "a whole number"
        raise ValueError(f"{_shown(node)} stands where a constant is needed: {wanted}")
    return node.value


def _shown(node: Node) -> str:
    if isinstance(node, Call):
        return f"the result of {quoted(node.function)}"
    return f"the column {quoted(node.text)}" if isinstance(node, Name) else quoted(node.value)
