"""Users' policies through `check`: names that meet ours, several folders, and inputs that are missing."""

import json

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from tests.policy.sets.support import change, from_conftest, plan_of, write
from tests.support.paths import ROOT

GONE = plan_of(change("aws_db_instance.main", None, ["delete"], before={"identifier": "main"}))
REUSED = ROOT / "examples/lambda-in-13-regions/plan.json"
DENY = """
package main
import data.helpers
deny contains c.address if { some c in input.resource_changes; c.type in helpers.databases }
"""
HELPERS = 'package helpers\ndatabases := {"aws_db_instance"}'


def native(name, condition="true", message='"mine"'):
    return f"""
        package rules.{name}
        import data.lib.finding
        findings contains finding.fail("plan", {message}) if {condition}
    """


def hcp(condition):
    manifest = 'policy "p" {\n  query = "data.p.deny"\n  enforcement_level = "mandatory"\n}\n'
    return {"pol/policies.hcl": manifest, "pol/p.rego": f'package p\ndeny contains "no" if {condition}'}


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"plan.json": GONE})

    def run(files, options, plan="plan.json"):
        write(tmp_path, files)
        done = CliRunner().invoke(main, ["check", str(plan), "--format=json", *options.split()])
        return done.stderr if done.exit_code == 2 else json.loads(done.stdout)

    return run


def found(report):
    return [(finding["rule"], finding["message"]) for finding in report["findings"]]


def test_a_users_rule_wins_over_a_built_in_one_of_its_name(check):
    name = "name_reused_across_regions"
    files = {
        "pol/a.rego": native(name, f'data.lib.inventory.parameter("{name}", "limit", 0) == 3'),
        "policysvc.hcl": f'rule "{name}" {{\n  parameters = {{ limit = 3 }}\n}}\n',
    }
    report = check(files, "--policy pol --config policysvc.hcl", REUSED)
    assert [each for each in found(report) if each[0] == name] == [(name, "mine")]
    assert [rule["origin"] for rule in report["rules"] if rule["name"] == name] == ["pol"]
    assert report["warnings"] == [
        f"Policy set pol defines {name}, which is used in place of the built-in rule of that name."
    ]


def test_the_built_in_rule_still_guards_the_workspaces_that_theirs_does_not(check):
    name = "name_reused_across_regions"
    files = {"pol/a.rego": native(name), "c.hcl": 'policy_set "dev" {\n  path = "pol"\n  workspaces = ["dev"]\n}\n'}
    report = check(files, "--config c.hcl --workspace prod", REUSED)
    assert [rule["origin"] for rule in report["rules"] if rule["name"] == name] == ["built-in"]
    assert name in dict(found(report))


@pytest.mark.parametrize(
    "theirs", ['package lib.text\nquoted(_) := "theirs"', 'package lib\ntext.quoted(_) := "theirs"']
)
def test_a_users_package_wins_and_our_library_keeps_its_own(check, theirs):
    message = 'concat(" ", [data.lib.text.quoted(1), data.lib.names.display([{"claim": {"name": "ours"}}])])'
    report = check({"pol/a.rego": native("mine", message=message), "pol/b.rego": theirs}, "--policy pol --no-builtin")
    assert found(report) == [("mine", 'theirs "ours"')]
    assert report["warnings"] == ["Policy set pol defines data.lib.text, which is used in place of policysvc's own."]


@pytest.mark.parametrize(
    "library",
    [{"lib/h.rego": HELPERS}, {"lib/d.yaml": "helpers: {databases: [aws_db_instance]}"}],
    ids=["rego", "data"],
)
@pytest.mark.parametrize("options", ["--policy pol --policy lib", "--policy lib --policy pol", "--config c.hcl"])
def test_a_library_may_be_in_another_folder(check, library, options):
    config = 'policy_set "ours" {\n  path = "pol"\n  libraries = ["lib"]\n}\n'
    report = check({"pol/p.rego": DENY, "c.hcl": config} | library, options)
    assert (found(report), report["unchecked"], report["warnings"]) == ([("main.deny", "aws_db_instance.main")], [], [])


def test_folders_that_each_have_rules_share_helpers_as_in_conftest(check, tmp_path):
    report = check({"pol/p.rego": DENY, "lib/h.rego": HELPERS + '\nwarn contains "w"'}, "--policy pol --policy lib")
    assert sorted(found(report)) == from_conftest(tmp_path / "pol", GONE, "-p", tmp_path / "lib")
    assert len(report["findings"]) == 2


def test_folders_that_are_whole_alone_stay_apart(check):
    files = {f"{name}/p.rego": f'package main\nword := "{name}"\ndeny contains word' for name in "ab"}
    assert found(check(files, "--policy a --policy b")) == [("main.deny", "a"), ("main.deny", "b")]


@pytest.mark.parametrize(
    ("reader", "giver"),
    [
        ('banned contains "x"\ndeny contains "no" if "y" in banned', {"b/p.rego": 'package main\nbanned contains "y"'}),
        ('default on := false\ndeny contains "no" if on', {"b/p.rego": "package main\non := true"}),
        (
            'deny contains "no" if data.limits[_] > 1',
            {"a/d.json": {"limits": {"a": 1}}, "b/d.json": {"limits": {"b": 2}}},
        ),
    ],
    ids=["set", "default", "data"],
)
def test_a_folder_may_add_to_what_another_reads(check, reader, giver):
    files = {"a/p.rego": f"package main\n{reader}", "b/own.rego": 'package own\nwarn contains "w"'} | giver
    report = check(files, "--policy a --policy b")
    assert found(report) == [("main.deny", "no"), ("own.warn", "w")]
    assert "use each other" in report["warnings"][0]


def test_an_hcp_set_may_have_a_library(check):
    report = check(hcp("data.helpers.databases") | {"lib/h.rego": HELPERS}, "--policy pol --policy lib")
    assert found(report) == [("p", "no")]


@pytest.mark.parametrize("idle", [{"b/p.rego": 'package other\ndenny contains "d"'}, {"b/README.md": ""}])
def test_a_folder_that_does_nothing_is_an_error(check, idle):
    files = {"a/p.rego": 'package main\nwarn contains "w"'} | idle
    assert "b has no rule, and no rule uses it" in check(files, "--policy a --policy b")


@pytest.mark.parametrize(
    ("options", "expected"),
    [("", "abc"), ("--namespace main", "a"), ("-n main -n aws.s3", "ab"), ("--namespace aws.*", "bc")],
)
def test_a_namespace_chooses_packages(check, options, expected):
    packages = {"a": "main", "b": "aws.s3", "c": "aws.iam"}
    files = {f"pol/{word}.rego": f'package {name}\ndeny contains "{word}"' for word, name in packages.items()}
    assert sorted(message for _, message in found(check(files, f"--policy pol {options}"))) == list(expected)


def test_a_namespace_with_no_rule_is_an_error(check):
    assert "Did you mean main?" in check({"pol/p.rego": DENY}, "--policy pol --namespace mian")
    assert "Give their folder with --policy" in check({}, "--namespace main")


@pytest.mark.parametrize(
    ("files", "rule", "advice"),
    [
        ({"pol/p.rego": DENY}, "main.deny", "another --policy or in the policy_set's libraries"),
        (hcp("input.run.is_destroy"), "p", "--destroy"),
        (hcp("input.run.refresh_only"), "p", "POLICYSVC_TFE_TOKEN"),
        (hcp("input.run.cost_estimate"), "p", "policysvc does not supply"),
        (hcp('input.run.workspace.name == "prod"'), "p", "--workspace"),
        (hcp('input.run[concat("_", ["is", "destroy"])]'), "p", "name the field"),
        (hcp("input.run.speculative == false"), "p", "policysvc simulate"),
        ({"pol/p.rego": native("mine", 'input.run.organization == "acme"')}, "mine", "--organization"),
        (
            {"pol/p.rego": 'package main\ndeny contains "no" if { input.resource_changes; input.run.is_destroy }'},
            "main.deny",
            "--destroy",
        ),
        (
            {"pol/p.rego": 'package main\ndeny contains "no" if { input.run.is_destroy; input.plan }'},
            "main.deny",
            "policies.hcl",
        ),
        ({"pol/p.rego": native("mine", 'input.run.project.name == "Payments"')}, "mine", "--project"),
        ({"pol/p.rego": native("mine", '"pci" in input.run.tags')}, "mine", "--no-tags"),
        ({"pol/p.rego": native("mine", "input.run.workspace_details.auto_apply")}, "mine", "POLICYSVC_TFE_TOKEN"),
    ],
)
def test_a_rule_that_lacks_an_input_cannot_judge(check, files, rule, advice):
    report = check(files | {"strict.hcl": "fail_on_unchecked = true"}, "--policy pol --no-builtin --config strict.hcl")
    if advice.startswith(("another --policy", "policies.hcl")):
        [finding] = report["findings"]
        assert (report["status"], finding["unknown"], advice in finding["message"]) == ("failed", True, True)
        assert [entry["rules"] for entry in report["unchecked"]] == [[rule]]
    else:  # a field of the run
        assert (f"{rule} reads input.run" in report, advice in report) == (True, True)


def test_a_rule_that_tests_for_null_has_dealt_with_it(check):
    assert check({"pol/p.rego": native("mine", "input.run.workspace == null")}, "--policy pol")["unchecked"] == []


def test_full_input_turns_narrowing_off(check):
    narrow = "# METADATA\n# custom: {narrow_to: {types: [aws_s3_bucket]}}\n"
    files = {"pol/p.rego": narrow + native("mine", "count(input.resources) > 0").lstrip(), "c.hcl": "full_input = true"}
    assert found(check(files, "--policy pol")) == []
    assert found(check(files, "--policy pol --config c.hcl")) == [("mine", "mine")]


def test_an_id_outlasts_wording_levels_and_neighbours(check):
    def ids(rules, options=""):
        report = check({"pol/p.rego": f"package main\n{rules}"}, f"--policy pol {options}")
        return {finding["message"]: finding["id"] for finding in report["findings"]}

    [first] = ids('deny contains "aws_db_instance.main goes"').values()
    later = ids('deny contains "Keep aws_db_instance.main"\ndeny contains "a"\ndeny contains "b"', "--workspace w")
    assert later["Keep aws_db_instance.main"] == first
    assert len(set(later.values())) == 3
    assert ids('deny contains "b"') == {"b": later["b"]}


def test_a_key_keeps_two_faults_of_one_resource_apart(check):
    def ids(keys):
        rule = f"""
            package rules.mine
            findings contains data.lib.finding.fail_with("x.y", "bad", {{"key": key}}) if some key in {json.dumps(keys)}
        """
        return {finding["id"] for finding in check({"pol/p.rego": rule}, "--policy pol")["findings"]}

    assert ids(["a", "b"]) == ids(["a"]) | ids(["b"]) != ids(["a"])
