"""Writes the three-valued twin of a policy set: one Rego module with the same rules, which tolerates unknowns.

`_Writer` translates rules, and `_BodyWriter` one body, into statements that pass over an unknown and note the doubt
that it leaves. `ordered` first sorts a body so that each expression finds its variables bound, as OPA's compiler does.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from policysvc.policy.opa.bundle import ANSWER, SET_ROOT
from policysvc.policy.rego import syntax
from policysvc.policy.rego.link import DROPPED_FUNCTIONS, stand_in
from policysvc.policy.rego.parser import builtin_arities
from policysvc.policy.rego.reads import Name, Reads
from policysvc.policy.rego.syntax import open_variables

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

_TYPE_TESTS = {f"is_{name}": name for name in ("array", "boolean", "null", "number", "object", "set", "string")}

Variables = set[syntax.Var]
# How many arguments a function takes. One more is its output.
Arity = Callable[[syntax.FunctionCall], int]


def write_twin(
    rules: Iterable[syntax.RuleDefinition],
    queries: Mapping[str, syntax.Ref],
    reads: Mapping[str, Reads],
    has_our_library: bool,
) -> tuple[str, frozenset[str]]:
    """Return the module without its package line, and the queries that could be translated.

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
    def __init__(self, rules: Iterable[syntax.RuleDefinition], has_our_library: bool) -> None:
        rules = list(rules)
        names = {rule.name for rule in rules}
        # `p[key]` and `p.fixed` make one object, so they are translated together.
        self._outermost = {
            name: min((name[:end] for end in range(len(name) + 1) if name[:end] in names), key=len) for name in names
        }
        self._groups: dict[Name, list[syntax.RuleDefinition]] = defaultdict(list)
        for rule in rules:
            self._groups[self._outermost[rule.name]].append(rule)
        self._numbers = {name: number for number, name in enumerate(self._groups)}
        self._has_our_library = has_our_library
        self._counter = count()
        self._written: dict[Name, list[str]] = {}
        self.builtins: dict[str, str] = {}

    def query(self, name: str, query: syntax.Ref) -> str:
        return f"policysvc_queries[{json.dumps(name)}] := {self._body().outcomes((), query)}"

    def rules(self, names: Collection[Name]) -> Iterator[str]:
        for name in sorted({self._outermost[name] for name in names}):
            if name not in self._written:
                self._written[name] = list(self._group(name, self._groups[name]))
            yield from self._written[name]

    def new_variable(self) -> str:
        return f"v{next(self._counter)}"

    def arity(self, call: syntax.FunctionCall) -> int:
        if isinstance(call.function, syntax.Ref):
            return len(self._groups[syntax.constant_prefix(call.function.path)][0].branches[0].parameters)
        if dropped := DROPPED_FUNCTIONS.get(call.function.name):
            return dropped.partition(")")[0].count(",") + 1
        return builtin_arities()[call.function.name]

    def function(self, call: syntax.FunctionCall) -> str:
        """Return the name of the called function's three-valued form."""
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
        """Tell whether this part of `data` is a package, or a folder of packages."""
        keys = [term.value if isinstance(term, syntax.Scalar) else None for term in path]
        return not keys or any(
            len(name) > len(keys) and all(key in (part, None) for key, part in zip(keys, name, strict=False))
            for name in self._groups
        )

    def _group(self, name: Name, rules: Sequence[syntax.RuleDefinition]) -> Iterator[str]:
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

    def _single_value(self, own: str, arguments: str, rules: Sequence[syntax.RuleDefinition]) -> Iterator[str]:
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

    def _collection(self, own: str, head: str, depth: int, rules: Sequence[syntax.RuleDefinition]) -> Iterator[str]:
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

    def _body(self, rule: syntax.RuleDefinition | None = None) -> "_BodyWriter":
        # lib.attribute is told which paths are unknown, so its walk need not wonder what an unknown holds.
        is_told = self._has_our_library and rule is not None and rule.package == _READ_ATTRIBUTE[:-1]
        return _BodyWriter(self, {}, SET_ROOT, "_walk" if is_told else "_walk_into_unknowns")


def _with_fallback(name: str, arguments: str, outcomes: str, fallback: str | None) -> Iterator[str]:
    """Define a rule that may have a fallback.

    The fallback is evaluated only if no outcome is certain, as an `else` is.
    """
    if fallback is None:
        yield f"{name}{arguments} := {outcomes}"
        return
    first = f"{name}_first{arguments}"
    yield f"{first} := {outcomes}"
    yield f"{name}{arguments} := {first} if {{ count(_certain({first})) > 0 }} else := _or_else({first}, {fallback})"


def array_of(terms: Sequence[syntax.Term]) -> syntax.Collection:
    return syntax.Collection("array", tuple((term,) for term in terms))


class _BodyWriter:
    """Translates one body. Every value gets a variable of its own, so that no name can hide another."""

    def __init__(self, definitions: _Writer, bound: dict[syntax.Var, str], root: str, walk: str) -> None:
        self._definitions = definitions
        self._bound = bound
        self._root = root  # what `data` is called
        self._walk = walk  # the function that stands for `walk`
        self._statements: list[str] = []
        self._doubts: list[str] = []

    def outcomes(self, body: syntax.Body, value: syntax.Term, brackets: str = "{}") -> str:
        """Write a comprehension of each [value, doubts] that the body gives."""
        self._run(body)
        return self._comprehension(f"[{self.value(value)}, {self._all_doubts()}]", brackets)

    def value(self, term: syntax.Term) -> str:
        match term:
            case syntax.Scalar(value):
                return json.dumps(value) if value is None or isinstance(value, str | bool) else str(value)
            case syntax.Var() if term in self._bound:
                return self._bound[term]
            case syntax.Root():
                return "input.document" if term == syntax.INPUT else self._root
            case syntax.Ref():
                return self._followed(*self._start(term))
            case syntax.FunctionCall():
                return self._call(term, self._arguments(term))
            case syntax.Collection("array" | "set" as kind, items):
                inside = ", ".join(self.value(item) for (item,) in items)
                return f"[{inside}]" if kind == "array" else f"{{{inside}}}" if items else "set()"
            case syntax.Collection(_, items) if all(isinstance(key, syntax.Scalar) for key, _ in items):
                return "{" + ", ".join(f"{self.value(key)}: {self.value(item)}" for key, item in items) + "}"
            case syntax.Collection(_, items):
                outcomes = ", ".join(f"[{self.value(array_of(item))}, set()]" for item in items)
                return self._keep(f"_object([{outcomes}])")
            case syntax.Comprehension(kind, item, body):
                collected = self._inner().outcomes(body, array_of(item) if item[1:] else item[0], "[]")
                return self._keep(f"_{kind}({collected})")
            case syntax.TemplateString(parts):
                return self._keep(f'_concat("", [{", ".join(map(self._template_part, parts))}])')
        raise Untranslatable(f"{term} has no value")

    def match(self, pattern: syntax.Term, value: str) -> None:
        if not open_variables(pattern, self._bound):
            self._test(f"_equal({self.value(pattern)}, {value})")
        elif isinstance(pattern, syntax.Var):
            self._bound[pattern] = value
        elif isinstance(pattern, syntax.Collection):
            self._doubts.append(self._keep(f'_shaped({value}, "{pattern.kind}", {len(pattern.items)})'))
            for position, item in enumerate(pattern.items):
                self.match(item[-1], self._get(value, self.value(item[0]) if item[1:] else str(position)))

    def _run(self, body: syntax.Body) -> None:
        for expression in ordered(body, self._bound, self._definitions.arity):
            if expression.replacements:
                raise Untranslatable(f"{expression.place}: `with`")
            if expression.negated:
                self._negate(self._hoisted(expression.statement))
            else:
                self._statement(expression.statement)

    def _statement(self, statement: syntax.Term | syntax.Some | syntax.Every | syntax.Not) -> None:
        match statement:
            case syntax.Some(patterns, domain):
                if domain is not None:
                    self._doubts.append(self._iterate(patterns, self.value(domain)))
            case syntax.Every(patterns, domain, body):
                items, each = self.value(domain), self._inner()
                item_doubts = each._iterate(patterns, items)
                inner = each._inner()
                inner._run(body)
                results = each._comprehension(f"[{item_doubts}, {inner._comprehension(inner._all_doubts())}]", "[]")
                self._doubts.append(self._keep(f"_every({items}, {results})"))
            case syntax.Not(body):
                self._negate(lambda inner: inner._run(body))
            case syntax.FunctionCall(syntax.Builtin("eq" | "assign"), (left, right)):
                for one, other in unified_pairs(left, right):
                    pattern, value = (one, other) if open_variables(one, self._bound) else (other, one)
                    self.match(pattern, self.value(value))
            case _:
                self._test(self.value(statement))

    def _hoisted(
        self, statement: syntax.Term | syntax.Some | syntax.Every | syntax.Not
    ) -> Callable[["_BodyWriter"], None]:
        """Translate a negated expression.

        OPA evaluates the operands of a negated expression before `not`, so an undefined one stops the body.
        """
        match statement:
            case syntax.FunctionCall(syntax.Builtin("eq" | "equal"), (left, right)):
                one, other = self._deferred(left), self._deferred(right)
                return lambda inner: inner._test(f"_equal({one(inner)}, {other(inner)})")
            case syntax.FunctionCall():
                arguments = self._arguments(statement)
                return lambda inner: inner._test(inner._call(statement, arguments))
            case syntax.Some() | syntax.Every() | syntax.Not():
                return lambda inner: inner._statement(statement)
        value = self._deferred(statement)
        return lambda inner: inner._test(value(inner))

    def _deferred(self, term: syntax.Term) -> Callable[["_BodyWriter"], str]:
        """Translate an operand of a negated expression.

        A reference's own steps stay inside the `not`. Its head and its keys do not.
        """
        if not isinstance(term, syntax.Ref):
            value = self.value(term)
            return lambda _: value
        head = term.head if isinstance(term.head, syntax.Root) else self._named(term.head)
        path = tuple(key if isinstance(key, syntax.Scalar | syntax.Var) else self._named(key) for key in term.path)
        return lambda inner: inner.value(syntax.Ref(head, path, term.place))

    def _named(self, term: syntax.Term) -> syntax.Var:
        variable = syntax.Var(self._definitions.new_variable(), -1)
        self._bound[variable] = self.value(term)
        return variable

    def _negate(self, fill: Callable[["_BodyWriter"], None]) -> None:
        inner = self._inner()
        fill(inner)
        self._doubts.append(self._keep(f"_negated({inner._comprehension(inner._all_doubts())})"))

    def _start(self, ref: syntax.Ref) -> tuple[str, Sequence[syntax.Term]]:
        """Translate a reference as far as its rule, and return the rest of its path.

        Packages hold no unknown, and must be entered as the policy enters them, or every rule would run.
        """
        text, depth = self.value(ref.head), 0
        if ref.head != syntax.DATA:
            return text, ref.path
        while depth < len(ref.path) and self._definitions.is_above_rules(ref.path[:depth]):
            if open_variables(key := ref.path[depth], self._bound):
                self._statements.append(f"some {(name := self._definitions.new_variable())}")
                self._statements.append(f"_ = {text}[{name}]")
                self.match(key, name)
            text, depth = f"{text}[{self.value(key)}]", depth + 1
        return self._keep_if_defined(text), ref.path[depth:]

    def _followed(self, value: str, path: Sequence[syntax.Term]) -> str:
        for key in path:
            if open_variables(key, self._bound):
                item = syntax.Var(self._definitions.new_variable(), -1)
                self._doubts.append(self._iterate((key, item), value))
                value = self._bound[item]
            else:
                value = self._get(value, self.value(key))
        return value

    def _iterate(self, patterns: Sequence[syntax.Term], domain: str) -> str:
        """Bind the patterns to each item, and return the variable that holds the doubt that it exists."""
        key, value, doubts = (self._definitions.new_variable() for _ in range(3))
        self._statements.append(f"some [{key}, {value}, {doubts}] in _items({domain})")
        for pattern, part in zip(reversed(patterns), (value, key), strict=False):
            self.match(pattern, part)
        return doubts

    def _arguments(self, call: syntax.FunctionCall) -> list[str]:
        return [self.value(argument) for argument in call.arguments[: self._definitions.arity(call)]]

    def _call(self, call: syntax.FunctionCall, arguments: Sequence[str]) -> str:
        name = call.function.name if isinstance(call.function, syntax.Builtin) else None
        if name == "walk":
            result, doubts = self._definitions.new_variable(), self._definitions.new_variable()
            self._statements.append(f"some [{result}, {doubts}] in {self._walk}({arguments[0]})")
            self._doubts.append(doubts)
        elif name in _TYPE_TESTS:
            result = self._keep(f'_is_type({arguments[0]}, "{_TYPE_TESTS[name]}")')
        else:
            result = self._keep_if_defined(f"{self._definitions.function(call)}({', '.join(arguments)})")
        if len(call.arguments) == len(arguments):
            return result
        self.match(call.arguments[-1], result)
        return "true"

    def _template_part(self, part: syntax.Expr) -> str:
        if part.replacements or isinstance(part.statement, syntax.Some | syntax.Every | syntax.Not):
            raise Untranslatable(f"{part.place}: `with`")
        inner = self._inner()
        return f"_template_part({inner._comprehension(inner.value(part.statement), '[]')})"

    def _get(self, holder: str, key: str) -> str:
        return self._keep_if_defined(f"_get({holder}, {key})")

    def _test(self, value: str) -> None:
        if value != "true":
            self._doubts.append(self._keep(f"_test({value})"))

    def _keep_if_defined(self, value: str) -> str:
        """Give a value a variable, and note the doubt that it exists.

        The value may be an unknown that is not there at all, in which case the body would have stopped.
        """
        name = self._keep(value)
        self._doubts.append(f"_maybe({name})")
        return name

    def _keep(self, value: str) -> str:
        name = self._definitions.new_variable()
        self._statements.append(f"{name} := {value}")
        return name

    def _inner(self) -> "_BodyWriter":
        return _BodyWriter(self._definitions, dict(self._bound), self._root, self._walk)

    def _all_doubts(self) -> str:
        return f"union({{{', '.join(self._doubts)}}})" if self._doubts else "set()"

    def _comprehension(self, item: str, brackets: str = "{}") -> str:
        return f"{item} | {'; '.join(self._statements) or 'true'}".join(brackets)


class Untranslatable(Exception):
    """The policy uses a part of Rego that has no three-valued form."""


def ordered(body: syntax.Body, bound: Collection[syntax.Var], arity: Arity) -> Iterator[syntax.Expr]:
    bound = set(bound)
    # A variable in a comprehension is the comprehension's own, unless the body around it names it too.
    shared = bound | {variable for each in body for variable in _variables_in(each.statement, enters_closures=False)}
    pending = list(body)
    while pending:
        for expression in pending:
            scope = _Scope(set(bound), shared, arity)
            if scope.can_run(expression.statement):
                break
        else:
            raise Untranslatable(f"{pending[0].place}: a variable is not bound")
        pending = [each for each in pending if each is not expression]
        bound = scope.bound
        yield expression


def unified_pairs(left: syntax.Term, right: syntax.Term) -> Iterator[tuple[syntax.Term, syntax.Term]]:
    """Split a unification into its parts: `[a, 1] = [2, b]` is two."""
    match left, right:
        case syntax.Collection("array", ones), syntax.Collection("array", others) if len(ones) == len(others):
            for (one,), (other,) in zip(ones, others, strict=True):
                yield from unified_pairs(one, other)
        case _:
            yield left, right


class _Scope:
    """Follows one expression, and notes what it binds."""

    def __init__(self, bound: Variables, shared: Variables, arity: Arity) -> None:
        self.bound = bound
        self._shared = shared
        self._arity = arity

    def can_run(self, statement: syntax.Term | syntax.Some | syntax.Every | syntax.Not) -> bool:
        match statement:
            case syntax.Some(patterns, domain):
                return domain is None or (self._can_read(domain) and all(map(self._can_match, patterns)))
            case syntax.Every(_, domain, _):
                return self._can_read(domain) and self._has_what_closure_needs(statement)
            case syntax.Not():
                return self._has_what_closure_needs(statement)
            case syntax.FunctionCall(syntax.Builtin("eq" | "assign"), (left, right)):
                return all(self._can_unify(*pair) for pair in unified_pairs(left, right))
        return self._can_read(statement)

    def _can_unify(self, left: syntax.Term, right: syntax.Term) -> bool:
        pattern, value = (left, right) if open_variables(left, self.bound) else (right, left)
        return self._can_read(value) and self._can_match(pattern)

    def _can_match(self, pattern: syntax.Term) -> bool:
        self.bound.update(open_variables(pattern, self.bound))
        return self._can_read(pattern)

    def _can_read(self, term: syntax.Term) -> bool:
        match term:
            case syntax.Var():
                return term in self.bound
            case syntax.Ref(head, path, _):
                return self._can_read(head) and all(map(self._can_match, path))
            case syntax.FunctionCall(_, arguments):
                count = self._arity(term)
                return all(map(self._can_read, arguments[:count])) and all(map(self._can_match, arguments[count:]))
            case syntax.Collection(_, items):
                return all(self._can_read(part) for item in items for part in item)
            case syntax.Comprehension() | syntax.TemplateString():
                return self._has_what_closure_needs(term)
        return True

    def _has_what_closure_needs(self, closure: object) -> bool:
        return self._shared.intersection(_variables_in(closure, enters_closures=True)) <= self.bound


def _variables_in(node: object, *, enters_closures: bool) -> Iterable[syntax.Var]:
    if isinstance(node, syntax.Var):
        yield node
    elif isinstance(node, syntax.Every) and not enters_closures:
        yield from _variables_in(node.domain, enters_closures=False)
    elif isinstance(node, tuple) and (enters_closures or not isinstance(node, syntax.Comprehension | syntax.Not)):
        for part in node:
            yield from _variables_in(part, enters_closures=enters_closures)
