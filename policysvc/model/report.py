"""The one result type that every entry point returns and every format renders. It holds no secret."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from policysvc.model.location import Location
from policysvc.model.patch import Change
from policysvc.model.preflight import Preflight

BUILTIN = "built-in"  # the origin of the rules that ship with policysvc


class Need(StrEnum):
    REGION = "region"  # each address is in one of the values
    ACCOUNT = "account"
    PROVIDER = "provider"
    TOGETHER = "together"  # two addresses agree in the part that the value names
    LOCAL = "local"  # the values are an attribute and the foreign region in it, which becomes the resource's own
    APART = "apart"  # the addresses are not all in one place
    MOVED = "moved"  # the second address keeps the object of the first
    IMPORT = "import"  # the address takes over the object whose id is the value


class Remedy(NamedTuple):
    need: Need
    addresses: tuple[str, ...]
    values: tuple[str, ...] = ()
    # It is no reason for an edit, but an edit made for another finding may meet it.
    is_passive: bool = False


class Level(StrEnum):
    ADVISORY = "advisory"
    SOFT_MANDATORY = "soft-mandatory"
    HARD_MANDATORY = "hard-mandatory"
    OFF = "off"


class OnUnknown(StrEnum):
    """What becomes of something that a rule cannot judge."""

    FAIL = "fail"  # a finding at the rule's level
    WARN = "warn"  # an unchecked entry


class Drawing(StrEnum):
    """What a rule's findings colour in the report page's picture, beside the things that they name."""

    ROUTE = "route"  # the way from a provider to a region
    CROSSING = "crossing"  # a line between the regions of two addresses


@dataclass(frozen=True)
class Rule:
    name: str
    title: str
    level: Level
    origin: str  # BUILTIN, or the name of the policy set
    docs: str | None = None  # a URL, or the path of a page that ships with policysvc
    drawn_as: Drawing | None = None
    on_unknown: OnUnknown = OnUnknown.WARN
    has_many_checks: bool = field(default=False, compare=False)  # as conftest's `main.deny` usually has


@dataclass(frozen=True)
class WaiverNote:
    reason: str
    owner: str
    expires: str  # the last day on which it holds, as 2027-06-30


@dataclass(frozen=True)
class ApprovalNote:
    id: str
    approved_by: str
    reason: str
    approved_at: str  # as 2027-06-30T12:00:00Z


@dataclass(frozen=True)
class Finding:
    """One thing that a rule found wrong."""

    rule: str
    level: Level
    addresses: tuple[str, ...]
    message: str  # one line that stands alone
    fix: str = ""  # a sentence; HCL to paste may follow after a blank line
    evidence: tuple[str, ...] = ()
    location: Location | None = None
    source_line: str | None = None
    docs: str | None = None
    name: str | None = None  # the contested name, in findings about names
    new: bool = True  # this plan brings it in
    unknown: bool = False  # the rule could not judge, since a value that it needs is not known
    waivers: tuple[WaiverNote, ...] = ()  # those that together cover it
    key: str = ""  # tells apart one rule's findings about the same addresses
    remedies: tuple[Remedy, ...] = ()  # any one would make it go
    # The rest is set once all the findings of a report are known.
    id: str = ""
    cause: str = ""  # shared by findings that one edit would remove; until then, the rule's own words for that
    fix_location: Location | None = None  # the line to edit
    changes: tuple[Change, ...] = ()
    patch: str | None = None  # the changes as a unified diff
    approval: ApprovalNote | None = None  # only in a run that the service records

    @property
    def waived(self) -> bool:
        return bool(self.waivers)

    @property
    def is_excused(self) -> bool:
        return self.waived or self.approval is not None

    @property
    def blocks(self) -> bool:
        return self.level is not Level.ADVISORY and not self.is_excused

    @property
    def is_approvable(self) -> bool:
        return self.blocks and self.level is Level.SOFT_MANDATORY


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sort findings: blocking, advisory, approved, then waived."""
    return tuple(sorted(findings, key=lambda f: (f.waived, f.is_excused, not f.blocks, f.rule, f.addresses, f.message)))


def with_ids(findings: Sequence[Finding]) -> list[Finding]:
    """Give each finding an id from its rule, addresses and key. The message counts only where those tell nothing."""
    faults = [(finding.rule, finding.key, *sorted(finding.addresses)) for finding in findings]
    counts = Counter(faults)
    telling = {fault for fault, count in counts.items() if count == 1 and set(fault[1:]) - {"", "plan"}}
    return [
        replace(finding, id=short_hash(fault if fault in telling else (fault, finding.message, finding.evidence)))
        for finding, fault in zip(findings, faults, strict=True)
    ]


def short_hash(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True, order=True)
class Unchecked:
    address: str  # a resource, a provider or a source file
    reason: str  # includes what would settle it
    rules: tuple[str, ...] = ()  # those that could not judge it
    may_hide_fault: bool = field(default=True, compare=False)  # False if it hides nothing that this apply does
    cause: str = field(default="", compare=False)  # entries with one reason and one cause are shown as one


def not_judged(address: str, reason: str) -> str:
    """Return the message of the finding that an unchecked entry becomes."""
    return f"{'The plan' if address == 'plan' else address} could not be judged: {reason.removesuffix('.')}."


@dataclass(frozen=True)
class NotCovered:
    """Resources of a type whose keys we do not know, so that no clash among them would be found."""

    type: str
    count: int


@dataclass(frozen=True)
class Report:
    """The result of judging one plan."""

    findings: tuple[Finding, ...]  # as `in_order` gives them
    unchecked: tuple[Unchecked, ...]
    warnings: tuple[str, ...]
    rules: tuple[Rule, ...]  # those that were evaluated, at their configured levels
    resource_count: int
    revision: str
    commit: str | None = None  # of the configuration, if that was published from git
    not_covered: tuple[NotCovered, ...] = ()  # the commonest type first
    preflight: Preflight | None = None  # None if no provider was asked
    url: str | None = None  # its page, if the service recorded a pipeline's run
    how_to_ask: str | None = None  # for an approval, if one would let the run through

    @property
    def passed(self) -> bool:
        return not any(finding.blocks for finding in self.findings)

    @property
    def revision_and_commit(self) -> str:
        return f"{self.revision} of commit {self.commit}" if self.commit else self.revision

    @property
    def status(self) -> str:
        return "passed" if self.passed else "failed"
