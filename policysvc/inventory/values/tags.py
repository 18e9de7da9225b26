"""The tags or labels that a resource ends up with, its provider's defaults included."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from policysvc.inventory.clouds.base import Tagging
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.model import Provider, Resource
from policysvc.inventory.values.from_plan import marks_of
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.plan.address import steps
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.marks import has_mark, marks_at


class TagSet(NamedTuple):
    """The tags that are known, and whether there may be more."""

    values: Mapping[str, str | None]  # None where the key is known and its value is not
    complete: bool = True

    def under(self, other: "TagSet") -> "TagSet":
        """Lay other tags over these. A key that is not known may override any value."""
        kept = self.values if other.complete else dict.fromkeys(self.values)
        return TagSet({**kept, **other.values}, self.complete and other.complete)

    @property
    def is_known(self) -> bool:
        return self.complete and None not in self.values.values()


_EMPTY, _UNKNOWN = TagSet({}), TagSet({}, complete=False)


class Tags:
    """Works out the tags of each resource."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._defaults: dict[Provider, TagSet] = {}

    def of(self, resource: Resource) -> tuple[str, TagSet] | None:
        """Return the argument that sets a resource's tags, and the tags. None if the type takes none."""
        tagging = cloud_named(resource.cloud).tagging(resource)
        if tagging is None:
            return None
        found = own = self._own(resource, tagging)
        if tagging.effective:
            found = _planned(resource, tagging.effective)
            if not found.complete:
                found = self._provider_defaults(resource.provider, tagging).under(own)
            elif not own.is_known:
                found = found.under(own)
        # The merged attribute repeats a sensitive value without its mark.
        marks = marks_at(marks_of(resource), *steps(tagging.own))
        if marks is True:
            found = TagSet({key: None for key in found.values if key not in own.values}, complete=False)
        elif marks and isinstance(marks, dict):
            found = found.under(TagSet({key: None for key, mark in marks.items() if mark and key in found.values}))
        elif isinstance(marks, list) and any(marks):
            found = _UNKNOWN
        return tagging.own, found

    def why_unknown(self, resource: Resource) -> str:
        """Return why a tag of the resource, or its value, may not be known, and what would settle it."""
        tagging = cloud_named(resource.cloud).tagging(resource)
        assert tagging is not None
        if has_mark(marks_at(marks_of(resource), *steps(tagging.own))):
            return f"its {tagging.own} are sensitive; nonsensitive() around them would settle it"
        what, call = f"its {tagging.own} are", resource.module.call
        if self._own(resource, tagging).is_known:
            what, call = f"the default tags of {resource.provider.address} are", resource.provider.module.call
        step = "values that are known before the apply would settle it" if call.source else call.why_no_source
        return f"{what} not known until apply; {step}"

    def _own(self, resource: Resource, tagging: Tagging) -> TagSet:
        own = _planned(resource, tagging.own)
        if not own.complete and "." not in tagging.own:
            return self._own_in_source(resource, tagging.own) or own
        return own

    def _own_in_source(self, resource: Resource, argument: str) -> TagSet | None:
        """Read a resource's own tags from source. Most providers plan a whole map as unknown when one value is."""
        source = resource.block.source
        if argument not in resource.block.expressions or source is None:
            return None
        lifecycles = (block for block in source.blocks if block.kind == "lifecycle")
        if resource.action != "create" and any("ignore_changes" in block.attributes for block in lifecycles):
            return None  # an existing object's tags may then differ from what the source says
        found = self._resolver.marked_argument(resource, argument)
        return _evaluated(found.value) if found.value is not None and not found.inferred_from else None

    def _provider_defaults(self, provider: Provider, tagging: Tagging) -> TagSet:
        if provider not in self._defaults:
            self._defaults[provider] = _UNKNOWN if provider.candidates else self._find_defaults(provider, tagging)
        return self._defaults[provider]

    def _find_defaults(self, provider: Provider, tagging: Tagging) -> TagSet:
        """Return a provider's default tags. A new resource without its own shows them, wherever they come from."""
        for resource in provider.resources:
            other = cloud_named(resource.cloud).tagging(resource) if resource.action == "create" else None
            if other and other.effective and _planned(resource, other.own) == _EMPTY:
                shown = _planned(resource, other.effective)
                if shown.is_known and shown.values:
                    return shown
        found = self._resolver.marked_argument(provider, tagging.defaults)
        return _UNKNOWN if found.inferred_from else _evaluated(found.value)


def _planned(resource: Resource, attribute: str) -> TagSet:
    path = steps(attribute)
    value, marks = follow(resource.values, path), marks_at(resource.change.get("after_unknown"), *path)
    if marks is True:
        return _UNKNOWN
    if isinstance(value, list):
        return _from_blocks(value, marks)
    if not (value or marks):
        return _EMPTY
    unknown = {key: None for key, mark in marks.items() if mark} if isinstance(marks, dict) else {}
    known = {key: _text(each) for key, each in value.items() if each is not None} if isinstance(value, dict) else {}
    return TagSet(known | unknown)


def _from_blocks(blocks: list[Any], marks: Any) -> TagSet:
    values: dict[str, str | None] = {}
    complete = True
    for index, block in enumerate(blocks):
        if isinstance(key := follow(block, ("key",)), str):
            values[key] = None if marks_at(marks, index, "value") else _text(block.get("value") or "")
        else:
            complete = False
    return TagSet(values, complete)


def _evaluated(value: Any) -> TagSet:
    if value is None:
        return _EMPTY
    if not isinstance(value, dict):
        return _UNKNOWN
    return TagSet({key: _text(each) for key, each in value.items() if each is not None})


def _text(value: Any) -> str | None:
    """Return a tag's value as text, or None if it is unknown or sensitive."""
    if type(value) is str:
        return value
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int) else None
