"""`policysvc replay` against a real service."""

import json
import re

import psutil
import pytest
import sqlalchemy as sa

from policysvc.model.errors import ConfigError
from policysvc.service.database.engine import open_database
from policysvc.service.database.tables import kept_runs, metadata, runs
from policysvc.service.hashing import load_key
from policysvc.service.replay.keeping import KeptRun
from policysvc.service.replay.store import KeptRuns
from policysvc.service.settings import Settings
from tests.service.access.team import Team, clash, status
from tests.service.ledger.plans import plan, queue, storage
from tests.service.registry.site_files import MODULE, NAME, site
from tests.support.registry import Registry
from tests.support.service import Service, wait_until
from tests.support.tfe import case_files
from tests.support.tfe_api import TFE_TOKEN

CASES = [
    "lambda_all_regions",
    "clean_dr_pair_aurora_global",
    "clean_workspace_in_names",
    "clean_secrets_by_every_route",
]
ONE_REGION = """package rules.one_region

import data.lib.finding

findings contains finding.fail(resource, sprintf("%s is *far* away", [resource.address])) if {
	some resource in input.resources
	resource.region == "us-west-2"
}
"""
OFF = 'rule "{}" {{\n  enforcement_level = "off"\n}}\n'

# Each replay starts a process and an OPA. A test that is about the candidate's rules does not depend on the database.
on_one_database = pytest.mark.parametrize("service", ["sqlite"], indirect=True)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def service(request, tfe, tmp_path_factory):
    settings = {"keep_plans_days": 7, "tfe_url": tfe.origins[0], "tfe_token": TFE_TOKEN}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
    with Service(tmp_path_factory.mktemp("service"), tfe, **settings) as running:
        yield running


@pytest.fixture(scope="module")
def database(service):
    engine = open_database(service.settings["database_url"])
    yield engine
    engine.dispose()


class Author(Team):
    """Its token sees only its own organization's runs."""

    def __init__(self, tfe, service, folder):
        super().__init__(tfe, service)
        self.config = folder / "settings" / "policysvc.hcl"
        self.config.parent.mkdir()
        self.admin = self.token("admin", organizations=[self.name])

    def write(self, config="", rego=None):
        if rego:
            (self.config.parent.parent / "policies").mkdir(exist_ok=True)
            (self.config.parent.parent / "policies/rule.rego").write_text(rego)
            config += 'policy_set "ours" {\n  path = "../policies"\n}\n'
        self.config.write_text(config)

    def replay_as(self, output, *flags):
        self.service.wait_for_replay_to_end()
        return self.replay_at_once(output, *flags)

    def replay_at_once(self, output, *flags):
        return self.command("replay", "--config", str(self.config), "--format", output, *flags, token=self.admin)

    def replay(self, *flags):
        result = self.replay_as("json", *flags)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    def send(self, files, workspace, service=None):
        fields = {"organization_name": self.name, "workspace_name": workspace, "is_speculative": True}
        return self.tfe.run(service or self.service, *files, **fields)


@pytest.fixture
def author(tfe, service, tmp_path):
    author = Author(tfe, service, tmp_path)
    author.write()
    return author


def workspaces(items):
    return sorted(each["workspace"] for each in items)


@on_one_database
def test_stricter_rule_lists_exactly_the_runs_that_a_live_service_then_fails(author, tmp_path):
    before = {case: status(author.send(case_files(case), case)) for case in CASES}
    unchanged = author.replay()
    assert (unchanged["replayed"], unchanged["not_kept"], unchanged["by_rule"], unchanged["unsure"]) == (4, 0, [], [])

    author.write(rego=ONE_REGION)
    with Service(tmp_path / "live", author.tfe, config=author.config) as live:
        after = {case: status(author.send(case_files(case), case, live)) for case in CASES}
    result = author.replay()
    assert workspaces(result["newly_failing"]) == sorted(case for case in CASES if before[case] != after[case]) != []
    assert (workspaces(result["failing_for_more"]), result["newly_passing"]) == (["lambda_all_regions"], [])
    assert "Would newly fail: one_region, 3 runs in 3 workspaces" in author.replay_as("text").stdout
    markdown = author.replay_as("markdown").stdout
    assert (r"is \*far\* away" in markdown, "/reports/" in markdown) == (True, False)


def test_ledgers_answer_is_that_of_the_time_and_nothing_changes(author, database):
    holder = author.run(plan(storage("logs")), "holder")
    author.next_stage(holder, "pre_apply")
    assert author.check(plan(storage("logs")), workspace="late", run="1").json()["status"] == "failed"
    author.service.post("/v1/ledger/releases", json={"organization": author.name, "name": "logs", "reason": "gone"})

    def ledger():
        with database.connect() as connection:
            tables = (table for table in metadata.sorted_tables if table.name not in ("audit", "outbox", "tokens"))
            return [sorted(map(repr, connection.execute(table.select()))) for table in tables]

    before, calls = ledger(), len(author.tfe.api.requests)
    assert author.replay()["by_rule"] == []
    author.write(OFF.format("name_taken"))
    result = author.replay()
    assert (result["replayed"], [(each["run_id"], each["rules"]) for each in result["newly_passing"]]) == (
        2,
        [("1", ["name_taken"])],
    )
    assert (ledger(), len(author.tfe.api.requests)) == (before, calls)


def test_runs_are_chosen_by_time_and_as_each_workspaces_latest(author, database):
    old, *_ = [author.run(clash()), author.run(clash()), author.run(clash(), "other"), author.run({}, "broken")]
    author.run(plan(queue("jobs")), "other", is_speculative=True)
    with database.begin() as connection:
        aged = runs.update().filter_by(id=old.payload["task_result_id"])
        connection.execute(aged.values(created_at=runs.c.created_at - 3 * 86_400))
    author.write(OFF.format("name_collision"))
    found = [author.replay(*flags) for flags in ([], ["--since", "2d"], ["--latest"])]
    assert [(each["replayed"], each["not_kept"], len(each["newly_passing"])) for each in found] == [
        (4, 1, 3),
        (3, 1, 2),
        (2, 1, 2),
    ]


def test_approved_run_is_no_change(author):
    author.approve(author.run(clash()))
    assert status(author.run(clash())) == "passed"
    result = author.replay()
    assert (result["by_rule"], result["unsure"]) == ([], [])


@on_one_database
def test_verdict_that_rests_on_a_secret_is_unsure_and_no_change(author):
    assert status(author.send(case_files("name_reused_in_regions_from_secrets"), "secret")) == "failed"
    result = author.replay()
    assert (workspaces(result["unsure"]), result["by_rule"]) == (["secret"], [])


@on_one_database
def test_private_module_is_kept_with_the_run(author):
    Registry(author.tfe).publish(NAME, "1.2.0", {"main.tf": MODULE})
    assert status(author.send(site("faulty"), "site")) == "failed"
    author.write(OFF.format("cross_region_reference"))
    result = author.replay()
    assert (workspaces(result["newly_passing"]), result["unsure"]) == (["site"], [])


@on_one_database
def test_run_that_the_candidate_cannot_judge_would_fail(author):
    author.run(plan(queue("jobs")))
    author.write('rule "name_unsuffixed_never" {}\n')
    assert f"{author.config}:1: no rule is named" in author.replay_as("text").stderr
    author.write('account_mapping {\n  tags = ["prod"]\n  aws = "222222222222"\n}\n')
    [failing] = author.replay()["newly_failing"]
    assert "tags" in failing["messages"]["(could not be judged)"]


@on_one_database
def test_network_is_never_allowed(author):
    rego = ONE_REGION.replace("resource.region", f'http.send({{"method": "get", "url": "{author.service.url}"}}).body')
    author.write('allowed_builtins = ["http.send"]\n', rego)
    result = author.replay_as("text")
    assert (result.exit_code, "http.send is not allowed in a replay" in result.stderr) == (2, True)


@on_one_database
def test_candidate_reads_only_the_files_that_were_sent(author, tmp_path):
    author.write(rego=ONE_REGION)
    for path in (tmp_path / "policies", f"{'../' * 20}{tmp_path}/policies"):
        files = {f"{'../' * 20}{tmp_path}/written.hcl": f'policy_set "theirs" {{\n  path = "{path}"\n}}\n'}
        author.service.wait_for_replay_to_end()
        answer = author.service.post("/v1/replays", json={"config": next(iter(files)), "files": files})
        assert "is not a folder" in answer.text
    assert not (tmp_path / "written.hcl").exists()


def test_one_runs_at_a_time_apart_from_live_runs_and_ends_with_its_caller(author):
    for name in ("one", "two", "three"):
        author.run(plan(queue("jobs")), name)
    slow = ONE_REGION.replace(
        'resource.region == "us-west-2"', "count([1 | numbers.range(1, 4000)[_] < numbers.range(1, 400)[_]]) < 0"
    )
    files = {"/policysvc.hcl": 'policy_set "slow" {\n  path = "slow"\n}\n', "/slow/rule.rego": slow}
    body = {"config": "/policysvc.hcl", "files": files}
    author.service.wait_for_replay_to_end()
    with author.service.post("/v1/replays", json=body, token=author.admin, stream=True) as answer:
        lines = answer.iter_lines(chunk_size=None)
        assert json.loads(next(lines)) == {"done": 0, "total": 3}
        children = psutil.Process(author.service.process.pid).children(recursive=True)
        [process] = [each for each in children if "policysvc.service.policies.job_process" in each.cmdline()]
        assert process.nice() == 19
        process.suspend()
        assert status(author.run(plan(queue("live")), "live")) == "passed"
        assert "Another replay" in author.replay_at_once("text").stderr
        process.resume()
    wait_until(lambda: not process.is_running(), "the replay to end")
    assert author.replay()["replayed"] == 4


def test_no_canary_is_in_the_database_even_after_decryption(author, database, with_secrets):
    assert status(author.send(with_secrets, "secrets")) == "failed"
    secret = load_key(database, Settings.from_environment({"POLICYSVC_HMAC_KEY": author.service.settings["hmac_key"]}))
    with database.connect() as connection:
        rows = [connection.execute(table.select()).all() for table in metadata.sorted_tables if table is not kept_runs]
        sealed = connection.scalars(
            sa.select(kept_runs.c.content).join(runs).where(runs.c.organization == author.name)
        ).one()
    opened = repr(KeptRun.unsealed(sealed, secret))
    assert ("aws_ssm_parameter" in opened, b"aws_ssm_parameter" in sealed) == (True, False)
    secrets = set(re.findall(r"ZZ[a-z]{4,}", with_secrets[0].decode()))
    assert [each for each in secrets if each in opened + repr(rows) + author.service.log] == []


def test_purge_keeps_to_the_days_and_the_size(author, database):
    with database.begin() as connection:
        connection.execute(kept_runs.delete())
    ids = [author.run(clash(), name).payload["task_result_id"] for name in ("expired", "oldest", "older", "newest")]
    with database.begin() as connection:
        connection.execute(kept_runs.update().values(size=400_000))
        connection.execute(
            kept_runs.update().filter_by(id=ids[0]).values(created_at=kept_runs.c.created_at - 8 * 86_400)
        )
    assert author.replay()["not_kept"] == 1

    def left(days, max_mib):
        KeptRuns(database, days).purge(max_mib)
        with database.connect() as connection:
            return set(connection.scalars(sa.select(kept_runs.c.id)))

    assert [left(7, 4096), left(7, 1), left(0, 1)] == [set(ids[1:]), set(ids[2:]), set()]


def test_it_is_off_by_default_and_needs_a_key(tfe, tmp_path):
    with Service(tmp_path / "service", tfe) as service:
        author = Author(tfe, service, tmp_path)
        author.write()
        author.run(clash())
        assert "POLICYSVC_KEEP_PLANS_DAYS" in author.replay_as("text").stderr
    with open_database(service.settings["database_url"]).connect() as connection:
        assert connection.execute(kept_runs.select()).all() == []
    with pytest.raises(ConfigError, match="POLICYSVC_SECRET"):
        Settings.from_environment({"POLICYSVC_KEEP_PLANS_DAYS": "7"})
