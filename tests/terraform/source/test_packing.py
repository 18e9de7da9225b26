"""Packed source reads as its folder does, and holds little else."""

import gzip
import json
import tarfile
from contextlib import suppress
from functools import partial
from io import BytesIO

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.views.data_files import files_to_judge
from policysvc.model.errors import TooLarge
from policysvc.model.limits import Limits
from policysvc.model.run import Run
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.packing import pack
from policysvc.terraform.source.tree import Source
from policysvc.terraform.source.values import EvaluationError, Unsupported
from tests.support import cases
from tests.support.paths import CASES

READS = 'locals {\n  settings = file("settings.yaml")\n}\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def reading(*names):
    """Stands for an evaluation that reads these files."""

    def choose(open_source):
        files = open_source().data_files
        for name in names:
            with suppress(Unsupported, EvaluationError):
                files.text(name)
        return files.paths_read

    return choose


def judging(document, run=None):
    return partial(files_to_judge, Plan(document), load_facts(), run or Run())


def queue_plan(change, expressions, of_provider):
    queue = {"address": "aws_sqs_queue.jobs", "mode": "managed", "type": "aws_sqs_queue", "name": "jobs"}
    return {
        "format_version": "1.2",
        "planned_values": {},
        "resource_changes": [queue | {"change": {"actions": ["create"]} | change}],
        "configuration": {
            "provider_config": {"aws": {"name": "aws", "expressions": of_provider}},
            "root_module": {"resources": [queue | {"provider_config_key": "aws", "expressions": expressions}]},
        },
    }


def unpacked(folder, choose, workspace=None, plan=None):
    archive, working_directory = pack(folder, Limits(), choose, workspace, plan)
    return Source.from_archive(BytesIO(archive), working_directory, Limits())


def test_every_case_gives_the_report_of_its_folder(opa):
    def has_more_than_a_root(case):
        return any(not file.name.endswith(".tf") for file in (CASES / case / "src").iterdir())

    chosen = [case for case in cases.NAMES if has_more_than_a_root(case) or "env" in cases.labels(case)]
    assert len(chosen) > 20
    for case in chosen:
        workspace = cases.labels(case).get("env", {}).get("TF_WORKSPACE")
        document = cases.plan_document(case)
        source = unpacked(CASES / case / "src", judging(document), workspace, Plan(document))
        packed, local = (
            cases.check_document(opa, cases.plan_document(case), each).report
            for each in (source, cases.source_of(case))
        )
        assert packed == local, case


def test_only_terraform_files_go_unless_an_expression_reads_files(tmp_path):
    call = 'module "a" {\n  source = "../../modules/a"\n}\n'
    write(tmp_path, {"live/prod/main.tf": call, "live/prod/notes.txt": "", "modules/a/a.tf": "", "modules/b/b.tf": ""})
    archive, working_directory = pack(tmp_path / "live/prod", Limits(), reading())
    with tarfile.open(fileobj=BytesIO(archive)) as opened:
        assert (opened.getnames(), working_directory) == (["live/prod/main.tf", "modules/a/a.tf"], "live/prod")


def test_secrets_are_withheld_and_unknown_but_not_absent(tmp_path):
    withheld = {
        "terraform.tfstate": "canary",
        "terraform.tfstate.backup": "canary",
        "terraform.tfstate.d/dev/terraform.tfstate": "canary",
        "pulled.json": json.dumps({"version": 4, "terraform_version": "1.15.5", "outputs": "canary"}, indent=2),
        "plan.json": json.dumps({"format_version": "1.2", "terraform_version": "1.15.5", "variables": "canary"}),
        "tfplan": "PK\0canary",
        "prod.auto.tfvars": "canary",
        "deploy.pem": "-----BEGIN RSA PRIVATE KEY-----\ncanary",
        ".env": "canary",
        ".git/config": "canary",
        ".terraform/terraform.tfstate": "canary",
        ".terraform/providers/aws/LICENSE": "canary",
        "../outside.txt": "canary",
        "../shared/data.txt": "canary",
    }
    root = tmp_path / "root"
    call = 'module "shared" {\n  source = "../shared"\n}\n'
    write(root, {"main.tf": READS + call, "settings.yaml": "a: 1", "../shared/main.tf": "", **withheld})
    (root / "link.txt").symlink_to("../outside.txt")
    choose = reading("settings.yaml", "absent.yaml", "link.txt", *withheld)
    assert b"canary" not in gzip.decompress(pack(root, Limits(), choose, "dev").archive)
    files = unpacked(root, choose, "dev").data_files
    assert (files.text("settings.yaml"), files.exists("absent.yaml")) == ("a: 1", False)
    for name in (*withheld, "link.txt"):
        with pytest.raises(Unsupported):
            files.text(name)


def test_only_the_files_that_judging_reads_go(tmp_path, opa):
    main = """
provider "aws" {
  region = yamldecode(templatefile("settings.tpl", { number = 1 })).region
  token  = file("token.txt")
}
locals {
  secrets = yamldecode(file("secrets.yaml"))
}
resource "aws_sqs_queue" "jobs" {
  name   = "jobs"
  policy = local.secrets.key
}
"""
    beside = dict.fromkeys(("token.txt", "prod.env", "ci/credentials.json"), "canary")
    files = {"main.tf": main, "settings.tpl": "region: eu-west-${number}", "secrets.yaml": "key: canary"}
    write(tmp_path, files | beside)
    expressions = {"policy": {"references": ["local.secrets"]}}
    document = queue_plan({"after": {"name": "jobs"}}, expressions, {"region": {}, "token": {}})
    sent = gzip.decompress(pack(tmp_path, Limits(), judging(document)).archive)
    assert [text for text in (b"canary", b"prod.env", b"credentials.json") if text in sent] == []
    source = unpacked(tmp_path, judging(document))
    [resource] = cases.check_document(opa, document, source).subject.inventory.resources
    assert resource.region.value == "eu-west-1"
    for name in ("prod.env", "absent.env"):
        with pytest.raises(Unsupported, match="was not sent"):
            source.data_files.exists(name)


@pytest.mark.parametrize(("run", "wanted"), [(Run(), [b"in-policy"]), (Run(id="1"), [b"in-policy", b"in-script"])])
def test_files_behind_unknown_values_go_and_a_recorded_run_adds_what_approvals_cover(tmp_path, run, wanted):
    main = """
resource "aws_sqs_queue" "jobs" {
  policy = templatefile("policy.tpl", { at = timestamp() })
  provisioner "local-exec" {
    command = file("script.sh")
  }
}
"""
    write(tmp_path, {"main.tf": main, "policy.tpl": "in-policy ${at}", "script.sh": "in-script"})
    document = queue_plan({"after": {}, "after_unknown": {"policy": True}}, {"policy": {}}, {})
    sent = gzip.decompress(pack(tmp_path, Limits(), judging(document, run)).archive)
    assert [text for text in (b"in-policy", b"in-script") if text in sent] == wanted


def test_a_pattern_finds_the_same_files_and_sends_none_of_their_text(tmp_path):
    write(tmp_path, {"main.tf": READS, **dict.fromkeys(("a/1.json", "a/b/2.json", "a/b/other.env"), "canary")})

    def found(source):
        return source.data_files.matching("a", "**/*.json", Budget())

    def choose(open_source):
        found(open_source())
        return ()

    assert found(unpacked(tmp_path, choose)) == {"1.json", "b/2.json"}
    assert b"canary" not in gzip.decompress(pack(tmp_path, Limits(), choose).archive)


def test_links_lead_where_they_did(tmp_path):
    calls = 'module "a" {\n  source = "./a"\n}\nmodule "gone" {\n  source = "./gone"\n}\n'
    inner = 'module "b" {\n  source = "../b"\n}\nmodule "self" {\n  source = "./"\n}\n'
    write(tmp_path, {"root/main.tf": calls, "shared.tf": READS, "lib/a/a.tf": inner, "lib/b/b.tf": "", "root/c/x": "1"})
    links = {"a": tmp_path / "lib/a", "shared.tf": "../shared.tf", "lost.tf": "nowhere", "settings.yaml": "c/x"}
    for name, target in links.items():
        (tmp_path / "root" / name).symlink_to(target)
    for source in (
        Source.from_directory(tmp_path / "root", Limits()),
        unpacked(tmp_path / "root", reading("settings.yaml")),
    ):
        assert source.root.child("a").child("b").path == "../lib/b"
        assert (source.root.local_names(), source.data_files.text("settings.yaml")) == (["settings"], "1")
        assert [problem.file for problem in source.problems] == ["lost.tf"]


def test_selected_workspace_goes_along(tmp_path):
    write(tmp_path, {"main.tf": "", ".terraform/environment": "dev"})
    assert (unpacked(tmp_path, reading()).workspace, unpacked(tmp_path, reading(), "prod").workspace) == ("dev", "prod")


def test_too_many_files_are_refused(tmp_path):
    write(tmp_path, {"main.tf": READS, **{f"{number}.txt": "" for number in range(9)}})
    with pytest.raises(TooLarge, match="more than 5 files"):
        pack(tmp_path, Limits(max_source_files=5), reading(*(f"{number}.txt" for number in range(9))))
