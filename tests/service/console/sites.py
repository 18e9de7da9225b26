"""One organization of a running service, as its people and its TFE use it."""

import json
import re
import time
import uuid
from html import unescape

from policysvc.service.database.tables import run_rules, runs
from policysvc.service.ledger.events import WorkspaceKey
from policysvc.service.ledger.naming import find_workspace
from tests.service.ledger.plans import plan, resource, state_with
from tests.service.pipelines.estate import Estate, buckets
from tests.support.service import API_TOKEN, wait_until

HTML = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
CLEAN = plan()
CLASH = plan(*(resource("aws_s3_bucket", "same", "create", label=label, bucket="same") for label in "ab"))


def words(html):
    """What a reader sees of a page's content."""
    content = html.partition("<main>")[2] or html
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", content)).split())


def section(html, id):
    found = re.search(rf'<section id="{id}">(.*?)</section>', html, re.DOTALL)
    return found and words(found[1])


def sign_in(page, token, path="/"):
    page.goto(path)
    page.get_by_label("Token").fill(token)
    page.get_by_label("Token").press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()


class Site(Estate):
    def __init__(self, service, engine, tfe):
        super().__init__(service)
        self.engine, self.tfe = engine, tfe
        self.organization = f"Org-{uuid.uuid4().hex[:8]}"
        self.viewer = self.token("viewer")

    def token(self, role, **scope):
        body = {"name": f"{role}-{uuid.uuid4().hex[:6]}", "role": role, "organizations": [self.organization]} | scope
        return self.service.post("/v1/tokens", json=body, token=API_TOKEN).json()["token"]

    def page(self, path, token=None, **query):
        response = self.service.get(path, params=query, token=token or self.viewer, headers=HTML)
        assert response.status_code == 200, words(response.text)
        return response.text

    def pages(self, path, **query):
        found = [self.page(path, **query)]
        while link := re.search(r'href="([^"]+)" rel="next"', found[-1]):
            found.append(self.page(path + unescape(link[1])))
        return found

    def listed(self, path, key, **query):
        """Every row of a list of the API, page after page."""
        body = self.service.get(path, params=query, token=self.viewer).json()
        rows = body[key]
        while body["next"]:
            body = self.service.get(path + body["next"], token=self.viewer).json()
            rows += body[key]
        return rows

    def run_ids(self, **query):
        return [run["run_id"] for run in self.listed("/v1/runs", "runs", **query)]

    def hold(self, workspace, *names):
        run = f"job-{uuid.uuid4().hex[:6]}"
        assert self.verdict(workspace, run, buckets(*names)) == "passed"
        assert self.finish(run, "applied").ok
        return run

    def load(self, workspace, *names):
        place = {"organization": self.organization, "workspace": workspace}
        assert self.service.post("/v1/ledger/states", params=place, data=state_with(*names)).ok

    def sync(self, organization=None):
        id = self.service.post("/v1/syncs", json={"organization": organization or self.organization}).json()["id"]
        wait_until(lambda: self.service.get(f"/v1/syncs/{id}").json()["ended_at"], "the sync")
        return self.service.get(f"/v1/syncs/{id}").json()

    def task(self, workspace, document=CLEAN, **options):
        """A run task, up to the end of its delivery."""
        body = document if isinstance(document, bytes) else json.dumps(document).encode()
        place = {"organization_name": self.organization, "workspace_name": workspace}
        run_id = self.tfe.start(self.service, body, **place, **options).payload["run_id"]
        wait_until(lambda: self.listed("/v1/runs", "runs", run_id=run_id)[0]["delivery"], "the delivery")
        return run_id

    def store(self, run_id, workspace="app", status="passed", rules=None, **fields):
        """For what cannot be made to order: many runs, and old ones."""
        id = uuid.uuid4().hex
        row = {"id": id, "report_key": id, "organization": self.organization, "workspace": workspace, "run_id": run_id}
        row |= {"status": status, "stage": "post_plan", "delivery": "delivered", "created_at": time.time()}
        with self.engine.begin() as connection:
            key = WorkspaceKey.named((row | fields)["organization"], workspace, fields.get("workspace_id"))
            row["ledger_id"] = find_workspace(connection, key, is_current=True).id
            connection.execute(runs.insert().values(row | fields))
            for rule, blocks in (rules or {}).items():
                connection.execute(run_rules.insert().values(id=id, rule=rule, blocks=blocks))
