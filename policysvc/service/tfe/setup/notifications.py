"""Notifications, which alone tell the service of a run that fails, is cancelled or is discarded."""

from collections.abc import Iterator
from functools import partial

from policysvc.service.tfe.api import TfeApi, attribute, document, route
from policysvc.service.tfe.setup.organization import Member, Selection, items_at
from policysvc.service.tfe.setup.steps import SetupStep, Wanted, create, delete, with_all
from policysvc.service.tfe.setup.task import NAME, UNVERIFIED, ours
from policysvc.terraform.plan.model import Json

TRIGGERS = ("run:applying", "run:completed", "run:errored")
_KIND = "notification-configurations"
_NEEDS_ADMIN = "That needs a team's or a user's token with admin rights there."
_ADVICE = f"{_NEEDS_ADMIN} {UNVERIFIED}"


class Notifications:
    def __init__(self, api: TfeApi, selection: Selection, wanted: Wanted, *, only_renews: bool = False) -> None:
        self._only_renews = only_renews
        self._api = api
        self._selection = selection
        self._wanted = wanted
        self._url = f"{wanted.url}/v1/notifications"

    def steps(self) -> Iterator[SetupStep]:
        """Yield the steps that set notifications up. A project's serves its workspaces, where TFE offers that."""
        covered: set[str | None] = set()
        for project in self._selection.projects:
            if (listed := self._listed(project)) is not None:
                covered.add(project.id)
                yield from self._steps_for(project, ours(listed, self._url))
        for workspace in self._selection.workspaces:
            is_covered = workspace.project_id in covered
            if not is_covered or self._wanted.resends_key:
                existing = self._find(workspace)
                yield from self._steps_for(workspace, existing) if existing or not is_covered else ()

    def removal(self) -> Iterator[SetupStep]:
        for member in (*self._selection.projects, *self._selection.workspaces):
            if existing := self._find(member):
                take = partial(delete, self._api, route(_KIND, existing["id"]), "the notification")
                sentence = f"Delete the notification {attribute(existing, 'name')} of {member.kind}s"
                yield SetupStep(sentence, member, take, _NEEDS_ADMIN)

    def _listed(self, member: Member) -> list[Json] | None:
        listed = items_at(self._api, member.path(_KIND), f"a {member.kind}'s notifications")
        return listed and [item for item in listed if attribute(item, "destination-type") == "generic"]

    def _find(self, member: Member) -> Json | None:
        return ours(self._listed(member) or [], self._url)

    def _in_workspaces_of(self, project: Member) -> list[SetupStep]:
        workspaces = (each for each in self._selection.workspaces if each.project_id == project.id)
        return [step for workspace in workspaces for step in self._steps_for(workspace, self._find(workspace))]

    def _steps_for(self, member: Member, existing: Json | None) -> Iterator[SetupStep]:
        if existing is None and self._only_renews:
            return
        attributes: Json = {"name": attribute(existing, "name") or NAME, "destination-type": "generic", "enabled": True}
        if triggers := with_all(attribute(existing, "triggers"), TRIGGERS):
            attributes["triggers"] = triggers
        if attribute(existing, "url") != self._url or self._wanted.resends_key:
            attributes |= {"url": self._url, "token": self._wanted.key}
        body, what = document(_KIND, attributes), "the notification"
        if existing is None:
            add = partial(create, self._api, member.path(_KIND), what, body, partial(self._find, member))
            instead = partial(self._in_workspaces_of, member) if member.kind == "project" else None
            yield SetupStep(f"Send notifications to {self._url} from {member.kind}s", member, add, _ADVICE, instead)
        elif triggers or "url" in attributes or attribute(existing, "enabled") is not True:
            change = partial(self._api.send, "PATCH", route(_KIND, existing["id"]), what, body)
            yield SetupStep(f"Renew the notifications to {self._url} from {member.kind}s", member, change, _ADVICE)
