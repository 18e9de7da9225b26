"""Takes one leased run from the queue to its final callback."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from policysvc.model.errors import CannotJudge, TooLarge
from policysvc.model.run import Run
from policysvc.render.terminal import plain
from policysvc.service import metrics
from policysvc.service.database.engine import UNAVAILABLE
from policysvc.service.logs import run_fields
from policysvc.service.retry import Deadline, retry
from policysvc.service.runs.judge_client import CheckOrder, CheckResult, JudgeClient, TaskContext
from policysvc.service.runs.judging import OUTAGE_SECONDS, Judging
from policysvc.service.runs.memory_budget import BudgetedReader, MemoryBudget
from policysvc.service.runs.queue import Job, Queue, Verdict, decrypt
from policysvc.service.settings import Settings
from policysvc.service.tfe import callback
from policysvc.service.tfe.client import TfeClient, TfeError, TfeRefused, TfeUnavailable
from policysvc.service.tfe.run_facts import BRIEF_SECONDS, with_tfe_facts, without_token
from policysvc.service.tfe.task import STAGES, RunTask

T = TypeVar("T")
log = logging.getLogger(__name__)

TOKEN_SECONDS = 600
WORK_SECONDS = 480  # leaves the token two minutes for saying why we gave up
SOURCE_SECONDS = 120
REFUSAL_SECONDS = 1  # for retries of a download that was refused, which seldom changes
LAST_CHANCE_SECONDS = 15  # for a callback whose token has probably expired
MAX_TAKEOVERS = 4


class Runner:
    """Takes leased runs to their final callbacks. It is safe to share between threads."""

    def __init__(
        self, settings: Settings, queue: Queue, judge_client: JudgeClient, progress_seconds: float = 30
    ) -> None:
        self._settings = settings
        self._queue = queue
        self._progress_seconds = progress_seconds
        self._tfe = TfeClient(settings.tfe_origins, settings.ca_bundle)
        self.judging = Judging(settings, judge_client)
        self._memory = MemoryBudget(settings.judges, settings.limits)

    def run(self, job: Job) -> None:
        token_life, ceiling = Deadline(TOKEN_SECONDS - job.age), Deadline(WORK_SECONDS - job.age)
        run_fields.set({"task_result_id": job.id})
        request = decrypt(job.encrypted_request, self._settings.hmac_keys)
        task = RunTask.parse(request) if request else None
        if request is None and token_life.remaining > 0:
            log.warning("This replica lacks the HMAC key that signed the run, and leaves it to another")
            _retry_write(lambda: self._queue.leave_to_others(job, token_life))
            return
        if task is None:
            self._abandon(job)
            return
        run_fields.set({"task_result_id": job.id, "run_id": task.run_id, "workspace": task.workspace})
        body = job.callback or self._store_verdict(job, self._result(job, task, ceiling))
        if body is None:
            log.warning("Another worker has taken this run over")
            return
        delivery = self._deliver(task, body, Deadline(max(token_life.remaining, LAST_CHANCE_SECONDS)))
        _retry_write(lambda: self._queue.finish(job, delivery))
        seconds = TOKEN_SECONDS - token_life.remaining
        metrics.duration.observe(seconds)
        log.info("Run ended", extra={"delivery": delivery, "seconds": round(seconds, 2)})

    def _result(self, job: Job, task: RunTask, deadline: Deadline) -> CheckResult:
        url = self._settings.link(f"reports/{job.report_key}")
        if task.stage == "pre_plan":
            message = "Nothing was checked: there is no plan yet at pre-plan. Attach this task to the post-plan stage."
            return CheckResult("passed", b"", {}, Verdict("passed", callback.notice("passed", message)))
        try:
            _require_judgeable(job, task, deadline)
            with self._sending_progress(task, url):
                return self._check(job, task, url, deadline)
        except CannotJudge as error:
            return _failure(str(error), url)
        except Exception:
            log.exception("The run failed")
            return _failure("policysvc failed unexpectedly. The service's log has the place.", url)

    def _check(self, job: Job, task: RunTask, url: str | None, deadline: Deadline) -> CheckResult:
        """Download and judge the plan. We wait only briefly for TFE's facts, until a judge says that it needs them."""
        run, api = task.run, None if task.is_simulated else self._settings.tfe_api(task.origin)
        if api:
            run = with_tfe_facts(run, api, min(BRIEF_SECONDS, deadline.remaining))
        elif not task.is_simulated:
            run = without_token(run, task.origin)

        def more_facts() -> Run | None:
            again = with_tfe_facts(task.run, api, min(OUTAGE_SECONDS, deadline.remaining)) if api else run
            return None if again.unread.keys() >= run.unread.keys() else again

        with self._memory.reader(deadline.remaining, job.owner) as reader:
            # The source comes first, so that no large plan holds a permit while it stalls.
            failure = self._download_source(task, reader, deadline)
            self._download_plan(task, reader, deadline)
            problem, cause = (str(failure), self._why_no_source(task, failure)) if failure else (None, None)
            about = TaskContext(task.origin, job.attempt, task.wants_outcomes, problem, cause, task.is_simulated)
            order = CheckOrder(run, working_directory=task.working_directory, report_url=url, task=about)
            return self.judging.result(order, reader, deadline, more_facts)

    def _why_no_source(self, task: RunTask, failure: CannotJudge) -> str | None:
        """Return why the source is missing, or None if the run was not meant to have any."""
        if task.source_url and not isinstance(failure, TfeRefused):
            return f"{failure} Start the run again." if isinstance(failure, TfeUnavailable) else str(failure)
        if self._settings.tfe_withholds_source or (task.is_simulated and not task.source_url):
            return None
        token = "Set POLICYSVC_TFE_TOKEN to a token that may read the workspace's runs. " if task.source_url else ""
        return f"{failure} {token}If your TFE never gives the source, set POLICYSVC_TFE_WITHHOLDS_SOURCE=true."

    def _download_plan(self, task: RunTask, reader: BudgetedReader, deadline: Deadline) -> None:
        reader.timeout = deadline.remaining
        try:
            self._tfe.download(task.plan_url or "", task.token, deadline, "the plan", reader.read_plan)
        except TfeRefused as error:
            raise TfeError(f"{error} The run may have been cancelled, or its token expired. Start it again.") from None

    def _download_source(self, task: RunTask, reader: BudgetedReader, deadline: Deadline) -> CannotJudge | None:
        """Download the source into `reader`. Return the error if there is no source."""
        if not task.source_url:
            return TfeError("TFE gave no link to the configuration.")
        url, limit = task.source_url, Deadline(min(SOURCE_SECONDS, deadline.remaining))
        api = None if task.is_simulated else self._settings.tfe_api(task.origin)

        def with_either_token() -> None:
            try:
                self._tfe.download(url, task.token, limit, "the source", reader.read_source)
            except TfeRefused:
                if api is None:
                    raise
                api.download(url, "the source", reader.read_source, limit.remaining)

        try:
            retry(
                with_either_token,
                (TfeRefused,),
                Deadline(0 if self._settings.tfe_withholds_source else REFUSAL_SECONDS),
            )
        except (TfeError, TooLarge) as error:
            log.warning("Judging without the source", extra={"cause": str(error)})
            return error
        return None

    def _store_verdict(self, job: Job, result: CheckResult) -> str | None:
        verdict = result.verdict
        assert verdict
        body = _retry_write(lambda: self._queue.store_verdict(job, verdict))
        if body is not None:
            metrics.count_verdict("run_task", "error" if verdict.error else verdict.status, result.findings_by_rule)
            log.info("Verdict", extra={"status": verdict.status, "rules": verdict.rules, "error": verdict.error})
        return body

    def _deliver(self, task: RunTask, body: str, deadline: Deadline) -> str:
        try:
            self._tfe.call_back(task.callback_url, task.token, deadline, body)
        except TfeError as error:
            answer = error.answer if isinstance(error, TfeRefused) else None
            if answer == 409:  # already final: the reply to an earlier try was lost
                return "delivered"
            log.error(str(error))
            # Besides TFE's 422, a gateway in front of it may object to the outcomes' size or content.
            if answer in (400, 403, 413, 422) and (bare := callback.without_outcomes(body)) != body:
                return self._deliver(task, bare, deadline)
            reason = "refused" if answer else "unreachable"
            metrics.callback_failures.labels(reason).inc()
            return reason
        return "delivered"

    def _abandon(self, job: Job) -> None:
        self._store_verdict(
            job, _failure("The HMAC key that signed this run was removed before it ended. Start it again.")
        )
        _retry_write(lambda: self._queue.finish(job, "undecryptable"))
        metrics.callback_failures.labels("undecryptable").inc()

    @contextmanager
    def _sending_progress(self, task: RunTask, url: str | None) -> Iterator[None]:
        done = threading.Event()
        body = callback.notice("running", "Still checking the plan.", url)

        def send() -> None:
            while not done.wait(self._progress_seconds):
                with suppress(TfeError):
                    self._tfe.call_back(task.callback_url, task.token, Deadline(0), body)

        sender = threading.Thread(target=send, daemon=True)
        sender.start()
        try:
            yield
        finally:
            done.set()
            sender.join()  # so that `running` cannot overtake the verdict


def _require_judgeable(job: Job, task: RunTask, deadline: Deadline) -> None:
    if job.takeovers >= MAX_TAKEOVERS:
        raise CannotJudge(f"{job.takeovers} workers died while they held this run. Check the service's memory limit.")
    if deadline.remaining <= 0:
        raise CannotJudge("The run waited too long: the service was down or overloaded. Start the run again.")
    if task.stage not in STAGES:
        raise CannotJudge(f"The stage {task.stage} is unknown. Attach this task to the post-plan stage.")
    if not task.plan_url:
        raise CannotJudge("TFE sent no plan_json_api_url. Check that the workspace uses remote or agent execution.")


def _failure(reason: str, url: str | None = None) -> CheckResult:
    reason = plain(reason)
    notice = callback.notice("failed", f"{callback.NOT_JUDGED} {reason}", url)
    return CheckResult("failed", b"", {}, Verdict("failed", notice, reason))


def _retry_write(write: Callable[[], T]) -> T:
    return retry(write, UNAVAILABLE, Deadline(TOKEN_SECONDS))
