"""`simulate` reads the configuration that `check` would, and speaks of the user's own plan file."""

import json
from pathlib import Path

import pytest

from tests.cli.test_check import policysvc
from tests.cli.test_local_config import ONLY_IN, SAID
from tests.service.ledger.plans import plan, queue
from tests.support.service import free_port


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plan.json").write_text(json.dumps(plan(queue("jobs"), region="us-east-1")))
    Path("policysvc.hcl").write_text(ONLY_IN % "eu-west-1")


def test_the_configuration_of_the_current_folder_is_read():
    code, output, errors = policysvc("simulate", "plan.json")
    assert (code, "allowed_regions" in output, errors) == (1, True, SAID)


def test_a_named_configuration_is_read_in_its_place():
    Path("other.hcl").write_text(ONLY_IN % "us-east-1")
    code, _, errors = policysvc("simulate", "plan.json", "--config", "other.hcl")
    assert (code, errors) == (0, "")


def test_a_running_service_takes_no_configuration():
    command = ["simulate", "plan.json", "--url", f"http://127.0.0.1:{free_port()}"]
    code, _, errors = policysvc(*command, "--config", "policysvc.hcl")
    assert (code, "--config does not go with --url" in errors) == (2, True)
    code, _, errors = policysvc(*command, POLICYSVC_CONFIG="on-the-server.hcl", POLICYSVC_HMAC_KEY="")
    assert (code, errors.startswith("error: POLICYSVC_HMAC_KEY is not set")) == (2, True)


def test_an_empty_url_does_not_pass_by_the_built_in_rules():
    code, output, errors = policysvc(
        "simulate", "plan.json", "--url=", "--listen=127.0.0.1:0", POLICYSVC_HMAC_KEY="demo"
    )
    assert (code, output, "--url" in errors) == (2, "", True)


def test_a_file_that_is_no_plan_is_not_blamed_on_a_proxy():
    Path("main.tf").write_text('resource "aws_sqs_queue" "jobs" {}')
    code, output, _ = policysvc("simulate", "main.tf")
    assert (code, "terraform show -json" in output, "proxy" in output) == (2, True, False)
