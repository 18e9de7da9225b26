"""A workspace's variables, its variable sets included, and which of several with one name counts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from policysvc.inventory.clouds.registry import is_known_variable, worth_keeping
from policysvc.model.run import HIDDEN
from policysvc.service.tfe.api import TfeApi, route
from policysvc.service.tfe.client import TfeRefused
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

    def listed(*segments: str) -> list[Json]:
        return [item for page in api.pages(route(*segments), _WHAT, timeout=timeout) for item in page["data"]]

    everything = listed("workspaces", workspace_id, "all-vars")
    found = [_variable(item, _set_of(item)) for item in everything if not _related(item, "overwriter")]
    rivals: dict[tuple[str, bool], list[WorkspaceVariable]] = {}
    for variable in found:
        rivals.setdefault((variable.name, variable.is_environment), []).append(variable)
    sets = []
    try:
        if any(map(_disagree, rivals.values())):
            sets = listed("workspaces", workspace_id, "varsets")
    except TfeRefused as error:
        if error.answer != 404:
            raise
    ranks = {None: _OWN_RANK, **{each["id"]: _rank(each, workspace_id) for each in sets}}
    return [_winner(variables, ranks) for variables in rivals.values()]


def environment_of(variables: Sequence[WorkspaceVariable]) -> dict[str, str]:
    return worth_keeping({variable.name: variable.value for variable in variables if variable.is_environment})


def _variable(item: Json, set_id: str | None) -> WorkspaceVariable:
    name, value, category, sensitive = (
        follow(item, ("attributes", key)) for key in ("key", "value", "category", "sensitive")
    )
    name, text = str(name), value if isinstance(value, str) else ""
    is_readable = category == "env" and is_known_variable(name) and not sensitive
    kept = worth_keeping({name: text}).get(name, "") if is_readable else HIDDEN
    return WorkspaceVariable(name, category == "env", bool(sensitive), kept, set_id)


def _related(item: Json, name: str) -> str | None:
    found = follow(item, ("relationships", name, "data", "id"))
    return found if isinstance(found, str) else None


def _set_of(item: Json) -> str | None:
    is_in_set = follow(item, ("relationships", "configurable", "data", "type")) == "varsets"
    return _related(item, "varset") or (_related(item, "configurable") if is_in_set else None)


class _Rank(NamedTuple):
    """A variable's precedence. The lowest wins."""

    tier: int
    set_name: str


_OWN_RANK = _Rank(0, "")


def _rank(variable_set: Json, workspace_id: str) -> _Rank:
    """Rank a set. The narrowest wins, and the workspace's own variables beat all. Priority sets turn both round."""
    workspaces = follow(variable_set, ("relationships", "workspaces", "data")) or ()
    is_attached = any(follow(each, ("id",)) == workspace_id for each in workspaces)
    if follow(variable_set, ("attributes", "global")):
        breadth = 5
    elif follow(variable_set, ("relationships", "parent", "data", "type")) == "projects":
        breadth = 1 if is_attached else 2
    else:
        breadth = 3 if is_attached else 4
    has_priority = follow(variable_set, ("attributes", "priority"))
    return _Rank(-breadth if has_priority else breadth, str(follow(variable_set, ("attributes", "name"))))


def _disagree(variables: Sequence[WorkspaceVariable]) -> bool:
    return len({(variable.value, variable.sensitive) for variable in variables}) > 1


def _winner(variables: Sequence[WorkspaceVariable], ranks: Mapping[str | None, _Rank]) -> WorkspaceVariable:
    if all(variable.set_id in ranks for variable in variables):
        best = min(ranks[variable.set_id] for variable in variables)
        variables = [variable for variable in variables if ranks[variable.set_id] == best]
    if _disagree(variables):
        return variables[0]._replace(value=HIDDEN, sensitive=all(variable.sensitive for variable in variables))
    return variables[0]
