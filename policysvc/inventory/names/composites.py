"""The unique keys other than names: priorities, permissions, members of lists, and settings that have one owner."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from policysvc.inventory.clouds.conditions import holds, paths_in
from policysvc.inventory.clouds.facts import CloudFacts, KeyPart, KeyRow, NameScope, type_matches
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.model import Resource
from policysvc.inventory.names.keys import Keys, KeyUse, live_state, origin_of
from policysvc.inventory.names.model import UniqueKey
from policysvc.inventory.references.following import References
from policysvc.inventory.values.resolver import Resolver
from policysvc.redaction.marks import marked_values
from policysvc.terraform.plan.expressions import follow, values_at
from policysvc.terraform.plan.model import Json

_TAKES_IDENTIFIER = ("_id", "arn", "_url", "_identifier")
_LOCATING = ("location", "region", "zone")


class _Value(NamedTuple):
    text: str  # if it is not known, what stands for it
    shown: str
    is_known: bool = True
    is_sensitive: bool = False


_ABSENT = _Value("", "")


class Composite(NamedTuple):
    use: KeyUse
    row: KeyRow
    shown: str
    is_sensitive: bool
    is_retaken: bool  # the object is replaced by one with the same key


class Composites:
    """A key holds its parent, so that the ledger need not read every bucket's policy to compare one."""

    def __init__(
        self, resources: Sequence[Resource], names: Keys, resolver: Resolver, references: References, facts: CloudFacts
    ) -> None:
        self._names = names
        self._resolver = resolver
        self._references = references
        self._facts = facts
        self._found: dict[Resource, list[Composite]] = {}
        self.owners = [resource for resource in resources if resource.managed and resource.type in facts.unique_keys]

    def of(self, resource: Resource) -> list[Composite]:
        if resource not in self._found:
            rows = self._facts.unique_keys.get(resource.type, ()) if resource.managed else ()
            self._found[resource] = [each for row in rows for each in self._composites(resource, row)]
        return self._found[resource]

    @cached_property
    def sharing(self) -> list[Resource]:
        """Those with a key that another has too, in any account or region."""
        counts = Counter(each.use.key for resource in self.owners for each in self.of(resource))
        return [resource for resource in self.owners if any(counts[each.use.key] > 1 for each in self.of(resource))]

    def _composites(self, resource: Resource, row: KeyRow) -> Iterator[Composite]:
        scope = NameScope("", row.scope, (), row.case, row.namespace, row.on_duplicate)
        former = dict(self._keys(resource, row, "before"))
        coming = {} if resource.leaves_state else dict(self._keys(resource, row, "after"))
        ending = "forgotten" if resource.action == "forget" else "destroyed"
        for key, values in (former | coming).items():
            state = live_state(resource, had_key=key in former) if key in coming else ending
            use = KeyUse(resource, scope, key, state, resource.change)
            is_sensitive = any(value.is_sensitive for value in values)
            is_retaken = key in former and row.scope == "global"
            yield Composite(use, row, _shown(row, values), is_sensitive, is_retaken)

    def _keys(self, resource: Resource, row: KeyRow, side: str) -> Iterator[tuple[UniqueKey, tuple[_Value, ...]]]:
        values = resource.change.get(side)
        is_open = side == "after" and any(self._is_pending(resource, path) for path in paths_in(row.when))
        if values is None or is_open or not holds(row.when, values):
            return
        for combination in product(*(self._values(resource, row, part, side) for part in row.parts)):
            text = json.dumps([value.text if value.is_known else [value.text] for value in combination])
            yield UniqueKey(row.namespace, text, all(value.is_known for value in combination)), combination

    def _values(self, resource: Resource, row: KeyRow, part: KeyPart, side: str) -> list[_Value]:
        """One for each member of a list. With none, the resource has no key, or none that can be compared."""
        marks = resource.change.get(f"{side}_sensitive")
        head = part.path.partition(".")[0]
        values: Json = resource.change[side]
        is_sensitive = marks is True or bool(marks and marked_values(values.get(head), follow(marks, (head,))))
        found = [_text(value) for value in values_at(values, part.path) if value != "" and value is not False]
        if found:
            return [_Value(_folded(row, text), text, is_sensitive=is_sensitive) for text in found]
        if side == "after" and self._is_pending(resource, part.path):
            return self._pending(resource, row, part)
        if part.is_optional and part.path in _LOCATING:
            return [_Value(resource.provider.address, "", is_known=False)]
        return [_ABSENT] if part.is_optional else []

    def _is_pending(self, resource: Resource, path: str) -> bool:
        marks = resource.change.get("after_unknown")
        head = path.partition(".")[0]
        if not resource.is_unknown(head) and True not in values_at(marks, path):
            return False
        # An argument that is not written is left to the provider. A nested one may be in a dynamic block.
        return head != path or head in resource.block.expressions or not resource.block.configured

    def _pending(self, resource: Resource, row: KeyRow, part: KeyPart) -> list[_Value]:
        target = self._references.only_target(resource, part.path) if part.target else None
        if target is None or not target.managed or not type_matches(target.type, part.target):
            origin = origin_of(self._resolver, resource, part.path)
            return [_Value(origin, "(known after apply)", is_known=False)] if origin else []
        name = self._names.name(target) if self._is_given_by_name(target, part) else None
        if name is None:
            return [_Value(target.address, target.address, is_known=False)]
        return [_Value(_folded(row, name), name, is_sensitive=self._names.is_sensitive(target))]

    def _is_given_by_name(self, target: Resource, part: KeyPart) -> bool:
        """Whether the value will be the target's name, as a bucket's id is."""
        row = self._facts.name_scopes.get(target.type)
        if row is None or part.path.endswith(_TAKES_IDENTIFIER) or self._names.shares_name(target):
            return False
        return row.scope == "global" or cloud_named(target.cloud).parents_are_regional


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _folded(row: KeyRow, text: str) -> str:
    return text.lower().removesuffix(".") if row.case == "insensitive" else text


def _shown(row: KeyRow, values: Sequence[_Value]) -> str:
    if len(values) == 1:
        return values[0].shown
    pairs = (f"{part.path}={value.shown}" for part, value in zip(row.parts, values, strict=True) if value.shown)
    return ", ".join(pairs) or row.what
