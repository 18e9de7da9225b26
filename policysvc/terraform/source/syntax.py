"""The syntax of HCL as data: blocks, attributes and expressions, and the text of the file that holds them."""

import json
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

from policysvc.model.location import Location

# Told where a fault is and its cause; answers with the reason to give for what the fault hides.
FaultReporter = Callable[[Location, str], str]
_CHUNK = 1024


class SyntaxFault(Exception):
    """Text that is not HCL. The cause never quotes the text, which may hold secrets."""

    def __init__(self, cause: str, offset: int = 0) -> None:
        super().__init__(cause)
        self.cause = cause
        self.offset = offset


class Expression:
    pass


@dataclass(frozen=True)
class Attribute:
    expression: Expression
    text: str
    location: Location


@dataclass(frozen=True)
class Block:
    kind: str
    labels: tuple[str, ...]
    attributes: dict[str, Attribute]
    blocks: tuple["Block", ...]
    location: Location


def block_name(block: Block) -> str:
    """Return the kind of a nested block, or of the blocks that a dynamic one makes."""
    return block.labels[0] if block.kind == "dynamic" and block.labels else block.kind


def provider_alias(block: Block) -> str | None:
    alias = block.attributes.get("alias")
    return alias.text.strip('"') if alias else None


@dataclass(frozen=True, slots=True)
class Outline:
    """A top-level block whose body has not been read."""

    kind: str
    labels: tuple[str, ...]
    location: Location
    read: Callable[[], Block]


@dataclass(frozen=True)
class Deferred(Expression):
    """An expression that is not parsed until its value is needed, since parsing is slow."""

    parse: Callable[[], Expression]


def parsed(expression: Expression) -> Expression:
    return expression.parse() if isinstance(expression, Deferred) else expression


@dataclass(frozen=True)
class Invalid(Expression):
    reason: str


@dataclass(frozen=True)
class Disputed(Invalid):
    """An expression that is written differently in the versions of a module that fit the plan."""


@dataclass(frozen=True)
class Literal(Expression):
    value: Any


@dataclass(frozen=True)
class Name(Expression):
    name: str


@dataclass(frozen=True)
class GetAttribute(Expression):
    target: Expression
    name: str


@dataclass(frozen=True)
class Index(Expression):
    target: Expression
    key: Expression


SPLAT_ITEM = Name("*")


@dataclass(frozen=True)
class Splat(Expression):
    target: Expression
    each: Expression  # in terms of SPLAT_ITEM


@dataclass(frozen=True)
class Call(Expression):
    name: str
    arguments: tuple[Expression, ...]
    expands_last: bool = False


@dataclass(frozen=True)
class Unary(Expression):
    operator: str
    operand: Expression


@dataclass(frozen=True)
class Binary(Expression):
    operator: str
    left: Expression
    right: Expression


@dataclass(frozen=True)
class Conditional(Expression):
    condition: Expression
    if_true: Expression
    if_false: Expression


@dataclass(frozen=True)
class TupleOf(Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class ObjectOf(Expression):
    entries: tuple[tuple[Expression, Expression], ...]


@dataclass(frozen=True)
class For(Expression):
    key_name: str | None
    value_name: str
    collection: Expression
    value: Expression
    key: Expression | None = None  # set if the result is an object
    condition: Expression | None = None
    groups: bool = False


@dataclass(frozen=True)
class Template(Expression):
    parts: tuple[Expression, ...]


@dataclass(frozen=True)
class Joined(Expression):
    """A template's `for` directive."""

    pieces: For


class SourceText:
    """One file's text, which turns offsets into lines and reports faults."""

    def __init__(self, name: str, text: str, report: FaultReporter) -> None:
        self.name = name
        self.text = text.replace("\r\n", "\n")
        self.report = report

    @cached_property
    def _ends_before(self) -> list[int]:
        """For each chunk, how many lines end before it. A list of every line's end could dwarf the text."""
        counts = (self.text.count("\n", start, start + _CHUNK) for start in range(0, len(self.text), _CHUNK))
        return list(accumulate(counts, initial=0))

    def location(self, offset: int) -> Location:
        chunk = min(offset, len(self.text)) // _CHUNK
        return Location(self.name, self._ends_before[chunk] + self.text.count("\n", chunk * _CHUNK, offset) + 1)

    def line(self, number: int) -> str | None:
        if not 1 <= number <= self._ends_before[-1] + 1:
            return None
        chunk = max(bisect_left(self._ends_before, number - 1) - 1, 0)
        start = chunk * _CHUNK
        for _ in range(number - 1 - self._ends_before[chunk]):
            start = self.text.index("\n", start) + 1
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None]


def as_hcl(value: Any) -> str:
    """Write a value as an HCL literal. Nothing in a text can start an interpolation or a directive."""
    return json.dumps(value, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")
