"""The HTTP process, under gunicorn. It never parses a plan, so TFE's 200 does not wait for one."""

import logging
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication  # type: ignore[import-untyped]
from gunicorn.glogging import Logger  # type: ignore[import-untyped]

from policysvc.service.settings import Settings
from policysvc.service.web.app import create_app

_THREADS = 64
_STALL_SECONDS = 30


def run_http(settings: Settings, listener: socket.socket, folder: Path) -> None:
    options = {
        "bind": f"fd://{listener.detach()}",
        "worker_class": "gthread",
        "threads": _THREADS,
        "keepalive": 75,  # longer than load balancers keep an idle connection
        "graceful_timeout": settings.drain_seconds,
        "worker_tmp_dir": str(folder),
        "control_socket_disable": True,
        "logger_class": _JsonLogger,
        "pre_request": _limit_stalls,
    }
    _Server(lambda: create_app(settings, folder), options).run()


def _limit_stalls(_: object, request: Any) -> None:
    """Time out a client that stops sending, which would otherwise keep its thread for ever."""
    request.unreader.sock.settimeout(_STALL_SECONDS)


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, load: Callable[[], Flask], options: dict[str, Any]) -> None:
        self.load = load
        self._options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)


class _JsonLogger(Logger):  # type: ignore[misc]
    def setup(self, _: object) -> None:
        self.loglevel = logging.WARNING
        self.error_log.propagate = True
