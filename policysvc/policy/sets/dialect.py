"""What the three kinds of policies have in common."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from policysvc.model.report import Rule, Unchecked
from policysvc.policy.opa.api import Pending
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego import syntax
from policysvc.policy.rego.reads import Step
from policysvc.policy.sets.program import Program
from policysvc.policy.subject import Judgement, Subject
from policysvc.terraform.plan.model import Json

# With a plan's entries, `address` is the first key that no two share.
CHANGE_IDENTITY = ("action_reason", "address")
SEES_NOTHING = "so it sees nothing"


class Dialect(Protocol):
    @property
    def rules(self) -> Sequence[Rule]: ...

    @property
    def program(self) -> Program: ...

    @property
    def metadata(self) -> Mapping[str, object]:
        """By rule, whatever decides its results and is not in the program."""

    def input(self, subject: Subject) -> Json:
        """The whole document. `begin` sends only what the policies can read of it."""

    def begin(self, opa: Opa, subject: Subject, rules: Sequence[Rule]) -> Pending[Judgement]: ...


def with_check_counts(rules: Iterable[Rule], program: Program, definitions: Iterable[syntax.Rule]) -> list[Rule]:
    """Mark each rule whose results come from several definitions: its own, or a helper's."""
    counts = Counter(
        rule.name
        for rule in definitions
        for branch in rule.branches
        if not rule.is_default and not (isinstance(branch.value, syntax.Scalar) and type(branch.value.value) is bool)
    )
    repeated = {name for name, count in counts.items() if count > 1}
    return [replace(rule, has_many_checks=bool(repeated & program.reads[rule.name].rules)) for rule in rules]


def blind_spots(
    program: Program,
    rules: Iterable[Rule],
    failures: Mapping[str, str],
    sections: Collection[str],
    advice: str,
    extras: Collection[str] = (),
) -> Iterator[Unchecked]:
    """Where a pass proves nothing: a function failed, or the rule reads none of the input's top-level `sections`.

    `extras` are in the input too, but reading one does not show that the rule finds the plan.
    """
    for name in (rule.name for rule in rules):
        if name in failures:
            yield Unchecked("plan", f"{name} may have missed something. {failures[name]}", (name,))
        read = {path[0] if path else Step.ANY for path in program.reads[name].paths}.difference(extras)
        if read and all(isinstance(key, str) and key not in sections for key in read):
            yield Unchecked("plan", f"{name} reads input.{min(map(str, read))}, {SEES_NOTHING}. {advice}", (name,))
