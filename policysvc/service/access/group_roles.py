"""Reads POLICYSVC_OIDC_ROLES. Whatever is not understood is an error, because a limit left out would widen a scope."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from policysvc.model.errors import ConfigError
from policysvc.policy.configuration.config import Scope
from policysvc.service.access.identity import SCOPE_KEYS, Grant, Role, scope_of

_ROLES = (Role.VIEWER, Role.APPROVER, Role.ADMIN)  # a checker has no use for pages
_EXAMPLE = "platform: admin; payments: approver organizations=acme workspaces=pay-*,billing"


@dataclass(frozen=True)
class GroupRole:
    group: str
    grant: Grant


def grants_of(groups: Collection[str], roles: str) -> tuple[Grant, ...]:
    return tuple(each.grant for each in read_group_roles(roles) if each.group in groups)


@cache
def read_group_roles(text: str) -> tuple[GroupRole, ...]:
    found = []
    for entry in filter(None, map(str.strip, re.split(r"[;\n]", text))):
        try:
            found.append(_read_entry(entry))
        except ValueError as error:
            raise ConfigError(f"POLICYSVC_OIDC_ROLES has {entry!r}: {error}. An example: {_EXAMPLE}") from None
    if not found:
        raise ConfigError(f"POLICYSVC_OIDC_ROLES gives no group a role. An example: {_EXAMPLE}")
    return tuple(found)


def _read_entry(entry: str) -> GroupRole:
    # A group's name may hold spaces, colons and equals signs, as those from LDAP and GitHub do.
    parts = re.fullmatch(r"(.+?)\s*:\s+(\S+)(.*)", entry)
    if not parts:
        raise ValueError("write the group, a colon, a space and the role")
    group, role, limits = parts.groups()
    if "*" in group or group.startswith(("'", '"', "#", "- ", "{")):
        raise ValueError("write the group's name alone and in full, with no quotes or wildcard")
    if role.lower() not in _ROLES:
        raise ValueError(f"the role must be one of {', '.join(_ROLES)}")
    return GroupRole(group, Grant(Role(role.lower()), read_scope(limits)))


def read_scope(text: str) -> Scope:
    """As in `organizations=acme workspaces=pay-*,billing`. Raises ValueError."""
    limits: dict[str, list[str]] = {}
    for word in shlex.split(text):
        key, _, patterns = word.partition("=")
        if key not in SCOPE_KEYS:
            raise ValueError(f"{word!r} does not start with one of {'=, '.join(SCOPE_KEYS)}=")
        if key in limits:
            raise ValueError(f"{key} is given twice")
        limits[key] = patterns.split(",")
        if not all(map(str.strip, limits[key])):
            raise ValueError(f"{key} has an empty value; put no space around = or after a comma")
    return scope_of(limits)
