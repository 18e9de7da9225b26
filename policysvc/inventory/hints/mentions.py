"""Which of the places named in aliases, names and addresses are claims about where something lands.

A region's own name always is. A nickname or an area (`london`, `eu`) is an ordinary word too, so on a resource
it counts only where the plan shows that the word is used for a place.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.identifiers import region_of_zone
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.clouds.vocabulary import Certainty, PlaceName, Vocabulary
from policysvc.inventory.grouping import grouped
from policysvc.inventory.model import Mention, Provider, Resource
from policysvc.inventory.modules import Module
from policysvc.inventory.values.references import References
from policysvc.terraform.plan.expressions import is_set, values_at

_ZONE_ATTRIBUTES = ("availability_zone", "availability_zones")


class _Landing(NamedTuple):
    region: str | None
    is_aliased: bool


class _NamedModule(NamedTuple):
    module: Module
    mention: Mention


class Mentions:
    def __init__(
        self, resources: Sequence[Resource], providers: Sequence[Provider], references: References, facts: CloudFacts
    ) -> None:
        self._resources = resources
        self._references = references
        self._facts = facts
        self._away_from_module = _any_of(facts.place_words.away_from_module)
        self._ignored_prefixes = sorted(facts.place_words.ignored_prefix, key=len, reverse=True)
        self._in_use: dict[str, set[str]] = {}
        for cloud, region in {
            (thing.cloud, thing.region.value) for things in (resources, providers) for thing in things
        }:
            self._in_use.setdefault(cloud, set()).update([region] if region else [])
        self._vocabularies = {cloud: _vocabulary(cloud, regions, facts) for cloud, regions in self._in_use.items()}
        self._alias_words = {
            (provider.cloud, place.words)
            for provider in providers
            for place in self._vocabularies[provider.cloud].places_in(provider.alias or "")
        }
        self._unused_aliases = {
            (each.cloud, each.alias): Mention("module", each.alias, frozenset({each.region.value}))
            for each in providers
            if each.alias and each.used is False and each.region.value and each.module.parent is None
        }
        self._by_text: dict[tuple[str, str, str], Mention | None] = {}
        self._by_module: dict[tuple[Module, str], _NamedModule | None] = {}
        self._landings: dict[Module, set[_Landing]] = {}

    def of_provider(self, provider: Provider) -> Mention | None:
        vocabulary = self._vocabularies[provider.cloud]
        places = vocabulary.places_in(provider.alias or "") if provider.has_regions else ()
        return _comparable(_mention("alias", places), provider.region.value, vocabulary)

    def of_resource(self, resource: Resource, name: str | None) -> list[Mention]:
        if not resource.regional or resource.leaves_state:
            return []
        found: list[Mention | None] = []
        if "availability_zone" in resource.values or "availability_zones" in resource.values:
            for zone in (zone for attribute in _ZONE_ATTRIBUTES for zone in values_at(resource.values, attribute)):
                if region := region_of_zone(zone):
                    found.append(Mention("zone", zone, frozenset({region})))
        if not resource.follows_parent and not self._facts.speaks_of_other_regions(resource.type):
            cloud = resource.cloud
            label = self._in_text(cloud, "label", resource.label)
            if label and _block_in_source(resource) not in self._in_several_regions:
                found.append(label)
            if name:
                found.append(self._in_text(cloud, "name", self._without_ignored_prefix(name)))
            if type(resource.key) is str:
                found.append(self._in_text(cloud, "key", resource.key))
            if any(found) and self._facts.may_name_its_target(resource.type):
                found = [mention for mention in found if mention and not self._is_of_target(mention, resource)]
            found.append(self._of_module(resource, name))
        vocabulary = self._vocabularies[resource.cloud]
        return [mention for mention in found if mention and _comparable(mention, resource.region.value, vocabulary)]

    @cached_property
    def _in_several_regions(self) -> set[object]:
        """The blocks that calls of their module put in different regions. One label cannot be true of them all."""
        placed = (
            each for each in self._resources if each.module.parent and each.region.value and not each.leaves_state
        )
        by_call = grouped(((_block_in_source(each), each.module), each.region.value) for each in placed)
        by_block = grouped((block, frozenset(regions)) for (block, _), regions in by_call.items())
        return {block for block, landings in by_block.items() if len(set(landings)) > 1}

    def _without_ignored_prefix(self, name: str) -> str:
        for prefix in self._ignored_prefixes:
            if name.startswith(prefix):
                return name.removeprefix(prefix)
        return name

    def _is_of_target(self, mention: Mention, resource: Resource) -> bool:
        """A reference that the cloud ties to one region is no excuse: it shows where the resource belongs."""
        if resource.region.value in mention.regions:
            return False
        tied = {row.attribute for row in self._facts.same_region(resource.type)}
        for path in resource.block.arguments.keys() - tied:
            if self._references.regions_reached(resource, path) & mention.regions:
                return True
        return False

    def _in_text(self, cloud: str, where: str, text: str) -> Mention | None:
        if (cloud, where, text) not in self._by_text:
            places = self._vocabularies[cloud].places_in(text)
            mention = _mention(where, places)
            counts = any(self._counts(cloud, where, place) for place in places)
            self._by_text[cloud, where, text] = mention if counts else None
        return self._by_text[cloud, where, text]

    def _counts(self, cloud: str, where: str, place: PlaceName) -> bool:
        if place.certainty is Certainty.REGION or (cloud, place.words) in self._alias_words:
            return True
        is_direction = place.words.replace("-", "") in self._facts.place_words.direction
        if where == "module" and place.is_whole_text and not is_direction:
            return True
        if not place.regions & self._in_use[cloud]:
            return False
        if place.certainty is Certainty.NICKNAME:
            return not place.next_word
        return place.is_whole_text and where != "name"

    def _of_module(self, resource: Resource, name: str | None) -> Mention | None:
        named = self._innermost_named(resource.module, resource.cloud)
        if named is None:
            return None
        module, mention = named
        if resource.region.value in mention.regions:
            return mention
        at_home = [each.is_aliased for each in self._landings_in(module) if each.region in mention.regions]
        if not at_home:
            return mention
        # The module spans regions. That is deliberate, unless this resource merely lacks its siblings' alias.
        lacks_alias = resource.provider.alias is None and all(at_home)
        fell_to_default = lacks_alias and cloud_named(resource.cloud).provider_chooses_region
        is_placed = any(is_set(resource.block.expressions.get(argument)) for argument in ("region", "location", "zone"))
        says_so = self._away_from_module.search(f"{resource.label} {name}".lower()) or any(
            resource.region.value in place.regions
            for place in self._vocabularies[resource.cloud].places_in(resource.label)
        )
        return mention if fell_to_default and not is_placed and not says_so else None

    def _innermost_named(self, module: Module, cloud: str) -> _NamedModule | None:
        if module.parent is None:
            return None
        if (module, cloud) not in self._by_module:
            by_key = self._in_text(cloud, "module key", module.key) if isinstance(module.key, str) else None
            mention = by_key or self._in_text(cloud, "module", module.call.name)
            mention = mention or self._unused_aliases.get((cloud, module.call.name))
            self._by_module[module, cloud] = (
                _NamedModule(module, mention) if mention else self._innermost_named(module.parent, cloud)
            )
        return self._by_module[module, cloud]

    def _landings_in(self, module: Module) -> set[_Landing]:
        if not self._landings:
            for resource in self._resources:
                for enclosing in resource.module.lineage() if resource.managed and not resource.leaves_state else ():
                    landing = _Landing(resource.region.value, resource.provider.alias is not None)
                    self._landings.setdefault(enclosing, set()).add(landing)
        return self._landings.get(module, set())


def _block_in_source(resource: Resource) -> object:
    return resource.module.call.call.get("source"), resource.block.id


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    """Finds any of the words. Other letters may touch one only at an end where it has a `*`."""
    patterns = [
        ("" if word.startswith("*") else "(?<![a-z])") + word.strip("*") + ("" if word.endswith("*") else "(?![a-z])")
        for word in sorted(words)
    ]
    return re.compile("|".join(patterns) or "(?!)")


def _mention(where: str, places: Iterable[PlaceName]) -> Mention | None:
    """One text is one mention: its surest places, any of which may be the one meant."""
    places = list(places)
    if any(place.certainty is Certainty.REGION for place in places):
        places = [place for place in places if place.certainty is Certainty.REGION]
    if not places:
        return None
    words, regions = " or ".join(place.words for place in places), frozenset().union(*(p.regions for p in places))
    is_compound = all(place.next_word.isalpha() and place.certainty is not Certainty.REGION for place in places)
    return Mention(where, words, regions, places[0].next_word if is_compound else "")


def _comparable(mention: Mention | None, region: str | None, vocabulary: Vocabulary) -> Mention | None:
    """Nothing says which areas hold a multi-region, or a region that is newer than our table."""
    if mention is None or region is None or region in vocabulary.listed or not vocabulary.listed:
        return mention
    return mention if mention.where == "zone" or (len(mention.regions) == 1 and region[-1].isdigit()) else None


def _vocabulary(cloud: str, in_use: set[str], facts: CloudFacts) -> Vocabulary:
    # A provider without a table of its own may use another cloud's regions.
    owner = (
        cloud
        if cloud in facts.regions
        else next((c for c, table in facts.regions.items() if in_use & table.keys()), cloud)
    )
    return _built(facts, owner, frozenset(in_use - facts.regions.get(owner, {}).keys()))


@lru_cache(maxsize=32)
def _built(facts: CloudFacts, cloud: str, others: frozenset[str]) -> Vocabulary:
    return Vocabulary(facts.regions.get(cloud, {}), facts.place_words, others)
