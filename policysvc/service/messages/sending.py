"""Empties the outbox through Apprise. Each receiver has a thread of its own, so one that hangs holds up nothing."""

import logging
import re
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa
from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.conversion import text_to_markdown

from policysvc.model.errors import ConfigError
from policysvc.render.terminal import plain
from policysvc.service import metrics
from policysvc.service.database.engine import UNAVAILABLE, Now, log_outage, open_database
from policysvc.service.database.tables import outbox
from policysvc.service.messages import wording
from policysvc.service.messages.receivers import MessageKind, Receiver, interested, read_receivers
from policysvc.service.retry import Deadline, retry
from policysvc.service.settings import Settings

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
_BATCH = 200
_LEASE_SECONDS = 300  # after which a message whose worker died is sent by another
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2, 900
_KEPT_SECONDS = 86_400
_IS_DUE = outbox.c.due_at <= Now()

_MAX_LINE = 500
_READ_SECONDS = 30  # a receiver that answers after we gave up would get the message again
_TYPES = {MessageKind.APPROVAL_REQUESTED: NotifyType.WARNING, MessageKind.APPROVAL_GIVEN: NotifyType.SUCCESS}
_TAKE_TEXT_AS_IT_IS = ("json", "form", "xml", "mailto")
# Chat services find mentions, links, emoji and placeholders even in plain text. A space of no width hides them.
_INSIDE_CHAT_MARKUP = re.compile(
    r"(?<=[@<])|(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\])(?=\()|(?<=\{)(?=\{)|(?<=(?<![\w:]):)(?=[\w+-]+:)", re.IGNORECASE
)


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
            _logging_errors(self.poll)

    def stop(self, deadline: Deadline) -> None:
        """Waits for the messages that are on their way, which would otherwise be sent again."""
        self._stopped.set()
        for thread in list(self._threads.values()):
            thread.join(max(0, deadline.remaining))

    def poll(self) -> None:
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
        """Send a receiver's due messages until one fails, so that a receiver which is down is not flooded."""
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
    """Call `work`, and log any error without its text, which may quote a receiver's URL."""
    try:
        return work()
    except UNAVAILABLE as error:
        log_outage(error)
    except Exception:
        log.exception("Sending messages failed")
    return None


class Sender:
    """Hands messages to Apprise so that users' text arrives as text. Use it in one thread at a time."""

    def __init__(self, receiver: Receiver) -> None:
        # Without an image mask, no message has a picture that its readers would fetch from outside.
        asset = AppriseAsset(interpret_emojis=False, image_url_mask="")
        asset.app_id = asset.app_desc = "policysvc"
        service = Apprise.instantiate(receiver.url, asset)
        if service is None:
            raise ConfigError(
                f"Apprise does not take {receiver.name}_URL. Give one URL, without quotes, "
                "such as a Slack webhook's address or jsons://hooks.example.com/path."
            )
        service.socket_read_timeout = max(service.socket_read_timeout, _READ_SECONDS)
        self._service = service

    def send(self, kind: str, title: str, lines: Sequence[str], link: str | None) -> bool:
        lines = [_one_short_line(line) for line in lines]
        if self._service.protocol not in _TAKE_TEXT_AS_IT_IS:
            lines = [_INSIDE_CHAT_MARKUP.sub("\N{ZERO WIDTH SPACE}", line) for line in lines]
        if self._service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN:
            # Apprise's own conversion would escape our link too, and run the lines together.
            links = [f"[Open in policysvc]({quote(link, safe=':/%')})"] if link else []
            body, body_format = "\n\n".join([*map(text_to_markdown, lines), *links]), NotifyFormat.MARKDOWN
        else:
            body, body_format = "\n".join(filter(None, (*lines, link))), NotifyFormat.TEXT
        notify_type = _TYPES.get(MessageKind(kind), NotifyType.FAILURE)
        return bool(self._service.notify(body=body, title=title, notify_type=notify_type, body_format=body_format))


def _one_short_line(text: str) -> str:
    line = plain(" ".join(text.split()))
    return line if len(line) <= _MAX_LINE else f"{line[: _MAX_LINE - 1]}…"
