"""Policies written for conftest: `deny`, `violation` and `warn` over the bare plan, in every package."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from policysvc.model.errors import PolicyError
from policysvc.model.report import Rule, Unchecked
from policysvc.policy.opa.api import Pending
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.program import Program, Values
from policysvc.policy.rego.reads import Pruner, Reads
from policysvc.policy.run_input import missing_fields, run_document
from policysvc.policy.sets.dialect import CHANGE_IDENTITY, Dialect, data_query, unreliable_passes
from policysvc.policy.sets.function_errors import with_culprits
from policysvc.policy.sets.messages import Reporter, read_messages
from policysvc.policy.subject import Judgement, Subject
from policysvc.policy.unknowns.in_run import deciding_fields
from policysvc.policy.unknowns.markers import Markers
from policysvc.terraform.plan.model import Json

# Those that a plan leaves out when they are empty.
_SECTIONS = (
    "action_invocations",
    "checks",
    "configuration",
    "deferred_changes",
    "output_changes",
    "planned_values",
    "prior_state",
    "relevant_attributes",
    "resource_changes",
    "resource_drift",
    "variables",
)
_SHAPE = "Its input is the plan itself. A set with policies.hcl is given input.plan and input.run."


class ConftestDialect(Dialect):
    def __init__(self, program: Program, rules: Sequence[Rule], exceptions: Mapping[str, str]) -> None:
        """`exceptions` has, by rule, the query that can set it aside."""
        super().__init__(program, rules)
        self._exceptions = exceptions
        self._pruner = Pruner(self.program.reads.values(), {("resource_changes",): CHANGE_IDENTITY})
        self._pruner_for_run = Pruner((_of_run(reads) for reads in self.program.reads.values()), {})
        self._run_readers = {name for name, reads in self.program.reads.items() if _of_run(reads).paths}

    def query(self, rule: str) -> str:
        return data_query(rule.split("."))

    def input(self, subject: Subject) -> Json:
        return self._run(subject) | subject.plan.document

    def begin(self, opa: Opa, subject: Subject, rules: Sequence[Rule]) -> Pending[Judgement]:
        plan, names = subject.plan.document, [rule.name for rule in rules]
        queries = [*names, *{self._exceptions[name] for name in names if name in self._exceptions}]
        document = self._sent(subject, plan)
        # A query that does not name `input.run` is not given it, so that `walk(input)` meets only the plan.
        answers = [
            (extra, self.program.begin_leniently(opa, extra | document, group))
            for reads_run, extra in ((False, {}), (True, self._run(subject)))
            if (group := [query for query in queries if (query in self._run_readers) == reads_run])
        ]

        def judgement() -> Judgement:
            values: Values = {}
            failures: dict[str, str] = {}
            for extra, answer in answers:
                found, failed = answer()
                values |= found
                failures |= with_culprits(failed, self.program, opa, extra | document, extra | plan, subject)
            whole = self._judgement(opa, subject, rules, values, failures)
            whole.unchecked += (entry for name in names for entry in self._unjudged(opa, subject, name))
            return whole

        return judgement

    def _judgement(
        self, opa: Opa, subject: Subject, rules: Sequence[Rule], values: Values, failures: dict[str, str]
    ) -> Judgement:
        plan, names = subject.plan.document, [rule.name for rule in rules]
        unchecked = list(unreliable_passes(self.program, rules, failures, {*_SECTIONS, *plan}, _SHAPE, extras={"run"}))
        told = {name for entry in unchecked for name in entry.rules}
        missing = [entry for name in names if name not in told for entry in self._missing_run(opa, name, subject)]
        judgement, reporter = Judgement(unchecked=unchecked, missing_inputs=missing), Reporter(subject)
        for rule in rules:
            if not (results := _results(values[rule.name], rule.name)):
                continue
            if (exception := self._exceptions.get(rule.name)) and _is_excepted(rule.name, values[exception]):
                judgement.warnings.append(f"{rule.name} fired, but {exception} sets it aside.")
            else:
                judgement.findings += [reporter.finding(rule, each) for each in read_messages(results, rule.name)]
        return judgement

    def _unjudged(self, opa: Opa, subject: Subject, name: str) -> Iterator[Unchecked]:
        from policysvc.policy.unknowns.in_plan import unjudged  # it imports the inventory, which OPA need not wait for

        run = self._run(subject) if name in self._run_readers else {}
        return unjudged(opa, self.program, name, subject, (), lambda plan: run | self._sent(subject, plan))

    def _sent(self, subject: Subject, plan: Json) -> Json:
        return plan if subject.full_input else self._pruner.prune(plan)

    def _run(self, subject: Subject) -> Json:
        """Return `input.run`, with only the fields that the set names."""
        return self._pruner_for_run.prune({"run": run_document(subject.run)})

    def _missing_run(self, opa: Opa, name: str, subject: Subject) -> Iterator[Unchecked]:
        plan, paths = subject.plan.document, self.program.reads[name].paths
        if "tfrun" not in plan and ("tfrun",) in paths:
            yield Unchecked("plan", f"{name} reads input.tfrun, which it is not given. {_SHAPE}", (name,))
        if name in self._exceptions:
            paths |= self.program.reads[self._exceptions[name]].paths
        if "run" not in plan:
            yield from deciding_fields(
                missing_fields(name, paths, subject.run),
                opa,
                self.program,
                lambda: (self._run(subject) | self._sent(subject, plan), Markers()),
                self._exceptions.get(name),
            )


def _of_run(reads: Reads) -> Reads:
    touched, whole, compared = (
        {path for path in paths if path[:1] == ("run",)} for paths in (reads.touched, reads.whole, reads.compared)
    )
    return Reads(touched, whole, compared)


def _results(values: list[Any], name: str) -> list[Any]:
    """Return a rule's results as a list.

    conftest passes over a value that is not a set, whatever it is. Here only an empty one passes.
    """
    value = values[0] if values else None
    if isinstance(value, list):
        return value
    if value is None or value is False or value in ("", {}):
        return []
    if isinstance(value, str) or (isinstance(value, dict) and "msg" in value):
        return [value]
    short = name.rpartition(".")[2]
    raise PolicyError(f"{name} fired, but is not a set of messages. Write `{short} contains msg if {{...}}`.")


def _is_excepted(name: str, values: list[Any]) -> bool:
    suffix = name.rpartition(".")[2].partition("_")[2]
    return any(suffix in _members(entry) for value in values for entry in _members(value))


def _members(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
