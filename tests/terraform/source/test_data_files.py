"""Functions on files give what `terraform console` gives, and see nothing outside the source."""

import base64
import io
import json
import os
import subprocess
import tarfile

import pytest

from policysvc.model.limits import MIB, Limits
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.evaluate import evaluate
from policysvc.terraform.source.parse import parse_expression
from policysvc.terraform.source.tree import Source
from policysvc.terraform.source.values import Sensitive, Unknown, ValueSet
from tests.support.programs import program

FILES = {
    "a.yaml": "\ufeffaccounts:\r\n  prod: '012345678901'\r\n",
    ".hidden.yaml": "",
    "sites/b.yml": "region: eu-west-1\n",
    "sites/deep/c.yaml": "e\u0301",
    "sites/d.csv": "\ufeffname,id\r\nprod,1\r\n",
    "list.tftpl": "%{ for k, v in items ~}\n${k}=${upper(v)} \\n $${x}\r\n%{ endfor ~}\n",
    "one.tftpl": "${name}",
    "outer.tftpl": '<${templatefile("one.tftpl", { name = name })}>',
    "self.tftpl": '${templatefile("self.tftpl", {})}',
    "big.txt": "x" * (MIB + 1),
    "bomb.yaml": "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)),
    "nested.yaml": "[" * 100 + "]" * 100,
}
PATTERNS = ["*.yaml", "**", "**/*.{yaml,yml}", "sites/*/?.yaml", "sites/**", "[a-b].*", "[^a]*.yaml", "none/*", "sites"]
AS_TERRAFORM = [
    *(f'file("{path}")' for path in ("a.yaml", "./sites/../sites/deep/c.yaml", "link.yml", "none", "sites")),
    *(f'fileexists("{path}")' for path in ("a.yaml", "none", "sites", "big.txt", "link.yml")),
    *(f'fileset(".", "{pattern}")' for pattern in PATTERNS),
    'fileset("./sites/", "**/*.y*ml")',
    'fileset("sites", "../*.yaml")',
    'yamldecode(file("a.yaml"))',
    'csvdecode(file("sites/d.csv"))',
    'templatefile("list.tftpl", { items = { b = "x", a = "y" } })',
    'templatefile("one.tftpl", { name = "n" })',
    'templatefile("one.tftpl", {})',
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files") / "src"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    (folder / "link.yml").symlink_to("sites/b.yml")
    listed = "".join(f'try({text}, "fails"),\n' for text in AS_TERRAFORM)
    (folder / "main.tf").write_text(f"locals {{\nall = [\n{listed}]\n}}\n")
    return folder


@pytest.fixture(params=["folder", "archive"])
def source_in(request):
    def archived(folder):
        stream = io.BytesIO()
        with tarfile.open(fileobj=stream, mode="w:gz") as archive:
            archive.add(folder, ".")
        return Source.from_archive(io.BytesIO(stream.getvalue()), None, Limits())

    return archived if request.param == "archive" else lambda folder: Source.from_directory(folder, Limits())


def value(source, text):
    found = evaluate(parse_expression(text), {}.get, Budget(), source.data_files)
    return list(found) if isinstance(found, ValueSet) else found


def test_values_and_failures_match_terraform(folder, source_in):
    console = subprocess.run(
        [program("terraform"), "console", "-no-color", f"-state={folder.parent}/none.tfstate"],
        input="base64encode(jsonencode(local.all))\n",
        cwd=folder,
        env={**os.environ, "CHECKPOINT_DISABLE": "1"},
        capture_output=True,
        text=True,
    )
    assert console.returncode == 0, console.stderr
    theirs = json.loads(base64.b64decode(json.loads(console.stdout.splitlines()[-1])))
    source = source_in(folder)
    ours = {text: value(source, f'try({text}, "fails")') for text in AS_TERRAFORM}
    assert ours == dict(zip(AS_TERRAFORM, theirs, strict=True))


def test_nothing_outside_the_source_is_seen(tmp_path, source_in):
    for name in ("src/main.tf", "src-other/a.txt"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("")
    (tmp_path / "src/up").symlink_to("../src-other")
    (tmp_path / "src/absolute").symlink_to(tmp_path / "src-other")
    source = source_in(tmp_path / "src")
    for way in ("../src-other", "up", "absolute", tmp_path / "src-other", "~"):
        for call in ('file("%s/a.txt")', 'fileexists("%s/b")', 'fileset("%s", "*")', 'templatefile("%s/a.txt", {})'):
            assert "outside the source" in value(source, f"try({call % way}, 1)").reason
    assert "outside the source" in value(source, 'fileset(".", "**")').reason


def test_what_is_too_large_is_unknown(folder, source_in):
    source = source_in(folder)
    for text in (
        'file("big.txt")',
        'yamldecode(file("bomb.yaml"))',
        'yamldecode(file("nested.yaml"))',
        'templatefile("self.tftpl", {})',
        f'fileset(".", "{"{a,b}" * 40}")',
    ):
        assert isinstance(value(source, f"try({text}, 1)"), Unknown), text


def test_marks_are_kept(folder, source_in):
    source = source_in(folder)
    assert value(source, 'templatefile("outer.tftpl", { name = sensitive("s") })') == Sensitive("<s>")
    assert value(source, 'yamldecode(file(sensitive("link.yml"))).region') == Sensitive("eu-west-1")
