"""The commands that give, list and withdraw approvals: `approve` and `approvals`."""

import json
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import click

from policysvc.cli import remote
from policysvc.render.summary import counted, first_few
from policysvc.render.terminal import one_line

_MAX_LISTED = 20

_COLUMNS = ("id", "state", "organization", "workspace", "run_id", "approved_by", "expires_at", "reason")


@click.command("approve")
@click.argument("run_id")
@click.option("--reason", required=True, help="Shown with the run that passes, and kept in the audit trail.")
@click.option("--finding", "findings", multiple=True, metavar="ID", help="Only this finding. Repeatable.")
@click.option("--expires", metavar="WHEN", help="A duration, a day or a time.  [default: 24h]")
@click.option("--organization", help="Needed only if several workspaces have a run with this id.")
@click.option("--workspace", help="Likewise.")
@click.option("--queue-run/--no-queue-run", default=None, help="Have TFE start the run again.  [default: ask]")
@remote.output_option
@remote.url_option
def approve_command(url: str, output: str, queue_run: bool | None, **fields: Any) -> None:
    """Let the change that failed in RUN_ID through once, in the next run of its workspace.

    An approver's token is read from POLICYSVC_API_TOKEN.
    """
    approval = remote.call(url, "POST", "/v1/approvals", expect="findings", json=remote.given(fields))
    click.echo(json.dumps(approval, indent=2) if output == "json" else "\n".join(map(one_line, _lines(approval))))
    if queue_run is None and approval["can_queue_run"] and sys.stdin.isatty():
        queue_run = click.confirm("Queue the run again in TFE?", default=True, err=True)
    if queue_run:
        queued = remote.call(url, "POST", f"/v1/approvals/{approval['id']}/run", expect="run_id")
        click.echo(one_line(f"Queued {queued['run_id']}."), err=output == "json")
    elif output == "text":
        click.echo("Start a new run with the same change.")


def _lines(approval: dict[str, Any]) -> Iterator[str]:
    findings = approval["findings"]
    yield (
        f"Approved {counted(len(findings), 'finding')} for one run of {approval['organization']}/"
        f"{approval['workspace']}, until {approval['expires_at']} ({approval['id']}):"
    )
    yield from (f"  {line}" for line in first_few((f"{f['rule']}: {f['message']}" for f in findings), _MAX_LISTED))


@click.group("approvals")
def approvals_command() -> None:
    """List or withdraw the approvals of a running service. The token is read from POLICYSVC_API_TOKEN."""


@approvals_command.command("list")
@click.option("--organization", help="Only this organization.")
@click.option("--workspace", help="Only this workspace.")
@click.option("--state", type=click.Choice(["open", "spent", "expired", "withdrawn"]))
@remote.limit_option
@remote.output_option
@remote.url_option
def list_approvals(url: str, output: str, **filters: Any) -> None:
    """Show the approvals, newest first."""
    answer = remote.call(url, "GET", "/v1/approvals", expect="approvals", params=filters)
    remote.show(answer, "approvals", _COLUMNS, output)


@approvals_command.command()
@click.argument("id")
@remote.url_option
def withdraw(url: str, id: str) -> None:
    """Take an approval back. A run that has spent it then fails at pre-apply."""
    approval = remote.call(url, "DELETE", f"/v1/approvals/{quote(id.strip(), safe='')}", expect="id")
    click.echo(one_line("Withdrew {id}, for {run_id} of {organization}/{workspace}.".format_map(approval)))
    if approval["spent_by"]:
        click.echo(one_line(f"Run {approval['spent_by']} has spent it, and is stopped only by a pre-apply check."))
