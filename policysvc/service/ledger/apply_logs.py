"""Reads an earlier run's apply log from TFE, to tell which of its creates were really lost."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from policysvc.apply_log.failures import Failure, lost_creates
from policysvc.apply_log.kinds import cause_of
from policysvc.apply_log.transcript import Transcript
from policysvc.model.limits import MIB
from policysvc.service.tfe.api import TfeApi, route
from policysvc.service.tfe.client import TfeError, at_most
from policysvc.service.tfe.retry import Deadline
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

log = logging.getLogger(__name__)

MAX_LOG_MIB = 32
_PATIENCE_SECONDS = 15


@dataclass(frozen=True)
class ApplyLogs:
    """An `orphans.ApplyFailures`. It only narrows advice, so trouble with TFE never fails a run."""

    api: TfeApi

    def __call__(self, run_id: str) -> Sequence[Failure] | None:
        try:
            return self._failures(run_id, Deadline(_PATIENCE_SECONDS))
        except TfeError as error:
            log.warning(
                f"{error} Every create of that run counts as unfinished. Check that POLICYSVC_TFE_TOKEN can read runs."
            )
            return None

    def _failures(self, run_id: str, deadline: Deadline) -> Sequence[Failure] | None:
        apply_id = follow(self._get("runs", run_id, deadline), ("data", "relationships", "apply", "data", "id"))
        if not isinstance(apply_id, str):
            return None
        apply = self._get("applies", apply_id, deadline)
        status, link = (follow(apply, ("data", "attributes", name)) for name in ("status", "log-read-url"))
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

    def _get(self, collection: str, id: str, deadline: Deadline) -> Json:
        return self.api.get(route(collection, id), "an earlier run", patience=deadline.remaining)
