"""What a judge does with an order: it runs the pipeline, and renders the report as the order asks."""

import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path

import click
import sqlalchemy as sa

from policysvc import __version__
from policysvc.apply_log.failures import Failure
from policysvc.model.errors import BadInput, CannotJudge, TooLarge
from policysvc.model.report import Report
from policysvc.model.run import Run
from policysvc.pipeline import Checked, Checker, subject_of
from policysvc.policy.opa.client import Opa
from policysvc.policy.sets.loading import builtin_bundles
from policysvc.render.formats import FORMATS
from policysvc.render.overview import overview
from policysvc.render.report_json import to_json
from policysvc.service import metrics
from policysvc.service.approvals.asking import how_to_ask
from policysvc.service.approvals.using import RunApprovals
from policysvc.service.database.engine import open_database
from policysvc.service.database.tables import jobs, runs
from policysvc.service.hashing import KeyedHash
from policysvc.service.ledger.checking import LedgerView, check_and_record
from policysvc.service.ledger.states import Learned, inventories, record_state
from policysvc.service.ledger.workspace import identified
from policysvc.service.policies.live import LiveRulebook
from policysvc.service.preflight.config import read_preflight_config
from policysvc.service.preflight.matching import inquiry_of
from policysvc.service.replay.keeping import MAX_RUN_MIB, KeptRun, NotingSource
from policysvc.service.runs.judge_client import CheckOrder, CheckResult, StateOrder
from policysvc.service.runs.memory_limit import limited_for
from policysvc.service.runs.needs import ApplyLog, FetchNeeded, PreflightAnswers, install_fetched_modules
from policysvc.service.runs.queue import Verdict
from policysvc.service.settings import Settings
from policysvc.service.tfe import callback
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.plan.read import HOW_TO_MAKE_ONE, parse_plan, read_plan_json
from policysvc.terraform.plan.state import read_state
from policysvc.terraform.source.tree import Source

log = logging.getLogger(__name__)

_CHECK_THE_DOWNLOAD = "That is what TFE's plan link returned. Check any proxy between policysvc and TFE's storage."


class Judge:
    def __init__(self, settings: Settings, record: Path) -> None:
        """`record` is the file that says which rulebook is in force."""
        self._settings = settings
        self._engine = open_database(settings.database_url)
        self._opa = Opa.from_environment(settings.limits, preload=builtin_bundles)
        self.rulebook = LiveRulebook(settings.config, record, self._engine, self._opa)
        self._checker = Checker(self._opa, self.rulebook.current)

    def close(self) -> None:
        self._opa.close()
        self._engine.dispose()
        metrics.stale.set(0)

    def require_ready(self) -> None:
        self._checker.require_ready()

    def check(self, order: CheckOrder, plan_json: bytes, archive: bytes | None) -> CheckResult:
        """Judge a plan. Rather than wait on the network, it raises FetchNeeded, with nothing recorded."""
        with self.rulebook.pinned():
            return self._check(order, plan_json, archive)

    def _check(self, order: CheckOrder, plan_json: bytes, archive: bytes | None) -> CheckResult:
        task, verdict = order.task, None
        plan = self._read_plan(order, plan_json)
        source, missing, notes = self._read_source(order, plan, archive)
        run, notes = replace(order.run, missing_source=missing), [*order.warnings, *notes]
        if task:  # only TFE's own runs get the operator's credentials
            run = self._with_preflight(order, plan, source, run)
        if task or order.check_id:
            report, verdict = self._check_and_record(order, plan, source, run, notes)
        else:
            secret, accounts_of = self._settings.secret, self._checker.accounts_of
            ledger = LedgerView(self._engine, run, secret, accounts_of=accounts_of) if run.organization else None
            report = self._with_notes(self._checker.check(plan, source, run, ledger).report, run, notes)
        if task and verdict:
            body = callback.verdict(
                report,
                order.report_url,
                self._settings.link,
                with_outcomes=task.with_outcomes,
                is_advisory=run.task_is_advisory,
            )
            text, verdict = "", replace(verdict, callback=body)
        elif order.with_changes:
            text = json.dumps(to_json(report, with_changes=True))
        else:
            text = click.unstyle(FORMATS[order.format].render(report))
        return CheckResult(report.status, text.encode(errors="replace"), _counts(report), verdict)

    def learn_state(self, order: StateOrder, data: bytes) -> Learned:
        with self.rulebook.pinned():
            rulebook, state = self.rulebook.current(), read_state(data)
            parts = list(inventories(state.plans, rulebook.facts, rulebook.config.accounts(order.run)))
        return record_state(self._engine, order.snapshot, state, parts, self._settings.secret)

    def reading_revision(self) -> str:
        """Return a digest that changes whenever the same state could give other names."""
        rulebook = self.rulebook.current()
        mappings = [(each.accounts, replace(each.scope, place="")) for each in rulebook.config.account_mappings]
        return KeyedHash(self._settings.secret)(repr((__version__, rulebook.facts.revision, mappings)))

    def _read_plan(self, order: CheckOrder, sent: bytes) -> Plan:
        try:
            data = read_plan_json(BytesIO(sent), self._settings.limits)
            with limited_for(len(data)):
                return parse_plan(data)
        except BadInput as error:
            if not order.task or order.task.is_simulated:
                raise
            raise BadInput(str(error).replace(HOW_TO_MAKE_ONE, _CHECK_THE_DOWNLOAD)) from None

    def _read_source(
        self, order: CheckOrder, plan: Plan, archive: bytes | None
    ) -> tuple[Source | None, Mapping[str, str], Sequence[str]]:
        """Return the source, why parts are missing, and notes. Only a run task goes on without a damaged archive."""
        problem, cause = (order.task.source_problem, order.task.missing_source) if order.task else (None, None)
        if archive is not None:
            kind = NotingSource if self._settings.keep_plans_days else Source
            try:
                source = kind.from_archive(BytesIO(archive), order.working_directory, self._settings.limits)
                notes = install_fetched_modules(source, plan, order.fetched)
                return source, source.failed_downloads, notes
            except (BadInput, TooLarge) as error:
                if not order.task:
                    raise
                problem, cause = str(error), f"The source could not be read. {error}"
        return None, {"": cause} if cause else {}, [f"Judged without the source. {problem}"] if problem else []

    def _with_preflight(self, order: CheckOrder, plan: Plan, source: Source | None, run: Run) -> Run:
        for need, answers in order.fetched.items():
            if isinstance(need, PreflightAnswers):
                return replace(run, preflight=answers)
        path = self._settings.preflight_config
        actions = {action for each in plan.changes for action in each["change"]["actions"]}
        if path is None or run.stage == "post_apply" or actions.isdisjoint({"create", "update"}):
            return run
        inventory = subject_of(self.rulebook.current(), plan, source, run).inventory
        inquiry = inquiry_of(inventory, read_preflight_config(path).grants)
        if inquiry.routes:
            raise FetchNeeded(PreflightAnswers(inquiry))
        return replace(run, preflight=inquiry.refusals)

    def _check_and_record(
        self, order: CheckOrder, plan: Plan, source: Source | None, run: Run, notes: Sequence[str]
    ) -> tuple[Report, Verdict]:
        settings, task, check_id = self._settings, order.task, order.check_id
        # A judge can outlive whoever asked it. The guard runs in the transaction that reserves names and spends
        # approvals, and keeps it from recording a plan that has had its verdict from another judge.
        if task:
            guard = partial(_require_newest_attempt, str(run.task_result_id), task.attempt)
        else:
            guard = partial(_require_no_failure_since, str(check_id))
        logs = partial(_apply_log, order) if task and settings.tfe_api(task.tfe_origin) else None
        run = identified(self._engine, run)
        approvals = RunApprovals(self._engine, run, settings.secret)
        checked = check_and_record(
            self._engine,
            self._checker,
            plan,
            source,
            run,
            settings.secret,
            approvals,
            reservation_hours=settings.reservation_hours,
            apply_failures=logs,
            guard=guard,
        )
        report = self._with_notes(checked.report, run, notes)
        report = replace(
            report,
            url=None if task else order.report_url,
            how_to_ask=how_to_ask(report, run, check_id or str(run.id), settings.public_url, approvals.changes),
        )
        return report, Verdict(
            status=report.status,
            report=json.dumps(to_json(report)),
            overview=json.dumps(
                overview(report, checked.subject.inventory, checked.subject.estate_matches.get("holders"))
            ),
            rules=tuple(_counts(report)),
            blocking_rules=frozenset(finding.rule for finding in report.findings if finding.blocks),
            changes=approvals.changes,
            kept=self._kept(checked),
        )

    def _kept(self, checked: Checked) -> bytes | None:
        """Return what to keep of the run for replay. A run that cannot be kept still gets its verdict."""
        if not self._settings.keep_plans_days or checked.subject.run.stage == "post_apply":
            return None
        try:
            sealed = KeptRun.of(checked).sealed(self._settings.secret)
        except Exception:
            log.exception("The run could not be kept for replay")
            return None
        if sealed is None:
            log.warning("The run is too large to keep for replay", extra={"limit_mib": MAX_RUN_MIB})
        return sealed

    def _with_notes(self, report: Report, run: Run, notes: Sequence[str]) -> Report:
        of_ledger = LedgerView(self._engine, run, self._settings.secret).notes() if run.organization else []
        return replace(report, warnings=(*notes, *of_ledger, *report.warnings))


def _apply_log(order: CheckOrder, run_id: str) -> Sequence[Failure] | None:
    if ApplyLog(run_id) not in order.fetched:
        raise FetchNeeded(ApplyLog(run_id))
    failures: Sequence[Failure] | None = order.fetched[ApplyLog(run_id)]
    return failures


def _counts(report: Report) -> Counter[str]:
    return Counter(finding.rule for finding in report.findings)


class Overtaken(CannotJudge, code="overtaken", status=409):
    """Another check of the same run has given its verdict, or is going to."""


def _require_newest_attempt(job_id: str, attempt: int, _: Report, connection: sa.Connection) -> None:
    undecided = sa.select(jobs.c.id).where(jobs.c.id == job_id, jobs.c.attempt == attempt, jobs.c.callback.is_(None))
    # This lock puts a takeover off until we commit. A stronger one would hold up the renewal of leases.
    if connection.scalar(undecided.with_for_update(read=True, key_share=True)) is None:
        raise Overtaken("Another worker has taken this run over.")


def _require_no_failure_since(check_id: str, report: Report, connection: sa.Connection) -> None:
    """Refuse a pass after the same plan has failed. A pipeline may await two checks, so other repeats are fine."""
    if not report.passed:
        return
    own = runs.alias()
    is_repeat = sa.and_(
        *(runs.c[name] == own.c[name] for name in ("ledger_id", "run_id", "stage", "plan_digest")),
        runs.c.created_at >= own.c.created_at,
        runs.c.speculative.is_not(True),
    )
    failure = sa.select(runs.c.id).join(own, is_repeat).where(own.c.id == check_id, runs.c.status == "failed")
    # An error is no verdict, unless it is this check's own: then its caller has given up on it.
    if connection.scalar(failure.where(runs.c.error.is_(None) | (runs.c.id == check_id)).limit(1)):
        raise Overtaken("This run sent the same plan again meanwhile, and that check failed. Check the plan again.")
