"""Modules, constraints, variables and outputs in the input, and findings about them."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from policysvc.policy.findings import is_new
from policysvc.policy.input import policy_input
from policysvc.policy.rego.program import Program
from policysvc.policy.sets.lint import input_schema
from policysvc.terraform.source.module_source import read_module_source
from tests.policy.input.support import planned
from tests.policy.sets.support import change, load, plan_of, subject_of

HEAD = "package rules.mine\nimport data.lib.finding\n"


def rows(subject, key, *fields):
    return {each["address"]: tuple(each[field] for field in fields) for each in policy_input(subject)[key]}


def test_module_calls():
    assert rows(planned("modules", False), "module_calls", "kind", "source", "version_constraint", "ref") == {
        "module.app": ("local", "./app", "", ""),
        "module.git": ("git", "git::https://git.example.com/acme/net.git?ref=v1.2.0", "", "v1.2.0"),
        "module.registry": ("registry", "acme/net/aws", ">= 1.0", ""),
    }


@pytest.mark.parametrize(
    ("written", "kind", "package", "ref"),
    [
        ("github.com/acme/net//vpc?ref=v1", "git", "github.com/acme/net", "v1"),
        ("git@github.com:acme/net.git", "git", "github.com/acme/net", ""),
        ("git::ssh://git@example.com:22/net.git?sshkey=canary&ref=a@b", "git", "example.com:22/net", "a@b"),
        ("git::https://canary@example.com/net.git", "git", "example.com/net", ""),
        ("git::https://me:a/canary@example.com/net.git", "git", "example.com/net", ""),
        ("git::https://me:a@canary@example.com/net.git", "git", "example.com/net", ""),
        ("https://example.com:8443/net@1.zip?sig=canary", "http", "example.com:8443/net@1.zip", ""),
        ("s3::https://s3.amazonaws.com/b/n.zip?aws_access_key_secret=canary", "s3", "s3.amazonaws.com/b/n.zip", ""),
        ("tfe.example.com/acme/net/aws//vpc", "registry", "tfe.example.com/acme/net/aws", ""),
    ],
)
def test_sources(written, kind, package, ref):
    source = read_module_source(written, "registry.terraform.io")
    assert (source.kind, source.package, source.ref) == (kind, package, ref)
    assert "canary" not in source.text
    assert ("canary" in written) == ("canary" in str(source.credentials))


def test_source_gives_the_constraints_that_a_plan_drops():
    assert rows(planned("modules"), "provider_constraints", "version_constraint", "declared") == {
        "required_providers.random": ("~> 3.0", True),
        "module.app.required_providers.random": (">= 2.0", True),
        "module.git.required_providers.random": ("", False),
        "module.registry.required_providers.random": ("< 9.0", True),
    }
    assert rows(planned("modules", False), "provider_constraints", "version_constraint") == {
        "required_providers.random": ("~> 3.0",),
        "module.app.required_providers.random": (None,),
        "module.git.required_providers.random": (None,),
    }


def test_the_rest_of_the_input():
    subject = planned("modules")
    Draft202012Validator(input_schema()).validate(json.loads(json.dumps(policy_input(subject))))
    assert rows(subject, "variables", "value", "sensitive") == {"var.password": ("canary-variable", True)}
    assert rows(subject, "outputs", "value", "unknown_paths", "sensitive") == {
        "output.partly": ({"name": "a"}, [["id"]], False),
        "output.token": ("canary-output", [], True),
    }
    assert re.fullmatch(r"1\.\d+\.\d+", policy_input(subject)["terraform_version"])
    assert rows(planned("aws6"), "resources", "provisioners")["terraform_data.later"] == ([{"type": "local-exec"}],)


def test_findings_have_lines_and_evidence_and_no_secret(opa, tmp_path):
    rule = """findings contains finding.fail(each, json.marshal(each)) if {
        some each in array.flatten([input.module_calls, input.provider_constraints, input.variables, input.outputs])
    }"""
    findings = load(tmp_path, {"a.rego": HEAD + rule}).judge(opa, planned("modules")).findings
    found = {each.addresses[0]: each for each in findings}
    assert "canary" not in repr(findings)
    assert str(found["module.registry"].location) == "main.tf:23"
    assert found["module.registry"].evidence == ("source acme/net/aws (registry)", "version constraint >= 1.0")
    assert str(found["module.app.required_providers.random"].location) == "app/main.tf:3"
    assert all(each.location for each in findings)


def test_a_sensitive_earlier_value_is_masked(opa, tmp_path):
    earlier = {"before": {"password": "canary-old"}, "before_sensitive": {"password": True}}
    rule = "findings contains finding.fail(each, each.before.password) if some each in input.resources"
    subject = subject_of(plan_of(change("aws_db_instance.a", {}, ["update"], **earlier)))
    (finding,) = load(tmp_path, {"a.rego": HEAD + rule}).judge(opa, subject).findings
    assert finding.message == "(sensitive)"


def test_conftest_messages_name_modules_and_providers(opa, tmp_path):
    expected = {
        "module.git is not allowed.": ("module.git",),
        'Module "registry" is loose': ("module.registry",),
        'the module module.app["a"] is old': ('module.app["a"]',),
        "provider random is loose": ("provider.random",),
        "provider registry.terraform.io/hashicorp/random is loose": ("provider.random",),
        "module.app.provider.random is loose": ("module.app.required_providers.random",),
        "module.git.random_id.a uses provider random": ("module.git.random_id.a",),
        "module sources and module.other are loose": (),
    }
    policy = f"""package main
        deny contains text if some text in {json.dumps(list(expected))}
        warn contains input.configuration.root_module.module_calls.git.source"""
    findings = load(tmp_path, {"a.rego": policy}).judge(opa, planned("modules")).findings
    assert {each.message: each.addresses for each in findings if "git::" not in each.message} == expected
    assert all(each.location for each in findings if each.addresses)
    assert "canary" not in repr(findings)


def test_only_what_the_plan_touches_is_new():
    subject = planned("modules")
    for entry in subject.plan.changes:
        if not entry["address"].startswith('module.app["a"]'):
            entry["change"]["actions"] = ["no-op"]
    old = ["module.git", 'module.app["b"]', "module.git.required_providers.random"]
    new = ["module.app", "module.registry", "required_providers.random", "module.app.required_providers.random"]
    assert [address for address in old + new if is_new([address], subject.inventory)] == new


def test_the_documented_rule_for_a_nested_value(opa, tmp_path):
    page = (Path(__file__).parents[3] / "docs/policy-input.md").read_text()
    (rule,) = re.findall(r"```rego\n(package rules.open_ingress.*?)```", page, re.DOTALL)
    judgement = load(tmp_path, {"a.rego": rule}).judge(opa, planned("aws6"))
    assert [each.addresses for each in judgement.findings] == [("aws_security_group.open",)]
    assert [each.address for each in judgement.unchecked] == ["aws_security_group.late"]


def test_what_no_rule_reads_is_neither_built_nor_sent(opa, tmp_path, monkeypatch):
    sent, evaluate = [], Program.evaluate
    monkeypatch.setattr(Program, "evaluate", lambda *given: sent.append(given[2]) or evaluate(*given))
    rule = """findings contains finding.fail(each, each.name) if some each in input.variables
        findings contains finding.fail(each, each.name) if some each in input.outputs"""
    subject = planned("modules")
    assert len(load(tmp_path, {"a.rego": HEAD + rule}).judge(opa, subject).findings) == 3
    assert "canary" not in json.dumps(sent)
    assert "constraints" not in vars(subject.inventory.declarations)
