from itertools import permutations

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.model.errors import PolicyError
from policysvc.policy.sets import files
from policysvc.testing.fixtures import find_fixtures
from policysvc.testing.suite import edits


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
        "knot": "knot",
    }.items():
        (tmp_path / "set" / link).symlink_to(target)
    assert files.walk(tmp_path / "set") == ["inner/a.rego", "knot", "lib/c.rego"]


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
