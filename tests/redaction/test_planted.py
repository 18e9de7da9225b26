"""Canaries in every kind of source position reach no output, patches included."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.model.limits import Limits
from policysvc.model.run import Run
from policysvc.pipeline import Checker
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.render import inventory as inventory_rendering
from policysvc.render.formats import FORMATS
from policysvc.render.overview import overview
from policysvc.render.report_json import to_json
from policysvc.service.replay.keeping import KeptRun, NotingSource
from policysvc.service.tfe import callback
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.tree import Source
from scripts.plan_cases import open_workspace
from tests.support.cases import check_document, check_folder, plan_document
from tests.support.kept_plans import kept
from tests.support.paths import CASES

PLANTED = Path(__file__).with_name("planted")
CANARY = re.compile(r"(?i)zz[a-z]{4,}|7391\d{4}")

# Between them, these get every kind of edit, and a suggested name.
EDITED_CASES = [
    "account_alias_assumes_other_account",
    "alias_mismatch_nicknames",
    "azure_name_says_other_region",
    "cross_region_for_each_forgets_region",
    "cross_region_replica_keys_and_copy_vault",
    "lambda_all_regions",
    "mismatch_forgotten_provider_argument",
    "mismatch_forgotten_providers_map",
    "mismatch_stack_with_edge_and_sources",
    "required_cloudfront_certificate",
    "vpc_endpoint_service_of_other_region",
]
# No name here says that its value is secret, and no plan marks one. N is a number.
NEW_LINES = [
    "# ZZcomment",
    "// ZZcomment",
    "/* ZZcomment\nZZsecondline = ZZnoquotes\n*/",
    'extra_N = "ZZliteral"',
    'extra_N = "${path.module}-ZZtemplate"',
    'extra_N = "%{if true}ZZdirective%{endif}"',
    'extra_N = sensitive("ZZcall")',
    "extra_N = 73910042",
    'extra_N = [\n"ZZfirst",\n"ZZlast"]',
    'extra_N = { "ZZkey" = true }',
    'extra_N = { inner = { deeper = "ZZmember" } }',
    'extra_N = path.module == "" ? "ZZtrue" : "ZZfalse"',
    "extra_N = <<TEXT\nZZheredoc\nTEXT",
    'extra_N { inner = "ZZnested" }',
    'provisioner "local-exec" { command = "login ZZcommand" }',
]
_HEADER = re.compile(r"(?:resource|data|provider|module) .*\{")
_ARGUMENT = re.compile(r"(  +(\w+) += )(.*[\w\"\])])")


def outputs(checked):
    report, inventory = checked.report, checked.subject.inventory
    texts = [form.render(report) for form in FORMATS.values()]
    texts += [inventory_rendering.to_text(inventory), json.dumps(inventory_rendering.to_json(inventory))]
    texts += [json.dumps(each) for each in (overview(report, inventory), to_json(report, with_changes=True))]
    return "\n".join([*texts, str(callback.verdict(report, None, lambda _: None, with_outcomes=True))])


def planted(line, number, dice):
    """The line, perhaps with a canary in it or below it. Its value stays the same."""
    header, argument = _HEADER.fullmatch(line), _ARGUMENT.fullmatch(line)
    if not (header or argument) or dice.random() < 0.5:
        return line
    choices = [f"{line} # ZZtrailing"]
    if header:
        choices.append(line.removesuffix("{") + "/* ZZinheader */ {")
    elif "<<" in line or argument[2] in ("alias", "provider", "source", "version", "depends_on", "type"):
        return line
    else:
        choices += [f'{argument[1]}try({argument[3]}, "ZZfallback")', f"{argument[1]}({argument[3]} /* ZZinside */)"]
    if header or not line.startswith("   "):
        choices += [f"{line}\n{text.replace('_N', f'_{number}')}" for text in dice.sample(NEW_LINES, 4)]
    return dice.choice(choices)


def test_no_canary_beside_an_edit_is_shown_and_other_patches_still_apply(opa, tmp_path):
    patched = set()
    for case in EDITED_CASES:
        rules = {finding.rule for finding in check_folder(opa, CASES / case).report.findings if finding.blocks}
        for seed in range(6):
            dice, folder = random.Random(f"{case} {seed}"), tmp_path / f"{case}-{seed}"
            shutil.copytree(CASES / case / "src", folder)
            for file in sorted(folder.rglob("*.tf")):
                lines = file.read_text().split("\n")
                file.write_text("\n".join(planted(line, number, dice) for number, line in enumerate(lines)))
            source = Source.from_directory(folder, Limits())
            checked = check_document(opa, plan_document(case), source)
            assert (source.problems, CANARY.findall(outputs(checked))) == ([], []), (case, seed)
            assert rules <= {finding.rule for finding in checked.report.findings}, (case, seed)
            if patch := FORMATS["patch"].render(checked.report):
                subprocess.run(["git", "apply"], cwd=folder, input=patch.encode(), check=True)
                patched.add(case)
    assert len(patched) > len(EDITED_CASES) / 2


@pytest.fixture(scope="module")
def plan_file(request, tmp_path_factory):
    def make():
        workspace = open_workspace(PLANTED, tmp_path_factory.mktemp("plan"), request.getfixturevalue("stand_ins"))
        return workspace.plan(PLANTED / "src", []).encode()

    file = tmp_path_factory.mktemp("planted") / "plan.json"
    file.write_bytes(kept("planted_canaries", PLANTED, make))
    assert len(set(CANARY.findall(file.read_text()))) > 10
    return file


@pytest.fixture(scope="module")
def checked(opa, plan_file):
    source = NotingSource.from_directory(PLANTED / "src", Limits())
    return Checker(opa, Rulebook.load).check(Plan(json.loads(plan_file.read_text())), source, Run())


def test_no_canary_of_a_real_plan_is_in_a_report_or_a_kept_run(checked):
    assert CANARY.findall(outputs(checked) + repr(KeptRun.of(checked))) == []


def test_a_patch_goes_past_the_lines_that_hold_secrets(checked):
    patches = {finding.addresses[0]: finding.patch for finding in checked.report.findings}
    for label in ("template", "call", "document"):
        assert '+  region = "eu-west-1"\n' in patches[f"aws_db_instance.{label}_eu_west_1"]


def test_evidence_quotes_no_document_that_a_region_was_taken_from(checked):
    shown = outputs(checked)
    assert "region us-east-1: provider.aws.ap_south_1 sets region at" in shown
    assert [name for name in ("var.settings =", "var.connection =") if name in shown] == []


@pytest.mark.parametrize(
    "command",
    [
        ["check", "--policy", "POLICIES"],
        ["input"],
        ["eval", "input"],
        ["explain", "aws_db_instance.document_eu_west_1"],
    ],
    ids=lambda command: command[0],
)
def test_no_command_prints_a_canary_even_for_a_policy_that_quotes_the_whole_plan(plan_file, tmp_path, command):
    (tmp_path / "all.rego").write_text("package main\n\ndeny contains json.marshal(input)\n")
    name, *rest = (str(tmp_path) if word == "POLICIES" else word for word in command)
    result = CliRunner().invoke(main, [name, str(plan_file), *rest, "--source", str(PLANTED / "src")])
    assert "aws_db_instance.document_eu_west_1" in result.output
    assert CANARY.findall(result.output) == []


def test_no_canary_is_written_into_a_fixture(plan_file, tmp_path):
    result = CliRunner().invoke(main, ["fixture", str(plan_file), "--out", str(tmp_path / "fixtures" / "made")])
    written = "".join(file.read_text() for file in (tmp_path / "fixtures" / "made").rglob("*.json"))
    assert "aws_db_instance.document_eu_west_1" in written, result.output
    assert CANARY.findall(written) == []
