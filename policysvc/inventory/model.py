"""The things in an inventory: resources, provider configurations, and the tree of modules that holds them.

A value that cannot be established is None, never a guess.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from policysvc.model.location import Location
from policysvc.providers.declaration import Target
from policysvc.terraform.plan.address import Key, last_call, with_key, within
from policysvc.terraform.plan.expressions import arguments
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.source.provider_syntax import ProviderReference, passed_providers
from policysvc.terraform.source.syntax import Block
from policysvc.terraform.source.values import Unknown

if TYPE_CHECKING:
    from policysvc.terraform.source.tree import SourceModule

BlockId = tuple[str, str, str]  # mode, type and label

_HAS_STEP = re.compile(r"settle it|[;:] check |writes it again")

_Group = TypeVar("_Group")
_Item = TypeVar("_Item")


class Fact(NamedTuple):
    value: str | None
    # How the value is known or, if it is not, why not and what would settle it.
    evidence: tuple[str, ...] = ()
    # Unknown values with one origin are provably the same.
    origin: str | None = None

    def comparable(self, owner: str) -> "Fact":
        """Return a copy that equals only provably equal values. An unknown without an origin is its owner's alone."""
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
    key: Key = None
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
    key: Key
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

    @property
    def unknown_marks(self) -> Json:
        """The plan's `after_unknown`, by attribute."""
        marks = self.change.get("after_unknown")
        return marks if isinstance(marks, dict) else {}

    def attribute_names(self) -> set[str]:
        return {*self.values, *self.unknown_marks}

    def has(self, attribute: str) -> bool:
        """Return whether its type has the attribute, set or not."""
        return attribute in self.values or self.is_unknown(attribute)

    def is_unknown(self, attribute: str) -> bool:
        marks = self.change.get("after_unknown")
        return type(marks) is dict and marks.get(attribute) is True


@dataclass(frozen=True)
class Computed(Unknown):
    """An attribute of a resource that the apply will settle."""

    resource: Resource | None = None


class ResourceText(str):
    """A known attribute of a resource, which remembers the resource."""

    resource: Resource


class Reference(NamedTuple):
    attribute: str
    target: Resource | None  # None for the identifier of something outside the plan
    region: str | None
    evidence: str
    type_prefix: str | None = None  # how the type of that outside object begins
    account: str | None = None  # of that outside object


class ModuleCall:
    """A module as it is configured: what all its instances share."""

    def __init__(
        self, parent: "ModuleCall | None", name: str, call: Json, root_source: "SourceModule | Unknown"
    ) -> None:
        self.parent = parent
        self.name = name
        self.path: str = within(parent.path, f"module.{name}") if parent else ""
        self.call = call
        self.config: Json = call.get("module") or {}
        self.blocks: dict[BlockId, ResourceBlock] = {
            (config["mode"], config["type"], config["name"]): ResourceBlock(self, config, configured=True)
            for config in self.config.get("resources") or ()
        }
        self.children: dict[str, ModuleCall] = {}
        self._root_source = root_source
        self.by_path: dict[str, ModuleCall] = parent.by_path if parent else {}  # every call of the plan
        self.by_path[self.path] = self

    @classmethod
    def root_of(cls, plan: Plan, root_source: "SourceModule | Unknown") -> "ModuleCall":
        root = cls(None, "", {"module": plan.root_module}, root_source)
        for module in plan.configured_modules:
            if module.parent:
                parent = root.by_path[module.parent.path]
                parent.children[module.name] = cls(parent, module.name, module.call, root_source)
        return root

    def block(self, block_id: BlockId) -> "ResourceBlock":
        if block_id not in self.blocks:
            config = dict(zip(("mode", "type", "name"), block_id, strict=True))
            self.blocks[block_id] = ResourceBlock(self, config, configured=False)
        return self.blocks[block_id]

    def child(self, name: str) -> "ModuleCall":
        if name not in self.children:
            self.children[name] = ModuleCall(self, name, {}, self._root_source)
        return self.children[name]

    def descendants(self) -> "list[ModuleCall]":
        found = [self]
        for call in found:
            found.extend(call.children.values())
        return found

    @cached_property
    def _source(self) -> "SourceModule | Unknown":
        found = self._root_source
        if self.parent:
            found = self.parent.source.child(self.name) if self.parent.source else self.parent._source
        if isinstance(found, Unknown):
            return found
        headers: list[tuple[str, ...]] = [block.header for block in self.blocks.values() if block.configured]
        headers += [("module", name) for name, child in self.children.items() if child.call]
        return found.fitted_to(headers, self.path or "the root module")

    @property
    def source(self) -> "SourceModule | None":
        return None if isinstance(self._source, Unknown) else self._source

    @cached_property
    def source_call(self) -> Block | None:
        return self.parent.source.block("module", self.name) if self.parent and self.parent.source else None

    @cached_property
    def passed_providers(self) -> dict[str, ProviderReference]:
        """The call's `providers` map, which only source shows."""
        return passed_providers(self.source_call) if self.source_call else {}

    @property
    def nearest_location(self) -> Location | None:
        """The `module` block or, if its file is absent, that of the nearest call above it."""
        if self.parent is None:
            return None
        return self.parent.source.locate("module", self.name) if self.parent.source else self.parent.nearest_location

    @property
    def why_no_source(self) -> str:
        """What would settle a fact that the plan alone does not show."""
        if isinstance(self._source, Unknown):
            return self._source.reason
        return "the source does not show it: check that every file parses and that it is this plan's source"


class ResourceBlock:
    """A `resource` or `data` block. It is not `configured` if it was removed from the code."""

    def __init__(self, call: ModuleCall, config: Json, *, configured: bool) -> None:
        self.call = call
        self.config = config
        self.configured = configured
        self.id: BlockId = (config["mode"], config["type"], config["name"])
        self.expressions: Json = config.get("expressions") or {}
        self.provider: Provider | None = None  # once it is known to be the same for every instance

    @property
    def header(self) -> tuple[str, str, str]:
        return ("resource" if self.id[0] == "managed" else self.id[0], self.id[1], self.id[2])

    @cached_property
    def source(self) -> Block | None:
        return self.call.source.block(*self.header) if self.call.source else None

    @cached_property
    def arguments(self) -> dict[str, list[Any]]:
        by_path: dict[str, list[Any]] = {}
        for path, expression in arguments(self.expressions):
            by_path.setdefault(path, []).append(expression)
        return by_path


class Module:
    """One instance of a module."""

    __slots__ = ("address", "call", "children", "key", "parent", "resources")

    def __init__(self, call: ModuleCall, parent: "Module | None" = None, key: Key = None) -> None:
        self.call = call
        self.parent = parent
        self.key = key
        self.address: str = with_key(within(parent.address, f"module.{call.name}"), key) if parent else ""
        self.children: dict[str, dict[Key, Module]] = {}
        self.resources: dict[BlockId, dict[Key, Resource]] = {}

    def child(self, name: str, key: Key) -> "Module":
        instances = self.children.setdefault(name, {})
        if key not in instances:
            instances[key] = Module(self.call.child(name), self, key)
        return instances[key]

    def find(self, address: str) -> "Module":
        """Return the instance at an address. Call this on the root module."""
        calls = []
        while address:
            address, name, key = last_call(address)
            calls.append((name, key))
        module = self
        for name, key in reversed(calls):
            module = module.child(name, key)
        return module

    def lineage(self) -> "list[Module]":
        """Return this module, then each that encloses it."""
        return [self, *self.parent.lineage()] if self.parent else [self]

    def instances(self, block_id: BlockId) -> dict[Key, Resource]:
        """Return the instances that expressions can refer to."""
        return self.resources.get(block_id, {})


def with_step(reason: str, step: str) -> str:
    """End a reason with a step that would settle it, unless evaluation has already given one."""
    return reason if _HAS_STEP.search(reason) else f"{reason}; {step} would settle it"


def grouped(pairs: Iterable[tuple[_Group, _Item]]) -> dict[_Group, list[_Item]]:
    groups: dict[_Group, list[_Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups
