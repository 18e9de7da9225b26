"""What a policy set judges, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from policysvc.model.report import Finding, Unchecked
from policysvc.model.run import Run
from policysvc.terraform.plan.model import Plan

if TYPE_CHECKING:  # OPA starts before the inventory is imported
    from policysvc.inventory.clouds.facts import CloudFacts
    from policysvc.inventory.inventory import Inventory
    from policysvc.inventory.model import Resource
    from policysvc.redaction.secrets import PlanSecrets
    from policysvc.terraform.source.tree import Source


class Estate(Protocol):
    """What is known beyond this plan: other workspaces, and earlier applies."""

    def matches(self, inventory: "Inventory") -> Mapping[str, Mapping[str, Any]]:
        """Return the sections of `input.estate`, each keyed by the address of a resource in this plan."""


@dataclass
class Subject:
    """What is being judged. Its costly parts are worked out only if a policy set reads them."""

    plan: Plan
    source: "Source | None"
    run: Run
    facts: "CloudFacts"
    parameters: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by rule
    accounts: Mapping[str, str] = field(default_factory=dict)  # by cloud: where the workspace's own credentials work
    estate: Estate | None = None
    full_input: bool = False  # no narrowing and no pruning

    def __post_init__(self) -> None:
        self._by_trait: dict[str, set[Resource]] = {}

    def resources_with(self, trait: str) -> "set[Resource]":
        from policysvc.inventory.views.traits import TRAITS

        if trait not in self._by_trait:
            self._by_trait[trait] = set(TRAITS[trait].find(self.inventory, self.estate_matches))
        return self._by_trait[trait]

    @cached_property
    def estate_matches(self) -> Mapping[str, Mapping[str, Any]]:
        found = self.estate.matches(self.inventory) if self.estate else {}
        return {**found, "preflight": self.run.preflight} if self.run.preflight else found

    @cached_property
    def inventory(self) -> "Inventory":
        from policysvc.inventory.inventory import Inventory

        return Inventory(self.plan, self.source, self.facts, self.accounts, self.run)

    @property
    def secrets(self) -> "PlanSecrets":
        """Every sensitive value, for masking text that users' policies wrote."""
        return self.inventory.updated_secrets()


@dataclass
class Judgement:
    """Findings at their rules' own levels, with secrets masked. Configured levels and waivers come later."""

    findings: list[Finding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    # Unchecked for want of something that is not in the plan, such as the workspace. A fixture does not record these.
    missing_inputs: list[Unchecked] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    relies_on: set[str] = field(default_factory=set)  # the kinds of fact that its rules need

    def add(self, other: "Judgement") -> None:
        self.findings += other.findings
        self.unchecked += other.unchecked
        self.missing_inputs += other.missing_inputs
        self.warnings += other.warnings
        self.relies_on |= other.relies_on
