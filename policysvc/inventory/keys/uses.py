"""The keys that each resource has before and after the apply: its name, its priority, the bucket whose policy it is."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from policysvc.inventory.clouds.conditions import holds, paths_in
from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.patterns import type_matches
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.grouping import grouped
from policysvc.inventory.keys.attributes import KeyAttributes, is_unknown_in, is_withheld
from policysvc.inventory.keys.model import LOCATING, UniqueKey
from policysvc.inventory.keys.outlines import Outline, in_doubt
from policysvc.inventory.keys.spellings import Spellings, folded, written_name
from policysvc.inventory.model import Computed, Resource
from policysvc.inventory.values.origins import Argument, Origins, is_template
from policysvc.inventory.values.references import References
from policysvc.inventory.values.resolver import Resolver
from policysvc.providers.keys import Key, KeyPart
from policysvc.redaction.marks import is_marked_at
from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.plan.model import Json

_TAKES_IDENTIFIER = ("_id", "arn", "_url", "_identifier")
_PLACEHOLDER = "(known after apply)"


class _Value(NamedTuple):
    """One attribute of a key."""

    text: str  # if it is not known, what stands for it
    shown: str
    is_known: bool = True
    is_sensitive: bool = False


_ABSENT = _Value("", "")


class KeyUse(NamedTuple):
    """A claim without its scope, which is costly and worked out only when it matters."""

    resource: Resource
    row: Key
    key: UniqueKey
    state: str  # as in a claim
    change: Json
    attributes: tuple[_Value, ...]

    @property
    def is_ending(self) -> bool:
        return self.state in ("destroyed", "forgotten")

    @property
    def values(self) -> Json:
        return self.change.get("before" if self.is_ending else "after") or {}

    @property
    def is_sensitive(self) -> bool:
        return any(value.is_sensitive for value in self.attributes)

    @property
    def shown(self) -> str:
        if len(self.attributes) == 1:
            return self.attributes[0].shown
        pairs = zip(self.row.parts, self.attributes, strict=True)
        return ", ".join(f"{part.path}={value.shown}" for part, value in pairs if value.shown) or self.row.what


class Keys:
    def __init__(
        self,
        resources: Sequence[Resource],
        resolver: Resolver,
        origins: Origins,
        references: References,
        spellings: Spellings,
        facts: CloudFacts,
    ) -> None:
        self.attributes = KeyAttributes(resolver, facts)
        self._spellings = spellings
        self._resolver = resolver
        self._origins = origins
        self._references = references
        self._facts = facts
        self.uses: dict[Resource, list[KeyUse]] = defaultdict(list)
        self._counts: Counter[UniqueKey] = Counter()
        # Names go first, since another key may hold the name of its parent.
        for are_names in (True, False):
            for resource in resources:
                for row in facts.identity(resource.type).keys:
                    if row.is_name is are_names and (uses := self._uses(resource, row)):
                        self.uses[resource] += uses
                        for use in uses:
                            self._counts[use.key] += 1

    def name(self, resource: Resource) -> str | None:
        row = self._facts.name_of(resource.type)
        change = self.attributes.usual_change(resource, resource.change)
        values = (
            resource.values if change is resource.change else change["before" if resource.leaves_state else "after"]
        )
        name = next(iter(values_at(values, row.attribute if row else "name")), None)
        return name if type(name) is str else None

    def is_sensitive(self, resource: Resource) -> bool:
        """Whether its name is, or was."""
        row = self._facts.name_of(resource.type)
        path, change = row.attribute if row else "name", resource.change
        return is_marked_at(change.get("after_sensitive"), path) or is_marked_at(change.get("before_sensitive"), path)

    def is_shared(self, resource: Resource, *, is_name: bool) -> bool:
        """Whether its name, or one of its other keys, is in the plan twice, in any scope."""
        return any(self._counts[use.key] > 1 for use in self.uses.get(resource, ()) if use.row.is_name is is_name)

    def shares_name(self, resource: Resource) -> bool:
        """Whether another resource has its name. Here its own former self does not count."""
        keys = [use.key for use in self.uses.get(resource, ()) if use.row.is_name]
        return bool(keys) and self._counts[keys[0]] > keys.count(keys[0])

    @cached_property
    def unknown(self) -> list[Resource]:
        """Those whose name the apply will settle, and could be anything. A name that the cloud makes up is not."""
        pending = [
            use
            for uses in self.uses.values()
            for use in uses
            if use.row.is_name and not use.key.is_known and self._is_chosen(use.resource, use.row.attribute)
        ]
        makers = {use.resource: self._makers(use) for use in pending}
        # Without source, two blocks that take their names from one resource may or may not take the same.
        blocks = defaultdict(set)
        for use in (use for use in pending if not use.resource.block.source):
            blocks[use.row.namespace, makers[use.resource]].add(use.resource.block)
        unnamed = set(makers)
        return [
            use.resource
            for use in pending
            if not (found := makers[use.resource]) or found & unnamed or len(blocks[use.row.namespace, found]) > 1
        ]

    @cached_property
    def may_clash(self) -> list[Resource]:
        """Those of `unknown` whose name may turn out to be another resource's."""
        unknown = set(self.unknown)
        names = [use for uses in self.uses.values() for use in uses if use.row.is_name and not use.is_ending]
        found: list[Resource] = []
        for rivals in grouped((use.row.namespace, use) for use in names).values() if unknown else ():
            if len(rivals) > 1 and any(use.resource in unknown for use in rivals):
                # A name that the cloud makes up is nobody's rival.
                chosen = [use for use in rivals if use.key.is_known or self._is_chosen(use.resource, use.row.attribute)]
                by_key = grouped((use.key, use) for use in chosen)
                holders = {self._outline(uses[0]): uses for uses in by_key.values()}
                found += [use.resource for outline in in_doubt(list(holders)) for use in holders[outline]]
        return [resource for resource in dict.fromkeys(found) if resource in unknown]

    @cached_property
    def new_names(self) -> set[tuple[str, str]]:
        """The cloud and the origin of each unknown name that the apply gives to a new object."""
        return {
            (resource.cloud, use.key.text)
            for resource, uses in self.uses.items()
            for use in uses
            if use.row.is_name and not use.key.is_known and use.state == "created"
            if not self._facts.adopts_existing(resource.type)
        }

    def _outline(self, use: KeyUse) -> Outline:
        if use.key.is_known:
            return Outline(use.shown.lower())
        pieces = self._origins.pieces(Argument(use.resource, use.row.attribute))
        return Outline.of(self._name_as_id(piece) or piece for piece in pieces)

    def _name_as_id(self, piece: object) -> str | None:
        """The name of an object whose id it is, where a type is imported by its name, as a bucket is."""
        target = piece.resource if isinstance(piece, Computed) and (piece.origin or "").endswith(".id") else None
        identity = self._facts.identity(target.type) if target else None
        if target and identity and identity.name and identity.import_id == f"{{{identity.name.attribute}}}":
            return self.name(target) if target.cloud == "aws" else None
        return None

    def _is_chosen(self, resource: Resource, attribute: str) -> bool:
        is_generated = resource.values.get(f"{attribute}_prefix") or resource.values.get("name_prefix")
        argument = self._resolver.resource_argument(resource, self.attributes.written_as(resource, attribute))
        return not is_generated and (argument.value is not None or is_withheld(resource, attribute))

    def _makers(self, use: KeyUse) -> frozenset[Resource]:
        """The objects from which the name is taken, if all are in its own cloud."""
        value = self._resolver.resource_argument(use.resource, use.row.attribute).value
        found = self._references.mentioned(use.resource, use.row.attribute)
        if use.resource.block.source:
            found = (value.resource,) if isinstance(value, Computed) and value.resource else ()
        is_own = all(each.managed and each.cloud == use.resource.cloud for each in found)
        return frozenset(found if is_own else ())

    def _uses(self, resource: Resource, row: Key) -> list[KeyUse]:
        """The keys that stay or come are first, and those that end follow."""
        change, *deposed = (
            self.attributes.usual_change(resource, each) for each in (resource.change, *resource.deposed)
        )
        coming = {} if resource.leaves_state else dict(self._keys(resource, row, change, "after"))
        if resource.action == "create" and not deposed and change.get("before") is None:  # by far the commonest case
            return [KeyUse(resource, row, key, _live_state(resource, False), change, coming[key]) for key in coming]
        former = coming if resource.action == "no-op" else dict(self._keys(resource, row, change, "before"))
        uses = [KeyUse(resource, row, key, _live_state(resource, key in former), change, coming[key]) for key in coming]
        for each in (change, *deposed):
            actions = each["actions"]
            state = "forgotten" if "forget" in actions else "destroyed"
            keys = former if each is change else dict(self._keys(resource, row, each, "before"))
            ending = keys if "forget" in actions or "delete" in actions else [key for key in keys if key not in coming]
            uses += [KeyUse(resource, row, key, state, each, keys[key]) for key in ending]
        return uses

    def _keys(
        self, resource: Resource, row: Key, change: Json, side: str
    ) -> Iterator[tuple[UniqueKey, tuple[_Value, ...]]]:
        values = change.get(side)
        is_open = row.when and side == "after" and any(_is_pending(resource, path) for path in paths_in(row.when))
        if values is None or is_open or (row.when and not holds(row.when, values)):
            return
        for combination in product(*(self._values(resource, row, part, change, side) for part in row.parts)):
            texts = [value.text if value.is_known else [value.text] for value in combination]
            text = combination[0].text if row.is_name else json.dumps(texts)
            yield UniqueKey(row.namespace_for(values), text, all(value.is_known for value in combination)), combination

    def _values(self, resource: Resource, row: Key, part: KeyPart, change: Json, side: str) -> list[_Value]:
        """One for each member of a list. With none, the resource has no such key."""
        values: Json = change[side]
        if row.is_name:
            name = self._spellings.usual(resource, row, values)
            found = [(name, written_name(row, values) or "")] if name else []
        else:
            texts = (_text(value) for value in values_at(values, part.path) if value != "" and value is not False)
            found = [(folded(row, text), text) for text in texts]
        if found:
            is_sensitive = is_marked_at(change.get(f"{side}_sensitive"), part.path)
            return [_Value(text, shown, is_sensitive=is_sensitive) for text, shown in found]
        if side == "after" and (is_unknown_in(change, part.path) or is_withheld(resource, part.path)):
            return [self._unknown_value(Argument(resource, part.path), row, part)]
        return [_left_to_provider(resource, part)] if part.is_optional else []

    def _unknown_value(self, argument: Argument, row: Key, part: KeyPart) -> _Value:
        argument = self._origins.first_given(argument, needs_source=not part.target)
        if part.is_optional and not _is_pending(*argument):
            return _left_to_provider(argument.resource, part)
        value = self._resolver.resource_argument(*argument).value if part.target else None
        is_whole = part.target and not is_template(value)
        target = self._references.only_target(*argument) if is_whole else None
        if target is None or not target.managed or not type_matches(target.type, part.target):
            return _Value(self._origins.of(argument), _PLACEHOLDER, is_known=False)
        name = self.name(target) if self._is_given_by_name(target, part) else None
        if name is None:
            return _Value(target.address, target.address, is_known=False)
        return _Value(folded(row, name), name, is_sensitive=self.is_sensitive(target))

    def _is_given_by_name(self, target: Resource, part: KeyPart) -> bool:
        """Whether the value will be the target's name, as a bucket's id is."""
        row = self._facts.name_of(target.type)
        if row is None or part.path.endswith(_TAKES_IDENTIFIER) or self.shares_name(target):
            return False
        return row.scope == "global" or cloud_named(target.cloud).parents_are_regional


def _live_state(resource: Resource, had_key: bool) -> str:
    if resource.change.get("importing") and resource.action != "replace":
        return "imported"
    return "kept" if had_key and resource.action not in ("create", "replace") else "created"


def _left_to_provider(resource: Resource, part: KeyPart) -> _Value:
    return _Value(resource.provider.address, "", is_known=False) if part.path in LOCATING else _ABSENT


def is_unknown(resource: Resource, path: str) -> bool:
    return is_unknown_in(resource.change, path) or is_withheld(resource, path)


def _is_pending(resource: Resource, path: str) -> bool:
    """An argument that is not written is left to the provider. A nested one may be in a dynamic block."""
    head = path.partition(".")[0]
    may_be_dynamic = head != path and head not in resource.block.expressions
    is_written = path in resource.block.arguments or head in resource.block.arguments
    return is_unknown(resource, path) and (is_written or may_be_dynamic or not resource.block.configured)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
