"""Tells whether the database would store a run. One that is full or read-only still answers queries."""

import os
import threading
import uuid
from concurrent.futures import Future, ThreadPoolExecutor

import sqlalchemy as sa

from policysvc.service.database.engine import Now
from policysvc.service.database.tables import jobs, runs
from policysvc.service.retry import Deadline

FRESH_SECONDS = 2
WAIT_SECONDS = 4  # below the chart's probe timeout
_REQUEST_BYTES = 8192  # more than TFE sends, so that the probe does not fit where a run would not


class WriteProbe:
    """A test write. /readyz is open to anyone, so only one runs at a time, and its result is cached."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._writer = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._result: Future[None] | None = None
        self._fresh = Deadline(0)

    def require_writable(self) -> None:
        """Raise one of the database's `UNAVAILABLE` errors unless it takes writes."""
        with self._lock:
            if self._result is None or (self._result.done() and self._fresh.remaining < 0):
                self._result, self._fresh = self._writer.submit(self._write), Deadline(FRESH_SECONDS)
            result = self._result
        try:
            result.result(WAIT_SECONDS)
        except TimeoutError:
            raise sa.exc.TimeoutError(f"a write has not finished in {WAIT_SECONDS} s") from None

    def expire(self) -> None:
        """Forget a cached success, because a real write has failed since."""
        result = self._result
        if result and result.done() and not result.exception():
            self._fresh = Deadline(0)

    def _write(self) -> None:
        """Add and delete a run in one transaction. Nobody sees it, but the commit still has to reach the disk."""
        id = f"probe-{uuid.uuid4()}"
        texts = dict.fromkeys(("id", "report_key", "organization", "workspace", "run_id", "stage", "status"), id)
        request = os.urandom(_REQUEST_BYTES)  # so that it cannot be compressed
        with self._engine.begin() as connection:
            connection.execute(runs.insert().values(**texts, created_at=Now()))
            connection.execute(
                jobs.insert().values(id=id, encrypted_request=request, attempt=0, takeovers=0, created_at=Now())
            )
            connection.execute(runs.delete().where(runs.c.id == id))
