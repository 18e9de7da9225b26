"""Plays runs against the ledger, with real OPA and no HTTP."""

import itertools
import uuid
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from policysvc.inventory.clouds.facts import load_facts
from policysvc.service.access.reach import Reach
from policysvc.service.approvals.using import RunApprovals
from policysvc.service.database.ledger_tables import names, workspaces
from policysvc.service.ledger.checking import check_and_record
from policysvc.service.ledger.events import RunKey, WorkspaceKey, timestamp
from policysvc.service.ledger.operating import search
from policysvc.service.ledger.recording import record_status
from policysvc.service.ledger.states import Snapshot, inventories, record_state
from policysvc.service.tfe.task import run_of
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.plan.state import read_state

SECRET = b"test-secret"
_START = datetime(2026, 1, 1, tzinfo=UTC)


class Organization:
    def __init__(self, engine, checker):
        self.engine = engine
        self.checker = checker
        self.name = f"org-{uuid.uuid4().hex}"
        self.start = _START
        self._numbers, self._ticks = itertools.count(1), itertools.count(1)

    def clock(self):
        """TFE's, which goes on with each look at it."""
        return (self.start + timedelta(milliseconds=next(self._ticks))).isoformat()

    def sync(self, workspace, state, written_at=None, asked_at=None):
        key = WorkspaceKey.named(self.name, workspace, self.workspace_id(workspace))
        snapshot = Snapshot(key, timestamp(written_at or self.clock()), asked_at)
        state = read_state(state)
        return record_state(self.engine, snapshot, state, list(inventories(state.plans, load_facts(), {})), SECRET)

    def workspace_id(self, workspace):
        return f"ws-{workspace}-{self.name}"

    def run(self, workspace, document, **fields):
        """A run that TFE has made and not yet told us of."""
        number = next(self._numbers)
        payload = {
            "organization_name": self.name,
            "workspace_id": self.workspace_id(workspace),
            "workspace_name": workspace,
            "run_id": f"run-{number}",
            "run_created_at": self.clock(),
            "is_speculative": False,
            "task_result_enforcement_level": "mandatory",
        }
        return PlayedRun(self, document, payload | fields)

    def plan(self, workspace, document, **fields):
        return self.run(workspace, document, **fields).task("post_plan")

    def entries(self):
        return search(self.engine, SECRET, Reach(self.engine), 1000, organization=self.name)

    def ledger(self):
        return [(entry["name"], entry["workspace"], entry["state"]) for entry in self.entries()]

    def probably_gone(self):
        return [entry["name"] for entry in self.entries() if entry["probably_gone"]]

    def origins(self):
        return {entry["name"]: entry["run_id"] for entry in self.entries()}

    def wait(self, hours):
        own = sa.select(workspaces.c.id).where(workspaces.c.organization == self.name)
        earlier = names.update().values(expires_at=names.c.expires_at - hours * 3600)
        with self.engine.begin() as connection:
            connection.execute(earlier.where(names.c.workspace.in_(own)))


class PlayedRun:
    def __init__(self, organization, document, payload):
        self._organization = organization
        self._plan = Plan(document)
        self.payload = payload

    def task(self, stage, checker=None, **options):
        organization = self._organization
        run = run_of(self.payload | {"stage": stage})
        checker = checker or organization.checker
        approvals = RunApprovals(organization.engine, run, SECRET)
        return check_and_record(
            organization.engine, checker, self._plan, None, run, SECRET, approvals, **options
        ).report

    def notify(self, status):
        record_status(self._organization.engine, RunKey.of(run_of(self.payload)), status)

    def play(self, *events):
        for event in events:
            (self.task if event.startswith(("post_", "pre_")) else self.notify)(event)
        return self


def findings(report):
    return [(finding.rule, finding.level.value, *finding.addresses) for finding in report.findings]
