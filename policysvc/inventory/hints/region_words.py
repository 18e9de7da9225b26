"""The vocabulary of regions.

A region's own name always suggests it. A nickname or an area (`london`, `eu`) is an ordinary word too, so on a
resource it counts only where the plan shows that the word is used for a place.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache, lru_cache

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.identifiers import region_of_zone
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.clouds.vocabulary import Certainty, PlaceName, Vocabulary
from policysvc.inventory.hints.mentions import Confidence, Mention
from policysvc.inventory.model import Provider, Resource
from policysvc.terraform.plan.expressions import is_set

OWN_PLACE = ("region", "location", "zone")


class RegionWords:
    reads_names = True

    def __init__(self, resources: Sequence[Resource], providers: Sequence[Provider], facts: CloudFacts) -> None:
        self._facts = facts
        self._words = facts.place_words
        self._aliases = [each for each in providers if each.alias and each.region.value]
        self._idle_aliases = {each.alias for each in self._aliases if each.used is False}
        self._in_use: dict[str, set[str]] = defaultdict(set)
        for thing in (thing for things in (resources, providers) for thing in things):
            self._in_use[thing.cloud].update([thing.region.value] if thing.region.value else [])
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
        sets_place = any(is_set(resource.block.expressions.get(name)) for name in OWN_PLACE)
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
        if not self.may_read(resource.cloud, where, text):
            return None
        mention = self._in_text(resource.cloud, resource.type, where, text)
        return mention and self._if_comparable(mention, resource)

    def may_read(self, cloud: str, where: str, text: str) -> bool:
        return bool(self._places_in(cloud, where, text)) or (where == "module" and text in self._idle_aliases)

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
        """One text is one mention: its surest places, any of which may be the one meant."""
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
        """Nothing says which areas hold a multi-region, or a region that is newer than our table."""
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
