"""A database that answers queries and stores nothing makes the service unready, until it stores again."""

import resource
from concurrent.futures import ThreadPoolExecutor

import psutil
import psycopg
import pytest
import sqlalchemy as sa

from policysvc.service.database import write_probe
from policysvc.service.database.engine import UNAVAILABLE, exclusive, open_database
from policysvc.service.database.migrate import migrate
from policysvc.service.database.tables import jobs, runs
from policysvc.service.database.write_probe import WriteProbe
from tests.support.postgres import Postgres
from tests.support.service import Service, wait_until
from tests.support.tfe import case_files

PLAN, _ = case_files("clean_credentials_from_variables")


def assert_down(service, tfe):
    for response in (tfe.send(service, tfe.new_run(PLAN)), service.get("/readyz")):
        assert (response.status_code, response.json()["error"]["code"]) == (503, "database_unavailable")
    assert service.metric("policysvc_database_up") == 0
    assert service.get("/healthz").ok
    assert service.get("/v1/runs").ok


def assert_heals(service, tfe):
    wait_until(service.is_ready, "the service to heal", 20)
    assert service.metric("policysvc_database_up") == 1
    assert tfe.run(service, PLAN).result["attributes"]["status"] == "passed"
    assert service.metric("policysvc_process_restarts_total") == 0


@pytest.fixture
def sqlite(tmp_path):
    engine = open_database(f"sqlite:///{tmp_path / 'db'}")
    migrate(engine)
    yield engine
    engine.dispose()


def test_sqlite_whose_files_cannot_grow(tmp_path, tfe):
    with Service(tmp_path, tfe) as service:
        [http] = psutil.Process(service.pid("http")).children()
        usual = http.rlimit(resource.RLIMIT_FSIZE)
        http.rlimit(resource.RLIMIT_FSIZE, ((tmp_path / "policysvc.db-wal").stat().st_size, usual[1]))
        assert_down(service, tfe)
        http.rlimit(resource.RLIMIT_FSIZE, usual)
        assert_heals(service, tfe)


def test_postgres_that_is_read_only_and_then_a_standby(tmp_path, tfe):
    with Postgres() as postgres, Service(tmp_path, tfe, database_url=(url := postgres.new_database())) as service:

        def run(statement):
            with psycopg.connect(url, autocommit=True, options="-c default_transaction_read_only=off") as connection:
                connection.execute(statement)

        # Each session keeps the setting that it began with, so the service must give up those that it has.
        name = url.rpartition("/")[2]
        run(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        postgres.stop()
        postgres.start()
        assert_down(service, tfe)
        run(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        assert_heals(service, tfe)

        postgres.stop()
        (postgres.folder / "data" / "standby.signal").touch()
        postgres.start()
        assert_down(service, tfe)
        run("SELECT pg_promote()")
        assert_heals(service, tfe)


@pytest.mark.parametrize("pragma", ["query_only = ON", "max_page_count = 1"])
def test_sqlite_that_is_read_only_or_full(sqlite, pragma):
    with sqlite.connect() as connection:
        connection.exec_driver_sql("VACUUM")  # migrations leave free pages
        connection.exec_driver_sql(f"PRAGMA {pragma}")
    with pytest.raises(UNAVAILABLE, match=r"readonly|full"):
        WriteProbe(sqlite).require_writable()


def test_a_read_only_sqlite_connection_is_not_used_again(sqlite):
    with sqlite.connect() as connection:
        connection.exec_driver_sql("PRAGMA query_only = ON")
    with pytest.raises(UNAVAILABLE), sqlite.begin() as connection:
        connection.execute(runs.delete())
    with sqlite.begin() as connection:
        assert connection.execute(runs.delete()).rowcount == 0


def test_many_probes_share_one_write_that_leaves_nothing(engine, monkeypatch):
    monkeypatch.setattr(write_probe, "FRESH_SECONDS", 600)
    commits, probe = [], WriteProbe(engine)
    sa.event.listen(engine, "commit", commits.append)
    with ThreadPoolExecutor(8) as callers:
        list(callers.map(lambda _: probe.require_writable(), range(100)))
    assert len(commits) == 1
    with engine.connect() as connection:
        assert [connection.execute(sa.select(table)).all() for table in (runs, jobs)] == [[], []]


def test_a_write_that_hangs_is_not_waited_for(sqlite, monkeypatch):
    monkeypatch.setattr(write_probe, "WAIT_SECONDS", 0.1)
    with exclusive(sqlite, "test"), pytest.raises(UNAVAILABLE, match="has not finished"):
        WriteProbe(sqlite).require_writable()
