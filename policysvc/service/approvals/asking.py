"""Tells the owner of a failed run how to ask for an approval."""

import shlex
from collections.abc import Collection, Iterable

from policysvc.model.report import Finding, Report
from policysvc.model.run import Run
from policysvc.render.summary import first_few


def how_to_ask(report: Report, run: Run, id: str, public_url: str | None, approvable: Collection[str]) -> str | None:
    """None where an approval would not help. `id` must stand for this plan alone. `approvable` has findings' ids."""
    blocking = [finding for finding in report.findings if finding.blocks]
    is_stopped = blocking and run.stage != "post_apply" and not run.task_is_advisory
    if not is_stopped or not all(finding.id in approvable for finding in blocking):
        return None
    command = ["policysvc", "approve", id, "--reason", "TEXT"]
    if public_url:
        command += ["--url", public_url]
    return f"To let this change through once, ask an approver to open the report, or to run: {shlex.join(command)}"


def why_not_approvable(findings: Iterable[Finding]) -> str:
    addresses = sorted({address for finding in findings for address in finding.addresses or ("the plan",)})
    return (
        f"No approval can cover {', '.join(first_few(addresses, 3))}: a value is not known until apply, and "
        "policysvc cannot see all that it is made from. Check the plan again with its whole source (--source), "
        "or write a waiver."
    )
