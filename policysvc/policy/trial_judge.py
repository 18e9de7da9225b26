"""Lets the built-in rules judge an edit, on the input that the plan would have after it."""

from collections.abc import Callable, Sequence

from policysvc.edits.trials import Objection
from policysvc.inventory.model import Resource
from policysvc.policy.findings import remedies_in
from policysvc.policy.input import policy_input
from policysvc.policy.opa.client import Opa
from policysvc.policy.sets.library import users_region_codes
from policysvc.policy.sets.loading import builtin_set
from policysvc.policy.sets.native_dialect import NativeDialect
from policysvc.policy.subject import Subject
from policysvc.terraform.plan.model import Json


def judge_supposing(
    opa: Opa, subject: Subject, resources: Sequence[Resource], change: Callable[[Json], Json]
) -> list[Objection]:
    """Judge a changed input by the rules that are on by default, whatever is configured: advice must break nothing."""
    dialect = builtin_set(users_region_codes(subject.facts)).dialects[0]
    assert isinstance(dialect, NativeDialect)
    rules = dialect.rules
    names = tuple(rule.name for rule in rules)
    document = change(policy_input(subject, dialect.fields_read(names), resources, keys=()))
    results = dialect.program.evaluate(opa, document, names)
    return [
        Objection(
            rule.name,
            tuple(item["addresses"]),
            item["message"],
            tuple(remedies_in(item)),
            is_about_place=bool(rule.drawn_as),
        )
        for rule in rules
        for item in results[rule.name][0]
        if item["status"] == "fail"
    ]
