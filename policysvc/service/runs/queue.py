"""The workers' side of the queue. Each lease is a numbered attempt, and only the newest attempt may write."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from cryptography.fernet import InvalidToken

from policysvc.service.database.engine import Now
from policysvc.service.database.tables import jobs, outbox, reports, run_rules, runs
from policysvc.service.fairness import Owner
from policysvc.service.hashing import cipher
from policysvc.service.replay.store import keep
from policysvc.service.retry import Deadline

_CIPHER_PURPOSE = b"policysvc queue"
_IS_FREE = jobs.c.leased_until.is_(None) | (jobs.c.leased_until < Now())


@dataclass(frozen=True)
class Job:
    id: str
    attempt: int
    takeovers: int  # how many workers stopped renewing its lease
    age: float  # in seconds, when it was leased
    encrypted_request: bytes
    callback: str | None
    report_key: str
    owner: Owner


@dataclass(frozen=True)
class Verdict:
    status: str
    callback: str = ""  # a pipeline's run has none
    error: str | None = None
    report: str | None = None
    overview: str | None = None
    rules: tuple[str, ...] = ()
    blocking_rules: frozenset[str] = frozenset()
    changes: Mapping[str, str] | None = None  # what an approval of each finding would cover
    kept: bytes | None = None  # for replay


class Queue:
    def __init__(self, engine: sa.Engine, lease_seconds: float) -> None:
        self._engine = engine
        self._lease_end = Now() + lease_seconds
        self._left_to_others: dict[str, Deadline] = {}

    def unleased(self, per_workspace: int) -> dict[str, Owner]:
        """Return each workspace's oldest jobs that no worker has leased, oldest first."""
        place = sa.func.row_number().over(
            partition_by=(runs.c.organization, runs.c.workspace), order_by=jobs.c.created_at
        )
        free = (
            sa.select(jobs.c.id, jobs.c.created_at, runs.c.organization, runs.c.workspace, place.label("place"))
            .join_from(jobs, runs)
            .where(self._is_for_us())
            .subquery()
        )
        with self._engine.connect() as connection:
            rows = connection.execute(sa.select(free).where(free.c.place <= per_workspace).order_by(free.c.created_at))
            return {row.id: Owner.named(row.organization, row.workspace) for row in rows}

    def lease(self, count: int, among: Collection[str] | None = None) -> list[Job]:
        """Lease the oldest jobs that no worker has leased."""
        free = sa.select(jobs.c.id).where(self._is_for_us(), sa.true() if among is None else jobs.c.id.in_(among))
        with self._engine.begin() as connection:
            if connection.scalar(free.limit(1)) is None:  # spares SQLite's one write lock while idle
                return []
            # As a plain subquery, PostgreSQL may run this more than once and take more than `count`.
            chosen = free.order_by(jobs.c.created_at).limit(count).with_for_update(skip_locked=True).cte()
            rows = connection.execute(
                jobs.update()
                .where(jobs.c.id.in_(sa.select(chosen.c.id)))
                .values(
                    attempt=jobs.c.attempt + 1,
                    takeovers=jobs.c.takeovers + sa.case((jobs.c.leased_until.is_(None), 0), else_=1),
                    leased_until=self._lease_end,
                )
                .returning(
                    jobs.c.id,
                    jobs.c.attempt,
                    jobs.c.takeovers,
                    (Now() - jobs.c.created_at).label("age"),
                    jobs.c.encrypted_request,
                    jobs.c.callback,
                )
            ).all()
            started = connection.execute(
                runs.update()
                .where(runs.c.id.in_([row.id for row in rows]))
                .values(status=sa.case((runs.c.status == "queued", "running"), else_=runs.c.status))
                .returning(runs.c.id, runs.c.report_key, runs.c.organization, runs.c.workspace)
            )
            about = {id: {"report_key": key, "owner": Owner.named(*names)} for id, key, *names in started}
        return [Job(**row._asdict(), **about[row.id]) for row in rows]

    def renew(self, leased: Collection[Job]) -> None:
        with self._engine.begin() as connection:
            held = jobs.update().where(_still_leased(*leased), jobs.c.leased_until.is_not(None))
            connection.execute(held.values(leased_until=self._lease_end))

    def put_back(self, leased: Collection[Job]) -> None:
        """Let another worker start at once."""
        with self._engine.begin() as connection:
            connection.execute(jobs.update().where(_still_leased(*leased)).values(leased_until=None))

    def leave_to_others(self, job: Job, until: Deadline) -> None:
        """Put it back, and do not lease it here again before that time."""
        self._left_to_others[job.id] = until
        self.put_back([job])

    def store_verdict(self, job: Job, verdict: Verdict) -> str | None:
        """Store the verdict unless there is one. Returns the callback to send, or None if the job is not ours."""
        with self._engine.begin() as connection:
            undecided = jobs.update().where(_still_leased(job), jobs.c.callback.is_(None))
            if not connection.execute(undecided.values(callback=verdict.callback)).rowcount:
                stored: str | None = connection.scalar(sa.select(jobs.c.callback).where(_still_leased(job)))
                return stored
            write_verdict(connection, job.id, verdict)
        return verdict.callback

    def finish(self, job: Job, delivery: str) -> None:
        """End the run and erase its token."""
        with self._engine.begin() as connection:
            if connection.execute(jobs.delete().where(_still_leased(job))).rowcount:
                connection.execute(runs.update().where(runs.c.id == job.id).values(delivery=delivery))

    def backlog(self) -> tuple[int, float]:
        """Return how many runs await their final callback, and the age of the oldest."""
        with self._engine.connect() as connection:
            length, age = connection.execute(sa.select(sa.func.count(), Now() - sa.func.min(jobs.c.created_at))).one()
        return length, age or 0.0

    def _is_for_us(self) -> sa.ColumnElement[bool]:
        for id, until in self._left_to_others.copy().items():
            if until.remaining < 0:
                self._left_to_others.pop(id, None)
        return _IS_FREE & jobs.c.id.not_in(list(self._left_to_others))


def write_verdict(connection: sa.Connection, id: str, verdict: Verdict) -> None:
    connection.execute(runs.update().where(runs.c.id == id).values(status=verdict.status, error=verdict.error))
    if verdict.status == "failed":
        connection.execute(outbox.insert().values(run=id, created_at=Now()))
    if verdict.report:
        stored = {"report": verdict.report, "overview": verdict.overview, "changes": verdict.changes}
        connection.execute(reports.insert().values(id=id, **stored))
    if verdict.kept:
        keep(connection, id, verdict.kept)
    if verdict.rules:
        rows = [{"id": id, "rule": rule, "blocks": rule in verdict.blocking_rules} for rule in verdict.rules]
        connection.execute(run_rules.insert(), rows)


def _still_leased(*leased: Job) -> sa.ColumnElement[bool]:
    return sa.tuple_(jobs.c.id, jobs.c.attempt).in_([(job.id, job.attempt) for job in leased])


def encrypt(request: bytes, hmac_key: str) -> bytes:
    """Encrypt a request, which holds a token, with the key that signed it: every replica has that one."""
    return cipher(hmac_key, _CIPHER_PURPOSE).encrypt(request)


def decrypt(encrypted: bytes, hmac_keys: Sequence[str]) -> bytes | None:
    for key in hmac_keys:
        try:
            return cipher(key, _CIPHER_PURPOSE).decrypt(encrypted)
        except InvalidToken:
            continue
    return None
