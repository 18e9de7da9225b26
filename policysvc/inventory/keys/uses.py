"""The keys that each resource has before and after the apply: its name, its priority, the bucket whose policy it is."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.patterns import holds, paths_in, type_matches
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.keys.model import PartKind, ScopePart, UniqueKey
from policysvc.inventory.keys.unknown_names import Argument, Origins, PartialName, in_doubt, is_template
from policysvc.inventory.model import Computed, Resource, grouped
from policysvc.inventory.targets.settings import comparable
from policysvc.inventory.values.references import References
from policysvc.inventory.values.resolver import Resolver
from policysvc.providers.declaration import AttributeRule, usual_form
from policysvc.providers.keys import LOCATING, KeyDefinition, KeyPart
from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.plan.marks import is_marked_at
from policysvc.terraform.plan.model import Json

_TAKES_IDENTIFIER = ("_id", "arn", "_url", "_identifier")
_PLACEHOLDER = "(known after apply)"


class KeyAttributes:
    """Reads the attributes of a key as its provider does: with their defaults, and without what makes no difference."""

    def __init__(self, resolver: Resolver, facts: CloudFacts) -> None:
        self._resolver = resolver
        self._rules = facts.declarations.attribute_rules

    def usual_change(self, resource: Resource, change: Json) -> Json:
        """Return a copy in which each attribute that has a rule has its usual form."""
        for path, rule in self._rules(resource.type).items():
            for side in ("before", "after"):
                if change.get(side) is not None:
                    change = self._with_usual(resource, change, side, path, rule)
        return change

    def usual_text(self, resource: Resource, path: str, text: str) -> str:
        rule = self._rules(resource.type).get(path)
        return usual_form(rule, text) if rule else text

    def written_as(self, resource: Resource, path: str) -> str:
        """Return the argument that gives an attribute: itself, the object that holds it, or a text it is read from."""
        rule, head = self._rules(resource.type).get(path), path.partition(".")[0]
        return (rule and rule.read_from) or (head if head in resource.block.arguments else path)

    def from_provider(self, resource: Resource, values: Json, path: str) -> ScopePart | None:
        """Return what the provider's block gives for an attribute that is not set, if it gives one."""
        rule, provider = self._rules(resource.type).get(path), resource.provider
        if rule is None or not rule.default_argument or values_at(values, path) or self._is_given(resource, path):
            return None
        found = self._resolver.provider_argument(provider, rule.default_argument)
        if found.value is None and not provider.candidates:
            return ScopePart(rule.default or "")
        is_shown = (provider, rule.default_argument) not in self._resolver.sensitive_arguments
        if isinstance(found.value, str) and is_shown and comparable(found, rule.default_argument):
            return ScopePart(usual_form(rule, found.value))
        return ScopePart(f"{rule.default_argument} of {provider.address}[{provider.key}]", PartKind.UNKNOWN)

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
        """Return whether an unknown attribute waits for what is written, and is not just left to the provider."""
        rule, block = self._rules(resource.type).get(path), resource.block
        if rule and rule.read_from:
            return resource.is_unknown(rule.read_from)
        may_be_dynamic = "." in path and path.partition(".")[0] not in block.expressions
        argument = self._resolver.resource_argument(resource, self.written_as(resource, path))
        return argument.value is not None or may_be_dynamic or not block.configured


def is_unknown_in(change: Json, path: str) -> bool:
    """Return whether the apply will settle an attribute, or the whole object that holds it."""
    return is_marked_at(change.get("after_unknown"), path)


def is_withheld(resource: Resource, path: str) -> bool:
    """Return whether a sensitive argument is written and yet null, as it is in a sanitized plan."""
    marks, block = resource.change.get("after_sensitive"), resource.block
    is_written = path in block.arguments or path.partition(".")[0] in block.arguments
    return is_written and not values_at(resource.values, path) and is_marked_at(marks, path)


def _settled(change: Json, side: str, path: str, text: str) -> Json:
    if side == "after" and is_unknown_in(change, path):
        change = _with(change, f"after_unknown.{path}", False)
    return change if values_at(change[side], path) == [text] else _with(change, f"{side}.{path}", text)


def _with(tree: Any, path: str, value: Any) -> Any:
    """Return a copy with the value at a dotted path. A list on the way is a nested block, of which there is one."""
    if isinstance(tree, list):
        return [_with(item, path, value) for item in tree]
    name, _, rest = path.partition(".")
    tree = copy(tree) if isinstance(tree, dict) else {}
    tree[name] = _with(tree.get(name), rest, value) if rest else value
    return tree


class NameSpellings:
    """The ways to write one name: in any letter case where that is ignored, and a DNS name with or without its zone."""

    def __init__(self, resources: Sequence[Resource], references: References, facts: CloudFacts) -> None:
        self._resources = resources
        self._references = references
        self._facts = facts

    def usual(self, resource: Resource, row: KeyDefinition, values: Json) -> str:
        """Return the one spelling by which a plan's names are compared. It is empty if there is no name."""
        name = _written_name(row, values)
        if name is None:
            return ""
        name, zone = folded(row, name), self._zone(resource, values)
        return name if not zone or name.endswith(zone) else f"{name}.{zone}".removeprefix(".")

    def every(self, resource: Resource, row: KeyDefinition, values: Json) -> tuple[str, ...]:
        """Return the spellings that another workspace may have. The ledger stores the first, which needs no zone."""
        written, usual = _written_name(row, values) or "", self.usual(resource, row, values)
        zone = self._zone(resource, values)
        short = usual.removesuffix(f".{zone}") if zone else usual
        return tuple(dict.fromkeys(filter(None, (folded(row, written), usual, short, written))))

    def _zone(self, resource: Resource, values: Json) -> str | None:
        attribute = self._facts.dns_zone_attributes.get(resource.type)
        if attribute is None:
            return None
        if isinstance(identifier := values.get(attribute), str):
            return self._zones.get(identifier)
        zone = self._references.only_target(resource, attribute)
        return self._domain(zone) if zone else None

    def _domain(self, zone: Resource) -> str | None:
        name = zone.values.get(self._facts.dns_domain_attributes.get(zone.type, ""))
        return name.lower().removesuffix(".") if isinstance(name, str) else None

    @cached_property
    def _zones(self) -> dict[str | None, str]:
        return {zone.values.get("id"): domain for zone in self._resources if (domain := self._domain(zone))}


def _written_name(row: KeyDefinition, values: Json) -> str | None:
    names = values_at(values, row.attribute)
    return str(names[0]) if names and type(names[0]) in (str, int, float) else None


def folded(row: KeyDefinition, name: str) -> str:
    return name.lower().removesuffix(".") if row.case == "insensitive" else name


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
    row: KeyDefinition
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


class UniqueKeys:
    """Lists the uses of every key in a plan."""

    def __init__(
        self,
        resources: Sequence[Resource],
        resolver: Resolver,
        origins: Origins,
        references: References,
        spellings: NameSpellings,
        facts: CloudFacts,
    ) -> None:
        self.attributes = KeyAttributes(resolver, facts)
        self._spellings = spellings
        self._resolver = resolver
        self._origins = origins
        self._references = references
        self._facts = facts
        self.name = cache(self._find_name)
        self.uses: dict[Resource, list[KeyUse]] = defaultdict(list)
        self._counts: dict[UniqueKey, int] = defaultdict(int)
        types = {resource.type for resource in resources}
        # Names go first, since another key may hold the name of its parent.
        for are_names in (True, False):
            rows = {kind: [row for row in facts.identity(kind).keys if row.is_name is are_names] for kind in types}
            for resource in resources:
                for row in rows[resource.type]:
                    if uses := self._uses(resource, row):
                        self.uses[resource] += uses
                        for use in uses:
                            self._counts[use.key] += 1

    def _find_name(self, resource: Resource) -> str | None:
        row = self._facts.name_of(resource.type)
        change = self.attributes.usual_change(resource, resource.change)
        values = (
            resource.values if change is resource.change else change["before" if resource.leaves_state else "after"]
        )
        names = values_at(values, row.attribute if row else "name")
        return names[0] if names and type(names[0]) is str else None

    def is_sensitive(self, resource: Resource) -> bool:
        """Return whether a resource's name is or was sensitive."""
        row = self._facts.name_of(resource.type)
        path, change = row.attribute if row else "name", resource.change
        return is_marked_at(change.get("after_sensitive"), path) or is_marked_at(change.get("before_sensitive"), path)

    @cached_property
    def with_namesake(self) -> set[Resource]:
        """The resources whose name is in the plan twice, in any scope."""
        return {use.resource for use in self._repeated if use.row.is_name}

    @cached_property
    def with_shared_key(self) -> set[Resource]:
        """The resources with another key than a name that is in the plan twice, in any scope."""
        return {use.resource for use in self._repeated if not use.row.is_name}

    @cached_property
    def _repeated(self) -> list[KeyUse]:
        return [use for uses in self.uses.values() for use in uses if self._counts[use.key] > 1]

    def shares_name(self, resource: Resource) -> bool:
        """Return whether another resource has its name. Here its own former self does not count."""
        keys = [use.key for use in self.uses.get(resource, ()) if use.row.is_name]
        return bool(keys) and self._counts[keys[0]] > keys.count(keys[0])

    @cached_property
    def unknown(self) -> list[Resource]:
        """The resources whose name the apply will settle and could be anything, unless the cloud makes it up."""
        pending = [
            use
            for uses in self.uses.values()
            for use in uses
            if not use.key.is_known and use.row.is_name and self._is_chosen(use.resource, use.row.attribute)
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
        """The resources in `unknown` whose name may turn out to be another's."""
        unknown = set(self.unknown)
        names = (use for uses in self.uses.values() for use in uses if use.row.is_name and not use.is_ending)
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

    def _outline(self, use: KeyUse) -> PartialName:
        if use.key.is_known:
            return PartialName(use.shown.lower())
        pieces = self._origins.pieces(Argument(use.resource, use.row.attribute))
        return PartialName.of(self._name_as_id(piece) or piece for piece in pieces)

    def _name_as_id(self, piece: object) -> str | None:
        """Return an object's name in place of its id, where its type is imported by name, as a bucket is."""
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
        """Return the objects from which the name is taken, if all are in its own cloud."""
        value = self._resolver.resource_argument(use.resource, use.row.attribute).value
        found = self._references.mentioned(use.resource, use.row.attribute)
        if use.resource.block.source:
            found = (value.resource,) if isinstance(value, Computed) and value.resource else ()
        is_own = all(each.managed and each.cloud == use.resource.cloud for each in found)
        return frozenset(found if is_own else ())

    def _uses(self, resource: Resource, row: KeyDefinition) -> list[KeyUse]:
        """Return a resource's uses of one key: first those that stay or come, then those that end."""
        change = self.attributes.usual_change(resource, resource.change)
        deposed = [self.attributes.usual_change(resource, each) for each in resource.deposed]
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
        self, resource: Resource, row: KeyDefinition, change: Json, side: str
    ) -> Iterator[tuple[UniqueKey, tuple[_Value, ...]]]:
        values = change.get(side)
        is_open = row.when and side == "after" and any(_is_pending(resource, path) for path in paths_in(row.when))
        if values is None or is_open or (row.when and not holds(row.when, values)):
            return
        namespace = row.namespace_for(values)
        if row.is_name:
            for name in self._values(resource, row, row.parts[0], change, side):
                yield UniqueKey(namespace, name.text, name.is_known), (name,)
            return
        for combination in product(*(self._values(resource, row, part, change, side) for part in row.parts)):
            text = json.dumps([value.text if value.is_known else [value.text] for value in combination])
            yield UniqueKey(namespace, text, all(value.is_known for value in combination)), combination

    def _values(self, resource: Resource, row: KeyDefinition, part: KeyPart, change: Json, side: str) -> list[_Value]:
        """Return the values of one part of a key, one for each member of a list. With none, there is no such key."""
        values: Json = change[side]
        if row.is_name:
            name = self._spellings.usual(resource, row, values)
            found = [(name, _written_name(row, values) or "")] if name else []
        else:
            texts = (_text(value) for value in values_at(values, part.path) if value != "" and value is not False)
            found = [(folded(row, text), text) for text in texts]
        if found:
            is_sensitive = is_marked_at(change.get(f"{side}_sensitive"), part.path)
            return [_Value(text, shown, is_sensitive=is_sensitive) for text, shown in found]
        if side == "after" and (is_unknown_in(change, part.path) or is_withheld(resource, part.path)):
            return [self._unknown_value(Argument(resource, part.path), row, part)]
        return [_left_to_provider(resource, part)] if part.is_optional else []

    def _unknown_value(self, argument: Argument, row: KeyDefinition, part: KeyPart) -> _Value:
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
        """Return whether the value will be the target's name, as a bucket's id is."""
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


def is_unknown_or_withheld(resource: Resource, path: str) -> bool:
    return is_unknown_in(resource.change, path) or is_withheld(resource, path)


def _is_pending(resource: Resource, path: str) -> bool:
    """Return whether a path is unknown and written, perhaps in a dynamic block, and so not left to the provider."""
    head = path.partition(".")[0]
    may_be_dynamic = head != path and head not in resource.block.expressions
    is_written = path in resource.block.arguments or head in resource.block.arguments
    return is_unknown_or_withheld(resource, path) and (is_written or may_be_dynamic or not resource.block.configured)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
