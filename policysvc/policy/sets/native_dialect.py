"""Native rules, ours and users' alike: `findings` in a package under `rules`, over the inventory."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from policysvc.model.report import Rule, Unchecked
from policysvc.policy import distinct
from policysvc.policy.narrowing import Narrowing
from policysvc.policy.opa.api import BuiltinError, Pending, overlapped
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego import syntax
from policysvc.policy.rego.prune import Pruner
from policysvc.policy.rego.reads import Reads, Step
from policysvc.policy.run_input import missing_native_fields
from policysvc.policy.sets.field_check import check_fields
from policysvc.policy.sets.function_errors import operands, with_culprit
from policysvc.policy.sets.metadata import misspelt_keys, read_metadata
from policysvc.policy.sets.program import Compiler, Values
from policysvc.policy.subject import Judgement, Subject
from policysvc.policy.unknowns.in_run import that_matter
from policysvc.policy.unknowns.markers import Markers
from policysvc.terraform.plan.model import Json, Plan

if TYPE_CHECKING:
    from policysvc.inventory.model import Resource

_RESOURCE_IDENTITY = ("account", "action", "address")
_FROM_CONFIGURATION = {"module_calls", "provider_constraints"}
_LISTS = ("resources", "data_sources")


class NativeDialect:
    def __init__(
        self, modules: Sequence[syntax.Module], packages: Collection[syntax.Name], origin: str, compiler: Compiler
    ) -> None:
        # A package may span several files, of which one has the METADATA.
        described = [
            max((each for each in modules if each.package == package), key=lambda each: bool(each.annotations))
            for package in sorted(packages)
        ]
        found = [read_metadata(module, origin) for module in described]
        self.metadata = {each.rule.name: each for each in found}
        self.warnings = [warning for module in described for warning in misspelt_keys(module)]
        self.rules = [each.rule for each in found]
        queries = {
            rule.name: syntax.data_ref((*module.package, "findings"), module.place)
            for rule, module in zip(self.rules, described, strict=True)
        }
        self.program = compiler.compile([rule for module in modules for rule in module.rules], queries)
        check_fields(self.program.reads.values())
        self._pruners: dict[tuple[str, ...], Pruner] = {}

    def input(self, subject: Subject) -> Json:
        from policysvc.policy.input import policy_input

        return policy_input(subject)

    def narrowing(self, rule: str, subject: Subject) -> Narrowing:
        return self.metadata[rule].narrowing.given(subject.parameters.get(rule, {}))

    def reads_resources(self, rule: str, listed_in: str = "resources") -> bool:
        return any(path[:1] in ((), (listed_in,), (Step.ANY,)) for path in self.program.reads[rule].paths)

    def begin(self, opa: Opa, subject: Subject, rules: Sequence[Rule]) -> Pending[Judgement]:
        groups = self._by_resources_seen(subject, rules)
        answers = overlapped(self._request(opa, subject, resources, names) for resources, names in groups)
        return lambda: self._judgement(opa, subject, rules, answers)

    def _judgement(
        self, opa: Opa, subject: Subject, rules: Sequence[Rule], answers: Pending[list[Values]]
    ) -> Judgement:
        from policysvc.policy.findings import read_findings

        judgement = Judgement(warnings=list(self.warnings))
        results = {name: value for values in answers() for name, value in values.items()}
        for rule in rules:
            if results[rule.name] != [[]]:  # the secrets are costly to find, and here there is nothing to mask
                fields = self.fields_read((rule.name,))
                secrets = subject.secrets if fields is None or "values" in fields else subject.secrets.in_own_words
                judgement.add(read_findings(results[rule.name], rule, subject, secrets))
        judgement.unchecked += self._gaps(subject, rules)
        judgement.relies_on.update(fact for rule in rules for fact in self.metadata[rule.name].relies_on)
        for rule in rules:
            missing = missing_native_fields(rule.name, self.program.reads[rule.name], subject.run)
            judgement.missing_inputs += that_matter(missing, opa, self.program, partial(self._marked, subject, rule))
            for gap in _missing_configuration(rule.name, self.program.reads[rule.name], subject.plan):
                if not any(rule.name in entry.rules and entry.address == "plan" for entry in judgement.unchecked):
                    judgement.unchecked.append(gap)
        return judgement

    def _request(
        self, opa: Opa, subject: Subject, resources: "Sequence[Resource]", names: Sequence[str]
    ) -> Pending[Values]:
        pruned = partial(self._pruned, subject, tuple(names))
        document, groups = self._unpruned(subject, resources, tuple(names)), None
        are_alone = not subject.full_input and all(self.metadata[name].judges_each_alone for name in names)
        if are_alone and len(resources) >= distinct.MIN_RESOURCES:
            groups = distinct.Distinct(document)
        answer = self.program.begin(opa, pruned(groups.sample() if groups else document), names)

        def values() -> Values:
            try:
                plain = answer()
                if groups and (widened := groups.widened(plain.values())):
                    plain = self.program.evaluate(opa, pruned(widened), names)
            except BuiltinError:
                return {name: self._alone(opa, subject, resources, name, pruned(document)) for name in names}
            return {name: self._corrected(opa, subject, resources, name, plain[name]) or [] for name in names}

        return values

    def _alone(self, opa: Opa, subject: Subject, resources: "Sequence[Resource]", name: str, sent: Json) -> list[Any]:
        """One rule's value, after a function failed in a shared request. It may have failed on an unknown's null."""
        from policysvc.policy.input import policy_input

        try:
            return self._corrected(opa, subject, resources, name, self.program.evaluate(opa, sent, [name])[name]) or []
        except BuiltinError as error:
            if values := self._corrected(opa, subject, resources, name, None):
                return values
            whole = policy_input(subject, resources=resources)
            given = Reads(touched=operands(self.program, [name], str(error)))
            sentences = [with_culprit(str(error), self.program, opa, [name], sent, whole, subject)]
            sentences += [f"{entry.reason}." for entry in missing_native_fields(name, given, subject.run)]
            raise BuiltinError(" ".join(sentences), error.detail) from None

    def _corrected(
        self, opa: Opa, subject: Subject, resources: "Sequence[Resource]", name: str, plain: list[Any] | None
    ) -> list[Any] | None:
        """The rule's value, once the unknown values that it reads are taken into account."""
        if not self.program.twin or not (plain is None or (plain and isinstance(plain[0], list))):
            return plain
        from policysvc.policy.unknowns.in_inventory import with_unknowns

        document = partial(self._document, subject, resources, (name,))
        items = with_unknowns(opa, self.program, name, subject, resources, document, plain[0] if plain else None)
        return None if items is None else [items]

    def _marked(self, subject: Subject, rule: Rule) -> tuple[Json, Markers]:
        """The rule's input, with a marker for each unknown value."""
        from policysvc.policy.unknowns.in_inventory import MarkedInput

        [(resources, _)] = self._by_resources_seen(subject, [rule])
        marked = MarkedInput(subject, self.program.reads[rule.name], resources)
        return marked.over(self._document(subject, resources, (rule.name,))), marked.markers

    def _by_resources_seen(
        self, subject: Subject, rules: Sequence[Rule]
    ) -> "Iterator[tuple[tuple[Resource, ...], list[str]]]":
        """Rules share a request only if they see the same resources, so that none depends on its neighbours.

        Traits take time to find, so the rules that need none come first, and OPA judges those meanwhile.
        """
        names = [rule.name for rule in rules]
        early = [name for name in names if self.reads_resources(name) and not self.metadata[name].narrowing.traits]
        for batch in (early, [name for name in names if name not in early]):
            groups: dict[tuple[Resource, ...], list[str]] = {}
            for name in batch:
                narrowing = self.narrowing(name, subject)
                seen = narrowing.resources(subject) if subject.full_input or self.reads_resources(name) else []
                if subject.full_input or self.reads_resources(name, "data_sources"):
                    seen = seen + narrowing.data_sources(subject)
                groups.setdefault(tuple(seen), []).append(name)
            yield from groups.items()

    def _document(self, subject: Subject, resources: "Sequence[Resource]", names: tuple[str, ...]) -> Json:
        return self._pruned(subject, names, self._unpruned(subject, resources, names))

    def _unpruned(self, subject: Subject, resources: "Sequence[Resource]", names: tuple[str, ...]) -> Json:
        """The input with only the fields that the rules read, each of them whole."""
        from policysvc.policy.input import policy_input

        if subject.full_input:
            return policy_input(subject, resources=resources)
        fields = self.fields_read(names)
        return policy_input(
            subject, None if fields is None else {"address", *fields}, resources, self._pruner(names).keys_at(())
        )

    def _pruned(self, subject: Subject, names: tuple[str, ...], document: Json) -> Json:
        return document if subject.full_input else self._pruner(names).prune(document)

    def fields_read(self, names: tuple[str, ...]) -> set[str] | None:
        """Of resources and data sources. None stands for all."""
        found = [self._pruner(names).keys_at((name, Step.ANY)) for name in _LISTS]
        return None if None in found else {field for fields in found for field in fields or ()}

    def _pruner(self, names: tuple[str, ...]) -> Pruner:
        if names not in self._pruners:
            reads = (self.program.reads[name] for name in names)
            self._pruners[names] = Pruner(reads, {(name,): _RESOURCE_IDENTITY for name in _LISTS})
        return self._pruners[names]

    def _gaps(self, subject: Subject, rules: Sequence[Rule]) -> Iterator[Unchecked]:
        from policysvc.inventory.views.gaps import gaps

        relying: dict[tuple[str, ...], list[str]] = {}
        for rule in rules:
            relying.setdefault(self.metadata[rule.name].relies_on, []).append(rule.name)
        for facts, names in relying.items():
            for address, reason, may_hide_fault in gaps(subject.inventory, facts):
                yield Unchecked(address, subject.secrets.in_own_words.mask(reason), tuple(names), may_hide_fault)


def _missing_configuration(rule: str, reads: Reads, plan: Plan) -> Iterator[Unchecked]:
    if not plan.document.get("configuration") and (
        keys := _FROM_CONFIGURATION & {path[0] for path in reads.paths if path}
    ):
        reason = (
            f"{rule} reads input.{min(map(str, keys))}, but the plan has no configuration section; "
            "the whole output of `terraform show -json` has one"
        )
        yield Unchecked("plan", reason, (rule,))
