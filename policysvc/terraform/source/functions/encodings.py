"""Functions that encode, decode and hash: JSON, YAML, CSV, base64 and digests."""

import base64
import csv
import hashlib
import io
import json
import re
import unicodedata
import uuid
from collections.abc import Callable, Iterator
from datetime import date
from typing import Any
from urllib.parse import quote_plus

from policysvc.terraform.source.budget import Budget, OverBudget, require_room
from policysvc.terraform.source.coerce import known, mapping, text
from policysvc.terraform.source.values import (
    EvaluationError,
    JsonOf,
    TextPart,
    Unknown,
    Unsupported,
    ValueSet,
    derive,
    first_unknown,
    joined,
    parse_number,
)

_ESCAPED_BY_GO = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_UUID_NAMESPACES = {
    "dns": uuid.NAMESPACE_DNS,
    "url": uuid.NAMESPACE_URL,
    "oid": uuid.NAMESPACE_OID,
    "x500": uuid.NAMESPACE_X500,
}

_MAX_DEPTH = 64
_YAML_WORDS = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_DECIMAL = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_DATE = re.compile(r"([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})")
# Times, infinities, and numbers that versions of Terraform read in different ways.
_UNSURE = re.compile(
    r"[-+]?(?:0[xob][0-9a-f_]+|[0-9][0-9.]*_[0-9_.]*|\.inf|\.nan)|[-+]inf|[0-9]{4}-[0-9]+-[0-9]+[t ][0-9]+:.*", re.I
)
_CSV_FIELD = r'(?:"(?:[^"]++|"")*+"|[^",\n]*+)'
_CSV = re.compile(rf"{_CSV_FIELD}(?:[,\n]{_CSV_FIELD})*+")


def json_text(value: Any) -> str:
    return "".join(map(text, json_parts(known(value))))


def json_parts(value: Any) -> Iterator[TextPart]:
    """Yield a value's JSON, in pieces."""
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
    """Return a string as it stands between the quotes in JSON."""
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


class _Yaml:
    """Builds values from the parser's events. An alias shares its anchor's value, which the caller pays for in full."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Any] = {}
        self._budget = Budget()

    def document(self) -> Any:
        next(self._events)
        if _kind(next(self._events)) != "DocumentStart":
            raise Unsupported("yamldecode is given no document, which versions of Terraform treat in different ways")
        value = self._node(next(self._events), 0)
        if [_kind(next(self._events)) for _ in range(2)] != ["DocumentEnd", "StreamEnd"]:
            raise EvaluationError("yamldecode is given several documents")
        return value

    def _node(self, event: Any, depth: int) -> Any:
        self._budget.spend()
        if depth > _MAX_DEPTH:
            raise OverBudget
        if _kind(event) == "Alias":
            if event.anchor not in self._anchors:
                raise EvaluationError("a YAML alias has no anchor before it")
            return self._anchors[event.anchor]
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise Unsupported("YAML with tags is not evaluated; a value without its tag would settle it")
        if _kind(event) == "Scalar":
            value = _scalar(event)
        elif _kind(event) == "SequenceStart":
            value = [self._node(item, depth + 1) for item in self._until("SequenceEnd")]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for event in self._until("MappingEnd"):
            key, value = self._node(event, depth), self._node(next(self._events), depth)
            if key != "<<" or event.style:
                entries[text(key)] = value
            elif isinstance(value, list):
                raise Unsupported("YAML merges a list of mappings, which only some versions of Terraform allow")
            else:
                self._budget.spend(len(mapping(value)))
                entries |= value
        return entries

    def _until(self, end: str) -> Iterator[Any]:
        while _kind(event := next(self._events)) != end:
            yield event


def _kind(event: Any) -> str:
    return type(event).__name__.removesuffix("Event")


def _scalar(event: Any) -> Any:
    written = unicodedata.normalize("NFC", event.value)
    if event.tag or event.style:
        return written
    if written in _YAML_WORDS:
        return _YAML_WORDS[written]
    if _DECIMAL.fullmatch(written):
        return parse_number(written)
    if day := _DATE.fullmatch(written):
        try:
            return f"{date(*map(int, day.groups()))}T00:00:00Z"
        except ValueError:
            return written
    if _UNSURE.fullmatch(written):
        return Unknown("a YAML value may be a number or a time; quotes around it would settle it")
    return written


def _yamldecode(value: Any) -> Any:
    # Few configurations need it, and it is slow to import.
    import yaml

    try:
        return _Yaml(yaml.parse(text(value), yaml.CSafeLoader)).document()
    except yaml.YAMLError:
        raise EvaluationError("yamldecode is not given YAML") from None


def _csvdecode(value: Any) -> list[dict[str, str]]:
    written = text(value).replace("\r\n", "\n")
    require_room(items=written.count(",") + written.count("\n"))
    if not _CSV.fullmatch(written):  # Python's reader lets stray quotes pass
        raise EvaluationError("csvdecode is not given CSV")
    try:
        rows = list(filter(None, csv.reader(io.StringIO(written, newline="\n"))))
    except csv.Error:
        raise Unsupported("CSV with a very long field or a lone carriage return is not evaluated") from None
    if not rows or len(set(rows[0])) < len(rows[0]) or any(len(row) != len(rows[0]) for row in rows):
        raise EvaluationError("CSV needs a header of distinct names, and as many fields in each row")
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "base64decode": _base64decode,
    "base64encode": lambda value: base64.b64encode(text(value).encode()).decode(),
    "base64sha256": lambda value: base64.b64encode(_digest("sha256", value)).decode(),
    "base64sha512": lambda value: base64.b64encode(_digest("sha512", value)).decode(),
    "csvdecode": _csvdecode,
    "jsondecode": _jsondecode,
    "jsonencode": lambda value: joined(list(json_parts(value))),
    "md5": lambda value: _digest("md5", value).hex(),
    "sha1": lambda value: _digest("sha1", value).hex(),
    "sha256": lambda value: _digest("sha256", value).hex(),
    "sha512": lambda value: _digest("sha512", value).hex(),
    "urlencode": lambda value: quote_plus(text(value)),
    "uuidv5": _uuidv5,
    "yamldecode": _yamldecode,
}
