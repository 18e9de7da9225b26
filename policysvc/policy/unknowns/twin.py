"""Writes the three-valued twin of a policy set: one Rego module with the same rules, which tolerates unknowns."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from policysvc.policy.opa.bundle import ANSWER
from policysvc.policy.rego import syntax
from policysvc.policy.rego.link import DROPPED_FUNCTIONS, SET_ROOT, stand_in
from policysvc.policy.rego.reads import Reads
from policysvc.policy.rego.tools import builtin_arities
from policysvc.policy.unknowns.bodies import Body, array_of
from policysvc.policy.unknowns.ordering import Untranslatable

# Functions that only move values about, with the runtime's test of what they must know. Others must know everything.
_NEEDS = {
    **dict.fromkeys(("array.concat", "array.reverse", "object.union", "or"), "_has_known_shape"),
    **dict.fromkeys(("array.slice", "object.union_n", "union"), "_has_known_members"),
    **dict.fromkeys(("max", "min", "sort"), "_has_known_order"),
    **dict.fromkeys(("object.filter", "object.remove"), "_has_known_keys"),
}
# Those that the runtime defines, under the same name with underscores.
_IN_RUNTIME = frozenset(
    {"and", "concat", "contains", "count", "endswith", "equal", "gt", "gte", "internal.member_2", "json.is_valid"}
    | {"json.unmarshal", "lower", "lt", "lte", "minus", "neq", "object.get", "object.keys", "sprintf", "startswith"}
    | {"type_name"}
)
_READ_ATTRIBUTE = ("lib", "attribute", "read")
_ENTRY = f"{ANSWER} := {{name: policysvc_queries[name] | some name in input.queries}}"


def write_twin(
    rules: Iterable[syntax.Rule], queries: Mapping[str, syntax.Ref], reads: Mapping[str, Reads], has_our_library: bool
) -> tuple[str, frozenset[str]]:
    """The module without its package line, and the queries that could be translated.

    Its input is {queries, document, mark}. Its answer has each query's [value, doubts] in a list, if that is defined.
    """
    writer = _Writer(rules, has_our_library)
    lines: dict[str, None] = {}
    translated = []
    for name, query in queries.items():
        with suppress(Untranslatable):
            lines |= dict.fromkeys([*writer.rules(reads[name].rules), writer.query(name, query)])
            translated.append(name)
    return "\n".join(["import rego.v1", *lines, *writer.builtins.values(), _runtime(), _ENTRY]), frozenset(translated)


@cache
def _runtime() -> str:
    return Path(__file__).with_name("runtime.rego").read_text(encoding="utf-8").partition("package runtime\n")[2]


class _Writer:
    def __init__(self, rules: Iterable[syntax.Rule], has_our_library: bool) -> None:
        rules = list(rules)
        names = {rule.name for rule in rules}
        # `p[key]` and `p.fixed` make one object, so they are translated together.
        self._outermost = {
            name: min((name[:end] for end in range(len(name) + 1) if name[:end] in names), key=len) for name in names
        }
        self._groups: dict[syntax.Name, list[syntax.Rule]] = defaultdict(list)
        for rule in rules:
            self._groups[self._outermost[rule.name]].append(rule)
        self._numbers = {name: number for number, name in enumerate(self._groups)}
        self._has_our_library = has_our_library
        self._counter = count()
        self._written: dict[syntax.Name, list[str]] = {}
        self.builtins: dict[str, str] = {}

    def query(self, name: str, query: syntax.Ref) -> str:
        return f"policysvc_queries[{json.dumps(name)}] := {self._body().outcomes((), query)}"

    def rules(self, names: Collection[syntax.Name]) -> Iterator[str]:
        for name in sorted({self._outermost[name] for name in names}):
            if name not in self._written:
                self._written[name] = list(self._group(name, self._groups[name]))
            yield from self._written[name]

    def new_variable(self) -> str:
        return f"v{next(self._counter)}"

    def arity(self, call: syntax.Call) -> int:
        if isinstance(call.function, syntax.Ref):
            return len(self._groups[syntax.constant_prefix(call.function.path)][0].branches[0].parameters)
        if dropped := DROPPED_FUNCTIONS.get(call.function.name):
            return dropped.partition(")")[0].count(",") + 1
        return builtin_arities()[call.function.name]

    def function(self, call: syntax.Call) -> str:
        if isinstance(call.function, syntax.Ref):
            return f"rule{self._numbers[syntax.constant_prefix(call.function.path)]}"
        name = call.function.name
        own = "_" + name.replace(".", "_")
        if name in _IN_RUNTIME:
            return own
        if not (parameters := ", ".join(f"a{position}" for position in range(self.arity(call)))):
            return name
        real, test = stand_in(name) if name in DROPPED_FUNCTIONS else name, _NEEDS.get(name, "_has_no_marker")
        self.builtins[name] = (
            f"builtin{own}({parameters}) := _unknown([{parameters}]) if {{ not {test}([{parameters}]) }} "
            f"else := {real}({parameters})"
        ) + (f"\n{real}{DROPPED_FUNCTIONS[name]}" if name in DROPPED_FUNCTIONS else "")
        return f"builtin{own}"

    def is_above_rules(self, path: Sequence[syntax.Term]) -> bool:
        keys = [term.value if isinstance(term, syntax.Scalar) else None for term in path]
        return not keys or any(
            len(name) > len(keys) and all(key in (part, None) for key, part in zip(keys, name, strict=False))
            for name in self._groups
        )

    def _group(self, name: syntax.Name, rules: Sequence[syntax.Rule]) -> Iterator[str]:
        own = f"rule{self._numbers[name]}"
        head = SET_ROOT + "".join(f"[{json.dumps(key)}]" for key in name)
        if arity := len(rules[0].branches[0].parameters):
            arguments = f"({', '.join(f'a{position}' for position in range(arity))})"
            yield from self._single_value(own, arguments, rules)
            value = f"_settled({own}_all{arguments})"
            if name == _READ_ATTRIBUTE and self._has_our_library:
                value = f"_attribute_read({value}, a0, a1)"
            yield f"{own}{arguments} := {value}"
        elif any(rule.is_set or len(rule.path) > len(name) for rule in rules):
            yield from self._collection(own, head, len(name), rules)
        else:
            yield from self._single_value(own, "", rules)
            yield f"{head} := _settled({own}_all)"

    def _single_value(self, own: str, arguments: str, rules: Sequence[syntax.Rule]) -> Iterator[str]:
        """Define `<own>_all`: the outcomes of every definition, or else of the default."""
        definitions: list[str] = []
        default = None
        for position, rule in enumerate(rules):
            for depth, branch in enumerate(rule.branches):
                body = self._body(rule)
                for index, parameter in enumerate(branch.parameters):
                    body.match(parameter, f"a{index}")
                outcomes = body.outcomes(branch.body, branch.value)
                following = f"{own}_{position}_{depth + 1}{arguments}" if rule.branches[depth + 1 :] else None
                yield from _with_fallback(f"{own}_{position}_{depth}", arguments, outcomes, following)
            if rule.is_default:
                default = f"{own}_{position}_0{arguments}"
            else:
                definitions.append(f"{own}_{position}_0{arguments}")
        yield from _with_fallback(f"{own}_all", arguments, " | ".join(definitions) or "set()", default)

    def _collection(self, own: str, head: str, depth: int, rules: Sequence[syntax.Rule]) -> Iterator[str]:
        if any(rule.is_default or rule.branches[1:] for rule in rules):
            raise Untranslatable(f"{rules[0].place}: a part of an object has a default or an else")
        shapes = {(len(rule.path) - depth, rule.is_set) for rule in rules}
        for position, rule in enumerate(rules):
            keys, (branch,) = rule.path[depth:], rule.branches
            if shapes == {(0, True)}:
                item = branch.value
            else:
                item = array_of([keys[0] if shapes == {(1, False)} else array_of(keys), branch.value])
            yield f"{own}_{position} := {self._body(rule).outcomes(branch.body, item)}"
        outcomes = " | ".join(f"{own}_{position}" for position in range(len(rules)))
        if shapes in ({(0, True)}, {(1, False)}):
            yield f"{head} := {'_set' if rules[0].is_set else '_object'}({outcomes})"
            return
        for position, rule in enumerate(rules):
            names = [f"k{index}" for index in range(len(rule.path) - depth)]
            target = f"{own}_known" + "".join(f"[{each}]" for each in names)
            source = f"some [[{', '.join(names)}], value] in _certain({own}_{position})"
            yield f"{target} {'contains' if rule.is_set else ':='} value if {{ {source} }}"
        yield f"{head} := _nested({own}_known, {outcomes})"

    def _body(self, rule: syntax.Rule | None = None) -> Body:
        # lib.attribute is told which paths are unknown, so its walk need not wonder what an unknown holds.
        is_told = self._has_our_library and rule is not None and rule.package == _READ_ATTRIBUTE[:-1]
        return Body(self, {}, SET_ROOT, "_walk" if is_told else "_walk_into_unknowns")


def _with_fallback(name: str, arguments: str, outcomes: str, fallback: str | None) -> Iterator[str]:
    """The fallback is evaluated only if no outcome is certain, as an `else` is."""
    if fallback is None:
        yield f"{name}{arguments} := {outcomes}"
        return
    first = f"{name}_first{arguments}"
    yield f"{first} := {outcomes}"
    yield f"{name}{arguments} := {first} if {{ count(_certain({first})) > 0 }} else := _or_else({first}, {fallback})"
