import pytest

from tests.service.sign_in.visitor import Visitor, alert


@pytest.mark.parametrize("role", ["checker", "replayer", "publisher"])
def test_the_refusal_names_the_tokens_own_role(start, role):
    visitor = Visitor(start())
    token = visitor.as_admin("POST", "/v1/tokens", json={"name": f"only-{role}", "role": role}).json()["token"]
    response = visitor.submit("/sign-in", token=token)
    assert response.status_code == 403
    assert f"is a {role}'s token" in alert(response)
