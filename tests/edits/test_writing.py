"""Changes are written in the file's own style, and real `git apply` and `patch` take them."""

import subprocess

import pytest

from policysvc.edits.writing import SourceWriter
from policysvc.model.limits import Limits
from policysvc.model.patch import unified_diff
from policysvc.terraform.source.tree import Source

HEAD = 'resource "a_b" "c" {'


@pytest.fixture(params=["git apply", "patch -p1 --binary --fuzz=0"])
def edited(request, tmp_path):
    def edit(text, make, file="main.tf"):
        (tmp_path / file).write_bytes(text.encode())
        source = Source.from_directory(tmp_path, Limits())
        diff = unified_diff(make(SourceWriter(source, lambda _: True), source.root.block("resource", "a_b", "c")))
        subprocess.run(request.param.split(), cwd=tmp_path, input=diff.encode(), check=True, capture_output=True)
        return (tmp_path / file).read_bytes().decode()

    return edit


def set_provider(writer, block):
    return [writer.set(block, "provider", "a.x")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{HEAD}\n  n = 1\n}}\n", f"{HEAD}\n  provider = a.x\n\n  n = 1\n}}\n"),
        (f"{HEAD} # why\n}}", f"{HEAD} # why\n  provider = a.x\n}}"),
        (f"{HEAD}}}", f"{HEAD}\n  provider = a.x\n}}\n"),
        (f'{HEAD} n = "}}" }} # why\n\n', f'{HEAD}\n  provider = a.x\n\n  n = "}}"\n}} # why\n\n'),
        (f"{HEAD}\n  provider = a.y # why\n}}\n", f"{HEAD}\n  provider = a.x # why\n}}\n"),
        (f"\ufeff{HEAD}\r\n  n = 1\r\n}}\r\n", f"\ufeff{HEAD}\r\n  provider = a.x\r\n\r\n  n = 1\r\n}}\r\n"),
    ],
    ids=["plain", "comment", "empty", "one line", "replaced", "windows"],
)
def test_an_argument_is_set(edited, before, after):
    assert edited(before, set_provider) == after


def test_a_file_may_have_a_space_in_its_name(edited):
    assert edited(f"{HEAD}\n}}\n", set_provider, "my main.tf") == f"{HEAD}\n  provider = a.x\n}}\n"


@pytest.mark.parametrize("gap", range(5))
def test_changes_near_each_other_make_one_patch(edited, gap):
    def text(first, last):
        return "\n".join([HEAD, *first, *(f"  n{number} = 0" for number in range(gap)), f"  z = {last}", "}\n"])

    def both(writer, block):
        return [writer.remove(block.attributes["a"]), writer.replace(block.attributes["z"], "2")]

    assert edited(text(["  a = 1"], 1), both) == text([], 2)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("main.tf.json", b'{"resource": {"a_b": {"c": {}}}}'),
        ("main.tf", HEAD.encode() + b"\n  # caf\xe9\n}\n"),
        ("main.tf", HEAD.encode() + b"\n  # \x1b[2J\n}\n"),
    ],
    ids=["json", "latin-1", "escape"],
)
def test_text_that_cannot_be_quoted_faithfully_gets_no_change(tmp_path, file, content):
    (tmp_path / file).write_bytes(content)
    source = Source.from_directory(tmp_path, Limits())
    assert set_provider(SourceWriter(source, lambda _: True), source.root.block("resource", "a_b", "c")) == [None]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{HEAD}\n}}\n", f"{HEAD}\n}}\n\nmoved {{\n}}\n\nremoved {{\n}}\n"),
        (f"{HEAD}\r\n}}\r\n", f"{HEAD}\r\n}}\r\n\r\nmoved {{\r\n}}\r\n\r\nremoved {{\r\n}}\r\n"),
        (f"{HEAD}\n}}", f"moved {{\n}}\n\nremoved {{\n}}\n\n{HEAD}\n}}"),
    ],
    ids=["plain", "windows", "no last newline"],
)
def test_blocks_from_two_patches_are_added_side_by_side(edited, before, after):
    def add(writer, block):
        one, other = (writer.add_blocks(block.location, f"{kind} {{\n}}") for kind in ("moved", "removed"))
        assert not one.overlaps(other)
        return [one, other]

    assert edited(before, add) == after
