"""Opens the database, and hides the few places where SQLite and PostgreSQL differ."""

import json
import logging
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from policysvc.model.errors import ConfigError
from policysvc.service.retry import Deadline

log = logging.getLogger(__name__)

# The errors that mean "try again later".
UNAVAILABLE = (OperationalError, InterfaceError, PoolTimeout)

# The database is read-only, or it has ended a transaction that was idle or open for too long.
_OUTAGE_SQLSTATES = ("25006", "25P03", "25P04")

# Without these, a connection to a host that has vanished hangs for a quarter of an hour.
_CLIENT_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
# Without these, PostgreSQL keeps the locks of a replica that has vanished for hours.
_SERVER_TIMEOUTS = {
    "idle_in_transaction_session_timeout": "10s",
    "tcp_keepalives_idle": "4",
    "tcp_keepalives_interval": "2",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "10s",
    # A session that is cut off within a batch is not idle, and a proxy may answer its keepalives. Since PostgreSQL 17.
    "transaction_timeout": "60s",
}
# Only those that this server has, and that the URL's `options` did not set.
_SET_TIMEOUTS = """
    SELECT set_config(name, value, %s) FROM json_each_text(%s) JOIN pg_settings ON name = key WHERE source <> 'client'
"""


def open_database(url: str | sa.URL, lock_seconds: float = 15) -> sa.Engine:
    """Return an engine that connects on first use, and whose errors never quote a statement's parameters."""
    try:
        parsed = sa.make_url(url)
    except (ArgumentError, ValueError):
        parsed = sa.URL.create("unknown")
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        engine = sa.create_engine(
            parsed.set(drivername="postgresql+psycopg"),
            connect_args={name: value for name, value in _CLIENT_TIMEOUTS.items() if name not in parsed.query},
            hide_parameters=True,
            pool_pre_ping=True,
            pool_timeout=20,  # outlasts a wait for a lock, so that one organization's waiters fail nobody else
        )
        sa.event.listen(engine, "connect", partial(_configure_postgres, lock_seconds))
        sa.event.listen(engine, "handle_error", _recognize_outage)
        return engine
    if parsed.get_backend_name() != "sqlite" or not parsed.database or parsed.database == ":memory:":
        raise ConfigError(
            "POLICYSVC_DATABASE_URL names neither a SQLite file nor PostgreSQL. "
            "Give sqlite:////path/policysvc.db or postgresql://user:password@host/database."
        )
    _create_privately(Path(parsed.database))
    engine = sa.create_engine(parsed, connect_args={"timeout": lock_seconds}, hide_parameters=True)
    sa.event.listen(engine, "connect", partial(_configure_sqlite, lock_seconds))
    sa.event.listen(engine, "handle_error", _recognize_outage)
    return engine


def _recognize_outage(context: sa.engine.ExceptionContext) -> None:
    """Treat a read-only connection as lost. It stays so after a failover, so the whole pool is replaced."""
    error = context.original_exception
    sqlite_code = getattr(error, "sqlite_errorname", "")
    if getattr(error, "sqlstate", None) in _OUTAGE_SQLSTATES or sqlite_code.startswith("SQLITE_READONLY"):
        context.is_disconnect = True
        raise OperationalError(None, None, error, connection_invalidated=True)


def _create_privately(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise ConfigError(
            f"Cannot create the database {path} ({error.strerror}). Set POLICYSVC_DATABASE_URL to a writable place."
        ) from None


def _configure_postgres(lock_seconds: float, connection: Any, _: object) -> None:
    # No query of ours runs long enough to repay compiling it.
    settings = _SERVER_TIMEOUTS | {"lock_timeout": f"{lock_seconds}s", "jit": "off"}
    connection.execute(_SET_TIMEOUTS, (False, json.dumps(settings)))
    connection.commit()


def allow_long_transaction(connection: sa.Connection) -> None:
    """Let this transaction take as long as it needs, though it still may not stand idle."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(_SET_TIMEOUTS, (True, json.dumps({"transaction_timeout": "0"})))


def _configure_sqlite(lock_seconds: float, connection: sqlite3.Connection, _: object) -> None:
    _use_write_ahead_log(connection, Deadline(lock_seconds))
    # In a large ledger each name is on an index page of its own, and one run's pages overflow the default cache.
    cache = "cache_size=-16000"
    for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON", cache):
        connection.execute(f"PRAGMA {pragma}")


def _use_write_ahead_log(connection: sqlite3.Connection, deadline: Deadline) -> None:
    """Switch a new or restored file to WAL. SQLite does not wait for this lock, as it does for others."""
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or deadline.remaining <= 0:
                raise
        time.sleep(0.01)


@contextmanager
def exclusive(engine: sa.Engine, name: str) -> Iterator[sa.Connection]:
    """Begin a transaction that no other of the same name overlaps, in any process or replica."""
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        also_exclusive(connection, name)
        yield connection


def also_exclusive(connection: sa.Connection, name: str) -> None:
    """Gives an exclusive transaction one more name. SQLite's one lock covers them all."""
    if connection.dialect.name != "sqlite":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def try_exclusive(connection: sa.Connection, name: str) -> bool:
    """As `also_exclusive`, but return False rather than wait. On SQLite the transaction must have written already."""
    if connection.dialect.name == "sqlite":
        return True
    return bool(connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(zlib.crc32(name.encode())))))


def insert(engine: sa.Engine, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """Return an INSERT that offers ON CONFLICT."""
    return sqlite.insert(table) if engine.dialect.name == "sqlite" else postgresql.insert(table)


def is_locked(error: OperationalError) -> bool:
    """Whether another connection had SQLite's write lock."""
    return str(getattr(error.orig, "sqlite_errorname", "")).startswith("SQLITE_BUSY")


def describe(error: Exception) -> str:
    """Return the driver's own first line, without the statement."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


def log_outage(error: Exception) -> None:
    log.error("The database is unavailable", extra={"cause": describe(error)})


class Now(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, the only one that all replicas share."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_in_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _now_in_postgres(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


def database_time(connection: sa.Connection) -> float:
    return connection.execute(sa.select(Now())).scalar_one()
