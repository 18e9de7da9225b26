import pytest

from policysvc.service.database.tables import sign_ins, tokens
from tests.service.sign_in.visitor import Visitor, alert, destination
from tests.support.service import API_TOKEN, Service
from tests.support.tfe import case_files


@pytest.fixture
def visitor(start):
    return Visitor(start())


def new_token(visitor, role, **scope):
    return visitor.as_admin("POST", "/v1/tokens", json={"name": f"a-{role}", "role": role} | scope).json()


def signed_in(visitor, token=API_TOKEN):
    visitor.submit("/sign-in", token=f" {token}\n")
    assert visitor.can_read()
    return visitor


def test_revoking_the_token_ends_the_sign_in(visitor):
    token = new_token(visitor, "viewer")
    signed_in(visitor, token["token"]).as_admin("DELETE", f"/v1/tokens/{token['id']}")
    assert not visitor.can_read()
    assert alert(visitor.submit("/sign-in", token=token["token"])) == "That token is wrong, revoked or expired."


@pytest.mark.parametrize("table", [tokens, sign_ins], ids=["token", "sign-in"])
def test_expiry_ends_the_sign_in(start, database_url, engine, table):
    visitor = Visitor(start(database_url=database_url))
    signed_in(visitor, new_token(visitor, "viewer", expires="1d")["token"])
    with engine.begin() as connection:
        connection.execute(table.update().values(expires_at=table.c.expires_at - 86400))
    assert not visitor.can_read()


def test_changing_the_api_token_ends_only_its_sign_ins(visitor, start):
    named = signed_in(Visitor(visitor.url), new_token(visitor, "viewer")["token"])
    signed_in(visitor)
    changed = start(api_token="another")
    assert (visitor.can_read(changed), named.can_read(changed)) == (False, True)


def test_replicas_share_a_sign_in_and_signing_out_ends_every_copy(start, database_url, engine):
    first, second = start(database_url=database_url), start(database_url=database_url)
    visitor, copy = signed_in(Visitor(first)), Visitor(first)
    copy.cookies.update(visitor.cookies)
    assert copy.can_read(second)
    assert destination(visitor.submit(f"{second}/sign-out")) == f"{second}/sign-in"
    assert (visitor.can_read(), copy.can_read()) == (False, False)


def test_a_checker_is_told_that_it_can_read_nothing(visitor):
    response = visitor.submit("/sign-in", token=new_token(visitor, "checker")["token"])
    assert response.status_code == 403
    assert "a-checker is a checker's token" in alert(response)
    assert not visitor.can_read()


def test_next_cannot_leave_the_service(visitor):
    def after(next_path):
        return destination(visitor.submit("/sign-in", token=API_TOKEN, next=next_path)).removeprefix(visitor.url)

    outside = ["https://example.com", "//example.com", "/\\example.com", "javascript:x", "../x", "a/../../x"]
    outside += ["%2e%2e/x", "runs\r\nSet-Cookie: a=b", "runs\n", "\t//example.com"]
    assert set(map(after, outside)) == {"/"}
    inside = ["runs?name=a%20b&status=failed", "reports/a-b_c#approve", "docs/rules/name_taken.md"]
    assert list(map(after, inside)) == [f"/{path}" for path in inside]


def test_a_form_without_its_own_csrf_token_changes_nothing(visitor):
    visitor.csrf_token()
    bad = [{}, {"csrf_token": Visitor(visitor.url).csrf_token()}]
    assert [visitor.post("/sign-in", data={"token": API_TOKEN} | each).status_code for each in bad] == [400, 400]
    assert not visitor.can_read()
    signed_in(visitor)
    assert [visitor.post("/sign-out", data=each).status_code for each in bad] == [400, 400]
    assert visitor.can_read()


def test_a_cookie_changes_nothing_under_v1(visitor):
    token = new_token(visitor, "viewer")
    headers = {"X-CSRFToken": signed_in(visitor).csrf_token()}
    before = visitor.get("/v1/tokens").json()
    assert visitor.post("/v1/tokens", json={"name": "new", "role": "admin"}, headers=headers).status_code == 401
    assert visitor.delete(f"/v1/tokens/{token['id']}", headers=headers).status_code == 401
    assert visitor.get("/v1/tokens").json() == before


def test_the_cookie_is_kept_from_scripts_other_sites_and_plain_http(start):
    cookie = Visitor(start(public_url="https://policy.example.com")).get("/sign-in").headers["Set-Cookie"]
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(cookie.split("; "))


def test_requiring_sign_in_guards_reports(tmp_path, tfe, start):
    with Service(tmp_path, tfe, require_sign_in="true") as service:
        link = tfe.run(service, *case_files("lambda_all_regions"), workspace_name="pay-eu").result["attributes"]["url"]
        visitor = Visitor(service.url)
        assert visitor.get(link).status_code == 401
        assert visitor.get(link.replace(service.url, start())).status_code == 200
        assert (
            signed_in(visitor, new_token(visitor, "approver", workspaces=["web"])["token"]).get(link).status_code == 403
        )
        assert (
            signed_in(visitor, new_token(visitor, "viewer", workspaces=["pay-*"])["token"]).get(link).status_code == 200
        )
