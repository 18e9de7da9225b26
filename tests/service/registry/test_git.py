import io
import json
import random
import subprocess
import threading
import time
from datetime import UTC, datetime

import pytest

from policysvc.inventory.inventory import Inventory
from policysvc.model.errors import ConfigError
from policysvc.model.limits import MIB, Limits
from policysvc.model.run import Run, SourceMissing
from policysvc.pipeline import Checker
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.service.modules import downloads as module_downloads
from policysvc.service.modules import git
from policysvc.service.settings import Settings
from policysvc.terraform.plan.read import read_plan
from policysvc.terraform.source.module_source import git_source
from policysvc.terraform.source.values import Unknown
from scripts.cloud_stand_ins import _self_signed
from tests.policy.sets.support import write
from tests.service.registry.reading import SourceReader
from tests.service.registry.site_files import KEY_LOCAL, MODULE, NAME, site
from tests.support.git_server import AUTHORIZATION, PASSWORD, GitServer
from tests.support.programs import program
from tests.support.registry import Registry, tar_gz
from tests.support.service import Service

FILES = {"main.tf": MODULE}
# The same to a plan, but without the fault.
MENDED = {"main.tf": MODULE.replace(KEY_LOCAL, "kms_key_arn = null")}
FAULT = ["cross_region_reference"]


@pytest.fixture
def server(tmp_path):
    with GitServer(tmp_path / "git") as running:
        yield running


class Worker:
    """It keeps its cache from one plan to the next."""

    def __init__(self, server, opa, **settings):
        given = {
            f"POLICYSVC_{name.upper()}": text for name, text in ({"git_origins": server.origin} | settings).items()
        }
        self._reader, self._opa, self._origin = SourceReader(Settings.from_environment(given)), opa, server.origin

    def read(self, plan_json, archive):
        plan = read_plan(io.BytesIO(plan_json), Limits())
        source, notes = self._reader.read(archive, "", plan, None)
        self.notes = " ".join(notes)
        return plan, source

    def judge(self, source="git::{}/site.git?ref=v1", name="faulty", version="", planned_at=None):
        plan_json, archive = site(name, source.format(self._origin), version)
        if planned_at:
            stamp = datetime.fromtimestamp(planned_at, UTC).isoformat()
            plan_json = json.dumps(json.loads(plan_json) | {"timestamp": stamp}).encode()
        plan, source = self.read(plan_json, archive)
        report = Checker(self._opa).check(plan, source, Run(missing_source=source.failed_downloads)).report
        return [finding.rule for finding in report.findings]


@pytest.fixture
def worker(server, opa):
    return Worker(server, opa)


def planned(folder, files, environment):
    """The plan that Terraform makes, and the archive that version control would give."""
    write(folder, files)
    for arguments in (["init"], ["plan", "-out=tfplan"], ["show", "-json", "tfplan"]):
        command = [program("terraform"), *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
    return done.stdout, tar_gz(files)


@pytest.mark.parametrize(
    ("source", "url", "subdir", "ref"),
    [
        ("git::https://Git.example:443/a/b.git", "https://git.example/a/b.git", ".", "HEAD"),
        ("git::https://me:p@ss@git.example/b//x/y?depth=1&ref=a%2Fb", "https://git.example/b", "x/y", "a/b"),
        ("git::https://org@git.example/my%20app/_git/b?ref=v1", "https://git.example/my%20app/_git/b", ".", "v1"),
        (
            "git::ssh://git@git.example:2222/~a/b.git?sshkey=abc&ref=v1",
            "ssh://git@git.example:2222/~a/b.git",
            ".",
            "v1",
        ),
        ("git@git.example:a/b.git//x?ref=main", "ssh://git@git.example/a/b.git", "x", "main"),
        ("git::deploy@git.example:a/b.git", "ssh://deploy@git.example/a/b.git", ".", "HEAD"),
        ("github.com/a/b", "https://github.com/a/b.git", ".", "HEAD"),
        ("github.com/a/b.git//x?ref=v1", "https://github.com/a/b.git", "x", "v1"),
        ("git::github.com/a/b/x/y?ref=v1", "https://github.com/a/b.git", "x/y", "v1"),
    ],
)
def test_forms_of_an_address(source, url, subdir, ref):
    address, folder = git_source(source)
    assert (address.url, folder, address.ref) == (url, subdir, ref)


@pytest.mark.parametrize(
    "source",
    [
        *(
            "git::ext::program",
            "git::file:///srv/b",
            "git::/srv/b",
            "git::git://git.example/b",
            "https://git.example/b",
        ),
        *("git::ssh://-option/b", "git::ssh://-option@git.example/b", "git@git.example:-option", "git::--option"),
        *(f"git::https://git.example/b?ref={ref}" for ref in ("--option", "a:b", "v*", "a%0Ab", "a^{{}}")),
        *("git::https://git.example/a/../b", "git::https://git.example/%2e%2e/b", "git::https://me:12/3@git.example/b"),
    ],
)
def test_what_could_be_an_option_or_another_transport_is_no_address(source):
    assert git_source(source) is None


@pytest.mark.parametrize("entry", ["github.com", "https://a/acme/*", "https://me:hunter2@github.com", "git://a"])
def test_an_entry_that_is_no_origin_is_refused(entry):
    with pytest.raises(ConfigError, match="Entry 2 of POLICYSVC_GIT_ORIGINS is not an origin"):
        Settings.from_environment({"POLICYSVC_GIT_ORIGINS": f"ssh://git@github.com/,{entry}"})


def test_each_kind_of_ref_leads_to_its_commit(server, worker):
    commit = server.commit({"site/main.tf": MODULE})
    server.git("tag", "-a", "-m", "Release", "annotated")
    server.git("branch", "team/topic")
    server.commit({"site/main.tf": MENDED["main.tf"]}, "v2")
    for ref in ("v1", "annotated", "team/topic&depth=1", "tags/v1", commit, commit[:8]):
        assert worker.judge("git::{}/site.git//site?ref=" + ref) == FAULT
        assert f"(commit {commit[:12]}) for module.dr" in worker.notes
    assert worker.judge("git::{}/site.git//site") == []


def test_a_commit_is_downloaded_once_and_a_tag_is_always_looked_up(server, worker):
    commit = server.commit(FILES)
    worker.judge()
    server.requests.clear()
    assert (worker.judge("git::{}/site.git?ref=" + commit), server.requests) == (FAULT, [])
    assert worker.judge() == FAULT
    assert server.requests
    assert not any(b"command=fetch" in body for *_, body in server.requests)


def test_ssh_and_shorthands_go_as_the_operators_configuration_says(server, opa, tmp_path):
    server.commit(FILES, repository="acme/site.git")
    ssh = tmp_path / "ssh"
    ssh.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexec git upload-pack {server.folder}/acme/site.git\n')
    ssh.chmod(0o755)
    config = server.operators_config(
        f'[core]\n  sshCommand = {ssh}\n[url "{server.origin}/"]\n  insteadOf = https://github.com/\n'
    )
    worker = Worker(server, opa, git_origins="https://github.com ssh://127.0.0.1", git_config=config)
    assert worker.judge("github.com/acme/site?ref=v1") == FAULT
    assert worker.judge("git@127.0.0.1:acme/site.git?ref=v1&sshkey=hunter2") == FAULT
    assert (tmp_path / "calls").read_text().endswith(" git@127.0.0.1 git-upload-pack '/acme/site.git'\n")


def test_a_registry_may_point_to_git(server, opa, tfe):
    server.commit({"site/main.tf": MODULE})
    registry = Registry(tfe, needs_token=False)
    registry.publish(NAME, "1.2.0", b"", f"git::{server.origin}/site.git//site?ref=v1")
    source = f"{registry.host}/{NAME}"
    assert Worker(server, opa, registry_origins=tfe.api.origin, git_origins="").judge(source) == []
    assert server.requests == []
    worker = Worker(server, opa, registry_origins=tfe.api.origin)
    assert worker.judge(source, version="1.2.0") == FAULT
    server.commit({"site/main.tf": MENDED["main.tf"]})
    with pytest.raises(SourceMissing, match=r"1\.2\.0 of .* may have moved"):
        worker.judge(source, version="1.2.0", planned_at=time.time())


@pytest.mark.parametrize("move", ["new commit", "new tag of an old commit", "other blocks", "deleted"])
def test_a_tag_that_moved_after_the_plan_gives_no_pass(server, worker, move):
    planned_at = time.time() - 5
    other = {"main.tf": MENDED["main.tf"] + 'output "new" { value = 1 }'}
    server.commit(other if move == "other blocks" else MENDED, **{"date": None} if move == "new commit" else {})
    if move == "new tag of an old commit":
        server.git("tag", "-f", "-a", "-m", "Moved", "v1", date=None)
    if move == "deleted":
        server.git("tag", "-d", "v1")
    with pytest.raises(SourceMissing, match=r"moved|has no tag or branch v1"):
        worker.judge(planned_at=planned_at)


def test_a_tag_that_was_seen_to_move_is_in_doubt_for_one_run(server, worker):
    server.commit(FILES)
    first = time.time()
    assert worker.judge(planned_at=first) == FAULT
    second = time.time()
    server.commit(MENDED)
    with pytest.raises(SourceMissing, match=r"v1 of http.* may have moved"):
        worker.judge(planned_at=second)
    assert worker.judge(planned_at=first) == FAULT  # as at pre_apply
    assert worker.judge(planned_at=time.time()) == []
    server.commit({"other/main.tf": "", "README.md": "The module is as it was."})
    assert worker.judge(planned_at=time.time()) == []


def test_a_tag_and_a_branch_of_one_name_are_both_candidates(server, worker):
    server.commit(FILES, "old")
    server.git("branch", "v1")
    server.commit(MENDED)
    with pytest.raises(SourceMissing, match="may have moved"):
        worker.judge()


def test_a_server_that_hangs_gives_no_pass_and_git_is_ended(server, worker, monkeypatch):
    monkeypatch.setattr(module_downloads, "SILENCE_SECONDS", 0.5)
    monkeypatch.setattr(git, "CALL_SECONDS", 3)
    hung_up = threading.Event()
    server.fault = lambda handler: (handler.rfile.read(), hung_up.set())
    for _ in range(2):
        with pytest.raises(SourceMissing, match="did not answer"):
            worker.judge()
    assert hung_up.wait(60)
    assert len(server.requests) == 1


def test_a_passing_fault_is_tried_again(server, worker):
    server.commit(FILES)
    server.fault = lambda handler: (setattr(server, "fault", None), handler.answer(503))
    assert worker.judge() == FAULT


def test_a_private_ca_is_trusted_only_if_it_is_given(opa, tmp_path):
    with GitServer(tmp_path / "git", _self_signed(tmp_path / "ca.pem")) as server:
        server.commit(FILES)
        with pytest.raises(SourceMissing, match="its certificate is not trusted"):
            Worker(server, opa).judge()
        assert Worker(server, opa, ca_bundle=str(tmp_path / "ca.pem")).judge() == FAULT


def test_a_redirect_is_not_followed(server, worker, tmp_path):
    with GitServer(tmp_path / "elsewhere") as elsewhere:
        elsewhere.commit(FILES)
        server.fault = lambda handler: handler.answer(302, {"Location": elsewhere.origin + handler.path})
        with pytest.raises(SourceMissing, match="it redirects"):
            worker.judge()
    assert elsewhere.requests == []


def test_credentials_in_a_source_are_not_used(server, worker):
    server.commit(FILES)
    server.is_private = True
    with pytest.raises(SourceMissing, match="credentials in POLICYSVC_GIT_CONFIG") as raised:
        worker.judge("git::" + server.origin.replace("://", f"://policysvc:{PASSWORD}@") + "/site.git")
    assert {authorization for _, authorization, _ in server.requests} == {None}
    assert PASSWORD not in str(raised.value) + worker.notes


def test_past_a_limit_the_module_is_not_read(server, worker, monkeypatch):
    monkeypatch.setattr(git, "MAX_DOWNLOAD_MIB", 1)
    server.commit(FILES | {"noise": random.Random(1).randbytes(MIB + MIB // 4).hex()})
    with pytest.raises(SourceMissing, match="larger than 1 MiB"):
        worker.judge()
    monkeypatch.undo()
    for limits in (Limits(max_source_files=1), Limits(max_source_mib=2)):
        monkeypatch.setattr(git, "LIMITS", limits)
        worker.read(*site("faulty", f"git::{server.origin}/site.git", ""))
        assert "unpacks to over" in worker.notes


def test_nested_modules_are_read_as_committed(server, worker, opa, tmp_path):
    inner = 'locals { id = upper("id") }\noutput "id" { value = local.id }'
    commit = server.commit({"main.tf": inner}, repository="label.git")
    app = """
        module "shared" { source = "../shared" }
        locals {
          label     = module.shared.label
          data      = file("${path.module}/link")
          large     = file("${path.module}/large.txt")
          submodule = fileexists("${path.module}/vendor/main.tf")
        }
        resource "terraform_data" "this" { input = local.label }
    """
    shared = f'module "label" {{ source = "git::{server.origin}/label.git" }}\n'
    files = {
        "app/main.tf": app,
        "app/data.txt": "$Format:%H$",
        "app/large.txt": "version https://git-lfs.github.com/spec/v1\n",
        "shared/main.tf": shared + 'output "label" { value = module.label.id }',
        ".gitattributes": "*.tf export-ignore\n*.txt export-subst\n",
        ".gitmodules": f'[submodule "v"]\n  path = app/vendor\n  url = {server.origin}/vendor.git\n',
    }
    server.commit(files)
    server.git("clone", "-q", "../label.git", "../vendor.git")
    (server.folder / "site.git/app/link").symlink_to("data.txt")
    server.git("update-index", "--add", "app/link")
    server.git("update-index", "--add", "--cacheinfo", f"160000,{commit},app/vendor")
    server.commit({})
    root = {"main.tf": f'module "app" {{ source = "git::{server.origin}/site.git//app?ref=v1" }}'}
    made = planned(tmp_path / "root", root, {"PATH": "/usr/bin:/bin", "CHECKPOINT_DISABLE": "1"})
    server.requests.clear()
    inventory = Inventory(*worker.read(*made), Rulebook.load().facts)
    module = inventory.resources[0].module
    label, data, *others = (
        inventory.resolver.named_value(module, "local", name) for name in ("label", "data", "large", "submodule")
    )
    assert (label, data, [type(each) for each in others]) == ("ID", "$Format:%H$", [Unknown, Unknown])
    assert {path.split("/")[1] for path, *_ in server.requests} == {"site.git", "label.git"}

    server.commit({"app/data.txt": "changed"}, date=None)
    _, source = Worker(server, opa).read(*made)
    assert "may have moved" in source.failed_downloads["module.app"]


def test_a_provider_block_is_compared_with_the_plan(server, worker):
    block = 'provider "aws" {\n  alias = "west"\n  region = %s\n}\nlocals { region = "us-west-2" }\n'
    for position, (text, fits) in enumerate(
        [(block % "local.region", True), (block % '"us-west-2"', False), ("", False)]
    ):
        commit = server.commit({"main.tf": MODULE + text}, f"v{position}")
        plan_json, archive = site("faulty", f"git::{server.origin}/site.git?ref={commit}", "")
        plan = json.loads(plan_json)
        shown = {"name": "aws", "alias": "west", "expressions": {"region": {"references": ["local.region"]}}}
        plan["configuration"]["provider_config"]["module.dr:aws.west"] = shown | {"module_address": "module.dr"}
        _, source = worker.read(json.dumps(plan).encode(), archive)
        assert list(source.failed_downloads) == ([] if fits else ["module.dr"])


def test_a_fault_in_a_private_git_module_blocks_a_run_task_and_its_twin_passes(server, tfe, tmp_path):
    server.commit(FILES)
    server.is_private = True
    source = "git::" + server.origin.replace("://", "://me:hunter2-canary@") + "/site.git?ref=v1"
    with Service(tmp_path / "service", tfe, git_origins=server.origin, git_config=server.operators_config()) as service:

        def run(name):
            return tfe.run(service, *site(name, source, ""), is_speculative=True).result

        server.fault = lambda handler: handler.answer(503)
        results = [run("faulty")]
        server.fault = None
        results += [run("faulty"), run("correct")]
        report = service.post("/v1/check", files=dict(zip(("plan", "source"), site("faulty", source, ""), strict=True)))
    assert [each["attributes"]["status"] for each in results] == ["failed", "failed", "passed"]
    assert "could not be fetched" in results[0]["attributes"]["message"]
    assert "cross_region_reference" in json.dumps(results[1])
    assert "unchecked" not in results[2]["attributes"]["message"]
    assert [finding["rule"] for finding in report.json()["findings"]] == FAULT
    told = json.dumps(results) + report.text + service.log
    assert not any(secret in told for secret in ("hunter2", AUTHORIZATION.split()[1]))
