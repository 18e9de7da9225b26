"""Gives a source the registry modules that it lacks, in the versions that agree with the plan."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Protocol

from policysvc.terraform.plan.model import ConfiguredModule, Plan
from policysvc.terraform.source.registry.address import ModuleAddress, is_local, registry_source
from policysvc.terraform.source.registry.agreement import Candidate
from policysvc.terraform.source.registry.package import DownloadFailed, NotFetched, Package
from policysvc.terraform.source.registry.shared_folder import wiring
from policysvc.terraform.source.registry.versions import Constraint
from policysvc.terraform.source.tree import Module, Source

UPLOADED = "source with .terraform/modules (terraform init)"
PINNED = "an exact version in its call would settle it"
_MAX_NAMED = 10


class Registries(Protocol):
    """Both methods raise NotFetched."""

    def packages(self, address: ModuleAddress, constraint: Constraint) -> Sequence[Package]:
        """Every version that meets the constraint, newest first."""

    def require_time(self) -> None: ...


def install_modules(source: Source, plan: Plan, registries: Registries) -> list[str]:
    """Returns notes for the report: which versions were read, and what went wrong."""
    source.read_as_planned(plan)
    return _Installer(source, plan, registries).run()


class _Installer:
    def __init__(self, source: Source, plan: Plan, registries: Registries) -> None:
        self._source = source
        self._plan = plan
        self._registries = registries
        self._candidate = cache(Candidate)
        self._read: dict[str, list[str]] = defaultdict(list)  # the calls of each module and version
        self._failed: dict[str, list[str]] = defaultdict(list)  # the calls that each fault stopped

    def run(self) -> list[str]:
        for call in self._plan.configured_modules[1:]:
            if is_local(str(call.call.get("source", "./"))) or not (caller := self._module(call.parent)):
                continue
            if caller.block("module", call.name) and not isinstance(caller.child(call.name), Module):
                try:
                    self._install(caller, call)
                except NotFetched as failure:
                    caller.go_without(call.name, f"module.{call.name} is not installed, and {failure}")
                    if isinstance(failure, DownloadFailed):
                        cause = f"The source of {call.path} could not be fetched: {failure}."
                        self._source.failed_downloads[call.path] = cause
                    if not failure.is_expected:
                        self._failed[str(failure)].append(call.path)
        read = "; ".join(f"{what} for {_listed(calls)}" for what, calls in self._read.items())
        notes = [f"Judged without the source of {_listed(calls)}: {why}." for why, calls in self._failed.items()]
        return notes + [f"Read from the registry: {read}."] * bool(read)

    def _module(self, call: ConfiguredModule | None) -> Module | None:
        if call is None or call.parent is None:
            return self._source.root
        caller = self._module(call.parent)
        found = caller and caller.child(call.name)
        return found if isinstance(found, Module) else None

    def _install(self, caller: Module, call: ConfiguredModule) -> None:
        # No reason quotes any other kind of source, since a URL may hold a password.
        found = registry_source(str(call.call["source"]), self._plan.default_registry)
        if found is None:
            raise NotFetched(f"only registry modules are fetched; {UPLOADED} would settle it", is_expected=True)
        address, subdir = found
        constraint = Constraint.parse(str(call.call.get("version_constraint") or ""))
        if constraint is None:
            raise NotFetched(f"its version constraint is not understood; {PINNED}")
        versions = []
        for candidate in map(self._candidate, self._registries.packages(address, constraint)):
            self._registries.require_time()
            if candidate.agrees(subdir, call.config):
                versions.append(candidate)
        if not versions:
            raise NotFetched(
                f"no published version of {address} that meets its constraint has the plan's blocks; "
                "a new plan would settle it"
            )
        numbers = [version.package.version for version in versions]
        which = f"{address} {_listed(numbers)}"
        if len(versions) > 1:
            wirings = [[wiring(folder) for folder, _ in each.folders(subdir, call.config)] for each in versions]
            if any(each != wirings[0] for each in wirings):
                raise NotFetched(f"the plan fits {which}, which differ in their providers; {PINNED}")

        def dispute(what: str) -> str:
            reason = f"the plan fits {which}, which differ in {what}; {PINNED}"
            self._source.note(f"source of {call.path}", reason)
            return reason

        if not caller.install(call.name, versions, subdir, dispute):
            raise NotFetched(f"its files could not be placed in .terraform/modules; {UPLOADED} would settle it")
        self._read[f"what {which} have in common" if len(versions) > 1 else which].append(call.path)


def _listed(items: Iterable[str]) -> str:
    *others, last = names = list(items)
    if len(names) > _MAX_NAMED:
        others, last = names[:_MAX_NAMED], f"{len(names) - _MAX_NAMED:,} more"
    return f"{', '.join(others)} and {last}" if others else last
