"""The one way from a plan to its verdict, for run tasks and checks alike."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from policysvc.model.errors import OpaUnavailable
from policysvc.model.run import FactsMissing, Run
from policysvc.service.fairness import FairSemaphore, Overloaded, Owner
from policysvc.service.ledger.orphans import ApplyLogs
from policysvc.service.modules.cache import ModuleCache
from policysvc.service.modules.downloads import ModuleDownloads
from policysvc.service.preflight.config import read_preflight_config
from policysvc.service.preflight.prober import Prober
from policysvc.service.retry import Deadline
from policysvc.service.runs.judge_client import (
    CheckOrder,
    CheckResult,
    DatabaseUnavailable,
    JudgeClient,
    JudgeLost,
    SpareDeclined,
)
from policysvc.service.runs.memory_budget import PLAN, SOURCE, BudgetedReader
from policysvc.service.runs.needs import ApplyLog, FetchNeeded, Need, PreflightAnswers, RemoteModule
from policysvc.service.settings import Settings
from policysvc.service.tfe.api import REQUESTS_A_SECOND, RateLimiter

log = logging.getLogger(__name__)

OUTAGE_SECONDS = 60  # how long OPA, the database or TFE's API may be away when a run task needs it
MAX_JUDGE_DEATHS = 3
_OUTAGE_PAUSE_SECONDS = 1
_AFTER_PREFLIGHT_SECONDS = 120  # kept for judging the plan with its answers
_FETCHING_AT_ONCE = 8  # plans for each kind, since downloads take memory and share a rate limit
_LOG_TURN_SECONDS = 30


class Judging:
    """Sends a plan to a judge, fetches what it needs, and sends it again. It is safe to share between threads."""

    def __init__(self, settings: Settings, judge_client: JudgeClient) -> None:
        self.at_judges: list[Owner] = []  # of the plans that are being judged, or are in line for it
        self._judge_client = judge_client
        self._fetcher = Fetcher(settings)

    def result(
        self,
        order: CheckOrder,
        reader: BudgetedReader,
        deadline: Deadline,
        more_facts: Callable[[], Run | None] | None = None,
    ) -> CheckResult:
        """Return the verdict. Only a run task waits out an outage or a judge's death: any other caller can retry."""
        downloads = self._fetcher.downloads(order.tfe_origin)
        may_use_spare, deaths, outage = True, 0, None
        while True:
            try:
                return self._ask(order, reader, may_use_spare)
            except FetchNeeded as needs:  # a module's own calls are known only once it is read, so this may recur
                needs.__traceback__ = None  # it holds the files that are to be set aside
                with reader.set_aside(deadline):
                    fetched = self._fetcher.fetch(needs.args, reader.owner, downloads, deadline)
                order, outage = replace(order, fetched={**order.fetched, **fetched}), None
            except FactsMissing as error:
                if more_facts is None:
                    raise
                error.__traceback__ = None
                with reader.set_aside(deadline):
                    run, more_facts = more_facts(), None
                if run is None:
                    raise
                order = replace(order, run=run, fetched={})  # the facts choose the preflight's credentials
            except SpareDeclined:
                may_use_spare = False
            except JudgeLost as error:
                deaths += 1
                if not order.task or deaths == MAX_JUDGE_DEATHS or deadline.remaining < 0:
                    raise
                log.warning(str(error))
            except (OpaUnavailable, DatabaseUnavailable) as error:
                outage = outage or Deadline(min(OUTAGE_SECONDS, deadline.remaining))
                if not order.task or outage.remaining < _OUTAGE_PAUSE_SECONDS:
                    raise
                log.warning(str(error).partition("\n")[0], extra={"retry_in": _OUTAGE_PAUSE_SECONDS})
                time.sleep(_OUTAGE_PAUSE_SECONDS)

    def _ask(self, order: CheckOrder, reader: BudgetedReader, may_use_spare: bool) -> CheckResult:
        self.at_judges.append(reader.owner)
        try:
            may_use_spare = may_use_spare and not reader.large_files
            return self._judge_client.check(order, reader.files[PLAN], reader.files.get(SOURCE), may_use_spare)
        finally:
            self.at_judges.remove(reader.owner)


class Fetcher:
    """Fetches what plans need. Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cache = ModuleCache()
        self._resting: dict[str, float] = {}
        # In line behind a burst of run facts, a download would time out and leave a module unchecked.
        self._limiter = RateLimiter(REQUESTS_A_SECOND)
        self._module_turns, self._log_turns = FairSemaphore(_FETCHING_AT_ONCE), FairSemaphore(_FETCHING_AT_ONCE)
        path = settings.preflight_config
        self._prober = Prober(read_preflight_config(path), settings) if path else None

    def downloads(self, tfe_origin: str | None) -> ModuleDownloads:
        """Return a downloader for one plan's modules, which holds them to its limits."""
        return ModuleDownloads(self._settings, tfe_origin, self._cache, self._resting, self._limiter)

    def fetch(
        self, needs: Sequence[Need], owner: Owner, downloads: ModuleDownloads, deadline: Deadline
    ) -> dict[Need, Any]:
        fetched: dict[Need, Any] = {}
        if modules := [need for need in needs if isinstance(need, RemoteModule)]:
            with self._module_turns.turn(owner, deadline.remaining) as has_turn:
                if not has_turn:
                    raise Overloaded(
                        "Too many plans are waiting for modules. Check the registry or git server, and try again."
                    )
                downloads.restart_clock()  # or else a long line would leave modules unchecked
                fetched |= {need: downloads.answer(need.address, need.constraint, need.planned_at) for need in modules}
        for need in needs:
            if isinstance(need, ApplyLog):  # a log only narrows advice, so a run that gets no turn goes without it
                with self._log_turns.turn(owner, _LOG_TURN_SECONDS) as has_turn:
                    fetched[need] = ApplyLogs(downloads.tfe)(need.run_id) if has_turn and downloads.tfe else None
            elif isinstance(need, PreflightAnswers):
                assert self._prober
                fetched[need] = self._prober.answers(need.inquiry, deadline.remaining - _AFTER_PREFLIGHT_SECONDS)
        return fetched
