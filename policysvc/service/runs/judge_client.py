"""How other processes ask the judges, through sockets in the service's private folder."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

from policysvc.model.errors import CannotJudge
from policysvc.model.run import Run
from policysvc.service.database.engine import log_outage
from policysvc.service.fairness import Owner
from policysvc.service.ledger.states import Learned, Snapshot
from policysvc.service.retry import Deadline
from policysvc.service.runs.needs import Fetched
from policysvc.service.runs.queue import Verdict

WORK_SOCKET = "work"  # the dispatcher's, which answers with the socket to take the order to
JUDGES_SOCKET = "judges"
SPARE_SOCKETS = ("spare-1", "spare-2")  # one against a workspace that has every judge, one against an organization
PROBE_SOCKET = "probe"  # apart, so that readiness does not wait behind plans
JUDGE_SECONDS = 300
_PROBE_SECONDS = 10
READY, READING_REVISION = "ready", "reading revision"  # what a probe may ask


class DatabaseUnavailable(CannotJudge, code="database_unavailable", status=503):
    """The database does not answer, or takes no writes."""


def database_outage(error: Exception) -> DatabaseUnavailable:
    """Log the cause of an outage, and return an error that callers may see."""
    log_outage(error)
    return DatabaseUnavailable("The database does not answer, or takes no writes. The service's log has the cause.")


class JudgeLost(CannotJudge, code="judge_lost", status=503):
    """The judge died, or did not answer in time."""


class SpareDeclined(JudgeLost):
    """A spare hung up, as it does when only the other judges have the last good configuration."""


@dataclass(frozen=True)
class TaskContext:
    """What only a run task's order has."""

    tfe_origin: str
    attempt: int
    with_outcomes: bool
    source_problem: str | None = None
    missing_source: str | None = None  # the cause to give if the verdict depends on the source
    is_simulated: bool = False  # so the plan is a file of the user's, and no download


@dataclass(frozen=True)
class CheckOrder:
    run: Run
    format: str = "json"
    working_directory: str = ""
    with_changes: bool = False  # in JSON
    report_url: str | None = None
    check_id: str | None = None  # set for a pipeline's run, which may send several plans under one run id
    warnings: tuple[str, ...] = ()
    task: TaskContext | None = None
    fetched: Fetched = field(default_factory=dict)

    @property
    def tfe_origin(self) -> str | None:
        return self.task.tfe_origin if self.task else None


@dataclass(frozen=True)
class CheckResult:
    status: str
    rendered: bytes
    findings_by_rule: Mapping[str, int]
    verdict: Verdict | None = None  # to be stored, for a run task or a pipeline's run


@dataclass(frozen=True)
class StateOrder:
    run: Run
    snapshot: Snapshot


class JudgeClient:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def check(self, order: CheckOrder, plan: bytes, source: bytes | None, may_use_spare: bool) -> CheckResult:
        result: CheckResult = self._order(order, plan, source, may_use_spare)
        return result

    def learn_state(self, snapshot: Snapshot, run: Run, state: bytes) -> Learned:
        learned: Learned = self._order(StateOrder(run, snapshot), state, None, False)
        return learned

    def require_ready(self) -> None:
        self._ask(PROBE_SOCKET, Deadline(_PROBE_SECONDS), READY)

    def reading_revision(self) -> str:
        return str(self._ask(PROBE_SOCKET, Deadline(JUDGE_SECONDS), READING_REVISION))

    def _order(self, order: CheckOrder | StateOrder, plan: bytes, source: bytes | None, may_use_spare: bool) -> Any:
        owner, deadline = Owner.named(order.run.organization, order.run.workspace), Deadline(JUDGE_SECONDS)
        with self._connected(WORK_SOCKET) as turn:
            turn.send((owner, may_use_spare))
            name = _reply(turn, deadline)
            try:
                return self._ask(name, deadline, (order, source is not None), plan, source)
            except JudgeLost:
                if name == JUDGES_SOCKET or deadline.remaining <= 0:
                    raise
                raise SpareDeclined("A spare judge did not take the plan.") from None

    def _ask(self, name: str, deadline: Deadline, question: object, *files: bytes | None) -> Any:
        with self._connected(name) as connection:
            connection.send(question)
            for file in files:
                if file is not None:
                    connection.send_bytes(file)
            answer = _reply(connection, deadline)
        if isinstance(answer, Exception):
            try:
                raise answer
            finally:
                del answer  # a cycle through this frame would keep the plan in memory
        return answer

    @contextmanager
    def _connected(self, name: str) -> Iterator[Connection]:
        try:
            with Client(str(self._folder / name), "AF_UNIX") as connection:
                yield connection
        except (OSError, EOFError):
            raise JudgeLost(
                "The process that judged this plan died, most likely for lack of memory. Give the service more."
            ) from None


def _reply(connection: Connection, deadline: Deadline) -> Any:
    if not connection.poll(max(0, deadline.remaining)):
        raise JudgeLost("No judge answered in time. Give the service more CPU.")
    return connection.recv()


def listen(folder: Path, name: str) -> socket.socket:
    return socket.create_server(str(folder / name), family=socket.AF_UNIX, backlog=1024)
