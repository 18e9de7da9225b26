"""Reads POLICYSVC_NOTIFY_*: who gets which messages. A receiver's URL is a secret, so no error quotes a value."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import sqlalchemy as sa

from policysvc.model.errors import ConfigError
from policysvc.policy.configuration.config import Scope
from policysvc.service.access.identity import SCOPE_KEYS, read_scope
from policysvc.service.access.reach import Reach


class MessageKind(StrEnum):
    BLOCKED = "blocked"
    NOT_JUDGED = "not_judged"
    APPROVAL_REQUESTED = "approval_requested"
    APPROVAL_GIVEN = "approval_given"
    SYNC_FAILED = "sync_failed"
    RELOAD_FAILED = "reload_failed"


@dataclass(frozen=True)
class Receiver:
    name: str  # as its variables begin, such as POLICYSVC_NOTIFY_PLATFORM
    url: str = field(repr=False)
    scope: Scope
    kinds: frozenset[MessageKind]


def read_receivers(variables: Mapping[str, str]) -> list[Receiver]:
    """Parse the variables. What is not understood is an error: a scope left out would send a team everything."""
    given: dict[str, dict[str, str]] = defaultdict(dict)
    for variable, value in sorted(variables.items()):
        name, _, part = variable.rpartition("_")
        if part not in ("URL", "SCOPE", "KINDS"):
            raise ConfigError(f"{variable} is not a setting. A receiver's variables end in _URL, _SCOPE or _KINDS.")
        given[name][part] = value
    return [_receiver(name, parts) for name, parts in given.items()]


def interested(
    engine: sa.Engine, receivers: Sequence[Receiver], kind: MessageKind, organization: str | None, ledger_id: int | None
) -> list[Receiver]:
    """Return the receivers that want a message. Each hears of what a viewer with its scope could read."""
    return [
        each for each in receivers if kind in each.kinds and Reach(engine, [each.scope]).covers(organization, ledger_id)
    ]


def _receiver(name: str, parts: Mapping[str, str]) -> Receiver:
    if "URL" not in parts:
        raise ConfigError(f"{name}_{min(parts)} is set, but {name}_URL is not. Set both, or neither.")
    try:
        scope = read_scope(parts.get("SCOPE", ""))
    except ValueError:
        raise ConfigError(
            f"{name}_SCOPE is not a scope. Give any of {', '.join(SCOPE_KEYS)}, each once and with no space "
            "around = or after a comma, as in: organizations=acme workspaces=pay-*,billing"
        ) from None
    words = re.findall(r"[^\s,]+", parts.get("KINDS", "").lower())
    if not set(words) <= set(MessageKind):
        raise ConfigError(f"{name}_KINDS has an unknown kind. Choose among {', '.join(MessageKind)}.")
    return Receiver(name, parts["URL"], scope, frozenset(map(MessageKind, words) if words else MessageKind))
