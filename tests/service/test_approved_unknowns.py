"""An approval covers an unknown value only while all that it reads stays the same. Terraform makes the plans."""

import json
import os
import subprocess
from functools import cache

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.model.limits import Limits
from policysvc.model.report import Finding, Level
from policysvc.model.run import Run
from policysvc.policy.subject import Subject
from policysvc.service.approvals.changes import PlannedChanges
from policysvc.service.tfe.simulation import pack
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.tree import Source
from tests.policy.sets.support import write
from tests.service.access.team import Team, message, status
from tests.support.programs import program
from tests.support.service import Service

POLICY = "terraform_data.policy"
FILES = {
    "main.tf": """
variable "principal" { default = "role/reader" }
variable "build" { default = "build-1" }
locals {
  verb    = "GetObject"
  actions = ["s3:${local.verb}"]
  unread  = "unread-1"
  statement = {
    Action = local.actions # what it may do
    Resource = terraform_data.bucket.id
  }
}
resource "terraform_data" "bucket" { input = "logs" }
resource "terraform_data" "unrelated" { input = [var.build, local.unread] }
resource "terraform_data" "document" { input = "${terraform_data.bucket.id}/${local.prefix}" }
locals { prefix = "public" }
resource "terraform_data" "known" { triggers_replace = "known-1" }
module "grant" {
  source   = "./grant"
  for_each = { a = "${terraform_data.bucket.id}:list" }
  verb     = each.value
}
resource "terraform_data" "policy" {
  input = jsonencode({
    Principal = var.principal
    Statement = [local.statement, terraform_data.document.output, terraform_data.known.triggers_replace]
    Grants    = [for grant in module.grant : grant.text]
    Template  = templatefile("condition.tftpl", { bucket = terraform_data.bucket.id })
    Effect    = "Allow"
  })
}
""",
    "condition.tftpl": "${bucket} from 10.0.0.0/8",
    "grant/main.tf": """
variable "verb" {}
variable "scope" { default = "own" }
locals { limit = "once" }
output "text" { value = "${var.verb} ${var.scope} ${local.limit}" }
""",
}
REVIEW = """package main
deny contains sprintf("%s needs a review", [change.address]) if {
  some change in input.resource_changes
  change.name == "policy"
}
"""


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    @cache
    def planned(old="", new=""):
        """The folder and its plan, after one replacement."""
        assert any(old in text for text in FILES.values())
        folder = write(tmp_path_factory.mktemp("root"), {name: text.replace(old, new) for name, text in FILES.items()})
        for command in (["get"], ["plan", "-out=tfplan"], ["show", "-json", "tfplan"]):
            environment = os.environ | {"CHECKPOINT_DISABLE": "1"}
            done = subprocess.run([program("terraform"), *command], cwd=folder, env=environment, capture_output=True)
            assert done.returncode == 0, done.stderr
        return folder, json.loads(done.stdout)

    return planned


def digest(folder, document, *, run=None, unknown=False, is_builtin=False):
    subject = Subject(Plan(document), folder and Source.from_directory(folder, Limits()), run or Run(), load_facts())
    finding = Finding("r", Level.SOFT_MANDATORY, (POLICY,), "m", unknown=unknown)
    return PlannedChanges(subject, b"key").digest(finding, is_builtin=is_builtin)


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(('"role/reader"', '"*"'), id="variable"),
        pytest.param(('"GetObject"', '"*"'), id="local behind a local"),
        pytest.param(('"Allow"', '"Deny"'), id="literal"),
        pytest.param(("may do\n", "may do"), id="line that joins a comment"),
        pytest.param(('"logs"', '"payroll"'), id="resource"),
        pytest.param(('"public"', '"*"'), id="local behind a resource"),
        pytest.param(("known-1", "known-2"), id="known attribute"),
        pytest.param((":list", ":*"), id="for_each of a module"),
        pytest.param(('"own"', '"any"'), id="default in a module"),
        pytest.param(('"once"', '"always"'), id="local in a module"),
        pytest.param(("10.0.0.0/8", "0.0.0.0/0"), id="template"),
    ],
)
def test_a_change_to_what_it_reads_is_another_change(planned, edit):
    approved, changed = (digest(*planned(*each), unknown=True) for each in ((), edit))
    assert None not in (approved, changed)
    assert approved != changed


@pytest.mark.parametrize(
    "edit",
    [("build-1", "build-2"), ("unread-1", "unread-2"), ("# what it may do", ""), ("Principal =", "Principal  =")],
)
def test_a_change_to_anything_else_is_the_same_change(planned, edit):
    assert digest(*planned(*edit), unknown=True) == digest(*planned(), unknown=True) is not None


def test_without_source_only_tfes_id_of_the_files_can_stand_for_a_local(planned):
    _, document = planned()
    assert digest(None, document) is None
    same, again, other = (digest(None, document, run=Run(configuration_version_id=id)) for id in ("1", "1", "2"))
    assert same == again != other
    assert digest(None, planned('"role/reader"', '"*"')[1], run=Run(configuration_version_id="1")) != same


def test_without_source_a_builtin_rule_that_judged_is_bound_to_what_the_plan_shows(planned):
    edits = ((), ("build-1", "build-2"), ('"role/reader"', '"*"'))
    approved, same, other = (digest(None, planned(*edit)[1], is_builtin=True) for edit in edits)
    assert approved == same != other
    assert digest(None, planned()[1], is_builtin=True, unknown=True) is None


def test_a_published_module_without_source_is_bound_to_its_version_and_its_inputs(planned, tmp_path):
    def published(version, *edit):
        folder, document = planned(*edit)
        write(tmp_path, {name: (folder / name).read_text() for name in ("main.tf", "condition.tftpl")})
        document = json.loads(json.dumps(document))
        document["configuration"]["root_module"]["module_calls"]["grant"]["source"] = f"git::x?ref={version}"
        return digest(tmp_path, document, unknown=True)

    assert published("v1") == published("v1", "build-1", "build-2") is not None
    assert len({published("v1"), published("v2"), published("v1", ":list", ":*")}) == 3


def test_over_http(planned, tfe, tmp_path):
    write(tmp_path, {"policysvc.hcl": 'policy_set "own" {\n path = "own"\n}', "own/p.rego": REVIEW})
    with Service(tmp_path, tfe, config=tmp_path / "policysvc.hcl") as service:
        team = Team(tfe, service)

        def run(*edit):
            folder, document = planned(*edit)
            return team.run(document, source=pack(folder))

        assert team.approve(run()).status_code == 201
        for edit in (('"role/reader"', '"*"'), ('"GetObject"', '"*"')):
            widened = run(*edit)
            assert (status(widened), "not the one that was approved" in message(widened)) == ("failed", True)
        assert status(run("build-1", "build-2")) == "passed"

        unseen = team.check(planned()[1], run="7").json()
        assert (unseen["how_to_ask"], f"No approval can cover {POLICY}" in unseen["warnings"][0]) == (None, True)
        refusal = team.approve("7", team.token("approver"))
        assert (refusal.status_code, "--source" in refusal.json()["error"]["message"]) == (409, True)
