"""A ledger that the second release left behind opens whole, and still blocks."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from policysvc.pipeline import Checker
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.service.access.reach import Reach
from policysvc.service.database.engine import open_database
from policysvc.service.database.migrate import migrate
from policysvc.service.ledger.operating import search
from tests.service.ledger.runs import Organization
from tests.support.cases import plan_document

RELEASE = Path(__file__).with_name("second_release")
RECORDED = json.loads((RELEASE / "ledger.json").read_text())


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    file = tmp_path_factory.mktemp("ledger") / "db"
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript((RELEASE / "ledger.sql").read_text())
    engine = open_database(f"sqlite:///{file}")
    migrate(engine)
    yield engine
    engine.dispose()


@pytest.fixture(scope="module")
def checker(opa):
    rulebook = Rulebook.load()
    return Checker(opa, lambda: rulebook)


@pytest.mark.parametrize("case", RECORDED)
def test_what_was_taken_is_still_taken(engine, checker, case):
    organization = Organization(engine, checker)
    organization.name = case
    report = organization.plan("other", plan_document(case), is_speculative=True)
    taken = {
        address for each in report.findings if each.rule == "name_taken" and each.blocks for address in each.addresses
    }
    assert len(organization.entries()) == RECORDED[case]["entries"]
    assert taken >= set(RECORDED[case]["taken"])


def test_a_worldwide_name_is_listed_as_it_was(engine):
    found = search(engine, b"secret", Reach(engine), 10, type="aws_s3_bucket")
    assert {(each["account"], *each["unique_across"]) for each in found} == {(None, "account", "region")}
