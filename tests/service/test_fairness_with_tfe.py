"""A small run gets its verdict while TFE's API keeps others waiting. Nothing is let go until it has."""

import json
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from policysvc.model.limits import MIB
from tests.service.ledger.orphan import AFTER, BEFORE, log_text
from tests.service.ledger.plans import plan, queue, state_with
from tests.service.registry.site_files import MODULE, NAME, site
from tests.support.registry import Registry
from tests.support.service import Service, wait_until
from tests.support.tfe import Tfe, case_files, outcomes
from tests.support.tfe_api import TFE_TOKEN, StateVersion, serves
from tests.support.tfe_facts_api import describe_run

PLAN, SOURCE = case_files("clean_credentials_from_variables")
OTHERS = 16
# A run of this organization cannot be judged without its workspace's tags.
CONFIG = """
rule "name_collision" {
  enforcement_level = "hard-mandatory"
  organizations     = ["tagged"]
  tags              = ["prod"]
}
"""
# As `policysvc`, but it waits for TFE for longer than a busy machine needs for one run.
PATIENT = """
import sys
from policysvc.cli import main
from policysvc.service.ledger import orphans
from policysvc.service.modules import downloads, registry
from policysvc.service.runs import judging
downloads.SILENCE_SECONDS = downloads.CHECK_SECONDS = registry._CALL_SECONDS = 600
orphans._WAIT_SECONDS = judging._LOG_TURN_SECONDS = 600
main(sys.argv[sys.argv.index("serve"):])
"""


@pytest.fixture(scope="module")
def tfe():
    with Tfe() as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def service(tmp_path_factory, tfe):
    folder = tmp_path_factory.mktemp("fairness")
    (config := folder / "policysvc.hcl").write_text(CONFIG)
    settings = {"judges": 2, "config": config, "tfe_url": tfe.origins[0], "tfe_token": TFE_TOKEN}
    with Service(folder, tfe, launcher=[sys.executable, "-c", PATIENT], **settings) as running:
        yield running
        assert "A process died" not in running.log


@serves("GET", "/api/v2/applies/apply-broken")
def _apply(api, request):
    return {"data": {"attributes": {"status": "errored", "log-read-url": f"{api.storage_origin}/logs/broken"}}}


@serves("GET", "/logs/broken", public=True)
def _log(api, request):
    return 200, log_text("apply.log").encode()


class Stall:
    """Holds the calls to some paths of TFE's API."""

    def __init__(self, api):
        self.held, self.ended = [], threading.Event()
        self._api = api

    def add(self, path_end):
        self._api.faults[path_end] = [self._hold] * 999

    def _hold(self):
        self.held.append(threading.current_thread())
        self.ended.wait()


@pytest.fixture
def stall(tfe):
    yield (stall := Stall(tfe.api))
    stall.ended.set()
    tfe.api.faults.clear()


def new_workspace(tfe, organization=None, **fields):
    """By default in an organization of its own, so that no spare judge steps in."""
    name = uuid.uuid4().hex
    return tfe.api.add_workspace(organization or name, name, **fields)


def status(run):
    assert run.ended.wait(90)
    return run.result["attributes"]["status"]


def assert_small_run_overtakes(tfe, service, stall, others, workspace):
    assert status(tfe.run(service, PLAN, SOURCE, is_speculative=True, **workspace.run_fields)) == "passed"
    assert not any(run.ended.is_set() for run in others)
    stall.ended.set()


def test_during_a_large_sync(tfe, service, stall):
    states = (state_with(*(f"w{number}n{each}" for each in range(100))) for number in range(30))
    workspaces = [new_workspace(tfe, "large", state=StateVersion(state)) for state in states]
    stall.add(f"{workspaces[0].id}/current-state-version")
    path = f"/v1/syncs/{service.post('/v1/syncs', json={'organization': 'large'}).json()['id']}"
    wait_until(lambda: service.get(path).json()["done"], "the first state to be read")
    assert status(tfe.run(service, PLAN, SOURCE, **new_workspace(tfe, "large").run_fields)) == "passed"
    assert service.get(path).json()["status"] == "running"
    stall.ended.set()
    wait_until(lambda: service.get(path).json()["status"] == "finished", "the sync to end")
    assert service.get(path).json()["downloaded"] == len(workspaces)


def test_behind_stalled_run_facts(tfe, service, stall):
    workspace, clash = new_workspace(tfe, "tagged"), plan(queue("jobs", label="a"), queue("jobs", label="b"))
    stall.add(f"/workspaces/{workspace.id}")
    others = [tfe.start(service, json.dumps(clash).encode(), **workspace.run_fields) for _ in range(OTHERS)]
    wait_until(lambda: len(stall.held) >= 2 * OTHERS, "each run to ask again, now that its tags are needed")
    assert_small_run_overtakes(tfe, service, stall, others, new_workspace(tfe, "tagged"))
    assert all(status(run) == "failed" and "name_collision" in str(outcomes(run)) for run in others)


def test_behind_stalled_apply_logs(tfe, service, stall):
    before, after = (json.dumps(each).encode() for each in (BEFORE, AFTER))
    workspaces = [new_workspace(tfe) for _ in range(OTHERS)]
    applying = [tfe.start(service, before, stage="pre_apply", **each.run_fields) for each in workspaces]
    for run in applying:
        assert status(run) == "passed"
        describe_run(tfe.api, run.payload["run_id"])
    apply = {"apply": {"data": {"id": "apply-broken"}}}
    tfe.api.run_links = {run.payload["run_id"]: apply for run in applying}
    stall.add("/logs/broken")
    others = [tfe.start(service, after, **each.run_fields) for each in workspaces]
    wait_until(lambda: len(stall.held) >= 2, "two runs to ask for a log")
    assert_small_run_overtakes(tfe, service, stall, others, workspaces[0])
    # Without the log it would be "may already exist".
    assert all(status(run) == "passed" and "probably exists already" in str(outcomes(run)) for run in others)


def test_behind_a_stalled_registry(tfe, service, stall):
    Registry(tfe).publish(NAME, "1.2.0", {"main.tf": MODULE})
    stall.add("/versions")
    workspaces = [new_workspace(tfe) for _ in range(OTHERS)]
    others = [tfe.start(service, *site(), is_speculative=True, **each.run_fields) for each in workspaces]
    with ThreadPoolExecutor() as client:
        check = client.submit(service.post, "/v1/check", files=dict(zip(("plan", "source"), site(), strict=True)))
        wait_until(lambda: len(stall.held) >= 2, "two runs to ask the registry")
        assert_small_run_overtakes(tfe, service, stall, others, workspaces[0])
    # Only the module's source shows the fault.
    assert [finding["rule"] for finding in check.result().json()["findings"]] == ["cross_region_reference"]
    assert all(status(run) == "failed" and "cross_region_reference" in str(outcomes(run)) for run in others)


@pytest.mark.parametrize("padding", [" " * 5 * MIB, Random(0).randbytes(6 * MIB).hex()], ids=["sparse", "dense"])
@pytest.mark.parametrize("entry", ["check", "run task"])
def test_large_plan_behind_large_plans_that_wait_on_a_registry(tfe, service, stall, entry, padding):
    def judged(organization, plan_json, source):
        large, workspace = json.dumps(json.loads(plan_json) | {"padding": padding}), new_workspace(tfe, organization)
        if entry == "run task":
            run = tfe.run(service, large.encode(), source, is_speculative=True, **workspace.run_fields)
            return status(run), str(outcomes(run))
        reply = service.post(f"/v1/check?organization={organization}", files={"plan": large, "source": source})
        assert reply.status_code == 200, reply.text
        return reply.json()["status"], reply.text

    Registry(tfe).publish(NAME, "1.2.0", {"main.tf": MODULE})
    stall.add("/versions")
    with ThreadPoolExecutor() as clients:
        waiting = [clients.submit(judged, "waiting", *site(name, version="~> 1.2")) for name in ("faulty", "correct")]
        try:
            wait_until(lambda: len(stall.held) >= 2, "both to ask the registry")
            assert judged("other", PLAN, SOURCE)[0] == "passed"
            assert not any(each.done() for each in waiting)
        finally:
            stall.ended.set()
    faulty, correct = (each.result() for each in waiting)
    assert (faulty[0], correct[0], "cross_region_reference" in faulty[1]) == ("failed", "passed", True)
