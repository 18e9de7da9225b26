"""Every route, with every role, inside and outside its scope."""

import re
from dataclasses import dataclass

import pytest
import requests
import sqlalchemy as sa
from flask import Flask

from policysvc.service.access.identity import Role
from policysvc.service.database.ledger_tables import names, workspaces
from policysvc.service.database.tables import metadata
from policysvc.service.settings import Settings
from policysvc.service.web.app import create_app
from policysvc.service.web.auth import guard
from tests.service.access.team import Team, clash
from tests.service.ledger.plans import plan, state_with, storage
from tests.support.tfe_api import StateVersion

ANYONE, SIGNED = "anyone", "signed"
CHECKERS, READERS = {"checker", "admin"}, {"viewer", "approver", "admin"}
APPROVERS, ADMINS = {"approver", "admin"}, {"admin"}
PUBLISHERS = {"publisher", "admin"}
OF_ALL_WORKSPACES = ("/metrics", "/v1/revisions")
WORKSPACE = "zzprivate"
WHOSE = {"organization": "{organization}", "workspace": WORKSPACE}
NAME = WHOSE | {"name": "zzname", "type": "azurerm_storage_account"}
REASON = {"reason": "zzreason"}

# Who may call each route, and a request that is about the private workspace. A new route fails until it is listed.
ROUTES = {
    **{("GET", path): (ANYONE, {}) for path in ("/healthz", "/readyz", "/openapi.json", "/sign-in")},
    **{("GET", path): (ANYONE, {}) for path in ("/sign-in/start", "/sign-in/callback")},
    **{("GET", path): (ANYONE, {}) for path in ("/docs", "/docs/rules/<rule>.md", "/docs/<name>.md")},
    **{("GET", f"/reports/<key>{rest}"): (ANYONE, {}) for rest in ("", "/findings", "/report.json")},
    ("POST", "/reports/<key>/request"): (ANYONE, {}),
    ("POST", "/sign-in"): (ANYONE, {}),
    ("POST", "/sign-out"): (ANYONE, {}),
    ("POST", "/v1/run-task"): (SIGNED, {}),
    ("POST", "/v1/notifications"): (SIGNED, {}),
    ("POST", "/v1/check"): (CHECKERS, {"params": WHOSE | {"run": "new"}, "json": plan()}),
    ("POST", "/v1/run-results"): (CHECKERS, {"json": {"run_id": "{run_id}", "status": "discarded"}}),
    **{("GET", path): (READERS, {}) for path in ("/", "/runs", "/names", "/workspaces", "/approvals", "/audit")},
    ("GET", "/names/shared"): (READERS, {}),
    **{("GET", f"/v1/{path}"): (READERS, {}) for path in ("runs", "ledger/names", "ledger/releases", "approvals")},
    **{("GET", path): (READERS, {}) for path in ("/v1/audit", "/v1/syncs", "/v1/syncs/<id>", "/metrics")},
    ("POST", "/v1/approvals"): (APPROVERS, {"json": {"run_id": "{run_id}"} | REASON}),
    ("DELETE", "/v1/approvals/<id>"): (APPROVERS, {}),
    ("POST", "/v1/approvals/<id>/run"): (APPROVERS, {}),
    ("POST", "/approvals/<id>/withdraw"): (APPROVERS, {}),
    ("POST", "/reports/<key>/approvals"): (APPROVERS, {"data": REASON}),
    ("POST", "/reports/<key>/approvals/<id>/withdraw"): (APPROVERS, {}),
    ("POST", "/reports/<key>/approvals/<id>/run"): (APPROVERS, {}),
    ("POST", "/v1/ledger/releases"): (ADMINS, {"json": WHOSE | REASON}),
    ("GET", "/names/release"): (ADMINS, {"params": NAME}),
    ("POST", "/names/release"): (ADMINS, {"data": NAME | REASON}),
    ("POST", "/v1/ledger/states"): (ADMINS, {"params": WHOSE, "data": state_with("zzname", "more")}),
    ("POST", "/v1/ledger/renames"): (ADMINS, {"json": {"old": "{organization}", "new": "{organization}-new"}}),
    ("POST", "/v1/syncs"): (ADMINS, {"json": {"organization": "{organization}"}}),
    ("POST", "/workspaces/sync"): (ADMINS, {"data": {"organization": "{organization}"}}),
    ("GET", "/v1/revisions"): (READERS | PUBLISHERS, {}),
    ("POST", "/v1/revisions"): (PUBLISHERS, {"json": {"revision": "unpublished"}}),
    ("POST", "/v1/replays"): (
        PUBLISHERS | {"replayer"},
        {"json": {"config": "/policysvc.hcl", "files": {"/policysvc.hcl": ""}}},
    ),
    **{("GET", path): (ADMINS, {}) for path in ("/v1/tokens", "/tokens/<id>/revoke")},
    ("GET", "/tokens"): (ADMINS, {"params": {"name": "sender"}}),
    ("POST", "/tokens/<id>/revoke"): (ADMINS, {}),
    ("POST", "/v1/tokens"): (
        ADMINS,
        {"json": {"name": "{organization}", "role": "admin", "organizations": ["{organization}"]}},
    ),
    ("DELETE", "/v1/tokens/<id>"): (ADMINS, {}),
}
GUARDED = [route for route, (who, _) in ROUTES.items() if who not in (ANYONE, SIGNED)]


@dataclass
class Scene:
    """An organization that has one of everything."""

    team: Team
    values: dict
    workspace: object

    @classmethod
    def make(cls, tfe, service):
        team = Team(tfe, service)
        organization = team.name.lower()
        workspace = tfe.api.add_workspace(team.name, WORKSPACE, state=StateVersion(state_with("zzname", "zzfreed")))
        sync = team.sync()
        service.post("/v1/ledger/releases", json={"organization": organization, "name": "zzfreed"} | REASON)
        document = clash("zzqueue", storage("zzname", "no-op", label="zzname"))
        sender = team.new_token(
            "checker", f"zzsender-{organization}", organizations=[organization], workspaces=[WORKSPACE]
        )
        report = team.check(document, sender["token"], WORKSPACE, run=organization).json()
        values = {
            "organization": organization,
            "run_id": organization,
            "key": report["report_url"].rpartition("/")[2],
            "approvals": team.approve(organization, **REASON).json()["id"],
            "tokens": sender["id"],
            "syncs": sync,
        }
        return cls(team, values, workspace)

    def call(self, route, token):
        method, pattern = route
        id = next((self.values[word] for word in ("approvals", "tokens", "syncs") if word in pattern), "")
        parts = {"key": self.values["key"], "id": id, "rule": "name_taken", "name": "ledger"}
        path, options = re.sub(r"<(\w+)>", lambda match: str(parts[match[1]]), pattern), self._filled(ROUTES[route][1])
        if path == "/v1/replays":
            self.team.service.wait_for_replay_to_end()
        with requests.Session() as browser:
            browser.trust_env = False
            if method == "POST" and not path.startswith("/v1/"):
                form = browser.get(f"{self.team.service.url}/sign-in").text
                csrf_token = re.search(r'name="csrf_token" value="([^"]+)"', form)[1]
                options["data"] = options.get("data", {}) | {"csrf_token": csrf_token}
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            return browser.request(
                method, self.team.service.url + path, headers=headers, allow_redirects=False, **options
            )

    def _filled(self, value):
        if isinstance(value, dict):
            return {key: self._filled(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self._filled, value))
        return value.format_map(self.values) if isinstance(value, str) else value


@pytest.fixture(scope="module")
def scene(tfe, service):
    return Scene.make(tfe, service)


@pytest.fixture(scope="module")
def tokens(scene):
    """For each role: one for everything, one for another organization, and one for another workspace."""
    scopes = [{}, {"organizations": ["elsewhere"]}, {"organizations": [scene.team.name], "workspaces": ["other"]}]
    return {role: [scene.team.token(role, **scope) for scope in scopes] for role in Role}


def everything(database):
    """But for what the service writes in the background."""
    tables = (table for table in metadata.sorted_tables if table.name != "outbox")
    columns = {table.name: [each for each in table.c if each.name != "last_used_at"] for table in tables}
    with database.connect() as connection:
        return {name: sorted(map(repr, connection.execute(sa.select(*each)))) for name, each in columns.items()}


def test_every_route_is_listed_here(tmp_path):
    app = create_app(Settings(f"sqlite:///{tmp_path}/db"), tmp_path)
    assert set(ROUTES) == {
        (method, re.sub(r"<.*?:(\w+)>", r"<\1>", rule.rule))
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }


def test_route_without_an_access_rule_stops_the_start():
    app = Flask(__name__, static_folder=None)
    app.add_url_rule("/forgotten", "forgotten", lambda: "")
    with pytest.raises(RuntimeError, match="no access rule: forgotten"):
        guard(app)


def test_routes_that_take_no_token(scene, tokens):
    for route, (who, _) in ROUTES.items():
        if who == SIGNED:
            assert scene.call(route, tokens["admin"][0]).json()["error"]["code"] == "bad_signature"
        elif route[1].endswith("/request"):  # admitted, and refused because the change is approved already
            assert scene.call(route, None).status_code == 409
        elif who == ANYONE and "sign-in" not in route[1]:
            assert scene.call(route, None).ok, route


@pytest.mark.parametrize("route", GUARDED, ids=" ".join)
def test_wrong_role_or_scope_sees_and_changes_nothing(scene, tokens, database, route):
    before, roles = everything(database), ROUTES[route][0]
    assert [scene.call(route, token).status_code for token in (None, "psv_wrong")] == [401, 401]
    for role, (unscoped, *outsiders) in tokens.items():
        if role not in roles:
            assert scene.call(route, unscoped).status_code == 403, role
        for token in outsiders:
            response = scene.call(route, token)
            if response.ok:
                assert role in roles and (route[0] == "GET" or '"replayed": 0, "not_kept": 0' in response.text)
                assert not re.search(r"zz(private|name|freed|queue|reason|sender)", response.text)
            else:
                assert response.status_code in (403, 404), response.text
    after = everything(database)
    after["audit"] = [event for event in after["audit"] if event in before["audit"] or "replay.started" not in event]
    assert after == before


@pytest.fixture(scope="module", params=["renamed", "deleted", "deleted, and not synced"])
def succeeded(request, tfe, service):
    """A scene whose workspace has lost its name to a new one."""
    scene = Scene.make(tfe, service)
    if request.param == "renamed":
        scene.workspace.name = "moved"
    else:
        del tfe.api.workspaces[scene.workspace.id]
    successor = tfe.api.add_workspace(scene.team.name, WORKSPACE)
    if request.param == "deleted, and not synced":
        scene.team.run(plan(), WORKSPACE, workspace_id=successor.id)
    else:
        scene.team.sync()
    return scene


def test_new_workspace_of_the_name_sees_and_changes_nothing_of_the_earlier_one(succeeded, database):
    def rows_of_earlier():
        with database.connect() as connection:
            row = connection.execute(workspaces.select().filter_by(tfe_id=succeeded.workspace.id)).one()
            owners = [
                names.c.workspace,
                *(each.c.ledger_id for each in metadata.sorted_tables if "ledger_id" in each.c),
            ]
            return [row, *(connection.execute(each.table.select().where(each == row.id)).all() for each in owners)]

    token = succeeded.team.token("admin", organizations=[succeeded.team.name], workspaces=[WORKSPACE])
    before = rows_of_earlier()
    # An import gives the new workspace the same names, and a release takes it out of the scope.
    last = [("POST", "/v1/ledger/states"), ("POST", "/v1/ledger/releases")]
    for route in [*(each for each in GUARDED if each not in last), *last]:
        response = succeeded.call(route, token)
        assert response.status_code < 400 or response.status_code in (403, 404), (route, response.text)
        # Tokens belong to a scope, not to a workspace.
        if route not in last and "tokens" not in route[1]:
            assert not re.search(rf"zz(name|freed|queue|reason)|{succeeded.values['key']}", response.text), route
    assert rows_of_earlier() == before


def test_renamed_workspace_is_served_under_its_new_name(tfe, service):
    scene = Scene.make(tfe, service)
    scene.workspace.name = "moved"
    scene.team.sync()
    token = scene.team.token("admin", organizations=[scene.team.name], workspaces=["moved"])
    for path in ("runs", "ledger/names", "ledger/releases", "approvals", "audit"):
        assert re.search("zz(private|name)", scene.call(("GET", f"/v1/{path}"), token).text), path
    for route in (("POST", "/v1/run-results"), ("DELETE", "/v1/approvals/<id>"), ("POST", "/v1/approvals")):
        assert scene.call(route, token).ok, route


@pytest.mark.parametrize("route", GUARDED, ids=" ".join)
def test_right_role_is_served_within_its_scope(scene, tfe, service, route):
    for role in sorted(ROUTES[route][0]):
        own = scene if route[0] == "GET" else Scene.make(tfe, service)
        scope = {} if route[1] in OF_ALL_WORKSPACES else {"organizations": [f"{own.team.name}*"]}
        response = own.call(route, own.team.token(role, **scope))
        if route == ("POST", "/v1/revisions"):  # it would change the rules of the other tests
            assert response.json()["error"]["code"] in ("not_found", "watches_folder")
            continue
        # The scene's change is approved already, and its run is not TFE's.
        is_refused_on_its_merits = route[0] == "POST" and route[1].endswith(("/approvals", "/run"))
        assert response.status_code == 409 if is_refused_on_its_merits else response.ok, (role, response.text)
        if route[0] == "GET" and route[1] not in (*OF_ALL_WORKSPACES, "/names/shared"):
            assert re.search(rf"zz(private|sender)|{own.values['organization']}", response.text), role
