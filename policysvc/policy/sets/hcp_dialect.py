"""HCP Terraform OPA sets: the queries of `policies.hcl` over `input.plan` and `input.run`."""

from collections.abc import Mapping, Sequence

from policysvc.model.errors import PolicyError
from policysvc.model.report import Rule
from policysvc.policy.opa.api import Pending
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego import syntax
from policysvc.policy.rego.prune import Pruner
from policysvc.policy.run_input import missing_fields, run_document
from policysvc.policy.sets.dialect import CHANGE_IDENTITY, blind_spots, with_check_counts
from policysvc.policy.sets.function_errors import with_culprits
from policysvc.policy.sets.hcp_manifest import Policy
from policysvc.policy.sets.messages import Reporter, readable_messages
from policysvc.policy.sets.program import Compiler
from policysvc.policy.subject import Judgement, Subject
from policysvc.policy.unknowns.in_plan import unjudged
from policysvc.policy.unknowns.in_run import that_matter
from policysvc.policy.unknowns.markers import Markers
from policysvc.terraform.plan.model import Json

_QUERIES = "policysvc_manifest"


def query_module(policies: Sequence[Policy]) -> dict[str, str]:
    """The queries as a Rego file, each on its policy's line so that errors point into the manifest."""
    lines = [f"package {_QUERIES}"] + [""] * max(policy.place.line for policy in policies)
    for index, policy in enumerate(policies):
        lines[policy.place.line - 1] += f" q{index} := ({policy.query.strip()})"
    return {policies[0].place.file: "\n".join(lines)}


class HcpDialect:
    def __init__(
        self, modules: Sequence[syntax.Module], policies: Sequence[Policy], origin: str, compiler: Compiler
    ) -> None:
        rules = [rule for module in modules for rule in module.rules if module.package != (_QUERIES,)]
        manifest = next(module for module in modules if module.package == (_QUERIES,))
        self._policies = {policy.name: policy for policy in policies}
        terms = {rule.name[-1]: rule.branches[0].value for rule in manifest.rules}
        queries = {each.name: syntax.Ref(terms[f"q{index}"], (), each.place) for index, each in enumerate(policies)}
        for name, query in queries.items():
            self._require_defined(name, query.head, rules)
        self.program = compiler.compile(rules, queries)
        listed = (Rule(policy.name, policy.description or policy.query, policy.level, origin) for policy in policies)
        self.rules = with_check_counts(listed, self.program, rules)
        self.metadata: dict[str, object] = {}
        self._pruner = Pruner(self.program.reads.values(), {("plan", "resource_changes"): CHANGE_IDENTITY})

    def input(self, subject: Subject) -> Json:
        return {"plan": subject.plan.document, "run": run_document(subject.run)}

    def begin(self, opa: Opa, subject: Subject, rules: Sequence[Rule]) -> Pending[Judgement]:
        whole = self.input(subject)

        def sent(plan: Json) -> Json:
            return whole | {"plan": plan} if subject.full_input else self._pruner.prune(whole | {"plan": plan})

        document = sent(subject.plan.document)
        answer = self.program.begin_leniently(opa, document, [rule.name for rule in rules])

        def judgement() -> Judgement:
            values, failures = answer()
            failures = with_culprits(failures, self.program, opa, document, whole, subject)
            unchecked = blind_spots(self.program, rules, failures, whole, "The plan is at input.plan.")
            found, reporter = Judgement(unchecked=list(unchecked)), Reporter(subject)
            for rule in rules:
                results = self._results(rule.name, values)
                found.findings += [reporter.finding(rule, each) for each in readable_messages(results, rule.name)]
                found.unchecked += unjudged(opa, self.program, rule.name, subject, ("plan",), sent)
                missing = missing_fields(rule.name, self.program.reads[rule.name].paths, subject.run)
                found.missing_inputs += that_matter(missing, opa, self.program, lambda: (document, Markers()))
            return found

        return judgement

    def _results(self, name: str, values: Mapping[str, list[object]]) -> list[object]:
        match values[name]:
            case [list() as results]:
                return results
            case []:
                raise self._bad_query(name, "is undefined for this plan", "Make it a set, or give it a default of []")
        raise self._bad_query(name, "is not an array or a set", "Write the rule as `deny contains msg if {...}`")

    def _require_defined(self, name: str, query: syntax.Term, rules: Sequence[syntax.Rule]) -> None:
        if isinstance(query, syntax.Ref) and query.head == syntax.DATA:
            wanted = syntax.constant_prefix(query.path)
            if not any(syntax.overlap(wanted, rule.name) for rule in rules):
                raise self._bad_query(name, "names no rule in this set", "Check its package and rule name")

    def _bad_query(self, name: str, cause: str, advice: str) -> PolicyError:
        policy = self._policies[name]
        return PolicyError(f"{policy.place}: the query of {name}, {policy.query}, {cause}. {advice}.")
