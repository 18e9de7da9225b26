"""Finds the creates of a plan that an unfinished apply may have carried out already."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from policysvc.apply_log.failures import Failure, lost_creates
from policysvc.apply_log.kinds import cause_of
from policysvc.apply_log.transcript import Transcript
from policysvc.inventory.model import Resource
from policysvc.inventory.views.documents import references_of
from policysvc.inventory.views.import_ids import planned_import_id
from policysvc.model.limits import MIB
from policysvc.service.database.ledger_tables import runs, workspaces
from policysvc.service.ledger.claims import PlanClaims
from policysvc.service.ledger.events import WorkspaceKey
from policysvc.service.ledger.naming import is_workspace
from policysvc.service.retry import Deadline
from policysvc.service.tfe.api import TfeApi, attribute, related, route
from policysvc.service.tfe.client import TfeError, at_most
from policysvc.terraform.plan.model import Json

# Given a run's id: every create that its apply may have lost, or None if that cannot be told.
ApplyFailures = Callable[[str], Sequence[Failure] | None]

log = logging.getLogger(__name__)

MAX_LOG_MIB = 32
_MAX_LOGS = 3
_WAIT_SECONDS = 15
_CERTAINTY = ("unfinished", "lost_response", "already_exists")


class UnfinishedApply(NamedTuple):
    run_id: str
    creates: Mapping[str, str]  # as `PlanClaims.creates` has them


def unfinished_applies(connection: sa.Connection, asker: WorkspaceKey, except_run: str | None) -> list[UnfinishedApply]:
    """Return the workspace's applies whose creates no state has shown yet, newest first."""
    query = (
        sa.select(runs.c.run_id, runs.c.creates)
        .join_from(runs, workspaces)
        .where(is_workspace(asker), runs.c.applying, runs.c.creates.is_not(None), runs.c.run_id != (except_run or ""))
        .order_by(runs.c.id.desc())
    )
    return [UnfinishedApply(*row) for row in connection.execute(query)]


def unfinished_section(
    claims: PlanClaims, applies: Sequence[UnfinishedApply], apply_failures: ApplyFailures | None
) -> dict[str, Json]:
    section: dict[str, Json] = {}
    logs_left = _MAX_LOGS
    for apply in applies:
        repeated = list(_repeated(claims, apply))
        failures = None
        if repeated and apply_failures and logs_left:
            failures, logs_left = apply_failures(apply.run_id), logs_left - 1
        for resource, old_address in repeated:
            planned_id = planned_import_id(claims.inventory, resource)
            cause, import_id = _cause(failures, old_address, planned_id)
            known = section.get(resource.address)
            if cause and (known is None or _CERTAINTY.index(cause) > _CERTAINTY.index(known["cause"])):
                is_shown = import_id and not claims.is_sensitive(import_id)
                section[resource.address] = {
                    "run_id": apply.run_id,
                    "cause": cause,
                    "import_id": import_id if is_shown else None,
                }
    return section


def _repeated(claims: PlanClaims, apply: UnfinishedApply) -> Iterator[tuple[Resource, str]]:
    """Yield each resource that creates one of the apply's objects again, with the address that it had then."""
    given_up = {name: address for address, name in apply.creates.items() if name and address not in claims.creates}
    for resource in claims.inventory.resources:
        name = claims.creates.get(resource.address)
        if name is None or resource.action != "create":
            continue
        then = apply.creates.get(resource.address)
        is_same = then is not None and (then == name or not then or not name)
        old_address = resource.address if is_same else given_up.get(name)
        if old_address and old_address not in claims.in_state and not _never_started(claims, resource, apply):
            yield resource, old_address


def _never_started(claims: PlanClaims, resource: Resource, apply: UnfinishedApply) -> bool:
    """Whether the apply cannot have begun this create, because one that it refers to never reached the state."""
    targets = (each.target for each in references_of(claims.inventory, resource))
    return any(target and target.action == "create" and target.address in apply.creates for target in targets)


def _cause(failures: Sequence[Failure] | None, address: str, planned_id: str | None) -> tuple[str | None, str | None]:
    if failures is None:
        return "unfinished", planned_id
    for failure in failures:
        is_same_id = planned_id and (failure.import_id or "").lower() == planned_id.lower()
        if failure.address == address or is_same_id:
            return failure.cause, planned_id or failure.import_id
    # Older providers name no address, so such a failure may be anyone's.
    return ("unfinished" if any(failure.address is None for failure in failures) else None), planned_id


@dataclass(frozen=True)
class ApplyLogs:
    """Reads from an apply log in TFE which creates were lost. It only narrows advice, so it never fails a run."""

    api: TfeApi

    def __call__(self, run_id: str) -> Sequence[Failure] | None:
        try:
            return self._failures(run_id, Deadline(_WAIT_SECONDS))
        except TfeError as error:
            log.warning(
                f"{error} Every create of that run counts as unfinished. Check that POLICYSVC_TFE_TOKEN can read runs."
            )
            return None

    def _failures(self, run_id: str, deadline: Deadline) -> Sequence[Failure] | None:
        run = self.api.item(route("runs", run_id), "an earlier run", deadline.remaining)
        if (apply_id := related(run, "apply")) is None:
            return None
        apply = self.api.item(route("applies", apply_id), "an earlier run", deadline.remaining)
        status, link = attribute(apply, "status"), attribute(apply, "log-read-url")
        if status in ("finished", "unreachable"):
            return []
        if status != "errored" or not isinstance(link, str):
            return None
        read = at_most(MAX_LOG_MIB * MIB, "an apply log")
        text = self.api.download(link, "an apply log", read, deadline.remaining).decode(errors="replace")
        transcript = Transcript(text)
        errors = transcript.errors
        # An agent that died, or state that could not be saved, may have lost any create.
        is_explained = errors and all(error.address or cause_of(error) for error in errors)
        return lost_creates(transcript) if is_explained else None
