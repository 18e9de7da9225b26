"""An edit, and where things would land after it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Self

from policysvc.inventory.model import Provider, Resource
from policysvc.model.location import Location
from policysvc.model.patch import Change


class Placement(NamedTuple):
    provider: Provider
    region: str | None
    zone: str | None
    account: str | None  # its id or, if that is not known, a text that equal accounts share

    def part(self, name: str) -> str | None:
        return self.account if name == "account" else self.zone if name == "zone" else self.region


class Invasiveness(IntEnum):
    """How much of what the author wrote an edit goes against. A forgotten line is the likeliest slip."""

    ADDS = 0
    REPLACES = 1
    REMOVES = 2


@dataclass(frozen=True, eq=False)
class Effect:
    """What an edit would change: where things land, what they refer to, and which values name a region."""

    moves: Mapping[Resource | Provider, Placement] = field(default_factory=dict)
    # By referrer and its present target, the resource that it would refer to instead.
    retargets: Mapping[tuple[Resource, Resource], Resource] = field(default_factory=dict)
    # Attributes whose written value would name the resource's own region.
    rewrites: frozenset[tuple[Resource, str]] = frozenset()

    def __or__(self, other: Self) -> "Effect":
        return Effect(
            {**self.moves, **other.moves}, {**self.retargets, **other.retargets}, self.rewrites | other.rewrites
        )

    @property
    def touched(self) -> set[Resource | Provider]:
        return {*self.moves, *(pair[0] for pair in self.retargets), *(pair[0] for pair in self.rewrites)}


@dataclass(frozen=True, eq=False)
class Edit:
    site: str  # what is edited, in words that stay the same from run to run
    sentence: str
    snippet: str  # HCL to paste, or ""
    invasiveness: Invasiveness
    effect: Effect
    location: Location | None = None
    change: Change | None = None  # None if the line is not in the user's own HCL files


@dataclass(frozen=True)
class Solution:
    edits: tuple[Edit, ...]
    findings: frozenset[int]  # by position
    loose_end: str | None = None
