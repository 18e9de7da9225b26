"""The things in an inventory. A value that cannot be established is None, never a guess."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from policysvc.providers.declaration import Target
from policysvc.terraform.plan.model import Json
from policysvc.terraform.source.values import Unknown

if TYPE_CHECKING:
    from policysvc.inventory.modules import Module, ResourceBlock
    from policysvc.terraform.plan.address import Key


class Fact(NamedTuple):
    value: str | None
    # How the value is known or, if it is not, why not and what would settle it.
    evidence: tuple[str, ...] = ()
    # Unknown values with one origin are provably the same.
    origin: str | None = None

    def comparable(self, owner: str) -> "Fact":
        """Equal only where the values provably are. An unknown without an origin is its owner's alone."""
        return Fact(self.value) if self.value is not None else Fact(None, origin=self.origin or owner)


NO_FACT = Fact(None)


class Resolved(NamedTuple):
    """The value of an expression."""

    value: Any
    evidence: tuple[str, ...] = ()
    # A plan shows `var.x` and `"${var.x}b"` alike. This names the variable that was taken for the whole value.
    inferred_from: str | None = None


class OtherBlock(NamedTuple):
    """An `action` or `ephemeral` block, which uses a provider and has no instance in the plan."""

    address: str
    module: str


@dataclass(eq=False, slots=True)
class Provider:
    """A provider configuration, or one instance of a configuration that has `for_each`."""

    address: str
    name: str
    cloud: str
    alias: str | None
    module: "Module"
    expressions: Json
    source: str = ""  # registry.terraform.io/hashicorp/aws
    key: "Key" = None
    has_for_each: bool = False
    # Set when the plan does not say which of these configurations is meant.
    candidates: "tuple[Provider, ...] | None" = None
    declared: bool | None = True
    used: bool | None = False
    resources: "list[Resource]" = field(default_factory=list)  # data sources too
    other_blocks: "list[OtherBlock]" = field(default_factory=list)
    region: Fact = NO_FACT
    zone: Fact = NO_FACT
    account: Fact = NO_FACT
    mapping_key: str | None = None  # the argument of an `account_mapping` that would give its unknown account
    has_regions: bool = False
    target: Target | None = None  # what `provider.toml` says that its account is; the three clouds have modules instead
    # For a target that resources go on below, as with Vault's namespaces: the server, and the path on it.
    nesting: tuple[Fact, Fact] | None = None

    @property
    def known_address(self) -> str | None:
        return None if self.candidates else self.address


@dataclass(eq=False, slots=True, repr=False)
class Resource:
    """One instance of a managed resource or a data source."""

    address: str
    type: str
    label: str
    key: "Key"
    managed: bool
    cloud: str
    module: "Module"
    block: "ResourceBlock"
    action: str  # no-op, create, update, replace, delete, forget or read
    values: Json  # after the apply; for a resource that leaves the state, before it
    change: Json
    moved_from: str | None = None
    deposed: "tuple[Json, ...]" = ()  # the changes of leftovers from earlier replacements
    provider: Provider = field(init=False)
    regional: bool = False
    region: Fact = NO_FACT
    zone: str | None = None
    is_global: bool = False  # its location, or its parent's, is given as `global`
    follows_parent: bool = False
    parent_account: Fact | None = None  # set if it lands there, whichever account its provider works in
    # Where the existing object lives, if its provider has since been pointed elsewhere.
    left_behind_in: str | None = None
    leaves_state: bool = field(init=False)

    def __post_init__(self) -> None:
        self.leaves_state = self.action in ("delete", "forget")

    def has(self, attribute: str) -> bool:
        """Whether its type has the attribute, set or not."""
        return attribute in self.values or self.is_unknown(attribute)

    def is_unknown(self, attribute: str) -> bool:
        marks = self.change.get("after_unknown")
        return type(marks) is dict and marks.get(attribute) is True


@dataclass(frozen=True)
class Computed(Unknown):
    """An attribute of a resource that the apply will settle."""

    resource: Resource | None = None


class Attribute(str):
    """A known attribute of a resource, which remembers the resource."""

    resource: Resource


class Reference(NamedTuple):
    attribute: str
    target: Resource | None  # None for the identifier of something outside the plan
    region: str | None
    evidence: str
    type_prefix: str | None = None  # how the type of that outside object begins
    account: str | None = None  # of that outside object
