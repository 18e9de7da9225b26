"""Recovery: backs the embedded database up, restores it, ends what a restore revives, and replaces a lost key."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

import sqlalchemy as sa

from policysvc.model.errors import BadInput, ConfigError
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import SERVICE
from policysvc.service.approvals.states import CAN_PASS_A_RUN
from policysvc.service.database.engine import Now, describe, exclusive, open_database
from policysvc.service.database.files import claimed, copy_database, is_open_elsewhere, sqlite_file
from policysvc.service.database.migrate import migrate
from policysvc.service.database.tables import approvals, metadata, outbox, sign_ins, tokens
from policysvc.service.hashing import replace_key
from policysvc.service.settings import Settings

_LOGS = ("-wal", "-shm", "-journal")


def back_up(url: str, target: Path) -> None:
    file = _embedded(url, "Back PostgreSQL up with pg_dump.")
    if not file.is_file():
        raise ConfigError(f"There is no database at {file}. Give this command the service's POLICYSVC_DATABASE_URL.")
    if any(Path(f"{target}{suffix}").exists() for suffix in ("", *_LOGS)):
        raise BadInput(f"{target} or a log of it exists already. Give a new file's name.")
    if not target.parent.is_dir():
        raise BadInput(f"There is no folder {target.parent}. Create it first.")
    with _whole_copy(file, target.parent) as draft:
        _put_in_place(draft, target)


def restore(url: str, backup: Path) -> tuple[dict[str, int], Path | None]:
    """Put a backup in place, as the last step. Return what was ended, and where the replaced database now is."""
    file = _embedded(url, "Restore PostgreSQL with pg_restore or psql, then run `policysvc restore --revoke-only`.")
    if file.exists() and file.samefile(backup):
        raise BadInput(f"{backup} is the service's own database. Give a backup, or --revoke-only.")
    file.parent.mkdir(parents=True, exist_ok=True)
    with _whole_copy(backup, file.parent) as draft:
        ended = revoke_restored(sa.URL.create("sqlite", database=str(draft)))
        with _unused(file):
            kept = _set_aside(file)
            _put_in_place(draft, file)
    return ended, kept


def revoke_restored(url: str | sa.URL) -> dict[str, int]:
    """End all tokens, sign-ins and approvals, since a backup cannot tell which were ended after it was taken."""
    engine = open_database(url)
    try:
        if not sa.inspect(engine).has_table("jobs"):
            raise ConfigError("The database has none of policysvc's tables. Check POLICYSVC_DATABASE_URL.")
        migrate(engine)
        if missing := metadata.tables.keys() - sa.inspect(engine).get_table_names():
            raise BadInput(f"The database is not whole: it lacks the table {min(missing)}. Use another backup.")
        endings = {
            "tokens": tokens.update().where(tokens.c.revoked_at.is_(None)).values(revoked_at=Now()),
            "sign_ins": sign_ins.delete(),
            "approvals": approvals.update().where(CAN_PASS_A_RUN).values(withdrawn_at=Now(), withdrawn_by=SERVICE.name),
        }
        with engine.begin() as connection:
            ended = {what: connection.execute(ending).rowcount for what, ending in endings.items()}
            connection.execute(outbox.delete())  # these messages were probably sent after the backup
            record(connection, SERVICE, Action.DATABASE_RESTORED, ended)
    except sa.exc.DBAPIError as error:
        raise ConfigError(f"Cannot use the restored database ({describe(error)}).") from None
    finally:
        engine.dispose()
    return ended


def reset_key(settings: Settings) -> None:
    engine, file = open_database(settings.database_url), sqlite_file(settings.database_url)
    with claimed(file, alone=True) if file else nullcontext():
        try:
            migrate(engine)
            with exclusive(engine, "hashing key") as connection:
                replace_key(connection, settings)
                record(connection, SERVICE, Action.KEY_RESET, {})
        except sa.exc.DBAPIError as error:
            raise ConfigError(f"Cannot use the database ({describe(error)}). Check POLICYSVC_DATABASE_URL.") from None
        finally:
            engine.dispose()


def _embedded(url: str, advice: str) -> Path:
    if file := sqlite_file(url):
        return file
    raise ConfigError(f"This command is for SQLite, and POLICYSVC_DATABASE_URL names no SQLite file. {advice}")


@contextmanager
def _whole_copy(source: Path, folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".policysvc-", dir=folder) as private:
        draft = Path(private, "draft")
        draft.touch(mode=0o600)
        try:
            copy_database(source, draft)
            with closing(sqlite3.connect(draft)) as connection:
                connection.execute("SELECT version_num FROM alembic_version, jobs, reports LIMIT 0")
                # SQLite reads what is missing of a last page as zeros, and checks no row's content.
                is_cut = source.stat().st_size % connection.execute("PRAGMA page_size").fetchone()[0]
                if is_cut or connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError("it is damaged or cut short")
        except sqlite3.Error as error:
            raise BadInput(f"Cannot copy {source} as a whole policysvc database ({error}). Nothing changed.") from None
        yield draft


@contextmanager
def _unused(file: Path) -> Iterator[None]:
    if not file.exists():
        file.touch(mode=0o600)
    with claimed(file, alone=True):
        if file.stat().st_size and is_open_elsewhere(file):
            raise ConfigError(f"{file} is open in another program. Stop that first.")
        yield


def _set_aside(file: Path) -> Path | None:
    """Keep the database and its logs under another name. A log left behind would be played over the restored file."""
    kept = Path(f"{file}.replaced-{time.time_ns() // 1_000_000}")
    if is_kept := file.stat().st_size > 0:
        os.link(file, kept)
    for suffix in _LOGS:
        with suppress(FileNotFoundError):
            Path(f"{file}{suffix}").rename(f"{kept}{suffix}")
    return kept if is_kept else None


def _put_in_place(draft: Path, target: Path) -> None:
    if target.exists():  # root may restore for the service's user
        os.chown(draft, target.stat().st_uid, target.stat().st_gid if os.getuid() == 0 else -1)
    draft.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
