"""A sidecar that restarts, and that several processes share."""

import json
import os
import subprocess
import sys
import time

import pytest
import requests

from policysvc.policy.opa.api import Api
from policysvc.policy.opa.bundle import ANSWER, Bundle, module_id
from policysvc.policy.opa.client import LEASE_SECONDS
from tests.policy.sets.support import change, load, messages, plan_of, subject_of
from tests.support.paths import ROOT
from tests.support.sidecar import RealSidecar

POLICY = """
package main
deny contains "banned" if input.resource_changes[_].change.after.bucket in data.banned
"""
DENIED = plan_of(change("aws_s3_bucket.a", {"bucket": "public"}))


@pytest.fixture
def sidecar():
    with RealSidecar() as running:
        yield running


@pytest.fixture
def revision(tmp_path):
    return lambda number=0: load(tmp_path, {"p.rego": POLICY, "d.json": {"banned": ["public", f"x{number}"]}})


def denies(policies, opa):
    return messages(policies.judge(opa, subject_of(DENIED))) == [("main.deny", "banned")]


def namespace(policies):
    return policies.bundles[0].namespace


@pytest.mark.parametrize("requests_before", range(1, 7))
def test_a_restart_at_any_step_of_loading_passes_nothing(sidecar, revision, monkeypatch, requests_before):
    exchange, sent = Api._send, []

    def restarting(self, *request):
        if len(sent) == requests_before:
            sidecar.restart()
        sent.append(request)
        return exchange(self, *request)

    monkeypatch.setattr(Api, "_send", restarting)
    policies, opa = revision(), sidecar.client()
    assert denies(policies, opa)
    assert len(sent) > requests_before
    assert denies(policies, opa)


@pytest.mark.parametrize("half", ["data", "module"])
def test_half_a_set_is_made_whole(sidecar, revision, half):
    policies, opa = revision(), sidecar.client()
    policies.load(opa)
    paths = {"data": f"data/policysvc/{namespace(policies)}", "module": f"policies/{module_id(namespace(policies))}"}
    requests.delete(f"{sidecar.url}/v1/{paths[half]}").raise_for_status()
    assert denies(policies, opa)


def test_an_answer_that_one_process_has_not_asked_for_yet_holds_up_no_other(sidecar, revision):
    echo, text = Bundle.of("echo", f"{ANSWER} := input", {}), "x" * 20_000_000
    busy = sidecar.client()
    busy.evaluate(echo, "")
    answer = busy.begin(echo, text)
    time.sleep(1)  # for OPA to begin its answer
    assert denies(revision(), sidecar.client())
    assert answer() == text


def test_old_revisions_are_unloaded(sidecar, revision):
    opa = sidecar.client()
    for number in range(3):
        policies = revision(number)
        policies.load(opa)
        opa.keep_only(policies.bundles)
        assert sidecar.namespaces() == {namespace(policies)}


def test_a_revision_stays_until_its_last_user_moves_on(sidecar, revision):
    old, new, quick, slow = revision(1), revision(2), sidecar.client(), sidecar.client()
    for opa in (quick, slow):
        old.load(opa)
    new.load(quick)
    quick.keep_only(new.bundles)
    assert sidecar.namespaces() == {namespace(old), namespace(new)}
    slow.keep_only(new.bundles)
    assert sidecar.namespaces() == {namespace(new)}


def test_what_a_killed_process_left_goes_once_its_lease_ends(sidecar, revision):
    old, new, idle = revision(1), revision(2), sidecar.client()
    old.load(idle)
    new.load(sidecar.client(clock=lambda: time.time() + LEASE_SECONDS + 1))
    assert sidecar.namespaces() == {namespace(new)}
    assert denies(old, idle)


def test_a_command_leaves_its_set_only_until_the_next_edit(sidecar, revision):
    for number in range(2):
        policies, opa = revision(number), sidecar.client()
        policies.load(opa)
        opa.close()
        assert sidecar.namespaces() == {namespace(policies)}


def test_other_programs_policies_are_left_alone(sidecar, revision):
    requests.put(f"{sidecar.url}/v1/policies/theirs/x.rego", data="package theirs\nanswer := 42").raise_for_status()
    opa = sidecar.client()
    revision().load(opa)
    opa.keep_only([])
    assert requests.get(f"{sidecar.url}/v1/data/theirs/answer").json() == {"result": 42}


def test_the_built_in_rules_need_no_opa_program_beside_a_sidecar(sidecar, tmp_path):
    def findings(**environment):
        plan = ROOT / "examples/lambda-in-13-regions/plan.json"
        command = [sys.executable, "-c", "from policysvc.cli import main; main()", "check", plan, "--format=json"]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (1, "")
        return json.loads(done.stdout)["findings"]

    assert findings(POLICYSVC_OPA_URL=sidecar.url, PATH="", XDG_CACHE_HOME=str(tmp_path)) == findings()
    assert [folder.name for folder in (tmp_path / "policysvc").iterdir()] == ["sets"]
