import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.cli.test_check import EXAMPLES, policysvc

STACKS = ("billing", "shop", "cluster-aliases-swapped")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in (*STACKS, "cluster-aliases"):
        shutil.copytree(EXAMPLES / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def stacks(*names):
    return [word for name in names for word in (f"{name}/plan.json", "--source", f"{name}/src")]


def test_each_plan_is_judged_as_with_against_in_every_format(folder):
    formats = ("json", "markdown", "sarif", "junit", "patch", "github")
    code, text, _ = policysvc(
        "check", *stacks(*STACKS), *(word for name in formats for word in ("--write", name, name))
    )
    written = {name: (folder / name).read_text() for name in formats}
    assert (code, text.count("FAIL name_taken"), text.count("\n== ")) == (1, 2, 2)
    assert text.splitlines()[-1].startswith("3 of 3 plans failed: billing/plan.json, ")

    together = json.loads(written["json"])
    against = [word for name in STACKS[1:] for word in ("--against", f"{name}/plan.json")]
    alone = json.loads(policysvc("check", *stacks("billing"), *against, "--format", "json")[1])
    assert (together["status"], together["plans"][0]) == ("failed", {"plan": "billing/plan.json"} | alone)

    (run,) = json.loads(written["sarif"])["runs"]
    taken = [each for each in run["results"] if each["ruleId"] == "name_taken"]
    files = [each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for each in taken]
    assert files == ["billing/src/main.tf", "shop/src/main.tf"]
    assert taken[0]["partialFingerprints"] != taken[1]["partialFingerprints"]
    failures = [each.get("message") for each in ElementTree.fromstring(written["junit"]).iter("failure")]
    assert sorted(message.partition("/")[0] for message in failures) == sorted(STACKS * 2)
    assert "file=shop/src/main.tf,line=6::shop/plan.json: aws_s3_bucket" in written["github"]
    assert all(f"\n{name}/plan.json: " in written["markdown"] for name in STACKS)
    subprocess.run(["git", "apply", "patch"], check=True)
    assert (folder / STACKS[2] / "src/main.tf").read_text() != (EXAMPLES / STACKS[2] / "src/main.tf").read_text()


def test_plans_that_share_no_name_pass():
    inside = ("--working-directory", "cluster-aliases/src", "--working-directory", "shop/src")
    code, text, _ = policysvc("check", "cluster-aliases/plan.json", "shop/plan.json", "--source", ".", *inside)
    assert (code, text.splitlines()[-1]) == (0, "All 2 plans passed.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shop/plan.json", "shop/../shop/plan.json"], "One plan is given twice"),
        ([*stacks("shop", "billing"), "cluster-aliases/plan.json"], "--source is given 2 times"),
        (["shop/plan.json", "billing/plan.json", "--url", "http://127.0.0.1:1"], "--url takes one plan"),
        (["shop/plan.json", "billing/src/main.tf"], "error: billing/src/main.tf: "),
    ],
)
def test_bad_input_gives_no_report(arguments, message):
    code, text, errors = policysvc("check", *arguments)
    assert (code, text, message in errors) == (2, "", True), errors
