"""The queue and the history, on both databases."""

import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import policysvc.service.database.ledger_tables  # noqa: F401 (adds its tables to the metadata)
from policysvc.model.errors import ConfigError
from policysvc.service.access.reach import Reach
from policysvc.service.database.engine import Now, exclusive, open_database
from policysvc.service.database.migrate import migrate
from policysvc.service.database.tables import jobs, metadata, reports, runs
from policysvc.service.runs.history import History
from policysvc.service.runs.intake import Intake, NewRun, Spillover
from policysvc.service.runs.queue import Queue, Verdict, decrypt, encrypt
from tests.support.service import wait_until

FAILED = Verdict("failed", "first", report="{}", overview="{}", rules=("name_collision",))
EXPIRED_AT_ONCE = -1


def new_run(id):
    return NewRun(id, "org", "workspace", f"run-{id}", None, "post_plan", b"encrypted")


def enqueue(engine, *ids, capacity=1000):
    intake = Intake(engine, capacity)
    with ThreadPoolExecutor(16) as clients:
        return list(clients.map(intake.add, map(new_run, ids)))


def test_migrations_give_the_declared_tables(engine):
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_replicas_may_migrate_at_once(database_url):
    script = (
        "import sys; from policysvc.service.database import engine as database, migrate; print(flush=True); input();"
        "migrate.migrate(database.open_database(sys.argv[1]))"
    )
    command = [sys.executable, "-c", script, database_url]
    replicas = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) for _ in range(3)]
    for replica in replicas:
        replica.stdout.readline()
    for replica in replicas:
        replica.stdin.write(b"\n")
    assert [replica.wait(60) for replica in replicas] == [0, 0, 0]


def test_a_new_sqlite_file_opens_while_another_process_is_setting_it_up(tmp_path):
    file = tmp_path / "policysvc.db"
    with closing(sqlite3.connect(file, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.3, other.rollback).start()
        with open_database(f"sqlite:///{file}").connect() as connection:
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_schema_of_a_newer_release_is_refused(engine):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ConfigError, match="newer policysvc"):
        migrate(engine)


def test_each_job_is_leased_once(engine):
    ids = [f"{number:03}" for number in range(60)]
    assert all(enqueue(engine, *ids, *ids))
    queue = Queue(engine, 600)
    with ThreadPoolExecutor(6) as workers:
        batches = list(workers.map(queue.lease, [3] * 40))
    assert max(map(len, batches)) == 3
    assert sorted(job.id for batch in batches for job in batch) == ids


def test_full_queue_refuses_new_runs_only(engine):
    assert enqueue(engine, "a", "b", "c", capacity=2).count(True) == 2
    assert enqueue(engine, "a", "b", "c", capacity=2).count(True) == 2


def test_runs_are_accepted_while_sqlite_is_locked_and_outlive_the_process(tmp_path):
    engine = open_database(url := f"sqlite:///{tmp_path / 'db'}")
    migrate(engine)
    script = (
        "import os, sys; from tests.service.test_storage import *;"
        "intake = Intake(open_database(sys.argv[1]), 2);"
        "print([intake.add(new_run(id)) for id in 'abca'], flush=True); os._exit(0)"
    )
    with exclusive(engine, "a large run") as connection:
        answers = subprocess.check_output([sys.executable, "-c", script, url], text=True, cwd=Path(__file__).parents[2])
        unlocked_at = connection.scalar(sa.select(Now()))
    assert answers.strip() == "[True, True, False, True]"
    queue = Queue(engine, 600)
    assert queue.backlog()[0] == 0
    Intake(engine, 2)
    wait_until(lambda: not Spillover(str(tmp_path / "db")).ids(), "the runs to be moved")
    assert sorted((job.id, job.encrypted_request) for job in queue.lease(9)) == [
        ("a", b"encrypted"),
        ("b", b"encrypted"),
    ]
    with engine.connect() as connection:
        assert connection.scalar(sa.select(sa.func.max(jobs.c.created_at))) < unlocked_at  # tokens age from the 200


def test_worker_that_lost_its_lease_changes_nothing(engine):
    enqueue(engine, "a")
    queue = Queue(engine, 600)
    [stale] = Queue(engine, EXPIRED_AT_ONCE).lease(1)
    [current] = queue.lease(1)
    assert (current.attempt, current.takeovers) == (2, 1)
    assert queue.store_verdict(stale, FAILED) is None
    queue.put_back([stale])
    queue.finish(stale, "delivered")
    assert queue.lease(1) == []
    assert queue.backlog()[0] == 1


def test_first_verdict_stands(engine):
    enqueue(engine, "a")
    queue = Queue(engine, EXPIRED_AT_ONCE)
    [job] = queue.lease(1)
    assert queue.store_verdict(job, FAILED) == queue.store_verdict(job, Verdict("passed", "second")) == "first"
    assert [job.callback for job in queue.lease(1)] == ["first"]
    assert History(engine, 1).run(job.report_key)["status"] == "failed"


def test_renewed_lease_holds_and_released_one_is_no_takeover(engine):
    enqueue(engine, "a")
    queue = Queue(engine, 600)
    leased = Queue(engine, EXPIRED_AT_ONCE).lease(1)
    queue.renew(leased)
    assert queue.lease(1) == []
    queue.put_back(leased)
    assert [job.takeovers for job in queue.lease(1)] == [0]


def test_expired_runs_are_hidden_and_purged(engine):
    enqueue(engine, "old", "new")
    queue, history = Queue(engine, 600), History(engine, keep_days=1)
    for job in queue.lease(2):
        queue.store_verdict(job, FAILED)
    with engine.begin() as connection:
        connection.execute(runs.update().where(runs.c.id == "old").values(created_at=runs.c.created_at - 86_401))
    assert [run["id"] for run in history.recent({}, None, 10, Reach(engine))] == ["new"]
    assert history.purge() == 1
    with engine.connect() as connection:
        assert [connection.scalars(sa.select(table.c.id)).all() for table in (runs, reports, jobs)] == [["new"]] * 3


def test_pages_hold_each_run_once(engine):
    enqueue(engine, *"abcdefg")
    history, seen = History(engine, 1), []
    while page := history.recent({}, seen[-1] if seen else None, 3, Reach(engine)):
        seen += [run["id"] for run in page]
    assert sorted(seen) == list("abcdefg")


def test_encrypted_request_opens_only_with_its_key():
    encrypted = encrypt(b"token", "old")
    assert (decrypt(encrypted, ["new", "old"]), decrypt(encrypted, ["new"])) == (b"token", None)
