"""The attributes of a key as its provider reads them: with their defaults, and without what makes no difference."""

from copy import copy
from typing import Any

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.keys.model import Part, PartKind
from policysvc.inventory.model import Resource
from policysvc.inventory.targets.settings import comparable
from policysvc.inventory.values.resolver import Resolver
from policysvc.providers.declaration import AttributeRule, usual_form
from policysvc.redaction.marks import is_marked_at
from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.plan.model import Json


class KeyAttributes:
    def __init__(self, resolver: Resolver, facts: CloudFacts) -> None:
        self._resolver = resolver
        self._rules = facts.declarations.attribute_rules

    def usual_change(self, resource: Resource, change: Json) -> Json:
        """A copy in which each attribute that has a rule has its usual form."""
        for path, rule in self._rules(resource.type).items():
            for side in ("before", "after"):
                if change.get(side) is not None:
                    change = self._with_usual(resource, change, side, path, rule)
        return change

    def usual_text(self, resource: Resource, path: str, text: str) -> str:
        rule = self._rules(resource.type).get(path)
        return usual_form(rule, text) if rule else text

    def written_as(self, resource: Resource, path: str) -> str:
        """The argument that gives an attribute: itself, the object that holds it, or the text that it is read from."""
        rule, head = self._rules(resource.type).get(path), path.partition(".")[0]
        return (rule and rule.read_from) or (head if head in resource.block.arguments else path)

    def from_provider(self, resource: Resource, values: Json, path: str) -> Part | None:
        """What the provider's block gives for an attribute that is not set, if it gives one."""
        rule, provider = self._rules(resource.type).get(path), resource.provider
        if rule is None or not rule.default_argument or values_at(values, path) or self._is_given(resource, path):
            return None
        found = self._resolver.provider_argument(provider, rule.default_argument)
        if found.value is None and not provider.candidates:
            return Part(rule.default or "")
        is_shown = (provider, rule.default_argument) not in self._resolver.sensitive_arguments
        if isinstance(found.value, str) and is_shown and comparable(found, rule.default_argument):
            return Part(usual_form(rule, found.value))
        return Part(f"{rule.default_argument} of {provider.address}[{provider.key}]", PartKind.UNKNOWN)

    def _with_usual(self, resource: Resource, change: Json, side: str, path: str, rule: AttributeRule) -> Json:
        for origin in filter(None, (rule.overridden_by, path, rule.default_attribute)):
            value = next(iter(values_at(change[side], origin)), None)
            if isinstance(value, str) and value:
                is_sensitive = origin != path and is_marked_at(change.get(f"{side}_sensitive"), origin)
                change = _with(change, f"{side}_sensitive.{path}", True) if is_sensitive else change
                return _settled(change, side, path, usual_form(rule, value))
            if side == "after" and is_unknown_in(change, origin) and self._is_given(resource, origin):
                return (
                    _with(_with(change, f"after.{path}", None), f"after_unknown.{path}", True)
                    if origin != path
                    else change
                )
        return change if rule.default is None or rule.default_argument else _settled(change, side, path, rule.default)

    def _is_given(self, resource: Resource, path: str) -> bool:
        """Whether an unknown attribute waits for what is written, and is not just left to the provider."""
        rule, block = self._rules(resource.type).get(path), resource.block
        if rule and rule.read_from:
            return resource.is_unknown(rule.read_from)
        may_be_dynamic = "." in path and path.partition(".")[0] not in block.expressions
        argument = self._resolver.resource_argument(resource, self.written_as(resource, path))
        return argument.value is not None or may_be_dynamic or not block.configured


def is_unknown_in(change: Json, path: str) -> bool:
    """Whether the apply will settle an attribute, or the whole object that holds it."""
    return is_marked_at(change.get("after_unknown"), path)


def is_withheld(resource: Resource, path: str) -> bool:
    """Whether a sensitive argument is written and yet null, as it is in a sanitized plan."""
    marks, block = resource.change.get("after_sensitive"), resource.block
    is_written = path in block.arguments or path.partition(".")[0] in block.arguments
    return is_written and not values_at(resource.values, path) and is_marked_at(marks, path)


def _settled(change: Json, side: str, path: str, text: str) -> Json:
    if side == "after" and is_unknown_in(change, path):
        change = _with(change, f"after_unknown.{path}", False)
    return change if values_at(change[side], path) == [text] else _with(change, f"{side}.{path}", text)


def _with(tree: Any, path: str, value: Any) -> Any:
    """A copy with the value at a dotted path. A list on the way is a nested block, of which there is one."""
    if isinstance(tree, list):
        return [_with(item, path, value) for item in tree]
    name, _, rest = path.partition(".")
    tree = copy(tree) if isinstance(tree, dict) else {}
    tree[name] = _with(tree.get(name), rest, value) if rest else value
    return tree
