"""Who is calling, and what their roles let them do."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from policysvc.model.errors import CannotJudge
from policysvc.policy.configuration.config import Scope, matches, split_tag

SCOPE_KEYS = ("organizations", "workspaces", "projects", "tags")
EVERYWHERE = Scope()


class Forbidden(CannotJudge, code="forbidden", status=403):
    """The caller is known, and may not do this."""


class NotFound(CannotJudge, code="not_found", status=404):
    """The thing does not exist, or is outside the caller's scope, so that they must not learn that it does."""


class Right(StrEnum):
    CHECK = "check"
    READ = "read"
    APPROVE = "approve"
    LIST_REVISIONS = "list revisions"
    REPLAY = "replay"
    PUBLISH = "publish"
    ADMINISTER = "administer"


class Role(StrEnum):
    CHECKER = "checker"
    VIEWER = "viewer"
    APPROVER = "approver"
    REPLAYER = "replayer"
    PUBLISHER = "publisher"
    ADMIN = "admin"


RIGHTS = {
    Role.CHECKER: {Right.CHECK},
    Role.VIEWER: {Right.READ, Right.LIST_REVISIONS},
    Role.APPROVER: {Right.READ, Right.LIST_REVISIONS, Right.APPROVE},
    Role.REPLAYER: {Right.REPLAY},
    Role.PUBLISHER: {Right.REPLAY, Right.LIST_REVISIONS, Right.PUBLISH},
    Role.ADMIN: set(Right),
}


class Kind(StrEnum):
    PERSON = "person"
    TOKEN = "token"
    API_TOKEN = "api_token"
    LOCAL = "local"
    SERVICE = "service"
    UNVERIFIED = "unverified"


@dataclass(frozen=True)
class Grant:
    role: Role
    scope: Scope = EVERYWHERE


@dataclass(frozen=True)
class Identity:
    name: str
    kind: Kind
    grants: tuple[Grant, ...] = ()
    other_names: tuple[str, ...] = ()  # under which TFE or a CI system may know a person

    @property
    def is_shared(self) -> bool:
        """Whether several people may stand behind this identity."""
        return self.kind in (Kind.API_TOKEN, Kind.LOCAL)

    def scopes(self, right: Right) -> list[Scope]:
        return [grant.scope for grant in self.grants if right in RIGHTS[grant.role]]

    def may(self, right: Right) -> bool:
        """Whether the identity has the right in at least one scope."""
        return bool(self.scopes(right))

    def may_everywhere(self, right: Right) -> bool:
        return EVERYWHERE in self.scopes(right)

    def administers(self, scope: Scope) -> bool:
        return any(_contains(own, scope) for own in self.scopes(Right.ADMINISTER))

    def is_called(self, name: str | None) -> bool:
        own = () if self.kind is Kind.LOCAL else (self.name, *self.other_names)
        return name is not None and name.casefold() in map(str.casefold, own)


API_TOKEN = Identity("POLICYSVC_API_TOKEN", Kind.API_TOKEN, (Grant(Role.ADMIN),))
LOCAL = Identity("local", Kind.LOCAL, (Grant(Role.ADMIN),))
SERVICE = Identity("policysvc", Kind.SERVICE)
LINK_HOLDER = Identity("someone with the link", Kind.UNVERIFIED)


def read_scope(text: str) -> Scope:
    """Parse a scope such as `organizations=acme workspaces=pay-*,billing`. Raises ValueError."""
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


def scope_of(document: Mapping[str, Sequence[str]]) -> Scope:
    organizations, workspaces, projects, tags = (tuple(map(str.strip, document.get(key, ()))) for key in SCOPE_KEYS)
    return Scope(organizations, workspaces, projects, tags)


def scope_document(scope: Scope) -> dict[str, list[str]]:
    return {key: list(getattr(scope, key)) for key in SCOPE_KEYS}


def _contains(outer: Scope, inner: Scope) -> bool:
    return all(_is_within(getattr(outer, key), getattr(inner, key), is_tag=key == "tags") for key in SCOPE_KEYS)


def _is_within(patterns: Sequence[str], narrower: Sequence[str], *, is_tag: bool) -> bool:
    """Whether the patterns cover all that `narrower` does. One that matches another's text matches all that it does."""

    def covers(pattern: str, text: str) -> bool:
        # A tag's pattern without a value is matched against keys, so `*prod` does not cover `env=prod`.
        texts = (text, split_tag(text)[0]) if is_tag and "=" not in pattern else (text,)
        return all(matches(pattern.lower(), each.lower()) for each in texts)

    return not patterns or (bool(narrower) and all(any(covers(each, text) for each in patterns) for text in narrower))
