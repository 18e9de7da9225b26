"""Where everything in a plan lands, and what holds it there."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from policysvc.edits.model import Effect, Placement
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.constraints.model import Constraint
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Fact, Module, ModuleCall, Provider, Resource, ResourceBlock, grouped
from policysvc.inventory.targets.accounts import account_of
from policysvc.inventory.targets.settings import account_arguments
from policysvc.providers.keys import LOCATING
from policysvc.terraform.plan.expressions import is_set

NO_EFFECT = Effect()


class PlanLayout:
    """Answers where things land, now or after an edit."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.resources = [
            thing for thing in inventory.by_address.values() if isinstance(thing, Resource) and not thing.leaves_state
        ]
        self._placements: dict[Resource | Provider, Placement] = {}

    def placement(self, thing: Resource | Provider, effect: Effect = NO_EFFECT) -> Placement:
        if thing in effect.moves:
            return effect.moves[thing]
        if thing not in self._placements:
            self._placements[thing] = self._present_placement(thing)
        return self._placements[thing]

    def through(self, resource: Resource, provider: Placement) -> Placement:
        """Return where the resource would land if its provider were this one."""
        now, cloud = self.placement(resource), cloud_named(resource.cloud)
        chooses_account = cloud.account_attribute and self.sets(resource, cloud.account_attribute)
        means_other = self.inventory.facts.region_argument_means_other(resource.type)
        chooses_region = not means_other and any(self.sets(resource, name) for name in LOCATING)
        follows = (
            resource.regional and cloud.provider_chooses_region and not (chooses_region or resource.follows_parent)
        )
        return Placement(
            provider.provider,
            provider.region if follows else now.region,
            provider.zone if follows and now.zone else now.zone,
            now.account if chooses_account else provider.account,
        )

    def home_of(self, resource: Resource, part: str) -> str | None:
        """Return where a resource's existing object is, if its provider has been pointed elsewhere."""
        return self.inventory.accounts_left_behind.get(resource) if part == "account" else resource.left_behind_in

    def sets(self, resource: Resource, attribute: str) -> bool:
        """Return whether a resource sets an attribute. A null from a variable leaves it to the provider."""
        if not is_set(resource.block.expressions.get(attribute)):
            return False
        return self.inventory.resolver.resource_argument(resource, attribute).value is not None

    def constraints_on(self, thing: Resource | Provider) -> list[Constraint]:
        """Return the constraints that hold a thing together with something else."""
        found = self.inventory.constraints.on(thing) if isinstance(thing, Resource) else ()
        return [each for each in found if not each.apart]

    def ends(self, constraint: Constraint, effect: Effect) -> Iterator[Resource | str]:
        """Yield what the constraint would hold together: the resources that it then leads to, or places as text."""
        owner = constraint.owner
        for end in (constraint.one, constraint.other):
            if isinstance(end.thing, Resource):
                yield effect.retargets.get((owner, end.thing), end.thing)
            else:
                yield owner if end.path and (owner, constraint.attribute) in effect.rewrites else end.thing

    def place_of(self, end: Resource | str, part: str, effect: Effect = NO_EFFECT) -> str | None:
        return end if isinstance(end, str) else self.placement(end, effect).part(part)

    def moves_what_exists(self, effect: Effect) -> bool:
        """Return whether an edit would send a resource anywhere but to where its existing object is."""
        for thing, after in effect.moves.items():
            if isinstance(thing, Resource) and thing.managed and self.placement(thing)[1:] != after[1:]:
                homes = {part: home for part in ("region", "account") if (home := self.home_of(thing, part))}
                if any(after.part(part) != home for part, home in homes.items()) if homes else thing.action != "create":
                    return True
        return False

    def abandoned_alias(self, effect: Effect) -> Provider | None:
        gained = {placement.provider for placement in effect.moves.values()}
        for provider in dict.fromkeys(self.placement(thing).provider for thing in effect.moves):
            is_left = all(user in effect.moves or user.leaves_state for user in provider.resources)
            if provider.alias and provider not in gained and is_left:
                return provider
        return None

    def empties_a_region(self, effect: Effect) -> bool:
        movers = [thing for thing in effect.moves if isinstance(thing, Resource) and thing.managed]
        leaving = Counter(self.placement(thing).region for thing in movers)
        leaving.subtract(effect.moves[thing].region for thing in movers)
        return any(region and count == self._population[region] for region, count in leaving.items())

    def written_alike(self, block: ResourceBlock) -> Sequence[Resource]:
        """Return every instance of one piece of text, which several calls of a module share."""
        return self._by_text[_text_of(block)]

    def below(self, call: ModuleCall) -> Sequence[Resource]:
        return self._by_call.get(call, ())

    def calls_alike(self, call: ModuleCall) -> list[ModuleCall]:
        if call.source_call is None:
            return [call]
        place = call.source_call.location
        return [
            other for other in self._calls_named[call.name] if other.source_call and other.source_call.location == place
        ]

    def data_sources_in(self, module: Module) -> Sequence[Resource]:
        return self._data_by_module.get(module, ())

    def of_type(self, kind: str) -> Sequence[Resource]:
        return self._by_type.get(kind, ())

    def _present_placement(self, thing: Resource | Provider) -> Placement:
        if isinstance(thing, Provider):
            return Placement(thing, thing.region.value, thing.zone.value, _account(thing.account, thing))
        account = _account(account_of(thing, self.inventory.facts), thing.provider)
        region = thing.provider.region.value if thing.left_behind_in else thing.region.value
        return Placement(thing.provider, region, thing.zone, account)

    @cached_property
    def _population(self) -> Counter[str | None]:
        return Counter(self.placement(each).region for each in self.resources if each.managed)

    @cached_property
    def _by_text(self) -> dict[object, list[Resource]]:
        return grouped((_text_of(resource.block), resource) for resource in self.resources)

    @cached_property
    def _by_call(self) -> dict[ModuleCall, list[Resource]]:
        return grouped((module.call, resource) for resource in self.resources for module in resource.module.lineage())

    @cached_property
    def _calls_named(self) -> dict[str, list[ModuleCall]]:
        return grouped((call.name, call) for call in self._by_call)

    @cached_property
    def _data_by_module(self) -> dict[Module, list[Resource]]:
        return grouped((resource.module, resource) for resource in self.resources if not resource.managed)

    @cached_property
    def _by_type(self) -> dict[str, list[Resource]]:
        return grouped((resource.type, resource) for resource in self.resources)


def _text_of(block: ResourceBlock) -> object:
    return block.source.location if block.source else block


def _account(fact: Fact, provider: Provider) -> str | None:
    if not account_arguments(provider):
        return None
    return fact.value or fact.origin or f"account of {provider.address}"
