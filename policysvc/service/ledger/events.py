"""What TFE tells us about a run."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntEnum, StrEnum
from typing import Self

from policysvc.model.errors import BadInput
from policysvc.model.run import Run

_MAX_ID_LENGTH = 255


class Stage(IntEnum):
    NO_PLAN = 0
    POST_PLAN = 1
    PRE_APPLY = 2
    POST_APPLY = 3


class Ending(StrEnum):
    """How a run ended."""

    APPLIED = "applied"
    NOT_APPLIED = "not_applied"
    CANCELED = "canceled"
    ERRORED = "errored"


# TFE's final run statuses.
ENDINGS = {
    "applied": Ending.APPLIED,
    "discarded": Ending.NOT_APPLIED,
    "planned_and_finished": Ending.NOT_APPLIED,
    "canceled": Ending.CANCELED,
    "force_canceled": Ending.CANCELED,
    "errored": Ending.ERRORED,
}
APPLYING = "applying"


@dataclass(frozen=True)
class WorkspaceKey:
    organization: str  # in lower case
    workspace_id: str | None  # outside TFE a workspace has only a name
    workspace: str
    ledger_id: int | None = field(default=None, kw_only=True)  # once it is known, it alone says which is meant

    @staticmethod
    def named(organization: str | None, workspace: str | None, workspace_id: str | None = None) -> "WorkspaceKey":
        return WorkspaceKey(
            identifier(organization, "organization_name").lower(),
            identifier(workspace_id, "workspace_id") if workspace_id else None,
            identifier(workspace, "workspace_name"),
        )


@dataclass(frozen=True)
class RunKey(WorkspaceKey):
    run_id: str
    created_at: float | None

    @classmethod
    def of(cls, run: Run) -> Self:
        key = WorkspaceKey.named(run.organization, run.workspace, run.workspace_id)
        run_id, created_at = identifier(run.id, "run_id"), timestamp(run.created_at)
        return cls(key.organization, key.workspace_id, key.workspace, run_id, created_at, ledger_id=run.ledger_id)


def identifier(value: str | None, what: str) -> str:
    if not value or len(value) > _MAX_ID_LENGTH or not value.isprintable():
        raise BadInput(f"{what} is missing or is not one line of at most {_MAX_ID_LENGTH} characters.")
    return value


def timestamp(value: object) -> float | None:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
