"""`policysvc facts` on a provider of which policysvc knows nothing: a copy of the package lacks GitHub's folder."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

from tests.support.paths import ROOT
from tests.support.programs import package, program

CONFIGURATION = """
terraform {
  required_providers {
    github = { source = "%s" }
  }
}

resource "github_branch" "one" {
  repository = "shop"
  branch     = "release"
}

resource "github_branch" "other" {
  repository = var.repository
  branch     = "release"
}

variable "repository" {}
"""


class Home:
    def __init__(self, folder, proxy):
        self.folder = folder
        self.environment = {"HOME": str(folder), "CHECKPOINT_DISABLE": "1", "HTTPS_PROXY": proxy}

    def terraform(self, *arguments):
        command = [program("terraform"), *arguments]
        return subprocess.run(
            command, cwd=self.folder / "work", env=self.environment, capture_output=True, text=True, check=True
        ).stdout

    def policysvc(self, *arguments):
        path = os.pathsep.join(str(program(name).parent) for name in ("terraform", "opa"))
        environment = {"PATH": path, "PYTHONPATH": str(self.folder / "package"), "GITHUB_BASE_URL": "::no address"}
        command = [sys.executable, "-c", "from policysvc.cli import main; main()", *arguments]
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)

    def check(self, repository, *arguments):
        self.terraform("plan", f"-var=repository={repository}", "-out=plan")
        (self.folder / "plan.json").write_text(self.terraform("show", "-json", "plan"))
        return json.loads(self.policysvc("check", "plan.json", "--format", "json", *arguments).stdout)


@pytest.fixture(scope="module")
def refusing_proxy():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


@pytest.fixture(scope="module")
def home(tmp_path_factory, refusing_proxy):
    home = Home(tmp_path_factory.mktemp("home"), refusing_proxy)
    shutil.copytree(ROOT / "policysvc", home.folder / "package/policysvc", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.rmtree(home.folder / "package/policysvc/providers/github")
    (home.folder / "package/policies").symlink_to(ROOT / "policies")
    plugins = package("terraform-provider-github=5.45") / "plugins"
    source = next(plugins.glob("*/*/github")).relative_to(plugins)
    (home.folder / "work").mkdir()
    (home.folder / "work/main.tf").write_text(CONFIGURATION % source)
    home.terraform("init", f"-plugin-dir={plugins}")
    return home


def test_a_provider_gets_keys_with_no_python_and_none_of_the_callers_settings(home):
    before = home.check("shop")
    assert (before["findings"], before["not_covered"]) == ([], [{"type": "github_branch", "count": 2}])
    files = sorted((home.folder / "work").rglob("*"))

    done = home.policysvc("facts", "work", "--ask-ids")

    assert (done.returncode, done.stderr) == (0, "github: asking for its ids, which can take minutes\n")
    assert done.stdout.startswith("github: ")
    assert sorted((home.folder / "work").rglob("*")) == files
    (home.folder / "own.hcl").write_text('cloud_facts = ["cloud_facts"]\n')
    twice, apart = (home.check(repository, "--config", "own.hcl") for repository in ("shop", "blog"))
    assert [(each["rule"], each["addresses"]) for each in twice["findings"]] == [
        ("name_collision", ["github_branch.one", "github_branch.other"])
    ]
    assert (apart["findings"], apart["not_covered"]) == ([], [])


def test_without_asking_only_the_schemas_are_read(home):
    done = home.policysvc("facts", "work", "--out", "unasked")
    assert " 0 with keys" in done.stdout
    assert [file.name for file in (home.folder / "unasked/github/generated").iterdir()] == ["schema.tsv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["package"], "package has no installed providers. Run `terraform init -backend=false` there."),
        (["work", "gitlab"], "work has no provider gitlab. It has github."),
        (["work", "--program", "tf"], "tf is not on PATH."),
        (["work", "--ask-ids", "--provider-block", "colour = 1"], 'An argument named "colour" is not expected here.'),
        (["work", "--provider-block", 'owner = "a"'], "--provider-block is used only with --ask-ids."),
    ],
)
def test_bad_input_is_named_and_writes_nothing(home, arguments, message):
    done = home.policysvc("facts", *arguments, "--out", "refused")
    assert (done.returncode, (home.folder / "refused").exists()) == (2, False)
    assert message in done.stderr
