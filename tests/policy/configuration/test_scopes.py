"""Scopes by project, tag and exclusion, and what happens when the run does not say."""

import pytest

from policysvc.model.errors import ConfigError
from policysvc.model.run import FactsMissing, Run
from policysvc.policy.configuration.config_file import read_config
from tests.policy.configuration.test_governance import CLASH, REUSED, rule, waiver
from tests.support.cases import check_document, plan_document

OFF, ADVISORY, HARD = (f'enforcement_level = "{level}"' for level in ("off", "advisory", "hard-mandatory"))
PCI = 'tags = ["pci"]'
KNOWN = Run("acme", "billing-prod", project="Card Payments", tags={"PCI": "", "env": "Prod", "a=b": "c"})
NAMED = Run("acme", "billing-prod")


def clash(*lines):
    return rule("name_collision", *lines)


def mapping(account, scope):
    return f'account_mapping {{\naws = "{account * 12}"\n{scope}\n}}\n'


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "own").mkdir(exist_ok=True)
        (tmp_path / "own/p.rego").write_text('package main\ndeny contains "no" if input.resource_changes')
        (tmp_path / "policysvc.hcl").write_text(text)
        return tmp_path / "policysvc.hcl"

    return write


@pytest.fixture
def judge(opa, config):
    return lambda text, run: check_document(opa, plan_document(CLASH), run=run, config=config(text)).report


@pytest.mark.parametrize(
    ("scope", "covers"),
    [
        ('projects = ["lab", "card *"]', True),
        ('projects = ["Card"]', False),
        ('tags = ["pci"]', True),
        ('tags = ["env"]', True),
        ('tags = ["other", "ENV = prod"]', True),
        ('tags = ["env=pr*"]', True),
        ('tags = ["pci="]', True),
        ('tags = ["a=b"]', True),
        ('tags = ["env="]', False),
        ('tags = ["env=dev"]', False),
        ('tags = ["prod"]', False),
        ('tags = ["*prod"]', False),
        ('exclude_workspaces = ["*-dev"]', True),
        ('exclude_workspaces = ["*-PROD"]\nworkspaces = ["billing-*"]', False),
        ('tags = ["pci"]\nprojects = ["lab"]', False),
    ],
)
def test_matching(config, scope, covers):
    [block] = read_config(config(clash(OFF, scope))).rules
    assert (block.scope.covers(KNOWN), block.scope.awaits(KNOWN)) == (covers, [])


@pytest.mark.parametrize(
    ("text", "run", "flag"),
    [
        (clash(HARD, PCI), NAMED, "--tag"),
        (clash(HARD, 'projects = ["*"]'), NAMED, "--project"),
        (clash(HARD, 'exclude_workspaces = ["lab"]'), Run(), "--workspace"),
        (clash(OFF) + clash(ADVISORY, PCI), NAMED, "--tag"),
        (clash("only_new = true") + clash("only_new = false", PCI), NAMED, "--tag"),
        (clash(HARD, PCI) + clash("only_new = false"), NAMED, "--tag"),
        (rule(REUSED, 'parameters = { ignore_types = ["x"] }', PCI), NAMED, "--tag"),
        (f'policy_set "own" {{\npath = "own"\n{PCI}\n}}', NAMED, "--tag"),
        (mapping("1", PCI), NAMED, "--tag"),
    ],
)
def test_a_run_is_not_judged_without_a_block_that_might_be_stricter(judge, text, run, flag):
    with pytest.raises(FactsMissing, match=rf"block at .*policysvc.hcl:\d+ depends on .*{flag}"):
        judge(text, run)


@pytest.mark.parametrize(
    ("text", "run"),
    [
        (clash(OFF, PCI), NAMED),
        (clash(ADVISORY, "only_new = true", 'projects = ["*"]'), NAMED),
        (clash(OFF, 'exclude_workspaces = ["prod"]'), Run()),
        (waiver("*", extra=PCI), NAMED),
        (waiver("*", extra='exclude_workspaces = ["prod"]'), Run()),
    ],
)
def test_a_block_that_could_only_loosen_is_left_out_with_a_warning(judge, text, run):
    report = judge(text, run)
    [warning] = report.warnings
    assert "was left out. It depends on the run's" in warning
    assert (report.status, judge(text, KNOWN).status) == ("failed", "passed")


@pytest.mark.parametrize(
    "text",
    [
        clash(HARD, PCI, 'workspaces = ["other"]'),
        clash(HARD, PCI, 'exclude_workspaces = ["billing-*"]'),
        clash(HARD, PCI, 'organizations = ["other"]'),
        clash(HARD, PCI) + clash('enforcement_level = "soft-mandatory"'),
        rule(REUSED, OFF) + rule(REUSED, 'parameters = { ignore_types = ["x"] }', PCI),
        mapping("1", PCI) + mapping("2", 'workspaces = ["*"]'),
    ],
)
def test_a_block_that_cannot_matter_needs_no_facts(judge, text):
    assert [finding.level for finding in judge(text, NAMED).findings] == ["soft-mandatory"]


def test_without_a_workspace_a_plan_that_fails_anyway_gets_its_report(judge):
    report = judge(clash(HARD, PCI, 'workspaces = ["*"]'), Run())
    assert [finding.level for finding in report.findings] == ["soft-mandatory"]
    assert "no workspace was given" in report.warnings[0]


PROD, SOFT = 'workspaces = ["prod-*"]', 'enforcement_level = "soft-mandatory"'
OWN_SET = 'policy_set "own" {\npath = "own"\n%s\n}\n'
ONLY_IN = 'parameters = { regions = ["%s"] }'


def regions(*lines):
    return rule("allowed_regions", *lines)


@pytest.mark.parametrize(
    ("text", "run", "flag"),
    [
        (clash(ADVISORY) + clash(HARD, PROD), Run(), "--workspace"),
        (clash(OFF) + clash(SOFT, 'workspaces = ["billing"]'), Run("acme"), "--workspace"),
        (clash(OFF) + clash(SOFT, 'organizations = ["acme"]'), Run(workspace="app"), "--organization"),
        (clash(OFF) + clash(SOFT, PROD, 'organizations = ["acme"]'), Run(), "--organization .* --workspace"),
        (clash(OFF) + clash(SOFT, PROD, 'exclude_workspaces = ["prod-lab"]'), Run(), "--workspace"),
        (clash(OFF) + clash(SOFT, PROD, PCI), Run(tags={"pci": ""}), "--workspace"),
        (clash(OFF) + clash(SOFT, PROD, PCI), Run(), "--tag"),
        (clash(OFF) + clash(SOFT, PROD) + waiver("*", extra='workspaces = ["prod-old"]'), Run(), "--workspace"),
        (clash(OFF) + OWN_SET % PROD, Run(), "--workspace"),
        (clash(OFF) + regions(HARD, ONLY_IN % "*") + regions(ONLY_IN % "ap-south-1", PROD), Run(), "--workspace"),
        (
            clash(OFF)
            + regions(ONLY_IN % "*")
            + regions(HARD, PROD)
            + regions(ONLY_IN % "ap-south-1", 'workspaces = ["*-in"]'),
            Run(),
            "--workspace",
        ),
    ],
    ids=range(11),
)
def test_without_a_name_a_plan_that_some_name_would_block_is_not_judged(judge, text, run, flag):
    with pytest.raises(FactsMissing, match=rf"block at .*policysvc.hcl:\d+ .*{flag}"):
        judge(text, run)
    assert judge(text, Run("other", "dev")).passed


@pytest.mark.parametrize(
    ("text", "run"),
    [
        (clash(OFF) + regions(HARD, ONLY_IN % "*", PROD), Run()),
        (clash(OFF) + clash(ADVISORY, PROD), Run()),
        (clash(OFF) + clash(SOFT, PROD) + clash(OFF), Run()),
        (clash(OFF) + clash(SOFT, PROD) + waiver("*", extra=PROD), Run()),
        (clash(OFF) + clash(SOFT, PROD, 'organizations = ["other"]'), Run("acme")),
        (clash(OFF) + clash(SOFT, PROD, PCI), Run(tags={})),
        (clash(OFF) + OWN_SET % PROD + rule("main.deny", ADVISORY), Run()),
    ],
    ids=range(7),
)
def test_without_a_name_a_plan_that_no_name_would_block_passes(judge, text, run):
    assert judge(text, run).passed


def test_having_no_tags_decides_a_scope(judge):
    levels = [judge(clash(HARD, PCI), Run(tags=tags)).findings[0].level for tags in ({}, {"pci": ""})]
    assert levels == ["soft-mandatory", "hard-mandatory"]


def test_an_undecided_mapping_does_not_leave_an_earlier_account_standing(config):
    settings = read_config(config(mapping("1", 'workspaces = ["*"]') + mapping("2", PCI)))
    assert [settings.accounts(run) for run in (NAMED, KNOWN)] == [{}, {"aws": "2" * 12}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (clash('tags = { env = "prod" }'), r'Write it like tags = \["pci" ?, "env=prod"\]'),
        (clash("tags = []"), "wrong form"),
        (clash('tags = ["=prod"]'), "no tag can match"),
        (clash('tags = ["a, b"]'), "no tag can match"),
        (clash('project = ["a"]'), "Did you mean projects"),
        (mapping("1", ""), "'workspaces' is a required property"),
    ],
)
def test_a_mistake_is_named(config, text, message):
    with pytest.raises(ConfigError, match=message):
        read_config(config(text))
