"""HCP Terraform OPA sets: the queries of `policies.hcl` over `input.plan` and `input.run`."""

from collections.abc import Mapping, Sequence

from policysvc.model.report import Rule
from policysvc.policy.opa.api import Pending
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.program import Program
from policysvc.policy.rego.reads import Pruner
from policysvc.policy.run_input import missing_fields, run_document
from policysvc.policy.sets.dialect import CHANGE_IDENTITY, Dialect, unreliable_passes
from policysvc.policy.sets.function_errors import with_culprits
from policysvc.policy.sets.hcp_manifest import ListedPolicy
from policysvc.policy.sets.messages import Reporter, read_messages
from policysvc.policy.subject import Judgement, Subject
from policysvc.policy.unknowns.in_run import deciding_fields
from policysvc.policy.unknowns.markers import Markers
from policysvc.terraform.plan.model import Json


class HcpDialect(Dialect):
    def __init__(self, program: Program, rules: Sequence[Rule], policies: Sequence[ListedPolicy]) -> None:
        super().__init__(program, rules)
        self._policies = {policy.name: policy for policy in policies}
        self._pruner = Pruner(self.program.reads.values(), {("plan", "resource_changes"): CHANGE_IDENTITY})

    def query(self, rule: str) -> str:
        return self._policies[rule].query

    def input(self, subject: Subject) -> Json:
        return {"plan": subject.plan.document, "run": run_document(subject.run)}

    def begin(self, opa: Opa, subject: Subject, rules: Sequence[Rule]) -> Pending[Judgement]:
        from policysvc.policy.unknowns.in_plan import unjudged  # it imports the inventory, which OPA need not wait for

        whole = self.input(subject)

        def sent(plan: Json) -> Json:
            return whole | {"plan": plan} if subject.full_input else self._pruner.prune(whole | {"plan": plan})

        document = sent(subject.plan.document)
        answer = self.program.begin_leniently(opa, document, [rule.name for rule in rules])

        def judgement() -> Judgement:
            values, failures = answer()
            failures = with_culprits(failures, self.program, opa, document, whole, subject)
            unchecked = unreliable_passes(self.program, rules, failures, whole, "The plan is at input.plan.")
            found, reporter = Judgement(unchecked=list(unchecked)), Reporter(subject)
            for rule in rules:
                results = self._results(rule.name, values)
                found.findings += [reporter.finding(rule, each) for each in read_messages(results, rule.name)]
                found.unchecked += unjudged(opa, self.program, rule.name, subject, ("plan",), sent)
                missing = missing_fields(rule.name, self.program.reads[rule.name].paths, subject.run)
                found.missing_inputs += deciding_fields(missing, opa, self.program, lambda: (document, Markers()))
            return found

        return judgement

    def _results(self, name: str, values: Mapping[str, list[object]]) -> list[object]:
        policy = self._policies[name]
        match values[name]:
            case [list() as results]:
                return results
            case []:
                raise policy.bad_query("is undefined for this plan", "Make it a set, or give it a default of []")
        raise policy.bad_query("is not an array or a set", "Write the rule as `deny contains msg if {...}`")
