"""How much a full ledger slows a run: the same 1,000-resource runs, against no names and against a million.

python -m benchmarks.ledger [--names N] [--postgres]
"""

import argparse
import itertools
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from io import BytesIO

import sqlalchemy as sa

from benchmarks.plans import grown_plan
from policysvc.model.limits import Limits
from policysvc.model.run import Run
from policysvc.pipeline import Checker
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.opa.client import Opa
from policysvc.service.access.reach import Reach
from policysvc.service.approvals.using import RunApprovals
from policysvc.service.database.engine import open_database
from policysvc.service.database.ledger_tables import names, workspaces
from policysvc.service.database.migrate import migrate
from policysvc.service.hashing import digest
from policysvc.service.ledger.checking import check_and_record
from policysvc.service.ledger.entries import Entry
from policysvc.service.ledger.operating import search
from policysvc.terraform.plan.read import read_plan
from tests.support.postgres import Postgres

ORGANIZATION = "acme"
SECRET = b"benchmark"
RESOURCES = 1000
NAMES_PER_WORKSPACE = 500
ROUNDS = 15
TARGET = 1.5


def fill(engine: sa.Engine, count: int) -> None:
    """All in the organization that is then judged."""
    with engine.begin() as connection:
        for start in range(0, count, NAMES_PER_WORKSPACE):
            added = workspaces.insert().values(organization=ORGANIZATION, tfe_id=f"ws-{start}", name=f"team-{start}")
            owner = {"workspace": connection.scalar(added.returning(workspaces.c.id))}
            numbers = range(start, min(count, start + NAMES_PER_WORKSPACE))
            connection.execute(names.insert(), [_held_queue(f"queue-{number}")._asdict() | owner for number in numbers])
        if engine.dialect.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")  # as autovacuum does while a real ledger grows


def _held_queue(name: str) -> Entry:
    kind = "aws_sqs_queue"
    place = ("111111111111", "us-east-1", "", "")
    return Entry(digest(ORGANIZATION, kind, name), f"{kind}.{name}", kind, name, *place, False, "held", "run-0", None)


def timed_run(engine: sa.Engine, checker: Checker, body: bytes, number: int) -> float:
    """From the plan's bytes to its reservations. Its names are new, so it ends the last run's and makes its own."""
    run = Run(ORGANIZATION, "app", f"run-{number}", stage="post_plan")
    body = body.replace(b"svc0", b"s%03d" % number)
    start = time.perf_counter()
    plan = read_plan(BytesIO(body), Limits())
    report = check_and_record(engine, checker, plan, None, run, SECRET, RunApprovals(engine, run, SECRET)).report
    seconds = time.perf_counter() - start
    assert report.passed and report.resource_count == RESOURCES
    return seconds


def measure(new_database: Callable[[], str], checker: Checker, count: int) -> float:
    empty, full = engines = [open_database(new_database()) for _ in range(2)]
    for engine in engines:
        migrate(engine)
    fill(full, count)
    body = json.dumps(grown_plan(RESOURCES)).encode()
    # In turns, so that whatever else the machine does falls on both. The first round warms up.
    rounds = [[timed_run(engine, checker, body, number) for engine in engines] for number in range(ROUNDS + 1)][1:]
    with_none, with_all = map(statistics.median, zip(*rounds, strict=True))
    reserved = len(search(empty, SECRET, Reach(empty), RESOURCES, workspace="app"))
    start = time.perf_counter()
    search(full, SECRET, Reach(full), 100, name="queue-4242")
    print(f"{full.dialect.name}: {RESOURCES:,} resources, {reserved:,} names reserved, median of {ROUNDS} runs")
    print(f"  no names: {with_none * 1000:.0f} ms; {count:,} names: {with_all * 1000:.0f} ms")
    print(f"  ratio {with_all / with_none:.2f} (target {TARGET}); one search: {time.perf_counter() - start:.2f} s")
    for engine in engines:
        engine.dispose()
    return with_all / with_none


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--names", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true", help="start a PostgreSQL server, instead of using SQLite")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        opa = Opa.from_environment(Limits())
        stack.callback(opa.close)
        rulebook = Rulebook.load()
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        files = (f"sqlite:///{folder}/{number}.db" for number in itertools.count())
        new_database = stack.enter_context(Postgres()).new_database if arguments.postgres else files.__next__
        ratio = measure(new_database, Checker(opa, lambda: rulebook), arguments.names)
    raise SystemExit(ratio > TARGET)


if __name__ == "__main__":
    main()
