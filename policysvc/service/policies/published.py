"""The rulebook of a service that takes its policies from `publish`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from policysvc.model.errors import CannotJudge, ConfigError, OpaUnavailable
from policysvc.policy.configuration.config_copy import read_unpacked
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.opa.client import Opa
from policysvc.service.policies.revisions import Revision, Revisions
from policysvc.service.tfe.retry import Deadline

_RETRY_SECONDS = 10  # what fails to load here has loaded elsewhere, so the cause may pass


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
