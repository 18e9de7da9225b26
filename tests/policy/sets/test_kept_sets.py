"""A compiled set that is kept on disk never stands in for a changed one."""

import subprocess
import sys

import pytest

from policysvc.policy.sets import compiling, loading
from tests.policy.sets.support import load, messages, plan_of, subject_of, write
from tests.support.paths import ROOT

FILES = {"p.rego": "package main\ndeny contains word if some word in data.words", "d.json": {"words": ["a"]}}


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/policysvc/sets"


@pytest.fixture
def words(opa, tmp_path, kept):
    return lambda files: [text for _, text in messages(load(tmp_path / "set", files).judge(opa, subject_of(plan_of())))]


def test_an_unchanged_set_is_not_compiled_again(words, monkeypatch):
    words(FILES)
    monkeypatch.delattr(compiling, "compile_set")
    assert words(FILES) == ["a"]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"d.json": {"words": ["b"]}}, ["b"]),
        ({"p.rego": 'package main\ndeny contains "c"'}, ["c"]),
        ({"more/q.rego": 'package main\ndeny contains "d"'}, ["a", "d"]),
    ],
)
def test_any_edit_counts(words, edit, expected):
    words(FILES)
    assert words(edit) == expected


def test_a_change_to_any_file_of_policysvc_counts(words, kept, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "_PACKAGE", write(tmp_path / "package", {"any/where/table.tsv": "a"}))
    monkeypatch.setattr(loading, "_package_stamp", loading._package_stamp.__wrapped__)
    words(FILES)
    write(tmp_path / "package", {"any/__pycache__/module.pyc": ""})
    words(FILES)
    assert len(list(kept.iterdir())) == 1
    write(tmp_path / "package", {"any/where/table.tsv": "b"})
    words(FILES)
    assert len(list(kept.iterdir())) == 2


def test_a_check_with_cached_sets_imports_nothing_that_compiles(kept):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from policysvc.cli import main; main()"
    plan, policy = ROOT / "examples/lambda-in-13-regions/plan.json", ROOT / "benchmarks/policy"
    command = [sys.executable, "-c", script, "check", plan, "--policy", policy]
    first, second = (set(subprocess.run(command, capture_output=True, text=True).stdout.split()) for _ in range(2))
    names = ("sets.compiling", "sets.lint", "rego.parser", "rego.syntax", "rego.tracing", "unknowns.twin")
    assert {f"policysvc.policy.{name}" for name in names} <= first - second
    assert "policysvc.render.text" in second


def test_a_damaged_copy_is_passed_over(words, kept):
    words(FILES)
    [file] = kept.iterdir()
    file.write_bytes(file.read_bytes().replace(b"words", b"wrong"))
    assert words(FILES) == ["a"]


def test_a_cache_that_cannot_be_written_is_no_error(words, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert words(FILES) == ["a"]


def test_only_the_latest_are_kept(words, kept, monkeypatch):
    monkeypatch.setattr(loading, "MAX_CACHED_SETS", 2)
    for word in "abc":
        words(FILES | {"d.json": {"words": [word]}})
    assert len(list(kept.iterdir())) == 2
