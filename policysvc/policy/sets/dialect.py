"""What the three kinds of policies have in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from policysvc.model.report import Rule, Unchecked
from policysvc.policy.opa.api import Pending
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.program import Program
from policysvc.policy.rego.reads import Step
from policysvc.policy.subject import Judgement, Subject
from policysvc.terraform.plan.model import Json

# With a plan's entries, `address` is the first key that no two share.
CHANGE_IDENTITY = ("action_reason", "address")
SEES_NOTHING = "so it sees nothing"


class Dialect(ABC):
    """The compiled rules of one kind in a set, and how that kind is given a plan and gives its results."""

    def __init__(self, program: Program, rules: Sequence[Rule]) -> None:
        self.program = program
        self.rules = rules
        # By rule, whatever decides its results and is not in the program.
        self.metadata: Mapping[str, object] = {}

    @abstractmethod
    def query(self, rule: str) -> str:
        """Return the Rego query for a rule's results, in the set as its author wrote it."""

    @abstractmethod
    def input(self, subject: Subject) -> Json:
        """Return the whole input. `begin` sends only what the policies can read of it."""

    @abstractmethod
    def begin(self, opa: Opa, subject: Subject, rules: Sequence[Rule]) -> Pending[Judgement]:
        """Send the plan to OPA, and return a function that waits for the rules' results."""


def data_query(path: Iterable[str]) -> str:
    return "data" + "".join(f"[{json.dumps(step)}]" for step in path)


def unreliable_passes(
    program: Program,
    rules: Iterable[Rule],
    failures: Mapping[str, str],
    sections: Collection[str],
    advice: str,
    extras: Collection[str] = (),
) -> Iterator[Unchecked]:
    """Yield the rules whose pass proves nothing: a function failed, or they read none of the input's `sections`.

    `extras` are in the input too, but reading one does not show that the rule finds the plan.
    """
    for name in (rule.name for rule in rules):
        if name in failures:
            yield Unchecked("plan", f"{name} may have missed something. {failures[name]}", (name,))
        read = {path[0] if path else Step.ANY for path in program.reads[name].paths}.difference(extras)
        if read and all(isinstance(key, str) and key not in sections for key in read):
            yield Unchecked("plan", f"{name} reads input.{min(map(str, read))}, {SEES_NOTHING}. {advice}", (name,))
