"""Functions that encode, decode and hash."""

import base64
import hashlib
import json
import uuid
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote_plus

from policysvc.terraform.source.coerce import known, text
from policysvc.terraform.source.numbers import parse_number
from policysvc.terraform.source.unknowns import derive, first_unknown, joined
from policysvc.terraform.source.values import EvaluationError, JsonOf, TextPart, Unknown, ValueSet

_ESCAPED_BY_GO = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_UUID_NAMESPACES = {
    "dns": uuid.NAMESPACE_DNS,
    "url": uuid.NAMESPACE_URL,
    "oid": uuid.NAMESPACE_OID,
    "x500": uuid.NAMESPACE_X500,
}


def json_text(value: Any) -> str:
    return "".join(map(text, json_parts(known(value))))


def json_parts(value: Any) -> Iterator[TextPart]:
    """A value's JSON, in pieces."""
    if isinstance(value, dict):
        yield "{"
        for place, key in enumerate(sorted(value)):
            yield f'{"," if place else ""}"{escaped(key)}":'
            yield from json_parts(value[key])
        yield "}"
    elif isinstance(value, ValueSet) and len(value) > 1 and first_unknown(value):
        yield JsonOf(derive("a set", value))  # its order and its size are open
    elif isinstance(value, list | ValueSet):
        yield "["
        for place, item in enumerate(value):
            yield "," if place else ""
            yield from json_parts(item)
        yield "]"
    elif isinstance(value, str):
        yield f'"{escaped(value)}"'
    elif isinstance(value, Unknown):
        yield JsonOf(value)
    else:
        yield "null" if value is None else text(known(value))


def escaped(string: str) -> str:
    """As it stands between the quotes of a JSON string."""
    return json.dumps(string, ensure_ascii=False)[1:-1].translate(_ESCAPED_BY_GO)


def _jsondecode(value: Any) -> Any:
    try:
        return json.loads(text(value), parse_float=parse_number, parse_int=parse_number, parse_constant=parse_number)
    except ValueError:
        raise EvaluationError("jsondecode is not given JSON") from None


def _base64decode(value: Any) -> str:
    try:
        return base64.b64decode(text(value).replace("\n", "").replace("\r", ""), validate=True).decode()
    except ValueError:
        raise EvaluationError("base64decode is not given encoded text") from None


def _uuidv5(namespace: Any, name: Any) -> str:
    return str(uuid.uuid5(_UUID_NAMESPACES.get(text(namespace)) or uuid.UUID(text(namespace)), text(name)))


def _digest(algorithm: str, value: Any) -> bytes:
    return hashlib.new(algorithm, text(value).encode(), usedforsecurity=False).digest()


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "base64decode": _base64decode,
    "base64encode": lambda value: base64.b64encode(text(value).encode()).decode(),
    "base64sha256": lambda value: base64.b64encode(_digest("sha256", value)).decode(),
    "base64sha512": lambda value: base64.b64encode(_digest("sha512", value)).decode(),
    "jsondecode": _jsondecode,
    "jsonencode": lambda value: joined(list(json_parts(value))),
    "md5": lambda value: _digest("md5", value).hex(),
    "sha1": lambda value: _digest("sha1", value).hex(),
    "sha256": lambda value: _digest("sha256", value).hex(),
    "sha512": lambda value: _digest("sha512", value).hex(),
    "urlencode": lambda value: quote_plus(text(value)),
    "uuidv5": _uuidv5,
}
