import shutil
from itertools import permutations

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.model.errors import PolicyError
from policysvc.policy.sets import files
from policysvc.testing.fixtures import find_fixtures
from policysvc.testing.suite import edits
from tests.policy.sets.support import load, write
from tests.support.paths import ROOT


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "set/inner/a.rego", "set/.git/b.rego", "library/c.rego")
    for link, target in {
        "inner/up": "..",
        "inner/again": "..",
        "here": ".",
        "lib": "../library",
    }.items():
        (tmp_path / "set" / link).symlink_to(target)
    assert files.walk(tmp_path / "set") == ["inner/a.rego", "lib/c.rego"]


@pytest.mark.parametrize("target", ["../gone", "shared", "..data/shared"])
def test_a_broken_link_is_refused_unless_it_is_hidden(tmp_path, target):
    touch(tmp_path, "inner/a.rego")
    (tmp_path / "inner/.#a.rego").symlink_to("an editor's lock")
    assert files.walk(tmp_path) == ["inner/a.rego"]
    (tmp_path / "inner/shared").symlink_to(target)
    with pytest.raises(PolicyError, match="inner/shared is a link that leads nowhere"):
        files.walk(tmp_path)


def test_a_key_that_a_config_map_is_dropping_is_no_broken_link(tmp_path):
    touch(tmp_path, "..old/a.rego", "..old/b.rego", "..new/a.rego")
    for link, target in {"..data": "..old", "a.rego": "..data/a.rego", "b.rego": "..data/b.rego"}.items():
        (tmp_path / link).symlink_to(target)
    assert files.walk(tmp_path) == ["a.rego", "b.rego"]
    (tmp_path / "..data_tmp").symlink_to("..new")
    (tmp_path / "..data_tmp").replace(tmp_path / "..data")
    assert files.walk(tmp_path) == ["a.rego"]
    shutil.rmtree(tmp_path / "..new")
    with pytest.raises(PolicyError, match="leads nowhere"):
        files.walk(tmp_path)


@pytest.mark.parametrize("folder", ["set", "library", "facts"])
def test_check_does_not_pass_once_a_linked_folder_has_gone(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    config = 'cloud_facts = ["facts"]\npolicy_set "ours" {\n  path = "set"\n  libraries = ["library"]\n}\n'
    rules = {"set/a.rego": "package a\ndeny contains 1 if false", "shared/b.rego": 'package b\ndeny contains "no"'}
    write(
        tmp_path,
        {"policysvc.hcl": config, "library/.keep": "", "facts/regions.tsv": "cloud\tregion\nacme\tfr-par\n", **rules},
    )
    (tmp_path / folder / "shared").symlink_to("../shared")
    check = ["check", str(ROOT / "policysvc/tools/starter/plan.json"), "--no-builtin"]
    assert CliRunner().invoke(main, check).exit_code == (0 if folder == "facts" else 1)
    shutil.rmtree(tmp_path / "shared")
    result = CliRunner().invoke(main, check)
    assert (result.exit_code, f"{folder}/shared is a link that leads nowhere" in result.output) == (2, True)


def test_a_set_says_which_files_it_read(tmp_path):
    read = {"a.rego": "package a\ndeny contains data.teams.names[_]", "teams/data.json": {"names": []}}
    unread = {
        "plan.json": {"variables": {}},
        "other/key.yaml": "private: x",
        "bad.json": "{",
        "a_test.rego": "package a",
    }
    assert sorted(load(tmp_path, read | unread).files) == [tmp_path / file for file in read]


def test_folders_that_all_link_to_each_other_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_ENTRIES", 1000)
    for here, there in permutations("abcdefghijkl", 2):
        (tmp_path / here).mkdir(exist_ok=True)
        (tmp_path / here / there).symlink_to(f"../{there}")
    with pytest.raises(PolicyError, match="more than 1,000 files and folders"):
        files.walk(tmp_path)
    assert next(edits([tmp_path])) is None


def test_a_set_leaves_out_tests_and_fixtures_unless_they_hold_policies(tmp_path):
    kept = ["a.rego", "b/fixtures/data.json", "b/fixtures/inner/b.rego"]
    touch(tmp_path, *kept, "a_test.rego", "fixtures/one/plan.json", "fixtures/mock_test.rego")
    assert files.list_files(tmp_path) == kept


def test_a_fixture_that_links_lead_to_is_found_once(tmp_path):
    touch(tmp_path, "set/fixtures/one/plan.json", "elsewhere/plan.json")
    (tmp_path / "set/a").symlink_to("fixtures/..")
    for link in ("linked", "same"):
        (tmp_path / "set/fixtures" / link).symlink_to("../../elsewhere")
    assert find_fixtures(tmp_path / "set") == [tmp_path / "set/fixtures/linked", tmp_path / "set/fixtures/one"]


def test_new_and_test_work_in_a_folder_with_links_to_its_parent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "policies").mkdir()
    for link in ("up", "again"):
        (tmp_path / "policies" / link).symlink_to("..")
    for arguments in (["new", "my_regions"], ["test"]):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
