"""Checks what can be checked before the first request, then hands over to the supervisor."""

import gc
import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from policysvc import __version__
from policysvc.model.errors import ConfigError, OpaUnavailable
from policysvc.policy.configuration.reloading import record_cold_start
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.opa.binary import opa_binary
from policysvc.policy.opa.client import sidecar_url
from policysvc.policy.opa.servers import Sidecar
from policysvc.service.access.people import read_group_roles
from policysvc.service.database.engine import UNAVAILABLE, describe, open_database
from policysvc.service.database.files import claimed, fold_log, sqlite_file
from policysvc.service.database.migrate import migrate
from policysvc.service.hashing import load_key
from policysvc.service.logs import configure_logging
from policysvc.service.messages.receivers import read_receivers
from policysvc.service.messages.sending import Sender
from policysvc.service.outbound import trusting
from policysvc.service.preflight.config import read_preflight_config
from policysvc.service.processes.dispatcher import Dispatcher
from policysvc.service.processes.http import run_http
from policysvc.service.processes.judge import run_judge, run_spare
from policysvc.service.processes.supervisor import Supervisor
from policysvc.service.processes.worker import Worker
from policysvc.service.retry import Deadline, retry
from policysvc.service.runs.intake import empty_spillover
from policysvc.service.runs.judge import Judge
from policysvc.service.runs.judge_client import (
    JUDGES_SOCKET,
    PROBE_SOCKET,
    SPARE_SOCKETS,
    WORK_SOCKET,
    JudgeClient,
    listen,
)
from policysvc.service.settings import Settings, is_loopback, unknown_variables

log = logging.getLogger(__name__)

_DATABASE_SECONDS = 60
_SIDECAR_SECONDS = 60
# When the cores are busy, TFE's 200 goes first.
_BEHIND_HTTP = 10


def serve(settings: Settings, host: str, port: int, folder: Path) -> None:
    """Run the service. `folder` is private, and holds sockets, metrics and the record of the rulebook in force."""
    configure_logging()
    _check(settings, host)
    record = folder / "in_force"
    # With no `opa` program here, the sidecar parses the built-in rules, and it may start after us.
    deadline = Deadline(_SIDECAR_SECONDS if sidecar_url() else 0)
    retry(partial(_load_rulebook, settings.config, record), (OpaUnavailable,), deadline)
    with _using_database(settings.database_url):
        _supervise(replace(settings, secret=_prepare_database(settings)), host, port, folder, record)


def _supervise(settings: Settings, host: str, port: int, folder: Path, record: Path) -> None:
    listener = _listen(host, port)
    turns, orders, probes = (listen(folder, name) for name in (WORK_SOCKET, JUDGES_SOCKET, PROBE_SOCKET))
    open_judge = partial(Judge, settings, record)
    helpers: dict[str, Callable[[], None]] = {
        **{f"judge-{number + 1}": partial(run_judge, open_judge, orders, probes) for number in range(settings.judges)},
        **{name: partial(run_spare, open_judge, listen(folder, name)) for name in SPARE_SOCKETS},
        "dispatcher": Dispatcher(turns, settings.judges).run,
    }

    def behind_http(main: Callable[[], None]) -> None:
        listener.close()  # while any process holds it, connections are taken that nobody may be left to answer
        os.nice(_BEHIND_HTTP)
        main()

    def worker_main() -> None:
        Worker(settings, JudgeClient(folder)).run()
        os._exit(0)  # a normal exit waits for pool threads, which may be stalled on TFE with work that was given up

    log.info("Listening", extra={"host": host, "port": listener.getsockname()[1], "version": __version__})
    source = {"source": "folder", "file": str(settings.config)} if settings.config else {"source": "published"}
    log.info("Configuration", extra=source)
    for name in unknown_variables():
        log.warning("There is no such setting. Check its spelling", extra={"variable": name})
    if not settings.hmac_keys:
        log.warning("Run tasks and notifications are refused until POLICYSVC_HMAC_KEY is set")
    if settings.oidc:
        addresses = {"issuer": settings.oidc.issuer, "redirect_uri": settings.link("sign-in/callback")}
        log.info("People sign in by OpenID Connect", extra=addresses)
    gc.freeze()  # so that the children keep sharing these pages
    Supervisor(
        drained={"http": partial(run_http, settings, listener, folder), "worker": partial(behind_http, worker_main)},
        helpers={role: partial(behind_http, main) for role, main in helpers.items()},
        on_drain=listener.close,
    ).run(settings.drain_seconds)


def _check(settings: Settings, host: str) -> None:
    if settings.api_token is None and not is_loopback(host):
        raise ConfigError(f"{host} can be reached from other machines. Set POLICYSVC_API_TOKEN, or use 127.0.0.1.")
    if settings.oidc:
        read_group_roles(settings.oidc.roles)
    for receiver in read_receivers(settings.notify):
        Sender(receiver)
    if settings.ca_bundle:
        trusting(settings.ca_bundle)
    if settings.preflight_config:
        read_preflight_config(settings.preflight_config)
    if opa_url := sidecar_url():
        Sidecar(opa_url)
    else:
        opa_binary()


def _load_rulebook(config: Path | None, record: Path) -> None:
    if config is None:
        Rulebook.load()
    else:
        record_cold_start(config, record)


@contextmanager
def _using_database(url: str) -> Iterator[None]:
    """Keeps a restore away from a SQLite database, and leaves it as one file if no other service has it."""
    engine = open_database(url)
    if (file := sqlite_file(url)) is None:
        yield
        return
    with claimed(file, alone=False):
        yield
    # gunicorn's processes may outlive their parent by a moment.
    with suppress(ConfigError, *UNAVAILABLE):
        retry(partial(_leave_one_file, engine, file), (ConfigError,), Deadline(1))


def _leave_one_file(engine: Engine, file: Path) -> None:
    with claimed(file, alone=True):
        empty_spillover(engine)
        engine.dispose()
        fold_log(file)


def _prepare_database(settings: Settings) -> bytes:
    """Migrate the database, and return its hashing key."""
    engine = open_database(settings.database_url)
    deadline = Deadline(0 if engine.dialect.name == "sqlite" else _DATABASE_SECONDS)
    try:
        retry(partial(migrate, engine), UNAVAILABLE, deadline)
        return retry(partial(load_key, engine, settings), UNAVAILABLE, deadline)
    except DBAPIError as error:
        raise ConfigError(f"Cannot use the database ({describe(error)}). Check POLICYSVC_DATABASE_URL.") from None
    finally:
        engine.dispose()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048, dualstack_ipv6=host == "::")
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot listen on {host}:{port} ({error}). Choose another --host or --port.") from None
