"""The names that findings suggest. Each is pasted into its block, and the result is planned with real Terraform."""

import json
import re
import shutil

import pytest

from policysvc.model.limits import Limits
from policysvc.terraform.source.tree import Source
from scripts.cloud_stand_ins import empty_clouds
from scripts.plan_cases import open_workspace
from tests.support.cases import check_document, check_folder, plan_document, source_of
from tests.support.kept_plans import keep_plan, kept
from tests.support.paths import CASES

AWS, AZURE = "long_names_in_two_regions", "azure_long_names_collide"
TOPIC = 'aws_sns_topic.alerts["ap-southeast-2"]'


def suggestions(opa, document, source=None):
    """By the first address of each finding."""
    findings = check_document(opa, document, source).report.findings
    return {min(finding.addresses): finding.fix.partition("\n\n")[2] for finding in findings}


def change_of(document, address):
    return next(each["change"] for each in document["resource_changes"] if each["address"] == address)


def paste(folder, address, suggestion):
    line, _, declaration = suggestion.partition("\n\n")
    kind, label = address.partition("[")[0].split(".")[-2:]
    block = re.compile(rf'(resource "{kind}" "{label}" {{.*?\n  )name +=[^\n]*', re.DOTALL)
    [file] = (file for file in folder.rglob("*.tf") if block.search(file.read_text()))
    file.write_text(block.sub(lambda found: found[1] + line, file.read_text(), count=1) + f"\n{declaration}\n")


@pytest.mark.parametrize("case", [AWS, AZURE])
def test_terraform_accepts_every_suggestion_and_no_finding_is_left(opa, request, tmp_path, case):
    mended = shutil.copytree(CASES / case, tmp_path / case)
    for address, suggestion in suggestions(opa, plan_document(case), source_of(case)).items():
        paste(mended / "src", address, suggestion)

    keep_plan(f"{case}-suggested", mended, request)

    report = check_folder(opa, mended).report
    assert [*report.findings, *report.unchecked] == []


@pytest.mark.parametrize(
    ("case", "address", "line"),
    [
        (AZURE, "azurerm_key_vault.a", 'name = "kv-payments-prod-gwc"'),
        (AZURE, "azurerm_storage_account.a", 'name = "stpaymentsprod01gwc"'),
        (AWS, "aws_lb_target_group.a", 'name = "payments-internal-api-blue-apse2"'),
        (AWS, TOPIC, 'name = "${local.team}-alerts-${each.key}"'),
    ],
)
def test_the_line_to_paste(opa, case, address, line):
    assert suggestions(opa, plan_document(case), source_of(case))[address] == line


def test_an_instance_that_exists_keeps_its_name(opa):
    document = plan_document(AWS)
    change = change_of(document, TOPIC)
    change |= {"actions": ["no-op"], "before": change["after"]}
    assert suggestions(opa, document, source_of(AWS))[TOPIC] == (
        'name = lookup({\n  "us-west-2" = "payments-alerts-us-west-2"\n}, each.key, "${local.team}-alerts")'
    )


def test_a_name_that_the_plan_already_has_is_not_suggested(opa):
    document = plan_document(AWS)
    change_of(document, 'aws_lb_target_group.one["us-west-2"]')["after"]["name"] = "payments-internal-api-blue-apse2"
    assert suggestions(opa, document)["aws_lb_target_group.a"] == 'name = "payments-internal-api-blu2-apse2"'


@pytest.mark.parametrize("attribute", ["name", "location"])
def test_nothing_is_made_from_a_sensitive_name_or_region(opa, attribute):
    document = plan_document(AZURE)
    for label in "ab":
        change_of(document, f"azurerm_key_vault.{label}")["after_sensitive"][attribute] = True
    assert suggestions(opa, document)["azurerm_key_vault.a"] == ""


TOPIC_MODULE = 'variable "product" {}\n\nresource "aws_sns_topic" "alerts" {\n  name = "${var.product}-alerts"\n}\n'
SITE_MODULE = 'variable "product" {}\n\nmodule "topic" {\n  source = "../topic"\n  product = var.product\n}\n'
PROVIDERS = (
    'provider "aws" {\n  region = "eu-west-1"\n}\n\nprovider "aws" {\n  alias = "b"\n  region = "eu-west-3"\n}\n'
)


def call(name, source, product, provider):
    body = f'  source = "{source}"\n  product = "{product}"\n  providers = {{ aws = {provider} }}\n'
    return f'module "{name}" {{\n{body}}}\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def names_in(document):
    return {each["address"]: each["change"]["after"]["name"] for each in document["resource_changes"]}


@pytest.fixture
def planned(request, tmp_path, tmp_path_factory):
    """Gives the plan of a stack in `tmp_path`. If that has a folder `applied`, its stack `before` is in the state."""
    shutil.copy(CASES / AWS / "recipe.json", tmp_path)

    def plan(stack):
        stand_ins, folder = request.getfixturevalue("stand_ins"), tmp_path_factory.mktemp("workspace")
        workspace = open_workspace(tmp_path, folder, stand_ins)
        try:
            if (tmp_path / "applied").exists():
                shutil.copytree(tmp_path / "applied", folder, dirs_exist_ok=True)
                workspace.apply(folder / "before")
            shutil.copytree(tmp_path, folder, dirs_exist_ok=True)
            return workspace.plan(folder / stack, []).encode()
        finally:
            empty_clouds(stand_ins)

    return lambda stack, name: json.loads(kept(name, tmp_path, lambda: plan(stack)))


def test_a_shared_module_renames_nothing_that_exists_and_nothing_of_another_stack(opa, planned, tmp_path):
    first = PROVIDERS + call("first", "../site", "elm", "aws")
    files = {
        "topic/main.tf": TOPIC_MODULE,
        "site/main.tf": SITE_MODULE,
        "before/main.tf": first,
        "stack/main.tf": first + call("second", "../site", "elm", "aws.b"),
        # Even the same name in the same region, as in another account.
        "other/main.tf": PROVIDERS + call("other", "../site", "elm", "aws.b"),
    }
    write(tmp_path, files)
    write(tmp_path / "applied", files)
    document = planned("stack", "shared_module")
    [(address, suggestion)] = suggestions(opa, document, Source.from_directory(tmp_path / "stack", Limits())).items()

    in_module, *in_callers = suggestion.split("\n\n# ")
    paste(tmp_path / "topic", address, in_module)
    for step in in_callers:
        where, _, text = step.partition("\n")
        file = tmp_path / ("site" if where.endswith("module.topic") else "stack") / "main.tf"
        header = f'module "{where.rpartition(".")[2]}" {{'
        file.write_text(
            file.read_text().replace(header, f"{header}\n{text}" if where[:2] == "In" else f"{text}\n{header}")
        )

    document = planned("stack", "shared_module-suggested")
    assert change_of(document, address)["actions"] == ["no-op"]
    assert list(names_in(document).values()) == ["elm-alerts", "elm-alerts-eu-west-3"]
    assert check_document(opa, document).report.findings == ()
    other = planned("other", "shared_module-other")
    assert change_of(other, "module.other.module.topic.aws_sns_topic.alerts")["after"]["name"] == "elm-alerts"


def test_a_module_that_is_called_once_keeps_its_name_for_other_values_and_regions(opa, planned, tmp_path):
    root = PROVIDERS + 'resource "aws_sns_topic" "home" {\n  name = "elm-alerts"\n}\n'
    once = root + call("only", "./topic", "elm", "aws.b")
    write(tmp_path, {"stack/topic/main.tf": TOPIC_MODULE, "stack/main.tf": once})
    document = planned("stack", "module_called_once")
    home = change_of(document, "aws_sns_topic.home")
    home |= {"actions": ["no-op"], "before": home["after"]}
    [suggestion] = suggestions(opa, document, Source.from_directory(tmp_path / "stack", Limits())).values()
    paste(tmp_path / "stack", "aws_sns_topic.alerts", suggestion)

    write(tmp_path, {"stack/main.tf": once + call("p", "./topic", "oak", "aws.b") + call("r", "./topic", "elm", "aws")})
    names = names_in(planned("stack", "module_called_once-suggested"))
    assert list(names.values()) == ["elm-alerts", "elm-alerts-eu-west-3", "oak-alerts", "elm-alerts"]


def test_three_blocks_with_one_name_each_get_a_line(opa):
    document = plan_document(AWS)
    one, other = (change_of(document, f"aws_lb_target_group.{label}")["after"] for label in "ab")
    change_of(document, 'aws_lb_target_group.one["us-west-2"]')["after"] |= {"name": one["name"], "region": "eu-west-3"}
    suggestion = suggestions(opa, document, source_of(AWS))["aws_lb_target_group.a"]
    assert one["name"] == other["name"]
    assert re.findall(r"# In (\S+)\nname = ", suggestion)[:2] == ["aws_lb_target_group.a", "aws_lb_target_group.b"]
