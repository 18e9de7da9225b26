"""Puts the expressions of a Rego body in an order in which each finds its variables bound, as OPA's compiler does."""

from collections.abc import Callable, Collection, Iterable, Iterator

from policysvc.policy.rego import syntax

Variables = set[syntax.Var]
# How many arguments a function takes. One more is its output.
Arity = Callable[[syntax.Call], int]


class Untranslatable(Exception):
    """The policy uses a part of Rego that has no three-valued form."""


def ordered(body: syntax.Body, bound: Collection[syntax.Var], arity: Arity) -> Iterator[syntax.Expression]:
    bound = set(bound)
    # A variable in a comprehension is the comprehension's own, unless the body around it names it too.
    shared = bound | {variable for each in body for variable in _variables(each.statement, enters_closures=False)}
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


def open_variables(pattern: syntax.Term, bound: Collection[syntax.Var]) -> list[syntax.Var]:
    """The variables that matching a value against the pattern would bind."""
    if isinstance(pattern, syntax.Collection) and pattern.kind != "set":
        return [variable for item in pattern.items for variable in open_variables(item[-1], bound)]
    return [pattern] if isinstance(pattern, syntax.Var) and pattern not in bound else []


def unified_pairs(left: syntax.Term, right: syntax.Term) -> Iterator[tuple[syntax.Term, syntax.Term]]:
    """`[a, 1] = [2, b]` is two unifications."""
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
            case syntax.Call(syntax.Builtin("eq" | "assign"), (left, right)):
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
            case syntax.Call(_, arguments):
                count = self._arity(term)
                return all(map(self._can_read, arguments[:count])) and all(map(self._can_match, arguments[count:]))
            case syntax.Collection(_, items):
                return all(self._can_read(part) for item in items for part in item)
            case syntax.Comprehension() | syntax.Template():
                return self._has_what_closure_needs(term)
        return True

    def _has_what_closure_needs(self, closure: object) -> bool:
        return self._shared.intersection(_variables(closure, enters_closures=True)) <= self.bound


def _variables(node: object, *, enters_closures: bool) -> Iterable[syntax.Var]:
    if isinstance(node, syntax.Var):
        yield node
    elif isinstance(node, syntax.Every) and not enters_closures:
        yield from _variables(node.domain, enters_closures=False)
    elif isinstance(node, tuple) and (enters_closures or not isinstance(node, syntax.Comprehension | syntax.Not)):
        for part in node:
            yield from _variables(part, enters_closures=enters_closures)
