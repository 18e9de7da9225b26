"""The organization's run task."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from policysvc.model.errors import ConfigError
from policysvc.service.tfe.api import TfeApi, attribute, document, related, route
from policysvc.service.tfe.client import TfeError
from policysvc.service.tfe.setup.organization import items_at
from policysvc.service.tfe.setup.steps import SetupStep, Wanted, create
from policysvc.terraform.plan.model import Json

NAME = "policysvc"
UNVERIFIED = "TFE calls the service first: check that it can reach --url, and that the service has this HMAC key."


class RegisteredTask:
    def __init__(self, api: TfeApi, organization: str, wanted: Wanted) -> None:
        self._api = api
        self._wanted = wanted
        self._list = route("organizations", organization, "tasks")
        self._url = f"{wanted.url}/v1/run-task"
        self.existing = self._find()
        pool = wanted.agent_pool
        self._pool = {"agent-pool": {"type": "agent-pools", "id": pool.id}} if pool else {}
        self._through = f" through the agent pool {pool.name}" if pool else ""
        self.uses_agents = bool(pool or related(self.existing, "agent-pool"))

    @cached_property
    def id(self) -> str:
        """The task's id in TFE, which is known once its steps are taken."""
        task = self.existing or self._find()
        if task is None:
            raise TfeError("TFE does not list the run task that it has just accepted. Run this command again.")
        return str(task["id"])

    def steps(self) -> Iterator[SetupStep]:
        if self.existing is None:
            yield SetupStep(
                f"Create the run task {NAME}, which calls {self._url}{self._through}", None, self._create, UNVERIFIED
            )
            return
        changes: Json = {}
        words = []
        if attribute(self.existing, "url") != self._url:
            changes["url"] = self._url
            words.append(f"point it to {self._url}, away from another address")
        if attribute(self.existing, "enabled") in (False, "false"):
            changes["enabled"] = True
            words.append("enable it")
        if self._wanted.agent_pool and related(self.existing, "agent-pool") != self._wanted.agent_pool.id:
            words.append(f"call the service{self._through}")
        if "url" in changes or self._wanted.resends_key:
            changes["hmac-key"] = self._wanted.key
            words.append("send it the HMAC key")
        if words:
            sentence = f"Change the run task {attribute(self.existing, 'name')}: {'; '.join(words)}"
            yield SetupStep(sentence, None, lambda: self.change(changes, **self._pool), UNVERIFIED)

    def change(self, attributes: Json, **relationships: Any) -> Json:
        body = document("tasks", attributes, **relationships)
        return self._api.send("PATCH", route("tasks", self.id), "the run task", body)

    def _create(self) -> None:
        attributes = {
            "name": NAME,
            "description": "Unique names and correct provider aliases",
            "category": "task",
            "url": self._url,
            "hmac-key": self._wanted.key,
            "enabled": True,
        }
        create(self._api, self._list, "the run task", document("tasks", attributes, **self._pool), self._find)

    def _find(self) -> Json | None:
        tasks = items_at(self._api, self._list, "the run tasks")
        if tasks is None:
            raise ConfigError("The token may not list run tasks. Use one whose team or group may manage run tasks.")
        return ours(tasks, self._url)


def ours(items: list[Json], url: str) -> Json | None:
    """Find the item that calls the service, under any name, or else the one with our name."""
    same_url = (item for item in items if attribute(item, "url") == url)
    return next(same_url, None) or next((item for item in items if attribute(item, "name") == NAME), None)
