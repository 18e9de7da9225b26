"""Reads query parameters and JSON bodies. A misspelt name is an error: `?fial=true` must not turn a build green."""

from collections.abc import Collection, Mapping, Sequence, Sized
from typing import Any
from urllib.parse import urlencode

from flask import request

from policysvc.model.errors import BadInput
from policysvc.service.openapi import api_document, validator

_LIMIT = api_document()["components"]["parameters"]["Limit"]["schema"]
PAGE_SIZE = 50

MAX_FORM_BYTES = 64 * 1024
MAX_POLICIES_BYTES = 32 * 1024 * 1024


def read_query(allowed: Mapping[str, Collection[str] | None], repeatable: Collection[str] = ()) -> dict[str, str]:
    """Return the parameters that are not empty. `allowed` gives each one's choices, or None for any text.

    The caller reads those that are `repeatable` from the request.
    """
    for name, values in request.args.lists():
        if name not in allowed and name not in repeatable:
            raise BadInput(
                f"There is no parameter {name[:40]!r}. This route takes {', '.join([*allowed, *repeatable]) or 'none'}."
            )
        if (len(values) > 1 and name not in repeatable) or "\0" in "".join(values):
            raise BadInput(f"The parameter {name} is repeated or holds a NUL. Give it once, as text.")
        if choices := allowed.get(name):
            _require_choice(name, values[0], choices)
    return {name: value for name, value in request.args.items() if value and name in allowed}


def read_limit(default: int = _LIMIT["default"]) -> int:
    limit = request.args.get("limit", type=int) if "limit" in request.args else default
    if limit is None or not 1 <= limit <= _LIMIT["maximum"]:
        raise BadInput(f"limit must be a whole number from 1 to {_LIMIT['maximum']}.")
    return limit


def next_page(found: Sequence[Mapping[str, Any]], limit: int) -> str | None:
    """Return the query string of the next page, if more than `limit` rows were found."""
    return _query_with(after=found[limit - 1]["id"]) if len(found) > limit else None


def read_typed(allowed: Mapping[str, Collection[str] | None], *others: str) -> dict[str, str]:
    """As `read_query`, but spaces around a value and the letter case of a choice do not matter.

    The `others` take any text.
    """
    given = read_query(dict.fromkeys([*allowed, *others]))
    query = {name: value.strip() for name, value in given.items() if value.strip()}
    for name, value in query.items():
        if choices := allowed.get(name):
            query[name] = value.lower()
            _require_choice(name, query[name], choices)
    return query


def _require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise BadInput(f"The parameter {name} is {value[:40]!r}. Give one of {', '.join(filter(None, choices))}.")


def read_offset() -> int:
    text = request.args.get("offset", "").strip() or "0"
    if not (text.isdecimal() and len(text) < 10):
        raise BadInput("offset must be a whole number: how many rows to skip.")
    return int(text)


def next_offset(found: Sized, limit: int) -> str | None:
    """Return the query string of the next page, if more than `limit` rows were found."""
    return _query_with(offset=read_offset() + limit) if len(found) > limit else None


def _query_with(**changed: object) -> str:
    return "?" + urlencode({name: value for name, value in request.args.items() if value} | changed)


def json_object() -> dict[str, Any]:
    try:
        body = request.get_json(force=True, silent=True)
    except RecursionError:
        body = None
    if not isinstance(body, dict):
        raise BadInput("The body is not a JSON object. /openapi.json describes it.")
    return body


def read_body(schema: str, advice: str, max_bytes: int = MAX_FORM_BYTES) -> dict[str, Any]:
    """Return a body that agrees with the schema of that name in the API document."""
    request.max_content_length = max_bytes
    body = json_object()
    if error := next(validator(schema).iter_errors(body), None):
        # jsonschema's own message quotes the value, which may be a sensitive name.
        cause = "A field is missing or unknown"
        if error.path and isinstance(error.schema, dict):
            cause = f"`{error.path[0]}` must be {error.schema.get('title', 'as /openapi.json describes')}"
        raise BadInput(f"{cause}. {advice}")
    return body
