import os
import subprocess

import pytest

from policysvc.model.errors import ConfigError
from policysvc.policy.configuration.config import Scope
from policysvc.service.access.identity import Grant, Role
from policysvc.service.access.people import Person, grants_of, read_group_roles
from policysvc.service.settings import Settings, unknown_variables
from tests.support.service import POLICYSVC

USUAL = {
    "oidc_issuer": "https://id.example.com/tenant",
    "oidc_client_id": "policysvc",
    "oidc_client_secret": "hush\n",
    "oidc_roles": "platform: admin",
    "public_url": "https://policy.example.com",
}


def environment(**settings):
    return {f"POLICYSVC_{name.upper()}": value for name, value in (USUAL | settings).items()}


def oidc(**settings):
    return Settings.from_environment(environment(**settings)).oidc


@pytest.mark.parametrize("between", [";", " ; ", "\n", ";\r\n  "])
def test_a_persons_grants_are_those_of_all_their_groups(between):
    entries = [
        "platform: admin",
        'acme:Pay Team: Approver organizations=acme workspaces=pay-*,billing projects="Default Project" tags=env=prod',
        "cn=o'neill,dc=example : viewer",
        "",
    ]
    settings = oidc(oidc_roles=between.join(entries))
    assert grants_of(["acme:Pay Team", "cn=o'neill,dc=example", "Platform"], settings.roles) == (
        Grant(Role.APPROVER, Scope(("acme",), ("pay-*", "billing"), ("Default Project",), ("env=prod",))),
        Grant(Role.VIEWER),
    )


@pytest.mark.parametrize(
    ("roles", "reason"),
    [
        ("a: approver workspace=x", "does not start with"),
        ("a: approver pay-*", "does not start with"),
        ("a: approver # workspaces=x", "does not start with"),
        ("a: approver b: admin", "does not start with"),
        ("a: approver workspaces=", "empty value"),
        ("a: approver workspaces", "empty value"),
        ('a: approver workspaces=" "', "empty value"),
        ("a: approver workspaces=x, y", "empty value"),
        ("a: approver workspaces=x workspaces=y", "twice"),
        ("a: approver; workspaces=x", "a colon"),
        ("a: approver\n  workspaces=x", "a colon"),
        ("a: approver\n  workspaces: x", "role must be"),
        ("a: approver,workspaces=x", "role must be"),
        ('a: approver projects="x', "No closing quotation"),
        ("a: checker", "role must be"),
        ("a=admin", "a colon"),
        ("*: viewer", "wildcard"),
        ('"a b": viewer', "no quotes"),
        (";", "no group"),
    ],
)
def test_a_mistake_in_the_roles_is_refused(roles, reason):
    with pytest.raises(ConfigError, match=f"POLICYSVC_OIDC_ROLES.*{reason}"):
        read_group_roles(roles)


def test_a_mistake_in_the_roles_stops_the_start(tmp_path):
    given = environment(oidc_roles="a: admin workspace=x", database_url=f"sqlite:///{tmp_path / 'policysvc.db'}")
    done = subprocess.run(
        [*POLICYSVC, "serve", "--port", "0"], env=os.environ | given, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 2
    assert "POLICYSVC_OIDC_ROLES has 'a: admin workspace=x'" in done.stderr


@pytest.mark.parametrize("name", USUAL)
def test_a_missing_setting_is_named(name):
    with pytest.raises(ConfigError, match=f"Set POLICYSVC_{name.upper()} too"):
        oidc(**{name: ""})


@pytest.mark.parametrize("end", ["/", "/.well-known/openid-configuration", "\n"])
def test_the_issuer_may_be_pasted(end):
    assert oidc(oidc_issuer=USUAL["oidc_issuer"] + end) == oidc()


@pytest.mark.parametrize("issuer", ["id.example.com", "http://id.example.com", "https://id.example.com?tenant=1"])
def test_the_issuer_is_a_secure_base_url(issuer):
    with pytest.raises(ConfigError, match="POLICYSVC_OIDC_ISSUER"):
        oidc(oidc_issuer=issuer)


def test_openid_is_always_asked_for_and_the_secret_is_not_shown():
    assert oidc(oidc_scopes="email, groups").scopes == ("openid", "email", "groups")
    assert "hush" not in repr(oidc())


def test_only_a_misspelt_variable_is_unknown():
    assert unknown_variables(environment(oidc_groups_claim="roles", oidc_scope="x")) == ["POLICYSVC_OIDC_SCOPE"]


@pytest.mark.parametrize(
    ("id_token", "user_info", "name"),
    [
        ({"email": "a@example.com", "email_verified": True}, {}, "a@example.com"),
        ({"email": "a@example.com", "xms_edov": True}, {}, "a@example.com"),
        ({"email": "b@example.com"}, {"email": "a@example.com", "email_verified": "true"}, "a@example.com"),
        ({"email": "a@example.com", "email_verified": "false"}, {}, "17 (unverified: a@example.com)"),
        ({"preferred_username": "a@example.com"}, {"email_verified": True}, "17 (unverified: a@example.com)"),
        ({}, {}, "17"),
    ],
)
def test_only_a_verified_address_stands_alone_as_a_name(id_token, user_info, name):
    assert Person.from_claims(oidc(), {"sub": "17"} | id_token, user_info).name == name


def test_a_person_is_known_by_user_name_address_and_local_part():
    claims = {"sub": "17", "preferred_username": "login", "email": "First.Last@example.com"}
    identity = Person.from_claims(oidc(), claims, {"groups": "platform"}).identity(oidc())
    names = ["LOGIN", "first.last@example.com", "first.last", "first", "example.com", ""]
    assert list(filter(identity.is_called, names)) == names[:3]


@pytest.mark.parametrize(("verified", "groups"), [(True, ["a@example.com"]), (False, [])])
def test_an_address_serves_as_a_group_only_once_verified(verified, groups):
    claims = {"sub": "17", "email": "a@example.com", "email_verified": verified}
    assert Person.from_claims(oidc(oidc_groups_claim="email"), claims, {}).groups == groups
