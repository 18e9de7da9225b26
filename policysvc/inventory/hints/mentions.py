"""Finds the words in a resource's name and address that suggest a place, for one part of a target."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import IntEnum
from functools import cache, cached_property
from typing import NamedTuple, Protocol

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.patterns import matches_any
from policysvc.inventory.clouds.vocabulary import split_words
from policysvc.inventory.keys.claims import Names
from policysvc.inventory.model import Provider, Resource
from policysvc.inventory.modules import Module
from policysvc.terraform.plan.expressions import values_at


class Confidence(IntEnum):
    """How likely it is that a word means a place."""

    ORDINARY = 1  # `network`, even where an alias has that name
    LIKELY = 2  # `eu`, `prod`
    SURE = 3  # `us-west-2`


class Mention(NamedTuple):
    """Words that suggest a region or an account."""

    where: str  # alias, zone, name, label, key, module or module key
    words: str
    places: frozenset[str]  # any of these would agree with them
    confidence: Confidence = Confidence.SURE
    aliases: tuple[Provider, ...] = ()  # those that they may stand for
    is_whole: bool = True  # the text says nothing else
    pattern: tuple[str, ...] = ()  # other words of the text, which a resource must share to be compared with this one
    is_compound: bool = False  # west_wing
    module: Module | None = None  # the one that has the words, if one does

    @property
    def is_key(self) -> bool:
        return self.where in ("key", "module key")


class Part(Protocol):
    """The vocabulary of one part of a target: region or account."""

    reads_names: bool

    def place_of(self, resource: Resource) -> str | None: ...

    def is_placed_on_purpose(self, resource: Resource) -> bool:
        """Whether an alias or its own argument takes it away from the default provider's place."""

    def speaks_for(self, resource: Resource) -> bool:
        """Whether words in its name and address can say where it is."""

    def may_read(self, cloud: str, where: str, text: str) -> bool:
        """False if the text suggests no place, whichever resource has it."""

    def read(self, resource: Resource, where: str, text: str) -> Mention | None: ...


class Mentions:
    def __init__(self, part: Part, resources: Sequence[Resource], names: Names, facts: CloudFacts) -> None:
        self.part = part
        self.resources = [each for each in resources if not each.leaves_state]
        self._names = names
        self._facts = facts
        self.of = cache(self._find)
        self._module_texts = cache(self._find_module_texts)

    def is_astray(self, resource: Resource, mention: Mention) -> bool:
        place = self.part.place_of(resource)
        return place is not None and place not in mention.places

    def astray(self, resource: Resource) -> list[Mention]:
        """Those of its mentions that name another place than it is in."""
        return [mention for mention in self.of(resource) if self.is_astray(resource, mention)]

    def name_of(self, resource: Resource) -> str | None:
        return None if self._names.is_sensitive(resource) else self._names.name(resource)

    def says_away(self, text: str) -> bool:
        """Whether it has a word such as `replica` or `edge`."""
        return any(matches_any(word, self._facts.place_words.away_from_module) for word in split_words(text))

    def members_there(self, module: Module, mention: Mention) -> list[Resource]:
        """Resources in the module, at any depth, that are where the words say. One stands for all that are like it."""
        return [each for (place, _), each in self._members[module].items() if place in mention.places]

    def _find(self, resource: Resource) -> list[Mention]:
        if resource.leaves_state:
            return []
        found = [self.part.read(resource, "zone", zone) for zone in _zones(resource)]
        if self.part.speaks_for(resource):
            name = self.name_of(resource) if self.part.reads_names else None
            for where, text in (("label", resource.label), ("name", name), ("key", resource.key)):
                mention = self.part.read(resource, where, text) if isinstance(text, str) else None
                # One label cannot be true of a block that calls of its module put in different places.
                if mention and not (where == "label" and _block_in_source(resource) in self._in_several_places):
                    found.append(mention)
            found += self._of_modules(resource)
        mentions = [mention for mention in found if mention]
        return self._without_overruled(resource, mentions) if mentions else []

    def _of_modules(self, resource: Resource) -> Iterator[Mention]:
        """The words of the modules around it, from the innermost outwards, as far as the first sure one."""
        for module, where, text in self._module_texts(resource.module, resource.cloud):
            if mention := self.part.read(resource, where, text):
                yield mention._replace(module=module)
                if mention.confidence is Confidence.SURE:
                    return

    def _find_module_texts(self, innermost: Module, cloud: str) -> list[tuple[Module, str, str]]:
        return [
            (module, where, text)
            for module in innermost.lineage()[:-1]
            for where, text in (("module key", module.key), ("module", module.call.name))
            if isinstance(text, str) and self.part.may_read(cloud, where, text)
        ]

    def _without_overruled(self, resource: Resource, mentions: list[Mention]) -> list[Mention]:
        """A word that the author wrote, and that is true of the resource, overrules any but a sure one."""
        astray = [each for each in mentions if self.is_astray(resource, each)]
        if not astray:
            return mentions
        has_true_word = any(each.where not in ("name", "zone") for each in mentions if each not in astray)

        def is_overruled(mention: Mention) -> bool:
            is_open = has_true_word or mention.confidence < Confidence.SURE
            if mention.module and (there := self.members_there(mention.module, mention)):
                # The module spans places. That is deliberate, unless this resource merely lacks the others' alias.
                return is_open or not self._lacks_alias(resource, there)
            return has_true_word and mention.confidence < Confidence.SURE

        return [each for each in mentions if each not in astray or not is_overruled(each)]

    def _lacks_alias(self, resource: Resource, others: list[Resource]) -> bool:
        says_away = self.says_away(f"{resource.label} {self.name_of(resource) or ''}")
        return all(each.provider.alias for each in others) and not (
            says_away or self.part.is_placed_on_purpose(resource)
        )

    @cached_property
    def _members(self) -> dict[Module, dict[tuple[str | None, Provider], Resource]]:
        members: dict[Module, dict[tuple[str | None, Provider], Resource]] = defaultdict(dict)
        for resource in self.resources:
            for module in resource.module.lineage():
                members[module].setdefault((self.part.place_of(resource), resource.provider), resource)
        return members

    @cached_property
    def _in_several_places(self) -> set[Hashable]:
        places: dict[Hashable, dict[Module, set[str]]] = defaultdict(lambda: defaultdict(set))
        for resource in self.resources:
            if resource.module.parent and (place := self.part.place_of(resource)):
                places[_block_in_source(resource)][resource.module].add(place)
        return {block for block, by_module in places.items() if len(set(map(frozenset, by_module.values()))) > 1}


def _block_in_source(resource: Resource) -> Hashable:
    return str(resource.module.call.call.get("source")), resource.block.id


def _zones(resource: Resource) -> list[str]:
    zones = values_at(resource.values, "availability_zone") + values_at(resource.values, "availability_zones")
    return zones and [zone for zone in zones if isinstance(zone, str)]
