"""People who sign in by OpenID Connect: what their claims say, and the roles that POLICYSVC_OIDC_ROLES gives."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from policysvc.model.errors import ConfigError
from policysvc.service.access.identity import Grant, Identity, Kind, Role, read_scope
from policysvc.service.settings import OidcSettings
from policysvc.terraform.plan.model import Json

_ROLES = (Role.VIEWER, Role.APPROVER, Role.ADMIN)  # a checker has no use for pages
_EXAMPLE = "platform: admin; payments: approver organizations=acme workspaces=pay-*,billing"

_NAME_CLAIMS = ("preferred_username", "email", "upn", "nickname")
_VERIFIED_CLAIMS = ("email_verified", "xms_edov")  # the second is Entra ID's


def grants_of(groups: Collection[str], roles: str) -> tuple[Grant, ...]:
    return tuple(grant for group, grant in read_group_roles(roles) if group in groups)


@cache
def read_group_roles(text: str) -> tuple[tuple[str, Grant], ...]:
    found = []
    for entry in filter(None, map(str.strip, re.split(r"[;\n]", text))):
        try:
            found.append(_read_entry(entry))
        except ValueError as error:
            raise ConfigError(f"POLICYSVC_OIDC_ROLES has {entry!r}: {error}. An example: {_EXAMPLE}") from None
    if not found:
        raise ConfigError(f"POLICYSVC_OIDC_ROLES gives no group a role. An example: {_EXAMPLE}")
    return tuple(found)


def _read_entry(entry: str) -> tuple[str, Grant]:
    # A group's name may hold spaces, colons and equals signs, as those from LDAP and GitHub do.
    parts = re.fullmatch(r"(.+?)\s*:\s+(\S+)(.*)", entry)
    if not parts:
        raise ValueError("write the group, a colon, a space and the role")
    group, role, limits = parts.groups()
    if "*" in group or group.startswith(("'", '"', "#", "- ", "{")):
        raise ValueError("write the group's name alone and in full, with no quotes or wildcard")
    if role.lower() not in _ROLES:
        raise ValueError(f"the role must be one of {', '.join(_ROLES)}")
    return group, Grant(Role(role.lower()), read_scope(limits))


@dataclass(frozen=True)
class Person:
    """Someone who signed in by OpenID Connect. The fields are stored as the sign-in's proof."""

    issuer: str
    name: str
    other_names: Sequence[str]
    groups: Sequence[str]

    @classmethod
    def from_claims(cls, oidc: OidcSettings, id_token: Json, user_info: Json) -> Self:
        claims = user_info | id_token
        verified = _verified_email(id_token) or _verified_email(user_info)
        stated = [name for claim in _NAME_CLAIMS for each in (id_token, user_info) for name in _texts(each.get(claim))]
        # Many providers let people edit their user name and address. Nobody can choose their subject.
        subject = str(id_token["sub"])
        name = verified or (f"{subject} (unverified: {stated[0]})" if stated else subject)
        other_names = {subject, *stated, *(each.rpartition("@")[0] for each in stated)} - {""}
        groups = _texts(verified if oidc.groups_claim == "email" else claims.get(oidc.groups_claim))
        return cls(oidc.issuer, name, sorted(other_names), sorted(set(groups)))

    def identity(self, oidc: OidcSettings) -> Identity | None:
        """Return the person with the roles that today's settings give, or None if they give none."""
        grants = grants_of(self.groups, oidc.roles) if self.issuer == oidc.issuer else ()
        return Identity(self.name, Kind.PERSON, grants, tuple(self.other_names)) if grants else None


def has_too_many_groups(oidc: OidcSettings, id_token: Json) -> bool:
    """Whether the token links to the groups in place of listing them, as Entra ID does with a long list."""
    return oidc.groups_claim in (id_token.get("_claim_names") or ())


def _verified_email(claims: Json) -> str | None:
    is_verified = any(str(claims.get(claim)).lower() == "true" for claim in _VERIFIED_CLAIMS)
    return next(iter(_texts(claims.get("email"))), None) if is_verified else None


def _texts(claim: object) -> list[str]:
    """Return a claim's strings. Some providers send a list of one as a plain string."""
    return [each for each in (claim if isinstance(claim, list) else [claim]) if each and isinstance(each, str)]


class SignInFailed(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
