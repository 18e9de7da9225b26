"""Takes changed policies and configuration without a restart, once their files have settled."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from policysvc.model.errors import CannotJudge, ConfigError, OpaUnavailable
from policysvc.policy.configuration.in_force import InForce, Losses, Snapshot, has_lost_content, take_snapshot
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.opa.client import Opa

LOOK_EVERY_SECONDS = 1.0
SETTLE_SECONDS = 2.0
# A file that is missing or shorter may be half way through a copy, and what is left of it may load.
SETTLE_AFTER_LOSS_SECONDS = 10.0
NEVER_SETTLES_SECONDS = 60.0


def record_cold_start(config: Path, record: Path) -> None:
    """Record the rulebook that the service starts with.

    With nothing to compare them with, the files count as they are.
    """
    files = take_snapshot(config)
    InForce.of(Rulebook.load(config), config, files).write(record)


@dataclass
class _Change:
    """Files that have been neither taken nor refused yet."""

    files: Snapshot
    quiet_since: float
    pending_since: float


class ReloadingRulebook:
    """A rulebook that follows its files.

    A broken change keeps the last good rulebook. `on_reload` is given the error, or what a good change took away.

    A process that starts during a change has no last good rulebook. It learns from `record` what was in force, waits
    for the change like any other, and raises if the change is refused.
    """

    def __init__(self, config: Path, record: Path, opa: Opa, on_reload: Callable[[CannotJudge | Losses], None]) -> None:
        self._config = config
        self._record = record
        self._opa = opa
        self._on_reload = on_reload
        self._lock = threading.Lock()
        self._in_force = InForce.read(record)
        self._rulebook: Rulebook | None = None
        self._error: CannotJudge | None = None
        self._decided: Snapshot | None = None  # the files that were last taken or refused
        self._change: _Change | None = None
        self._next_look = time.monotonic()

    def current(self) -> Rulebook:
        """Return the rulebook in force.

        It waits for a load that is under way, so that no plan slips past a new rule.
        """
        with self._lock:
            if time.monotonic() >= self._next_look:
                self._look()
            while self._rulebook is None:
                if self._error:
                    raise self._error.with_traceback(None)
                time.sleep(LOOK_EVERY_SECONDS)
                self._look()
            return self._rulebook

    def _look(self) -> None:
        files, now = take_snapshot(self._config), time.monotonic()
        self._next_look = now + LOOK_EVERY_SECONDS
        if files == self._decided:
            self._change = None
            return
        change = self._change = self._change or _Change(files, now, now)
        if files != change.files:
            change.files, change.quiet_since = files, now
        if now - change.quiet_since >= self._seconds_to_settle(files):
            self._load(change)
        elif now - change.pending_since >= NEVER_SETTLES_SECONDS:
            self._decided, change.pending_since = None, now
            self._report(
                ConfigError(
                    f"The files of {self._config} keep changing, so they are not loaded. Write them less often."
                )
            )

    def _seconds_to_settle(self, files: Snapshot) -> float:
        if files == self._in_force.files:
            return 0
        return SETTLE_AFTER_LOSS_SECONDS if has_lost_content(self._in_force.files, files) else SETTLE_SECONDS

    def _load(self, change: _Change) -> None:
        is_reload = change.files != self._in_force.files or self._error is not None
        try:
            rulebook = Rulebook.load(self._config)
            in_force = InForce.of(rulebook, self._config, change.files)
            if take_snapshot(self._config) != change.files:
                return  # what was read may mix two versions
            self._in_force.refuse_if_emptied(in_force, self._config)
            if is_reload:
                for policies in rulebook.sets:
                    policies.load(self._opa)
                in_force.write(self._record)
        except OpaUnavailable:  # not the change's fault, so it is tried again
            if self._rulebook is None:
                raise
            return
        except OSError as error:  # nor is this
            change.quiet_since = time.monotonic()
            self._report(ConfigError(f"Reloading failed ({error.strerror}). Check the temporary folder's disk."))
            return
        except CannotJudge as error:
            self._report(error)
            if change.files == self._in_force.files:
                return  # these files have loaded before, so they are tried again
        else:
            if is_reload:
                self._on_reload(self._in_force.losses(in_force))
            self._rulebook, self._in_force, self._error = rulebook, in_force, None
        self._decided, self._change = change.files, None
        if self._rulebook and is_reload:
            with suppress(CannotJudge):  # the next reload tries again
                self._opa.keep_only(self._rulebook.bundles)

    def _report(self, error: CannotJudge) -> None:
        self._error = error
        self._on_reload(error)
