"""What a configuration declares beside resources: module calls, provider constraints, variables and outputs.

A plan drops the provider requirements of a module that inherits or is handed its provider. Only source shows those.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from policysvc.inventory.model import ModuleCall, Resource, grouped
from policysvc.model.location import Location
from policysvc.terraform.plan.address import within, without_keys
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.source.module_source import ModuleSource, read_module_source
from policysvc.terraform.source.provider_syntax import are_all_listed, requirements

_BUILT_IN = "terraform.io/builtin/"


@dataclass(frozen=True)
class ProviderConstraint:
    call: ModuleCall
    name: str
    source: str | None
    version: str | None  # "" if the module sets none
    declared: bool | None  # whether `required_providers` lists it
    location: Location | None

    @property
    def address(self) -> str:
        return within(self.call.path, f"required_providers.{self.name}")


def _constraints_of(call: ModuleCall, plan: Plan, default_host: str) -> Iterator[ProviderConstraint]:
    source = call.source
    written = requirements(source.settings()) if source else {}
    is_read = source is not None and are_all_listed(source.settings()) and not source.why_unread("required_providers")
    configs = plan.provider_configs.values()
    in_plan = {each["name"]: each for each in configs if (each.get("module_address") or "") == call.path}
    used = _used(call, plan, {*written, *in_plan})
    for name in sorted({*written, *in_plan, *used}):
        entry, config = written.get(name), in_plan.get(name)
        full_name = (config or {}).get("full_name")
        if entry and entry.source is not None and not full_name:
            full_name = _full_name(entry.source or name, default_host)
        full_name = full_name or used.get(name, {}).get("full_name")
        if config:
            version: str | None = str(config.get("version_constraint") or "")
        else:
            version = (entry.version if entry else "") if is_read else None
        if not (full_name or "").startswith(_BUILT_IN):
            location = source.placed(entry.location) if source and entry else _first_use(call, name)
            declared = True if entry else False if is_read else None
            yield ProviderConstraint(call, name, full_name, version, declared, location)


def _used(call: ModuleCall, plan: Plan, named: set[str]) -> dict[str, Json]:
    """Return the configurations that the module's blocks go through, by the module's own name for the provider."""
    used: dict[str, Json] = {}
    for block in call.blocks.values():
        if key := block.config.get("provider_config_key"):
            config = plan.provider_configs.get(key) or {}
            # The key has the name that the configuring module uses, which need not be this module's.
            in_key, implied = key.rpartition(":")[2].partition(".")[0], block.id[1].partition("_")[0]
            written = block.source.attributes.get("provider") if block.source and in_key != implied else None
            if written:
                name = written.text.strip('"').partition(".")[0]
            else:
                name = implied if block.source or (implied in named and in_key not in named) else in_key
            used[name] = config or used.get(name, {})
    return used


def _first_use(call: ModuleCall, name: str) -> Location | None:
    if call.source is None:
        return None
    users = (block.header for block in call.blocks.values() if block.id[1].partition("_")[0] == name)
    return next(filter(None, (call.source.locate(*header) for header in (("provider", name), *users))), None)


def _full_name(written: str, default_host: str) -> str:
    if written == "terraform":
        return _BUILT_IN + written
    parts = written.lower().split("/")
    return "/".join([default_host, "hashicorp"][: max(3 - len(parts), 0)] + parts)


class Declaration(NamedTuple):
    location: Location | None
    evidence: tuple[str, ...] = ()
    is_new: bool = True


class Declarations:
    """Module calls, provider constraints, variables and outputs, as things that a finding can be about."""

    def __init__(self, plan: Plan, root: ModuleCall, resources: Sequence[Resource]) -> None:
        self._plan = plan
        self._root = root
        self._resources = resources
        self._found: dict[str, Declaration | None] = {}

    @cached_property
    def calls(self) -> dict[str, ModuleCall]:
        """The module calls by address. A module that has left the code is not among them."""
        return dict(sorted((call.path, call) for call in self._root.descendants() if call.parent and call.call))

    @cached_property
    def constraints(self) -> dict[str, ProviderConstraint]:
        modules = (self._root, *self.calls.values())
        return {
            each.address: each
            for call in modules
            for each in _constraints_of(call, self._plan, self._plan.default_registry)
        }

    def source_of(self, call: ModuleCall) -> ModuleSource | None:
        written = call.call.get("source")
        return (
            read_module_source(written, self._plan.default_registry) if written and isinstance(written, str) else None
        )

    def credentials(self) -> Iterator[str]:
        for source in filter(None, map(self.source_of, self.calls.values())):
            yield from source.credentials

    def find(self, address: str) -> Declaration | None:
        if address not in self._found:
            self._found[address] = self._find(address)
        return self._found[address]

    def _find(self, address: str) -> Declaration | None:
        kind, _, name = address.partition(".")
        if call := self.calls.get(without_keys(address)):
            return self._call(call, address)
        if "required_providers." in address and address in self.constraints:
            return self._constraint(self.constraints[address])
        if kind == "var" and name in (self._root.config.get("variables") or {}):
            return Declaration(self._in_root("variable", name))
        if kind == "output" and (change := follow(self._plan.document, ("output_changes", name))):
            return Declaration(self._in_root("output", name), is_new=change.get("actions") != ["no-op"])
        return Declaration(self._in_root("terraform")) if address == "terraform" else None

    def _in_root(self, *header: str) -> Location | None:
        return self._root.source.locate(*header) if self._root.source else None

    def _call(self, call: ModuleCall, address: str) -> Declaration:
        """Describe a module call. A plan does not say whether one is new, so its resources stand for it."""
        evidence = []
        if source := self.source_of(call):
            evidence.append(f"source {source.text} ({source.kind})")
            if source.kind == "registry":
                evidence.append(_versions(call.call.get("version_constraint")))
        inside = self._inside(call)
        if address != call.path:
            inside = [each for each in inside if each.address.startswith((f"{address}.", f"{address}["))]
        is_new = not inside or any(each.action != "no-op" for each in inside)
        return Declaration(call.nearest_location, tuple(evidence), is_new)

    def _constraint(self, constraint: ProviderConstraint) -> Declaration:
        call = constraint.call
        evidence = [f"{call.path or 'the root module'} needs {constraint.source or constraint.name}"]
        if constraint.version is None:
            evidence.append(f"version constraint unknown: {call.why_no_source}")
        else:
            evidence.append(_versions(constraint.version))
        evidence += ["required_providers does not list it"] * (constraint.declared is False)
        is_new = any(
            each.action in ("create", "replace")
            and (constraint.source == each.provider.source or constraint.name in (each.provider.name, each.cloud))
            for each in self._inside(call)
        )
        return Declaration(constraint.location or call.nearest_location, tuple(evidence), is_new)

    def _inside(self, call: ModuleCall) -> list[Resource]:
        return [resource for each in call.descendants() for resource in self._by_call.get(each, ())]

    @cached_property
    def _by_call(self) -> dict[ModuleCall, list[Resource]]:
        return grouped((resource.module.call, resource) for resource in self._resources)


def _versions(constraint: object) -> str:
    return f"version constraint {constraint}" if constraint else "no version constraint"
