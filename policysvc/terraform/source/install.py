"""Gives a source the remote modules that it lacks, in the versions that agree with the plan."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Protocol

from policysvc.terraform.plan.model import ConfiguredModule, Json, Plan
from policysvc.terraform.source.module_source import GitAddress, ModuleAddress, git_source, is_local, registry_source
from policysvc.terraform.source.mounts import wiring
from policysvc.terraform.source.packages import CandidateVersion, DownloadFailed, NotFetched, Package
from policysvc.terraform.source.tree import Source, SourceModule
from policysvc.terraform.source.versions import VersionConstraint

UPLOADED = "source with .terraform/modules (terraform init)"
PINNED = "an exact version in its call would settle it"
_UNMOVABLE = "a new run, or a commit's id as its ref, would settle it"
_MAX_NAMED = 10


class Registries(Protocol):
    """Where modules are fetched from. Both methods raise NotFetched."""

    def packages(self, address: ModuleAddress | GitAddress, constraint: VersionConstraint) -> Sequence[Package]:
        """Return every version that meets the constraint, newest first, each at every commit that it may have had."""

    def require_time(self) -> None: ...


def install_modules(source: Source, plan: Plan, registries: Registries) -> list[str]:
    """Fetch the modules that the source lacks. Return notes on which versions were read, and what went wrong."""
    source.read_as_planned(plan)
    return _Installer(source, plan, registries).run()


class _Installer:
    """Installs the remote modules of one plan."""

    def __init__(self, source: Source, plan: Plan, registries: Registries) -> None:
        self._source = source
        self._plan = plan
        self._registries = registries
        self._candidate = cache(CandidateVersion)
        self._paths = {id(module.config): module.path for module in plan.configured_modules}
        self._read: dict[str, list[str]] = defaultdict(list)  # the calls of each module and version
        self._failed: dict[str, list[str]] = defaultdict(list)  # the calls that each fault stopped

    def run(self) -> list[str]:
        for call in self._plan.configured_modules[1:]:
            if is_local(str(call.call.get("source", "./"))) or not (caller := self._module(call.parent)):
                continue
            if caller.block("module", call.name) and not isinstance(caller.child(call.name), SourceModule):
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
        return notes + [f"Modules that were fetched: {read}."] * bool(read)

    def _module(self, call: ConfiguredModule | None) -> SourceModule | None:
        if call is None or call.parent is None:
            return self._source.root
        caller = self._module(call.parent)
        found = caller and caller.child(call.name)
        return found if isinstance(found, SourceModule) else None

    def _install(self, caller: SourceModule, call: ConfiguredModule) -> None:
        # No reason quotes any other kind of source, since a URL may hold a password.
        written = str(call.call["source"])
        found = registry_source(written, self._plan.default_registry) or git_source(written)
        if found is None:
            raise NotFetched(
                f"its source is not a registry's or git address that is fetched; {UPLOADED} would settle it",
                is_expected=True,
            )
        address, subdir = found
        versions = self._fitting(address, subdir, call)
        # Otherwise a made-up plan could have any repository mounted, and its files quoted.
        if all(each.package.commit and not each.has_blocks(subdir, call.config) for each in versions):
            reason = f"no block that can be read shows {address} to be the plan's module; {UPLOADED} would settle it"
            raise NotFetched(reason, is_expected=True)
        packages = [version.package for version in versions]
        numbers = [f"{each.version} (commit {each.commit[:12]})" if each.commit else each.version for each in packages]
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

    def _fitting(
        self, address: ModuleAddress | GitAddress, subdir: str, call: ConfiguredModule
    ) -> list[CandidateVersion]:
        """Return the versions that the plan could have been made from.

        A ref that may have moved counts as a failed download, so that no run passes for want of the module.
        """
        constraint = VersionConstraint.parse(str(call.call.get("version_constraint") or ""))
        if constraint is None:
            raise NotFetched(f"its version constraint is not understood; {PINNED}")
        packages, planned_at = self._registries.packages(address, constraint), self._plan.made_at
        moved = f"of {address} may have moved since this plan's modules were installed; {_UNMOVABLE}"
        if newer := [each for each in packages if planned_at and each.dated and each.dated >= planned_at]:
            raise DownloadFailed(f"{newer[0].version} {moved}")
        versions: dict[str, CandidateVersion] = {}
        for each in map(self._candidate, packages):
            self._registries.require_time()
            if each.agrees(subdir, call.config) and each.has_the_providers(subdir, call.config, self._providers_of):
                first = versions.setdefault(each.package.version, each)
                if first is not each and first.content(subdir, call.config) != each.content(subdir, call.config):
                    raise DownloadFailed(f"{each.package.version} {moved}")
        if not versions and any(each.commit for each in packages):
            raise DownloadFailed(
                f"what {address} has at its ref is not the plan's module, so the ref has moved or the module is in a "
                f"submodule; {_UNMOVABLE}"
            )
        if not versions:
            raise NotFetched(
                f"no published version of {address} that meets its constraint has the plan's blocks; "
                "a new plan would settle it"
            )
        return list(versions.values())

    def _providers_of(self, module: Json) -> list[Json]:
        path, configs = self._paths.get(id(module)), self._plan.provider_configs.values()
        return [each for each in configs if path and each.get("module_address") == path and each.get("expressions")]


def _listed(items: Iterable[str]) -> str:
    *others, last = names = list(items)
    if len(names) > _MAX_NAMED:
        others, last = names[:_MAX_NAMED], f"{len(names) - _MAX_NAMED:,} more"
    return f"{', '.join(others)} and {last}" if others else last
