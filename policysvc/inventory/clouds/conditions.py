"""The `when` column of the tables of cloud facts."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.plan.model import Json

WRITTEN = "written:"


def holds(condition: str, values: Json, is_pending: Callable[[str], bool] = lambda _: False) -> bool:
    """Each clause is `path` (it is set), `!path`, `path=value` or `path!=value`, and `&` joins clauses.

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
