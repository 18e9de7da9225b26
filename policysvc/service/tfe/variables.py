"""A workspace's variables, its variable sets included, and which of several with one name counts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from policysvc.inventory.clouds.registry import is_known_variable, worth_keeping
from policysvc.inventory.model import grouped
from policysvc.model.run import HIDDEN
from policysvc.service.tfe.api import TfeApi, attribute, linked, related, route
from policysvc.service.tfe.client import ignoring
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

_WHAT = "the workspace's variables"


class WorkspaceVariable(NamedTuple):
    name: str
    is_environment: bool
    sensitive: bool
    value: str  # HIDDEN, unless it may tell a region or an account; "" if it is empty
    set_id: str | None  # None for the workspace's own


def read_variables(api: TfeApi, workspace_id: str, timeout: float = 30) -> list[WorkspaceVariable]:
    """Return one variable for each name and category. No value that could be a credential outlives this call."""

    everything = api.items(route("workspaces", workspace_id, "all-vars"), _WHAT, timeout=timeout)
    found = (_variable(item) for item in everything if not related(item, "overwriter"))
    rivals = grouped(((variable.name, variable.is_environment), variable) for variable in found)
    sets = []
    if any(map(_disagree, rivals.values())):
        with ignoring(404):
            sets = api.items(route("workspaces", workspace_id, "varsets"), _WHAT, timeout=timeout)
    ranks = {None: _OWN_RANK, **{each["id"]: _rank(each, workspace_id) for each in sets}}
    return [_winner(variables, ranks) for variables in rivals.values()]


def environment_of(variables: Sequence[WorkspaceVariable]) -> dict[str, str]:
    return worth_keeping({variable.name: variable.value for variable in variables if variable.is_environment})


def _variable(item: Json) -> WorkspaceVariable:
    name, value, category, sensitive = (attribute(item, key) for key in ("key", "value", "category", "sensitive"))
    name, text = str(name), value if isinstance(value, str) else ""
    is_readable = category == "env" and is_known_variable(name) and not sensitive
    kept = worth_keeping({name: text}).get(name, "") if is_readable else HIDDEN
    return WorkspaceVariable(name, category == "env", bool(sensitive), kept, _set_of(item))


def _set_of(item: Json) -> str | None:
    is_in_set = linked(item, "configurable", "type") == "varsets"
    return related(item, "varset") or (related(item, "configurable") if is_in_set else None)


class _Rank(NamedTuple):
    """A variable's precedence. The lowest wins."""

    tier: int
    set_name: str


_OWN_RANK = _Rank(0, "")


def _rank(variable_set: Json, workspace_id: str) -> _Rank:
    """Rank a set. The narrowest wins, and the workspace's own variables beat all. Priority sets turn both round."""
    workspaces = linked(variable_set, "workspaces") or ()
    is_attached = any(follow(each, ("id",)) == workspace_id for each in workspaces)
    if attribute(variable_set, "global"):
        breadth = 5
    elif linked(variable_set, "parent", "type") == "projects":
        breadth = 1 if is_attached else 2
    else:
        breadth = 3 if is_attached else 4
    has_priority = attribute(variable_set, "priority")
    return _Rank(-breadth if has_priority else breadth, str(attribute(variable_set, "name")))


def _disagree(variables: Sequence[WorkspaceVariable]) -> bool:
    return len({(variable.value, variable.sensitive) for variable in variables}) > 1


def _winner(variables: Sequence[WorkspaceVariable], ranks: Mapping[str | None, _Rank]) -> WorkspaceVariable:
    if all(variable.set_id in ranks for variable in variables):
        best = min(ranks[variable.set_id] for variable in variables)
        variables = [variable for variable in variables if ranks[variable.set_id] == best]
    if _disagree(variables):
        return variables[0]._replace(value=HIDDEN, sensitive=all(variable.sensitive for variable in variables))
    return variables[0]
