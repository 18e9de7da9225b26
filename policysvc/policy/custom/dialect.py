"""What the three kinds of users' policies have in common."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from policysvc.opa.client import Opa
from policysvc.plan.model import Json
from policysvc.policy.custom.program import Program
from policysvc.policy.sets import Judgement, Subject
from policysvc.verdict.report import Rule, Unchecked

# With a plan's entries, `address` is the first key that no two share.
CHANGE_IDENTITY = ("action_reason", "address")
PLAN_SECTIONS = frozenset({"resource_changes", "planned_values", "configuration", "prior_state", "variables"}) | {
    "output_changes",
    "resource_drift",
    "deferred_changes",
    "relevant_attributes",
    "checks",
    "terraform_version",
    "format_version",
}


class Dialect(Protocol):
    @property
    def rules(self) -> Sequence[Rule]: ...

    @property
    def program(self) -> Program: ...

    def input(self, subject: Subject) -> Json:
        """The whole document. `judge` sends only what the policies can read of it."""

    def judge(self, opa: Opa, subject: Subject) -> Judgement: ...


def hidden_failures(failures: Mapping[str, str], rules: Iterable[Rule]) -> list[tuple[str, Unchecked]]:
    return [
        (rule.name, Unchecked("plan", f"{rule.name} may have missed something. {failures[rule.name]}"))
        for rule in rules
        if rule.name in failures
    ]


def sections_read(program: Program, query: str) -> set[Any]:
    """The top-level keys of the input that a query names. None stands for all of them."""
    reads = program.reads[query]
    return {path[0] if path and isinstance(path[0], str) else None for path in reads.paths}
