"""Works out which parts of the input a query can read, by following input through variables, rules and functions.

The answer may include too much, never too little. Whatever is not understood counts as reading its operands whole.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from policysvc.model.location import Location
from policysvc.policy.rego import syntax
from policysvc.policy.rego.reads import InputPath, Key, Name, Reads, Step

# Inside an array that the code writes out, such as a [key, value] pair, positions are told apart too.
InnerPath = tuple[Key | int, ...]

MAX_DEPTH = 16


class Alias(NamedTuple):
    """A way from a value to the input.

    Following `inside` from a value leads to the input at `path` or, if that is None, to something else.
    """

    inside: InnerPath
    path: InputPath | None


Value = frozenset[Alias]
NOTHING: Value = frozenset()
OTHER: Value = frozenset({Alias((), None)})
# By function, the one field that it is known to take from the object at a path, where tracing would suggest more.
Projections = Mapping[Name, Mapping[InputPath, str]]


class RuleIndex:
    """A set's rules, indexed by name."""

    def __init__(self, rules: Iterable[syntax.RuleDefinition], projections: Projections) -> None:
        self._projections = projections
        self.by_name: dict[Name, list[syntax.RuleDefinition]] = defaultdict(list)
        for rule in rules:
            self.by_name[rule.name].append(rule)

    def reads(self, query: syntax.Ref) -> Reads:
        tracer = _Tracer(self.by_name, self._projections)
        tracer.use(_Frame(tracer).term(query))
        return tracer.reads


class _Tracer:
    def __init__(self, rules: Mapping[Name, list[syntax.RuleDefinition]], projections: Projections) -> None:
        self.rules = rules
        self._projections = projections
        self.reads = Reads()
        self._results: dict[tuple[Name, tuple[Value, ...]], Value] = {}

    def use(self, value: Value) -> None:
        self.reads.whole.update(path for _, path in value if path is not None)

    def result(self, name: Name, arguments: tuple[Value, ...] = ()) -> Value:
        self.reads.rules.add(name)
        if fields := self._projections.get(name):
            arguments = tuple(
                frozenset(
                    Alias(inside, (*path, fields[path]) if path and path in fields else path) for inside, path in value
                )
                for value in arguments
            )
        if (name, arguments) not in self._results:
            self._results[name, arguments] = NOTHING  # OPA refuses recursion, so this is never the answer
            self._results[name, arguments] = _union(
                _Frame(self).branch(rule, branch, arguments) for rule in self.rules[name] for branch in rule.branches
            )
        return self._results[name, arguments]

    def document(self, ref: syntax.Ref) -> Value:
        """Trace as much of `data` as the reference can reach."""
        keys = [_key(term) for term in ref.path]
        names = [
            name
            for name, rules in self.rules.items()
            if all(key in (part, Step.ANY) for key, part in zip(keys, name, strict=False))
            and not rules[0].branches[0].parameters
        ]
        value = _union(self.wrapped(name, self.result(name)) for name in names)
        prefix = syntax.constant_prefix(ref.path)
        if any(prefix[: len(name)] == name for name in names):
            return value
        self.reads.data.setdefault(prefix, ref.place)
        return value | OTHER

    def wrapped(self, keys: InnerPath, value: Value) -> Value:
        if Step.MEMBER in keys:
            self.reads.compared.update(path for _, path in value if path is not None)
        return self._bounded(Alias(keys + inside, path) for inside, path in value)

    def child(self, value: Value, key: Key | int, place: Location | None = None) -> Value:
        found = []
        for inside, path in value:
            if inside:
                if key is Step.ANY or isinstance(inside[0], Step) or key == inside[0]:
                    found.append(Alias(inside[1:], path))
            elif path is None:
                found.append(Alias((), None))
            else:
                below = (*path, Step.ANY if isinstance(key, int) else key)
                self.reads.touched.add(below)
                found.append(Alias((), below))
            if place and isinstance(key, str):
                self.reads.lookups[place, key].add(None if inside else path)
        return self._bounded(found)

    def _bounded(self, aliases: Iterable[Alias]) -> Value:
        """Count aliases that are too deep as read whole, or `x = x.next` would go on for ever."""
        value = frozenset(aliases)
        deep = frozenset(alias for alias in value if max(len(alias.inside), len(alias.path or ())) > MAX_DEPTH)
        self.use(deep)
        return value - deep | OTHER if deep else value


class _Frame:
    """One branch of one rule. Expressions run in any order, so it is traced until no variable gains a value."""

    def __init__(self, tracer: _Tracer) -> None:
        self._tracer = tracer
        self._place: Location | None = None  # of the expression being traced
        self._head: Location | None = None  # set while the head is traced
        self._variables: dict[syntax.Var, Value] = {}
        self._bindings: Counter[syntax.Var] = Counter()
        self._shared: set[syntax.Var] = set()  # bound in several places: all but one of them compare

    def branch(self, rule: syntax.RuleDefinition, branch: syntax.Branch, arguments: Sequence[Value]) -> Value:
        self._tracer.reads.places.add(branch.place)
        while True:
            before = (dict(self._variables), set(self._shared))
            self._bindings.clear()
            for parameter, argument in zip(branch.parameters, arguments, strict=False):
                self._bind(parameter, argument)
            self._body(branch.body)
            keys = rule.path[len(rule.name) :]
            self._use(keys)
            self._head = branch.place
            value = self.term(branch.value)
            self._head = None
            self._shared |= {variable for variable, times in self._bindings.items() if times > 1}
            if before == (self._variables, self._shared):
                break
        if not rule.is_set:
            self._unique(value)
        return self._tracer.wrapped((*map(_key, keys), *([Step.MEMBER] if rule.is_set else [])), value)

    def term(self, term: syntax.Term) -> Value:
        match term:
            case syntax.Var():
                return self._variables.get(term, NOTHING)
            case syntax.Ref():
                return self._ref(term)
            case syntax.FunctionCall():
                return self._call(term)
            case syntax.Collection("array", items):
                return _union(self._tracer.wrapped((index,), self.term(item[0])) for index, item in enumerate(items))
            case syntax.Collection(kind, items):
                return _union(self._item(kind, item) for item in items)
            case syntax.Comprehension(kind, item, body):
                self._body(body)
                value = self._item(kind, item)
                self._unique(value if kind == "object" else NOTHING)
                return value
            case syntax.TemplateString(parts):
                self._body(parts, use=True)
        return OTHER

    def _item(self, kind: str, item: Sequence[syntax.Term]) -> Value:
        self._use(item[:-1])
        key = _key(item[0]) if kind == "object" else Step.MEMBER if kind == "set" else Step.ANY
        return self._tracer.wrapped((key,), self.term(item[-1]))

    def _unique(self, value: Value) -> None:
        """Note that a value is compared with its rivals.

        Two different values for one rule or key are an error, which must not be pruned away.
        """
        self._tracer.reads.compared.update(path for _, path in value if path and Step.ANY in path)

    def _use(self, terms: Iterable[syntax.Term]) -> None:
        for term in terms:
            self._tracer.use(self.term(term))

    def _body(self, body: syntax.Body, use: bool = False) -> None:
        for expression in body:
            self._place = expression.place
            self._tracer.reads.places.add(expression.place)
            for target, replacement in expression.replacements:
                self._replace(target, replacement)
            match statement := expression.statement:
                case syntax.Some(patterns, domain):
                    if domain:
                        self._iterate(patterns, self.term(domain))
                case syntax.Every(patterns, domain, inner):
                    self._iterate(patterns, self.term(domain))
                    self._body(inner)
                case syntax.Not(inner):
                    self._body(inner)
                case _:
                    value = self.term(statement)
                    self._tracer.use(value if use else NOTHING)

    def _replace(self, target: syntax.Term, replacement: syntax.Term) -> None:
        self._use([replacement])
        name = syntax.constant_prefix(replacement.path) if isinstance(replacement, syntax.Ref) else ()
        replaced = syntax.constant_prefix(target.path) if isinstance(target, syntax.Ref) else ()
        for rules in (self._tracer.rules.get(name), self._tracer.rules.get(replaced)):
            if rules and (parameters := rules[0].branches[0].parameters):
                # One function stands in for another, and is given arguments that are not traced to it.
                self._tracer.reads.whole.add(())
                self._tracer.result(rules[0].name, (OTHER,) * len(parameters))
        if not (isinstance(target, syntax.Ref) and isinstance(target.head, syntax.Root)):
            self._tracer.reads.whole.add(())

    def _iterate(self, patterns: Sequence[syntax.Term], domain: Value) -> None:
        if len(patterns) == 2:
            self._bind(patterns[0], self._keys(domain))
        self._bind(patterns[-1], self._tracer.child(domain, Step.ANY))

    def _keys(self, value: Value) -> Value:
        return frozenset(
            Alias(inside[1:], path) if inside[:1] == (Step.MEMBER,) else Alias((), None) for inside, path in value
        )

    def _bind(self, pattern: syntax.Term, value: Value) -> None:
        """Unify a pattern with a value. Only a variable that is bound nowhere else is sure not to be a comparison."""
        match pattern:
            case syntax.Var():
                self._bindings[pattern] += 1
                self._variables[pattern] = self._variables.get(pattern, NOTHING) | value
                if pattern in self._shared:
                    self._tracer.use(self._variables[pattern])
            case syntax.Collection("array" | "object" as kind, items):
                self._tracer.child(value, Step.ANY)  # the sizes must match
                for index, item in enumerate(items):
                    self._use(item[:-1])
                    self._bind(item[-1], self._tracer.child(value, _key(item[0]) if kind == "object" else index))
            case syntax.Scalar():
                pass
            case _:
                self._tracer.use(value | self.term(pattern))

    def _ref(self, ref: syntax.Ref) -> Value:
        if isinstance(ref.head, syntax.Root):
            value = self._tracer.document(ref) if ref.head.name == "data" else frozenset({Alias((), ())})
        else:
            value = self.term(ref.head)
        for term in ref.path:
            self._bind(term, self._keys(value))
            value = self._tracer.child(value, _key_or_index(term), ref.place)
        return value

    def _call(self, call: syntax.FunctionCall) -> Value:
        if isinstance(call.function, syntax.Builtin):
            self._note_operands(call.function.name, call.arguments)
            return self._builtin(call.function.name, call.arguments)
        name = syntax.constant_prefix(call.function.path)
        arity = len(self._tracer.rules[name][0].branches[0].parameters)
        value = self._tracer.result(name, tuple(map(self.term, call.arguments[:arity])))
        for output in call.arguments[arity:]:
            self._bind(output, value)
        return value

    def _note_operands(self, name: str, arguments: Sequence[syntax.Term]) -> None:
        """Note the parts of the input that a built-in function is given.

        It only looks up what is traced already, so that noting an operand never counts as reading it.
        """
        paths = {path for argument in arguments for path in self._paths(argument)}
        for place in filter(None, (self._place, self._head)):
            self._tracer.reads.operands[place, name] |= paths

    def _paths(self, term: syntax.Term) -> list[InputPath]:
        if isinstance(term, syntax.Ref):
            return [(*path, *map(_key, term.path)) for path in self._paths(term.head)]
        if isinstance(term, syntax.Var):
            return [path for inside, path in self._variables.get(term, NOTHING) if path is not None and not inside]
        if isinstance(term, syntax.Collection):
            return [path for item in term.items for path in self._paths(item[-1])]
        return [()] if isinstance(term, syntax.Root) and term.name == "input" else []

    def _builtin(self, name: str, arguments: Sequence[syntax.Term]) -> Value:
        tracer = self._tracer
        match name, arguments:
            case "assign", [pattern, term]:
                self._bind(pattern, self.term(term))
            case "eq", [left, right]:
                self._unify(left, right)
            case "equal" | "neq", [syntax.Scalar() as literal, term] | [term, syntax.Scalar() as literal]:
                self._note_literals([literal], self.term(term))
            case "internal.member_2", [term, syntax.Collection("set" | "array", items)]:
                self._note_literals([item[-1] for item in items], self.term(term))
                self._use(arguments)
            case "is_null", [term]:
                self._note_literals([syntax.Scalar(None)], self.term(term))
            case "is_array" | "is_boolean" | "is_number" | "is_object" | "is_set" | "is_string", [term]:
                self.term(term)
            case "count" | "object.keys", [term]:
                tracer.child(self.term(term), Step.ANY)
            case "object.get", [term, syntax.Scalar() | syntax.Collection("array", [_, *_]) as key, fallback]:
                value = self.term(term)
                for step in [item[0] for item in key.items] if isinstance(key, syntax.Collection) else [key]:
                    self._use([step])
                    value = tracer.child(value, _key(step), self._place)
                return value | self.term(fallback)
            case "array.concat", [one, other]:
                return tracer.wrapped((Step.ANY,), tracer.child(self.term(one) | self.term(other), Step.ANY))
            case "array.slice", [items, *bounds] if len(bounds) == 2:
                self._use(bounds)
                return tracer.wrapped((Step.ANY,), tracer.child(self.term(items), Step.ANY))
            case "sort" | "min" | "max", [items]:
                members = tracer.child(self.term(items), Step.ANY)
                tracer.reads.compared.update(path for _, path in members if path is not None)
                return tracer.wrapped((Step.ANY,), members) if name == "sort" else members
            case "or", [one, other]:
                return self.term(one) | self.term(other)
            case _:
                self._use(arguments)
        return OTHER

    def _note_literals(self, terms: Iterable[syntax.Term], value: Value) -> None:
        for term in terms:
            if isinstance(term, syntax.Scalar) and term.value is None:
                self._tracer.reads.tested_for_null.update(path for _, path in value if path is not None)
            elif self._place and isinstance(text := _key(term), str):
                self._tracer.reads.literals[self._place, text] |= {None if inside else path for inside, path in value}

    def _unify(self, left: syntax.Term, right: syntax.Term) -> None:
        if syntax.open_variables(left) and syntax.open_variables(right):
            self._bind(left, self.term(right))
            self._bind(right, self.term(left))
        elif syntax.open_variables(right) or isinstance(right, syntax.Scalar):
            self._bind(right, self.term(left))
        else:
            self._bind(left, self.term(right))


def _key(term: syntax.Term) -> Key:
    return term.value if isinstance(term, syntax.Scalar) and isinstance(term.value, str) else Step.ANY


def _key_or_index(term: syntax.Term) -> Key | int:
    return term.value if isinstance(term, syntax.Scalar) and type(term.value) is int else _key(term)


def _union(values: Iterable[Value]) -> Value:
    return NOTHING.union(*values)
