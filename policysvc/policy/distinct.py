"""Judges one of each group of resources that a rule cannot tell apart, and a whole group only if that one is named.

This holds only for a rule whose findings depend neither on addresses nor on how many resources are alike.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from policysvc.terraform.plan.model import Json

# Below this, a second request would cost more than the first one saves.
MIN_RESOURCES = 100


class Distinct:
    def __init__(self, document: Json) -> None:
        self._document = document
        groups: dict[str, list[Json]] = {}
        for resource in document["resources"]:
            groups.setdefault(repr([*{**resource, "address": None}.values()]), []).append(resource)
        self._groups = list(groups.values())

    def sample(self) -> Json:
        return self._document | {"resources": [group[0] for group in self._groups]}

    def widened(self, results: Iterable[Sequence[Any]]) -> Json | None:
        """Return the sample, with all of each group of which a finding names one. None if that adds nothing."""
        named = {address for values in results for items in values for item in items for address in item["addresses"]}
        kept = {id(each) for group in self._groups for each in (group if group[0]["address"] in named else group[:1])}
        if len(kept) == len(self._groups):
            return None
        return self._document | {"resources": [each for each in self._document["resources"] if id(each) in kept]}
