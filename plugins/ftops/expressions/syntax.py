"""From the text of an expression to its tree, by precedence climbing. It needs no data."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from ftops import limits
from ftops.errors import quoted, suggest
from ftops.expressions.functions import ALIASES, DATE_PARTS, FUNCTIONS, TRUNCATIONS, unit_of

TOKEN = re.compile(
    r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?!\w)|\w+"""
    r"|--.*|::|\|\||//|[<>!=]=|<>|\S"
)
PRECEDENCE = {
    "or": 1,
    "and": 2,
    **dict.fromkeys(["=", "==", "!=", "<>", "<", "<=", ">", ">=", "~"], 4),
    **dict.fromkeys(["is", "in", "between", "like", "ilike", "not"], 4),
    "||": 5,
    **dict.fromkeys(["+", "-"], 6),
    **dict.fromkeys(["*", "/", "//", "%"], 7),
    "^": 9,
    "::": 10,
}
NOT, SIGN = 3, 8  # the precedence of these prefixes
RESERVED = {*PRECEDENCE, "when", "then", "else", "end", "as", "from"}
CONSTANTS = {"null": None, "true": True, "false": False}
TYPES = {
    **dict.fromkeys(["integer", "int", "bigint", "smallint", "tinyint"], "integer"),
    **dict.fromkeys(["number", "double", "float", "real", "numeric", "decimal"], "number"),
    **dict.fromkeys(["text", "varchar", "string"], "text"),
    "boolean": "boolean",
    "bool": "boolean",
    "date": "date",
    **dict.fromkeys(["timestamp", "datetime"], "timestamp"),
}
PAST_THE_ROW = re.compile(
    r"select|over|sum|avg|mean|min|max|count|median|std\w*|var(?:iance|_\w+)?|quantile\w*|lag|lead"
    r"|\w*rank|row_number|read_\w+|now|today|current_\w+|localtime\w*|rand(?:om)?|uuid"
)


@dataclass(frozen=True)
class Name:
    text: str


@dataclass(frozen=True)
class Constant:
    value: str | float | None


@dataclass(frozen=True)
class Call:
    """A function or an operator. `case` takes each condition and its result, then the default."""

    function: str
    arguments: tuple[Node, ...]


type Node = Name | Constant | Call


def parse(text: str) -> Node:
    """Raises ValueError at a mistake."""
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise ValueError(f"it has more than {limits.EXPRESSION_CHARACTERS:,} characters")
    parser = _Parser(text)
    tree = parser.expression()
    parser.expect("")
    return tree


def names_in(node: Node) -> Iterator[str]:
    if isinstance(node, Name):
        yield node.text
    for argument in node.arguments if isinstance(node, Call) else ():
        yield from names_in(argument)


def outline(node: Node, aliases: Mapping[str, str]) -> object:
    """The tree as plain values, which are equal however it was spelt."""
    if isinstance(node, Call):
        return [node.function, *(outline(own, aliases) for own in node.arguments)]
    return [aliases.get(node.text, node.text).casefold()] if isinstance(node, Name) else node.value


def as_name(column: str) -> str:
    """How an expression refers to a column."""
    with suppress(ValueError):
        if column != "_" and parse(column) == Name(column):
            return column
    return '"' + column.replace('"', '""') + '"'


def _past_the_row(word: str) -> ValueError:
    return ValueError(
        f"{quoted(word)} looks past its row. Aggregates, windows, subqueries, files, the clock and "
        "random numbers could not be replayed on other data"
    )


def _call(function: str, *arguments: Node) -> Call:
    return Call(ALIASES.get(function, function), arguments)


class _Parser:
    def __init__(self, text: str) -> None:
        tokens: list[str] = TOKEN.findall(text)
        self._tokens = [own for own in reversed(tokens) if not own.startswith("--")]
        self._depth = 0

    @property
    def next(self) -> str:
        return self._tokens[-1].lower() if self._tokens else ""

    def take(self) -> str:
        if not self._tokens:
            raise ValueError("it ends too soon")
        return self._tokens.pop()

    def accept(self, word: str) -> bool:
        return self.next == word and (not word or bool(self.take()))

    def expect(self, word: str) -> None:
        if self.next == "over":
            raise _past_the_row(self.take())
        if not self.accept(word):
            wanted = quoted(word) if word else "an operator"
            place = f"before {quoted(self.take())}" if self._tokens else "at the end"
            raise ValueError(f"{wanted} is missing {place}")

    def expression(self, above: int = 0) -> Node:
        depth, left = self._deeper(), self._operand()
        while PRECEDENCE.get(self.next, 0) > above:
            self._deeper()
            left = self._operation(self.take().lower(), left)
        self._depth = depth
        return left

    def _deeper(self) -> int:
        self._depth += 1
        if self._depth > limits.EXPRESSION_DEPTH:
            raise ValueError(f"it is over {limits.EXPRESSION_DEPTH} operations deep. Divide it")
        return self._depth - 1

    def _operation(self, operator: str, left: Node) -> Node:
        level = PRECEDENCE[operator]
        if operator == "::":
            return _call("cast", left, self._type())
        if operator == "not" and self.next in ("in", "between", "like", "ilike"):
            return _call("not", self._operation(self.take().lower(), left))
        if operator == "not":
            raise ValueError('"in", "between" or "like" is missing after "not"')
        if operator == "is":
            negated = self.accept("not")
            test = self._is(left)
            return _call("not", test) if negated else test
        if operator == "in":
            self.expect("(")
            return _call("in", left, *self._arguments())
        right = self.expression(level)
        if operator == "between":
            self.expect("and")
            return _call("between", left, right, self.expression(level))
        return _call({"==": "=", "<>": "!="}.get(operator, operator), left, right)

    def _is(self, left: Node) -> Node:
        if self.next in ("true", "false"):
            return _call("coalesce", _call("=", left, self._operand()), Constant(False))
        self.expect("null")
        return _call("is null", left)

    def _operand(self) -> Node:
        token = self.take()
        word = token.lower()
        if word == "(":
            inner = self.expression()
            self.expect(")")
            return inner
        if word in ("-", "+"):
            return _signed(word, self.expression(SIGN))
        if word == "not":
            return _call("not", self.expression(NOT))
        if word == "case":
            return self._case()
        if len(token) > 1 and token[0] in "'\"`":
            text = token[1:-1].replace(2 * token[0], token[0])
            return Constant(text) if token[0] == "'" else Name(text)
        if re.fullmatch(r"[0-9.]*[0-9][0-9.]*(?:e[+-]?[0-9]+)?", word):
            return Constant(int(word) if word.isdigit() else float(word))
        if word in RESERVED or not re.fullmatch(r"\w+", word):
            raise ValueError(f"a value is missing before {quoted(token)}")
        return self._worded(token)

    def _worded(self, token: str) -> Node:
        word = token.lower()
        if word in CONSTANTS:
            return Constant(CONSTANTS[word])
        if re.fullmatch(r"select|current_(date|time|timestamp)|localtime(stamp)?", word):
            raise _past_the_row(token)
        if self.accept("("):
            return self._function(word)
        if word in ("date", "timestamp") and self.next.startswith("'"):
            return _call("cast", self._operand(), Constant(word))
        if word == "interval" and re.match(r"['0-9]", self.next):
            length = self.take().strip("'")
            if self.next.removesuffix("s") in TRUNCATIONS:
                length += f" {self.take()}"
            if not (parts := re.fullmatch(r"\s*(-?[0-9]{1,6})\s*(\w+)\s*", length)):
                raise ValueError("an interval is written as in interval '3 days'")
            return _call("interval", Constant(int(parts[1])), Constant(unit_of(parts[2])))
        return Name(token)

    def _case(self) -> Node:
        subject, arguments = None if self.next == "when" else self.expression(), list[Node]()
        self.expect("when")
        while not arguments or self.accept("when"):
            condition = self.expression()
            self.expect("then")
            arguments += [_call("=", subject, condition) if subject else condition]
            arguments += [self.expression()]
        arguments.append(self.expression() if self.accept("else") else Constant(None))
        self.expect("end")
        return _call("case", *arguments)

    def _type(self) -> Constant:
        if (word := self.take().lower()) not in TYPES:
            raise ValueError(f"there is no type {quoted(word)}. {suggest(word, TYPES)}")
        self.accept("precision")
        return Constant(TYPES[word])

    def _arguments(self, separators: tuple[str, ...] = (",",)) -> list[Node]:
        arguments = [self.expression()]
        while any(map(self.accept, separators)):
            arguments.append(self.expression())
        self.expect(")")
        return arguments

    def _function(self, word: str) -> Node:
        """What follows the opening bracket."""
        if PAST_THE_ROW.fullmatch(word):
            raise _past_the_row(word)
        if word in ("cast", "try_cast"):
            value = self.expression()
            self.expect("as")
            type = self._type()
            self.expect(")")
            return _call(word, value, type)
        if word in ("extract", "date_part"):
            part = self.take().strip("'").lower()
            self.expect("from" if word == "extract" else ",")
            word = unit_of(ALIASES.get(part, part), DATE_PARTS)
        if word == "position":
            wanted = self.expression(PRECEDENCE["in"])
            self.expect("in")
            return _checked("strpos", [*self._arguments(), wanted])
        separators = (",", "from", "for") if word == "substring" else (",",)
        return _checked(word, [] if self.accept(")") else self._arguments(separators))


def _signed(sign: str, value: Node) -> Node:
    if sign == "-" and isinstance(value, Constant) and type(value.value) in (int, float):
        return Constant(-value.value)  # type: ignore[operator]
    return _call(sign, Constant(0), value)


def _checked(word: str, arguments: list[Node]) -> Call:
    counts = {"if": (3,), "date": (1,), "ifnull": (2,), "coalesce": range(1, 1000)}
    if function := FUNCTIONS.get(ALIASES.get(word, word)):
        if function.types(len(arguments)) is None:
            hint = " Use ln, log10 or log2." * (word == "log")
            raise ValueError(f"{word} takes ({function.takes.replace(' ', ', ')}).{hint}")
    elif word not in counts:
        known = [*FUNCTIONS, *counts, *filter(str.isidentifier, ALIASES)]
        raise ValueError(f"there is no function {quoted(word)}. {suggest(word, known)}")
    elif len(arguments) not in counts[word]:
        raise ValueError(f"{word} does not take {len(arguments)} arguments")
    return _call("cast", *arguments, Constant(word)) if word == "date" else _call(word, *arguments)
