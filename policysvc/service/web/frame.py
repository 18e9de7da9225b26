"""What every page shows around its content: where the caller may go, and who they are."""

from dataclasses import dataclass

from flask import Blueprint, get_flashed_messages, request, session

from policysvc.service.access.identity import Identity, Right
from policysvc.service.database.engine import UNAVAILABLE
from policysvc.service.web.auth import known_caller
from policysvc.service.web.callers import READING, SIGN_IN

blueprint = Blueprint("frame", __name__)

_SECTIONS = {
    "": "Overview",
    "runs": "Runs",
    "names": "Names",
    "workspaces": "Workspaces",
    "approvals": "Approvals",
    "audit": "Audit",
    "tokens": "Tokens",
}
_RIGHTS = {"tokens": Right.ADMINISTER}  # of the sections that reading does not open


@dataclass(frozen=True)
class Frame:
    caller: Identity | None
    sections: dict[str, str]  # titles by path
    section: str
    is_signed_in: bool
    return_path: str
    is_scoped: bool  # then an empty list says nothing about the rest
    notices: list[str]  # of what the last form did


@blueprint.app_context_processor
def add_frame() -> dict[str, Frame | None]:
    try:
        caller = known_caller()
    except UNAVAILABLE:  # the page that tells of the outage must not need the database
        return {"frame": None}
    sections = {
        path: title for path, title in _SECTIONS.items() if caller and caller.may(_RIGHTS.get(path, Right.READ))
    }
    frame = Frame(
        caller=caller,
        sections=sections,
        section=request.path.split("/")[1],
        is_signed_in=caller is not None and SIGN_IN in session,
        return_path=return_path(),
        is_scoped=not (caller and caller.may_everywhere(Right.READ)),
        notices=list(map(str, get_flashed_messages())),
    )
    return {"frame": frame}


def return_path() -> str:
    """Where a browser belongs after signing in. A form cannot be sent again, so that is the page which had it."""
    if request.method in READING:
        return request.full_path.removeprefix("/").removesuffix("?")
    section, *rest = request.path.removeprefix("/").split("/")
    return f"reports/{rest[0]}" if section == "reports" and rest else section if section in _SECTIONS else ""
