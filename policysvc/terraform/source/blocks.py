"""Divides a `.tf` or `.tf.json` file into blocks and attributes. Expressions stay text until they are needed.

Without a provider's schema, a nested block in JSON looks like an object, so it is read as one.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from policysvc.terraform.source.parse import bare_template, deferred, parse_expression
from policysvc.terraform.source.spans import COMMENT, NAME, braces_end, expression_end
from policysvc.terraform.source.syntax import (
    Attribute,
    Block,
    Expression,
    Literal,
    ObjectOf,
    Outline,
    SourceText,
    SyntaxFault,
    TupleOf,
)

_GAP = r"(?:[ \t]++|/\*(?s:.*?)\*/)*+"
_LABEL = rf'"((?:[^"\\\n]|\\.)*+)"|({NAME})'
_BLANK = re.compile(rf"(?:[ \t\n]++|{COMMENT})*+")
_HEAD = re.compile(rf"(?P<name>{NAME}){_GAP}(?:=(?!=){_GAP}|(?P<labels>(?:(?:{_LABEL}){_GAP})*+)\{{)")
_LABELS = re.compile(rf"{_LABEL}|/\*(?s:.*?)\*/")

_LABEL_COUNTS = {"resource": 2, "data": 2, "provider": 1, "variable": 1, "output": 1, "module": 1, "locals": 0}
_LABEL_COUNTS |= {"ephemeral": 2, "action": 2, "terraform": 0}
# Where a string is not a template, but an expression or plain text.
_EXPRESSIONS = {("variable", "type"), ("resource", "provider"), ("data", "provider"), ("module", "providers")}
_VERBATIM = {("variable", "default")}
_PUNCTUATION = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Statement(NamedTuple):
    name: str
    labels: tuple[str, ...] | None  # None for an attribute
    at: int
    start: int  # of the value, or the body
    end: int


def native_outlines(file: SourceText) -> Iterator[Outline]:
    for statement in _statements(file.text, 0, len(file.text)):
        if statement.labels is None:
            raise SyntaxFault("an argument stands outside any block", statement.at)
        yield Outline(
            statement.name, statement.labels, file.location(statement.at), partial(_native_block, file, statement)
        )


def whole_body(file: SourceText) -> Block:
    return _native_block(file, _Statement("", (), 0, 0, len(file.text)))


def _native_block(file: SourceText, head: _Statement) -> Block:
    attributes: dict[str, Attribute] = {}
    blocks = []
    for statement in _statements(file.text, head.start, head.end):
        if statement.labels is not None:
            blocks.append(_native_block(file, statement))
        elif statement.name in attributes:
            first = attributes[statement.name].location.line
            raise SyntaxFault(f"an argument is set twice, first on line {first}; keep one", statement.at)
        else:
            text, location = file.text[statement.start : statement.end].strip(" \t"), file.location(statement.at)
            expression = deferred(partial(parse_expression, text), partial(file.report, location))
            attributes[statement.name] = Attribute(expression, text, location)
    return Block(head.name, head.labels or (), attributes, tuple(blocks), file.location(head.at))


def _statements(text: str, at: int, end: int) -> Iterator[_Statement]:
    while (blank := _BLANK.match(text, at, end)) and (at := blank.end()) < end:
        head = _HEAD.match(text, at, end)
        if head is None:
            raise SyntaxFault('expected `name = value` or `name "label" {`', at)
        if head["labels"] is None:
            stop = expression_end(text, head.end())
            if stop == head.end():
                raise SyntaxFault("an argument has no value", at)
            yield _Statement(head["name"], None, at, head.end(), stop)
        else:
            stop = braces_end(text, head.end() - 1)
            labels = tuple(label[label.lastindex] for label in _LABELS.finditer(head["labels"]) if label.lastindex)
            yield _Statement(head["name"], labels, at, head.end(), stop - 1)
        at = stop


def json_outlines(file: SourceText) -> Iterator[Outline]:
    try:
        json.loads(file.text)
    except ValueError as error:
        raise SyntaxFault("it is not valid JSON", getattr(error, "pos", 0)) from None
    for root in _objects(file.text, _next(file.text, 0)):
        for kind, at, start, _ in _members(file.text, root):
            if kind in _LABEL_COUNTS:
                for labels, place, body in _labelled(file.text, at, start, _LABEL_COUNTS[kind]):
                    yield Outline(
                        kind, labels, file.location(place), partial(_json_block, file, kind, labels, place, body)
                    )


def _json_block(file: SourceText, kind: str, labels: tuple[str, ...], at: int, start: int) -> Block:
    attributes = {}
    blocks = []
    for name, place, value_start, value in _members(file.text, start):
        if name == "//":
            continue
        if kind not in ("locals", "module", "variable", "output") and _is_block(kind, name, value):
            for inner, head, body in _labelled(file.text, place, value_start, 1 if name == "dynamic" else 0):
                blocks.append(_json_block(file, name, inner, head, body))
        else:
            location = file.location(place)
            parse: Callable[[], Expression] = partial(Literal, value)
            if (kind, name) not in _VERBATIM:
                parse = partial(_expression, value, templates=(kind, name) not in _EXPRESSIONS)
            text = value if isinstance(value, str) else json.dumps(value)
            attributes[name] = Attribute(deferred(parse, partial(file.report, location)), text, location)
    return Block(kind, labels, attributes, tuple(blocks), file.location(at))


def _is_block(kind: str, name: str, value: Any) -> bool:
    bodies = value if isinstance(value, list) else [value]
    holds_dynamic = any(isinstance(body, dict) and isinstance(body.get("dynamic"), dict) for body in bodies)
    return name == "dynamic" or (kind, name) == ("dynamic", "content") or holds_dynamic


def _expression(value: Any, *, templates: bool) -> Expression:
    if isinstance(value, str):
        return bare_template(value, parse_expression) if templates else parse_expression(value)
    if isinstance(value, list):
        return TupleOf(tuple(_expression(item, templates=templates) for item in value))
    if isinstance(value, dict):
        return ObjectOf(
            tuple((_expression(k, templates=templates), _expression(v, templates=templates)) for k, v in value.items())
        )
    return Literal(value)


def _labelled(text: str, at: int, start: int, count: int) -> Iterator[tuple[tuple[str, ...], int, int]]:
    """Yield each block's labels, the offset that stands for it, and the offset of its body."""
    for body in _objects(text, start):
        if count == 0:
            yield (), at if body == start else body, body
            continue
        for label, place, inner, _ in _members(text, body):
            if label != "//":
                for labels, head, found in _labelled(text, place, inner, count - 1):
                    yield (label, *labels), head, found


def _objects(text: str, start: int) -> Iterator[int]:
    """Yield the offset of an object, or of each in an array of them."""
    if text[start] == "{":
        yield start
    elif text[start] == "[":
        at = _next(text, start + 1)
        while text[at] != "]":
            yield from _objects(text, at)
            at = _next(text, _DECODER.raw_decode(text, at)[1])
    elif not text.startswith("null", start):
        raise SyntaxFault("a block must be a JSON object", start)


def _members(text: str, start: int) -> Iterator[tuple[str, int, int, Any]]:
    """Yield each key, its offset, its value's offset and its value. A key may repeat."""
    at = _next(text, start + 1)
    while text[at] != "}":
        key, key_end = _DECODER.raw_decode(text, at)
        value_start = _next(text, key_end)
        value, end = _DECODER.raw_decode(text, value_start)
        yield key, at, value_start, value
        at = _next(text, end)


def _next(text: str, at: int) -> int:
    gap = _PUNCTUATION.match(text, at)
    return gap.end() if gap else at
