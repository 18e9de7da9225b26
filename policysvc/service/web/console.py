"""The console's front page, and what every page shows around its content."""

from dataclasses import dataclass

from flask import Blueprint, Response, get_flashed_messages, request, session

from policysvc.service.access.identity import Identity, Right
from policysvc.service.access.times import PERIOD
from policysvc.service.database.engine import UNAVAILABLE
from policysvc.service.ledger import coverage
from policysvc.service.web.approvals import approvals, with_rights
from policysvc.service.web.auth import READING, SIGN_IN, known_caller, needs, reach
from policysvc.service.web.inputs import read_typed
from policysvc.service.web.pages.response import page
from policysvc.service.web.services import services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("console", __name__)

_BLOCKED_SHOWN = 10
_OTHERS_SHOWN = 5
_PERIODS = {"24h": "24 hours", "7d": "7 days", "30d": "30 days"}
_KINDS_OF_RUN = {
    **{status: {"status": status} for status in ("stopped", "advisory", "unjudged")},
    "undelivered": {"delivery": "undelivered"},
}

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


@blueprint.get("/")
@needs(Right.READ)
def show_overview() -> Response:
    history, readable, kept_days = services().history, reach(), services().settings.report_days
    ledger = coverage.WorkspaceCoverage(services().engine, readable)
    period = read_typed({}, *PERIOD) or {"since": "7d"}
    runs = history.counts(period, readable, **_KINDS_OF_RUN)

    def newest(kind: str) -> list[Json]:
        return history.recent(period | _KINDS_OF_RUN[kind], None, _OTHERS_SHOWN, readable) if runs[kind] else []

    blocked_count, blocked = history.blocked(readable, _BLOCKED_SHOWN)
    return page(
        "overview.html",
        has_runs=bool(blocked or any(runs.values()) or history.recent({}, None, 1, readable)),
        blocked=blocked,
        blocked_count=blocked_count,
        period=period,
        periods=_PERIODS,
        kinds=_KINDS_OF_RUN,
        runs=runs,
        rules=history.failures_by_rule(period, readable),
        newest=newest,
        approvals=with_rights(approvals().newest({"state": "open"}, _OTHERS_SHOWN + 1)),
        failing=ledger.workspaces({"state": "failing"}, _OTHERS_SHOWN),
        counts=ledger.counts(),
        organizations=ledger.organizations(),
        shown=_OTHERS_SHOWN,
        kept_days=kept_days,
    )


@blueprint.app_context_processor
def offer_workspaces_now() -> Json:
    """Let templates look up workspaces' present names. A row has the name of its time, which may be another's now."""

    def workspaces_now(rows: list[Json]) -> dict[int, Json]:
        return coverage.as_they_are_now(services().engine, {row["ledger_id"] for row in rows if row["ledger_id"]})

    return {"workspaces_now": workspaces_now}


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
    """Return where a browser belongs after signing in. A form cannot be sent again, so that is the form's page."""
    if request.method in READING:
        return request.full_path.removeprefix("/").removesuffix("?")
    section, *rest = request.path.removeprefix("/").split("/")
    return f"reports/{rest[0]}" if section == "reports" and rest else section if section in _SECTIONS else ""
