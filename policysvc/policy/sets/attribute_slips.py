"""Finds the attributes that a rule reads and its resource type does not have. Such a rule passes every plan.

A provider that is newer than our schemas may have more attributes, so the plan has the last word.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from policysvc.model.errors import PolicyError
from policysvc.model.location import Location
from policysvc.model.spelling import closest
from policysvc.policy.rego import syntax
from policysvc.policy.rego.reads import Reads, Step
from policysvc.policy.sets.dialect import Dialect
from policysvc.policy.sets.library import FILE_PREFIX
from policysvc.policy.sets.native_dialect import NativeDialect
from policysvc.policy.sets.type_slips import named_types
from policysvc.policy.sets.typed_reads import ANY, HOLDERS, TypedReads
from policysvc.providers.schema import COLLECTIONS, SchemaAttribute, retired_from, schema_of
from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.plan.model import Plan

_NEARLY = 0.8


class AttributeSlip(NamedTuple):
    rule: str
    place: Location
    types: tuple[str, ...]
    path: tuple[str, ...]  # all but its last name exist
    is_native: bool
    # False if the code does not show that it is these types from which it reads the attribute.
    is_typed: bool = True

    def warning(self) -> str | None:
        """What can be said without a plan."""
        known = _declared_names(self.types, self.path[:-1])
        return self.message(known, "which is not known") if closest(self.path[-1], known, likeness=_NEARLY) else None

    def check(self, plan: Plan) -> str | None:
        """Refuses a native rule if the plan confirms the slip. Otherwise, a warning if there is cause for one."""
        *above, name = self.path
        planned = _planned_names(plan, self.types, above)
        if name in (planned if self.is_typed else _planned_names(plan, None, above)):
            return None
        if not planned:
            return self.warning()
        declared = _declared_names(self.types, above)
        # Without a schema, a plan that was cut down for a test would make any attribute look absent.
        if not declared and not (plan.is_whole and closest(name, planned, likeness=_NEARLY)):
            return None
        message = self.message(declared | planned)
        if self.is_native:
            raise PolicyError(message)
        return message

    def message(self, known: set[str], verdict: str = "which does not exist") -> str:
        name = self.path[-1]
        sentences = [f"{self.rule} reads {'.'.join(self.path)} of {' or '.join(self.types)} ({self.place}), {verdict}."]
        sentences += [f"Did you mean {near}?" for near in closest(name, known)]
        if not closest(name, known, likeness=_NEARLY):
            sentences.append("To read an attribute that only some versions of the provider have, use object.get.")
        return " ".join(sentences)


def find_attribute_slips(dialects: Sequence[Dialect], modules: Sequence[syntax.Module]) -> list[AttributeSlip]:
    """Two swapped letters refuse a native rule at once: no type has two attributes that differ so."""
    rules = [rule for module in modules for rule in module.rules]
    typed = {branch.place: list(TypedReads(rules).branch(branch)) for rule in rules for branch in rule.branches}
    found: dict[tuple[str, Location, str], AttributeSlip] = {}
    for dialect in dialects:
        is_native = isinstance(dialect, NativeDialect)
        for rule, reads in dialect.program.reads.items():
            for place, types, path in (
                each for at in sorted(reads.places & typed.keys(), key=str) for each in typed[at]
            ):
                if absent := _first_absent(types, path):
                    found[rule, place, absent[-1]] = AttributeSlip(rule, place, types, absent, is_native)
            types = tuple(sorted({word for _, word in named_types(dialect, rule)}))
            for place, name in _foreign_names(reads, types):
                slip = AttributeSlip(rule, place, types, (name,), is_native, is_typed=False)
                found.setdefault((rule, place, name), slip)
    for slip in found.values():
        known = _declared_names(slip.types, slip.path[:-1])
        if slip.is_native and known.intersection(_swaps(slip.path[-1])):
            raise PolicyError(slip.message(known))
    return list(found.values())


def _swaps(word: str) -> Iterator[str]:
    return (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1))


def _foreign_names(reads: Reads, types: Sequence[str]) -> Iterator[tuple[Location, str]]:
    """Wherever they are read: names close to an attribute of the rule's types, which no type of their providers has."""
    sites = [
        (place, name)
        for (place, name), paths in reads.lookups.items()
        if not place.file.startswith(FILE_PREFIX)
        and all(path and path[1:2] == (Step.ANY,) and path[2:] in HOLDERS for path in paths)
    ]
    known = _declared_names(types, ()) if sites else set()
    for place, name in sites:
        if name not in known and closest(name, known, likeness=_NEARLY):
            schemas = [read(kind.partition("_")[0]) for kind in types for read in (schema_of, retired_from)]
            if not any(schema.has_attribute_named(name) for schema in set(schemas)):
                yield place, name


def _declared(types: Sequence[str], path: Sequence[str]) -> list[SchemaAttribute]:
    """In any version that we know, of the resource or of the data source."""
    schemas = [(read(kind.partition("_")[0]), kind) for kind in types for read in (schema_of, retired_from)]
    found = [block for schema, kind in schemas for block in (schema.resource(kind), schema.data_source(kind)) if block]
    for name in path:
        found = [each.members[name] for each in found if name in each.members]
    return found


def _declared_names(types: Sequence[str], path: Sequence[str]) -> set[str]:
    return {name for each in _declared(types, path) for name in each.members}


def _first_absent(types: Sequence[str], keys: tuple[str, ...]) -> tuple[str, ...] | None:
    """The names that lead to the first one that the schemas lack."""
    if not all(_declared([kind], ()) for kind in types):
        return keys[:1] if keys[0] != ANY and not _declared(types, keys[:1]) else None
    path: tuple[str, ...] = ()
    is_at_list = False
    for key in keys:
        above = _declared(types, path)
        if key == ANY and is_at_list:
            is_at_list = False
        elif key == ANY or any(COLLECTIONS["map"] in each.shape or not each.members for each in above):
            return None  # the keys are the user's, or the code does not say which it reads
        elif found := _declared(types, path := (*path, key)):
            is_at_list = all(each.shape[0] in (COLLECTIONS["list"], COLLECTIONS["set"]) for each in found)
        else:
            return path
    return None


def _planned_names(plan: Plan, types: Sequence[str] | None, path: Sequence[str]) -> set[str]:
    """The attributes that the plan's objects have at a path. Without `types`, those of every type."""
    changes = [entry["change"] for entry in plan.changes if types is None or entry["type"] in types]
    holders = [change.get(side) for change in changes for side in ("before", "after", "after_unknown")]
    holders += [entry.get("values") for entry in plan.prior_resources if types is None or entry["type"] in types]
    objects = [each for holder in holders for each in values_at(holder, ".".join(path))] if path else holders
    return {name for each in objects if isinstance(each, dict) for name in each}
