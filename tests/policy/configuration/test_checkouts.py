"""A checkout that git calls clean may still lack rules."""

import shutil
import subprocess

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.model.errors import PolicyError
from policysvc.policy.configuration import reloading
from policysvc.policy.configuration.rulebook import Rulebook
from tests.policy.sets.support import write
from tests.support.paths import ROOT

PLAN = str(ROOT / "examples/shop/plan.json")
OWN = {
    "policysvc.hcl": 'policy_set "platform" {\n  path = "rules"\n}\n',
    "rules/own.rego": 'package own\n\ndeny contains "never" if input.absent\n',
    "rules/own_test.rego": "package own\n\ntest_passes if count(deny) == 0\n",
}
SHARED = {"shared.rego": 'package shared\n\ndeny contains "shared" if input.format_version\n'}
CAUSES = {"submodule": "is not checked out", "link": "a plain file here"}


def git(folder, *arguments):
    options = ["-c", "user.name=ci", "-c", "user.email=ci@example.com", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", "-C", folder, *options, *arguments], check=True, capture_output=True)


def commit(folder):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add policies"]):
        git(folder, *arguments)


@pytest.fixture(params=CAUSES)
def kind(request):
    return request.param


@pytest.fixture
def clones(tmp_path, kind):
    """A whole clone and an incomplete one, of a repository whose only denying rule comes from elsewhere."""
    origin = write(tmp_path / "origin", OWN)
    commit(origin)
    if kind == "submodule":
        commit(write(tmp_path / "shared", SHARED))
        git(origin, "submodule", "add", tmp_path / "shared", "rules/team #1")
    else:
        write(origin / "shared", SHARED)
        (origin / "rules/shared").symlink_to("../shared")
    commit(origin)
    git(tmp_path, "clone", "--recurse-submodules", origin, "whole")
    git(tmp_path, "clone", "-c", "core.symlinks=false", origin, "incomplete")
    return tmp_path / "whole", tmp_path / "incomplete"


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    return result.exit_code, result.output


def test_every_command_refuses_it(clones, kind):
    whole, incomplete = clones
    assert run("check", PLAN, "--config", whole / "policysvc.hcl")[0] == 1
    shutil.rmtree(incomplete / ".git")  # as in an image
    config = ("--config", incomplete / "policysvc.hcl")
    for arguments in (("check", PLAN, *config), ("check", PLAN, "--policy", incomplete / "rules"), ("test", *config)):
        code, output = run(*arguments)
        assert (code, CAUSES[kind] in output) == (2, True), output


def test_a_watched_folder_keeps_its_rules(clones, kind, tmp_path, opa, monkeypatch):
    for name in ("LOOK_EVERY_SECONDS", "SETTLE_SECONDS", "SETTLE_AFTER_LOSS_SECONDS"):
        monkeypatch.setattr(reloading, name, 0)
    (current := tmp_path / "current").symlink_to(clones[0])
    config, record, reloads = current / "policysvc.hcl", tmp_path / "record", []
    reloading.record_cold_start(config, record)
    watched = reloading.ReloadingRulebook(config, record, opa, reloads.append)
    before = watched.current()
    current.unlink()
    current.symlink_to(clones[1])
    assert watched.current() is before
    assert CAUSES[kind] in str(reloads[0])
    with pytest.raises(PolicyError, match=CAUSES[kind]):
        reloading.record_cold_start(config, record)


def test_a_clone_that_was_committed_inside_another_is_a_submodule_too(tmp_path):
    commit(write(tmp_path / "origin/rules/shared", SHARED))
    commit(write(tmp_path / "origin", OWN))
    git(tmp_path, "clone", "origin", "clone")
    assert run("check", PLAN, "--config", tmp_path / "origin/policysvc.hcl")[0] == 1
    assert CAUSES["submodule"] in run("check", PLAN, "--config", tmp_path / "clone/policysvc.hcl")[1]


def test_what_hides_no_rule_is_accepted(tmp_path):
    submodules = ("vendor", "rules/.tools", "rules/removed", "rules/present")
    files = {
        ".gitmodules": "".join(f'[submodule "{path}"]\n\tpath = {path}\n' for path in submodules),
        "rules/present/README.md": "",
        "LICENSE": "",
        "rules/LICENSE": "../LICENSE",
        "rules/VERSION": "1.2",
        "rules/prefix.txt": "/tmp",
        "rules/owner": "acme/platform",
        "rules/paths.txt": "../elsewhere\n",
        "rules/fixtures/one/src/modules": "../modules",
    }
    write(tmp_path, OWN | files)
    commit(tmp_path)
    for empty in ("vendor", "rules/.tools", "rules/vendor"):
        (tmp_path / empty).mkdir()
    assert [rule.name for rule in Rulebook.load(tmp_path / "policysvc.hcl", builtin=False).sets[0].rules] == [
        "own.deny"
    ]
