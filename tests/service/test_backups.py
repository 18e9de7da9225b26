"""`policysvc backup` and `policysvc restore`"""

import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.policy.configuration.config import Scope
from policysvc.service.access.identity import API_TOKEN, Role
from policysvc.service.access.tokens import SignIns, Tokens, secret_digest
from policysvc.service.approvals.states import STATE
from policysvc.service.database.engine import open_database
from policysvc.service.database.migrate import migrate
from policysvc.service.database.tables import approvals
from policysvc.service.runs.intake import NewRun, Spillover, empty_spillover
from policysvc.service.runs.queue import Queue
from tests.support.service import Service, wait_until


def run(database, *arguments):
    url = database if isinstance(database, str) else f"sqlite:///{database}"
    return CliRunner().invoke(main, list(map(str, arguments)), env={"POLICYSVC_DATABASE_URL": url})


def execute(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement).fetchall()


def contents(file):
    with closing(sqlite3.connect(file)) as connection:
        return {line for line in connection.iterdump() if "sqlite_sequence" not in line}


def files(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


@pytest.fixture
def database(tmp_path):
    engine = open_database(f"sqlite:///{tmp_path / 'db'}")
    migrate(engine)
    engine.dispose()
    assert run(tmp_path / "db", "backup", tmp_path / "backup").exit_code == 0
    return tmp_path / "db"


def test_backup_under_load_restores_to_its_contents(tmp_path, tfe):
    database, backup, accepted, done = tmp_path / "policysvc.db", tmp_path / "backup", [], threading.Event()

    def load(service):
        while not done.is_set():
            accepted.append(tfe.send(service, tfe.new_run(b"{}")).status_code)

    with Service(tmp_path, tfe, drain_seconds=1) as service, ThreadPoolExecutor() as threads:
        threads.submit(load, service)
        try:
            wait_until(lambda: len(accepted) > 5, "runs")
            assert run(database, "backup", backup).exit_code == 0
            before = len(accepted)
            wait_until(lambda: len(accepted) > before + 3, "more runs")
        finally:
            done.set()
        assert "Stop the service" in run(database, "restore", backup).output
    assert [each.name for each in tmp_path.glob("policysvc.db*")] == ["policysvc.db"]
    assert execute(database, "SELECT count(*) FROM runs") == [(accepted.count(200),)]
    latest = contents(database)
    assert run(database, "restore", backup).exit_code == 0
    [added] = contents(database) ^ contents(backup)
    assert "database.restored" in added
    assert 0 < execute(database, "SELECT count(*) FROM runs")[0][0] < len(accepted)
    assert [contents(each) for each in tmp_path.glob("*.replaced-*")] == [latest]
    assert {each.stat().st_mode & 0o777 for each in (database, backup)} == {0o600}


def test_runs_in_the_second_file_join_the_database_at_a_stop(database):
    Spillover(str(database)).add([vars(NewRun("id", "org", "app", "run", None, "post_plan", b"encrypted"))])
    engine = open_database(f"sqlite:///{database}")
    empty_spillover(engine)
    assert Queue(engine, 1).backlog()[0] == 1
    assert not list(database.parent.glob("*-intake*"))


SPOILERS = {
    "empty": lambda file: file.write_bytes(b""),
    "text": lambda file: file.write_text("CREATE TABLE runs (id);" * 100),
    "half": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "last bytes": lambda file: file.write_bytes(file.read_bytes()[:-3]),
    "damaged": lambda file: file.write_bytes(file.read_bytes()[:-8192] + b"\xff" * 8192),
    "another program's": lambda file: execute(file, "DROP TABLE alembic_version"),
    "lacks a table": lambda file: execute(file, "DROP TABLE kept_runs"),
    "newer": lambda file: execute(file, "UPDATE alembic_version SET version_num = '9999'"),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_file_that_is_not_a_whole_database_of_ours_is_refused(database, spoiler):
    SPOILERS[spoiler](backup := database.with_name("backup"))
    before = files(database.parent)
    result = run(database, "restore", backup)
    assert (result.exit_code, "unexpectedly" in result.output) == (2, False)
    assert files(database.parent) == before


def test_database_that_another_program_has_open_is_not_replaced(database):
    with closing(sqlite3.connect(database)) as other:
        other.execute("SELECT * FROM runs")
        assert "another program" in run(database, "restore", database.with_name("backup")).output


@pytest.mark.parametrize("state", ["damaged", "gone", "crashed"])
def test_restore_needs_nothing_of_the_present_database(database, state):
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("CREATE TABLE later (id)")
        left = {name: content for name, content in files(database.parent).items() if not name.endswith("-shm")}
    for name, content in left.items():
        database.with_name(name).write_bytes(b"junk" * 999 if (name, state) == ("db", "damaged") else content)
    if state == "gone":
        database.unlink()
    assert run(database, "restore", database.with_name("backup")).exit_code == 0
    assert len(contents(database) ^ contents(database.with_name("backup"))) == 1


def test_backup_overwrites_nothing_and_invents_nothing(database):
    before = files(database.parent)
    assert "exists already" in run(database, "backup", database).output
    assert "no database" in run(database.with_name("typo"), "backup", database.with_name("new")).output
    assert files(database.parent) == before


def test_commands_say_what_to_use_for_postgresql(database):
    assert "pg_dump" in run("postgresql://127.0.0.1/db", "backup", database.with_name("new")).output
    assert "--revoke-only" in run("postgresql://127.0.0.1/db", "restore", database).output


def test_restore_ends_what_it_would_revive(engine, database_url, tmp_path):
    token = Tokens(engine).create(API_TOKEN, "ci", Role.ADMIN, Scope(), None)["token"]
    key = SignIns(engine).begin(API_TOKEN, {})
    now = time.time()
    row = {each.name: "x" for each in approvals.c if not each.nullable} | {"created_at": now, "expires_at": now + 600}
    with engine.begin() as connection:
        for id, spent_at in (("open", None), ("spent", now), ("spent long ago", 1)):
            spent = {"id": id, "spent_at": spent_at, "spent_by": spent_at and "run"}
            connection.execute(approvals.insert().values(row | spent))
    engine.dispose()
    if engine.dialect.name == "sqlite":
        run(database_url, "backup", tmp_path / "backup")
    result = run(database_url, "restore", tmp_path / "backup" if engine.dialect.name == "sqlite" else "--revoke-only")
    assert "Revoked 1 token, ended 1 sign-in and withdrew 2 approvals" in result.output
    assert "publish them again" in result.output
    assert (Tokens(engine).identify(secret_digest(token)), SignIns(engine).find(key)) == (None, None)
    with engine.connect() as connection:
        assert list(connection.scalars(sa.select(STATE).order_by(approvals.c.id))) == ["withdrawn"] * 2 + ["spent"]
