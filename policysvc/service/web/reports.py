"""Report pages, and what their readers may do about approving a run."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from flask import Blueprint, Response, flash, jsonify, request

from policysvc.model.errors import BadInput, CannotJudge
from policysvc.model.report import Report
from policysvc.render.report_json import from_json, to_json
from policysvc.service.access.identity import LINK_HOLDER, LOCAL, Forbidden, NotFound, Right
from policysvc.service.approvals.asking import request_approval, standing_request
from policysvc.service.approvals.giving import ApprovalRequest, Approvals, NotApprovable, why_hard_mandatory
from policysvc.service.messages.receivers import MessageKind, interested, read_receivers
from policysvc.service.openapi import api_document
from policysvc.service.web.approvals import approvals, queue_approved_run, shown
from policysvc.service.web.auth import known_caller, needs, public, reach, require_right
from policysvc.service.web.inputs import read_query
from policysvc.service.web.pages.findings import FINDING_STATES, findings_page
from policysvc.service.web.pages.report import Form, Panel, report_page, without_folders
from policysvc.service.web.pages.response import see_other
from policysvc.service.web.runs import shown_run
from policysvc.service.web.services import services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("reports", __name__)

_WHOLE_KEY = re.compile(r"[\w-]{32}", re.ASCII)
_MAX_REASON = api_document()["components"]["schemas"]["ApprovalRequest"]["properties"]["reason"]["maxLength"]


@blueprint.get("/reports/<key>")
@public
def show_report(key: str) -> Response:
    return _report_page(_readable_run(key))


@blueprint.get("/reports/<key>/findings")
@public
def show_findings(key: str) -> Response:
    run = _readable_run(key)
    query = read_query(dict.fromkeys(("q", "rule", "cause", "page")) | {"state": ("", *FINDING_STATES)})
    report, _ = _stored(run)
    return findings_page(report, _shown(run), query) if report else see_other(f"reports/{key}")


@blueprint.get("/reports/<key>/report.json")
@public
def download_report(key: str) -> Response:
    report, _ = _stored(_readable_run(key))
    if report is None:
        raise NotFound("This run has no report to download. Its page says why.")
    response = jsonify(to_json(report))
    response.headers.update({"Content-Disposition": "attachment; filename=report.json", "X-Robots-Tag": "noindex"})
    return response


@blueprint.post("/reports/<key>/request")
@public
def ask_for_approval(key: str) -> Response:
    """Request an approval. Any reader may, since most people whose runs fail have no sign-in here."""
    run, form = _readable_run(key), Form(request.form.get("reason", ""))
    return _act(run, lambda: _ask(run, form.reason), form)


@blueprint.post("/reports/<key>/approvals")
@needs(Right.APPROVE)
def approve(key: str) -> Response:
    run, sent = _run_in_reach(key), request.form
    left_out = sent.getlist("leave_out_rule"), sent.getlist("leave_out_cause")
    form = Form(sent.get("reason", ""), sent.get("expires", Form.expires), *left_out)
    return _act(run, lambda: _give(run, form), form)


@blueprint.post("/reports/<key>/approvals/<id>/withdraw")
@needs(Right.APPROVE)
def withdraw(key: str, id: str) -> Response:
    run = _run_in_reach(key)
    return _act(run, lambda: approvals().withdraw(_own_approval(run, id)))


@blueprint.post("/reports/<key>/approvals/<id>/run")
@needs(Right.APPROVE)
def queue_run(key: str, id: str) -> Response:
    run = _run_in_reach(key)
    return _act(run, lambda: flash(f"{queue_approved_run(_own_approval(run, id))} is queued in TFE."), anchor="")


def _readable_run(key: str) -> dict[str, Any]:
    """Return a report's run. Its key is the credential, as TFE's readers have that, unless sign-in is required."""
    settings = services().settings
    if settings.require_sign_in:
        require_right(Right.READ)
    run = services().history.run(key) if key.isprintable() else None
    if run is None:
        cause = (
            f"The link is mistyped, or its run is more than {settings.report_days} days old and was deleted."
            if _WHOLE_KEY.fullmatch(key)
            else "The link is cut off, or has extra characters. Copy it again whole, or open it from the run."
        )
        raise NotFound(f"There is no such report. {cause}")
    if settings.require_sign_in and not reach(Right.READ).covers(run["organization"], run["ledger_id"]):
        raise Forbidden("This report's workspace is outside your scope. Ask an admin for a wider one.")
    return run


def _run_in_reach(key: str) -> dict[str, Any]:
    run = _readable_run(key)
    reach().require(run["organization"], run["ledger_id"], run["workspace"])
    return run


def _stored(run: dict[str, Any]) -> tuple[Report | None, Any]:
    report, overview = services().history.report(run["id"]) if run["status"] in ("passed", "failed") else (None, None)
    if report is None:
        return None, None
    return from_json(report | {"warnings": list(map(without_folders, report["warnings"]))}), overview


def _shown(run: dict[str, Any]) -> dict[str, Any]:
    return run | shown_run(run) | {"error": run["error"] and without_folders(run["error"])}


def _report_page(run: dict[str, Any], form: Form | None = None, problem: str | None = None) -> Response:
    report, overview = _stored(run)
    panel = _approval_panel(run, report) if report else Panel()
    panel = replace(panel, form=form or Form(), problem=problem)
    return report_page(report, overview, _shown(run), panel)


def _act(
    run: dict[str, Any], action: Callable[[], object], form: Form | None = None, anchor: str = "#approval"
) -> Response:
    """Do what a form asks. A refusal is shown on the report, with the form as it was sent."""
    try:
        action()
    except CannotJudge as refusal:
        response = _report_page(run, form, str(refusal))
        response.status_code = refusal.status
        return response
    return see_other(f"reports/{run['report_key']}{anchor}")


def _ask(run: dict[str, Any], reason: str) -> None:
    report, _ = _stored(run)
    if not (report and _approval_panel(run, report).can_ask):
        raise NotApprovable("Nobody was asked: this run needs no approval, cannot get one, or no receiver would hear.")
    request_approval(services().engine, known_caller() or LINK_HOLDER, run, reason)


def _give(run: dict[str, Any], form: Form) -> None:
    report, _ = _stored(run)
    if report is None or report.passed:
        raise NotApprovable("No finding blocks this run, so there is nothing to approve.")
    if obstacle := _why_nobody_can_approve(run, report):
        raise NotApprovable(obstacle)
    if not form.reason.strip() or len(form.reason) > _MAX_REASON:
        raise BadInput(f"Give a reason, of at most {_MAX_REASON:,} characters.")
    findings = form.chosen([finding for finding in report.findings if finding.blocks])
    approvals().give(ApprovalRequest(run["id"], form.reason, findings, form.expires))


def _own_approval(run: dict[str, Any], id: str) -> str:
    if all(approval["id"] != id for approval in _approvals_of(run)):
        raise NotFound("This report has no such approval.")
    return id


def _approvals_of(run: Mapping[str, Any]) -> list[Json]:
    """Return the approvals of a run's change, which whoever may read its report may read."""
    return list(map(shown, Approvals(services().engine, LOCAL).of_change(run["id"])))


def _approval_panel(run: Mapping[str, Any], report: Report) -> Panel:
    if report.passed:
        return Panel()
    given, reader = _approvals_of(run), known_caller()
    named = {finding["id"] for approval in given if approval["state"] == "open" for finding in approval["findings"]}
    waiting = [finding for finding in report.findings if finding.blocks and finding.id not in named]
    is_approver = reader is not None and reach(Right.APPROVE).covers(run["organization"], run["ledger_id"])
    obstacle = _why_nobody_can_approve(run, report)
    with services().engine.connect() as connection:
        request = standing_request(connection, run)
    return Panel(
        given=given,
        waiting=[] if run["advisory"] else waiting,
        obstacle=obstacle or (_why_caller_cannot(run) if is_approver else None),
        approver=reader.name if reader and is_approver else None,
        is_signed_in=reader is not None,
        request=request,
        can_ask=bool(waiting and report.how_to_ask and not obstacle) and _would_be_heard(run),
    )


def _why_nobody_can_approve(run: Mapping[str, Any], report: Report) -> str | None:
    if run["stage"] == "post_apply":
        return "This check came after the apply, so there is nothing to approve."
    if run["advisory"]:
        return "The task is advisory, so this run needs no approval."
    return why_hard_mandatory(report.findings)


def _why_caller_cannot(run: Mapping[str, Any]) -> str | None:
    try:
        approvals().failed_run(run["id"])
    except (Forbidden, NotApprovable, NotFound) as refusal:
        return str(refusal)
    return None


def _would_be_heard(run: Mapping[str, Any]) -> bool:
    receivers = read_receivers(services().settings.notify)
    whose = run["organization"], run["ledger_id"]
    return bool(interested(services().engine, receivers, MessageKind.APPROVAL_REQUESTED, *whose))
