"""Module calls, provider constraints, variables and outputs, as things that a finding can be about."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from policysvc.inventory.declarations.constraints import ProviderConstraint, constraints_of
from policysvc.inventory.model import Resource
from policysvc.inventory.modules import ModuleCall
from policysvc.model.location import Location
from policysvc.terraform.plan.address import without_keys
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.module_source import ModuleSource, read_module_source


class Declaration(NamedTuple):
    location: Location | None
    evidence: tuple[str, ...] = ()
    is_new: bool = True


class Declarations:
    def __init__(self, plan: Plan, root: ModuleCall, resources: Sequence[Resource]) -> None:
        self._plan = plan
        self._root = root
        self._resources = resources
        self._found: dict[str, Declaration | None] = {}

    @cached_property
    def calls(self) -> dict[str, ModuleCall]:
        """By address. A module that has left the code is not among them."""
        return dict(sorted((call.path, call) for call in self._root.descendants() if call.parent and call.call))

    @cached_property
    def constraints(self) -> dict[str, ProviderConstraint]:
        modules = (self._root, *self.calls.values())
        return {
            each.address: each
            for call in modules
            for each in constraints_of(call, self._plan, self._plan.default_registry)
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
        """A plan does not say whether a call is new, so its resources stand for it."""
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
        found: dict[ModuleCall, list[Resource]] = {}
        for resource in self._resources:
            found.setdefault(resource.module.call, []).append(resource)
        return found


def _versions(constraint: object) -> str:
    return f"version constraint {constraint}" if constraint else "no version constraint"
