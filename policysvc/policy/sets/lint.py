"""Finds the faults in a user's policies that would leave a rule passing every plan.

A fault that is certain refuses the set. Any other becomes a `Diagnostic`, which `policysvc test` and each check report.
"""

import json
import re
import string
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from policysvc.model.errors import PolicyError
from policysvc.model.location import Location
from policysvc.model.spelling import closest, did_you_mean
from policysvc.policy.rego import syntax
from policysvc.policy.rego.program import Program
from policysvc.policy.rego.reads import InputPath, Key, Name, Reads, Step
from policysvc.policy.rego.syntax import (
    Body,
    Builtin,
    Every,
    Expr,
    FunctionCall,
    Not,
    Ref,
    RegoModule,
    Scalar,
    Some,
    TemplateString,
    Term,
    Var,
)
from policysvc.policy.rego.tracing import RuleIndex
from policysvc.policy.sets.conftest_dialect import ConftestDialect
from policysvc.policy.sets.dialect import Dialect
from policysvc.policy.sets.library import FILE_PREFIX, Library, read_library
from policysvc.policy.sets.native_dialect import NativeDialect
from policysvc.providers.schema import COLLECTIONS, SchemaAttribute, retired_from, schema_of
from policysvc.terraform.plan.address import steps
from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.plan.model import Json, Plan

_LEAVING = ("delete", "forget")
_MANAGED = ("lib", "inventory", "resources")
# A key that the input never has. It stands for inventory.resources while that is traced.
_MANAGED_KEY = "managed resources"
_NATIVE_KEYS = {"resources", "data_sources", "providers", "module_calls", "provider_constraints", "outputs"}
_SHARED_KEYS = {"run", "parameters", "variables", "terraform_version"}
_BUILDERS = {("lib", "finding", name) for name in ("fail", "fail_with", "unknown")}
_KEY_OR_VERB = re.compile(r"\[.*\]|%\w")

# No digits: a type that differs in one is likely a newer version, such as _v3 beside _v2.
_LETTERS = string.ascii_lowercase + "_"

_RESOURCE_LISTS = ("resources", "data_sources", "resource_changes", "resource_drift")

_NEARLY = 0.8

# The fields of a resource that hold its attributes.
_HOLDERS = (("values",), ("before",), ("change", "after"), ("change", "before"))
_ANY_KEY = "*"  # an index, or a key that the code does not give
_READ_ATTRIBUTE = ("lib", "attribute", "read")


class Diagnostic(NamedTuple):
    """Something that is or may be wrong with a rule: an error if it has `error_at`, and otherwise a warning."""

    rule: str
    text: str  # it follows the rule's name, and is empty if only a plan can show whether anything is wrong
    error_at: Location | None = None  # the line that cannot do what was meant, so that a pass proves nothing
    unknown_type: str | None = None  # a plan that has a resource of this type shows that the rule is right
    unknown_attribute: "_AttributeRead | None" = None

    def __str__(self) -> str:
        return f"{self.rule} at {self.error_at} {self.text}" if self.error_at else f"{self.rule} {self.text}"


def lint(
    dialects: Sequence[Dialect], modules: Sequence[RegoModule], library: Library, library_modules: Sequence[RegoModule]
) -> list[Diagnostic]:
    """Return a compiled set's diagnostics, or raise for a fault that is certain. `modules` are the set's own."""
    rules = [rule for module in (*library_modules, *modules) for rule in module.rules]
    errors: list[Diagnostic] = []
    for dialect in dialects:
        if isinstance(dialect, ConftestDialect):
            errors += _conftest_names(dialect, rules)
        elif isinstance(dialect, NativeDialect):
            _refuse_unknown_fields(dialect.program.reads.values())
            errors += _unseen_deletions(dialect, rules) if "lib.inventory" not in library.replaced else ()
            errors += _swapped_arguments(dialect, rules) if "lib.finding" not in library.replaced else ()
    _refuse_unknown_library_names([dialect.program for dialect in dialects], library, modules)
    types = [
        diagnostic
        for dialect in dialects
        for rule in dialect.rules
        for diagnostic in _misspelt_types(rule.name, _named_types(dialect, rule.name))
    ]
    return [*dict.fromkeys(errors), *types, *_unknown_attributes(dialects, modules)]


def lint_parameters(rule: str, parameters: Mapping[str, Any]) -> Iterator[Diagnostic]:
    """Look for misspelt types among the items of a rule's lists and the keys of its maps."""
    for name, value in parameters.items():
        words = [word for word in value if isinstance(word, str)] if isinstance(value, list | dict) else []
        yield from _misspelt_types(rule, ((f"its parameter {name}", word) for word in words if "_" in word))


def warnings_on(plan: Plan, diagnostics: Iterable[Diagnostic]) -> Iterator[str]:
    """Yield the warnings that a plan does not disprove. Raise if it proves that a native rule reads nothing."""
    for diagnostic in diagnostics:
        if read := diagnostic.unknown_attribute:
            text, is_proven = read.judged_by(plan)
            if is_proven and read.is_native:
                raise PolicyError(f"{diagnostic.rule} {text}")
            if text:
                yield f"{diagnostic.rule} {text}"
        elif diagnostic.unknown_type and all(entry["type"] != diagnostic.unknown_type for entry in plan.changes):
            yield str(diagnostic)


# Packages that never run, and names that the library lacks.


def refuse_idle_rules(
    modules: Sequence[RegoModule], with_findings: Collection[Name], programs: Sequence[Program]
) -> None:
    files = {place.file for program in programs for reads in program.reads.values() for place in reads.places}
    running = {module.package for module in modules if module.place.file in files}
    for module in modules:
        if module.package not in running and (module.package[0] == "rules" or module.package in with_findings):
            raise PolicyError(
                f"{module.place}: nothing in {'.'.join(module.package)} would ever run. "
                "A rule is a set named `findings` in a package rules.<name>."
            )


def _refuse_unknown_library_names(programs: Sequence[Program], library: Library, own: Sequence[RegoModule]) -> None:
    defined = {name for program in programs for name in program.defined if name[0] == "lib"}
    dangling = {key: at for program in programs for found in program.dangling.values() for key, at in found.items()}
    for key, place in sorted(dangling.items(), key=lambda item: item[0]):
        if key[:1] != ("lib",):
            continue
        if library.texts:
            hint = did_you_mean(".".join(("data", *key)), (".".join(("data", *name)) for name in defined))
            raise PolicyError(f"{place}: data.{'.'.join(key)} is not defined. {hint}")
        if key[:2] in read_library().packages and not any(module.package[:2] == key[:2] for module in own):
            raise PolicyError(
                f"{place}: policysvc's library serves only native rules. Define `findings` in a package rules.<name>."
            )


# Fields and values that a native rule's input never has.


@cache
def input_schema() -> Json:
    return dict(json.loads(files("policysvc.policy").joinpath("input.schema.json").read_bytes()))


def _refuse_unknown_fields(reads: Collection[Reads]) -> None:
    """Raise for a field or a value that the input's schema rules out.

    One line of a function may see values of several kinds. It is wrong only if none of them has the field.
    """
    for place, key, schemas in _sites(each.lookups for each in reads):
        existing = sorted((path for path in schemas if schemas[path]), key=_display)
        if existing and not any(_children(schemas[path], key) for path in existing):
            known = sorted({name for schema in schemas[existing[0]] for name in schema.get("properties", ())})
            steps = (schema.get("replaced", {}).get(key) for schema in schemas[existing[0]])
            hint = next(filter(None, steps), did_you_mean(key, known) if known else "It is not an object.")
            raise PolicyError(f"{place}: {_display(existing[0])} has no field {key!r}. {hint}")
    for place, text, schemas in _sites(each.literals for each in reads):
        if set(schemas) == {("run", "project")}:
            raise PolicyError(f"{place}: input.run.project is an object, so it is never {text!r}. Compare its name.")
        found = [schema for alternatives in schemas.values() for schema in alternatives]
        choices = sorted({choice for schema in found for choice in schema.get("enum", ()) if isinstance(choice, str)})
        if found and all("enum" in schema for schema in found) and text not in choices:
            field = min(map(_display, schemas))
            raise PolicyError(f"{place}: {field} is never {text!r}. It is one of {', '.join(choices)}.")


def _sites(
    traces: Iterable[Mapping[tuple[Location, str], set[InputPath | None]]],
) -> Iterator[tuple[Location, str, dict[InputPath, list[Json]]]]:
    """Yield each word in users' code that meets only the input, with the schemas of what it meets."""
    merged: dict[tuple[Location, str], set[InputPath | None]] = defaultdict(set)
    for trace in traces:
        for site, paths in trace.items():
            merged[site] |= paths
    for (place, word), paths in merged.items():
        if None not in paths and not place.file.startswith(FILE_PREFIX):
            yield place, word, {path: _schemas_at(path) for path in paths if path is not None}


def _schemas_at(path: InputPath) -> list[Json]:
    schemas = [input_schema()]
    for key in path:
        schemas = _children(schemas, key)
    return schemas


def _children(schemas: list[Json], key: Key) -> list[Json]:
    found: list[Any] = []
    for schema in schemas:
        properties = schema.get("properties", {})
        if "type" not in schema and "enum" not in schema:
            found.append({})
        elif key in properties:
            found.append(properties[key])
        else:
            if key is Step.ANY:
                found += [*properties.values(), schema.get("items", False)]
            if "object" in schema.get("type", ()):
                found.append(schema.get("additionalProperties", {}))
    return [_resolved(schema) for schema in found if schema is not False]


def _resolved(schema: Json | bool) -> Json:
    if not isinstance(schema, dict):
        return {}
    return _resolved(input_schema()["$defs"][schema["$ref"].rpartition("/")[2]]) if "$ref" in schema else schema


def _display(path: InputPath) -> str:
    return "input" + "".join(f".{key}" if isinstance(key, str) else "[_]" for key in path)


# Code that loads and runs, but cannot do what its author meant.


def _conftest_names(dialect: ConftestDialect, rules: Sequence[syntax.RuleDefinition]) -> Iterator[Diagnostic]:
    for name in (rule.name for rule in dialect.rules if rule.name.startswith("rules.")):
        read = {path[0] for path in dialect.program.reads[name].paths if path} - _SHARED_KEYS
        if read and read <= _NATIVE_KEYS:
            place = next(rule.place for rule in rules if f"{'.'.join(rule.name)}.".startswith(f"{name}."))
            advice = (
                f"reads input.{min(map(str, read))}, so it sees nothing: a rule named {name.rpartition('.')[2]} "
                "is given the bare plan. Write `findings contains finding.fail(resource, message) if` in its place"
            )
            yield Diagnostic(name, advice, error_at=place)


def _unseen_deletions(dialect: NativeDialect, rules: Sequence[syntax.RuleDefinition]) -> Iterator[Diagnostic]:
    places = _required_comparisons(rules)
    suspects = {
        name: sites
        for name, reads in dialect.program.reads.items()
        if _MANAGED in reads.rules and (sites := [at for at in reads.literals if at[0] in places and at[1] in _LEAVING])
    }
    if not suspects:
        return
    index = RuleIndex((_traceable(rule) if rule.name == _MANAGED else rule for rule in rules), {})
    traces: Mapping[str, Reads] = {
        name: index.reads(syntax.data_ref(("rules", *name.split("."), "findings"), sites[0][0]))
        for name, sites in suspects.items()
    }
    compared: dict[tuple[Location, str], set[InputPath | None]] = defaultdict(set)
    for name, sites in suspects.items():
        for site in sites:
            compared[site] |= traces[name].literals.get(site, set())
    for name, sites in suspects.items():
        # A rule that also asks input.resources does see them.
        if all(("resources", Step.ANY, "action") not in compared[site] for site in sites):
            for place, action in (at for at in sites if compared[at] == {(_MANAGED_KEY, Step.ANY, "action")}):
                advice = (
                    f'looks for the action "{action}" in inventory.resources or inventory.regional, which hold only '
                    "what is managed after the apply. Write `some resource in input.resources`"
                )
                yield Diagnostic(name, advice, error_at=place)


def _traceable(rule: syntax.RuleDefinition) -> syntax.RuleDefinition:
    value = Ref(syntax.INPUT, (Scalar(_MANAGED_KEY),), rule.place)
    return rule._replace(branches=(syntax.Branch((), value, (), rule.place),))


def _required_comparisons(rules: Sequence[syntax.RuleDefinition]) -> set[Location]:
    """Return the lines that ask for a deletion. To rule one out, or to choose a word for it, is harmless."""
    own = [rule for rule in rules if not rule.place.file.startswith(FILE_PREFIX)]
    negations = [node for node in _nodes(own) if _is_negation(node)]
    negated = {syntax.constant_prefix(node.path) for node in _nodes(negations) if isinstance(node, Ref)}
    excluding = {node.place for node in _nodes(negations) if isinstance(node, Expr)}
    places = set()
    for rule in own:
        first = rule.branches[0]
        is_choice = len(rule.branches) > 1 or (isinstance(first.value, Scalar) and first.value.value is not True)
        if rule.name not in negated and not is_choice:
            for line in (node for node in _nodes(rule) if isinstance(node, Expr)):
                call = line.statement
                if _is_call(call, "equal", "eq", "internal.member_2") and any(
                    isinstance(node, Scalar) and node.value in _LEAVING for node in _nodes(call)
                ):
                    places.add(line.place)
    return places - excluding


def _swapped_arguments(dialect: NativeDialect, rules: Sequence[syntax.RuleDefinition]) -> Iterator[Diagnostic]:
    for branch in (each for rule in rules if not rule.place.file.startswith(FILE_PREFIX) for each in rule.branches):
        nodes = list(_nodes(branch))
        assigned = {
            node.arguments[0]: node.arguments[1]
            for node in nodes
            if _is_call(node, "assign") and isinstance(node.arguments[0], Var)
        }
        objects = {
            node.head
            for node in nodes
            if isinstance(node, Ref) and isinstance(node.head, Var) and syntax.constant_prefix(node.path)
        }
        for call in (node for node in nodes if isinstance(node, FunctionCall) and isinstance(node.function, Ref)):
            assert isinstance(call.function, Ref)
            if (builder := syntax.constant_prefix(call.function.path)) not in _BUILDERS or len(call.arguments) < 2:
                continue
            first, second = (assigned.get(each, each) if isinstance(each, Var) else each for each in call.arguments[:2])
            is_object = isinstance(call.arguments[1], Var) and call.arguments[1] in objects
            is_address = isinstance(second, Ref) and second.path[-1:] == (Scalar("address"),)
            if is_object or (is_address and _is_prose(first)):
                rest = ", details" if builder[-1] == "fail_with" else ""
                advice = (
                    f"gives finding.{builder[-1]} its message first. "
                    f"Write `finding.{builder[-1]}(resource, message{rest})`"
                )
                for name, reads in dialect.program.reads.items():
                    if branch.place in reads.places:
                        yield Diagnostic(name, advice, error_at=call.function.place)


def _is_prose(term: Term) -> bool:
    """Tell whether a term is text that cannot be an address."""
    if isinstance(term, Scalar) and isinstance(term.value, str) and "." not in term.value:
        return term.value not in ("plan", "terraform")
    if isinstance(term, FunctionCall) and _is_call(term, "sprintf", "concat"):
        term = term.arguments[0]
    parts = [part.statement for part in term.parts] if isinstance(term, TemplateString) else [term]
    text = "".join(part.value for part in parts if isinstance(part, Scalar) and isinstance(part.value, str))
    return " " in _KEY_OR_VERB.sub("", text)


def _is_negation(node: Any) -> bool:
    return isinstance(node, Not) or (isinstance(node, Expr) and node.negated)


def _is_call(node: Any, *names: str) -> bool:
    return isinstance(node, FunctionCall) and isinstance(node.function, Builtin) and node.function.name in names


def _nodes(tree: Any) -> Iterator[Any]:
    pending = [tree]
    while pending:
        if isinstance(node := pending.pop(), tuple | list):
            yield node
            pending += reversed(node)


# Misspelt resource types.


def _misspelt_types(rule: str, words: Iterable[tuple[str, str]]) -> Iterator[Diagnostic]:
    for place, word in words:
        if meant := meant_type(word):
            text = f"names the type {word} ({place}), which is not known. Did you mean {meant}?"
            yield Diagnostic(rule, text, unknown_type=word)


@lru_cache(maxsize=4096)
def meant_type(word: str) -> str | None:
    if _is_known_type(word) or not re.fullmatch(r"[\w-]{5,100}", word):
        return None
    return min(filter(_is_known_type, _one_edit_away(word)), default=None)


def _one_edit_away(word: str) -> Iterator[str]:
    yield word.lower().replace("-", "_")
    for index in range(len(word) + 1):
        start, rest = word[:index], word[index:]
        yield start + rest[1:2] + rest[:1] + rest[2:]
        yield from (start + letter + rest for letter in _LETTERS)
        if not rest[:1].isdigit():
            yield from (start + letter + rest[1:] for letter in ("", *_LETTERS))


def _is_known_type(type_name: str) -> bool:
    provider = type_name.partition("_")[0]
    schemas = schema_of(provider), retired_from(provider)
    return any(type_name in schema.resource_types or type_name in schema.data_types for schema in schemas)


def _named_types(dialect: Dialect, rule: str) -> list[tuple[str, str]]:
    """Return the words that a rule takes for resource types, each after its place."""
    words = [
        (str(place), word)
        for (place, word), paths in dialect.program.reads[rule].literals.items()
        if any(
            path and path[-2:] == (Step.ANY, "type") and path[-3:-2] and path[-3] in _RESOURCE_LISTS for path in paths
        )
    ]
    if isinstance(dialect, NativeDialect):
        words += [("its narrow_to", word) for word in dialect.metadata[rule].narrowing.types]
    return words


# Attributes that a resource type does not have.


class _AttributeRead(NamedTuple):
    """A read of an attribute that the schemas lack. A newer provider may have it, so the plan has the last word."""

    place: Location
    types: tuple[str, ...]
    path: tuple[str, ...]  # all but its last name exist
    is_native: bool
    # False if the code does not show that it is these types from which it reads the attribute.
    is_typed: bool = True

    def suspicion(self) -> str:
        """Return what can be said without a plan, which is nothing unless a known attribute is spelt nearly so."""
        known = _declared_names(self.types, self.path[:-1])
        return self.text(known, "which is not known") if closest(self.path[-1], known, likeness=_NEARLY) else ""

    def judged_by(self, plan: Plan) -> tuple[str, bool]:
        """Return what there is to say in view of a plan, and whether the plan proves that the attribute is absent."""
        *above, name = self.path
        planned = _planned_names(plan, self.types, above)
        if name in (planned if self.is_typed else _planned_names(plan, None, above)):
            return "", False
        if not planned:
            return self.suspicion(), False
        declared = _declared_names(self.types, above)
        # Without a schema, a plan that was cut down for a test would make any attribute look absent.
        if not declared and not (plan.is_whole and closest(name, planned, likeness=_NEARLY)):
            return "", False
        return self.text(declared | planned), True

    def text(self, known: set[str], verdict: str = "which does not exist") -> str:
        name = self.path[-1]
        sentences = [f"reads {'.'.join(self.path)} of {' or '.join(self.types)} ({self.place}), {verdict}."]
        sentences += [f"Did you mean {near}?" for near in closest(name, known)]
        if not closest(name, known, likeness=_NEARLY):
            sentences.append("To read an attribute that only some versions of the provider have, use object.get.")
        return " ".join(sentences)


def _unknown_attributes(dialects: Sequence[Dialect], modules: Sequence[RegoModule]) -> Iterator[Diagnostic]:
    rules = [rule for module in modules for rule in module.rules]
    typed = {branch.place: list(_TypedReads(rules).branch(branch)) for rule in rules for branch in rule.branches}
    found: dict[tuple[str, Location, str], _AttributeRead] = {}
    for dialect in dialects:
        is_native = isinstance(dialect, NativeDialect)
        for rule, reads in dialect.program.reads.items():
            for branch_place in sorted(reads.places & typed.keys(), key=str):
                for place, types, path in typed[branch_place]:
                    if absent := _first_absent(types, path):
                        found[rule, place, absent[-1]] = _AttributeRead(place, types, absent, is_native)
            types = tuple(sorted({word for _, word in _named_types(dialect, rule)}))
            for place, name in _foreign_names(reads, types):
                found.setdefault((rule, place, name), _AttributeRead(place, types, (name,), is_native, is_typed=False))
    for (rule, _, name), read in found.items():
        known = _declared_names(read.types, read.path[:-1])
        # Two swapped letters need no plan as proof: no type has two attributes that differ so.
        if read.is_native and known.intersection(_swaps(name)):
            raise PolicyError(f"{rule} {read.text(known)}")
        yield Diagnostic(rule, read.suspicion(), unknown_attribute=read)


def _swaps(word: str) -> Iterator[str]:
    return (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1))


def _foreign_names(reads: Reads, types: Sequence[str]) -> Iterator[tuple[Location, str]]:
    """Yield each name read that is close to an attribute of the rule's types, but in no type of their providers."""
    sites = [
        (place, name)
        for (place, name), paths in reads.lookups.items()
        if not place.file.startswith(FILE_PREFIX)
        and all(path and path[1:2] == (Step.ANY,) and path[2:] in _HOLDERS for path in paths)
    ]
    known = _declared_names(types, ()) if sites else set()
    for place, name in sites:
        if name not in known and closest(name, known, likeness=_NEARLY):
            schemas = [read(kind.partition("_")[0]) for kind in types for read in (schema_of, retired_from)]
            if not any(schema.has_attribute_named(name) for schema in set(schemas)):
                yield place, name


def _declared(types: Sequence[str], path: Sequence[str]) -> list[SchemaAttribute]:
    """Return the schemas at a path, in any version that we know of the resource or of the data source."""
    schemas = [(read(kind.partition("_")[0]), kind) for kind in types for read in (schema_of, retired_from)]
    found = [block for schema, kind in schemas for block in (schema.resource(kind), schema.data_source(kind)) if block]
    for name in path:
        found = [each.members[name] for each in found if name in each.members]
    return found


def _declared_names(types: Sequence[str], path: Sequence[str]) -> set[str]:
    return {name for each in _declared(types, path) for name in each.members}


def _first_absent(types: Sequence[str], keys: tuple[str, ...]) -> tuple[str, ...] | None:
    """Return the names that lead to the first one that the schemas lack."""
    if not all(_declared([kind], ()) for kind in types):
        return keys[:1] if keys[0] != _ANY_KEY and not _declared(types, keys[:1]) else None
    path: tuple[str, ...] = ()
    is_at_list = False
    for key in keys:
        above = _declared(types, path)
        if key == _ANY_KEY and is_at_list:
            is_at_list = False
        elif key == _ANY_KEY or any(COLLECTIONS["map"] in each.shape or not each.members for each in above):
            return None  # the keys are the user's, or the code does not say which it reads
        elif found := _declared(types, path := (*path, key)):
            is_at_list = all(each.shape[0] in (COLLECTIONS["list"], COLLECTIONS["set"]) for each in found)
        else:
            return path
    return None


def _planned_names(plan: Plan, types: Sequence[str] | None, path: Sequence[str]) -> set[str]:
    """Return the attributes that the plan's objects have at a path. Without `types`, those of every type."""
    changes = [entry["change"] for entry in plan.changes if types is None or entry["type"] in types]
    holders = [change.get(side) for change in changes for side in ("before", "after", "after_unknown")]
    holders += [entry.get("values") for entry in plan.prior_resources if types is None or entry["type"] in types]
    objects = [each for holder in holders for each in values_at(holder, ".".join(path))] if path else holders
    return {name for each in objects if isinstance(each, dict) for name in each}


class _Typed(NamedTuple):
    """What a term stands for: a resource of one of these types, or what its fields lead to."""

    types: tuple[str, ...]
    fields: tuple[str, ...] = ()


_Variables = Mapping[Var, _Typed]
_TypedRead = tuple[Location, tuple[str, ...], tuple[str, ...]]


class _TypedReads:
    """Lists the attributes that a branch reads from a variable whose `type` it requires."""

    def __init__(self, rules: Sequence[syntax.RuleDefinition]) -> None:
        self._rules = rules

    def branch(self, branch: syntax.Branch) -> Iterator[_TypedRead]:
        return self._body(branch.body, {}, branch.value)

    def _body(self, body: Body, outer: _Variables, head: Any = ()) -> Iterator[_TypedRead]:
        variables = dict(outer)
        required = [line.statement for line in body if not line.negated]
        for statement in required:
            variables |= self._required_type(statement)
        for statement in required:
            match statement:
                case Some(patterns, domain) if domain:
                    variables |= _bound(patterns[-1], domain, variables, _ANY_KEY)
                case FunctionCall(Builtin("assign"), (pattern, term)):
                    variables |= _bound(pattern, term, variables)
        return self._reads([[line.statement for line in body], head], variables)

    def _reads(self, node: Any, variables: _Variables) -> Iterator[_TypedRead]:
        match node:
            case Every(patterns, domain, body):
                yield from self._reads(domain, variables)
                yield from self._body(body, {**variables, **_bound(patterns[-1], domain, variables, _ANY_KEY)})
                return
            case syntax.Comprehension(_, item, body):
                yield from self._body(body, variables, item)
                return
            case Not(body) | syntax.TemplateString(body):
                yield from self._body(body, variables)
                return
            case Ref(place=place) if typed := _typed(node, variables):
                for holder in _HOLDERS:
                    if typed.fields[: len(holder)] == holder and typed.fields[len(holder) :]:
                        yield place, typed.types, typed.fields[len(holder) :]
            case FunctionCall(Ref(_, name, place), (subject, Scalar(str(path)))) if (
                syntax.constant_prefix(name) == _READ_ATTRIBUTE
            ):
                names = tuple(_ANY_KEY if isinstance(step, int) or step.isdigit() else step for step in steps(path))
                if (typed := _typed(subject, variables)) and not typed.fields and names:
                    yield place, typed.types, names
        for child in node if isinstance(node, tuple | list) else ():
            yield from self._reads(child, variables)

    def _required_type(self, statement: Any) -> _Variables:
        match statement:
            case FunctionCall(Builtin("equal" | "eq"), (Scalar() as word, subject) | (subject, Scalar() as word)):
                words: list[Term] = [word]
            case FunctionCall(Builtin("internal.member_2"), (subject, collection)):
                words = self._members(collection)
            case _:
                return {}
        types = [word.value for word in words if isinstance(word, Scalar) and isinstance(word.value, str)]
        match subject:
            case Ref(Var() as variable, (Scalar("type"),)) if types and len(types) == len(words):
                return {variable: _Typed(tuple(sorted(types)))}
        return {}

    def _members(self, term: Term) -> list[Term]:
        """Return the members of a set or an array that is written out, in place or as a rule of its own."""
        if isinstance(term, Ref) and term.head == syntax.DATA:
            named = [rule for rule in self._rules if rule.path == term.path and not rule.is_set]
            branches = [branch for rule in named for branch in rule.branches]
            term = branches[0].value if len(branches) == 1 else term
        return [item[0] for item in term.items] if isinstance(term, syntax.Collection) and term.kind != "object" else []


def _bound(pattern: Term, term: Term, variables: _Variables, *further: str) -> _Variables:
    typed = _typed(term, variables)
    return {pattern: _Typed(typed.types, typed.fields + further)} if isinstance(pattern, Var) and typed else {}


def _typed(term: Term, variables: _Variables) -> _Typed | None:
    if isinstance(term, Var):
        return variables.get(term)
    if not isinstance(term, Ref) or not (typed := _typed(term.head, variables)):
        return None
    keys = (key.value if isinstance(key, Scalar) and isinstance(key.value, str) else _ANY_KEY for key in term.path)
    return _Typed(typed.types, (*typed.fields, *keys))
