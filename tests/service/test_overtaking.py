"""A judge may still be at work on a run that has had its verdict from another. It must then change nothing."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.access.team import Team, clash, status
from tests.service.drill.meeting import POLICY, asking
from tests.service.ledger.plans import plan, queue, storage
from tests.support.policy_listener import PolicyListener
from tests.support.service import PATIENCE_SECONDS, Service, wait_until

CONFIG = 'allowed_builtins = ["http.send"]\n\npolicy_set "asking" {\n  path = "asking"\n}\n'


class Delay(PolicyListener):
    """Holds the first judge of a plan that has `resource`, and lets the later ones by."""

    def __init__(self):
        super().__init__()
        self.reached, self.opened = threading.Event(), threading.Event()
        self.resource = asking(self.url)

    def hold(self, path):
        if not self.reached.is_set():
            self.reached.set()
            self.opened.wait(PATIENCE_SECONDS)


@pytest.fixture
def delay():
    with Delay() as server:
        yield server
        server.opened.set()


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def service(request, tfe, tmp_path_factory, clean_environment):
    folder = tmp_path_factory.mktemp("service")
    config = folder / "config/policysvc.hcl"
    config.with_name("asking").mkdir(parents=True)
    config.with_name("asking").joinpath("main.rego").write_text(POLICY)
    config.write_text(CONFIG)
    settings = {"config": config, "judges": 2, "lease_seconds": 4, "tfe_withholds_source": True}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
    with Service(folder, tfe, **settings) as running:
        yield running


@pytest.fixture
def team(tfe, service):
    return Team(tfe, service)


def take_over(team, run):
    os.kill(team.service.pid("worker"), signal.SIGKILL)
    assert run.ended.wait(PATIENCE_SECONDS), team.service.log


def discard_rival(team):
    ending = {"run_id": "1", "organization": team.name, "status": "discarded"}
    assert team.service.post("/v1/run-results", json=ending).ok


def let_first_judge_end(team, delay):
    judged = team.service.metric("policysvc_judge_seconds_count")
    delay.opened.set()
    wait_until(lambda: team.service.metric("policysvc_judge_seconds_count") > judged, "the first judge to end")


def test_dead_workers_judge_spends_no_approval(team, delay):
    change = clash("jobs", delay.resource)
    run = team.start(change)
    assert delay.reached.wait(PATIENCE_SECONDS)
    take_over(team, run)
    assert team.approve(run).status_code == 201
    let_first_judge_end(team, delay)
    assert [status(team.run(change)) for _ in range(2)] == ["passed", "failed"]


def test_dead_workers_judge_reserves_no_name(team, delay):
    wish = storage("wanted")
    run = team.start(plan(wish, delay.resource))
    assert delay.reached.wait(PATIENCE_SECONDS)
    assert team.check(plan(wish), workspace="rival", run="1").json()["status"] == "passed"
    take_over(team, run)
    assert status(run) == "failed"
    discard_rival(team)
    let_first_judge_end(team, delay)
    assert status(team.run(plan(wish), "third")) == "passed"


def checked_twice(team, delay, document, before_second=lambda: None, after_second=lambda: None):
    """The answers to two checks of one run, of which the first ends last."""
    with ThreadPoolExecutor() as threads:
        first = threads.submit(team.check, document, run="7")
        assert delay.reached.wait(PATIENCE_SECONDS)
        before_second()
        second = team.check(document, run="7")
        after_second()
        delay.opened.set()
        return first.result(), second


def test_pipelines_earlier_check_spends_no_approval(team, delay):
    change, approver = clash("jobs", delay.resource), team.token("approver")
    first, second = checked_twice(team, delay, change, after_second=lambda: team.approve("7", approver))
    assert second.json()["status"] == "failed"
    assert [each["state"] for each in team.listed("/v1/approvals", "approvals")] == ["open"]
    assert (first.status_code, first.json()["error"]["code"]) == (409, "overtaken")
    assert team.check(change, run="7").json()["status"] == "passed"


def test_pipelines_earlier_check_reserves_no_name(team, delay):
    wish = storage("wanted")
    first, second = checked_twice(
        team,
        delay,
        plan(wish, delay.resource),
        before_second=lambda: team.check(plan(wish), workspace="rival", run="1"),
        after_second=lambda: discard_rival(team),
    )
    assert second.json()["status"] == "failed"
    assert status(team.run(plan(wish), "third")) == "passed"
    assert first.status_code == 409


@pytest.mark.parametrize(("other_name", "verdict"), [("mail", "passed"), ("jobs", "failed")])
def test_two_checks_that_agree_both_get_their_verdict(team, delay, other_name, verdict):
    answers = checked_twice(team, delay, plan(queue("jobs"), queue(other_name, label="other"), delay.resource))
    assert [answer.json()["status"] for answer in answers] == [verdict] * 2
