"""What the views work with."""

from pathlib import Path

from flask import current_app

from policysvc.service.access.tokens import SignIns, Tokens
from policysvc.service.database.engine import open_database
from policysvc.service.database.write_probe import WriteProbe
from policysvc.service.fairness import FairSemaphore
from policysvc.service.ledger.syncs import Syncs
from policysvc.service.policies.job_process import JobPermit
from policysvc.service.runs.history import History
from policysvc.service.runs.intake import Intake
from policysvc.service.runs.judge_client import JudgeClient
from policysvc.service.runs.judging import Judging
from policysvc.service.runs.memory_budget import MemoryBudget
from policysvc.service.runs.pipelines import Pipelines
from policysvc.service.runs.queue import Queue
from policysvc.service.settings import Settings
from policysvc.terraform.plan.model import Json

_MAX_CHECKS = 32  # and 8 for newcomers; the other HTTP threads are kept for run tasks and probes


class Refusal(Exception):
    """A request that we turn down. The message names the cause and the next step."""

    def __init__(self, status: int, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.headers = headers or {}


class Services:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings = settings
        self.engine = open_database(settings.database_url)
        self.tokens = Tokens(self.engine)
        self.sign_ins = SignIns(self.engine)
        self.intake = Intake(self.engine, settings.max_queue)
        self.write_probe = WriteProbe(self.engine)
        self.queue = Queue(self.engine, settings.lease_seconds)
        self.history = History(self.engine, settings.report_days)
        self.pipelines = Pipelines(self.engine)
        self.syncs = Syncs(self.engine, settings.lease_seconds)
        self.judge_client = JudgeClient(folder)
        self.judging = Judging(settings, self.judge_client)
        self.memory = MemoryBudget(settings.judges, settings.limits)
        self.replay_permit = JobPermit(2, "Another replay is running. Try again when it has ended.")
        self.publish_permit = JobPermit(30, "Another configuration is being tested. Try again when that has ended.")
        self.check_permits = FairSemaphore(_MAX_CHECKS)


def services() -> Services:
    found: Services = current_app.extensions["policysvc"]
    return found


def report_url(key: str) -> str:
    return services().settings.link(f"reports/{key}") or f"/reports/{key}"


def public_fields(document: Json, *internal: str) -> Json:
    """Return a record as the API shows it: without the ledger's id of its workspace, and any other internal field."""
    return {name: value for name, value in document.items() if name not in ("ledger_id", *internal)}
