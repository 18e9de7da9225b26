"""Empties the outbox. Each receiver has a thread of its own, so one that hangs holds up nothing else."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa

from policysvc.service.database.engine import UNAVAILABLE, Now, describe, open_database
from policysvc.service.database.tables import outbox
from policysvc.service.messages import wording
from policysvc.service.messages.receivers import interested, read_receivers
from policysvc.service.messages.sending import Sender
from policysvc.service.runs import metrics
from policysvc.service.settings import Settings
from policysvc.service.tfe.retry import Deadline, retry

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
_BATCH = 200
_LEASE_SECONDS = 300  # after which a message whose worker died is sent by another
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2, 900
_KEPT_SECONDS = 86_400
_IS_DUE = outbox.c.due_at <= Now()


class Messenger:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._engine = open_database(settings.database_url)  # its own pool, so that no verdict waits for a connection
        self._receivers = read_receivers(settings.notify)
        self._senders = {receiver.name: Sender(receiver) for receiver in self._receivers}
        self._threads: dict[str, threading.Thread] = {}
        self._stopped = threading.Event()
        for name in self._senders:
            metrics.messages.labels(name, "failed")

    def run_until_stopped(self) -> None:
        while not self._stopped.wait(_POLL_SECONDS):
            _logging_errors(self.tend)

    def stop(self, deadline: Deadline) -> None:
        """Waits for the messages that are on their way, which would otherwise be sent again."""
        self._stopped.set()
        for thread in list(self._threads.values()):
            thread.join(max(0, deadline.remaining))

    def tend(self) -> None:
        with self._engine.connect() as connection:
            new = connection.execute(sa.select(outbox).filter_by(receiver=None).order_by("id").limit(_BATCH)).all()
        for row in new:
            self._address(row)
        is_old = outbox.c.created_at < Now() - _KEPT_SECONDS
        with self._engine.begin() as connection:
            if connection.scalar(sa.select(sa.exists().where(is_old))):  # spares SQLite's one write lock while idle
                dropped = connection.execute(outbox.delete().where(is_old)).rowcount
                log.error("Messages that no receiver took within a day were dropped", extra={"messages": dropped})
            waiting = set(connection.scalars(sa.select(outbox.c.receiver).where(_IS_DUE).distinct()))
        for name in waiting & self._senders.keys():
            if name not in self._threads or not self._threads[name].is_alive():
                thread = threading.Thread(target=_logging_errors, args=(partial(self._send_due, name),), daemon=True)
                thread.start()
                self._threads[name] = thread

    def _address(self, row: Any) -> None:
        """Replaces a run or an event with its messages. Of several replicas, the one that deletes the row does."""
        try:
            messages = self._messages(row) if self._receivers else []
        except UNAVAILABLE:
            raise
        except Exception:
            log.exception("A message could not be written, and was dropped")
            messages = []
        same = outbox.delete().filter_by(id=row.id, receiver=None, run=row.run, event=row.event)
        with self._engine.begin() as connection:
            if connection.execute(same).rowcount and messages:
                connection.execute(outbox.insert().values(created_at=row.created_at), messages)

    def _messages(self, row: Any) -> list[dict[str, Any]]:
        with self._engine.connect() as connection:
            told = wording.of_run(connection, row.run) if row.run else wording.of_event(connection, row.event)
        if told is None:
            return []
        link = told.path and self._settings.link(told.path)
        message = {"kind": told.kind, "title": told.title, "lines": told.lines, "link": link}
        receivers = interested(self._engine, self._receivers, told.kind, told.organization, told.ledger_id)
        return [{"receiver": receiver.name, "message": message} for receiver in receivers]

    def _send_due(self, name: str) -> None:
        """Until one fails, so that a receiver which is down is not flooded."""
        while not self._stopped.is_set() and (row := self._lease(name)):
            is_sent = bool(_logging_errors(partial(self._senders[name].send, **row.message)))
            retry(partial(self._settle, row, is_sent), UNAVAILABLE, Deadline(_LEASE_SECONDS))
            metrics.messages.labels(name, "sent" if is_sent else "failed").inc()
            if not is_sent:
                log.warning("A receiver did not take a message", extra={"receiver": name, "attempt": row.attempt})
                return

    def _lease(self, name: str) -> Any:
        due = sa.select(outbox.c.id).where(outbox.c.receiver == name, _IS_DUE).order_by(outbox.c.id)
        oldest = due.limit(1).with_for_update(skip_locked=True).cte()
        leasing = outbox.update().where(outbox.c.id.in_(sa.select(oldest.c.id)))
        leasing = leasing.values(attempt=outbox.c.attempt + 1, due_at=Now() + _LEASE_SECONDS)
        with self._engine.begin() as connection:
            return connection.execute(leasing.returning(outbox)).first()

    def _settle(self, row: Any, is_sent: bool) -> None:
        pause = min(_FIRST_PAUSE_SECONDS * 2 ** (row.attempt - 1), _LONGEST_PAUSE_SECONDS)
        change = outbox.delete() if is_sent else outbox.update().values(due_at=Now() + pause)
        with self._engine.begin() as connection:
            connection.execute(change.filter_by(id=row.id, receiver=row.receiver, created_at=row.created_at))


def _logging_errors(work: Callable[[], object]) -> object:
    """Python would print an exception's text, which may quote a receiver's URL. Our log leaves that text out."""
    try:
        return work()
    except UNAVAILABLE as error:
        log.error("The database is unavailable", extra={"cause": describe(error)})
    except Exception:
        log.exception("Sending messages failed")
    return None
