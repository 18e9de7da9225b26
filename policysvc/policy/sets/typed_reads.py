"""Which attributes of which resource types a rule reads, where its code says both."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from policysvc.model.location import Location
from policysvc.policy.rego import syntax
from policysvc.policy.rego.syntax import Body, Builtin, Call, Collection, Every, Not, Ref, Scalar, Some, Term, Var
from policysvc.terraform.plan.address import steps

# The fields of a resource that hold its attributes.
HOLDERS = (("values",), ("before",), ("change", "after"), ("change", "before"))
ANY = "*"  # an index, or a key that the code does not give
_READ = ("lib", "attribute", "read")


class _Typed(NamedTuple):
    """What a term stands for: a resource of one of these types, or what its fields lead to."""

    types: tuple[str, ...]
    fields: tuple[str, ...] = ()


_Variables = Mapping[Var, _Typed]
_Read = tuple[Location, tuple[str, ...], tuple[str, ...]]


class TypedReads:
    """Lists the attributes that a branch reads from a variable whose `type` it requires."""

    def __init__(self, rules: Sequence[syntax.Rule]) -> None:
        self._rules = rules

    def branch(self, branch: syntax.Branch) -> Iterator[_Read]:
        return self._body(branch.body, {}, branch.value)

    def _body(self, body: Body, outer: _Variables, head: Any = ()) -> Iterator[_Read]:
        variables = dict(outer)
        required = [line.statement for line in body if not line.negated]
        for statement in required:
            variables |= self._required_type(statement)
        for statement in required:
            match statement:
                case Some(patterns, domain) if domain:
                    variables |= _bound(patterns[-1], domain, variables, ANY)
                case Call(Builtin("assign"), (pattern, term)):
                    variables |= _bound(pattern, term, variables)
        return self._reads([[line.statement for line in body], head], variables)

    def _reads(self, node: Any, variables: _Variables) -> Iterator[_Read]:
        match node:
            case Every(patterns, domain, body):
                yield from self._reads(domain, variables)
                yield from self._body(body, {**variables, **_bound(patterns[-1], domain, variables, ANY)})
                return
            case syntax.Comprehension(_, item, body):
                yield from self._body(body, variables, item)
                return
            case Not(body) | syntax.Template(body):
                yield from self._body(body, variables)
                return
            case Ref(place=place) if typed := _typed(node, variables):
                for holder in HOLDERS:
                    if typed.fields[: len(holder)] == holder and typed.fields[len(holder) :]:
                        yield place, typed.types, typed.fields[len(holder) :]
            case Call(Ref(_, name, place), (subject, Scalar(str(path)))) if syntax.constant_prefix(name) == _READ:
                names = tuple(ANY if isinstance(step, int) or step.isdigit() else step for step in steps(path))
                if (typed := _typed(subject, variables)) and not typed.fields and names:
                    yield place, typed.types, names
        for child in node if isinstance(node, tuple | list) else ():
            yield from self._reads(child, variables)

    def _required_type(self, statement: Any) -> _Variables:
        match statement:
            case Call(Builtin("equal" | "eq"), (Scalar() as word, subject) | (subject, Scalar() as word)):
                words: list[Term] = [word]
            case Call(Builtin("internal.member_2"), (subject, collection)):
                words = self._members(collection)
            case _:
                return {}
        types = [word.value for word in words if isinstance(word, Scalar) and isinstance(word.value, str)]
        match subject:
            case Ref(Var() as variable, (Scalar("type"),)) if types and len(types) == len(words):
                return {variable: _Typed(tuple(sorted(types)))}
        return {}

    def _members(self, term: Term) -> list[Term]:
        """Of a set or an array that is written out, in place or as a rule of its own."""
        if isinstance(term, Ref) and term.head == syntax.DATA:
            named = [rule for rule in self._rules if rule.path == term.path and not rule.is_set]
            branches = [branch for rule in named for branch in rule.branches]
            term = branches[0].value if len(branches) == 1 else term
        return [item[0] for item in term.items] if isinstance(term, Collection) and term.kind != "object" else []


def _bound(pattern: Term, term: Term, variables: _Variables, *further: str) -> _Variables:
    typed = _typed(term, variables)
    return {pattern: _Typed(typed.types, typed.fields + further)} if isinstance(pattern, Var) and typed else {}


def _typed(term: Term, variables: _Variables) -> _Typed | None:
    if isinstance(term, Var):
        return variables.get(term)
    if not isinstance(term, Ref) or not (typed := _typed(term.head, variables)):
        return None
    keys = (key.value if isinstance(key, Scalar) and isinstance(key.value, str) else ANY for key in term.path)
    return _Typed(typed.types, (*typed.fields, *keys))
