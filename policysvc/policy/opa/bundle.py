"""Policies in the form that OPA is given them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

ROOT = "policysvc"
MODULE_FILE = "set.rego"
# What `data` is called inside a module.
SET_ROOT = "policysvc_set"
ENTRY = "policysvc_entry"
# The rule whose value a bundle gives.
ANSWER = "policysvc_answer"
_HAS_DATA = "policysvc_has_data"


@dataclass(frozen=True)
class Bundle:
    """One Rego v1 module and its data, both under `data.policysvc.<namespace>`.

    The namespace is a hash of the content, so policy sets and their revisions share one OPA without meeting.
    OPA takes the two in separate requests and may restart between them. So the entry is in the module and needs a
    mark in the data: with either half missing it is undefined, and never a pass.
    """

    namespace: str
    module: str
    data: Mapping[str, Any] = field(repr=False)

    @classmethod
    def of(cls, namespace: str, body: str, data: Mapping[str, Any]) -> Self:
        """Make a bundle. `body` defines ANSWER, and starts on the module's second line."""
        entry = f"{ENTRY} := {ANSWER} if data.{ROOT}.{namespace}.{_HAS_DATA}"
        return cls(namespace, f"package {ROOT}.{namespace}\n{body}\n{entry}\n", {**data, _HAS_DATA: True})


def module_id(namespace: str) -> str:
    return f"{ROOT}/{namespace}/{MODULE_FILE}"
