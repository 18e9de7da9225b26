import json
from pathlib import Path

import hcl2
import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.tools import diagnosis

ORPHAN = Path(__file__).parent / "orphan"
APPLY = (ORPHAN / "apply.log").read_text()
IMPORT = (ORPHAN / "import.tf").read_text().strip()
# As older providers print it: no progress lines and no address.
OLDER = APPLY[APPLY.index("Error:") : APPLY.index("  with ")].replace("updating", "Creating/Updating")


def run(log, *arguments):
    return CliRunner().invoke(main, ["diagnose", "-", *map(str, arguments)], input=log)


def only_failure(log, *arguments):
    [failure] = json.loads(run(log, "--format", "json", *arguments).output)["failures"]
    return failure


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_prints_the_import_block_that_fixed_the_real_apply(encoding):
    result = run(APPLY.encode(encoding))
    assert result.exit_code == 0
    assert result.output.startswith("LOST RESPONSE  azurerm_lb_rule.example (line 13)\n")
    assert IMPORT in result.output


@pytest.mark.parametrize("plan", ["plan_before.json", "plan_after.json"])
def test_the_plan_supplies_the_address(plan):
    assert only_failure(OLDER)["address"] is None
    assert only_failure(OLDER, "--plan", ORPHAN / plan)["import_block"] == IMPORT


@pytest.mark.parametrize("plan", ["plan_before.json", "plan_after.json"])
def test_the_plan_supplies_the_childs_name(plan):
    log = APPLY.replace('\nLoad Balancing Rule Name: "example"', "")
    assert "cannot be derived" in run(log).output
    assert only_failure(log, "--plan", ORPHAN / plan)["import_block"] == IMPORT


def test_another_plan_supplies_nothing():
    log = APPLY.replace('\nLoad Balancing Rule Name: "example"', "").replace("lb-web", "lb-api")
    failure = only_failure(log, "--plan", ORPHAN / "plan_after.json")
    assert failure["import_id"] is None
    assert "different objects" in failure["why_no_id"]
    assert only_failure(OLDER.replace("lb-web", "lb-api"), "--plan", ORPHAN / "plan_after.json")["address"] is None


def test_a_sensitive_name_is_withheld(tmp_path):
    plan = json.loads((ORPHAN / "plan_after.json").read_text())
    for entry in plan["resource_changes"]:
        entry["change"]["after_sensitive"] = {"name": True}
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    failure = only_failure(APPLY, "--plan", tmp_path / "plan.json")
    assert (failure["import_id"], failure["why_no_id"]) == (None, "the plan marks the name as sensitive")


def test_names_the_peer_and_the_time():
    trace = "2026-03-01T10:00:01.250Z [TRACE] read tcp 10.0.0.4:50312->10.9.8.7:8080: read: connection reset by peer\n"
    assert "2026-03-01T10:00:01.250Z  peer 10.9.8.7:8080 (not port 443" in run(trace + APPLY).output


@pytest.mark.parametrize("output_format", ["text", "json"])
def test_the_log_is_never_quoted(output_format):
    log = APPLY.replace("?api-version", "?sig=CANARY&api-version") + "Error: password CANARY refused\n  with a_b.c,\n"
    output = run(log, "--format", output_format).output
    assert "a_b.c" in output
    assert "CANARY" not in output


def test_an_id_stays_text_in_hcl_and_on_the_terminal():
    log = (
        "aws_iam_role.x: Creating...\nError: creating IAM Role (a${b}\\\a): EntityAlreadyExists\n with aws_iam_role.x,"
    )
    block = only_failure(log)["import_block"]
    assert block.splitlines()[2] == r'  id = "a$${b}\\\u0007"'
    assert list(hcl2.loads(block + "\n")) == ["import"]
    assert "\a" not in run(log).output


def test_a_clean_apply_says_so():
    result = run("Apply complete! Resources: 0 added, 0 changed, 0 destroyed.\n")
    assert (result.exit_code, result.output[:21]) == (0, "No create in this log")


@pytest.mark.parametrize(
    ("log", "cause"),
    [(b"", "empty"), (b"\x1f\x8b\x08\x00\xff", "not an apply log"), (b'{"format_version":"1.2"}', "goes after --plan")],
)
def test_other_input_is_refused_with_its_cause(log, cause):
    result = run(log)
    assert result.exit_code == 2
    assert cause in result.output


def test_an_oversized_log_is_refused(monkeypatch):
    monkeypatch.setattr(diagnosis, "MAX_LOG_MIB", 1)
    result = run(APPLY * 1000)
    assert result.exit_code == 2
    assert "larger than 1 MiB" in result.output
