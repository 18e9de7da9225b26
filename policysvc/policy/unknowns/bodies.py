"""Translates one Rego body into statements that pass over an unknown, and note the doubt that it leaves."""

import json
from collections.abc import Callable, Sequence
from typing import Protocol

from policysvc.policy.rego import syntax
from policysvc.policy.unknowns.ordering import Untranslatable, open_variables, ordered, unified_pairs

_TYPE_TESTS = {f"is_{name}": name for name in ("array", "boolean", "null", "number", "object", "set", "string")}


def array_of(terms: Sequence[syntax.Term]) -> syntax.Collection:
    return syntax.Collection("array", tuple((term,) for term in terms))


class Definitions(Protocol):
    """The rest of the policy set."""

    def new_variable(self) -> str: ...

    def arity(self, call: syntax.Call) -> int: ...

    def function(self, call: syntax.Call) -> str:
        """The name of its three-valued form."""

    def is_above_rules(self, path: Sequence[syntax.Term]) -> bool:
        """Whether this part of `data` is a package, or a folder of packages."""


class Body:
    """Every value gets a variable of its own, so that no name can hide another."""

    def __init__(self, definitions: Definitions, bound: dict[syntax.Var, str], root: str, walk: str) -> None:
        self._definitions = definitions
        self._bound = bound
        self._root = root  # what `data` is called
        self._walk = walk  # the function that stands for `walk`
        self._statements: list[str] = []
        self._doubts: list[str] = []

    def outcomes(self, body: syntax.Body, value: syntax.Term, brackets: str = "{}") -> str:
        """A comprehension of each [value, doubts] that the body gives."""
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
            case syntax.Call():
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
            case syntax.Template(parts):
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
            case syntax.Call(syntax.Builtin("eq" | "assign"), (left, right)):
                for one, other in unified_pairs(left, right):
                    pattern, value = (one, other) if open_variables(one, self._bound) else (other, one)
                    self.match(pattern, self.value(value))
            case _:
                self._test(self.value(statement))

    def _hoisted(self, statement: syntax.Term | syntax.Some | syntax.Every | syntax.Not) -> Callable[["Body"], None]:
        """OPA evaluates the operands of a negated expression before `not`, so an undefined one stops the body."""
        match statement:
            case syntax.Call(syntax.Builtin("eq" | "equal"), (left, right)):
                one, other = self._deferred(left), self._deferred(right)
                return lambda inner: inner._test(f"_equal({one(inner)}, {other(inner)})")
            case syntax.Call():
                arguments = self._arguments(statement)
                return lambda inner: inner._test(inner._call(statement, arguments))
            case syntax.Some() | syntax.Every() | syntax.Not():
                return lambda inner: inner._statement(statement)
        value = self._deferred(statement)
        return lambda inner: inner._test(value(inner))

    def _deferred(self, term: syntax.Term) -> Callable[["Body"], str]:
        """A reference's own steps stay inside the `not`. Its head and its keys do not."""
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

    def _negate(self, fill: Callable[["Body"], None]) -> None:
        inner = self._inner()
        fill(inner)
        self._doubts.append(self._keep(f"_negated({inner._comprehension(inner._all_doubts())})"))

    def _start(self, ref: syntax.Ref) -> tuple[str, Sequence[syntax.Term]]:
        """Packages hold no unknown, and must be entered as the policy enters them, or every rule would run."""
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

    def _arguments(self, call: syntax.Call) -> list[str]:
        return [self.value(argument) for argument in call.arguments[: self._definitions.arity(call)]]

    def _call(self, call: syntax.Call, arguments: Sequence[str]) -> str:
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

    def _template_part(self, part: syntax.Expression) -> str:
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
        """The value may be an unknown that is not there at all, in which case the body would have stopped."""
        name = self._keep(value)
        self._doubts.append(f"_maybe({name})")
        return name

    def _keep(self, value: str) -> str:
        name = self._definitions.new_variable()
        self._statements.append(f"{name} := {value}")
        return name

    def _inner(self) -> "Body":
        return Body(self._definitions, dict(self._bound), self._root, self._walk)

    def _all_doubts(self) -> str:
        return f"union({{{', '.join(self._doubts)}}})" if self._doubts else "set()"

    def _comprehension(self, item: str, brackets: str = "{}") -> str:
        return f"{item} | {'; '.join(self._statements) or 'true'}".join(brackets)
