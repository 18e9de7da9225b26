"""The worker process: leases runs, renews their leases, and gives each a thread, in which it mostly waits."""

import logging
import signal
import threading
import time

from policysvc.service import metrics
from policysvc.service.database.engine import UNAVAILABLE, log_outage, open_database
from policysvc.service.fairness import SLOTS_PER_JUDGE, admitted
from policysvc.service.messages.sending import Messenger
from policysvc.service.replay.store import KeptRuns
from policysvc.service.retry import Deadline
from policysvc.service.runs.history import History
from policysvc.service.runs.judge_client import JudgeClient
from policysvc.service.runs.queue import Job, Queue
from policysvc.service.runs.runner import Runner
from policysvc.service.settings import Settings
from policysvc.service.sync.syncer import Syncer

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_PURGE_SECONDS = 60


class Worker:
    def __init__(self, settings: Settings, judge_client: JudgeClient) -> None:
        engine = open_database(settings.database_url)
        self._settings = settings
        self._queue = Queue(engine, settings.lease_seconds)
        self._history = History(engine, settings.report_days)
        self._kept = KeptRuns(engine, settings.keep_plans_days)
        self._runner = Runner(settings, self._queue, judge_client)
        api = settings.tfe_api()
        self._syncer = Syncer(settings, api, engine, judge_client) if api else None
        self._messenger = Messenger(settings)
        self._leased: dict[threading.Thread, Job] = {}
        self._renewal = self._purge = Deadline(0)
        self._drain: Deadline | None = None

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self._begin_draining)
        if self._syncer:  # it is not drained: another worker resumes it when its lease ends
            threading.Thread(target=self._syncer.run_forever, daemon=True).start()
        threading.Thread(target=self._messenger.run_until_stopped, daemon=True).start()
        while self._drain is None or (self._leased and self._drain.remaining > 0):
            self._leased = {thread: job for thread, job in self._leased.items() if thread.is_alive()}
            try:
                self._poll()
            except UNAVAILABLE as error:
                log_outage(error)
                time.sleep(1)
            time.sleep(_POLL_SECONDS)
        if self._leased:
            self._queue.put_back(self._leased.values())
            log.info("Unfinished runs are back in the queue", extra={"runs": len(self._leased)})
        self._messenger.stop(self._drain)

    def _begin_draining(self, *_: object) -> None:
        self._drain = self._drain or Deadline(self._settings.drain_seconds)

    def _poll(self) -> None:
        if self._leased and self._renewal.remaining < 0:
            self._queue.renew(self._leased.values())
            self._renewal = Deadline(self._settings.lease_seconds / 4)
        if self._drain is None:
            self._lease_more()
        if (
            self._purge.remaining < 0
            and not self._history.purge()
            and not self._kept.purge(self._settings.keep_plans_mib)
        ):
            self._purge = Deadline(_PURGE_SECONDS)

    def _lease_more(self) -> None:
        judges = self._settings.judges
        leased = [job.owner for job in self._leased.values()]
        queued = self._queue.unleased(SLOTS_PER_JUDGE * judges)
        if chosen := admitted(queued, leased, self._runner.judging.at_judges.copy(), judges):
            for job in self._queue.lease(len(chosen), chosen):
                self._start(job)

    def _start(self, job: Job) -> None:
        if job.attempt == 1:
            metrics.waiting.observe(job.age)
        if job.takeovers:
            metrics.takeovers.inc()
            log.warning("Taking a run over", extra={"task_result_id": job.id, "takeovers": job.takeovers})
        thread = threading.Thread(target=self._run, args=(job,), daemon=True)
        self._leased[thread] = job
        thread.start()

    def _run(self, job: Job) -> None:
        try:
            self._runner.run(job)
        except Exception:
            log.exception("The run was dropped; it will be taken over when its lease ends")
