import json
import subprocess
from pathlib import Path

import pytest

from policysvc.policy.sets.loading import builtin_set
from tests.support.programs import program

CONFIG = """
policy_set "platform" {
  path       = "./policies"
  workspaces = ["prod-*"]
}

rule "alias_unused" {
  enforcement_level = "hard-mandatory"
}
"""


def test_two_new_rules_share_a_folder_and_pass(cli):
    assert [cli("new", name, "--dir", "my rules").exit_code for name in ("owner", "team")] == [0, 0]
    assert cli("test", "my rules").stdout == "coverage 100%\n8 passed\n"
    assert subprocess.run([program("opa"), "fmt", "--fail", "--diff", "my rules"]).returncode == 0


@pytest.mark.parametrize("existing", ["policies/owner/notes.txt", "policies/mine.rego", "policies/policies.hcl"])
def test_new_writes_nothing_where_it_would_clash(cli, write, existing):
    write(existing, "\ufeffpackage rules.owner\r\n")
    assert cli("new", "owner").exit_code == 2
    assert [file.as_posix() for file in Path().rglob("*.*")] == [existing]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("Allowed-Regions", "such as allowed_regions"),
        ("../up", "such as up"),
        ("default", "meaning of its own"),
        ("owner_test", "meaning of its own"),
    ],
)
def test_new_refuses_a_name_that_would_not_work(cli, name, advice):
    done = cli("new", name)
    assert (done.exit_code, list(Path().iterdir())) == (2, [])
    assert advice in done.stderr


@pytest.mark.parametrize(("workspace", "level"), [("prod-eu", "soft-mandatory"), ("dev", "off")])
def test_rules_gives_effective_levels_and_origins(cli, write, workspace, level):
    cli("new", "owner")
    done = cli("rules", "--config", write("policysvc.hcl", CONFIG), "--workspace", workspace, "--format", "json")
    listed = {rule["name"]: (rule["level"], rule["origin"]) for rule in json.loads(done.stdout)["rules"]}
    assert listed == {rule.name: (rule.level, "built-in") for rule in builtin_set().rules} | {
        "alias_unused": ("hard-mandatory", "built-in"),
        "owner": (level, "platform"),
    }


def test_every_builtin_rule_has_a_line_and_a_page(cli):
    table = cli("rules").stdout
    for rule in builtin_set().rules:
        assert f"\n{rule.name} " in table
        assert f"\n# {rule.name}\n" in cli("rules", rule.name).stdout


def test_a_users_description_is_shown_as_text(cli, write):
    write("own/a.rego", '# METADATA\n# description: "Ask \\e[2Jus"\npackage rules.a\n\nfindings := set()\n')
    assert cli("rules", "a", "--policy", "own").stdout.endswith("\n\nAsk \\x1b[2Jus\n")


def test_a_misspelt_rule_gets_a_suggestion(cli):
    done = cli("rules", "name_colision")
    assert done.exit_code == 2
    assert "Did you mean name_collision?" in done.stderr


def test_new_takes_the_name_of_a_built_in_rule_and_says_so(cli):
    assert "used in place of that one" in cli("new", "name_collision").stdout
    assert cli("test").exit_code == 0
    rules = json.loads(cli("rules", "name_collision", "--policy", "policies", "--format", "json").stdout)["rules"]
    assert [(rule["origin"], rule["replaced"]) for rule in rules] == [("policies", False)]
