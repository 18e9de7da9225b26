"""Which resources an argument refers to."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.patterns import WRITTEN, clauses_in, holds, matches_any, paths_in, type_matches
from policysvc.inventory.clouds.registry import IDENTIFIER_PREFIXES, parse_reference
from policysvc.inventory.model import Computed, Module, Reference, Resource, ResourceBlock, ResourceText
from policysvc.inventory.values.from_plan import Targets, site_of, site_of_call
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.plan.expressions import is_constant, traversals, values_at
from policysvc.terraform.source.values import Unknown, ValueSet

_IDENTIFIERS = ("id", "arn", "qualified_arn", "self_link")
_REFERS_TO = re.compile(r"(?P<path>[\w.]+)>(?P<type>[\w*]+)")
_SHORTEST_UNIQUE_ID = 12
_UNIQUE_PREFIXES = (*IDENTIFIER_PREFIXES, "https://")


class FollowedArgument(NamedTuple):
    references: list[Reference]
    # What else it may refer to: these resources or, if None, any.
    possible: tuple[Resource, ...] | None = ()


class References:
    """Follows arguments to the resources that they refer to."""

    def __init__(self, resources: Sequence[Resource], resolver: Resolver, facts: CloudFacts) -> None:
        self._resources = resources
        self._resolver = resolver
        self._facts = facts
        self.blocks = resolver.from_plan.blocks

    def only_target(self, resource: Resource, path: str) -> Resource | None:
        followed = self.follow(resource, path)
        return followed.references[0].target if len(followed.references) == 1 and followed.possible == () else None

    def mentioned(self, resource: Resource, path: str) -> tuple[Resource, ...]:
        """Return all that the plan shows an argument to mention, whether or not its value is an identifier."""
        return self._planned_targets(resource, resource.block.arguments.get(path)).resources

    def passed_to(self, module: Module) -> tuple[Resource, ...]:
        """Return all that the plan shows a module's call to mention."""
        if module.parent is None:
            return ()
        call = module.call.call
        site = site_of_call(module)
        given = (each for each in (call.get("expressions") or {}).values() if not is_constant(each))
        return tuple(target for each in given for target in self._resolver.from_plan.targets(site, each).resources)

    def regions_reached(self, resource: Resource, path: str) -> set[str | None]:
        mentioned = self.mentioned(resource, path)
        followed = self.follow(resource, path).references
        return {target.region.value for target in mentioned} | {reference.region for reference in followed}

    def follow(self, resource: Resource, path: str, types: Collection[str] = ()) -> FollowedArgument:
        """Return what an argument refers to. The plan's known values win, then its exact references, then source.

        A known value may also be the name of one of `types`, if such names are global.
        """
        known = [value for value in values_at(resource.values, path) if type(value) is str and value]
        unknown = _has_unknown(resource.change.get("after_unknown"), path)
        references, names = [], []
        for value in known:
            named = (self._by_global_name.get((kind, value)) for kind in types)
            if target := self._by_identifier.get(value.lower()) or next(filter(None, named), None):
                references.append(_reference(path, target, "its value is that resource's identifier"))
            elif (outside := _outside(path, value)) and outside.region:
                references.append(outside)
            else:
                names.append(value)
        expressions = resource.block.arguments.get(path)
        may_be_dynamic = "." in path and not expressions
        if not (unknown or names) or not (expressions or may_be_dynamic):
            return FollowedArgument(references)
        if (
            may_be_dynamic
            and not values_at(resource.values, path.rpartition(".")[0])
            and resource.block.call.source is None
        ):
            return FollowedArgument(references)  # a block that the provider computes, for all that the plan shows

        targets, how = self._planned_targets(resource, expressions), "the plan lists the reference"
        if not targets.exact and resource.block.source:
            targets, how = self._source_targets(resource, path), f"it is set at {resource.block.source.location}"
        found = targets.resources
        if not unknown:
            # Only a resource that has the planned value can be the one it came from.
            found = tuple(target for target in found if any(_has_value(target, name) for name in names))
            targets = Targets(
                found, exact=targets.exact or (len(found) <= len(names) and not targets.opaque), opaque=False
            )
        if not targets.exact:
            return FollowedArgument(references, None if targets.opaque else found)
        return FollowedArgument(list(dict.fromkeys(references + [_reference(path, target, how) for target in found])))

    def ends(self, resource: Resource, path: str, wanted: Collection[str] = ()) -> list[Reference]:
        """Return what an argument means, with identifiers from outside the plan that show only an account."""
        found = [self.meant_by(each, wanted) for each in self.follow(resource, path, wanted).references]
        values = [value for value in values_at(resource.values, path) if type(value) is str]
        for value in values if len(found) < len(values) else ():
            outside = _outside(path, value)
            if outside and not outside.region and value.lower() not in self._by_identifier:
                found.append(outside)
        return found

    def meets(self, resource: Resource, condition: str) -> bool:
        return all(self._meets_clause(resource, clause) for clause in clauses_in(condition))

    def may_meet(self, resource: Resource, condition: str) -> bool:
        """Return whether a resource meets a condition, or would for some outcome of the apply."""
        return all(
            self._meets_clause(resource, each) or self._is_open(resource, each) for each in clauses_in(condition)
        )

    def _meets_clause(self, resource: Resource, clause: str) -> bool:
        if referring := _REFERS_TO.fullmatch(clause):
            return any(is_among(each, (referring["type"],)) for each in self.ends(resource, referring["path"]))
        if clause.startswith(WRITTEN):
            return clause.removeprefix(WRITTEN) in resource.block.expressions
        return holds(clause, resource.values, lambda path: self._is_pending(resource, path))

    def _is_open(self, resource: Resource, clause: str) -> bool:
        [path] = paths_in(clause)
        is_followed = _REFERS_TO.fullmatch(clause) and self.only_target(resource, path)
        return self._is_pending(resource, path) and not is_followed

    def is_unset(self, resource: Resource, path: str) -> bool:
        return not any(values_at(resource.values, path)) and not self._is_pending(resource, path)

    def is_wholly_followed(self, resource: Resource, path: str) -> bool:
        """Return whether every value under a path is accounted for by a reference."""
        followed, known = self.follow(resource, path), set(map(str, values_at(resource.values, path)))
        is_mixed = known and _has_unknown(resource.change.get("after_unknown"), path)
        return followed.possible == () and not is_mixed and len(known) <= len(followed.references)

    def is_bare(self, resource: Resource, path: str, attributes: Collection[str]) -> bool:
        """Return whether a value is no whole identifier or, until it is known, comes from one of these attributes."""
        if known := values_at(resource.values, path):
            return not any(map(parse_reference, known))
        return self.origin(resource, path).rpartition(".")[2] in attributes

    def origin(self, resource: Resource, path: str) -> str:
        """Return a text that two arguments share if their unknown values are the same."""
        value = self._resolver.resource_argument(resource, path).value
        written = traversals(resource.block.expressions.get(path))
        return (value.origin if isinstance(value, Unknown) else None) or f"{resource.module.address} {written}"

    def _is_pending(self, resource: Resource, path: str) -> bool:
        """Return whether a path is set to what the apply will settle, as opposed to left to the provider."""
        if not _has_unknown(resource.change.get("after_unknown"), path):
            return False
        if path in resource.block.arguments:
            return self._resolver.resource_argument(resource, path).value is not None
        head = path.partition(".")[0]
        has_block = head != path and (resource.values.get(head) or is_written(resource.block, head))
        return bool(has_block) and head not in resource.block.expressions

    def meant_by(self, reference: Reference, wanted: Collection[str] = ()) -> Reference:
        """Return the resource that is meant, where a reference leads to another one only to wait for it."""
        waited_for = reference.target
        path = self._facts.stands_for_attributes.get(waited_for.type) if waited_for else None
        name = reference.attribute.rpartition(".")[2]
        if waited_for and name in waited_for.block.expressions and not matches_any(waited_for.type, wanted):
            path = path or name  # as in `vpc_id = aws_subnet.a.vpc_id`
        target = self.only_target(waited_for, path) if waited_for and path else None
        return _reference(reference.attribute, target, reference.evidence) if target else reference

    def _planned_targets(self, resource: Resource, expressions: list[Any] | None) -> Targets:
        if not expressions:
            return Targets((), exact=False, opaque=True)
        site = site_of(resource)
        parts = [self._resolver.from_plan.targets(site, each) for each in expressions if not is_constant(each)]
        if len(parts) == 1:
            return parts[0]
        return Targets(
            tuple(target for part in parts for target in part.resources),
            all(part.exact for part in parts),
            any(part.opaque for part in parts),
        )

    def _source_targets(self, resource: Resource, path: str) -> Targets:
        assert resource.block.source
        values = self._resolver.from_source.values(resource.module, resource.block.source, resource.key, path).value
        leaves = list(_leaves(values))
        linked = [leaf.resource if isinstance(leaf, ResourceText | Computed) else None for leaf in leaves]
        opaque = any(isinstance(leaf, Unknown) and target is None for leaf, target in zip(leaves, linked, strict=True))
        if opaque and (planned := self._planned_targets(resource, resource.block.arguments.get(path))).resources:
            return planned
        return Targets(tuple(dict.fromkeys(filter(None, linked))), exact=not opaque, opaque=opaque)

    @cached_property
    def _by_global_name(self) -> dict[tuple[str, str], Resource | None]:
        index: dict[tuple[str, str], Resource | None] = {}
        for resource in self._resources:
            row = self._facts.name_of(resource.type)
            if row and row.scope == "global" and resource.managed and not resource.leaves_state:
                key = (resource.type, str(resource.values.get(row.attribute)))
                index[key] = None if key in index else resource
        return index

    @cached_property
    def _by_identifier(self) -> dict[str, Resource]:
        """Objects by identifiers that name just one. Many types repeat their parent's id: the shortest type wins."""
        index: dict[str, Resource] = {}
        existing = [resource for resource in self._resources if "id" in resource.values and not resource.leaves_state]
        for resource in sorted(existing, key=lambda resource: (not resource.managed, len(resource.type))):
            row = self._facts.name_of(resource.type)
            name = resource.values.get(row.attribute) if row and row.scope != "global" else None
            for attribute in _IDENTIFIERS:
                value = resource.values.get(attribute)
                is_own = attribute not in resource.block.expressions and value != name and _looks_unique(value)
                if is_own and not any(value == resource.values.get(given) for given in resource.block.expressions):
                    index.setdefault(str(value).lower(), resource)
        return index


def is_among(reference: Reference, patterns: Collection[str]) -> bool:
    """Return whether a reference's target has one of these types or, outside the plan, may have."""
    if reference.target:
        return matches_any(reference.target.type, patterns)
    prefix = reference.type_prefix
    return prefix is not None and any(each.startswith(prefix) or type_matches(prefix, each) for each in patterns)


def is_written(block: ResourceBlock, name: str) -> bool:
    """Return whether an argument is written, and not computed by the provider. Only source shows a dynamic block."""
    nested = block.source.blocks if name not in block.expressions and block.source else ()
    return name in block.expressions or any(each.kind == "dynamic" and name in each.labels for each in nested)


def _outside(path: str, value: str) -> Reference | None:
    found = parse_reference(value)
    if found is None:
        return None
    evidence = f"its value is {found.noun}" + (f" in {found.region}" if found.region else "")
    return Reference(path, None, found.region, evidence, found.type_prefix, found.account)


def _has_value(resource: Resource, text: str) -> bool:
    """Return whether a resource has this text as a value. A data source that finds many has their ids in a list."""
    values = resource.values.values()
    return text in values or (not resource.managed and any(type(each) is list and text in each for each in values))


def _looks_unique(value: Any) -> bool:
    """Return whether a value is an identifier, a URL or an id like vpc-0a1b2c3d, and not a name that regions share."""
    if type(value) is not str or len(value) < _SHORTEST_UNIQUE_ID:
        return False
    serial = value.rpartition("-")[2]
    is_serial = len(serial) >= 8 and not serial.strip("0123456789abcdef")
    return is_serial or value.startswith(_UNIQUE_PREFIXES)


def _reference(path: str, target: Resource, evidence: str) -> Reference:
    return Reference(path, target, target.region.value, evidence)


def _has_unknown(marks: Any, path: str) -> bool:
    first = marks.get(path.partition(".")[0]) if type(marks) is dict else marks
    if first is True or not first:
        return first is True
    level = [marks]
    for name in path.split("."):
        if True in level:
            return True
        children = [mark.get(name) for mark in level if type(mark) is dict]
        level = [leaf for child in children for leaf in (child if type(child) is list else (child,))]
    return True in level


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | ValueSet):
        for item in value:
            yield from _leaves(item)
    else:
        yield value
