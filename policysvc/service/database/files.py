"""The embedded database as a file: who is using it, and how it becomes one whole file."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from policysvc.model.errors import ConfigError


def sqlite_file(url: str) -> Path | None:
    """Return the file that a SQLite URL names, without creating it, or None for any other URL."""
    return Path(sa.make_url(url).database or "").resolve() if url.startswith("sqlite") and "://" in url else None


@contextmanager
def claimed(file: Path, *, alone: bool) -> Iterator[None]:
    """Lock the database file. Services share the lock, a restore needs it alone, and forked processes keep it.

    Close the process's connections before leaving: closing any descriptor of a file drops SQLite's own locks on it.
    """
    with file.open("rb") as opened:
        try:
            fcntl.flock(opened, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            advice = "Stop the service first" if alone else "Wait for the restore to end"
            raise ConfigError(f"{file} is in use. {advice}.") from None
        yield


def fold_log(file: Path) -> None:
    """Moves the write-ahead log into the file, unless another connection still needs it."""
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA schema_version")  # the last connection that has read folds the log as it closes


def is_open_elsewhere(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file, timeout=0)) as connection:
            connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname.startswith("SQLITE_BUSY")  # otherwise it is damaged
    return False


def copy_database(source: Path, target: Path) -> None:
    """Copy the database as of one moment, whoever writes meanwhile. The copy needs no log beside it."""
    with (
        closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=rw", uri=True, timeout=15)) as original,
        closing(sqlite3.connect(target)) as copy,
    ):
        original.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")
