"""The ledger behind `policysvc serve`, over real HTTP, with a plan that Terraform made."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.service.openapi import api_document
from policysvc.service.tfe.task import NOTIFICATION_HEADER, sign
from tests.service.ledger.orphan import AFTER, BEFORE, IMPORT_BLOCK, log_text
from tests.service.ledger.plans import plan, queue, resource, storage
from tests.service.ledger.runs_api import TOKEN, serve_applies
from tests.support.cases import plan_document
from tests.support.service import API_TOKEN, HMAC_KEY, Service, free_port
from tests.support.tfe import Tfe

STORAGE = plan_document("azure_storage_account_name_per_region")
NAME = min(
    entry["change"]["after"]["name"]
    for entry in STORAGE["resource_changes"]
    if entry["type"] == "azurerm_storage_account"
)


@pytest.fixture(scope="module")
def tfe():
    with Tfe() as tfe:
        tfe.applies = {}
        serve_applies(tfe, tfe.applies)
        yield tfe


@pytest.fixture(scope="module")
def service(tfe, new_database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with Service(folder, tfe, database_url=new_database(), judges=2, tfe_token=TOKEN) as service:
        yield service


class Client:
    def __init__(self, tfe, service):
        self.tfe, self.service = tfe, service
        self.organization = f"Org-{uuid.uuid4().hex}"

    def task(self, workspace, document=STORAGE, **fields):
        fields = {"organization_name": self.organization, "workspace_name": workspace} | fields
        return self.tfe.run(self.service, json.dumps(document).encode(), **fields)

    def then(self, run, stage):
        same = {field: run.payload[field] for field in ("run_id", "run_created_at")}
        return self.task(run.payload["workspace_name"], json.loads(run.files["plan"]), stage=stage, **same)

    def notify(self, run, run_status):
        fields = ("organization_name", "workspace_id", "workspace_name", "run_id", "run_created_at")
        payload = {field: run.payload[field] for field in fields} | {"notifications": [{"run_status": run_status}]}
        assert notification(self.service, payload).status_code == 200

    def holders(self, name=NAME):
        answer = self.service.get("/v1/ledger/names", params={"name": name, "organization": self.organization}).json()
        assert_documented(answer, "/v1/ledger/names", "get")
        return [(entry["workspace"], entry["state"]) for entry in answer["names"] if entry["name"] == name]

    def command(self, *arguments, token=API_TOKEN):
        arguments = ["ledger", *arguments, "--organization", self.organization, "--url", self.service.url]
        return CliRunner().invoke(main, arguments, env={"POLICYSVC_API_TOKEN": token, "no_proxy": "127.0.0.1"})


@pytest.fixture
def client(tfe, service):
    return Client(tfe, service)


def notification(service, payload, key=HMAC_KEY):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return service.post("/v1/notifications", data=body, token=None, headers={NOTIFICATION_HEADER: sign(body, key)})


def assert_documented(answer, path, method):
    document = api_document()
    schema = document["paths"][path][method]["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.validate(answer, schema | {"components": document["components"]})


def status(run):
    return run.result["attributes"]["status"]


def outcomes(run):
    return "\n".join(
        f"{outcome['attributes']['outcome-id']} {outcome['attributes']['description']} {outcome['attributes']['body']}"
        for outcome in run.result.get("relationships", {}).get("outcomes", {}).get("data", [])
    )


def test_second_workspace_cannot_have_a_held_storage_account_name(client):
    first = client.task("east")
    assert status(client.then(first, "post_apply")) == "passed"
    second = client.task("west")
    assert status(second) == "failed"
    assert "name_taken" in outcomes(second)
    assert first.payload["run_id"] in outcomes(second).replace("\\", "")
    assert client.holders() == [("east", "held")]


def test_second_workspace_cannot_have_the_name_of_a_secret_that_was_just_deleted(client):
    def secret(action):
        return plan(resource("aws_secretsmanager_secret", "db", action, recovery_window_in_days=30))

    client.notify(client.task("east", secret("delete")), "applied")
    second = client.task("west", secret("create"))
    assert status(second) == "failed"
    assert "the cloud keeps the name until" in outcomes(second)
    assert client.holders("db") == [("east", "deleted")]


def test_eight_racers_give_one_winner(client):
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(client.task, [f"racer{number}" for number in range(8)]))
    [winner] = [run for run in runs if status(run) == "passed"]
    assert all("name_taken" in outcomes(run) for run in runs if run is not winner)
    assert client.holders() == [(winner.payload["workspace_name"], "reserved")]


def test_speculative_run_reserves_nothing(client):
    assert status(client.task("east", is_speculative=True)) == "passed"
    assert client.holders() == []
    assert status(client.task("west")) == "passed"


def test_another_organization_learns_nothing(client, tfe, service):
    client.task("secret-project")
    run = Client(tfe, service).task("west")
    assert status(run) == "passed"
    assert "secret" not in json.dumps(run.result)


def test_discard_ends_the_reservation(client):
    client.notify(client.task("east"), "discarded")
    assert status(client.task("west")) == "passed"


def test_check_consults_the_ledger_and_never_changes_it(client, service):
    def rules(**parameters):
        report = service.post("/v1/check", json=STORAGE, params=parameters).json()
        return {finding["rule"] for finding in report["findings"]}

    assert rules(organization=client.organization, workspace="west") == set()
    assert client.holders() == []
    client.task("east")
    assert rules(organization=client.organization, workspace="west") == {"name_taken"}
    assert rules(organization=client.organization, workspace="east") == set()
    assert rules(workspace="west") == set()


@pytest.mark.parametrize(("has_log", "words"), [(False, "may already exist"), (True, "probably exists already")])
def test_lost_create_is_reported_with_its_import_block(client, tfe, service, has_log, words):
    first = client.task("web", BEFORE)
    assert "name_orphaned" not in outcomes(first)
    client.then(first, "pre_apply")
    if has_log:
        tfe.applies[first.payload["run_id"]] = ("errored", log_text("apply.log"))
    second = client.task("web", AFTER)
    assert status(second) == "passed"
    assert all(text in outcomes(second) for text in ("name_orphaned", words, IMPORT_BLOCK))
    assert TOKEN not in service.log


def test_operator_finds_and_releases_a_name(client, service):
    client.task("east")
    assert "east" in client.command("search", NAME[1:].upper()).output
    assert NAME in service.get("/runs", params={"name": NAME[1:]}).text

    released = client.command("release", NAME, "--reason", "run abandoned", "--by", "ops", "--format", "json")
    assert_documented(json.loads(released.output), "/v1/ledger/releases", "post")
    assert client.holders() == []
    [record] = json.loads(client.command("releases", "--format", "json").output)["releases"]
    expected = {"workspace": "east", "name": NAME, "entries": 1, "released_by": "ops", "reason": "run abandoned"}
    assert record.items() >= expected.items()


def test_operator_releases_a_deleted_workspace(client):
    client.task("east")
    client.task("north", plan(queue("jobs")))
    assert client.command("release", "--workspace", "east", "--reason", "deleted").exit_code == 0
    assert client.holders("jobs") == [("north", "reserved")]
    assert status(client.task("west")) == "passed"


def test_workspace_name_that_was_used_twice_needs_the_id(client):
    client.task("east", plan(queue("old")), workspace_id="ws-1")
    client.task("east", plan(queue("new")), workspace_id="ws-2")
    assert "ws-1, ws-2" in client.command("release", "--workspace", "east", "--reason", "deleted").output
    client.command("release", "--workspace", "ws-1", "--reason", "deleted")
    assert (client.holders("old"), client.holders("new")) == ([], [("east", "reserved")])


def test_release_of_a_sensitive_name_does_not_record_it(client, service):
    client.task("east", plan(storage("hush4merger", sensitive=["name"])))
    assert "(sensitive)" in client.command("search", "hush4merger").output
    assert "(sensitive)" in client.command("release", "hush4merger", "--reason", "gone").output
    assert "hush4merger" not in client.command("releases").output + service.log


def test_search_takes_its_text_literally_and_says_when_there_is_more(client):
    client.task("east", plan(queue("a_b"), queue("a-b", label="other")))
    assert "a-b" not in client.command("search", "a_b").output
    assert client.command("search", "%").output == "No names found.\n"
    assert "holds a NUL" in client.command("search", "\0").output
    assert "There are more" in client.command("search", "--limit", "1").output


@pytest.mark.parametrize(
    ("arguments", "token", "words"),
    [
        (["search"], "wrong", "API token"),
        (["releases"], "", "API token"),
        (["release", "x", "--reason", "r"], "wrong", "API token"),
        (["search", "--limit", "0"], API_TOKEN, "limit must be"),
        (["release", "--reason", "r"], API_TOKEN, "Give the name"),
        (["release", "", "--workspace", "east", "--reason", "r"], API_TOKEN, "`name` must be"),
        (["release", "absent", "--reason", "r"], API_TOKEN, "Nothing in the ledger"),
    ],
)
def test_command_says_why_it_was_refused(client, arguments, token, words):
    result = client.command(*arguments, token=token)
    assert (result.exit_code, words in result.output) == (2, True)


def test_command_says_when_no_service_answers():
    result = CliRunner().invoke(main, ["ledger", "search", "--url", f"http://127.0.0.1:{free_port()}"])
    assert (result.exit_code, "Check --url" in result.output) == (2, True)


RUN = {"organization_name": "o", "workspace_id": "ws-1", "workspace_name": "w", "run_id": "run-1"}


@pytest.mark.parametrize(
    ("payload", "key", "expected"),
    [
        ({"run_id": None, "notifications": [{"trigger": "verification"}]}, HMAC_KEY, 200),
        ({"payload_version": "2", "trigger": "assessment:drifted"}, HMAC_KEY, 200),
        (RUN | {"notifications": [{"run_status": ["new"]}]}, HMAC_KEY, 200),
        (RUN | {"notifications": []}, "another key", 401),
        (RUN | {"notifications": "discarded"}, HMAC_KEY, 400),
        (RUN | {"notifications": [], "workspace_name": "w\0"}, HMAC_KEY, 400),
        (b"not json", HMAC_KEY, 400),
    ],
)
def test_notification_is_answered(service, payload, key, expected):
    assert notification(service, payload, key).status_code == expected
