"""Terraform addresses and references, whose instance keys may hold dots, brackets and quotes."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

Key = str | int | None

_QUOTED = r'(?:[^"\\]|\\.)*'
_KEY = rf'\[(?:\d+|"{_QUOTED}")\]'
_NAME = r"[^\W\d][\w-]*"
# A resource's address, to build into other patterns.
ADDRESS_PATTERN = (
    rf"(?:module\.{_NAME}(?:{_KEY})?\.)*(?:(?P<mode>data|ephemeral)\.)?"
    rf"(?P<type>[a-z][\w-]*)\.(?P<label>{_NAME})(?:{_KEY})?"
)
_DOTTED_WORDS = rf"(?<![\w-])[\w-]+(?:{_KEY})?(?:\.[\w-]+(?:{_KEY})?)+"
_STEP = re.compile(rf'\[(\d{{1,18}})\]|\["({_QUOTED})"\]|([^.\[\]]+)')


class Address(NamedTuple):
    mode: str  # managed, data or ephemeral
    type: str
    label: str


def parse_address(text: str) -> Address | None:
    match = re.fullmatch(ADDRESS_PATTERN, text)
    return Address(match["mode"] or "managed", match["type"], match["label"]) if match else None


def addresses_in(text: str) -> list[str]:
    """Return all that has the form of a resource's address in a sentence, without the attributes that follow it."""
    return [match[0] for dotted in re.findall(_DOTTED_WORDS, text) if (match := re.match(ADDRESS_PATTERN, dotted))]


def without_keys(address: str) -> str:
    return re.sub(_KEY, "", address)


@lru_cache(maxsize=4096)
def steps(traversal: str) -> tuple[str | int, ...]:
    """Split a traversal: `var.m["a.b"][0]` is ("var", "m", "a.b", 0)."""
    return tuple(name or _key(number, quoted) for number, quoted, name in _STEP.findall(traversal))


def spelled(traversal: Iterable[str | int]) -> str:
    """Join the steps of a traversal into text: the reverse of `steps`."""
    text = ""
    for step in traversal:
        text = within(text, step) if isinstance(step, str) and re.fullmatch(_NAME, step) else with_key(text, step)
    return text


@lru_cache(maxsize=4096)
def last_call(module_address: str) -> tuple[str, str, Key]:
    """Split the last call off a module's address: `module.a.module.b["k"]` is ("module.a", "b", "k")."""
    start, name, key = 0, "", None
    expecting_name = False
    for match in _STEP.finditer(module_address):
        if match[3] is None:
            key = _key(match[1], match[2])
        elif expecting_name:
            name, expecting_name = match[3], False
        else:
            start, key, expecting_name = match.start(), None, True
    return module_address[: max(start - 1, 0)], name, key


def with_key(address: str, key: Key) -> str:
    return address if key is None else f"{address}[{json.dumps(key, ensure_ascii=False)}]"


def within(module_address: str, address: str) -> str:
    return f"{module_address}.{address}" if module_address else address


def _key(number: str | None, quoted: str | None) -> str | int:
    if number:
        return int(number)
    text = (quoted or "").replace("$${", "${").replace("%%{", "%{")
    try:
        return str(json.loads(f'"{text}"')) if "\\" in text else text
    except ValueError:
        return text
