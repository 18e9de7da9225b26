"""Blocks, attributes and expressions, as the rest of the package sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from policysvc.model.location import Location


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
    """The kind of a nested block, or of the blocks that a dynamic one makes."""
    return block.labels[0] if block.kind == "dynamic" and block.labels else block.kind


@dataclass(frozen=True, slots=True)
class Outline:
    """A top-level block whose body has not been read."""

    kind: str
    labels: tuple[str, ...]
    location: Location
    read: Callable[[], Block]


@dataclass(frozen=True)
class Deferred(Expression):
    """Parsing is slow, so it waits until the value is needed."""

    parse: Callable[[], Expression]


def parsed(expression: Expression) -> Expression:
    return expression.parse() if isinstance(expression, Deferred) else expression


@dataclass(frozen=True)
class Invalid(Expression):
    reason: str


@dataclass(frozen=True)
class Disputed(Invalid):
    """The versions of a module that fit the plan write it differently."""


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
