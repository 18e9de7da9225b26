"""What the reader of a report may do about approving its run."""

from collections.abc import Mapping
from typing import Any

from policysvc.model.report import Level, Report
from policysvc.render.summary import first_few
from policysvc.service.access.identity import LOCAL, Forbidden, NotFound, Right
from policysvc.service.approvals.giving import Approvals, NotApprovable
from policysvc.service.approvals.requests import standing_request
from policysvc.service.messages.receivers import Kind, interested, read_receivers
from policysvc.service.web.approvals import approvals, shown
from policysvc.service.web.auth import known_caller, reach
from policysvc.service.web.pages.approval import Panel
from policysvc.service.web.services import services
from policysvc.terraform.plan.model import Json


def approvals_of(run: Mapping[str, Any]) -> list[Json]:
    """Whoever may read a report may read the approvals of its change."""
    return list(map(shown, Approvals(services().engine, LOCAL).of_change(run["id"])))


def approval_panel(run: Mapping[str, Any], report: Report) -> Panel:
    if report.passed:
        return Panel()
    given, reader = approvals_of(run), known_caller()
    named = {finding["id"] for approval in given if approval["state"] == "open" for finding in approval["findings"]}
    waiting = [finding for finding in report.findings if finding.blocks and finding.id not in named]
    is_approver = reader is not None and reach(Right.APPROVE).covers(run["organization"], run["ledger_id"])
    obstacle = why_nobody_can_approve(run, report)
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


def why_nobody_can_approve(run: Mapping[str, Any], report: Report) -> str | None:
    if run["stage"] == "post_apply":
        return "This check came after the apply, so there is nothing to approve."
    if run["advisory"]:
        return "The task is advisory, so this run needs no approval."
    if hard := sorted({each.rule for each in report.findings if each.blocks and each.level is Level.HARD_MANDATORY}):
        return f"A hard-mandatory finding cannot be approved. Mend {', '.join(first_few(hard, 5))} first."
    return None


def _why_caller_cannot(run: Mapping[str, Any]) -> str | None:
    try:
        approvals().failed_run(run["id"])
    except (Forbidden, NotApprovable, NotFound) as refusal:
        return str(refusal)
    return None


def _would_be_heard(run: Mapping[str, Any]) -> bool:
    receivers = read_receivers(services().settings.notify)
    whose = run["organization"], run["ledger_id"]
    return bool(interested(services().engine, receivers, Kind.APPROVAL_REQUESTED, *whose))
