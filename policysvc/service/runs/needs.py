"""What a plan needs from the network. A judge only names these things: the order's sender fetches them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from policysvc.service.modules import downloads
from policysvc.service.preflight.matching import Inquiry
from policysvc.service.retry import Deadline
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.install import install_modules
from policysvc.terraform.source.module_source import GitAddress, ModuleAddress
from policysvc.terraform.source.packages import NotFetched, Package
from policysvc.terraform.source.tree import Source
from policysvc.terraform.source.versions import VersionConstraint


@dataclass(frozen=True)
class RemoteModule:
    """A module to download. The answer is its packages, or a NotFetched."""

    address: ModuleAddress | GitAddress
    constraint: VersionConstraint
    planned_at: float | None


@dataclass(frozen=True)
class ApplyLog:
    run_id: str


@dataclass(frozen=True)
class PreflightAnswers:
    """What to ask the providers. A plan has only one preflight, so all of these are equal."""

    inquiry: Inquiry = field(compare=False)


Need = RemoteModule | ApplyLog | PreflightAnswers
Fetched = Mapping[Need, Any]


class FetchNeeded(Exception):
    """The judge lacks these things, and has recorded nothing. Fetch them, and send the order again."""

    args: tuple[Need, ...]


def install_fetched_modules(source: Source, plan: Plan, fetched: Fetched) -> list[str]:
    """Install a plan's modules and return notes for the report, or raise FetchNeeded for all that are missing."""
    registries = _FetchedModules(fetched, plan.made_at)
    notes = install_modules(source, plan, registries)
    if registries.missing:
        raise FetchNeeded(*dict.fromkeys(registries.missing))
    return notes


class _FetchedModules:
    def __init__(self, fetched: Fetched, planned_at: float | None) -> None:
        self._planned_at = planned_at
        self.missing: list[Need] = []
        self._fetched = fetched
        self._deadline = Deadline(downloads.CHECK_SECONDS)

    def packages(self, address: ModuleAddress | GitAddress, constraint: VersionConstraint) -> Sequence[Package]:
        need = RemoteModule(address, constraint, self._planned_at)
        if need not in self._fetched:
            self.missing.append(need)
        answer: Sequence[Package] | NotFetched = self._fetched.get(need, NotFetched("it is on its way"))
        if isinstance(answer, NotFetched):
            raise answer
        return answer

    def require_time(self) -> None:
        downloads.require_time(self._deadline)
