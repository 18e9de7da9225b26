"""The guardrails on real plans, under each case's policysvc.hcl."""

import json
import re
import shutil
import subprocess
from itertools import product

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.policy.sets.loading import builtin_set
from tests.support.cases import NAMES, check_document, check_folder, labels, pairs, plan_document
from tests.support.kept_plans import keep_plan
from tests.support.paths import CASES, ROOT
from tests.support.programs import program

GUARDRAILS = sorted(folder.name for folder in (ROOT / "policies/rules/guardrails").iterdir())
CONFIGURED = [case for case in NAMES if "guardrails" in labels(case)]


def labelled(case, kind):
    return {(rule, address) for rule, addresses in labels(case)["guardrails"][kind].items() for address in addresses}


def gaps(report):
    return pairs(finding for finding in report.findings if finding.unknown)


def faults(report):
    return [finding for finding in report.findings if not finding.unknown]


def judge(opa, tmp_path, configuration, document=None):
    (tmp_path / "policysvc.hcl").write_text(configuration)
    return check_document(opa, document or plan_document("guardrails_aws5"), config=tmp_path / "policysvc.hcl").report


def test_guardrails_are_off_by_default():
    assert sorted(rule.name for rule in builtin_set().rules if rule.level == "off") == GUARDRAILS


def test_each_guardrail_has_a_failing_case():
    assert {rule for rule, _ in labelled("guardrails_aws5", "findings")} == set(GUARDRAILS)


@pytest.mark.parametrize("case", CONFIGURED)
def test_faults_and_unknowns_are_as_labelled(opa, case):
    report = check_folder(opa, CASES / case, CASES / case / "policysvc.hcl").report

    assert pairs(faults(report)) == labelled(case, "findings")
    assert gaps(report) == labelled(case, "unchecked")
    assert all(each.blocks and "would settle it" in each.message for each in report.findings if each.unknown)
    for finding in faults(report):
        assert finding.addresses and finding.blocks and finding.evidence and finding.fix
        assert finding.location or "would be destroyed," in finding.message


@pytest.mark.parametrize("case", CONFIGURED)
def test_the_plan_alone_invents_nothing_and_drops_nothing(opa, case):
    report = check_document(opa, plan_document(case), config=CASES / case / "policysvc.hcl").report

    assert pairs(faults(report)) <= labelled(case, "findings") <= pairs(report.findings)


@pytest.mark.parametrize("rule", sorted(set(GUARDRAILS) - {"pinned_versions"}))
def test_a_level_without_parameters_fails_the_run(opa, tmp_path, rule):
    report = judge(opa, tmp_path, f'rule "{rule}" {{\n enforcement_level = "hard-mandatory"\n}}\n')

    assert [finding.message.split(" needs ")[0] for finding in report.findings] == [f"In policysvc.hcl, {rule}"]
    assert not report.passed


@pytest.mark.parametrize("rule", GUARDRAILS)
def test_the_configuration_on_a_page_works(opa, tmp_path, rule):
    block = re.search(r"(?s)```hcl\n(rule .*?)```", (ROOT / f"docs/rules/{rule}.md").read_text())[1]
    report = judge(opa, tmp_path, block)

    assert rule in {each.name for each in report.rules}
    assert [finding.message for finding in report.findings if not finding.addresses] == []


def test_a_plan_without_its_code_or_version_cannot_be_judged(opa, tmp_path):
    document = plan_document("clean_guardrails_aws5")
    del document["configuration"], document["terraform_version"]
    report = judge(opa, tmp_path, (CASES / "clean_guardrails_aws5/policysvc.hcl").read_text(), document)

    on_code = {
        (rule, "plan") for rule in ("allowed_modules", "allowed_providers", "pinned_versions", "prohibited_types")
    }
    assert on_code | {("terraform_version", "terraform")} <= gaps(report)


def test_a_users_rule_of_the_same_name_keeps_its_own_parameters(opa, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/regions.rego").write_text("""package rules.allowed_regions
import data.lib.finding
findings contains finding.fail(resource, "ours") if {
    some resource in input.resources
    resource.region == data.lib.inventory.parameter("allowed_regions", "banned", "")
}""")
    configuration = 'policy_set "own" {\n path = "./own"\n}\nrule "allowed_regions" {\n'
    configuration += ' enforcement_level = "hard-mandatory"\n parameters = { banned = "us-west-2" }\n}\n'

    findings = judge(opa, tmp_path, configuration).findings

    assert [(finding.message, finding.addresses) for finding in findings] == [("ours", ("aws_sns_topic.events",))]


def test_the_patch_for_a_region_works(opa, request, tmp_path):
    case = shutil.copytree(CASES / "guardrails_aws6", tmp_path / "case")
    before = check_folder(opa, case, case / "policysvc.hcl").report.findings
    (patch,) = {finding.patch for finding in before if finding.rule == "allowed_regions"}
    subprocess.run(["git", "apply"], cwd=case / "src", input=patch.encode(), check=True)
    keep_plan("guardrails_aws6-region", case, request)

    after = check_folder(opa, case, case / "policysvc.hcl").report.findings
    assert pairs(after) <= pairs(finding for finding in before if finding.rule != "allowed_regions")


def test_version_constraints_mean_what_they_do_to_terraform(tmp_path):
    """`terraform validate` says which installed modules no longer meet their constraint, and downloads nothing."""
    bounds = ["1", "1.9", "1.9.0", "v1.9.2", "1.10.0-rc1", "1.10.0", "0.9"]
    constraints = [
        f"{sign} {bound}".strip() for sign in ("", "=", "!=", ">", ">=", "<", "<=", "~>") for bound in bounds
    ]
    constraints += [">=1.9,<2", "~> 1.9, != 1.9.2", "1.9.0+build"]
    rows = list(product(constraints, ["0.9.1", "1.9.0", "1.9.2", "1.10.0-rc1", "1.10.0-rc2", "1.10.0", "2.0.0"]))
    source = "registry.example.com/acme/a/aws"
    (tmp_path / ".terraform/modules/a").mkdir(parents=True)
    (tmp_path / ".terraform/modules/a/main.tf").touch()
    installed = [
        {"Key": f"m{n}", "Source": source, "Version": version, "Dir": ".terraform/modules/a"}
        for n, (_, version) in enumerate(rows)
    ]
    (tmp_path / ".terraform/modules/modules.json").write_text(json.dumps({"Modules": installed}))
    calls = (f'module "m{n}" {{\nsource = "{source}"\nversion = "{row[0]}"\n}}\n' for n, row in enumerate(rows))
    (tmp_path / "main.tf").write_text("".join(calls))
    environment = {"HOME": str(tmp_path), "CHECKPOINT_DISABLE": "1"}
    validate = [program("terraform"), "validate", "-json"]
    done = subprocess.run(validate, cwd=tmp_path, env=environment, capture_output=True, check=False)
    diagnostics = json.loads(done.stdout)["diagnostics"]
    assert {each["summary"] for each in diagnostics} == {"Module version requirements have changed"}
    refused = {rows[(each["range"]["start"]["line"] - 1) // 4] for each in diagnostics}

    query = "[row | some row in input; not data.lib.versions.allows(row[0], row[1])]"
    evaluate = [program("opa"), "eval", "-I", "-f", "raw", "-d", ROOT / "policies/lib/versions.rego", query]
    ours = subprocess.run(evaluate, input=json.dumps(rows), capture_output=True, text=True, check=True)
    assert set(map(tuple, json.loads(ours.stdout))) == refused


@pytest.fixture
def users_regions(tmp_path):
    (tmp_path / "facts").mkdir()
    (tmp_path / "facts/regions.tsv").write_text("cloud\tregion\tcodes\nacme\tfr-par\tpar1\n")
    return 'cloud_facts = ["facts"]\n'


def test_a_users_region_is_no_misspelling(opa, tmp_path, users_regions):
    rule = 'rule "allowed_regions" {\nenforcement_level = "advisory"\nparameters = { regions = ["fr-par", "*-1"] }\n}\n'
    messages = [
        str([each.message for each in judge(opa, tmp_path, facts + rule).findings]) for facts in (users_regions, "")
    ]
    assert ["matches no known region" in each for each in messages] == [False, True]


def test_users_unit_tests_see_our_regions_and_theirs(tmp_path, users_regions):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/own.rego").write_text(
        """package rules.own
findings contains data.lib.finding.fail("plan", code) if {
    some provider in input.providers
    some code in data.lib.regions.codes[provider.cloud][provider.region]
}"""
    )
    (tmp_path / "own/own_test.rego").write_text("""package rules.own_test
codes(cloud, region) := found if {
    found := count(data.rules.own.findings) with input as {"providers": [{"cloud": cloud, "region": region}]}
}
test_ours if codes("aws", "us-east-1") == 2
test_theirs if codes("acme", "fr-par") == 1""")
    (tmp_path / "policysvc.hcl").write_text(users_regions)
    done = CliRunner().invoke(main, ["test", str(tmp_path / "own"), "--config", str(tmp_path / "policysvc.hcl")])
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "2 passed")


def test_init_writes_a_configuration_that_loads_and_blocks_nothing_more(opa, tmp_path):
    assert CliRunner().invoke(main, ["init", str(tmp_path)]).exit_code == 0
    text = (tmp_path / "policysvc.hcl").read_text()

    assert judge(opa, tmp_path, text).passed
    assert all(finding.addresses for finding in judge(opa, tmp_path, text.replace('"off"', '"advisory"')).findings)


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "policysvc.hcl").write_text("# mine\n")
    done = CliRunner().invoke(main, ["init", str(tmp_path)])

    assert (done.exit_code, (tmp_path / "policysvc.hcl").read_text()) == (2, "# mine\n")
    assert "exists already" in done.output


@pytest.mark.parametrize(
    ("actions", "is_destroyed"),
    [(["create", "delete"], True), (["create", "forget"], False), (["forget", "create"], False)],
)
def test_a_replacement_that_forgets_the_old_object_destroys_nothing(opa, tmp_path, actions, is_destroyed):
    document = plan_document("clean_region_keys_set_regions")
    change = document["resource_changes"][0]["change"]
    change.update(actions=actions, before=change["after"])
    rule = """rule "prevent_destroy" {
      enforcement_level = "hard-mandatory"
      parameters        = { types = ["aws_sqs_queue"] }
    }"""
    rules = [finding.rule for finding in judge(opa, tmp_path, rule, document).findings]
    assert rules == (["prevent_destroy"] if is_destroyed else [])
