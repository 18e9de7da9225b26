"""The known parts of the values that a configuration sets and its plan does not know."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.model import Resource
from policysvc.inventory.values.from_plan import site_of
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.plan.address import within
from policysvc.terraform.plan.expressions import follow, is_constant, traversals
from policysvc.terraform.plan.unknowns import unknown_paths

_MADE_FROM = "a value made from "


@dataclass(frozen=True)
class Hole:
    """A value that the configuration sets and the plan does not know."""

    reason: str  # a clause for a message, which quotes no value
    origin: str = ""  # what it waits for: `aws_s3_bucket.logs.arn`, `a value made from aws_eip.office.public_ip`

    @property
    def is_reference(self) -> bool:
        """Whether it is the whole of what `origin` names, and so equals every other hole with that origin."""
        return bool(self.origin) and not self.origin.startswith(_MADE_FROM)


@dataclass(frozen=True)
class PartialText:
    """Text of which some parts are known."""

    parts: tuple[str | Hole, ...]


def has_holes(tree: Any) -> bool:
    if isinstance(tree, dict | list):
        return any(map(has_holes, tree.values() if isinstance(tree, dict) else tree))
    return isinstance(tree, Hole | PartialText)


class KnownParts:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    def of(self, resource: Resource, attributes: Collection[str] | None = None) -> dict[str, Any]:
        """Each top-level attribute with a hole in it, as a JSON-like tree. What the provider computes is no hole."""
        marks = resource.change.get("after_unknown")
        if not isinstance(marks, dict) or resource.leaves_state:
            return {}
        found = {}
        for name, mark in marks.items():
            if (attributes is None or name in attributes) and mark and unknown_paths(mark):
                tree = self._attribute(resource, name, mark)
                if has_holes(tree):
                    found[name] = tree
        return found

    def _attribute(self, resource: Resource, name: str, mark: Any) -> Any:
        tagging = cloud_named(resource.cloud).tagging(resource)
        if tagging and name == tagging.effective and self.of(resource, [tagging.own]):
            return self._tree(resource, resource.values.get(name), mark, [resource.block.expressions.get(tagging.own)])
        expression = resource.block.expressions.get(name)
        if expression is None and mark is True:
            source = resource.block.source
            if source is None or not any(each.kind == "dynamic" and each.labels == (name,) for each in source.blocks):
                return None
        return self._tree(resource, resource.values.get(name), mark, [expression or {}])

    def _tree(self, resource: Resource, value: Any, mark: Any, expressions: list[Any]) -> Any:
        bodies = [body for each in expressions for body in (each if isinstance(each, list) else [each])]
        if mark is True:
            return next(filter(None, (self._hole(resource, body) for body in bodies if body is not None)), None)
        if isinstance(value, list) and isinstance(mark, list):
            return [self._tree(resource, item, follow(mark, (at,)), bodies) for at, item in enumerate(value)]
        if isinstance(value, dict) and isinstance(mark, dict):
            members = {
                key: self._tree(resource, value.get(key), mark.get(key), [_member(body, key) for body in bodies])
                for key in value | mark
            }
            return {key: member for key, member in members.items() if key in value or member is not None}
        return value

    def _hole(self, resource: Resource, expression: Any) -> Hole | None:
        if is_constant(expression):
            return None
        written = traversals(expression)
        if len(written) == 1 and self._resolver.from_plan.value(site_of(resource), expression).value is None:
            return None
        names = ", ".join(within(resource.module.address, ".".join(map(str, each))) for each in written[:3])
        return Hole("it is not known until apply", names and _MADE_FROM + names)


def _member(body: Any, key: str) -> Any:
    """A block has an expression for each argument. Any other expression covers all of its value."""
    return body if not body or "references" in body or "constant_value" in body else body.get(key)
