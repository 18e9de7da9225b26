import json
import subprocess
import sys

import pytest

from policysvc.model.errors import BadInput, TooLarge
from policysvc.model.limits import Limits
from policysvc.model.location import Location
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.evaluate import evaluate
from policysvc.terraform.source.provider_syntax import passed_providers
from policysvc.terraform.source.tree import Source, SourceProblem
from policysvc.terraform.source.values import Unknown

MAIN = """\
# resource "aws_vpc" "commented" {
/*
resource "aws_vpc" "commented" {}
*/
locals {
  script = <<-EOT
    }
resource "aws_vpc" "quoted" {
  EOT
  brace  = "}${"{"}" # }
  region = /* inline */ "eu-west-1"
}
resource aws_vpc "main" { cidr = "10.0.0.0/8" }
"""


@pytest.fixture
def source_of(tmp_path):
    def write(files, root="."):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Source.from_directory(tmp_path / root, Limits())

    return write


def value(attribute):
    return evaluate(attribute.expression, {"var": {"env": "prod"}}.get, Budget())


def values(block):
    return {name: value(attribute) for name, attribute in block.attributes.items()}


@pytest.mark.parametrize(
    "saved",
    [MAIN, "\ufeff" + MAIN, MAIN.replace("\n", "\r\n"), MAIN.rstrip(), MAIN.encode() + b"# caf\xe9", MAIN + "# \u201c"],
    ids=["clean", "bom", "crlf", "no last newline", "latin-1 comment", "quote in comment"],
)
def test_blocks_are_found_past_comments_strings_and_heredocs(source_of, saved):
    source = source_of({"main.tf": saved})
    assert source.root.locate("resource", "aws_vpc", "main") == Location("main.tf", 13)
    assert source.root.locate("resource", "aws_vpc", "commented") is None
    assert source.root.locate("resource", "aws_vpc", "quoted") is None
    assert [value(source.root.local(name)) for name in ("brace", "region")] == ["}{", "eu-west-1"]
    assert source.line(Location("main.tf", 5)) == "locals {"
    assert source.line(Location("main.tf", 99)) is None
    assert source.problems == []


def test_locating_and_plain_values_do_not_load_the_parser(tmp_path):
    (tmp_path / "main.tf").write_text(MAIN)
    script = """
import sys
from policysvc.model.limits import Limits
from policysvc.terraform.source.tree import Source
root = Source.from_directory(".", Limits()).root
print(root.locate("locals"), root.local("region").expression.parse().value, "hcl2" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output == "main.tf:5 eu-west-1 False\n"


@pytest.mark.parametrize(
    ("broken", "line", "cause"),
    [
        ('provider "aws" {\n  key = "hunter2\u201d\n}', 2, "string is not closed"),
        ('provider "aws" {\n  key = "hunter2\n}', 2, "string is not closed"),
        ('provider "aws" {\n  key = "hunter2"\n', 1, "brace is not closed"),
        ('provider "aws" {\n  key = ["hunter2"\n}', 2, "bracket is not closed"),
        ('provider "aws" {\n  key = <<EOT\nhunter2\n}', 2, "heredoc is not closed"),
        ('provider "aws" {\n  key "hunter2"\n}', 2, "expected"),
        ('provider "aws" {\n  key = 1\n  key = 2\n}', 3, "set twice"),
        ('provider "aws" {\n' + "a {\n" * 3000 + "}\n" * 3001, 1, "too deeply"),
    ],
    ids=range(8),
)
def test_a_broken_file_costs_only_its_own_facts(source_of, broken, line, cause):
    source = source_of({"main.tf": MAIN, "providers.tf": broken})
    assert source.root.providers() == []
    assert value(source.root.local("region")) == "eu-west-1"
    (problem,) = source.problems
    assert problem.file == "providers.tf"
    assert problem.reason.startswith(f"line {line} ")
    assert cause in problem.reason
    assert "hunter2" not in problem.reason
    assert cause in source.root.why_unread("provider")
    assert source.root.why_unread("locals") is None


@pytest.mark.parametrize("name", ["override.tf", "override.tf.json"])
def test_a_file_that_is_not_hcl_at_all_is_reported_and_may_override_anything(source_of, name):
    source = source_of({"main.tf": MAIN, name: "locals { region = 1 }".encode("utf-16")})
    assert source.root.local("region") is None
    assert source.root.why_unread("provider").startswith(f"{name}:1 does not parse")
    assert [problem.file for problem in source.problems] == [name]


def test_a_broken_expression_is_reported_when_it_is_needed(source_of):
    source = source_of({"main.tf": 'locals {\n  good = "a"\n  bad = [1 2]\n}'})
    assert (value(source.root.local("good")), source.problems) == ("a", [])
    assert value(source.root.local("bad")).reason.startswith("main.tf:3 does not parse")
    assert [problem.file for problem in source.problems] == ["main.tf"]


def test_override_files_replace_arguments_and_nested_blocks(source_of):
    root = source_of(
        {
            "a_override.tf": 'provider "aws" {\n alias = "b"\n region = "new"\n role { arn = 2 }\n}\nlocals { x = 2 }',
            "main.tf": """
                provider "aws" { region = "default" }
                provider "aws" {
                  alias   = "b"
                  region  = "old"
                  profile = "kept"
                  dynamic "role" {}
                  endpoints {}
                }
                locals {
                  x = 1
                  y = 1
                }
                module "app" { source = "./app" }""",
            "override.tf.json": '{"module": {"app": {"size": 3}}}',
        }
    ).root
    default, aliased = root.providers()
    assert values(default) == {"region": "default"}
    assert values(aliased) == {"alias": "b", "region": "new", "profile": "kept"}
    assert [block.kind for block in aliased.blocks] == ["endpoints", "role"]
    assert [value(root.local(name)) for name in "xy"] == [2, 1]
    assert values(root.block("module", "app")) == {"source": "./app", "size": 3}


def test_an_override_in_the_wrong_quotes_makes_its_value_unknown(source_of):
    source = source_of({"main.tf": MAIN, "override.tf": "locals {\n region = \u201cus-east-1\u201d\n}"})
    assert value(source.root.local("region")).reason.startswith("override.tf:2 does not parse")
    assert [problem.file for problem in source.problems] == ["override.tf"]


def test_what_a_broken_override_may_replace_is_not_believed(source_of):
    root = source_of({"main.tf": MAIN, "override.tf": 'locals {\n region = "us-east-1\n}'}).root
    assert root.local("region") is None
    assert value(root.local("brace")) == "}{"


def test_a_tofu_file_hides_its_twin_and_editor_files_are_ignored(source_of):
    source = source_of({"a.tf": "locals { x = 1 }\nlocals { y = 1 }", "a.tofu": "locals { x = 2 }", "._a.tf": "\0"})
    assert (value(source.root.local("x")), source.root.local("y"), source.problems) == (2, None, [])


def test_json_syntax(source_of):
    document = {
        "//": "a comment",
        "variable": {"env": {"default": "${not.a.template}"}},
        "locals": [{"names": {"${var.env}": ["a\\n-${upper(var.env)}"]}}],
        "provider": {"aws": [{"region": "a"}, {"alias": "b", "dynamic": {"role": {"for_each": [1], "content": {}}}}]},
        "module": {"app": {"source": "./app", "providers": {"aws.x": "aws.b"}}},
    }
    root = source_of({"main.tf.json": json.dumps(document, indent=1), "app/main.tf": ""}).root
    assert values(root.block("variable", "env")) == {"default": "${not.a.template}"}
    assert value(root.local("names")) == {"prod": ["a\\n-PROD"]}
    default, aliased = root.providers()
    assert (default.location.line, values(default), aliased.attributes["alias"].text) == (19, {"region": "a"}, "b")
    assert [(block.kind, block.labels, block.blocks[0].kind) for block in aliased.blocks] == [
        ("dynamic", ("role",), "content")
    ]
    assert passed_providers(root.block("module", "app")) == {"aws.x": ("aws", "b", None)}
    assert not isinstance(root.child("app"), Unknown)


@pytest.mark.parametrize("text", ["", '{"locals": {', '{"locals": 3}', "[" * 100_000], ids=range(4))
def test_broken_json_is_a_problem(source_of, text):
    source = source_of({"main.tf.json": text})
    assert source.root.local("x") is None
    assert [problem.file for problem in source.problems] == ["main.tf.json"]


def test_modules_are_found_beside_the_root_and_where_init_put_them(source_of):
    manifest = {"Modules": [{"Key": "app.vpc", "Dir": ".terraform/modules/app.vpc"}]}
    root = source_of(
        {
            "prod/main.tf": 'module "app" { source = "../app" }\nmodule "gone" { source = "./gone" }',
            "app/main.tf": 'module "vpc" { source = "acme/vpc/aws" }\nmodule "dns" { source = "acme/dns/aws" }',
            "prod/.terraform/modules/modules.json": json.dumps(manifest),
            "prod/.terraform/modules/app.vpc/main.tf": 'output "id" {}',
        },
        root="prod",
    ).root
    app = root.child("app")
    assert app.locate("module", "dns") == Location("../app/main.tf", 2)
    assert app.child("vpc").locate("output", "id") == Location(".terraform/modules/app.vpc/main.tf", 1)
    assert "terraform init" in app.child("dns").reason
    assert "folder of module.gone" in root.child("gone").reason
    assert "no call of module.other" in root.child("other").reason


def test_a_broken_manifest_is_a_problem(source_of):
    source = source_of({"main.tf": 'module "a" { source = "a/b/c" }', ".terraform/modules/modules.json": "[]"})
    assert isinstance(source.root.child("a"), Unknown)
    reason = "it is not a list of modules; `terraform init` writes it again"
    assert source.problems == [SourceProblem(".terraform/modules/modules.json", reason)]


def test_a_folder_without_terraform_files_is_refused(source_of):
    with pytest.raises(BadInput, match="has no Terraform files"):
        source_of({"README.md": ""})
    with pytest.raises(BadInput, match="is not a folder"):
        source_of({}, root="README.md")


def test_limits_hold_for_a_folder(tmp_path):
    (tmp_path / "main.tf").write_bytes(b" " * (2**20 + 1))
    with pytest.raises(TooLarge, match="POLICYSVC_MAX_SOURCE_MIB"):
        Source.from_directory(tmp_path, Limits(max_source_mib=1)).root.local("x")
