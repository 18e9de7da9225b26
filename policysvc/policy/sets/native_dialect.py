"""Native rules, ours and users' alike: `findings` in a package under `rules`, over the inventory.

The inventory is imported inside functions, so that OPA can start as soon as a compiled set has been read.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from policysvc.model.report import Rule, Unchecked
from policysvc.policy import distinct
from policysvc.policy.opa.api import BuiltinError, Pending, overlapped
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.program import Program, Values
from policysvc.policy.rego.reads import Pruner, Reads, Step
from policysvc.policy.run_input import missing_native_fields
from policysvc.policy.sets.dialect import Dialect, data_query
from policysvc.policy.sets.function_errors import operands, with_culprit
from policysvc.policy.subject import Judgement, Subject
from policysvc.policy.unknowns.in_run import deciding_fields
from policysvc.policy.unknowns.markers import Markers
from policysvc.terraform.plan.model import Json, Plan

if TYPE_CHECKING:
    from policysvc.inventory.model import Resource


_RESOURCE_IDENTITY = ("account", "action", "address")
_FROM_CONFIGURATION = {"module_calls", "provider_constraints"}
_LISTS = ("resources", "data_sources")


class Narrowing(NamedTuple):
    """Which resources a rule sees: those of one of the types, with one of the traits. What is empty excludes none."""

    types: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    types_in: tuple[str, ...] = ()  # parameters of the rule, whose keys or items are more patterns of types

    def given(self, parameters: Mapping[str, Any]) -> "Narrowing":
        """Add the types that the rule's parameters name.

        If one is not a list or a map of texts, nothing is excluded.
        """
        lists = [parameters.get(name) for name in self.types_in]
        if not lists or not all(
            isinstance(each, list | dict) and all(isinstance(x, str) for x in each) for each in lists
        ):
            return self
        return self._replace(types=(*self.types, *(kind.strip().lower() for each in lists for kind in each or ())))

    def resources(self, subject: Subject) -> "list[Resource]":
        return self._among(subject.inventory.resources, subject)

    def data_sources(self, subject: Subject) -> "list[Resource]":
        return self._among(subject.inventory.data_sources, subject)

    def _among(self, found: "list[Resource]", subject: Subject) -> "list[Resource]":
        if subject.full_input:
            return found
        if self.traits:
            having = set().union(*map(subject.resources_with, self.traits))
            found = [resource for resource in found if resource in having] if having else []
        wanted = set(filter(self.has_type, {resource.type for resource in found})) if self.types else None
        return found if wanted is None else [resource for resource in found if resource.type in wanted]

    def has_type(self, kind: str) -> bool:
        from policysvc.inventory.clouds.patterns import type_matches

        return not self.types or any(
            type_matches(each, pattern) for each in {kind, kind.lower()} for pattern in self.types
        )


class Metadata(NamedTuple):
    rule: Rule
    narrowing: Narrowing
    relies_on: tuple[str, ...]  # facts whose gaps it reports as unchecked
    judges_each_alone: bool  # see policy/distinct.py


class NativeDialect(Dialect):
    metadata: Mapping[str, Metadata]

    def __init__(self, program: Program, metadata: Sequence[Metadata]) -> None:
        super().__init__(program, [each.rule for each in metadata])
        self.metadata = {each.rule.name: each for each in metadata}
        self._top_keys = {rule: {path[:1] for path in reads.paths} for rule, reads in program.reads.items()}
        self._pruners: dict[tuple[str, ...], Pruner] = {}

    def query(self, rule: str) -> str:
        return data_query(["rules", *rule.split("."), "findings"])

    def input(self, subject: Subject) -> Json:
        from policysvc.policy.input import policy_input

        return policy_input(subject)

    def narrowing(self, rule: str, subject: Subject) -> Narrowing:
        return self.metadata[rule].narrowing.given(subject.parameters.get(rule, {}))

    def reads_resources(self, rule: str, listed_in: str = "resources") -> bool:
        return not self._top_keys[rule].isdisjoint({(), (listed_in,), (Step.ANY,)})

    def begin(self, opa: Opa, subject: Subject, rules: Sequence[Rule]) -> Pending[Judgement]:
        groups = self._by_resources_seen(subject, rules)
        answers = overlapped(self._request(opa, subject, resources, names) for resources, names in groups)
        return lambda: self._judgement(opa, subject, rules, answers)

    def _judgement(
        self, opa: Opa, subject: Subject, rules: Sequence[Rule], answers: Pending[list[Values]]
    ) -> Judgement:
        from policysvc.policy.findings import read_findings

        judgement = Judgement()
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
            judgement.missing_inputs += deciding_fields(
                missing, opa, self.program, partial(self._marked, subject, rule)
            )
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
        """Return one rule's value, after a function failed in a shared request.

        It may have failed on an unknown's null.
        """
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
        """Return the rule's value, once the unknown values that it reads are taken into account."""
        if not self.program.twin or not (plain is None or (plain and isinstance(plain[0], list))):
            return plain
        from policysvc.policy.unknowns.in_inventory import with_unknowns

        document = partial(self._document, subject, resources, (name,))
        items = with_unknowns(opa, self.program, name, subject, resources, document, plain[0] if plain else None)
        return None if items is None else [items]

    def _marked(self, subject: Subject, rule: Rule) -> tuple[Json, Markers]:
        """Return the rule's input, with a marker for each unknown value."""
        from policysvc.policy.unknowns.in_inventory import MarkedInput

        [(resources, _)] = self._by_resources_seen(subject, [rule])
        marked = MarkedInput(subject, self.program.reads[rule.name], resources)
        return marked.over(self._document(subject, resources, (rule.name,))), marked.markers

    def _by_resources_seen(
        self, subject: Subject, rules: Sequence[Rule]
    ) -> "Iterator[tuple[tuple[Resource, ...], list[str]]]":
        """Group rules into requests.

        Rules share a request only if they see the same resources, so that none depends on its neighbours.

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
        """Build the input with only the fields that the rules read, each of them whole."""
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
        """Return the fields of resources and data sources that these rules read. None stands for all."""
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
