"""The rulebook that a judge uses, from a watched folder or from `publish`, and the record of its reloads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from policysvc.model.errors import CannotJudge, ConfigError, OpaUnavailable
from policysvc.policy.configuration.config_copy import read_unpacked
from policysvc.policy.configuration.in_force import Losses
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.opa.client import Opa
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import SERVICE
from policysvc.service.database.engine import exclusive
from policysvc.service.database.tables import audit
from policysvc.service.policies.revisions import Revision, Revisions
from policysvc.service.retry import Deadline
from policysvc.terraform.plan.model import Json

_RETRY_SECONDS = 10  # what fails to load here has loaded elsewhere, so the cause may pass

_ACTIONS = (Action.POLICY_LOADED, Action.POLICY_REFUSED)


class PublishedRulebook:
    """Never falls back: while the revision in force does not load, nothing is judged.

    `on_load` is told of each revision that it takes up, with the error if there was one.
    """

    def __init__(
        self, revisions: Revisions, folder: Path, opa: Opa, on_load: Callable[[Revision, CannotJudge | None], None]
    ) -> None:
        self._revisions = revisions
        self._folder = folder
        self._opa = opa
        self._on_load = on_load
        self._lock = threading.Lock()
        self._revision: Revision | None = None
        self._files: TemporaryDirectory[str] | None = None
        self._loaded: Rulebook | CannotJudge = Rulebook.load()
        self._retry = Deadline(0)

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Asks the database which revision is in force, and keeps to that one until the block ends."""
        with self._lock:
            self._refresh()
            yield

    def current(self) -> Rulebook:
        if self._lock.acquire(blocking=False):
            try:
                self._refresh()
            finally:
                self._lock.release()
        if isinstance(loaded := self._loaded, CannotJudge):
            raise loaded.with_traceback(None)
        return loaded

    def _refresh(self) -> None:
        revision = self._revisions.in_force()
        should_retry = isinstance(self._loaded, CannotJudge) and self._retry.remaining <= 0
        if revision is None or (revision == self._revision and not should_retry):
            return
        files = TemporaryDirectory(dir=self._folder)
        try:
            self._loaded = self._load(revision, Path(files.name))
        except OpaUnavailable:
            raise
        except CannotJudge as error:
            cause = str(error).replace(files.name, "")
            self._loaded = ConfigError(f"The published revision {revision.id} does not load. Publish another. {cause}")
            self._retry = Deadline(_RETRY_SECONDS)
        self._revision, self._files = revision, files
        self._on_load(revision, self._loaded if isinstance(self._loaded, CannotJudge) else None)

    def _load(self, revision: Revision, root: Path) -> Rulebook:
        copy = self._revisions.content(revision)
        copy.unpack(root)
        rulebook = replace(Rulebook.of(read_unpacked(root, copy.config)), commit=revision.commit)
        with suppress(CannotJudge):  # it only frees memory, and the next revision tries again
            self._opa.keep_only(rulebook.bundles)
        return rulebook


class PolicyAudit:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._last_reload: CannotJudge | Losses | None = None
        self._recorded: tuple[Action, Json] | None = None

    def note_reload(self, result: CannotJudge | Losses) -> None:
        """A run may be waiting, so the database is left to `catch_up`."""
        self._last_reload = result

    def catch_up(self, revision: str) -> None:
        result, details = self._last_reload, dict[str, object](revision=revision)
        if isinstance(result, CannotJudge):
            event = Action.POLICY_REFUSED, details | {"cause": str(result)}
        else:
            event = Action.POLICY_LOADED, details
        if event == self._recorded:
            return
        losses = {name: lost for name, lost in asdict(result).items() if lost} if isinstance(result, Losses) else {}
        newest = sa.select(audit).where(audit.c.action.in_(_ACTIONS)).order_by(audit.c.id.desc()).limit(1)
        with exclusive(self._engine, "policy audit") as connection:
            last = connection.execute(newest).first()
            if not (last and last.action == event[0] and event[1].items() <= last.details.items()):
                record(connection, SERVICE, event[0], event[1] | losses)
        self._recorded = event
