"""Shows rules' input and evaluates queries on it.

Secrets are masked before OPA sees the input, since masking its answer would miss what is worked out from them.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from policysvc.model.errors import BadInput, PolicyError
from policysvc.model.spelling import did_you_mean
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.input import policy_input
from policysvc.policy.rego.reads import Name, overlap
from policysvc.policy.sets.dialect import Dialect
from policysvc.policy.sets.library import read_library, users_region_codes
from policysvc.policy.sets.loading import builtin_set
from policysvc.policy.sets.native_dialect import NativeDialect
from policysvc.policy.sets.policy_set import PolicySet
from policysvc.policy.subject import Subject
from policysvc.redaction.documents import masked
from policysvc.terraform.plan.model import Json
from policysvc.testing.staging import StagedSet, staged
from policysvc.testing.units import DATA_REFERENCE, data_for

_PRINT = re.compile(r"\bprint\s*\(")


@dataclass(frozen=True)
class QueryResult:
    values: list[Any]  # one for each way that the query holds: its variables, or else its value
    printed: list[str]


def shown_input(rulebook: Rulebook, subject: Subject, rule: str | None) -> Json:
    """Return what that rule sees, or else what native rules do."""
    if rule is None:
        return masked(policy_input(subject), subject.plan, subject.secrets)
    sets = {each.name: policies for policies in rulebook.sets for each in policies.rules}
    if rule not in sets:
        raise BadInput(f"No rule named {rule!r} is loaded. {did_you_mean(rule, sets)}")
    return _input_of(sets[rule].dialect_of(rule), rule, subject)


def evaluate(query: str, rulebook: Rulebook, subject: Subject, rule: str | None) -> QueryResult:
    if not query.strip():
        raise BadInput("The query is empty. Try `input.resources[_].address`.")
    names = [tuple(path.split(".")) for path in DATA_REFERENCE.findall(query)]
    policies = _set_for(names, rulebook)
    readers = [
        each.name
        for each in policies.rules
        if not isinstance(dialect := policies.dialect_of(each.name), NativeDialect)
        and any(overlap(name, read) for name in names for read in dialect.program.reads[each.name].rules)
    ]
    document = shown_input(rulebook, subject, rule or next(iter(readers), None))
    imports = [
        f"--import=data.lib.{package[-1]}"
        for package in sorted(policies.library.packages)
        if re.search(rf"(?<![\w.]){package[-1]}\.", query)
    ]
    data = data_for(policies, query, [name for dialect in policies.dialects for name in dialect.program.defined])
    with staged(policies, policies.texts, policies.v0_files, data) as stage:
        return _ask(stage, query, document, "--strict-builtin-errors", *imports)


def printed_lines(rulebook: Rulebook, subject: Subject) -> Iterator[str]:
    """Yield what the running rules print, each line after its rule's name."""
    for policies, names in rulebook.active_rules(subject.run).items():
        printing = {file for file, text in policies.texts.items() if _PRINT.search(text)}
        if not printing:
            continue
        with staged(policies, policies.texts, policies.v0_files, policies.data) as stage:
            for name in sorted(names):
                dialect = policies.dialect_of(name)
                if any(place.file in printing for place in dialect.program.reads[name].places):
                    try:
                        lines = _ask(stage, dialect.query(name), _input_of(dialect, name, subject)).printed
                    except PolicyError as error:
                        lines = [f"cannot be run with secrets masked: {error}"]
                    yield from (f"{name}: {line}" for line in lines)


def _input_of(dialect: Dialect, rule: str, subject: Subject) -> Json:
    if not isinstance(dialect, NativeDialect):
        return masked(dialect.input(subject), subject.plan, subject.secrets)
    narrowing = dialect.narrowing(rule, subject)
    seen = [*narrowing.resources(subject), *narrowing.data_sources(subject)]
    return masked(policy_input(subject, resources=seen), subject.plan, subject.secrets)


def _set_for(names: Sequence[Name], rulebook: Rulebook) -> PolicySet:
    """Choose the set in which a query runs.

    Sets do not see each other, so a query runs in the one that defines most of what it names. Yours win a tie.
    """

    def defined(policies: PolicySet) -> int:
        own = [name for dialect in policies.dialects for name in dialect.program.defined]
        own += [(key,) for key in policies.data]
        return sum(any(overlap(name, each) for each in own) for name in names)

    def with_library(policies: PolicySet) -> PolicySet:
        has_own = any(name[0] == "lib" for dialect in policies.dialects for name in dialect.program.defined)
        return policies if has_own else replace(policies, library=read_library(users_region_codes(rulebook.facts)))

    ours = {package[:2] for package in read_library().packages}
    library_only = all(name[:2] in ours for name in names)
    names = [name for name in names if library_only or name[:2] not in ours]
    return with_library(max(reversed(rulebook.sets or (builtin_set(),)), key=defined))


def _ask(stage: StagedSet, query: str, document: Json, *options: str) -> QueryResult:
    done = stage.run("eval", "--stdin-input", *options, "--", query, document=document)
    try:
        reply = json.loads(done.stdout)
    except ValueError:
        raise stage.failure(done) from None
    if errors := reply.get("errors"):
        at = errors[0].get("location") or {}
        place = f"{at['file']}:{at['row']}" if at.get("file") else "In the query"
        raise PolicyError(stage.in_own_terms(f"{place}: {errors[0]['message']}"))
    values = [each.get("bindings") or each["expressions"][-1]["value"] for each in reply.get("result", ())]
    return QueryResult(values, done.stderr.splitlines())
