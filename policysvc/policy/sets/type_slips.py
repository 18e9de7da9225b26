"""Finds the misspelt resource types in rules. A rule about such a type passes every plan."""

from collections.abc import Sequence

from policysvc.policy.rego.reads import Step
from policysvc.policy.sets.dialect import Dialect
from policysvc.policy.sets.known_types import TypeSlip, meant_type
from policysvc.policy.sets.native_dialect import NativeDialect

_LISTS = ("resources", "data_sources", "resource_changes", "resource_drift")


def find_type_slips(dialects: Sequence[Dialect]) -> list[TypeSlip]:
    return [
        TypeSlip(rule.name, place, word, meant)
        for dialect in dialects
        for rule in dialect.rules
        for place, word in named_types(dialect, rule.name)
        if (meant := meant_type(word))
    ]


def named_types(dialect: Dialect, rule: str) -> list[tuple[str, str]]:
    """The words that a rule takes for resource types, each after its place."""
    words = [
        (str(place), word)
        for (place, word), paths in dialect.program.reads[rule].literals.items()
        if any(path and path[-2:] == (Step.ANY, "type") and path[-3:-2] and path[-3] in _LISTS for path in paths)
    ]
    if isinstance(dialect, NativeDialect):
        words += [("its narrow_to", word) for word in dialect.metadata[rule].narrowing.types]
    return words
