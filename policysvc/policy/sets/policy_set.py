"""A loaded set of policies: the built-in rules, or a folder of a user's."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from policysvc.model.errors import NoRules, PolicyError
from policysvc.model.report import Rule, Unchecked
from policysvc.policy.opa.api import Pending
from policysvc.policy.opa.bundle import Bundle
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.reads import Name
from policysvc.policy.sets.dialect import SEES_NOTHING, Dialect
from policysvc.policy.sets.library import Library
from policysvc.policy.subject import Judgement, Subject
from policysvc.terraform.plan.model import Json

if TYPE_CHECKING:
    from policysvc.policy.sets.lint import Diagnostic


class Parameters(NamedTuple):
    names: set[str]
    pattern_lists: set[str]  # those of them that `inventory.ignores` reads


class SetSource(NamedTuple):
    name: str
    folder: Path
    libraries: tuple[Path, ...] = ()  # more folders, whose files count as the set's own
    namespaces: tuple[str, ...] = ()  # patterns of the conftest packages to run; by default, all
    allowed_builtins: tuple[str, ...] = ()
    parser_url: str | None = None  # an OPA that parses the files, in place of the `opa` program
    region_codes: str | None = None  # the value of `lib.regions.codes`, where users' tables change it

    @property
    def folders(self) -> tuple[Path, ...]:
        return (self.folder, *self.libraries)


@dataclass(frozen=True, eq=False)
class PolicySet:
    name: str
    folders: Sequence[Path]
    rules: Sequence[Rule]  # at their own levels
    dialects: Sequence[Dialect]  # native rules and conftest policies may share a folder
    texts: Mapping[str, str]  # the Rego files as written, by path from the first folder
    v0_files: frozenset[str]
    data: Json
    library: Library  # empty if the set has no native rule
    parameters: Mapping[str, Parameters]  # a rule is absent if what it reads cannot be told
    descriptions: Mapping[str, str]  # by package, from METADATA
    warnings: Sequence[str]
    diagnostics: "Sequence[Diagnostic]" = ()
    files: Sequence[Path] = ()  # all that went into it: Rego, the manifest, and the data files that a rule reads

    @cached_property
    def revision(self) -> str:
        parts = [self.rules, [(dialect.program.bundle.namespace, dialect.metadata) for dialect in self.dialects]]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]

    @property
    def bundles(self) -> list[Bundle]:
        return [dialect.program.bundle for dialect in self.dialects]

    def bundles_of(self, rules: Collection[str]) -> list[Bundle]:
        return [each.program.bundle for each in self.dialects if not each.program.reads.keys().isdisjoint(rules)]

    @property
    def rules_read(self) -> set[Name]:
        return {name for dialect in self.dialects for reads in dialect.program.reads.values() for name in reads.rules}

    @property
    def data_read(self) -> set[Name]:
        return {key for dialect in self.dialects for reads in dialect.program.reads.values() for key in reads.data}

    @property
    def undefined_data(self) -> set[Name]:
        return {key for dialect in self.dialects for found in dialect.program.dangling.values() for key in found}

    def dialect_of(self, rule: str) -> Dialect:
        return next(dialect for dialect in self.dialects if rule in dialect.program.reads)

    def load(self, opa: Opa) -> None:
        """Make sure that OPA holds this set, or raise. Cheap when it does."""
        with errors_of(self.name):
            for dialect in self.dialects:
                dialect.program.evaluate(opa, None, queries=())

    def judge(self, opa: Opa, subject: Subject, only: Collection[str] | None = None) -> Judgement:
        return self.begin(opa, subject, only)()

    def begin(self, opa: Opa, subject: Subject, only: Collection[str] | None = None) -> Pending[Judgement]:
        rules = [rule for rule in self.rules if only is None or rule.name in only]
        with errors_of(self.name):
            lint_warnings = self._lint_warnings(subject, rules)
            parts = [
                (dialect, own, dialect.begin(opa, subject, own))
                for dialect in self.dialects
                if (own := [rule for rule in rules if rule.name in dialect.program.reads])
            ]

        def judgement() -> Judgement:
            whole = Judgement(warnings=[*self.warnings, *lint_warnings])
            for dialect, own, pending in parts:
                with errors_of(self.name):
                    whole.add(self._with_lint_errors(pending, own))
                whole.missing_inputs += _undefined_references(dialect, own)
            return whole

        return judgement

    def _lint_warnings(self, subject: Subject, rules: Sequence[Rule]) -> list[str]:
        if not self.diagnostics and not subject.parameters:
            return []  # so most checks never import the linter
        from policysvc.policy.sets.lint import lint_parameters, warnings_on

        names = {rule.name for rule in rules}
        found = [each for each in self.diagnostics if each.rule in names]
        found += (each for rule in rules for each in lint_parameters(rule.name, subject.parameters.get(rule.name, {})))
        return list(warnings_on(subject.plan, found))

    def _with_lint_errors(self, pending: Pending[Judgement], rules: Sequence[Rule]) -> Judgement:
        errors = [each for each in self.diagnostics if each.error_at and any(rule.name == each.rule for rule in rules)]
        try:
            judgement = pending()
        except PolicyError as error:
            if not errors:
                raise
            raise PolicyError(" ".join([str(error), *(f"{each}." for each in errors)])) from None
        # What to write says more than a general doubt about the same rule.
        faulty = {(each.rule,) for each in errors}
        judgement.unchecked = [
            entry for entry in judgement.unchecked if not (entry.rules in faulty and SEES_NOTHING in entry.reason)
        ]
        judgement.missing_inputs += [Unchecked("plan", str(each), (each.rule,)) for each in errors]
        return judgement


def _undefined_references(dialect: Dialect, rules: Sequence[Rule]) -> Iterator[Unchecked]:
    for name in (rule.name for rule in rules):
        for key, place in dialect.program.dangling[name].items():
            reason = (
                f"{name} reads data.{'.'.join(key)} at {place}, which no rule or data file defines; "
                "give the folder that defines it, with another --policy or in the policy_set's libraries"
            )
            yield Unchecked("plan", reason, (name,))


@contextmanager
def errors_of(name: str) -> Iterator[None]:
    try:
        yield
    except PolicyError as error:
        raise (NoRules if isinstance(error, NoRules) else PolicyError)(f"Policy set {name}: {error}") from None
    except RecursionError:
        raise PolicyError(f"Policy set {name}: a rule or a value is nested too deeply. Flatten it.") from None
