"""The rulebook that a judge uses, from a watched folder or from `publish`, and the record of its reloads."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from policysvc.model.errors import CannotJudge, ConfigError, OpaUnavailable
from policysvc.policy.configuration.in_force import Losses
from policysvc.policy.configuration.reloading import ReloadingRulebook
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.opa.client import Opa
from policysvc.service import metrics
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import SERVICE
from policysvc.service.database.engine import exclusive
from policysvc.service.database.tables import audit
from policysvc.service.policies.revisions import Revision, Revisions
from policysvc.service.retry import Deadline
from policysvc.terraform.plan.model import Json

log = logging.getLogger(__name__)

_RETRY_SECONDS = 10  # what fails to load here has loaded elsewhere, so the cause may pass

_ACTIONS = (Action.POLICY_LOADED, Action.POLICY_REFUSED)


class LiveRulebook:
    """The rulebook of one judge. Each reload is counted and logged, and goes into the audit trail."""

    def __init__(self, config: Path | None, record_file: Path, engine: sa.Engine, opa: Opa) -> None:
        """Watch `config` or, without one, follow what is published. `record_file` says which files are in force."""
        self._engine = engine
        self._source = (
            ReloadingRulebook(config, record_file, opa, self._note_reload)
            if config
            else PublishedRulebook(Revisions(engine), record_file.parent, opa, self._note_reload)
        )
        self._published = self._source if isinstance(self._source, PublishedRulebook) else None
        self._last_reload: CannotJudge | Losses | None = None
        self._audited: tuple[Action, Json] | None = None

    def current(self) -> Rulebook:
        return self._source.current()

    def pinned(self) -> AbstractContextManager[None]:
        """Keep to one published revision until the block ends."""
        return self._published.pinned() if self._published else nullcontext()

    def keep_up(self) -> None:
        """Reload while the judge is idle, and write to the audit trail, which no run should wait for."""
        try:
            revision = self.current().revision
        except ConfigError:
            if self._published and self._published.revision:
                self._audit(self._published.revision.id)
            raise
        if not (self._published and self._published.revision):  # a publication is in the audit trail already
            self._audit(revision)

    def _note_reload(self, result: CannotJudge | Losses) -> None:
        self._last_reload = result
        metrics.reloads.labels("succeeded" if isinstance(result, Losses) else "failed").inc()
        metrics.stale.set(not isinstance(result, Losses))
        if isinstance(result, Losses):
            losses = _listed(result)
            log.log(logging.WARNING if losses else logging.INFO, "The configuration was reloaded", extra=losses)
        else:
            effect = "no plan is judged until it does" if self._published else "the last good one stays in force"
            log.error(f"The configuration did not reload; {effect}", extra={"cause": str(result)})

    def _audit(self, revision: str) -> None:
        """Record the last reload once, though every judge of every replica sees it."""
        result, action, details = self._last_reload, Action.POLICY_LOADED, {"revision": revision}
        if isinstance(result, CannotJudge):
            action, details = Action.POLICY_REFUSED, details | {"cause": str(result)}
        if (action, details) == self._audited:
            return
        losses = _listed(result) if isinstance(result, Losses) else {}
        newest = sa.select(audit).where(audit.c.action.in_(_ACTIONS)).order_by(audit.c.id.desc()).limit(1)
        with exclusive(self._engine, "policy audit") as connection:
            last = connection.execute(newest).first()
            if not (last and last.action == action and details.items() <= last.details.items()):
                record(connection, SERVICE, action, details | losses)
        self._audited = action, details


def _listed(losses: Losses) -> Json:
    return {name: lost for name, lost in asdict(losses).items() if lost}


class PublishedRulebook:
    """The rulebook of the newest published revision. While that does not load, nothing is judged."""

    def __init__(
        self, revisions: Revisions, folder: Path, opa: Opa, on_reload: Callable[[CannotJudge | Losses], None]
    ) -> None:
        self._revisions = revisions
        self._folder = folder
        self._opa = opa
        self._on_reload = on_reload
        self._lock = threading.Lock()
        self.revision: Revision | None = None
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
        if revision is None or (revision == self.revision and not should_retry):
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
        self.revision, self._files = revision, files
        # What a revision takes away was recorded when it was published.
        self._on_reload(self._loaded if isinstance(self._loaded, CannotJudge) else Losses((), (), ()))

    def _load(self, revision: Revision, root: Path) -> Rulebook:
        rulebook = replace(Rulebook.of(self._revisions.unpack(revision, root)), commit=revision.commit)
        with suppress(CannotJudge):  # it only frees memory, and the next revision tries again
            self._opa.keep_only(rulebook.bundles)
        return rulebook
