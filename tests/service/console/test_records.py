import json
import re
import time

import sqlalchemy as sa

from policysvc.service.access.tokens import Tokens, secret_digest
from policysvc.service.database.tables import approvals, tokens
from tests.service.console.sites import CLEAN, HTML, words
from tests.service.pipelines.estate import command
from tests.support.service import API_TOKEN


def test_pages_hold_every_approval_once(site):
    assert "No approval has been given in your scope." in words(site.page("/approvals"))
    ids = [f"run-{number:02}" for number in range(51)]
    common = {"organization": site.organization.lower(), "workspace": "app", "run": "purged", "findings": []}
    common |= {"reason": "Agreed", "approved_by": "lead", "created_at": time.time(), "expires_at": time.time() + 600}
    with site.engine.begin() as connection:
        connection.execute(approvals.insert(), [common | {"id": site.organization + id, "run_id": id} for id in ids])
    pages = site.pages("/approvals", state="Open")
    assert [id for page in pages for id in re.findall(r"run-\d+", words(page))] == ids[::-1]
    assert "The newest 5 are shown" in site.page("/")
    assert "No approval in your scope matches" in words(site.page("/approvals", state="spent"))


def test_events_of_the_whole_service_are_spelt_out(site):
    assert site.organization in words(site.page("/audit", API_TOKEN, action="token.created"))
    assert "revision" in words(site.page("/audit", API_TOKEN, action="policy.loaded"))


def test_a_tokens_use_is_stored_once_in_a_while(site):
    def last_use():
        with site.engine.connect() as connection:
            return connection.scalar(sa.select(tokens.c.last_used_at).filter_by(digest=secret_digest(site.viewer)))

    writes, known = [], Tokens(site.engine)
    assert last_use() is None
    sa.event.listen(site.engine, "commit", note := lambda _: writes.append(1))
    for _ in range(20):
        assert known.identify(secret_digest(site.viewer))
    known._writer.shutdown()
    sa.event.remove(site.engine, "commit", note)
    assert (len(writes), bool(last_use())) == (1, True)


def test_audit_follows_one_token_though_its_name_is_used_again(site):
    def actions(*options):
        exported = command("audit", "--url", site.service.url, "--format", "jsonl", *options).stdout
        return [(each["action"], each["details"].get("run_id")) for each in map(json.loads, exported.splitlines())]

    name, ids = f"ci-{site.organization}", []
    for run in ("job-1", "job-2"):
        made = site.service.post("/v1/tokens", json={"name": name, "role": "checker"}).json()
        place = {"organization": site.organization, "workspace": "app"}
        assert site.service.post("/v1/check", params=place | {"run": run}, json=CLEAN, token=made["token"]).ok
        for _ in range(2):
            result = place | {"run_id": run, "status": "applied"}
            assert site.service.post("/v1/run-results", json=result, token=made["token"]).ok
        site.service.request("DELETE", f"/v1/tokens/{made['id']}")
        ids.append(made["id"])
    first, second = (
        [("token.created", None), ("run.recorded", run), ("run.finished", run), ("token.revoked", None)]
        for run in ("job-1", "job-2")
    )
    assert [actions("--token", id) for id in ids] == [first, second]
    assert actions("--token", name.upper(), "--since", "1h") == first + second
    assert actions("--token", name, "--until", "1h") == []


def test_a_service_that_cannot_sync_says_what_it_lacks(service):
    page = words(service.get("/workspaces", headers=HTML).text)
    assert "The service cannot call TFE. Set POLICYSVC_TFE_URL" in page
    assert "Sync now" not in page
