"""The recipes of docs/pipelines.md, with real Terraform and a real service."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.policy.sets.support import write
from tests.service.pipelines.ci_systems import Atlantis, GitHub, GitLab
from tests.service.pipelines.estate import Estate
from tests.support.paths import ROOT
from tests.support.programs import program
from tests.support.service import API_TOKEN, POLICYSVC, Service

# Terraform's built-in resource plays a bucket, so that an apply needs no cloud.
FILES = {
    "policysvc.hcl": 'cloud_facts = ["facts"]\n',
    "facts/name_scopes.tsv": "type\tname_attribute\tscope\nterraform_data\tinput\tglobal\n",
}
MAIN = """resource "terraform_data" "bucket" {
  input = "logs"
  provisioner "local-exec" {
    command = "touch ../applied && exit %d"
  }
}
"""
WORKSPACES = {GitHub: "network", GitLab: "network", Atlantis: "acme/infra/./default"}
each_system = pytest.mark.parametrize("system", WORKSPACES)


@pytest.fixture(scope="module")
def service_with_facts(tmp_path_factory, clean_environment):
    folder = write(tmp_path_factory.mktemp("recipes"), FILES)
    with Service(folder, config=folder / "policysvc.hcl") as service:
        yield service


@pytest.fixture
def estate(service_with_facts):
    return Estate(service_with_facts)


@pytest.fixture
def runner(estate, tmp_path):
    (tmp_path / "policysvc").write_text(f'#!/bin/sh\nexec {shlex.join(POLICYSVC)} "$@"\n')
    (tmp_path / "policysvc").chmod(0o755)
    environment = {
        "PATH": os.pathsep.join([str(tmp_path), str(program("terraform").parent), os.defpath]),
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        "CHECKPOINT_DISABLE": "1",
        "POLICY_URL": estate.service.url,
        "POLICYSVC_API_TOKEN": API_TOKEN,
    }

    def make(system, apply_exit=0):
        repository = write(Path(tempfile.mkdtemp(dir=tmp_path)) / "infra", {"main.tf": MAIN % apply_exit})
        return system(repository, estate.organization, environment)

    return make


@pytest.fixture
def rival(runner):
    """Another project that wants the same name."""
    other = runner(Atlantis)
    other.project = "rival"
    return other


def was_applied(ci):
    return (ci.repository.parent / "applied").exists()


def annotations(ci):
    return re.findall(r"^::(error|warning) (.*?)::(.*)$", ci.log, re.MULTILINE)


def junit_failures(ci):
    return [each.get("message") for each in ElementTree.fromstring(ci.junit).iter("failure")]


@each_system
def test_proposal_reserves_nothing_and_merge_holds_the_name(estate, runner, system):
    proposal, merge = runner(system), runner(system)
    proposal.propose()
    assert proposal.passed, proposal.log
    assert [(run["status"], run["speculative"]) for run in estate.runs()] == [("passed", True)]
    assert (was_applied(proposal), estate.names()) == (False, [])

    merge.merge()
    assert merge.passed, merge.log
    assert (was_applied(merge), estate.names()) == (True, [("logs", WORKSPACES[system], "held")])
    run = estate.runs()[-1]
    assert (run["stage"], run["run_status"], run["run_url"]) == ("pre_apply", "applied", system.link)
    assert run["report_url"] in merge.log
    assert {each["created_by"] for each in estate.runs()} == {"dana"}
    if system is GitHub:
        assert (annotations(merge), run["report_url"] in merge.summary) == ([], True)
    if system is GitLab:
        assert junit_failures(merge) == []


@each_system
def test_taken_name_stops_the_apply(estate, runner, rival, system):
    rival.merge()
    ci = runner(system)
    ci.merge()
    assert (ci.passed, was_applied(ci)) == (False, False), ci.log
    holder = "acme/infra/./default/rival"
    assert estate.names() == [("logs", holder, "held")]
    run = estate.runs()[-1]
    assert (run["workspace"], run["status"], run["rules"]) == (WORKSPACES[system], "failed", ["name_taken"])
    assert holder in ci.log
    assert run["report_url"] in ci.log
    if system is GitHub:
        [(kind, properties, message)] = annotations(ci)
        assert (kind, properties) == ("error", "title=policysvc%3A name_taken,file=main.tf,line=1")
        assert holder in message
        assert all(words in ci.summary for words in ("name_taken", "main.tf", run["report_url"]))
    if system is GitLab:
        [message] = junit_failures(ci)
        assert holder in message


def test_name_taken_between_plan_and_apply_stops_the_apply(estate, runner, rival):
    ci = runner(Atlantis)
    ci.stage("plan")
    assert ci.passed, ci.log
    rival.merge()
    ci.stage("apply")
    assert (ci.passed, was_applied(ci), estate.runs()[-1]["rules"]) == (False, False, ["name_taken"])


@each_system
def test_failed_apply_fails_the_job_and_keeps_the_name(estate, runner, system):
    ci = runner(system, apply_exit=1)
    ci.merge()
    assert (ci.passed, was_applied(ci)) == (False, True), ci.log
    assert estate.names() == [("logs", WORKSPACES[system], "reserved")]
    assert estate.runs()[-1]["run_status"] == (None if system is Atlantis else "errored")


UNIT = """
terraform { source = "../../modules//bucket" }
generate "name" {
  path      = "name.tf"
  if_exists = "overwrite"
  contents  = "locals { name = \\"%s\\" }"
}
"""


def test_terragrunt_units_are_judged_together_with_their_source(estate, runner, tmp_path):
    recipe = re.search(r"### Terragrunt\n.*?```bash\n(.*?)```", (ROOT / "docs/pipelines.md").read_text(), re.DOTALL)[1]
    files = {f"live/{name}": text for name, text in FILES.items()}
    files["modules/bucket/main.tf"] = 'resource "terraform_data" "bucket" { input = local.name }\n'
    files |= {f"live/{unit}/terragrunt.hcl": UNIT % "logs" for unit in ("app", "my data")}
    live = write(tmp_path / "estate", files) / "live"
    environment = runner(GitHub).environment | {"HOME": str(tmp_path), "TG_TF_PATH": "terraform"}
    environment["PATH"] += f"{os.pathsep}{program('terragrunt').parent}"

    def run(script, folder=live):
        command = ["bash", "-c", script]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout + done.stderr

    code, log = run(recipe)
    assert (code, log.count("FAIL name_taken"), log.count("/bucket/main.tf:1")) == (1, 2, 2), log
    (live / "app/terragrunt.hcl").write_text(UNIT % "$${var.undeclared}")
    code, log = run(recipe)
    assert (code, "Passed" in log, list(live.glob(".plans/app/*"))) == (2, False, []), log
    (live / "app/terragrunt.hcl").write_text(UNIT % "assets")
    code, log = run(recipe + 'terragrunt run --all --non-interactive --out-dir "$PWD/.plans" -- apply')
    assert (code, "All 2 plans passed." in log, "UNCHECKED" in log) == (0, True, False), log

    code, log = run('policysvc check tfplan.json --source . --url "$POLICY_URL"', live / "app")
    assert (code, "Passed: no findings in 1 resource" in log) == (0, True), log
    code, log = run("rm -r .terragrunt-cache && policysvc check tfplan.json --source .", live / "app")
    assert (code, "is a Terragrunt unit" in log) == (2, True), log
