"""The tree of module instances, which joins a plan's resources to its configuration and to source."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from policysvc.inventory.model import Provider, Resource
from policysvc.model.location import Location
from policysvc.terraform.plan.address import Key, last_call, with_key, within
from policysvc.terraform.plan.expressions import arguments
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.source.values import Unknown

if TYPE_CHECKING:
    from policysvc.terraform.source import tree

BlockId = tuple[str, str, str]  # mode, type and label


class ModuleCall:
    """A module as it is configured: what all its instances share."""

    def __init__(
        self, parent: "ModuleCall | None", name: str, call: Json, root_source: "tree.Module | Unknown"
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
    def root_of(cls, plan: Plan, root_source: "tree.Module | Unknown") -> "ModuleCall":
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
    def _source(self) -> "tree.Module | Unknown":
        found = self._root_source
        if self.parent:
            found = self.parent.source.child(self.name) if self.parent.source else self.parent._source
        if isinstance(found, Unknown):
            return found
        headers: list[tuple[str, ...]] = [block.header for block in self.blocks.values() if block.configured]
        headers += [("module", name) for name, child in self.children.items() if child.call]
        return found.fitted_to(headers, self.path or "the root module")

    @property
    def source(self) -> "tree.Module | None":
        return None if isinstance(self._source, Unknown) else self._source

    @cached_property
    def source_call(self) -> "tree.Block | None":
        return self.parent.source.block("module", self.name) if self.parent and self.parent.source else None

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
    def source(self) -> "tree.Block | None":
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
        """The instance at an address, for the root module."""
        calls = []
        while address:
            address, name, key = last_call(address)
            calls.append((name, key))
        module = self
        for name, key in reversed(calls):
            module = module.child(name, key)
        return module

    def lineage(self) -> "list[Module]":
        """This module, then each that encloses it."""
        return [self, *self.parent.lineage()] if self.parent else [self]

    def instances(self, block_id: BlockId) -> dict[Key, Resource]:
        """The instances that expressions can refer to."""
        return self.resources.get(block_id, {})
