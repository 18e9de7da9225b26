"""The words that name a region (`us_west_2`, `usw2`, `oregon`, `eu`), and the signs that only regions have.

A region's own name always suggests it. A nickname or an area (`london`, `eu`) is an ordinary word too, so on a
resource it counts only where the plan shows that the word is used for a place.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts, PlaceWords, Region
from policysvc.inventory.clouds.registry import cloud_named, normal_region, parse_identifier, region_of_zone
from policysvc.inventory.constraints.graph import Constraints
from policysvc.inventory.hints.mentions import Confidence, Mention, Mentions, Sign, split_words
from policysvc.inventory.model import Module, Provider, Resource, ResourceBlock
from policysvc.inventory.values.references import References
from policysvc.inventory.values.resolver import Resolver
from policysvc.providers.keys import LOCATING
from policysvc.terraform.plan.expressions import is_set

_COUNTRY_DOMAIN = re.compile(
    r"(?<=[a-z0-9])(?:\.[a-z]{2}|[-_](?:gov|co|org|ac)[-_][a-z]{2})\.?(?![a-z0-9._-])"
)  # .gov.uk, -co-uk
_LONGEST_PHRASE = 5
_SHORTEST_GLUED = 6


_REGION_VARIABLES = ("region", "aws_region", "gcp_region", "location")


class Certainty(IntEnum):
    AREA = 1  # eu, west
    NICKNAME = 2  # oregon, weu
    REGION = 3  # us-west-2, usw2


class PlaceName(NamedTuple):
    words: str
    regions: frozenset[str]
    certainty: Certainty
    is_whole_text: bool = False
    next_word: str = ""


class _Meaning(NamedTuple):
    regions: frozenset[str]
    certainty: Certainty


class Vocabulary:
    """The names of one cloud's regions. `others` are regions in use that its table lacks."""

    def __init__(self, table: Mapping[str, Region], place_words: PlaceWords, others: Iterable[str] = ()) -> None:
        self._roles = place_words
        self.listed = frozenset(table)
        self._meanings: dict[str, _Meaning] = {}
        self._openers: set[str] = set()
        for region, names in table.items():
            words = split_words(region)
            self._learn(region, region, Certainty.REGION)
            for code in names.codes:
                self._learn(code, region, Certainty.NICKNAME if code.isalpha() else Certainty.REGION)
            for nickname in names.nicknames:
                self._learn(nickname, region, Certainty.NICKNAME)
            for area in names.areas:
                self._learn(area, region, Certainty.AREA)
            if len(words) > 1:
                self._learn(region.rstrip("0123456789"), region, Certainty.AREA)  # us-west
        for region in others:
            self._learn(region, region, Certainty.REGION if re.search(r"[a-z].*\d", region) else Certainty.AREA)
        # Some names allow no separator: `stshopwesteurope`.
        glued = sorted(region for region in table if region.isalnum() and len(region) >= _SHORTEST_GLUED)
        self._glued = re.compile(f"({'|'.join(glued)})(?:0\\d+)?$") if glued else None

    def places_in(self, text: str) -> tuple[PlaceName, ...]:
        return tuple(self._scan(split_words(_COUNTRY_DOMAIN.sub("", text))))

    def _learn(self, phrase: str, region: str, certainty: Certainty) -> None:
        compact = "".join(split_words(phrase))
        if not compact or compact in self._roles.not_a_place:
            return
        regions, before = self._meanings.get(compact, _Meaning(frozenset(), certainty))
        if Certainty.REGION in (before, certainty) and before != certainty:
            if before is Certainty.REGION:
                return
            regions, before = frozenset(), certainty
        self._meanings[compact] = _Meaning(regions | {region}, min(before, certainty))
        self._openers.update(compact[:length] for length in range(1, len(compact) + 1))

    def _scan(self, words: list[str]) -> Iterable[PlaceName]:
        start = 0
        while start < len(words):
            place, end = self._longest_at(words, start)
            previous = words[start - 1] if start else ""
            # In `us-east-1-to-eu-west-1` the first place may be either end.
            links = end < len(words) - 1 and words[end] in self._roles.joins_places
            is_pronoun = place and place.words in self._roles.pronoun and previous in self._roles.before_pronoun
            if place and previous not in self._roles.points_away and not links and not is_pronoun:
                is_whole_text, next_word = start == 0 and end == len(words), "".join(words[end : end + 1])
                yield PlaceName(place.words, place.regions, place.certainty, is_whole_text, next_word)
            start = end

    def _longest_at(self, words: list[str], start: int) -> tuple[PlaceName | None, int]:
        place, place_end, compact = None, start + 1, ""
        for end, word in enumerate(words[start : start + _LONGEST_PHRASE], start + 1):
            compact += word
            # A zone's letter may follow the region's number.
            is_zone = compact not in self._openers and compact[-2:-1].isdigit() and compact[-1].isalpha()
            if meaning := self._meanings.get(compact[:-1] if is_zone else compact):
                regions = meaning.regions
                if place and place.certainty is Certainty.REGION and word.isdigit():
                    regions |= place.regions  # `vm-eastus-2` may be the second machine in eastus
                place, place_end = PlaceName("-".join(words[start:end]), regions, meaning.certainty), end
            if compact not in self._openers:
                break
        if place is None and self._glued and (match := self._glued.search(words[start])):
            endings = frozenset(region for region in self.listed if match[1].endswith(region))
            place = PlaceName(match[1], endings, Certainty.REGION)
        return place, place_end


class RegionWords:
    """The `PlaceWording` of regions."""

    reads_names = True

    def __init__(self, resources: Sequence[Resource], providers: Sequence[Provider], facts: CloudFacts) -> None:
        self._facts = facts
        self._words = facts.place_words
        self._aliases = [each for each in providers if each.alias and each.region.value]
        self._idle_aliases = {each.alias for each in self._aliases if each.used is False}
        self._in_use: dict[str, set[str]] = defaultdict(set)
        for cloud, region in {(each.cloud, each.region.value) for things in (resources, providers) for each in things}:
            self._in_use[cloud].update([region] if region else [])
        self._vocabularies = {cloud: _vocabulary(cloud, regions, facts) for cloud, regions in self._in_use.items()}
        self._alias_words = {
            (provider.cloud, place.words)
            for provider in providers
            for place in self._vocabularies[provider.cloud].places_in(provider.alias or "")
        }
        self._in_text = cache(self._find_in_text)
        self._places_in = cache(self._find_places)

    def place_of(self, resource: Resource) -> str | None:
        return resource.region.value

    def is_placed_on_purpose(self, resource: Resource) -> bool:
        sets_place = any(is_set(resource.block.expressions.get(name)) for name in LOCATING)
        return bool(resource.provider.alias) or sets_place or not cloud_named(resource.cloud).provider_chooses_region

    def speaks_for(self, resource: Resource) -> bool:
        is_own_choice = resource.regional and not resource.follows_parent
        return is_own_choice and not self._facts.speaks_of_other_regions(resource.type)

    def of_provider(self, provider: Provider) -> Mention | None:
        places = self._vocabularies[provider.cloud].places_in(provider.alias or "") if provider.has_regions else ()
        return self._if_comparable(self._mention(provider.cloud, "alias", places, ()), provider) if places else None

    def read(self, resource: Resource, where: str, text: str) -> Mention | None:
        if where == "zone":
            region = region_of_zone(text) if resource.regional else None
            return Mention(where, text, frozenset({region})) if region else None
        mention = self._in_text(resource.cloud, resource.type, where, text)
        return mention and self._if_comparable(mention, resource)

    def may_name_other(self, cloud: str, where: str, text: str, place: str | None) -> bool:
        is_idle_alias = where == "module" and text in self._idle_aliases
        return is_idle_alias or any(place not in each.regions for each in self._places_in(cloud, where, text))

    def _find_places(self, cloud: str, where: str, text: str) -> Sequence[PlaceName]:
        if where == "name":
            text = min((text.removeprefix(prefix) for prefix in self._words.ignored_prefix), key=len, default=text)
        return self._vocabularies[cloud].places_in(text)

    def _find_in_text(self, cloud: str, kind: str, where: str, text: str) -> Mention | None:
        places = self._places_in(cloud, where, text)
        if any(self._counts(cloud, where, place) for place in places):
            return self._mention(cloud, where, places, kind.split("_"))
        # A module that has the name of an unused alias, such as `standby`, is named for that alias's region.
        for alias in self._aliases if where == "module" else ():
            if (alias.cloud, alias.alias, alias.used) == (cloud, text, False) and not alias.module.parent:
                return Mention(where, text, frozenset({str(alias.region.value)}), aliases=(alias,))
        return None

    def _counts(self, cloud: str, where: str, place: PlaceName) -> bool:
        if place.certainty is Certainty.REGION or (cloud, place.words) in self._alias_words:
            return True
        if where == "module" and place.is_whole_text and place.words.replace("-", "") not in self._words.direction:
            return True
        if not place.regions & self._in_use[cloud]:
            return False
        return not place.next_word if place.certainty is Certainty.NICKNAME else place.is_whole_text and where != "name"

    def _mention(self, cloud: str, where: str, places: Sequence[PlaceName], type_words: Collection[str]) -> Mention:
        """Make a text's one mention from its surest places, any of which may be the one meant."""
        exact = [place for place in places if place.certainty is Certainty.REGION]
        places = exact or places
        words = " or ".join(place.words for place in places)
        regions = frozenset().union(*(place.regions for place in places))
        # A key may as well be a market or a customer, unless it is a region's own name.
        is_sure = exact or (not where.endswith("key") and (len(regions) == 1 or (cloud, words) in self._alias_words))
        harmless = {*type_words, *self._words.stage}  # west_queue, west_prod
        return Mention(
            where,
            words,
            regions,
            Confidence.SURE if is_sure else Confidence.LIKELY,
            aliases=tuple(each for each in self._aliases if each.cloud == cloud and each.region.value in regions),
            is_whole=places[0].is_whole_text,
            is_compound=not exact and all(p.next_word.isalpha() and p.next_word not in harmless for p in places),
        )

    def _if_comparable(self, mention: Mention, thing: Resource | Provider) -> Mention | None:
        """Return the mention unless it names an area and the region is one whose areas our table does not give."""
        region, listed = thing.region.value, self._vocabularies[thing.cloud].listed
        if region is None or region in listed or not listed:
            return mention
        return mention if len(mention.places) == 1 and region[-1].isdigit() else None


def _vocabulary(cloud: str, in_use: set[str], facts: CloudFacts) -> Vocabulary:
    # A provider without a table of its own may use another cloud's regions.
    lenders = (other for other, table in facts.regions.items() if in_use & table.keys())
    owner = cloud if cloud in facts.regions else next(lenders, cloud)
    return _built(facts, owner, frozenset(in_use - facts.regions.get(owner, {}).keys()))


@lru_cache(maxsize=32)
def _built(facts: CloudFacts, cloud: str, others: frozenset[str]) -> Vocabulary:
    return Vocabulary(facts.regions.get(cloud, {}), facts.place_words, others)


class RegionSigns:
    """Finds the signs that only regions have: reasons to be outside the named region, and proof that it was meant."""

    def __init__(
        self,
        mentions: Mentions,
        providers: Sequence[Provider],
        resolver: Resolver,
        references: References,
        constraints: Constraints,
        facts: CloudFacts,
    ) -> None:
        self._mentions = mentions
        self._resources = [each for each in mentions.resources if each.regional]
        self._defaults = {(each.source, each.region.value) for each in providers if not each.alias}
        self._resolver = resolver
        self._references = references
        self._constraints = constraints
        self._facts = facts
        self._handled_by = cache(self._regions_handled)
        self._is_stack_label = cache(self._is_in_most_names)

    def of(self, resource: Resource, mention: Mention) -> Iterator[Sign]:
        if anchor := self._anchors.get(resource):
            yield Sign("fixed", f"{anchor.address} must be in {anchor.region.value}")
        elif given := self._given_region(resource, mention):
            # Whatever else the module says of that region is made from the same variable, and explains nothing.
            yield Sign("module_variable", given)
        elif self._keeps_name_from_home(resource, mention):
            yield Sign("stack_label", f"{mention.words} is the default region, whose name it keeps")
        elif any(self._handled_by(each) & mention.places for each in self._group(resource, mention)):
            yield Sign("handles", f"it handles what is in {mention.words}")
        elif self._ignores_its_key(resource, mention):
            yield Sign("region_keys", f"its key is a region, and every instance lands in {resource.region.value}")

    def fixed_region(self, resource: Resource) -> str | None:
        return resource.region.value if resource in self._anchors else None

    def _given_region(self, resource: Resource, mention: Mention) -> str | None:
        """Describe the module, if any, that is given the mentioned region and puts nothing there."""
        written = resource.block.expressions.keys() & LOCATING
        if mention.is_compound or any(self._resolver.resource_argument(resource, name).value for name in written):
            return None
        for module in resource.module.lineage()[:-1]:
            for name in (name for name in _REGION_VARIABLES if name in (module.call.call.get("expressions") or {})):
                value = self._resolver.module_input(module, name)
                if isinstance(value, str) and value in mention.places:
                    is_used = self._mentions.members_there(module, mention)
                    return None if is_used else f"{module.address} is given {name} = {json.dumps(value)}"
        return None

    def _ignores_its_key(self, resource: Resource, mention: Mention) -> bool:
        key = mention.module.key if mention.module else resource.key
        if not mention.is_key or key not in mention.places:
            return False
        caller = mention.module.parent if mention.module else resource.module
        return len(self._regions_within[caller, resource.block]) == 1

    @cached_property
    def _regions_within(self) -> dict[tuple[Module | None, ResourceBlock], set[str | None]]:
        """Where a block's instances land, for each module that holds them."""
        found: dict[tuple[Module | None, ResourceBlock], set[str | None]] = defaultdict(set)
        for resource in self._resources:
            for module in resource.module.lineage():
                found[module, resource.block].add(resource.region.value)
        return found

    def _keeps_name_from_home(self, resource: Resource, mention: Mention) -> bool:
        """Return whether a replica, or part of a stack, keeps its default region's label wherever it goes."""
        is_home = any((resource.provider.source, region) in self._defaults for region in mention.places)
        if mention.where != "name" or not is_home or not self._mentions.part.is_placed_on_purpose(resource):
            return False
        is_copy = self._mentions.says_away(self._mentions.name_of(resource) or "")
        return is_copy or self._is_stack_label(resource.cloud, mention.words)

    def _is_in_most_names(self, cloud: str, words: str) -> bool:
        named = [each for each in self._resources if each.cloud == cloud and self._mentions.name_of(each)]
        said = [(each, m) for each in named for m in self._mentions.of(each) if (m.where, m.words) == ("name", words)]
        return 2 * len(said) > len(named) and not all(self._mentions.is_astray(*each) for each in said)

    def _group(self, resource: Resource, mention: Mention) -> set[Resource]:
        """Return the resources that do one job with this one: its module, or else its neighbours with the word."""
        if mention.module:
            return {
                each for instances in resource.module.resources.values() for each in instances.values() if each.managed
            }
        group = {resource}
        for _ in range(2):  # a third resource may join two, as a target joins a rule and a queue
            beside = (
                other for each in group for other in self._links[each] if other.region.value == resource.region.value
            )
            group |= {other for other in beside if self._may_share(other, mention)}
        return group

    def _may_share(self, resource: Resource, mention: Mention) -> bool:
        if self._facts.speaks_of_other_regions(resource.type):  # such a type has no mentions
            return not isinstance(resource.key, str) or mention.where != "key" or resource.key in mention.places
        return any(each.words == mention.words for each in self._mentions.of(resource))

    def _regions_handled(self, resource: Resource) -> set[str | None]:
        """Return the regions that it takes from or gives to, by a reference that may cross or by naming them."""
        found = {
            other.region.value
            for other, references in self._links[resource].items()
            if other.region.value != resource.region.value and any(self._may_cross(*each) for each in references)
        }
        bound = {path.partition(".")[0] for path in self._bound_paths(resource)}
        for name in resource.block.expressions.keys() - bound:
            found.update(self._regions_in(name, resource.values.get(name)))
        if self._facts.may_name_its_target(resource.type):
            for path in resource.block.arguments.keys() - self._bound_paths(resource):
                found |= self._references.regions_reached(resource, path)
        return found

    def _regions_in(self, name: str, value: Any) -> Iterator[str]:
        if self._is_free_text(name):
            return
        if isinstance(value, dict):
            yield from (region for key, item in value.items() for region in self._regions_in(key, item))
        elif isinstance(value, list):
            yield from (region for item in value for region in self._regions_in(name, item))
        elif isinstance(value, str):
            if "region" in name.lower() or "location" in name.lower():
                yield normal_region(value)
            elif (identifier := parse_identifier(value)) and identifier.region:
                yield identifier.region
            elif value.startswith("{"):  # a filter or a pattern
                yield from re.findall(r'"([a-z]+[a-z0-9-]+)"', value)

    def _is_free_text(self, path: str) -> bool:
        return not self._facts.place_words.free_text.isdisjoint(re.split("[._]", path.lower()))

    def _may_cross(self, resource: Resource, path: str) -> bool:
        return not self._is_free_text(path) and path not in self._bound_paths(resource)

    def _bound_paths(self, resource: Resource) -> set[str]:
        """Return the arguments that the cloud holds to one region. They show where it belongs, and excuse nothing."""
        return {*LOCATING, *(each.attribute for each in self._constraints.of(resource) if each.part == "region")}

    @cached_property
    def _links(self) -> dict[Resource, dict[Resource, list[tuple[Resource, str]]]]:
        """For two managed resources, each argument by which one refers to the other. A resource group links nothing."""
        links: dict[Resource, dict[Resource, list[tuple[Resource, str]]]] = defaultdict(dict)
        for resource in self._resources:
            for path in resource.block.arguments:
                for other in self._references.mentioned(resource, path):
                    if other.managed and not self._facts.holds_any_region(other.type):
                        links[resource].setdefault(other, []).append((resource, path))
                        links[other].setdefault(resource, []).append((resource, path))
        return links

    @cached_property
    def _anchors(self) -> dict[Resource, Resource]:
        """For each resource that cannot leave its region, the one whose fixed region holds it there."""
        anchors = {each: each for each in self._constraints.in_fixed_region}
        pending = list(anchors)
        for resource in pending:
            for constraint in self._constraints.on(resource):
                for end in constraint.things if constraint.part == "region" and not constraint.apart else ():
                    if isinstance(end, Resource) and end not in anchors and end.region.value == resource.region.value:
                        anchors[end] = anchors[resource]
                        pending.append(end)
        return anchors
