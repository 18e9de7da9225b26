"""Follows a real run's links as the service would, to learn whether their origins are allowed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from policysvc.service.tfe.api import TfeApi, attribute, route
from policysvc.service.tfe.client import OriginNotAllowed, TfeError, TfeRefused
from policysvc.service.tfe.setup.organization import Member, item_at

_MAX_WORKSPACES = 10  # TFE lists runs only 30 times a minute
_RUNS_OF_EACH = 2
_WAIT_SECONDS = 1
_WHY_REFUSED = {
    "plan": "reading one needs admin rights on a workspace",
    "source": "TFE archives the source of finished runs from version control",
    "state": "the token may not read it",
}


class Link(NamedTuple):
    kind: str
    missing_origin: str | None = None
    why_unchecked: str | None = None


def check_links(api: TfeApi, workspaces: Sequence[Member]) -> list[Link]:
    """Return one result for each kind. No origin that is not allowed is called, and no content is read."""
    found = {kind: Link(kind, why_unchecked="the token sees none yet") for kind in _WHY_REFUSED}
    for workspace in sorted(workspaces, key=lambda each: not each.has_state)[:_MAX_WORKSPACES]:
        for kind, url in _links_of(api, workspace):
            if found[kind].why_unchecked:
                found[kind] = _follow(api, kind, url)
        if not any(link.why_unchecked for link in found.values()):
            break
    return list(found.values())


def _links_of(api: TfeApi, workspace: Member) -> Iterator[tuple[str, str]]:
    state = item_at(api, workspace.path("current-state-version"), "a workspace's state version")
    if isinstance(url := attribute(state, "hosted-state-download-url"), str):
        yield "state", url
    try:
        runs = api.get(workspace.path("runs"), "a workspace's runs", {"page[size]": _RUNS_OF_EACH}).get("data")
    except TfeRefused:
        return
    for run in runs or ():
        yield "plan", route("runs", run["id"], "plan", "json-output")
        yield "source", route("runs", run["id"], "configuration-version", "download")


def _follow(api: TfeApi, kind: str, url: str) -> Link:
    try:
        api.download(url, f"the {kind}", lambda _: None, _WAIT_SECONDS)
    except OriginNotAllowed as error:
        return Link(kind, missing_origin=error.origin)
    except TfeRefused as refusal:
        return Link(kind, why_unchecked=f"the answer was HTTP {refusal.answer}; {_WHY_REFUSED[kind]}")
    except TfeError as error:
        return Link(kind, why_unchecked=str(error).partition(": ")[2].removesuffix("."))
    return Link(kind)
