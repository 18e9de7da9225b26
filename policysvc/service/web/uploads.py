"""Reads a plan with its source and its preflight's answers, or state, out of a request."""

import json
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from typing import IO, Any

from flask import Request, request
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.exceptions import RequestEntityTooLarge

from policysvc.model.errors import BadInput, TooLarge
from policysvc.model.limits import MIB, Limits, plan_too_large
from policysvc.model.preflight import Answer, Answers, Outcome
from policysvc.service.runs.memory_budget import BudgetedReader

MAX_ANSWERS_MIB = 4
_MAX_TEXT = 4096


class MemoryRequest(Request):
    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        """Keep an upload in memory. Werkzeug would spool it to disk, and a plan holds secrets."""
        return BytesIO()


def read_upload(reader: BudgetedReader, limits: Limits) -> Answers:
    """Leaves the plan and its source in `reader`, and returns the caller's preflight."""
    # Without a boundary it is a plain body under the wrong Content-Type.
    if request.mimetype == "multipart/form-data" and "boundary" in request.mimetype_params:
        return _read_parts(reader, limits)
    if (request.content_length or 0) > limits.max_plan_mib * MIB:
        raise plan_too_large(limits)
    request.max_content_length = (limits.max_plan_mib + 1) * MIB
    reader.read_plan(_chunks(request.stream))
    return {}


def read_state_upload(reader: BudgetedReader, limits: Limits) -> bytes:
    too_large = TooLarge(f"The state is larger than {limits.max_plan_mib} MiB. Raise POLICYSVC_MAX_PLAN_MIB.")
    if (request.content_length or 0) > limits.max_plan_mib * MIB:
        raise too_large
    if request.mimetype == "multipart/form-data":
        raise BadInput("Send the state as the body, not as a form. With curl: --data-binary @state.json")
    request.max_content_length = (limits.max_plan_mib + 1) * MIB
    try:
        return reader.read_plan(_chunks(request.stream))
    except TooLarge:
        raise too_large from None


def _read_parts(reader: BudgetedReader, limits: Limits) -> Answers:
    most_mib = limits.max_plan_mib + limits.max_source_mib + MAX_ANSWERS_MIB + 1
    request.max_content_length = request.max_form_memory_size = most_mib * MIB
    reader.expect(request.content_length or request.max_content_length)
    try:
        files = request.files
    except RequestEntityTooLarge:
        raise TooLarge(
            f"The upload is larger than a plan of {limits.max_plan_mib} MiB and source of {limits.max_source_mib} MiB. "
            "Send less, or raise POLICYSVC_MAX_PLAN_MIB or POLICYSVC_MAX_SOURCE_MIB."
        ) from None
    names = sorted(name for name, _ in [*files.items(multi=True), *request.form.items(multi=True)])
    if names != ["plan", *(name for name in ("preflight", "source") if name in files)]:
        raise BadInput(
            "The form must hold one `plan`, at most one `source` file, at most one `preflight` file, and nothing else. "
            "With curl: -F plan=@plan.json -F source=@source.tar.gz"
        )
    reader.read_plan(_chunks(files["plan"].stream) if "plan" in files else [request.form["plan"].encode()])
    if "source" in files:
        reader.read_source(_chunks(files["source"].stream))
    answers = read_answers(files["preflight"].stream) if "preflight" in files else {}
    # The request's own copies would stay in memory while the reader's are set aside.
    request.close()
    request.form = ImmutableMultiDict()
    return answers


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, MIB), b"")


def read_answers(stream: IO[bytes]) -> Answers:
    data = stream.read(MAX_ANSWERS_MIB * MIB + 1)
    if len(data) > MAX_ANSWERS_MIB * MIB:
        raise TooLarge(
            f"The preflight's answers are larger than {MAX_ANSWERS_MIB} MiB. Split the plan, or leave them out."
        )
    try:
        answers = json.loads(data)
    except (ValueError, RecursionError):
        answers = None
    if not isinstance(answers, dict):
        raise BadInput("`preflight` must be a JSON object, with an answer for each address.")
    for position, (address, answer) in enumerate(answers.items(), 1):
        if fault := _fault(answer) if _is_text(address) else "its address is empty, too long or not text":
            raise BadInput(f"Answer {position} in `preflight` is not valid: {fault}.")
    return answers


def _fault(answer: Any) -> str | None:
    if not isinstance(answer, dict) or answer.keys() != Answer.__required_keys__:
        return "it must have outcome, asked, import_id and reason, and nothing else"
    if answer["outcome"] not in list(Outcome):
        return "outcome must be found, absent or unanswered"
    if not isinstance(answer["asked"], bool) or (answer["outcome"] == Outcome.FOUND and not answer["asked"]):
        return "asked must be true or false, and true for what was found"
    if answer["import_id"] is not None and not (answer["outcome"] == Outcome.FOUND and _is_text(answer["import_id"])):
        return f"import_id must be null or, for what was found, text of 1 to {_MAX_TEXT:,} characters"
    if not (_is_text(answer["reason"]) if answer["outcome"] == Outcome.UNANSWERED else answer["reason"] is None):
        return f"reason must be text of 1 to {_MAX_TEXT:,} characters for what is unanswered, and otherwise null"
    return None


def _is_text(value: Any) -> bool:
    """Whether a value is short, valid text. JSON can hold half of a surrogate pair, which has no UTF-8."""
    return isinstance(value, str) and 0 < len(value) <= _MAX_TEXT and value.encode(errors="ignore").decode() == value
