"""Puts accepted run tasks in the queue."""

import json
import logging
import secrets
import threading
import time
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from policysvc.model.errors import BadInput
from policysvc.model.run import Run
from policysvc.service.database.engine import UNAVAILABLE, Now, describe, insert, is_locked, open_database
from policysvc.service.database.tables import jobs, runs
from policysvc.service.ledger.events import RunKey
from policysvc.service.ledger.naming import workspace_for_task

_spilled = sa.Table(
    "spilled",
    sa.MetaData(),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("fields", sa.Text, nullable=False),  # as JSON
    sa.Column("encrypted_request", sa.LargeBinary, nullable=False),
    sa.Column("accepted_at", sa.Double, nullable=False),
)

log = logging.getLogger(__name__)

_LOCK_SECONDS = 0.1
_MOVE_SECONDS = 0.25
_MOVED_AT_ONCE = 200

_LENGTH = sa.select(sa.func.count()).select_from(jobs)
_ACCEPTED_AT = sa.func.coalesce(sa.bindparam("accepted_at", type_=sa.Double), Now())
_SET_WORKSPACE = runs.update().where(runs.c.id == sa.bindparam("run")).values(ledger_id=sa.bindparam("owner"))
_ADD_JOB = jobs.insert().values(attempt=0, takeovers=0, created_at=_ACCEPTED_AT)


class Spillover:
    """A second SQLite file, made on first need, for runs that arrive while the first one's write lock is taken."""

    def __init__(self, database: str) -> None:
        self._path = Path(f"{database}-intake")

    @cached_property
    def _engine(self) -> sa.Engine:
        engine = open_database(sa.URL.create("sqlite", database=str(self._path)))
        with engine.begin() as connection:
            connection.execute(sa.schema.CreateTable(_spilled, if_not_exists=True))
        return engine

    def add(self, runs: Collection[Mapping[str, Any]]) -> None:
        """Store runs, each given as the fields of a `NewRun`."""
        with self._engine.begin() as connection:
            for run in runs:
                fields = dict(run)
                row = {"id": run["id"], "encrypted_request": fields.pop("encrypted_request"), "accepted_at": Now()}
                new = insert(self._engine, _spilled).values(**row, fields=json.dumps(fields))
                connection.execute(new.on_conflict_do_nothing())

    def ids(self) -> set[str]:
        return {row.id for row in self._rows(sa.select(_spilled.c.id))}

    def oldest(self, count: int) -> list[tuple[dict[str, Any], float]]:
        """Return each run's fields, and when it was accepted."""
        rows = self._rows(sa.select(_spilled).order_by(_spilled.c.accepted_at).limit(count))
        return [
            (json.loads(row.fields) | {"encrypted_request": row.encrypted_request}, row.accepted_at) for row in rows
        ]

    def remove(self, ids: Collection[str]) -> None:
        with self._engine.begin() as connection:
            connection.execute(_spilled.delete().where(_spilled.c.id.in_(ids)))

    def delete_if_empty(self) -> None:
        """Delete the file if it holds no run. Call this only when no process can add to it."""
        if self._path.exists() and not self.ids():
            self._engine.dispose()
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    def _rows(self, query: sa.Select[Any]) -> list[Any]:
        if not self._path.exists():
            return []
        with self._engine.connect() as connection:
            return list(connection.execute(query))


@dataclass(frozen=True)
class NewRun:
    id: str
    organization: str
    workspace: str
    run_id: str
    run_url: str | None
    stage: str
    encrypted_request: bytes
    speculative: bool | None = None
    advisory: bool = False
    workspace_id: str | None = None
    created_by: str | None = None
    run_created_at: str | None = None  # as TFE writes it
    accepted_at: float | None = None  # if that was before it reached the queue


class Intake:
    """The queue's writer. Runs that arrive during one commit share the next, so a burst costs few disk flushes."""

    def __init__(self, engine: sa.Engine, capacity: int) -> None:
        self._capacity = capacity
        self._waiting: list[tuple[NewRun, Future[bool]]] = []
        self._arrived = threading.Condition()
        self._spillover: Spillover | None = None
        is_sqlite = engine.dialect.name == "sqlite"
        # A pool of its own, since requests that wait for a lock can take all of another.
        self._engine = open_database(engine.url, _LOCK_SECONDS) if is_sqlite else open_database(engine.url)
        if is_sqlite:
            self._spillover = Spillover(str(engine.url.database))
            threading.Thread(target=self._move_forever, args=(self._spillover, engine), daemon=True).start()
        threading.Thread(target=self._write_forever, daemon=True).start()

    def add(self, run: NewRun) -> bool:
        """Queue a run.

        Return True once it is committed, now or by an earlier delivery, or False if the queue is full.
        """
        accepted: Future[bool] = Future()
        with self._arrived:
            self._waiting.append((run, accepted))
            self._arrived.notify()
        return accepted.result()

    def _write_forever(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting)
                batch, self._waiting = self._waiting, []
            try:
                stored = self._write({run.id: run for run, _ in batch})
            except Exception as error:
                for _, accepted in batch:
                    accepted.set_exception(error)
            else:
                for run, accepted in batch:
                    accepted.set_result(run.id in stored)

    def _write(self, batch: dict[str, NewRun]) -> set[str]:
        spilled = self._spillover.ids() if self._spillover else set()
        with self._engine.connect() as connection:
            room = max(0, self._capacity - len(spilled) - connection.execute(_LENGTH).scalar_one())
            ids = sorted(batch.keys() - spilled)  # one order, so that two replicas cannot deadlock on redeliveries
            admitted, overflow = [batch[id] for id in ids[:room]], ids[room:]
            known = set(connection.scalars(sa.select(runs.c.id).where(runs.c.id.in_(overflow))) if overflow else ())
            try:
                _enqueue(connection, admitted)
                connection.commit()
            except sa.exc.OperationalError as error:
                if not self._spillover or not is_locked(error):
                    raise
                self._spillover.add([vars(run) for run in admitted])
        return {*ids[:room], *known, *spilled}

    def _move_forever(self, spillover: Spillover, engine: sa.Engine) -> None:
        while True:
            try:
                _move(spillover, engine)
            except Exception as error:
                cause = describe(error) if isinstance(error, UNAVAILABLE) else type(error).__name__
                log.error("Accepted runs have not reached the queue yet", extra={"cause": cause})
                time.sleep(1)
            time.sleep(_MOVE_SECONDS)


def empty_spillover(engine: sa.Engine) -> None:
    """Move all spilled runs into a SQLite database that no service is using."""
    spillover = Spillover(str(engine.url.database))
    _move(spillover, engine)
    spillover.delete_if_empty()


def _move(spillover: Spillover, engine: sa.Engine) -> None:
    """Move spilled runs to the queue. A crash between the two commits does no harm: the queue takes a run once."""
    while found := spillover.oldest(_MOVED_AT_ONCE):
        moved = [replace(NewRun(**fields), accepted_at=accepted_at) for fields, accepted_at in found]
        with engine.begin() as connection:
            _enqueue(connection, moved)
        spillover.remove([run.id for run in moved])


def _enqueue(connection: sa.Connection, admitted: list[NewRun]) -> None:
    if admitted and (new := set(connection.scalars(_add_run(connection.engine), [_row(run) for run in admitted]))):
        rows = [
            {"id": run.id, "encrypted_request": run.encrypted_request, "accepted_at": run.accepted_at}
            for run in admitted
            if run.id in new
        ]
        connection.execute(_ADD_JOB, rows)
        _note_workspaces(connection, [run for run in admitted if run.id in new])


def _add_run(engine: sa.Engine) -> sa.Executable:
    return insert(engine, runs).values(status="queued", created_at=Now()).on_conflict_do_nothing().returning(runs.c.id)


def _note_workspaces(connection: sa.Connection, accepted: list[NewRun]) -> None:
    # One order, so that two replicas cannot deadlock on new workspaces.
    for run in sorted(accepted, key=lambda run: (run.organization.lower(), run.workspace_id or "")):
        with suppress(BadInput):  # the judge says what is wrong with the names
            key = RunKey.of(Run(run.organization, run.workspace, run.run_id, run.workspace_id, run.run_created_at))
            connection.execute(_SET_WORKSPACE, {"run": run.id, "owner": workspace_for_task(connection, key)})


def _row(run: NewRun) -> dict[str, object]:
    columns = {name: value for name, value in vars(run).items() if name in runs.c}
    return columns | {"report_key": secrets.token_urlsafe(24)}
