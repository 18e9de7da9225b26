"""Turns what conftest and HCP policies return into findings."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from policysvc.model.errors import PolicyError
from policysvc.model.report import Finding, Rule
from policysvc.policy.subject import Subject
from policysvc.terraform.plan.address import addresses_in

_ESCAPED_KEY = re.compile(r'\[\\".*?\\"\]')
_KINDS = {bool: "a boolean", type(None): "null", int: "a number", float: "a number"}

_HEADLINES = ("message", "reason", "description", "summary", "title", "error")


class Message(NamedTuple):
    text: str
    fields: dict[str, Any]  # all but `msg`, if the result is an object


def read_messages(results: list[Any], rule: str) -> Iterator[Message]:
    for result in results:
        if isinstance(result, list):
            yield from read_messages(result, rule)
        elif isinstance(result, str):
            yield Message(result, {})
        elif not isinstance(result, dict):
            raise PolicyError(f"{rule} gave {_KINDS[type(result)]}. A result must be a string or an object.")
        elif "msg" not in result:
            yield _with_headline(result, rule) if result else Message("{}", {})
        elif isinstance(result["msg"], str):
            yield Message(result["msg"], {key: value for key, value in result.items() if key != "msg"})
        else:
            raise PolicyError(f"{rule} gave an object whose msg is not a string. Build msg with sprintf.")


class Reporter:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    def finding(self, rule: Rule, message: Message) -> Finding:
        subject, mask = self._subject, self._subject.secrets.mask
        addresses = tuple(dict.fromkeys(self._addresses(_strings([message.text, message.fields]))))
        evidence = [f"{key}: {_text(value)}" for key, value in message.fields.items()]
        new = any(self._is_changed[address] for address in addresses)
        if not addresses:  # beside a resource, a module or a provider is only context, which a waiver need not name
            from policysvc.policy.findings import evidence_lines, is_new

            addresses = self._declarations(_strings([message.text, message.fields]))
            evidence += evidence_lines(addresses, ("region", "account"), subject.inventory)
            new = is_new(addresses, subject.inventory)
        return Finding(
            rule=rule.name,
            level=rule.level,
            addresses=addresses,
            message=subject.secrets.mask_around(addresses, message.text) or "(empty message)",
            evidence=tuple(map(mask, evidence)),
            location=next(filter(None, map(subject.inventory.location, addresses)), None) if subject.source else None,
            docs=rule.docs,
            new=new,
        )

    @cached_property
    def _is_changed(self) -> dict[str, bool]:
        changed: dict[str, bool] = {}
        for entry in self._subject.plan.changes:
            is_idle = entry["change"]["actions"] in (["no-op"], ["read"])
            changed[entry["address"]] = changed.get(entry["address"], False) or not is_idle
        return changed

    def _addresses(self, texts: Iterable[str]) -> Iterator[str]:
        for text in texts:
            found = addresses_in(_ESCAPED_KEY.sub(_unescaped, text))
            yield from (address for address in found if address in self._is_changed)

    def _declarations(self, texts: Iterable[str]) -> tuple[str, ...]:
        from policysvc.inventory.views.declarations import declarations_in

        inventory, mask = self._subject.inventory, self._subject.secrets.mask
        found = (each for text in texts for each in declarations_in(_ESCAPED_KEY.sub(_unescaped, text), inventory))
        # A policy may have put anything in an instance key.
        return tuple(dict.fromkeys(mask(address) if "[" in address else address for address in found))


def _unescaped(key: re.Match[str]) -> str:
    """Restore an instance key.

    `%q`, `json.marshal` and `%v` of a collection quote an address, and so escape the quotes of its keys.
    """
    try:
        return str(json.loads(f'"{key[0]}"'))
    except ValueError:
        return key[0]


def _strings(values: list[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            yield from _strings(list(value.values()) if isinstance(value, dict) else value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _with_headline(fields: dict[str, Any], rule: str) -> Message:
    """Word a result that is an object with no `msg`. The fields that are not in the headline become evidence."""
    texts = {key: value for key, value in sorted(fields.items()) if isinstance(value, str) and value.strip()}
    if chosen := next((key for key in _HEADLINES if key in texts), None):
        headline, used = texts[chosen], {chosen}
    else:
        used = {key for key, value in fields.items() if not isinstance(value, dict | list)}
        headline = ", ".join(f"{key}: {texts.get(key) or json.dumps(fields[key])}" for key in sorted(used))
    return Message(headline or f"{rule} fired.", {key: value for key, value in fields.items() if key not in used})
