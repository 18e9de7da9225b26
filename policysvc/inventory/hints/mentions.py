"""Finds the words in a resource's name and address that suggest a place, and the signs that bear on them.

All that is here holds for regions and accounts alike. `policies/lib/words.rego` weighs the signs.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple, Protocol

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.patterns import matches_any
from policysvc.inventory.keys.claims import Names
from policysvc.inventory.model import Module, Provider, Resource
from policysvc.terraform.plan.expressions import values_at

_WORD = re.compile(r"[a-z0-9]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ZONE_ARGUMENTS = ("availability_zone", "availability_zones")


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


class PlaceWording(Protocol):
    """The vocabulary of one part of a target: region or account."""

    reads_names: bool

    def place_of(self, resource: Resource) -> str | None: ...

    def is_placed_on_purpose(self, resource: Resource) -> bool:
        """Return whether an alias or its own argument takes a resource away from the default provider's place."""

    def speaks_for(self, resource: Resource) -> bool:
        """Return whether words in a resource's name and address can say where it is."""

    def may_name_other(self, cloud: str, where: str, text: str, place: str | None) -> bool:
        """Return False if the text suggests this place or none, whichever resource has it."""

    def read(self, resource: Resource, where: str, text: str) -> Mention | None: ...


class Mentions:
    """Finds each resource's mentions of regions, or of accounts."""

    def __init__(self, part: PlaceWording, resources: Sequence[Resource], names: Names, facts: CloudFacts) -> None:
        self.part = part
        self.resources = [each for each in resources if not each.leaves_state]
        self._names = names
        self._facts = facts
        self.of = cache(self._find)
        self._module_texts = cache(self._find_module_texts)
        self._may_name_other = cache(part.may_name_other)

    def is_astray(self, resource: Resource, mention: Mention) -> bool:
        place = self.part.place_of(resource)
        return place is not None and place not in mention.places

    def astray(self, resource: Resource) -> list[Mention]:
        """Return those of a resource's mentions that name another place than it is in."""
        mentions = self.of(resource) if self._may_stray(resource) else ()
        return [mention for mention in mentions if self.is_astray(resource, mention)]

    def name_of(self, resource: Resource) -> str | None:
        return None if self._names.is_sensitive(resource) else self._names.name(resource)

    def says_away(self, text: str) -> bool:
        """Return whether a text has a word such as `replica` or `edge`."""
        return any(matches_any(word, self._facts.place_words.away_from_module) for word in split_words(text))

    def members_there(self, module: Module, mention: Mention) -> list[Resource]:
        """Return the resources in a module, at any depth, that are where the words say. One stands for all like it."""
        return [each for (place, _), each in self._members[module].items() if place in mention.places]

    def _may_stray(self, resource: Resource) -> bool:
        """Return False if no text of a resource names another place. This spares most resources `_find`."""
        place, cloud, names_other = self.part.place_of(resource), resource.cloud, self._may_name_other
        if place is None:
            return False
        name = self._names.name(resource) if self.part.reads_names else None
        return bool(
            names_other(cloud, "label", resource.label, place)
            or (name and names_other(cloud, "name", name, place))
            or (isinstance(resource.key, str) and names_other(cloud, "key", resource.key, place))
            or self._module_texts(resource.module, cloud, place)
            or not resource.values.keys().isdisjoint(_ZONE_ARGUMENTS)
        )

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
        """Yield the words of the modules around it, from the innermost outwards, as far as the first sure one."""
        for module, where, text in self._module_texts(resource.module, resource.cloud, None):
            if mention := self.part.read(resource, where, text):
                yield mention._replace(module=module)
                if mention.confidence is Confidence.SURE:
                    return

    def _find_module_texts(self, innermost: Module, cloud: str, place: str | None) -> list[tuple[Module, str, str]]:
        """List the keys and names of a module and those around it that may suggest another place than this."""
        return [
            (module, where, text)
            for module in innermost.lineage()[:-1]
            for where, text in (("module key", module.key), ("module", module.call.name))
            if isinstance(text, str) and self._may_name_other(cloud, where, text, place)
        ]

    def _without_overruled(self, resource: Resource, mentions: list[Mention]) -> list[Mention]:
        """Drop the mentions that are overruled. A true word that the author wrote overrules any but a sure one."""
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
    return [zone for name in _ZONE_ARGUMENTS for zone in values_at(resource.values, name) if isinstance(zone, str)]


def split_words(text: str) -> list[str]:
    return _WORD.findall(text if text.islower() else _CAMEL_HUMP.sub("-", text).lower())


class Sign(NamedTuple):
    kind: str
    detail: str


class _Mentioned(NamedTuple):
    resource: Resource
    mention: Mention


# By the places that they are named for and the place that they are in, one resource of each block.
_Groups = dict[tuple[frozenset[str], str | None], dict[Hashable, _Mentioned]]


class Signs:
    """Finds what else the plan shows about a word that names another place than its resource is in."""

    def __init__(self, mentions: Mentions, of_part: Callable[[Resource, Mention], Iterable[Sign]]) -> None:
        """`of_part` gives the signs that only regions, or only accounts, have."""
        self._mentions = mentions
        self._place_of = mentions.part.place_of
        self._of_part = of_part

    def of(self, resource: Resource, mention: Mention) -> list[Sign]:
        if not self._mentions.is_astray(resource, mention):
            return []
        if mention.where == "zone":
            return [Sign("zone", "the cloud refuses a zone of another region")]
        finders = {"hub": self._hub}
        if not mention.is_compound:
            finders |= {"alias": self._alias, "swap": self._swap, "sibling": self._sibling}
        shared = [Sign(kind, detail) for kind, find in finders.items() if (detail := find(resource, mention))]
        return [*self._of_part(resource, mention), *shared]

    def _hub(self, resource: Resource, mention: Mention) -> str | None:
        """Describe the sign that one place keeps a bucket for each account, or a queue for each market."""
        # To send two such blocks through one alias is a choice. One block's instances have no choice.
        is_sent = bool(resource.provider.alias) and not mention.is_key
        is_sure = mention.confidence is Confidence.SURE
        if (is_sure and not is_sent) or (mention.where == "module" and is_unused(mention)):
            return None
        for other in self._like(resource, mention):
            if is_sure and _call_of(other.resource) is _call_of(resource):
                continue
            if self._place_of(other.resource) == self._place_of(resource) and self._mentions.is_astray(*other):
                return f"{other.resource.address} is beside it, and is named for {other.mention.words}"
        return None

    def _alias(self, resource: Resource, mention: Mention) -> str | None:
        if mention.is_key and mention.confidence < Confidence.SURE:
            return None  # it may as well be a market, a customer or whom the resource serves
        if is_unused(mention) and (mention.is_whole or mention.confidence > Confidence.ORDINARY):
            return f"{mention.aliases[0].address} points there, and nothing uses it"
        if mention.confidence is Confidence.SURE:
            module = (mention.module and mention.module.parent) or resource.module
            for other in self._mentions.members_there(module, mention):
                if other.provider in mention.aliases:
                    return f"{other.address} goes there through {other.provider.address}"
        return None

    def _swap(self, resource: Resource, mention: Mention) -> str | None:
        for other, its in self._like(resource, mention):
            if self._place_of(other) in mention.places and self._place_of(resource) in its.places:
                return f"{other.address} is there, and is named for {its.words}"
        return None

    def _sibling(self, resource: Resource, mention: Mention) -> str | None:
        """Describe the sign of a block that was copied and half changed. A loop's key may just be outdated."""
        if mention.is_key:
            return None
        for other, its in self._like(resource, mention):
            if self._place_of(other) in its.places and _block(other, its) is not _block(resource, mention):
                return f"{other.address} is named for {its.words}, and is there"
        return None

    def _like(self, resource: Resource, mention: Mention) -> list[_Mentioned]:
        """Return other resources of the same kind that are named for another place."""
        groups = self._by_kind[_kind(resource, mention)]
        others = (blocks for (places, _), blocks in groups.items() if places.isdisjoint(mention.places))
        # Of two blocks, one is not the resource's own. More would show nothing new.
        return [other for blocks in others for other in islice(blocks.values(), 2)]

    @cached_property
    def _by_kind(self) -> dict[Hashable, _Groups]:
        found: dict[Hashable, _Groups] = defaultdict(dict)
        for resource in self._mentions.resources:
            for mention in self._mentions.of(resource):
                blocks = found[_kind(resource, mention)].setdefault((mention.places, self._place_of(resource)), {})
                blocks.setdefault(_block(resource, mention), _Mentioned(resource, mention))
        return found


def is_unused(mention: Mention) -> bool:
    """Return whether the words stand for an alias that nothing uses."""
    return bool(mention.aliases) and all(alias.used is False for alias in mention.aliases)


def _block(resource: Resource, mention: Mention) -> Hashable:
    return mention.module.call if mention.module else resource.block


def _call_of(resource: Resource) -> Hashable:
    """Return the block that chooses a resource's provider: its own at the root, and otherwise its module's call."""
    return resource.module.call if resource.module.parent else resource.block


def _kind(resource: Resource, mention: Mention) -> Hashable:
    """Return a key that like resources share: those of one type, or in modules of one source."""
    made_of = str(mention.module.call.call.get("source")) if mention.module else resource.type
    return made_of, mention.where, mention.pattern
