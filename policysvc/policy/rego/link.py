"""Writes a whole set as one Rego v1 module, in which `data` is a rule of that module.

One module loads in one request and one compilation, whatever its packages import. It can reach nothing outside
itself, because no `data` is left in it. And v0 needs no flag on the server.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from policysvc.model.location import Location
from policysvc.policy.opa.bundle import ANSWER, SET_ROOT
from policysvc.policy.rego import syntax

_KEYWORDS = frozenset(
    {"as", "contains", "default", "else", "every", "false", "if", "import", "in", "not", "null", "package", "some"}
    | {"true", "with", "data", "input"}
)
_INFIX = {"assign": ":=", "eq": "=", "and": "&", "or": "|", "internal.member_2": "in"}
_BRACKETS = {"array": "[]", "set": "{}", "object": "{}"}

# The functions that v1 dropped, as definitions that follow their name.
DROPPED_FUNCTIONS = {
    "any": "(items) := count([1 | some item in sort(items); item == true]) > 0",
    "all": "(items) := count([1 | some item in sort(items); item != true]) == 0",
    "re_match": "(pattern, text) := regex.match(pattern, text)",
    "set_diff": "(one, other) := one - other if is_set(one)",
    "net.cidr_overlap": "(network, address) := net.cidr_contains(network, address)",
    "cast_array": "(items) := items if { is_array(items) } else := sort(items)",
    "cast_set": "(items) := {item | some item in sorted} if sorted := sort(items)",
    **{f"cast_{kind}": f"(value) := value if is_{kind}(value)" for kind in ("string", "boolean", "null", "object")},
}

# An input of the form [names, document] evaluates only those queries. A document is never an array.
_ENTRY = f"""
{ANSWER} := chosen if {{
	is_array(input)
	[names, document] := input
	chosen := {{name: policysvc_queries[name] | some name in names}} with input as document
}} else := policysvc_queries
"""


class Linked:
    """A set's rules and queries as the text of one module.

    `body` lacks the package line. Its result maps each query's name to a list of the values that it has.
    """

    def __init__(self, rules: Iterable[syntax.RuleDefinition], queries: Mapping[str, syntax.Ref]) -> None:
        self._places: list[Location] = []
        self._helpers: set[str] = set()
        parts = [self._rule(rule) for rule in rules]
        parts += [
            f"{self._mark(query.place)}policysvc_queries[{json.dumps(name)}] := [found | found := {self._term(query)}]"
            for name, query in queries.items()
        ]
        # A sidecar may be running with --v0-compatible.
        imports = "import rego.v1" + (" import future.keywords.not" if "not" in self._helpers else "")
        dropped = [
            stand_in(name) + DROPPED_FUNCTIONS[name] for name in sorted(self._helpers & DROPPED_FUNCTIONS.keys())
        ]
        # Each mark becomes a line break, so that a row of the module tells the place in the user's file.
        _, *pieces = re.split("\0(\\d+)\0", "".join(parts))
        self.rows = [self._places[int(index)] for index in pieces[::2]]
        self.body = "\n".join([imports, *pieces[1::2], *dropped, _ENTRY])

    def _mark(self, place: Location) -> str:
        self._places.append(place)
        return f"\0{len(self._places) - 1}\0"

    def _rule(self, rule: syntax.RuleDefinition) -> str:
        first, *others = rule.branches
        head = SET_ROOT + self._path(rule.path) + (f"({self._list(first.parameters)})" if first.parameters else "")
        start = f"{head} {'contains' if rule.is_set else ':='} {self._term(first.value)}"
        if rule.is_default:
            return f"{self._mark(first.place)}default {start}"
        return f"{self._mark(first.place)}{start} if {{{self._body(first.body)}}}" + "".join(
            f"{self._mark(branch.place)}else := {self._term(branch.value)} if {{{self._body(branch.body)}}}"
            for branch in others
        )

    def _body(self, body: syntax.Body) -> str:
        return ";".join(self._mark(expression.place) + self._expression(expression) for expression in body)

    def _expression(self, expression: syntax.Expr) -> str:
        match statement := expression.statement:
            case syntax.Some(patterns, domain):
                text = f"some {self._list(patterns)}" + (f" in {self._term(domain)}" if domain else "")
            case syntax.Every(patterns, domain, body):
                text = f"every {self._list(patterns)} in {self._term(domain)} {{{self._body(body)}}}"
            case syntax.Not(body):
                self._helpers.add("not")
                text = f"not {{{self._body(body)}}}"
            case syntax.FunctionCall():
                text = self._call(statement)
            case _:
                text = self._term(statement)
        replacements = (f" with {self._term(old)} as {self._term(new)}" for old, new in expression.replacements)
        return ("not " if expression.negated else "") + text + "".join(replacements)

    def _term(self, term: syntax.Term) -> str:
        match term:
            case syntax.Scalar(value):
                return json.dumps(value) if value is None or isinstance(value, str | bool) else str(value)
            case syntax.Var(name, _):
                return "_" if name.startswith("$") else f"{name}__" if name in _KEYWORDS else name
            case syntax.Root(name):
                return SET_ROOT if name == "data" else name
            case syntax.Ref(head, path, _):
                return self._term(head) + self._path(path)
            case syntax.Builtin(name):
                if name in DROPPED_FUNCTIONS:
                    self._helpers.add(name)
                    return stand_in(name)
                return name
            case syntax.FunctionCall():
                return f"({self._call(term)})" if _operator(term) else self._call(term)
            case syntax.Collection(kind, items):
                inside = ", ".join(map(self._item, items))
                return inside.join(_BRACKETS[kind]) if items or kind != "set" else "set()"
            case syntax.Comprehension(kind, item, body):
                return f"{self._item(item)} | {self._body(body)}".join(_BRACKETS[kind])
            case syntax.TemplateString(parts):
                return '$"' + "".join(f"{{{self._expression(part)}}}" for part in parts) + '"'

    def _call(self, call: syntax.FunctionCall) -> str:
        if operator := _operator(call):
            return f" {operator} ".join(map(self._term, call.arguments))
        return f"{self._term(call.function)}({self._list(call.arguments)})"

    def _item(self, item: Sequence[syntax.Term]) -> str:
        return ": ".join(map(self._term, item))

    def _list(self, terms: Sequence[syntax.Term]) -> str:
        return ", ".join(map(self._term, terms))

    def _path(self, path: Sequence[syntax.Term]) -> str:
        return "".join(
            f".{term.value}" if isinstance(term, syntax.Scalar) and _is_plain(term.value) else f"[{self._term(term)}]"
            for term in path
        )


def _is_plain(key: object) -> bool:
    return isinstance(key, str) and key.isascii() and key.isidentifier() and key not in _KEYWORDS


def _operator(call: syntax.FunctionCall) -> str | None:
    return (
        _INFIX.get(call.function.name)
        if isinstance(call.function, syntax.Builtin) and len(call.arguments) == 2
        else None
    )


def stand_in(name: str) -> str:
    return "policysvc_" + name.replace(".", "_")
