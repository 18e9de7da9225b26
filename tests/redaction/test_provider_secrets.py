"""A provider's credentials are secret at any depth, by its schema's marks or by their names."""

import json
from pathlib import Path

import pytest

from policysvc.model.limits import Limits
from policysvc.redaction.documents import StandIns
from policysvc.terraform.source.tree import Source
from tests.support.cases import check_document

HELM = Path(__file__).with_name("helm_token")
SECRET = "purple-walrus"


def literal_secrets(report):
    return {finding.message for finding in report.findings if finding.rule == "provider_credentials"}


def with_provider(opa, name, expressions, source=None):
    config = {"name": name, "full_name": f"registry.terraform.io/example/{name}", "expressions": expressions}
    document = {
        "format_version": "1.2",
        "planned_values": {},
        "variables": {"given": {"value": SECRET}},
        "configuration": {"provider_config": {name: config}, "root_module": {"variables": {"given": {}}}},
    }
    return check_document(opa, document, source)


def test_helms_nested_token_is_found_masked_and_kept_out_of_fixtures(opa):
    document = json.loads((HELM / "plan.json").read_text())
    checked = check_document(opa, document, Source.from_directory(HELM / "src", Limits()))
    assert any("provider.helm has a literal kubernetes.token" in text for text in literal_secrets(checked.report))
    secrets = checked.subject.secrets
    stand_ins = StandIns(secrets.texts, keep_shape=False, hide_accounts=False)
    for text in (secrets.mask(json.dumps(document)), json.dumps(stand_ins.in_plan(document))):
        assert ("literal-token" in text, "https://127.0.0.1:21298" in text) == (False, True)


@pytest.mark.parametrize(
    ("name", "expressions", "path"),
    [
        ("github", {"app_auth": [{"pem_file": {"constant_value": SECRET}}]}, "app_auth.pem_file"),
        (
            "vault",
            {"headers": [{"name": {"constant_value": "X"}, "value": {"constant_value": SECRET}}]},
            "headers.value",
        ),
        ("helm", {"registries": {"constant_value": [{"url": "oci://a", "password": SECRET}]}}, "registries.password"),
        ("unheard", {"auth": {"constant_value": {"basic": [{"apiKey": SECRET}]}}}, "auth.basic.apiKey"),
        ("unheard", {"exec": [{"env": {"constant_value": {"GH_TOKEN": SECRET}}}]}, "exec.env.GH_TOKEN"),
        ("unheard", {"app_auth": [{"pem_file": {"constant_value": SECRET}}]}, None),
        ("aws", {"default_tags": [{"tags": {"constant_value": {"Secret": SECRET}}}]}, None),
    ],
)
def test_a_literal_is_a_credential_by_its_mark_or_its_name(opa, name, expressions, path):
    checked = with_provider(opa, name, expressions)
    wanted = f"provider.{name} has a literal {path}, which is in clear in the code and in every plan."
    assert literal_secrets(checked.report) == ({wanted} if path else set())
    assert checked.subject.secrets.declared.found_in(SECRET) == bool(path)


@pytest.mark.parametrize(
    ("body", "is_literal"),
    [
        ('auth = { host = path.module, token = "purple-walrus" }', True),
        ('auth = merge({ host = path.module }, { token = "purple-walrus" })', True),
        ('dynamic "login" {\nfor_each = [1]\ncontent {\npassword = "purple-walrus"\n}\n}', True),
        ('auth = { host = "example.com", token = var.given }', False),
        ("auth = local.auth", False),
    ],
)
def test_source_shows_the_credentials_that_a_plan_drops(opa, tmp_path, body, is_literal):
    rest = 'variable "given" {}\nlocals {\nauth = { token = var.given }\n}\n'
    (tmp_path / "main.tf").write_text(f'provider "unheard" {{\n{body}\n}}\n{rest}')
    expressions = {"auth": {}} if body.startswith("auth") else {}
    checked = with_provider(opa, "unheard", expressions, Source.from_directory(tmp_path, Limits()))
    assert bool(literal_secrets(checked.report)) == is_literal
    assert checked.subject.secrets.mask(f"example.com {SECRET}") == "example.com (sensitive)"


@pytest.mark.parametrize(("argument", "wanted"), [("kubernetes", "(sensitive)"), ("repository_cache", SECRET)])
def test_without_source_what_goes_into_an_object_with_a_credential_is_masked(opa, argument, wanted):
    checked = with_provider(opa, "helm", {argument: {"references": ["var.given"]}})
    assert checked.subject.secrets.mask(SECRET) == wanted
