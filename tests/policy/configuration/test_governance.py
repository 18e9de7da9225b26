"""policysvc.hcl, from the file to the verdict."""

from datetime import UTC, datetime, timedelta

import pytest

from policysvc.model.errors import ConfigError, PolicyError
from policysvc.model.run import Run
from policysvc.policy.configuration.config import matches
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.sets.loading import builtin_set
from tests.support.cases import check_document, plan_document
from tests.support.paths import ROOT

REUSED = "name_reused_across_regions"
CLASH = "collision_new_resource_meets_unchanged_one"
TODAY = datetime.now(UTC).date()


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "policysvc.hcl").write_text(text, encoding="utf-8")
        return tmp_path / "policysvc.hcl"

    return write


@pytest.fixture
def judge(opa, config):
    def report(text, case=CLASH, run=None):
        document = plan_document(case) if isinstance(case, str) else case
        return check_document(opa, document, run=run, config=config(text)).report

    return report


def rule(name, *lines):
    return f'rule "{name}" {{\n' + "\n".join(lines) + "\n}\n"


def waiver(address, name="name_collision", expires=TODAY + timedelta(2), extra=""):
    quoted = address.replace('"', '\\"')
    return (
        f'waiver {{\nrule = "{name}"\naddress = "{quoted}"\nreason = "merging"\nowner = "platform"\n'
        f'expires = "{expires}"\n{extra}\n}}\n'
    )


@pytest.mark.parametrize(
    ("level", "levels", "status"),
    [("advisory", ["advisory"], "passed"), ("hard-mandatory", ["hard-mandatory"], "failed"), ("off", [], "passed")],
)
def test_a_rule_takes_its_configured_level(judge, level, levels, status):
    report = judge(rule("name_collision", f'enforcement_level = "{level}"'))
    assert ([finding.level for finding in report.findings], report.status) == (levels, status)


def test_an_advisory_rule_can_be_made_to_block(judge):
    assert not judge(rule("provider_credentials", 'enforcement_level = "soft-mandatory"'), "mgc_aliases").passed


@pytest.mark.parametrize(
    ("run", "passes"),
    [
        (Run("acme", "dev-a"), True),
        (Run("Acme", "DEV-a"), True),
        (Run("acme", "prod"), False),
        (Run("b", "dev-a"), False),
    ],
)
def test_a_scoped_block_applies_only_where_it_matches(judge, run, passes):
    scoped = rule(
        "name_collision", 'enforcement_level = "advisory"', 'workspaces = ["dev-*"]', 'organizations = ["acme"]'
    )
    report = judge(rule("name_collision", 'enforcement_level = "hard-mandatory"') + scoped, run=run)
    assert (report.passed, report.warnings) == (passes, ())


def test_a_scope_that_cannot_be_decided_is_left_out_and_reported(judge):
    report = judge(waiver("*", extra='workspaces = ["*"]'))
    assert not report.passed
    assert "--workspace" in report.warnings[0]


def test_only_new_blocks_what_the_plan_brings_in_and_nothing_older(judge):
    text = rule("resource_region_mismatch", "only_new = true")
    document = plan_document("mgc_aliases_swapped")
    assert not judge(text, document).passed

    for entry in document["resource_changes"]:
        entry["change"] |= {"actions": ["no-op"], "before": entry["change"]["after"]}
    report = judge(text, document)
    assert report.passed
    assert "resource_region_mismatch" in {finding.rule for finding in report.findings}
    assert not judge("", document).passed


def test_parameters_reach_their_rule(judge):
    report = judge(rule(REUSED, 'parameters = { ignore_names = ["hello*"] }'), "lambda_all_regions")
    assert REUSED not in {finding.rule for finding in report.findings}


def test_a_waived_finding_passes_and_stays_visible(judge):
    report = judge(waiver("*"))
    [finding] = report.findings
    assert (report.passed, finding.waived, finding.waivers[0].owner, report.warnings) == (True, True, "platform", ())


def test_every_address_of_a_finding_must_be_waived(judge):
    first, second = judge("").findings[0].addresses
    partly = judge(waiver(first))
    assert not partly.passed
    assert f"does not name {second}" in partly.warnings[0]
    assert judge(waiver(first) + waiver(second)).passed


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (waiver("*", expires=TODAY - timedelta(1)), "expired on"),
        (waiver("module.other.*"), "covers no finding"),
        (waiver("*", name="alias_unused"), "covers no finding"),
        (waiver("*") + rule("name_collision", 'enforcement_level = "hard-mandatory"'), "hard-mandatory"),
    ],
    ids=["expired", "other address", "other rule", "hard-mandatory"],
)
def test_a_waiver_that_does_not_hold_is_reported(judge, text, warning):
    report = judge(text)
    assert not report.passed
    assert warning in report.warnings[0]
    assert "policysvc.hcl:1" in report.warnings[0]
    assert "platform" not in report.warnings[0]  # its owner, who may be another team


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ('a["x"]', 'a["x"]', True),
        ("a[0]", "a0", False),
        ("a?", "ab", False),
        ("module.a.*", "module.ab.x", False),
        ("*.b[*]", "module.a.b[1]", True),
        ("ab*ba", "aba", False),
        ("*a*a", "a", False),
    ],
)
def test_only_the_star_is_special(pattern, text, expected):
    assert matches(pattern, text) is expected


def test_unchecked_can_fail_a_run_and_be_waived(judge):
    case = "clean_tf_json_beside_hcl"
    assert judge("", case).passed
    strict = judge("fail_on_unchecked = true\n", case)
    assert {finding.rule for finding in strict.findings if finding.blocks} == {"unchecked"}
    assert judge("fail_on_unchecked = true\n" + waiver("*", name="unchecked"), case).passed


def test_a_mapping_gives_the_workspace_its_account(opa, config):
    path = config('account_mapping {\nworkspaces = ["prod-*"]\naws = "111122223333"\n}\n')
    for workspace, account in (("prod-eu", "111122223333"), ("dev", None)):
        checked = check_document(opa, plan_document("lambda_all_regions"), run=Run("acme", workspace), config=path)
        assert {provider.account.value for provider in checked.subject.inventory.providers} == {account}


def test_turning_every_rule_off_is_no_pass(judge):
    with pytest.raises(PolicyError, match="No rule applies"):
        judge("".join(rule(each.name, 'enforcement_level = "off"') for each in builtin_set().rules))


def test_a_policy_set_judges_only_its_workspaces(judge, tmp_path):
    (tmp_path / "platform").mkdir()
    (tmp_path / "platform" / "main.rego").write_text('package main\n\ndeny contains "no" if input.resource_changes\n')
    text = 'policy_set "platform" {\npath = "./platform"\nworkspaces = ["prod-*"]\n}\n'
    assert not judge(text, "mgc_aliases", Run("acme", "prod-eu")).passed
    assert judge(text, "mgc_aliases", Run("acme", "dev")).passed
    assert judge(text + waiver("*", name="main.deny"), "mgc_aliases", Run("acme", "prod-eu")).passed


MISTAKES = {
    "rule": ("\n" + rule("name_colision"), r":2: .*Did you mean name_collision\?"),
    "waived rule": (waiver("*", name="alias_unsued"), r":1: .*Did you mean alias_unused\?"),
    "key": (rule("alias_unused", 'enforcment_level = "off"'), r":2: .*Did you mean enforcement_level\?"),
    "level": (rule("alias_unused", 'enforcement_level = "advisery"'), r":2: .*Did you mean advisory\?"),
    "block": ("waivers {\n}\n", r":1: .*Did you mean waiver\?"),
    "top key": ("fail_on_uncheked = true\n", r":1: .*Did you mean fail_on_unchecked\?"),
    "parameter": (rule(REUSED, 'parameters = { ignore_name = ["a"] }'), r"Did you mean ignore_names\?"),
    "parameter type": (rule(REUSED, 'parameters = { ignore_names = "a" }'), "must be a list"),
    "type": (rule(REUSED, 'workspaces = "prod"'), ":2: workspaces: .*wrong form"),
    "label": ("rule {\n}\n", r':1: .*rule "NAME"'),
    "missing owner": (waiver("*").replace('owner = "platform"', ""), ":1: .*'owner' is a required"),
    "date": (waiver("*", expires="30/06/2027"), ":6: expires is not a date"),
    "folder": ('policy_set "a" {\npath = "./nowhere"\n}\n', ":2: .*not a folder"),
    "quotes": ("rule “alias_unused” {\n}\n", ":1: expected"),
}


@pytest.mark.parametrize(("text", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_an_error_with_its_line(config, text, message):
    with pytest.raises(ConfigError, match=message):
        Rulebook.load(config(text))


def test_a_file_saved_on_windows_reads_the_same(config):
    text = rule("alias_unused", 'enforcement_level = "off"') + waiver("*")
    assert Rulebook.load(config(text)).config == Rulebook.load(config("\ufeff" + text.replace("\n", "\r\n"))).config


@pytest.mark.parametrize(
    ("argument", "advice"),
    [("aws = 11122223333", 'aws = "111122223333"'), ('organizations = "acme"', r'organizations = \["acme"\]')],
)
def test_a_value_of_the_wrong_form_gets_an_example(config, argument, advice):
    with pytest.raises(ConfigError, match=f"policysvc.hcl:3: .*Write it like {advice}"):
        Rulebook.load(config(f'account_mapping {{\n  workspaces = ["*"]\n  {argument}\n}}\n'))


def test_a_folder_that_is_named_twice_is_loaded_once(config, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "main.rego").write_text('package main\n\ndeny contains "no" if input.errored\n')
    file = config('policy_set "a" {\n  path = "mine"\n  workspaces = ["prod"]\n}\n')
    assert [rule.name for rule in Rulebook.load(file, [tmp_path / "mine"], builtin=False).rules_for(Run())] == [
        "main.deny"
    ]


def test_a_misspelt_parameter_of_a_users_rule_is_an_error(config):
    folder = ROOT / "examples" / "policies"
    with pytest.raises(ConfigError, match=r"no parameter 'region'\. Did you mean regions\?"):
        Rulebook.load(config('rule "allowed_regions" {\n  parameters = { region = ["eu-west-1"] }\n}\n'), [folder])


@pytest.mark.parametrize(
    ("case", "name", "stays_new"),
    [("mgc_aliases_swapped", "resource_region_mismatch", True), ("lambda_all_regions", REUSED, False)],
)
def test_an_update_makes_a_finding_new_unless_it_is_about_a_name(judge, case, name, stays_new):
    document = plan_document(case)
    for entry in document["resource_changes"]:
        entry["change"] |= {"actions": ["update"], "before": entry["change"]["after"]}
    assert {finding.new for finding in judge("", document).findings if finding.rule == name} == {stays_new}


def test_an_unused_alias_is_new_only_in_a_first_plan(judge):
    document = plan_document("alias_unused_leftover")
    assert {finding.new for finding in judge("", document).findings if finding.rule == "alias_unused"} == {True}
    for entry in document["resource_changes"]:
        entry["change"] |= {"actions": ["no-op"], "before": entry["change"]["after"]}
    assert {finding.new for finding in judge("", document).findings if finding.rule == "alias_unused"} == {False}
