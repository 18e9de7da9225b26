"""The changes that a registration is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from policysvc.service.retry import Deadline, retry
from policysvc.service.tfe.api import TfeApi
from policysvc.service.tfe.client import TfeRefused, TfeUnavailable
from policysvc.service.tfe.setup.organization import Member, item_at
from policysvc.terraform.plan.model import Json

_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Wanted:
    url: str  # of the service, as TFE reaches it
    key: str = field(repr=False)
    is_mandatory: bool = False
    resends_key: bool = False  # TFE never shows the key that it has, so it cannot be compared
    agent_pool: Member | None = None


@dataclass(frozen=True)
class SetupStep:
    sentence: str  # steps with one sentence are shown together
    member: Member | None
    take: Callable[[], object]
    advice: str  # for when TFE refuses
    instead: "Callable[[], list[SetupStep]] | None" = None  # what to do then


def create(api: TfeApi, path: str, what: str, body: Json, find: Callable[[], object]) -> None:
    """Create something, with retries. A reply may have been lost, so `find` looks before each further try."""
    was_sent = False

    def attempt() -> None:
        nonlocal was_sent
        if not (was_sent and find()):
            was_sent = True
            api.send("POST", path, what, body, once=True)

    retry(attempt, (TfeUnavailable,), Deadline(_WAIT_SECONDS))


def delete(api: TfeApi, path: str, what: str) -> None:
    """Delete something, with retries. A 404 is a refusal, unless an earlier try may have done the work."""
    was_sent = False

    def attempt() -> None:
        nonlocal was_sent
        is_repeat, was_sent = was_sent, True
        try:
            api.send("DELETE", path, what, None, once=True)
        except TfeRefused as refusal:
            if not (is_repeat and refusal.answer == 404) or item_at(api, path, what):
                raise

    retry(attempt, (TfeUnavailable,), Deadline(_WAIT_SECONDS))


def with_all(present: Any, wanted: tuple[str, ...]) -> list[str] | None:
    """Return the list to send, or None if nothing is missing. What somebody added stays."""
    listed = present if isinstance(present, list) else []
    return None if all(each in listed for each in wanted) else [*listed, *(e for e in wanted if e not in listed)]
