"""The patterns in the tables of cloud facts: a resource type with `*` for any text, and the `when` column."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.plan.model import Json

WRITTEN = "written:"


def type_matches(kind: str, pattern: str) -> bool:
    """Match a type to a pattern. Most are never compiled, which would take a fifth of a small check's time."""
    head, *rest = pattern.split("*")
    if not rest:
        return kind == pattern
    if len(rest) == 1:
        return kind.startswith(head) and kind[len(head) :].endswith(rest[0])
    return kind.startswith(head) and rest[0] in kind and fnmatchcase(kind, pattern)


def matches_any(kind: str, patterns: Iterable[str]) -> bool:
    return any(type_matches(kind, pattern) for pattern in patterns)


def holds(condition: str, values: Json, is_pending: Callable[[str], bool] = lambda _: False) -> bool:
    """Return whether values meet a `when` condition.

    Each clause is `path` (it is set), `!path`, `path=value` or `path!=value`, and `&` joins clauses.

    `is_pending` says whether the apply will settle a path. A negation does not hold of such a path.
    """
    return all(_clause_holds(clause, values, is_pending) for clause in clauses_in(condition))


def clauses_in(condition: str) -> list[str]:
    return [clause.strip() for clause in condition.split("&") if clause]


def paths_in(condition: str) -> list[str]:
    return [re.split("[=>]", clause.removeprefix(WRITTEN))[0].strip("! ") for clause in clauses_in(condition)]


def _clause_holds(clause: str, values: Json, is_pending: Callable[[str], bool]) -> bool:
    subject, has_value, wanted = clause.partition("=")
    path = subject.strip("!")
    found = values_at(values, path)
    is_met = any(fnmatchcase(str(value).lower(), wanted.lower()) for value in found) if has_value else any(found)
    return is_met if path == subject else not (is_met or is_pending(path))
