"""Starts the service's processes, replaces those that die, and drains them on SIGTERM."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from prometheus_client.multiprocess import mark_process_dead

from policysvc.model.errors import CannotJudge
from policysvc.service import metrics
from policysvc.service.retry import Deadline

log = logging.getLogger(__name__)

Roles = Mapping[str, Callable[[], None]]

_TICK_SECONDS = 0.2
_RESTART_SECONDS = 1
_EXIT_SECONDS = 3  # beyond the drain, to put unfinished runs back
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Supervisor:
    """The parent of the service's processes. It forks, so it must have no thread and no database connection."""

    def __init__(self, drained: Roles, helpers: Roles, on_drain: Callable[[], None]) -> None:
        """On the way out, `helpers` stay until the `drained` have finished."""
        self._on_drain = on_drain
        self._drained = drained
        self._roles = {**helpers, **drained}
        self._children: dict[str, BaseProcess] = {}
        self._next_start = dict.fromkeys(self._roles, Deadline(0))
        self._stopping = False

    def run(self, drain_seconds: float) -> None:
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._stop)
        try:
            while not self._stopping:
                self._poll()
            self._drain(Deadline(drain_seconds + _EXIT_SECONDS))
        finally:
            for child in self._children.values():
                child.kill()
                child.join()
        log.info("Stopped")

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _poll(self) -> None:
        for role, main in self._roles.items():
            child = self._children.get(role)
            if child and not child.is_alive():
                log.error("A process died", extra={"role": role, "exit_code": child.exitcode})
                metrics.restarts.labels(role.partition("-")[0]).inc()
                mark_process_dead(child.pid)  # type: ignore[no-untyped-call]
                self._children.pop(role).close()
            if role not in self._children and self._next_start[role].remaining < 0:
                child = multiprocessing.get_context("fork").Process(target=_child, args=(main, os.getpid()))
                child.start()
                self._children[role] = child
                self._next_start[role] = Deadline(_RESTART_SECONDS)
                log.info("Started a process", extra={"role": role, "child": child.pid})
        wait([child.sentinel for child in self._children.values()], _TICK_SECONDS)

    def _drain(self, deadline: Deadline) -> None:
        log.info("Draining")
        self._on_drain()
        draining = {role: child for role, child in self._children.items() if role in self._drained}
        for child in draining.values():
            child.terminate()
        for role, child in draining.items():
            child.join(max(0, deadline.remaining))
            if child.is_alive():
                log.warning("A process outlasted the drain, and is killed", extra={"role": role})


def _child(main: Callable[[], None], supervisor: int) -> None:
    os.setpgid(0, 0)  # a terminal's Ctrl-C is for the supervisor alone
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=_follow, args=(supervisor,), daemon=True).start()
    try:
        main()
    except CannotJudge as error:
        log.error(str(error))
        raise SystemExit(1) from None
    except Exception:
        log.exception("A process failed")
        raise SystemExit(1) from None


def _follow(supervisor: int) -> None:
    """Do not outlive a supervisor that was killed."""
    while os.getppid() == supervisor:
        time.sleep(_TICK_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)
