"""Reloads behind `policysvc serve`. tests/policy/configuration/test_reloading.py has each kind of change."""

import os
import signal

import pytest

from tests.support.service import Service, wait_until
from tests.support.tfe import case_files

PLAN, _ = case_files("clean_credentials_from_variables")
CONFIG = 'policy_set "platform" {\n  path = "sets/platform"\n}\n'


def test_an_emptied_configuration_passes_nothing_even_after_a_judge_dies(tmp_path):
    policies, config = tmp_path / "sets" / "platform", tmp_path / "policysvc.hcl"
    policies.mkdir(parents=True)
    (policies / "main.rego").write_text('package main\n\ndeny contains "no" if input.format_version\n')
    for link in ("up", "again"):
        (policies / link).symlink_to("..")
    config.write_text("fail_on_unchecked = false\n")

    def check():
        return service.post("/v1/check", data=PLAN).json()

    with Service(tmp_path, config=config) as service:
        assert check()["status"] == "passed"
        config.write_text(CONFIG)
        wait_until(lambda: check()["status"] == "failed", "the reload")

        config.write_text("")
        wait_until(lambda: service.metric("policysvc_rulebook_stale"), "the refusal")
        assert check()["status"] == "failed"
        os.kill(judge := service.pid("judge-1"), signal.SIGKILL)
        wait_until(lambda: service.pid("judge-1") != judge, "a new judge")
        assert "is empty" in check()["error"]["message"]
        assert service.get("/readyz").status_code == 503

        config.write_text(CONFIG + 'rule "alias_unused" {\n  enforcement_level = "off"\n}\n')
        wait_until(lambda: check().get("status") == "failed", "the mended file")
        assert service.metric("policysvc_rulebook_stale") == 0
    [reload] = [event for event in service.events() if "rules_turned_off" in event]
    assert (reload["level"], reload["rules_turned_off"]) == ("warning", ["alias_unused"])


def test_the_service_does_not_start_on_an_empty_configuration(tmp_path):
    (tmp_path / "policysvc.hcl").write_text("")
    service = Service(tmp_path, config=tmp_path / "policysvc.hcl")
    with pytest.raises(AssertionError, match=r"policysvc\.hcl is empty"):
        service.start()
    assert service.process.poll() == 2
