"""`policysvc publish`, against real services."""

import json
import os
import shlex
import shutil
import subprocess
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import sqlalchemy as sa
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.service.database.engine import open_database
from policysvc.service.database.tables import revisions
from tests.policy.sets.support import write
from tests.service.pipelines.ci_systems import GitHub
from tests.support.paths import ROOT
from tests.support.service import API_TOKEN, POLICYSVC, Service, wait_until
from tests.support.tfe import case_files

PLAN, _ = case_files("clean_credentials_from_variables")
CONFIG = 'policy_set "platform" {\n  path = "sets/platform"\n}\n'
TEST = 'package main\n\ntest_denies if count(deny) == %d with input as {"format_version": "1.2"}\n'


def denying(folder, message, expected=1):
    """A configuration that denies every plan with this message. Its test passes if `expected` is 1."""
    rule = f'package main\n\ndeny contains "{message}" if input.format_version\n'
    files = {"policysvc.hcl": CONFIG, "sets/platform/main.rego": rule, "sets/platform/main_test.rego": TEST % expected}
    return write(folder, files) / "policysvc.hcl"


def cli(service, *arguments, token=API_TOKEN):
    arguments = [*map(str, arguments), "--url", service.url]
    return CliRunner().invoke(main, arguments, env={"POLICYSVC_API_TOKEN": token})


def publish(service, config, *more):
    result = cli(service, "publish", "--config", config, "--format", "json", *more)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def report(service):
    return service.post("/v1/check", data=PLAN).json()


def messages(service):
    return [finding["message"] for finding in report(service)["findings"]]


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=ci", "-c", "user.email=ci@example.com", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit_all(folder):
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Change the policies")
    return git(folder, "rev-parse", "HEAD")


def token(service, role, **scope):
    name = f"{role}-{os.urandom(4).hex()}"
    return service.post("/v1/tokens", json={"name": name, "role": role, **scope}).json()["token"]


@pytest.fixture(scope="module")
def service(tmp_path_factory, tfe, clean_environment):
    with Service(tmp_path_factory.mktemp("published"), tfe, keep_plans_days=1) as running:
        assert "built-in rules" in cli(running, "revisions").output
        yield running


def test_a_report_and_the_audit_name_the_commit(service, tmp_path):
    config = denying(tmp_path, "one")
    head = commit_all(tmp_path)
    result = cli(service, "publish", "--config", config)
    judged = report(service)
    assert result.output.endswith(f"Tests passed: 1.\nRevision {judged['revision']} of commit {head} is in force.\n")
    assert (judged["status"], judged["commit"]) == ("failed", head)
    assert f"of commit {head}" in service.post("/v1/check?format=text", data=PLAN).text
    [event] = service.get("/v1/audit?action=policy.*&limit=1").json()["events"]
    assert (event["action"], event["actor"]) == ("policy.published", "POLICYSVC_API_TOKEN")
    assert event["details"].items() >= {"revision": judged["revision"], "commit": head}.items()
    local = CliRunner().invoke(main, ["check", "-", "--config", str(config), "--format", "json"], input=PLAN)
    assert json.loads(local.stdout)["revision"] == judged["revision"]


@pytest.mark.parametrize(
    ("file", "is_dirty"), [("sets/platform/main.rego", True), ("sets/platform/new.rego", True), ("notes.txt", False)]
)
def test_files_that_differ_from_the_commit_are_marked(service, tmp_path, file, is_dirty):
    config = denying(tmp_path, "one")
    head = commit_all(tmp_path)
    with (tmp_path / file).open("a") as stream:
        stream.write("# edited\n" if stream.tell() else "package other\n")
    assert publish(service, config)["commit"] == head + "-dirty" * is_dirty


@pytest.mark.parametrize(
    ("files", "status", "cause"),
    [
        ({"sets/platform/main_test.rego": TEST % 2}, 1, "test_denies"),
        ({"sets/platform/main.rego": "package main\n\ndeny contains {\n"}, 2, "main.rego"),
        ({"policysvc.hcl": "# lost\n"}, 2, "is empty"),
        ({"policysvc.hcl": CONFIG + 'rule "nonesuch" {\n  only_new = true\n}\n'}, 2, "no rule is named"),
    ],
)
def test_a_broken_configuration_changes_nothing(service, tmp_path, files, status, cause):
    before = service.get("/v1/revisions").json(), messages(service)
    config = denying(tmp_path, "broken")
    write(tmp_path, files)
    result = cli(service, "publish", "--config", config)
    assert (result.exit_code, cause in result.output, "policysvc-job" in result.output) == (status, True, False)
    assert (service.get("/v1/revisions").json(), messages(service)) == before


def test_a_rule_that_lost_its_data_is_refused(service, tmp_path):
    rule = 'package main\n\ndeny contains "listed" if input.format_version in data.versions\n'
    data = json.dumps({"versions": [json.loads(PLAN)["format_version"]]})
    write(tmp_path, {"policysvc.hcl": CONFIG, "sets/platform/main.rego": rule, "sets/platform/data.json": data})
    assert publish(service, tmp_path / "policysvc.hcl")["tests_passed"] == 0
    (tmp_path / "sets/platform/data.json").unlink()
    assert "data.versions" in cli(service, "publish", "--config", tmp_path / "policysvc.hcl").output
    assert messages(service) == ["listed"]


def test_fixtures_are_run_and_not_stored(service, tmp_path):
    shutil.copytree(ROOT / "examples/policies", tmp_path / "sets/platform")
    write(tmp_path, {"facts/name_scopes.tsv": "type\tname_attribute\tscope\nterraform_data\tinput\tglobal\n"})
    config = tmp_path / "policysvc.hcl"
    config.write_bytes(f'\ufeffcloud_facts = ["{tmp_path}/facts"]\n{CONFIG}'.replace("\n", "\r\n").encode())
    assert publish(service, config)["tests_passed"] == 4
    assert stored_names(service) == {"policysvc.hcl", "allowed_regions.rego", "name_scopes.tsv"}
    assert "allowed_regions" in {rule["name"] for rule in report(service)["rules"]}

    [expected] = tmp_path.rglob("expected.json")
    expected.write_text(expected.read_text().replace("us-west-2", "us-west-1"))
    assert cli(service, "publish", "--config", config).exit_code == 1


def stored_names(service):
    with open_database(service.settings["database_url"]).connect() as connection:
        stored = connection.scalar(sa.select(revisions.c.content).order_by(revisions.c.number.desc()))
    return {name.rpartition("/")[2] for name in json.loads(zlib.decompress(stored))["files"]} - {""}


@pytest.mark.parametrize("manifest", [{}, {"policies.json": '{"policy": {"p": {"query": "data.main.deny"}}}'}])
def test_files_that_no_rule_reads_are_not_stored(service, tmp_path, manifest):
    rule = 'package main\n\ndeny contains concat(" ", [data.top, data.lists.inner]) if input\n'
    needed = {"policysvc.hcl": 'policy_set "here" {\n  path = "."\n}\n', "main.rego": rule, **manifest}
    needed |= {"top.yaml": "top: one\n", "lists/inner.json": '{"inner": "two"}'}
    stray = {"tfplan.json": PLAN.decode(), "key.json": '{"key": "x"}', "terragrunt.hcl": "", "chart/a.yaml": "{{ a"}
    write(tmp_path, needed | stray)
    published = publish(service, tmp_path / "policysvc.hcl")
    assert stored_names(service) == {name.rpartition("/")[2] for name in needed}
    assert (messages(service), report(service)["revision"]) == (["one two"], published["id"])


def test_files_need_be_text_only_where_a_check_needs_that(service, tmp_path):
    folder = shutil.copytree(ROOT / "examples/policies", tmp_path / "sets/platform")
    write(tmp_path, {"policysvc.hcl": CONFIG})
    [expected] = folder.rglob("expected.json")
    write(expected.parent, {"src/empty.tf": ""})
    (expected.parent / "src/lambda.zip").write_bytes(bytes(range(256)))
    (folder / "plan.json").write_text(PLAN.decode(), encoding="utf-16")
    assert publish(service, tmp_path / "policysvc.hcl")["tests_passed"] == 4
    (folder / "more.rego").write_text("package more\n", encoding="utf-16")
    assert "more.rego is not UTF-8" in cli(service, "publish", "--config", tmp_path / "policysvc.hcl").output


@pytest.mark.parametrize("cause", ["leads nowhere", "a plain file here", "is not checked out"])
def test_a_checkout_that_lacks_rules_is_refused(service, tmp_path, cause):
    shared = write(tmp_path / "shared", {"more.rego": 'package more\n\ndeny contains "shared" if input\n'})
    config, place = denying(tmp_path / "ours", "own"), tmp_path / "ours/sets/platform/shared"
    commit_all(shared)
    if cause == "is not checked out":
        git(tmp_path, "clone", shared, place)
    else:
        place.symlink_to(shared)
    commit_all(config.parent)
    publish(service, config)

    if cause == "is not checked out":
        shutil.rmtree(place)
        place.mkdir()
    elif cause == "a plain file here":
        place.unlink()
        git(config.parent, "-c", "core.symlinks=false", "checkout", ".")
    else:
        shutil.rmtree(shared)
    result = cli(service, "publish", "--config", config)
    assert (result.exit_code, cause in result.output, sorted(messages(service))) == (2, True, ["own", "shared"])


@pytest.mark.parametrize(("link", "target"), [("sets/platform", "../real"), ("sets/platform/more", "../../real")])
def test_a_link_inside_the_repository_is_dirty_only_if_its_files_are(service, tmp_path, link, target):
    write(tmp_path, {"policysvc.hcl": CONFIG, "real/main.rego": 'package main\n\ndeny contains "linked" if input\n'})
    (tmp_path / link).parent.mkdir(parents=True)
    (tmp_path / link).symlink_to(target)
    head = commit_all(tmp_path)
    assert publish(service, tmp_path / "policysvc.hcl")["commit"] == head
    write(tmp_path, {"real/main.rego": 'package main\n\ndeny contains "edited" if input\n'})
    assert publish(service, tmp_path / "policysvc.hcl")["commit"] == f"{head}-dirty"


@pytest.mark.parametrize("is_named", [False, True])
def test_new_rules_that_the_configuration_does_not_name_get_a_warning(service, tmp_path, is_named):
    CliRunner().invoke(main, ["new", "my_rule", "--dir", str(tmp_path / "policies")])
    write(
        tmp_path, {"policysvc.hcl": CONFIG.replace("sets/platform", "policies") if is_named else "full_input = false"}
    )
    result = cli(service, "publish", "--config", tmp_path / "policysvc.hcl")
    assert (result.exit_code, "are left out" in result.output) == (0, not is_named)


def test_going_back_is_one_command(service, tmp_path):
    first = publish(service, denying(tmp_path, "first"), "--commit", "1111111aaaa")
    (tmp_path / "policysvc.hcl").write_text('rule "name_collision" {\n  enforcement_level = "off"\n}\n')
    second = publish(service, tmp_path / "policysvc.hcl", "--commit", "1111111bbbb")
    assert (second["dropped_rules"], second["rules_turned_off"]) == (["main.deny"], ["name_collision"])
    assert messages(service) == []

    assert "Several revisions" in cli(service, "publish", "--revision", "1111111").output
    assert "No revision" in cli(service, "publish", "--revision", "2222222").output
    assert cli(service, "publish", "--revision", first["id"]).exit_code == 0
    assert (messages(service), report(service)["commit"]) == (["first"], "1111111aaaa")
    assert cli(service, "publish", "--revision", "1111111b").exit_code == 0
    listed = service.get("/v1/revisions?limit=3").json()["revisions"]
    expected = [(second["id"], True), (first["id"], False), (second["id"], False)]
    assert [(each["id"], each["in_force"]) for each in listed] == expected


def test_a_scope_cannot_publish(service, tmp_path):
    scoped = token(service, "publisher", organizations=["acme"])
    result = cli(service, "publish", "--config", denying(tmp_path, "no"), token=scoped)
    assert (result.exit_code, "no scope" in result.output) == (2, True)


class PolicyWorkflow(GitHub):
    page = "docs/publish.md"


def test_the_recipe_replays_on_a_pull_request_and_publishes_on_merge(service, tfe, tmp_path):
    (tmp_path / "policysvc.hcl").write_text("fail_on_unchecked = false\n")
    publish(service, tmp_path / "policysvc.hcl")
    assert tfe.run(service, PLAN).result["attributes"]["status"] == "passed"
    denying(tmp_path / "repository", "merged")
    head = commit_all(tmp_path / "repository")
    (tmp_path / "policysvc").write_text(f'#!/bin/sh\nexec {shlex.join(POLICYSVC)} "$@"\n')
    (tmp_path / "policysvc").chmod(0o755)
    environment = os.environ | {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "POLICY_URL": service.url,
        "REPLAY_TOKEN": token(service, "replayer"),
        "PUBLISH_TOKEN": token(service, "publisher"),
    }
    workflow = PolicyWorkflow(tmp_path / "repository", "acme", environment)

    workflow.propose()
    assert (workflow.passed, "1 would newly fail" in workflow.summary) == (True, True), workflow.log
    assert messages(service) == []
    workflow.merge()
    assert (messages(service), report(service)["commit"]) == (["merged"], head), workflow.log
    workflow.summary = ""
    workflow.propose()
    assert "0 would newly fail" in workflow.summary  # today's rules are now the published ones


def test_a_watched_folder_refuses_until_it_is_staged(tmp_path):
    with Service(tmp_path, config=denying(tmp_path / "watched", "watched")) as service:
        config = denying(tmp_path / "git", "published")
        assert "--stage" in cli(service, "publish", "--config", config).output
        assert publish(service, config, "--stage")["in_force"] is False
        assert "files that it watches" in cli(service, "revisions").output
        assert messages(service) == ["watched"]
    with Service(tmp_path) as service:
        assert messages(service) == ["published"]
        assert "published last" in cli(service, "revisions").output


def test_a_revision_that_no_longer_loads_passes_nothing(tmp_path, tfe):
    with Service(tmp_path, tfe) as service:
        content = zlib.compress(json.dumps({"config": "a.hcl", "files": {"a.hcl": "dropped_key = 1\n"}}).encode())
        with open_database(service.settings["database_url"]).begin() as connection:
            connection.execute(revisions.insert().values(id="old", published_by="ci", published_at=1, content=content))
        assert "revision old does not load" in report(service)["error"]["message"]
        assert tfe.run(service, PLAN).result["attributes"]["status"] == "failed"
        assert (service.get("/readyz").status_code, service.metric("policysvc_rulebook_stale")) == (503, 1)
        wait_until(lambda: service.get("/v1/audit?action=policy.refused").json()["events"], "the audit event")

        publish(service, denying(tmp_path / "git", "mended"))
        assert (messages(service), service.metric("policysvc_rulebook_stale")) == (["mended"], 0)


def test_no_run_accepted_after_publish_is_judged_by_an_older_revision(tmp_path, tfe, postgres):
    """Revision N denies with the message `vN`, while runs and checks go to two replicas, which restart in turn."""
    database, published, done = postgres.new_database(), [], threading.Event()

    def run_task(replica):
        run = tfe.new_run(PLAN)
        if tfe.send(replica, run).ok:
            assert run.ended.wait(300)
            return run.result["relationships"]["outcomes"]["data"][0]["attributes"]["description"]
        return None

    def check(replica):
        return next((finding["message"] for finding in report(replica).get("findings", ())), None)

    def load(replica, judged_by):
        seen = []
        while not done.is_set():
            at_least = published[-1]
            try:
                if message := judged_by(replica):
                    seen.append((at_least, int(message.rpartition("v")[2][0])))
            except requests.RequestException:  # it is restarting
                done.wait(0.05)
        return seen

    def publish_next(replica):
        publish(replica, denying(tmp_path / "git", f"v{len(published)}"))
        published.append(len(published))
        assert [messages(each) for each in replicas] == [[f"v{published[-1]}"]] * 2

    with (
        Service(tmp_path / "a", tfe, database_url=database) as first,
        Service(tmp_path / "b", tfe, database_url=database) as second,
        ThreadPoolExecutor(4) as pool,
    ):
        replicas = [first, second]
        publish_next(first)
        loads = [pool.submit(load, replica, kind) for replica in replicas for kind in (run_task, check)]
        try:
            for replica in replicas:
                publish_next(replica)
                replica.stop()
                replica.start()
                assert messages(replica) == [f"v{published[-1]}"]
            publish_next(first)
        finally:
            done.set()
        seen = [each.result() for each in loads]
    assert all(len({revision for _, revision in each}) > 1 for each in seen)
    assert [(at_least, revision) for each in seen for at_least, revision in each if revision < at_least] == []
