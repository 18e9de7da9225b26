"""Runs the syncs that were asked for or are due, in a thread of the worker."""

import logging
import threading
import time
from contextlib import suppress

import sqlalchemy as sa

from policysvc.model.errors import CannotJudge
from policysvc.service.database.engine import UNAVAILABLE, log_outage
from policysvc.service.database.values import storable
from policysvc.service.hashing import KeyedHash
from policysvc.service.ledger.syncs import Lease, Syncs
from policysvc.service.retry import Deadline
from policysvc.service.runs.judge_client import JudgeClient
from policysvc.service.runs.memory_budget import MemoryBudget
from policysvc.service.settings import Settings
from policysvc.service.sync.roster import Roster, summary
from policysvc.service.sync.sync import Sync
from policysvc.service.tfe.api import TfeApi

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_SCHEDULE_SECONDS = 30


def why_no_sync(settings: Settings) -> str | None:
    if settings.tfe_api():
        return None
    missing = "POLICYSVC_TFE_URL" if settings.tfe_token else "POLICYSVC_TFE_URL and POLICYSVC_TFE_TOKEN"
    return f"The service cannot call TFE. Set {missing} for it, or use `policysvc ledger import`."


class Syncer:
    def __init__(self, settings: Settings, api: TfeApi, engine: sa.Engine, judges: JudgeClient) -> None:
        self._settings = settings
        self._engine = engine
        self._judges = judges
        self._api = api
        self._syncs = Syncs(engine, settings.lease_seconds)
        self._schedule = Deadline(0)

    def run_forever(self) -> None:
        while True:
            try:
                self.run_next()
            except UNAVAILABLE as error:
                log_outage(error)
                time.sleep(5)
            except Exception:
                log.exception("The sync was dropped; it will be taken over when its lease ends")
            time.sleep(_POLL_SECONDS)

    def run_next(self) -> None:
        if self._settings.sync_minutes and self._schedule.remaining <= 0:
            self._syncs.request_due(self._settings.sync_minutes)
            self._schedule = Deadline(_SCHEDULE_SECONDS)
        if lease := self._syncs.lease():
            self._run(lease)

    def _run(self, lease: Lease) -> None:
        settings, organization = self._settings, lease.organization
        roster = Roster(self._engine, organization, KeyedHash(settings.secret)(settings.tfe_token or ""))
        sync = Sync(self._api, organization, roster, self._judges, MemoryBudget(1, settings.limits))
        done, error = threading.Event(), None
        threading.Thread(target=self._renew, args=(lease, sync, done), daemon=True).start()
        try:
            try:
                sync.run()
            except CannotJudge as cause:
                error = storable(str(cause))
            self._syncs.end(lease, sync.progress, summary(self._engine, organization, sync.freed, sync.gone), error)
        finally:
            done.set()
        fields = {"organization": organization, "error": error, **vars(sync.progress)}
        log.log(logging.ERROR if error else logging.INFO, "Sync ended", extra=fields)

    def _renew(self, lease: Lease, sync: Sync, done: threading.Event) -> None:
        while not done.wait(_POLL_SECONDS):
            with suppress(*UNAVAILABLE):
                if not self._syncs.renew(lease, sync.progress):
                    sync.stop(CannotJudge("Another replica has taken this sync over."))
