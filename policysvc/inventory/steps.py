"""The steps that establish a plan's facts: values, targets, placement, keys, constraints and hints.

Each takes the results of earlier steps as its arguments. Those after placement are costly, and run on first use.
"""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.constraints.graph import Constraints
from policysvc.inventory.constraints.model import Places
from policysvc.inventory.constraints.unchecked import UncheckedConstraints
from policysvc.inventory.declarations import Declarations
from policysvc.inventory.hints.accounts import AccountNames, AccountWords
from policysvc.inventory.hints.mentions import Mentions, PlaceWording, Signs
from policysvc.inventory.hints.regions import RegionSigns, RegionWords
from policysvc.inventory.keys.claims import Names, made_by_platform
from policysvc.inventory.keys.limits import NameLimits
from policysvc.inventory.keys.systems import Systems
from policysvc.inventory.model import Module, ModuleCall, Provider, Resource, ResourceBlock
from policysvc.inventory.placement import Placer
from policysvc.inventory.resources import list_resources
from policysvc.inventory.targets.accounts import accounts_left_behind, settle_accounts
from policysvc.inventory.targets.binding import Providers
from policysvc.inventory.targets.regions import settle_regions
from policysvc.inventory.targets.settings import credential_texts, effective_settings
from policysvc.inventory.values.configured import DynamicBlocks
from policysvc.inventory.values.known_parts import KnownParts
from policysvc.inventory.values.references import References
from policysvc.inventory.values.resolver import Resolver, provider_block
from policysvc.inventory.values.tags import Tags
from policysvc.model.location import Location
from policysvc.model.run import Run
from policysvc.terraform.plan.address import within
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.values import Unknown

if TYPE_CHECKING:
    from policysvc.inventory.values.dependencies import Dependencies
    from policysvc.terraform.source.tree import Source


class Steps:
    """A plan's facts. Making one runs the steps up to placement, and each later step is a cached property."""

    def __init__(
        self,
        plan: Plan,
        source: "Source | None",
        facts: CloudFacts,
        accounts: Mapping[str, str] | None = None,
        run: Run | None = None,
    ) -> None:
        run = run or Run()
        self.plan = plan
        self.run = run
        self.source = source
        self.facts = facts
        if source:
            source.read_as_planned(plan)
        root_source = source.root if source else Unknown(f"{run.source_words} would settle it")
        root = Module(ModuleCall.root_of(plan, root_source))
        self.root = root.call

        # Values, and the provider of each resource.
        # TFE names a run task's workspace; anywhere else it is what the folder has selected.
        workspace = run.workspace if run.task_result_id is not None else source.workspace if source else None
        self.resolver = Resolver(plan, credential_texts(plan, root, facts), workspace)
        providers = Providers(plan, root, self.resolver)
        self._with_data = list_resources(plan, root)
        for resource in self._with_data:
            providers.bind(resource)
        self.providers = providers.configurations
        self.resources = [resource for resource in self._with_data if resource.managed]
        self.data_sources = [resource for resource in self._with_data if not resource.managed]
        self.declarations = Declarations(plan, root.call, self.resources)
        self.tags = Tags(self.resolver)
        self.references = References(self._with_data, self.resolver, facts)

        # Targets, then placement.
        settle_regions(self.providers + providers.derived, self.resolver, facts, run)
        settle_accounts(self.providers + providers.derived, self.resolver, facts, accounts or {}, run.environment)
        Placer(plan, self.resolver, self.references, facts).place(self._with_data)

    @cached_property
    def known_parts(self) -> KnownParts:
        return KnownParts(self.resolver, self.tags, DynamicBlocks(self.plan, self._with_data, self.resolver.from_plan))

    @cached_property
    def dependencies(self) -> "Dependencies":
        # Only the service needs this, so `check` does not load it.
        from policysvc.inventory.values.dependencies import Dependencies

        return Dependencies(self.plan, self.resolver)

    @cached_property
    def names(self) -> Names:
        return Names(self.resources, self.resolver, self.references, self.facts)

    @cached_property
    def systems(self) -> Systems:
        return Systems(self.resources, self.references, self.facts)

    @cached_property
    def name_limits(self) -> NameLimits:
        return NameLimits(self.resources, self.facts)

    @cached_property
    def made_by_platform(self) -> dict[Resource, str]:
        return made_by_platform(self._with_data, self.names, self.facts)

    @cached_property
    def places(self) -> Places:
        return Places(self._with_data, self.references, self.facts)

    @cached_property
    def constraints(self) -> Constraints:
        return Constraints(self.places, self.references, self.facts)

    @cached_property
    def unchecked_constraints(self) -> UncheckedConstraints:
        return UncheckedConstraints(self.constraints, self.references, self.places, self.facts)

    @cached_property
    def region_words(self) -> RegionWords:
        return RegionWords(self.resources, self.providers, self.facts)

    @cached_property
    def account_names(self) -> AccountNames:
        return AccountNames(self.providers, self.resolver, self.region_words, self.facts)

    @cached_property
    def account_words(self) -> AccountWords:
        return AccountWords(self.providers, self.account_names, self.references, self.facts)

    @cached_property
    def mentions(self) -> dict[str, Mentions]:
        parts: dict[str, PlaceWording] = {"region": self.region_words, "account": self.account_words}
        return {name: Mentions(part, self.resources, self.names, self.facts) for name, part in parts.items()}

    @cached_property
    def region_signs(self) -> RegionSigns:
        mentions = self.mentions["region"]
        return RegionSigns(mentions, self.providers, self.resolver, self.references, self.constraints, self.facts)

    @cached_property
    def signs(self) -> dict[str, Signs]:
        return {
            "region": Signs(self.mentions["region"], self.region_signs.of),
            "account": Signs(self.mentions["account"], self.account_words.signs),
        }

    @cached_property
    def accounts_left_behind(self) -> dict[Resource, str]:
        return accounts_left_behind(self.plan, self.resources, self.facts)

    @cached_property
    def is_all_new(self) -> bool:
        return all(resource.action == "create" for resource in self.resources)

    def has_one_action(self, resource: Resource) -> bool:
        """Return whether the plan does the same to every instance of its block in its module."""
        return len(self._actions[resource.module, resource.block]) == 1

    @cached_property
    def _actions(self) -> dict[tuple[Module, ResourceBlock], set[str]]:
        found: dict[tuple[Module, ResourceBlock], set[str]] = {}
        for each in self._with_data:
            found.setdefault((each.module, each.block), set()).add(each.action)
        return found

    @cached_property
    def by_address(self) -> dict[str, Resource | Provider]:
        return {thing.address: thing for things in (self._with_data, self.providers) for thing in things}

    @cached_property
    def settings_groups(self) -> dict[Provider, tuple[int, bool]]:
        """For each aliased configuration, a number that equal settings share, and whether that is proved."""
        numbers: dict[Hashable, int] = {}
        groups = {}
        for provider in self.providers:
            if provider.alias and not provider.has_for_each:
                settings, is_proved = effective_settings(provider, self.resolver)
                groups[provider] = (numbers.setdefault(settings, len(numbers)), is_proved)
        return groups

    def location(self, address: str) -> Location | None:
        """Return the block behind an address or, if its module's source is absent, the nearest call of that module."""
        thing = self.by_address.get(address)
        if self.source is None:
            return None
        if thing is None:
            declaration = self.declarations.find(address)
            return declaration.location if declaration else None
        call = thing.module.call
        if isinstance(thing, Provider):
            block = provider_block(thing)
            found = block.location if block else self._requirement_location(thing)
        else:
            found = call.source.locate(*thing.block.header) if call.source else None
        return found or (None if call.source else call.nearest_location)

    def _requirement_location(self, provider: Provider) -> Location | None:
        """Locate a provider without a block: at its entry in `required_providers`, or else its first use."""
        address = within(provider.module.call.path, f"required_providers.{provider.name}")
        declaration = self.declarations.find(address)
        in_resources = (self.location(resource.address) for resource in provider.resources[:1])
        return (declaration and declaration.location) or next(in_resources, None)
