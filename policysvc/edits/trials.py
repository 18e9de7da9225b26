"""Asks the rules what new findings each edit would bring, on their input as it would be after the edit."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from policysvc.edits.layout import NO_EFFECT, PlanLayout
from policysvc.edits.model import Effect
from policysvc.inventory.constraints.model import Constraint
from policysvc.inventory.keys.model import UniqueKey
from policysvc.inventory.model import Provider, Resource, grouped
from policysvc.model.report import Need, Remedy
from policysvc.terraform.plan.model import Json

# In another scope, a key moves with its parent or does not move at all.
MOVABLE_SCOPES = ("account", "region", "zone")

# Edits that do not meet share a trial. Past this many trials, findings get their fix in words only.
MAX_TRIALS = 100
Thing = Resource | Provider


class SimulatedInput:
    """The rules' input as it would be after an edit."""

    def __init__(self, layout: PlanLayout, effect: Effect, abandoned: Collection[Provider] = ()) -> None:
        self._layout = layout
        self._inventory = layout.inventory
        self._effect = effect
        self._abandoned = abandoned
        self._reread = {thing.module for thing in effect.moves if isinstance(thing, Resource) and not thing.managed}

    def input(self, document: Json) -> Json:
        things = self._inventory.by_address
        changed = {
            key: [self._changed(things[each["address"]], each) for each in document[key]]
            for key in ("resources", "data_sources", "providers")
        }
        return document | changed | {"estate": {}}

    def _changed(self, thing: Resource | Provider, document: Json) -> Json:
        return document | (
            self._provider(thing, document) if isinstance(thing, Provider) else self._resource(thing, document)
        )

    def _provider(self, provider: Provider, document: Json) -> Json:
        placement = self._layout.placement(provider, self._effect)
        return {
            "region": placement.region,
            "used": False if provider in self._abandoned else document["used"],
            "settings": None if document["settings"] is None else repr(placement[1:]),
        }

    def _resource(self, resource: Resource, document: Json) -> Json:
        ties = zip(self._inventory.constraints.of(resource), document["ties"], strict=True)
        claims = (claim for claim in document["claims"] if claim["scope"] in MOVABLE_SCOPES)
        return {
            "region": self._place(resource, "region"),
            "ties": [self._tie(each, tie) for each, tie in ties if each.apart or self._is_together(each)],
            "claims": [self._claim(resource, claim) for claim in claims],
            "mentions": [each | {"confidence": "sure"} for each in document["mentions"] if self._holds(resource, each)],
        }

    def _place(self, resource: Resource, part: str) -> str | None:
        """Return a resource's place. An unknown region gets a name too, so that a move to it counts as a move."""
        placement = self._layout.placement(resource, self._effect)
        unknown = f"region of {placement.provider.address}" if part == "region" and resource.regional else None
        return placement.part(part) or unknown

    def _is_together(self, constraint: Constraint) -> bool:
        """Return whether a constraint holds now. Others are left out, since their old finding would hide a new one."""
        return len({self._layout.place_of(end, constraint.part) for end in constraint.things} - {None}) == 1

    def _tie(self, constraint: Constraint, tie: Json) -> Json:
        ends = self._layout.ends(constraint, self._effect)
        one, other = (self._place(end, constraint.part) if isinstance(end, Resource) else end for end in ends)
        return tie | {
            "one": tie["one"] | {"place": one, "key": one},
            "other": tie["other"] | {"place": other, "key": other},
        }

    def _claim(self, resource: Resource, claim: Json) -> Json:
        parts = (part for part in MOVABLE_SCOPES if claim[part])
        return claim | {part: self._place(resource, part) or claim[part] for part in parts} | {"unknown": []}

    def _holds(self, resource: Resource, mention: Json) -> bool:
        """Return whether a word that names a resource's present region is a reason to stay there."""
        if resource.region.value not in mention["regions"]:
            return False
        if resource.module in self._reread and mention["where"] in ("zone", "name"):
            return False  # it may be made from a data source that moves too
        region, fixed_region = self._place(resource, "region"), self._inventory.region_signs.fixed_region
        ends = (end for each in self._layout.constraints_on(resource) if each.part == "region" for end in each.things)
        return not any(region == (end if isinstance(end, str) else fixed_region(end)) for end in ends)


class Objection(NamedTuple):
    rule: str
    addresses: tuple[str, ...]
    message: str
    remedies: tuple[Remedy, ...]
    is_about_place: bool


# The rules' findings for these resources, on an input that the function has changed.
TrialJudge = Callable[[Sequence[Resource], Callable[[Json], Json]], list[Objection]]
_UNTRIED = Objection("", (), "", (), is_about_place=True)


class Trials:
    """Runs the rules on edits, several at a time where they do not meet, and remembers the objections."""

    def __init__(self, layout: PlanLayout, judge: TrialJudge) -> None:
        self._layout = layout
        self._inventory = layout.inventory
        self._judge = judge
        self._found: dict[Effect, list[Objection]] = {}
        self._left = MAX_TRIALS
        self._waiting: list[Effect] = []

    def expect(self, effects: Iterable[Effect]) -> None:
        """Note the effects that may be asked about next, in order."""
        self._waiting = list(effects)

    def objections(self, effect: Effect) -> list[Objection]:
        if effect not in self._found and self._left:
            self._left -= 1
            self._try(self._independent([effect, *(each for each in self._waiting if each not in self._found)]))
        return self._found.get(effect, [_UNTRIED])

    def _independent(self, effects: Sequence[Effect]) -> list[Effect]:
        """Return the first effect, and each later one that can neither bring nor hide an earlier one's finding."""
        chosen: list[Effect] = []
        touched: set[Thing] = set()
        reached: set[Thing] = set()
        for effect in effects:
            if reached.isdisjoint(own := self._subjects(effect)) and touched.isdisjoint(near := self._near(own)):
                chosen.append(effect)
                touched |= own
                reached |= near
        return chosen

    def _try(self, effects: Sequence[Effect]) -> None:
        by_address = {thing.address: effect for effect in effects for thing in self._subjects(effect)}
        touched = {thing for effect in effects for thing in effect.touched if isinstance(thing, Resource)}
        owners = {each.owner for thing in touched for each in self._inventory.constraints.on(thing)}
        seen = sorted(touched | owners | self._namesakes(touched), key=lambda each: each.address)
        abandoned = {alias for effect in effects if (alias := self._layout.abandoned_alias(effect))}
        after = self._judge(seen, SimulatedInput(self._layout, reduce(or_, effects), abandoned).input)
        before = self._judge(seen, SimulatedInput(self._layout, NO_EFFECT).input) if after else []
        old = grouped(((each.rule, address), set(each.addresses)) for each in before for address in each.addresses)
        self._found.update((effect, []) for effect in effects)
        for each in after:
            is_old = any(known.issuperset(each.addresses) for known in old.get((each.rule, each.addresses[0]), ()))
            # If two sides must differ and still do not, it is the wrong edit.
            if not is_old or (each.is_about_place and any(remedy.need is Need.APART for remedy in each.remedies)):
                for effect in {by_address[address] for address in each.addresses if address in by_address}:
                    self._found[effect].append(each)

    def _subjects(self, effect: Effect) -> set[Thing]:
        return effect.touched | set(filter(None, [self._layout.abandoned_alias(effect)]))

    def _near(self, things: set[Thing]) -> set[Thing]:
        resources = {thing for thing in things if isinstance(thing, Resource)}
        constraints = (each for resource in resources for each in self._inventory.constraints.on(resource))
        ends = {end for each in constraints for end in (each.owner, *each.things) if isinstance(end, Resource)}
        providers = self._inventory.providers if len(resources) < len(things) else ()
        return {*things, *ends, *self._namesakes(resources), *providers}

    def _namesakes(self, resources: Iterable[Resource]) -> set[Resource]:
        keys = {key for resource in resources for key in self._keys(resource)}
        return {holder for key in keys for holder in self._holders[key]}

    def _keys(self, resource: Resource) -> list[UniqueKey]:
        names = self._inventory.names
        is_rivalled = resource.managed and (names.has_namesake(resource) or names.shares_key(resource))
        return [each.key for each in names.claims(resource) if each.scope_kind in MOVABLE_SCOPES] if is_rivalled else []

    @cached_property
    def _holders(self) -> dict[UniqueKey, list[Resource]]:
        return grouped((key, resource) for resource in self._inventory.resources for key in self._keys(resource))
