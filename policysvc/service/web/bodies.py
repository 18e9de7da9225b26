"""JSON request bodies."""

from typing import Any

from flask import request

from policysvc.model.errors import BadInput
from policysvc.service.openapi import validator

MAX_FORM_BYTES = 64 * 1024
MAX_POLICIES_BYTES = 32 * 1024 * 1024


def json_object() -> dict[str, Any]:
    try:
        body = request.get_json(force=True, silent=True)
    except RecursionError:
        body = None
    if not isinstance(body, dict):
        raise BadInput("The body is not a JSON object. /openapi.json describes it.")
    return body


def read_body(schema: str, advice: str, max_bytes: int = MAX_FORM_BYTES) -> dict[str, Any]:
    """A body that agrees with the schema of that name in the API document."""
    request.max_content_length = max_bytes
    body = json_object()
    if error := next(validator(schema).iter_errors(body), None):
        # jsonschema's own message quotes the value, which may be a sensitive name.
        cause = "A field is missing or unknown"
        if error.path and isinstance(error.schema, dict):
            cause = f"`{error.path[0]}` must be {error.schema.get('title', 'as /openapi.json describes')}"
        raise BadInput(f"{cause}. {advice}")
    return body
