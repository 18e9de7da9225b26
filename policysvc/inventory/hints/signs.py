"""What else the plan shows about a word that names another region than its resource lands in."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts, matches_any
from policysvc.inventory.clouds.identifiers import parse_identifier
from policysvc.inventory.constraints.ties import Ties
from policysvc.inventory.hints.mentions import Mentions
from policysvc.inventory.keys.claims import Names
from policysvc.inventory.model import Mention, Provider, Resource
from policysvc.inventory.modules import Module, ResourceBlock
from policysvc.inventory.values.references import References
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.plan.expressions import is_set

_OWN_PLACE = ("region", "location", "zone")
_REGION_VARIABLES = ("region", "aws_region", "gcp_region", "location")
# A queue is two references from the rule that fills it.
_HANDLING_REACH = 2


class Sign(NamedTuple):
    kind: str
    detail: str


class _Link(NamedTuple):
    other: Resource
    referrer: Resource
    path: str


class Signs:
    def __init__(
        self,
        resources: Sequence[Resource],
        providers: Sequence[Provider],
        resolver: Resolver,
        references: References,
        names: Names,
        ties: Ties,
        mentions: Mentions,
        facts: CloudFacts,
    ) -> None:
        self._providers = providers
        self._resolver = resolver
        self._references = references
        self._names = names
        self._ties = ties
        self._words = mentions
        self._facts = facts
        self._resources = [each for each in resources if each.regional and not each.leaves_state]
        self._handled_by = cache(self._regions_handled)
        self._handled_in = cache(self._regions_handled_in)
        self._variable_of = cache(self._region_variable)
        self._stack_word = cache(self._word_of_whole_stack)

    def of(self, resource: Resource, mention: Mention) -> list[Sign]:
        if resource.region.value is None or resource.region.value in mention.regions:
            return []
        excuses = {"fixed": self._fixed, "stack_label": self._stack_label, "handles": self._handles}
        proofs = {
            "module_variable": self._module_variable,
            "alias": self._alias,
            "swap": self._swap,
            "sibling": self._sibling,
            "own_argument": self._own_argument,
            "region_keys": self._region_keys,
        }
        is_compound = mention.next_word and mention.next_word not in resource.type.split("_")
        finders = excuses if is_compound else excuses | proofs
        return [Sign(kind, detail) for kind, find in finders.items() if (detail := find(resource, mention))]

    def fixed_region(self, resource: Resource) -> str | None:
        return resource.region.value if resource in self._anchors else None

    def _fixed(self, resource: Resource, _: Mention) -> str | None:
        anchor = self._anchors.get(resource)
        return f"{anchor.address} must be in {anchor.region.value}" if anchor else None

    def _stack_label(self, resource: Resource, mention: Mention) -> str | None:
        is_deliberate = resource.provider.alias or self._places_itself(resource)
        if mention.where == "name" and is_deliberate and self._stack_word(resource.cloud) == mention.words:
            return f"the whole stack is labelled {mention.words}"
        return None

    def _handles(self, resource: Resource, mention: Mention) -> str | None:
        if self._is_copy_named_for_home(resource, mention):
            return f"it is a copy of what is in {min(mention.regions)}"
        if mention.where.startswith("module"):
            handled = self._handled_in(resource.module)
        else:
            handled = frozenset().union(*map(self._handled_by, self._near(resource, mention)))
        return f"it handles what is in {min(found)}" if (found := handled & mention.regions) else None

    def _is_copy_named_for_home(self, resource: Resource, mention: Mention) -> bool:
        """A replica that an alias takes out of the default region may keep the name of its original."""
        if mention.where != "name" or not resource.provider.alias:
            return False
        defaults = (each for each in self._providers if not each.alias)
        homes = {each.region.value for each in defaults if each.source == resource.provider.source}
        words = re.split("[^a-z0-9]+", (self._public_name(resource) or "").lower())
        away = self._facts.place_words.away_from_module
        return not homes.isdisjoint(mention.regions) and any(matches_any(word, away) for word in words)

    def _module_variable(self, resource: Resource, mention: Mention) -> str | None:
        for module in resource.module.lineage()[:-1] if not self._places_itself(resource) else ():
            if (found := self._variable_of(module)) and found[1] in mention.regions:
                return f"{module.address} is given {found[0]} = {json.dumps(found[1])}"
        return None

    def _alias(self, resource: Resource, mention: Mention) -> str | None:
        mentions, own = self._words, resource.provider
        if (named := mentions.of_provider(own)) and named.words == mention.words:
            return f"it goes through {own.address}, which is named so too"
        for provider in self._providers:
            if provider.alias and provider.source == own.source and provider.region.value in mention.regions:
                if provider.used is False:
                    return f"{provider.address} points there, and nothing uses it"
                named = mentions.of_provider(provider)
                # A key may as well be a market or a customer, unless it is a region's own name.
                is_sure = mention.words in mention.regions or (
                    "key" not in mention.where
                    and (len(mention.regions) == 1 or (named and named.words == mention.words))
                )
                users = self._users.get(provider.address, {})
                user = next(iter(users.values()), None) if "module" in mention.where else users.get(resource.module)
                if is_sure and user:
                    return f"{user.address} goes there through {provider.address}"
        return None

    def _swap(self, resource: Resource, mention: Mention) -> str | None:
        others = (self._strays.get((region, resource.region.value)) for region in sorted(mention.regions))
        other = next(filter(None, others), None)
        return (
            f"{other.address} is in {other.region.value}, and is named for {resource.region.value}" if other else None
        )

    def _sibling(self, resource: Resource, mention: Mention) -> str | None:
        other = self._at_home.get((resource.cloud, mention.words))
        return f"{other.address} has the same word, and is in {other.region.value}" if other else None

    def _own_argument(self, resource: Resource, mention: Mention) -> str | None:
        """One block gives two places, in a plan whose other names tell the truth."""
        is_sure = mention.words.replace("-", "") in {region.replace("-", "") for region in mention.regions}
        other = next((each for (cloud, _), each in self._at_home.items() if cloud == resource.cloud), None)
        if is_sure and other and self._places_itself(resource):
            return f"it sets its own place, and {other.address} is named for where it is"
        return None

    def _region_keys(self, resource: Resource, mention: Mention) -> str | None:
        """A loop over regions that never passes its key on."""
        module = resource.module
        if mention.where == "key" and resource.key in mention.regions:
            regions = self._loop_regions[module, resource.block]
        elif mention.where == "module key" and module.key in mention.regions:
            regions = self._loop_regions[(module.parent, module.call), resource.block]
        else:
            return None
        return (
            f"its key is a region, and every instance lands in {resource.region.value}" if len(regions) == 1 else None
        )

    @cached_property
    def _loop_regions(self) -> dict[tuple[object, ResourceBlock], set[str | None]]:
        """Where a block's instances land, within one module and within all the instances of one call."""
        found: dict[tuple[object, ResourceBlock], set[str | None]] = defaultdict(set)
        for each in self._resources:
            for loop in (each.module, (each.module.parent, each.module.call)):
                found[loop, each.block].add(each.region.value)
        return found

    def _places_itself(self, resource: Resource) -> bool:
        written = (name for name in _OWN_PLACE if is_set(resource.block.expressions.get(name)))
        return any(self._resolver.resource_argument(resource, name).value is not None for name in written)

    def _region_variable(self, module: Module) -> tuple[str, str] | None:
        for name in (name for name in _REGION_VARIABLES if name in (module.call.call.get("expressions") or {})):
            if isinstance(value := self._resolver.module_input(module, name), str):
                return name, value
        return None

    def _word_of_whole_stack(self, cloud: str) -> str | None:
        """The only region that names speak of, if most names have it and most of those are at home by default."""
        named = [each for each in self._resources if each.cloud == cloud and self._names.name(each)]
        said = [(each, mention) for each in named for mention in self._mentions[each] if mention.where == "name"]
        words = Counter(mention.words for _, mention in said)
        at_home = [each for each, mention in said if each.region.value in mention.regions]
        if len(words) != 1 or 2 * len(said) <= len(named) or not at_home or any(e.provider.alias for e in at_home):
            return None
        # Where every resource sets its own place, no default tells the home from a slip. Numbers must.
        is_told = not all(map(self._places_itself, at_home)) or len(at_home) > len(said) - len(at_home) > 1
        return next(iter(words)) if is_told else None

    def _near(self, resource: Resource, mention: Mention) -> set[Resource]:
        """Itself, and those with the same word that it refers to or that refer to it."""
        found = {resource}
        for _ in range(_HANDLING_REACH):
            found |= {other for each in found for other in self._neighbours(each) if self._may_share(other, mention)}
        return found

    def _neighbours(self, resource: Resource) -> Iterator[Resource]:
        links = self._links.get(resource, ())
        return (link.other for link in links if link.other.region.value == resource.region.value)

    def _may_share(self, resource: Resource, mention: Mention) -> bool:
        if self._facts.speaks_of_other_regions(resource.type):  # such a type has no mentions
            return not isinstance(resource.key, str) or mention.where != "key" or resource.key in mention.regions
        return any(each.words == mention.words for each in self._mentions.get(resource, ()))

    def _bound_to(self, resource: Resource) -> Iterator[Resource]:
        for _, bond in self._ties.bonds_on(resource):
            for end in (bond.one, bond.other) if bond.part == "region" else ():
                if isinstance(end, Resource) and end.region.value == resource.region.value:
                    yield end

    def _regions_handled_in(self, module: Module) -> frozenset[str]:
        members = (each for instances in module.resources.values() for each in instances.values() if each.managed)
        return frozenset().union(*map(self._handled_by, members))

    def _regions_handled(self, resource: Resource) -> frozenset[str]:
        """The other regions that it takes from or gives to, by a reference that may cross or by naming them."""
        far = (link for link in self._links.get(resource, ()) if link.other.region.value != resource.region.value)
        found = {link.other.region.value or "" for link in far if self._may_cross(link.referrer, link.path)}
        own = {*_OWN_PLACE, *(bond.attribute.partition(".")[0] for bond in self._ties.bonds(resource))}
        for name in resource.block.expressions.keys() - own:
            found |= set(self._regions_in(name, resource.values.get(name)))
        return frozenset(found)

    def _regions_in(self, name: str, value: Any) -> Iterator[str]:
        if self._is_free_text(name):
            return
        if isinstance(value, dict):
            yield from (region for key, item in value.items() for region in self._regions_in(key, item))
        elif isinstance(value, list):
            yield from (region for item in value for region in self._regions_in(name, item))
        elif isinstance(value, str):
            if "region" in name.lower() or "location" in name.lower():
                yield value.lower().replace(" ", "")
            elif (identifier := parse_identifier(value)) and identifier.region:
                yield identifier.region
            elif value.startswith("{"):  # a filter or a pattern
                yield from re.findall(r'"([a-z]+[a-z0-9-]+)"', value)

    def _is_free_text(self, path: str) -> bool:
        return not self._facts.place_words.free_text.isdisjoint(re.split("[._]", path.lower()))

    @cached_property
    def _links(self) -> dict[Resource, list[_Link]]:
        """References between managed resources, from both ends. To be in a resource group is not to handle it."""
        links: dict[Resource, list[_Link]] = {}
        for resource in self._resources:
            for path in resource.block.arguments:
                for other in self._references.mentioned(resource, path):
                    if other.managed and not self._facts.holds_any_region(other.type):
                        links.setdefault(resource, []).append(_Link(other, resource, path))
                        links.setdefault(other, []).append(_Link(resource, resource, path))
        return links

    def _may_cross(self, resource: Resource, path: str) -> bool:
        bonds = (bond for bond in self._ties.bonds(resource) if bond.part == "region")
        return not self._is_free_text(path) and path not in _OWN_PLACE and all(b.attribute != path for b in bonds)

    @cached_property
    def _anchors(self) -> dict[Resource, Resource]:
        """For each resource that cannot leave its region, the one whose fixed region holds it there."""
        anchors = {each: each for each in self._ties.in_fixed_region}
        pending = list(anchors)
        for resource in pending:
            for other in self._bound_to(resource):
                if other not in anchors:
                    anchors[other] = anchors[resource]
                    pending.append(other)
        return anchors

    @cached_property
    def _mentions(self) -> dict[Resource, list[Mention]]:
        return {
            each: [m for m in self._words.of_resource(each, self._public_name(each)) if m.where != "zone"]
            for each in self._resources
        }

    def _public_name(self, resource: Resource) -> str | None:
        return None if self._names.is_sensitive(resource) else self._names.name(resource)

    @cached_property
    def _at_home(self) -> dict[tuple[str, str], Resource]:
        """By cloud and word, a resource that is where the word says."""
        found: dict[tuple[str, str], Resource] = {}
        for resource, mentions in self._mentions.items():
            for mention in (mention for mention in mentions if resource.region.value in mention.regions):
                found.setdefault((resource.cloud, mention.words), resource)
        return found

    @cached_property
    def _strays(self) -> dict[tuple[str | None, str | None], Resource]:
        """By the region that it is in and one that it is named for."""
        return {
            (resource.region.value, region): resource
            for resource, mentions in reversed(self._mentions.items())
            for mention in mentions
            if resource.region.value not in mention.regions
            for region in mention.regions
        }

    @cached_property
    def _users(self) -> dict[str, dict[Module, Resource]]:
        users: dict[str, dict[Module, Resource]] = {}
        for resource in self._resources:
            users.setdefault(resource.provider.address, {}).setdefault(resource.module, resource)
        return users
