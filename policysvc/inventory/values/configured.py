"""Joins an attribute's planned value to what the configuration says of its unknown parts.

The plan wins wherever it knows a value. Where it does not, the source gives what is known of it. Without source, the
plan's own expressions tell a value that is set from one that is left to the provider.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from policysvc.inventory.model import Module, ModuleCall, Resolved, Resource, ResourceBlock
from policysvc.inventory.values.from_plan import PlanReader, marks_of, schema_for, site_of, site_of_call
from policysvc.inventory.values.resolver import Resolver
from policysvc.providers.schema import COLLECTIONS, ELEMENTS, SchemaAttribute
from policysvc.terraform.plan.address import spelled, within, without_keys
from policysvc.terraform.plan.expressions import constant, follow, is_constant, traversals
from policysvc.terraform.plan.marks import has_mark, marks_at
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source import coerce
from policysvc.terraform.source.values import (
    EvaluationError,
    LazyObject,
    Sensitive,
    Unknown,
    Unsupported,
    ValueSet,
    awaited,
    bare,
    first_unknown,
)

NOT_UNTIL_APPLY = "it is not known until apply"
SECRET = Unknown("it is sensitive, and not known until apply")
_DEFAULT = Unknown("the provider's default for it is not known until apply")
_PRIMITIVES = {ELEMENTS["string"]: coerce.text, ELEMENTS["number"]: coerce.number, ELEMENTS["bool"]: coerce.boolean}
_MAX_NAMED_REFERENCES = 3
_EMPTY_BLOCK = object()  # a plan writes it just as it writes an expression without references


class DynamicBlocks:
    """Finds where a plan could be hiding a dynamic block over an unknown value.

    A plan's configuration leaves dynamic blocks out, and it shows their unknown result just as it shows a block that
    the provider will fill in. The two can be told apart only where no unknown value is within the block's reach.
    """

    def __init__(self, plan: Plan, resources: Sequence[Resource], reader: PlanReader) -> None:
        self._plan = plan
        self._resources = resources
        self._reader = reader
        self._answers: dict[tuple[ResourceBlock, ModuleCall], bool] = {}

    def can_read_unknown(self, resource: Resource) -> bool:
        """Return whether an unknown value is in scope, other than from the resources that depend on this one."""
        block, scope = resource.block, self._widest_scope(resource.module).call
        if (block, scope) not in self._answers:
            # Dependencies have no cycles, so the block reads none of those that read it.
            self._answers[block, scope] = not self._unknown_within[scope] <= self._dependents(block)
        return self._answers[block, scope]

    def _widest_scope(self, module: Module) -> Module:
        """Return the outermost module whose unknown values can come in through variables."""
        while module.parent:
            call = module.call.call
            site = site_of_call(module)
            given = (call.get("expressions") or {}).values()
            if not any(first_unknown(value) for each in given for value in self._reader.referenced(site, each)):
                break
            module = module.parent
        return module

    def _dependents(self, block: ResourceBlock) -> set[ResourceBlock]:
        found, pending = {block}, [block]
        while pending:
            new = self._readers[pending.pop()] - found
            found |= new
            pending += new
        return found

    @cached_property
    def _readers(self) -> dict[ResourceBlock, set[ResourceBlock]]:
        readers = defaultdict(set)
        for block, resource in {resource.block: resource for resource in self._resources}.items():
            for expression in (each for expressions in block.arguments.values() for each in expressions):
                for target in self._reader.targets(site_of(resource), expression).resources:
                    readers[target.block].add(block)
        return readers

    @cached_property
    def _unknown_within(self) -> dict[ModuleCall, set[ResourceBlock]]:
        """For each module, the blocks in it or below it with an unknown attribute that something reads."""
        found = defaultdict(set)
        for resource in self._with_unknown_read():
            for module in resource.module.lineage():
                found[module.call].add(resource.block)
        return found

    def _with_unknown_read(self) -> Iterator[Resource]:
        relevant = self._plan.relevant_attributes
        read: dict[str, set[Any]] = defaultdict(set)
        for entry in relevant or ():
            name = follow(entry, ("attribute", 0))
            read[without_keys(str(entry.get("resource")))].add(name if isinstance(name, str) else None)
        for resource in self._resources:
            marks = resource.change.get("after_unknown")
            names = {None} if relevant is None else read[without_keys(resource.address)]
            if any(has_mark(follow(marks, (name,)) if name and resource.has(name) else marks) for name in names):
                yield resource


@dataclass(frozen=True)
class _ValuePart:
    """A part of a planned value, and all that may have set it."""

    value: Any
    unknown: Any  # the plan's marks
    sensitive: Any
    declared: SchemaAttribute | None
    shape: str  # what is left of the declared shape at this depth
    expressions: list[Any]  # the plan's; any one of them may be this part's
    source: Resolved | None
    may_be_dynamic: bool = False  # whether it may lie in a dynamic block


class ConfiguredAttribute:
    """One attribute of one resource. `is_set` says whether the configuration sets any of its unknown parts."""

    def __init__(self, resource: Resource, name: str, resolver: Resolver, dynamic_blocks: DynamicBlocks) -> None:
        self._resource = resource
        self._resolver = resolver
        self._dynamic_blocks = dynamic_blocks
        self.is_set = False
        self.value = resource.values.get(name)
        unknown = follow(resource.change.get("after_unknown"), (name,))
        declared = (schema := schema_for(resource)) and schema.members.get(name)
        can_be_set = name != "id" and (not declared or declared.is_settable)  # older providers call every id optional
        if has_mark(unknown) and (can_be_set or name in resource.block.expressions):
            declared = declared if can_be_set else None  # this version of the provider differs from ours
            expression = resource.block.expressions.get(name)
            part = _ValuePart(
                self.value,
                unknown,
                marks_at(marks_of(resource), name),
                declared,
                declared.shape if declared else "",
                [] if expression is None else [expression],
                resolver.whole_argument(resource, name),
            )
            self.value = self._at(part)

    def _at(self, part: _ValuePart) -> Any:
        if not has_mark(part.unknown):
            return part.value
        if part.unknown is True or _has_stand_in_block(part):
            found = self._from_source(part, part.source.value) if part.source else self._from_plan(part)
            self.is_set |= found is not None
            return found
        if isinstance(part.value, list):
            return list(map(self._at, _items(part)))
        if isinstance(part.value, dict) and isinstance(part.unknown, dict):
            members = {name: self._at(_member(part, name)) for name in part.value | part.unknown}
            return {name: member for name, member in members.items() if name in part.value or member is not None}
        return part.value

    def _from_source(self, part: _ValuePart, written: Any) -> Any:
        if bare(written) in (None, "", [], {}) or (part.declared and not part.declared.is_settable):
            return None  # providers take an empty value as one that is not set
        if part.sensitive is True:
            return SECRET
        # A data source is planned as it is written, without the provider's defaults.
        return _shaped(written, part.declared, part.shape, _DEFAULT if self._resource.managed else None)

    def _from_plan(self, part: _ValuePart) -> Unknown | None:
        resource, declared = self._resource, part.declared
        if declared and not declared.is_settable:
            return None
        is_computed = not declared or declared.is_computed or declared.is_block
        written = [each for each in part.expressions if not is_computed or not self._is_empty(each)]
        if written or not resource.block.configured:
            names = (within(resource.module.address, spelled(it)) for each in written for it in traversals(each))
            return Unknown(NOT_UNTIL_APPLY, made_from=", ".join(list(dict.fromkeys(names))[:_MAX_NAMED_REFERENCES]))
        if part.may_be_dynamic and not is_computed:
            return Unknown(NOT_UNTIL_APPLY)
        if (part.may_be_dynamic or _can_be_dynamic(part)) and self._dynamic_blocks.can_read_unknown(resource):
            return Unknown(
                f"a plan does not show whether a dynamic block sets it; {resource.module.call.why_no_source}"
            )
        return None

    def _is_empty(self, expression: Any) -> bool:
        if is_constant(expression):
            return constant(expression) in (None, "", [], {})
        values = self._resolver.from_plan.referenced(site_of(self._resource), expression)
        return bool(values) and all(bare(value) is None for value in values)


def _can_be_dynamic(part: _ValuePart) -> bool:
    if part.declared:
        return part.declared.can_be_dynamic and part.shape == part.declared.shape
    # The marks of sensitivity keep the form of an unknown list or object, and leave out an unknown string or number.
    return isinstance(part.sensitive, list | dict) or part.sensitive is True


def _has_stand_in_block(part: _ValuePart) -> bool:
    """Return whether Terraform planned dynamic blocks as one with unknown arguments, as it does for `ingress`."""
    if not isinstance(part.value, list) or not part.declared or part.declared.is_block or not _can_be_dynamic(part):
        return False
    if part.source:
        return isinstance(part.source.value, Unknown)
    blocks = [block for at, block in enumerate(part.value) if has_mark(follow(part.unknown, (at,)))]
    return _may_hold_dynamic(part) and any(isinstance(block, dict) and not any(block.values()) for block in blocks)


def _may_hold_dynamic(part: _ValuePart) -> bool:
    """Return whether a list has members that no block in the plan's configuration accounts for."""
    counts = {len(body) if isinstance(body, list) else None for body in map(_unwrapped, part.expressions)}
    return part.may_be_dynamic or (_can_be_dynamic(part) and counts != {len(part.value)})


def _unwrapped(expression: Any) -> Any:
    return constant(expression) if is_constant(expression) else expression


def _member(part: _ValuePart, name: str) -> _ValuePart:
    declared, shape = part.declared, part.shape[1:]
    if declared and part.shape == ELEMENTS["object"]:
        declared = declared.members.get(name)
        shape = declared.shape if declared else ""
    expressions = [found for each in part.expressions if (found := _inner_expression(each, name)) is not None]
    source = part.source and _source_member(part.source.value, name)
    marks = follow(part.unknown, (name,)), marks_at(part.sensitive, name)
    # A block that is not in a list shows in the configuration unless it is dynamic.
    may_be_dynamic = part.may_be_dynamic or (not part.expressions and _can_be_dynamic(part))
    return _ValuePart(part.value.get(name), *marks, declared, shape, expressions, source, may_be_dynamic)


def _inner_expression(expression: Any, step: str) -> Any:
    """Return a member's expression. A block has one for each argument; any other stands for all of its value."""
    if is_constant(expression):
        return {"constant_value": follow(constant(expression), (step,))}
    is_block = isinstance(expression, dict) and expression and not expression.keys() & {"references", "constant_value"}
    return expression.get(step) if is_block else None if expression is _EMPTY_BLOCK else expression


def _source_member(written: Any, name: str) -> Resolved | None:
    if isinstance(written, list) and len(written) == 1:  # a single block
        written = written[0]
    if isinstance(written, dict):
        return Resolved(written.get(name))
    return Resolved(None) if written is None else None


def _items(part: _ValuePart) -> list[_ValuePart]:
    bodies = []
    for expression in part.expressions:
        if isinstance(expression, list):
            bodies += [body or _EMPTY_BLOCK for body in expression]
        elif isinstance(constant(expression), list):
            bodies += [{"constant_value": item} for item in constant(expression)]
        else:
            bodies.append(expression)
    may_be_dynamic = _may_hold_dynamic(part)
    is_in_order = part.shape.startswith(COLLECTIONS["list"])
    is_one_each = is_in_order and len(part.expressions) == 1 and len(bodies) == len(part.value) and not may_be_dynamic
    sources = _source_items(part, is_in_order)
    return [
        replace(
            part,
            value=item,
            unknown=follow(part.unknown, (at,)),
            sensitive=marks_at(part.sensitive, at),
            shape=part.shape[1:],
            expressions=[bodies[at]] if is_one_each else bodies,
            source=sources.get(at),
            may_be_dynamic=may_be_dynamic,
        )
        for at, item in enumerate(part.value)
    ]


def _source_items(part: _ValuePart, is_in_order: bool) -> dict[int, Resolved]:
    """Return what the source has for each member of a planned list. A set's members are found by their known parts."""
    if part.source is None:
        return {}
    written = part.source.value
    if written is None:
        return dict.fromkeys(range(len(part.value)), Resolved(None))
    if isinstance(written, dict):  # JSON syntax lets one block stand without a list
        written = [written]
    if not isinstance(written, list | ValueSet):
        return {}
    if is_in_order and isinstance(written, list):
        return dict(enumerate(map(Resolved, written))) if len(written) == len(part.value) else {}
    alike = defaultdict(list)
    for at, item in enumerate(part.value):
        if has_mark(marks := follow(part.unknown, (at,))):
            alike[json.dumps([item, marks], sort_keys=True)].append(at)
    found: dict[int, Resolved] = {}
    for places in alike.values():
        fitting = [item for item in written if _fits(item, part.value[places[0]], part.unknown[places[0]])]
        if len(fitting) == len(places):
            found |= dict(zip(places, map(Resolved, fitting), strict=True))
    return found


def _fits(written: Any, planned: Any, unknown: Any) -> bool:
    """Return whether a value in the source could have been planned as this one."""
    written = bare(written)
    if written is None:
        return True
    if unknown is True:
        return first_unknown(written) is not None
    if isinstance(written, dict) and isinstance(planned, dict):
        return all(_fits(item, planned.get(name), follow(unknown, (name,))) for name, item in written.items())
    if isinstance(written, list | ValueSet) and isinstance(planned, list):
        pairs = [(item, follow(unknown, (at,))) for at, item in enumerate(planned)]
        return all(any(_fits(item, *pair) for pair in pairs) for item in written) and bool(written) == bool(planned)
    return isinstance(written, str | int | float) and str(written).lower() == str(planned).lower()


def _shaped(written: Any, declared: SchemaAttribute | None, shape: str, unset: Unknown | None) -> Any:
    """Return a value from source as its attribute's type holds it, without the parts that are secret."""
    if isinstance(written, Sensitive) or (declared and declared.is_sensitive and written is not None):
        return SECRET
    if isinstance(written, LazyObject):
        return Unknown(NOT_UNTIL_APPLY)
    if isinstance(written, Unknown):
        if shape in ("", ELEMENTS["dynamic"]):
            return written
        is_text = shape == ELEMENTS["string"]
        return replace(written, is_text=is_text, parts=written.parts if is_text else (), made_from=awaited(written))
    if isinstance(written, dict) and shape[:1] in (COLLECTIONS["list"], COLLECTIONS["set"]):
        written = [written]
    if isinstance(written, list) and len(written) == 1 and shape == ELEMENTS["object"]:
        return _shaped(written[0], declared, shape, unset)
    if isinstance(written, list | ValueSet):
        items = [_shaped(item, declared, shape[1:], unset) for item in written]
        return coerce.without_repeats(items) if shape.startswith(COLLECTIONS["set"]) else items
    if isinstance(written, dict) and declared and shape == ELEMENTS["object"]:
        members = {name: _shaped_member(written.get(name), each, unset) for name, each in declared.members.items()}
        return {name: _shaped(item, None, "", unset) for name, item in written.items()} | members
    if isinstance(written, dict):
        return {name: _shaped(item, declared, shape[1:], unset) for name, item in written.items()}
    try:
        return _PRIMITIVES[shape](written) if shape in _PRIMITIVES and written is not None else written
    except (EvaluationError, Unsupported):
        return Unknown(NOT_UNTIL_APPLY)


def _shaped_member(written: Any, declared: SchemaAttribute, unset: Unknown | None) -> Any:
    if written is not None:
        return _shaped(written, declared, declared.shape, unset)
    if declared.is_block:
        return None if declared.shape == ELEMENTS["object"] else []
    return unset if declared.is_settable else None
