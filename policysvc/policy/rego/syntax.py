"""Rego with every name resolved: a rule or an import is always a full reference from `data` or `input`."""

from collections.abc import Container
from itertools import takewhile
from typing import Any, NamedTuple

from policysvc.model.location import Location
from policysvc.policy.rego.reads import Name


class Scalar(NamedTuple):
    value: Any  # None, bool, str, int or float


class Var(NamedTuple):
    name: str
    scope: int  # tells apart two variables of one name in one rule


class Root(NamedTuple):
    name: str  # "data" or "input"


class Ref(NamedTuple):
    head: "Term"
    path: "tuple[Term, ...]"
    place: Location


class Builtin(NamedTuple):
    name: str


class FunctionCall(NamedTuple):
    function: Ref | Builtin
    arguments: "tuple[Term, ...]"


class Collection(NamedTuple):
    kind: str  # array, set or object
    items: "tuple[tuple[Term, ...], ...]"  # (key, value) in an object, otherwise (value,)


class Comprehension(NamedTuple):
    kind: str
    item: "tuple[Term, ...]"
    body: "Body"


class TemplateString(NamedTuple):
    parts: "Body"  # text too is an expression: a string


class Some(NamedTuple):
    """`some x, y` or, with a domain, `some x, y in domain`."""

    patterns: "tuple[Term, ...]"
    domain: "Term | None"


class Every(NamedTuple):
    patterns: "tuple[Term, ...]"
    domain: "Term"
    body: "Body"


class Not(NamedTuple):
    """`not` as `import future.keywords.not` defines it."""

    body: "Body"


Term = Scalar | Var | Root | Ref | Builtin | FunctionCall | Collection | Comprehension | TemplateString


class Expr(NamedTuple):
    statement: Term | Some | Every | Not
    negated: bool
    replacements: tuple[tuple[Term, Term], ...]  # with ... as ...
    place: Location


Body = tuple[Expr, ...]

DATA = Root("data")
INPUT = Root("input")


class Branch(NamedTuple):
    """The first part of a rule, or one `else`."""

    parameters: tuple[Term, ...]
    value: Term
    body: Body
    place: Location


class RuleDefinition(NamedTuple):
    package: Name
    path: tuple[Term, ...]  # from `data`
    is_set: bool  # `contains`
    is_default: bool
    branches: tuple[Branch, ...]
    annotations: dict[str, Any]

    @property
    def name(self) -> Name:
        return constant_prefix(self.path)

    @property
    def place(self) -> Location:
        return self.branches[0].place


class RegoModule(NamedTuple):
    package: Name
    annotations: dict[str, Any]
    rules: tuple[RuleDefinition, ...]
    place: Location


def constant_prefix(path: tuple[Term, ...]) -> Name:
    texts = (term.value if isinstance(term, Scalar) else None for term in path)
    return tuple(takewhile(lambda text: isinstance(text, str), texts))  # type: ignore[arg-type]


def data_ref(name: Name, place: Location) -> Ref:
    return Ref(DATA, tuple(map(Scalar, name)), place)


def open_variables(pattern: Term, bound: Container[Var] = ()) -> list[Var]:
    """Return the variables that matching a value against the pattern would bind."""
    if isinstance(pattern, Collection) and pattern.kind != "set":
        return [variable for item in pattern.items for variable in open_variables(item[-1], bound)]
    return [pattern] if isinstance(pattern, Var) and pattern not in bound else []
