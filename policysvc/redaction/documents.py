"""The one way to take secrets out of a plan or a policy's input: each becomes a mask or a stand-in."""

import random
import re
import string
from collections.abc import Callable, Collection, Iterable
from typing import Any, Protocol

from policysvc.redaction.secrets import MASK, WHOLE_WORD_BELOW, Secrets, TextSearch
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json, Plan

# Where users' values start, each with the key that marks their sensitive parts.
_MARKS = {
    "before": "before_sensitive",
    "after": "after_sensitive",
    "values": "sensitive_values",
    **dict.fromkeys(("value", "default", "constant_value"), "sensitive"),
    **dict.fromkeys(("identity", "before_identity", "after_identity"), "sensitive"),
}
_ADDRESSES = {"address", "module_address", "previous_address", "module", "provider", "references", "depends_on"}
# Words of the formats and labels of blocks. A password may be "postgres" beside aws_db_instance.postgres.
_GRAMMAR = {"format_version", "terraform_version", "mode", "type", "label", "alias", "cloud"}
_GRAMMAR |= {"action", "actions", "action_reason", "provider_name", "full_name", "provider_config_key"}

_INSTANCE_KEY = re.compile(r'(?<=\[")(?:[^"\\]|\\.)*(?="\])')
_ACCOUNT_ID = re.compile(r"(?<![\w-])(?:\d{12}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})(?![\w-])")


class Replacement(Protocol):
    """What takes the place of a secret: a mask, or a stand-in."""

    # A marked value becomes one mask. Otherwise it keeps its structure, and its texts are replaced.
    hides_structure: bool

    def in_scalar(self, value: Any) -> Any: ...

    def in_key(self, key: str) -> str: ...

    def in_address(self, address: str) -> str: ...


class _Masks:
    """The `Replacement` that masks each secret."""

    hides_structure = True

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    def in_scalar(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._secrets.mask(value)
        return MASK if type(value) in (int, float) and str(value) in self._secrets.texts else value

    def in_key(self, key: str) -> str:
        return self._secrets.mask(key)

    def in_address(self, address: str) -> str:
        return address


def masked(document: Json, plan: Plan, secrets: Secrets) -> Json:
    """Return a masked copy of a policy's input, for whatever shows it or works something out from it for display."""
    return replaced(document, plan, _Masks(secrets))


def replaced(document: Json, plan: Plan, replacement: Replacement) -> Json:
    """Replace the secrets in `plan` or a document made from it. Marks catch what a search cannot, such as a bool."""
    changes = {entry["address"]: entry["change"] for entry in plan.changes}
    declared = plan.root_module.get("variables") or {}

    def walk(node: Any, key: str, parent: str) -> Any:
        if isinstance(node, list):
            return [walk(item, key, parent) for item in node]
        if not isinstance(node, dict):
            if key in _ADDRESSES and isinstance(node, str):
                return replacement.in_address(node)
            is_kept = key in _GRAMMAR or not (isinstance(node, str) or replacement.hides_structure)
            return node if is_kept else replacement.in_scalar(node)
        marks = marks_in(node, key, parent) if replacement.hides_structure else {}
        is_resource = key == "change" or ("type" in node and "address" in node)
        result = {
            name: _value(item, marks.get(name), replacement, has_attributes=is_resource)
            if _starts_value(name, item)
            else walk(item, name, key)
            for name, item in node.items()
        }
        if type(node.get("name")) is str and ("mode" in node or parent == "provider_config"):  # a block's label
            result["name"] = node["name"]
        return result

    def marks_in(node: Json, key: str, parent: str) -> Json:
        if node.get("sensitive") is True or (parent == "variables" and follow(declared, (key, "sensitive"))):
            return dict.fromkeys(_MARKS, True)
        marks = {name: node.get(mark) for name, mark in _MARKS.items()}
        if "action" in node and (change := changes.get(str(node.get("address")))):
            side = "before_sensitive" if node["action"] in ("delete", "forget") else "after_sensitive"
            marks |= {"values": change.get(side), "before": change.get("before_sensitive")}
        return marks

    return dict(walk(document, "", ""))


def map_values(document: Json, change: Callable[[Any], Any]) -> Json:
    """Return a copy of the plan, with `change` applied to each scalar that a user or a cloud supplied."""

    def walk(node: Any, in_value: bool) -> Any:
        if isinstance(node, list):
            return [walk(item, in_value) for item in node]
        if isinstance(node, dict):
            return {key: walk(item, in_value or _starts_value(key, item)) for key, item in node.items()}
        return change(node) if in_value else node

    return dict(walk(document, False))


def _starts_value(name: str, item: Any) -> bool:
    """Return whether users' values start at this key. A state's `values` holds modules instead."""
    return name in _MARKS and not (name == "values" and isinstance(item, dict) and "root_module" in item)


def _value(value: Any, marks: Any, replacement: Replacement, *, has_attributes: bool = False) -> Any:
    """Replace the secrets in a value. A sensitive collection is masked whole, since its keys and size are secret."""
    if value is None:
        return None
    if marks is True:
        return MASK
    if isinstance(value, dict):
        inner = marks if isinstance(marks, dict) else {}
        # An attribute's name stays, even if some password is that very word.
        return {
            key if has_attributes or key in inner else replacement.in_key(key): _value(
                item, inner.get(key), replacement
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        by_index = dict(enumerate(marks)) if isinstance(marks, list) else {}
        return [_value(item, by_index.get(index), replacement) for index, item in enumerate(value)]
    return replacement.in_scalar(value)


class StandIns:
    """Gives each secret a stand-in. Equal secrets get equal stand-ins, so that a clash stays a clash.

    `keep_shape` keeps a secret's length, letter case and punctuation, for rules that look at them.

    Without it, only those in `shaped` keep theirs.
    """

    hides_structure = False

    def __init__(
        self, secrets: Iterable[str], *, keep_shape: bool, hide_accounts: bool, shaped: Collection[str] = ()
    ) -> None:
        self._secrets = set(secrets)
        self._long = TextSearch({text for text in self._secrets if len(text) >= WHOLE_WORD_BELOW})
        self._with_shape = self._secrets if keep_shape else shaped
        self._hide_accounts = hide_accounts
        self._given: dict[str, str] = {}
        self._seeds: dict[str, int] = {}
        self._accounts: dict[str, int] = {}

    def in_plan(self, document: Json) -> Json:
        return replaced(document, Plan(document), self)

    def in_scalar(self, value: Any) -> Any:
        if type(value) in (int, float) and str(value) in self._secrets:
            return int(self._shaped("".join(filter(str.isdigit, str(value)))))
        return self.in_text(value) if isinstance(value, str) else value

    def in_key(self, key: str) -> str:
        return self.in_text(key) if len(key) >= WHOLE_WORD_BELOW else key

    def in_address(self, address: str) -> str:
        return _INSTANCE_KEY.sub(lambda match: self.in_text(match[0]), address)

    def in_text(self, text: str) -> str:
        if text in self._secrets:
            return self._stand_in(text)
        if present := sorted(self._long.found_in(text), key=len, reverse=True):
            text = re.sub("|".join(map(re.escape, present)), lambda match: self._stand_in(match[0]), text)
        return _ACCOUNT_ID.sub(self._account, text) if self._hide_accounts else text

    def masked(self, text: str) -> str:
        """Mask the stand-ins in a report, which shows one only where the original's showed the secret or the mask."""
        for stand_in in sorted(self._given.values(), key=len, reverse=True):
            text = text.replace(stand_in, MASK)
        return text

    def _stand_in(self, secret: str) -> str:
        if secret not in self._given:
            has_shape = secret in self._with_shape
            self._given[secret] = self._shaped(secret) if has_shape else f"stand-in-{len(self._given) + 1:03}"
        return self._given[secret]

    def _shaped(self, secret: str) -> str:
        """Return a stand-in of the same shape. It is seeded by the order of appearance, so it gives nothing away."""
        chance = random.Random(self._seeds.setdefault(secret.lower(), len(self._seeds)))

        def alike(match: re.Match[str]) -> str:
            choice = chance.choice("123456789" if match[0].isdigit() else string.ascii_lowercase)
            return choice.upper() if match[0].isupper() else choice

        text = re.sub(r"[^\W_]", alike, secret)
        while text in self._secrets:
            text += chance.choice(string.digits)
        return text

    def _account(self, match: re.Match[str]) -> str:
        number = self._accounts.setdefault(match[0].lower(), len(self._accounts) + 1)
        return f"{number:012}" if match[0].isdigit() else f"00000000-0000-0000-0000-{number:012}"
