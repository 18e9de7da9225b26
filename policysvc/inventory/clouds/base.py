"""What the inventory asks of a cloud. The answers here are the defaults, for a provider that has no module."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.model import Fact, Resource
from policysvc.model.run import HIDDEN
from policysvc.providers.keys import KeyDefinition
from policysvc.terraform.plan.model import Json


class Identifier(NamedTuple):
    """What the text of an identifier says about its object."""

    noun: str  # for messages, such as "an ARN"
    account: str | None = None
    region: str | None = None
    type_prefix: str | None = None  # how the object's resource type begins
    stands_for_name: bool = False  # an argument that takes a name takes this too
    gives_children_its_account: bool = False


class Tagging(NamedTuple):
    """Where a resource's tags or labels are."""

    own: str  # a map, or blocks with `key` and `value`
    effective: str | None = None  # the attribute in which the provider merges them with its defaults
    defaults: str = ""  # the provider's argument for those


class PlacementContext(Protocol):
    """What a cloud may use to place a resource."""

    facts: CloudFacts

    def own_location(self, resource: Resource, attribute: str) -> Fact | None: ...

    def vanished(self, resource: Resource) -> Json | None: ...

    def note_if_left_behind(self, resource: Resource, lives_in: str | None) -> None: ...


def from_variables(
    environment: Mapping[str, str], names: Sequence[str], read: Callable[[str], str | None]
) -> Fact | None:
    """Read the first of these variables that is set, even if it cannot be read. Its text is never quoted."""
    name = next((name for name in names if environment.get(name)), None)
    if name is None:
        return None
    if environment[name] == HIDDEN:
        return Fact(None, (f"the workspace's {name} is sensitive or cannot be read",))
    value = read(environment[name])
    return Fact(value, (f"the workspace sets {name}" if value else f"the workspace's {name} has an unknown form",))


class Cloud:
    """How one cloud names accounts and regions, and where its resources land."""

    name = ""  # the provider's type

    # Provider configurations
    always_has_region = False  # even if the block sets none
    has_default_zone = False
    provider_chooses_region = True
    # The arguments that name the account, the most telling first. Without any, no account is looked for.
    account_arguments: tuple[str, ...] = ()
    # Configurations that agree on these and on `account_arguments` work in one account, even if it is not known.
    credential_arguments: tuple[str, ...] = ()
    account_hint = ""  # what to set so that the account is known
    part_of_account_looks_whole = False

    # Environment variables, for what a provider block leaves out. Of regions and zones, the first that is set counts.
    region_variables: tuple[str, ...] = ()
    zone_variables: tuple[str, ...] = ()
    account_variables: tuple[str, ...] = ()  # all whose values `account_in_environment` reads
    tagged_variables: tuple[str, ...] = ()  # those of them that may end in `_TAG`
    credential_variables: tuple[str, ...] = ()  # it reads only whether these are set

    # Resources
    account_attribute: str | None = None  # with which a resource chooses its own account
    account_in_identity: str | None = None  # the key of the account in a resource's identity
    locating_attributes: tuple[str, ...] = ()  # with which it chooses its own region or zone
    # A child that is given one of these attributes of its parent takes its place from that, not from its provider.
    link_attributes: tuple[str, ...] = ()
    parents_are_regional = False
    parents_ignore_case = False

    # Identifiers
    identifier_attribute: str | None = None  # holds the identifier that `parse_identifier` reads
    identifier_prefixes: tuple[str, ...] = ()
    marks_of_place: tuple[str, ...] = ()  # every text that `parse_reference` reads holds one

    def parse_identifier(self, text: str) -> Identifier | None:
        return None

    def parse_reference(self, text: str) -> Identifier | None:
        """Parse any text that leads to an object and says where it is: an identifier, a URL or a service's name."""
        return None

    def has_own_account(self, resource: Resource) -> bool:
        """Return False if a resource is in its parent's account, whichever provider it goes through."""
        return True

    def tagging(self, resource: Resource) -> Tagging | None:
        """Return where a resource's tags are, or None if its type takes none."""
        return None

    def is_whole_value(self, text: str) -> bool:
        """Return whether its form shows that a text is not just one part of a template."""
        return False

    def account_in_argument(self, text: str) -> str | None:
        """Return the account that one of `account_arguments` names."""
        return None

    def credentials_tag(self, arguments: Mapping[str, Any], variables: Json) -> str | None:
        """Return the tag of the workspace's credentials that a configuration uses: "" by default, None if not those.

        `arguments` are the account and credential arguments that it sets, and `variables` are the root module's.
        """
        return None if arguments else ""

    def account_in_environment(self, environment: Mapping[str, str], tag: str) -> Fact | None:
        """Return the account of the workspace's credentials with this tag. None if no variable tells."""
        return from_variables(environment, self.account_variables, self.account_in_argument)

    def account_in_attribute(self, text: str) -> str:
        """Return the account that `account_attribute` names."""
        return text

    def region_of_zone(self, text: str) -> str | None:
        return None

    def is_one_place(self, region: str | None, other: str | None) -> bool:
        """Return whether two regions are one place, which services may spell differently."""
        return region == other

    def separate_partition(self, region: str) -> str | None:
        """Return a region's partition, if that shares no account or fixed region with the main part of the cloud."""
        return None

    def region_in_state(self, resource: Resource, change: Json, facts: CloudFacts) -> str | None:
        """Return where the object lived before the change."""
        return None

    def place(self, resource: Resource, context: PlacementContext) -> None:
        """Set the resource's `regional`, `region` and `zone`."""
        own = context.own_location(resource, "region")
        if own or resource.provider.has_regions:
            resource.regional, resource.region = True, own or resource.provider.region

    def enclosing_attributes(self, resource: Resource, row: KeyDefinition) -> list[str]:
        """Return the attributes that may name the parent in which a resource lands, if `place` gave it no region."""
        return []
