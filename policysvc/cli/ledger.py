"""The commands that read or change a running service's name ledger: `ledger` and `finish`."""

import getpass
import json
from typing import IO, Any

import click

from policysvc.cli import remote
from policysvc.render.summary import counted
from policysvc.render.terminal import one_line

_NAME_COLUMNS = ("name", "type", "organization", "workspace", "state", "run_id", "address")
_RELEASE_COLUMNS = ("released_at", "organization", "workspace", "name", "entries", "released_by", "reason")

_organization = click.option("--organization", help="Only this organization.")


@click.group("ledger")
def ledger_command() -> None:
    """Search or change the name ledger of a running service.

    The API token is read from POLICYSVC_API_TOKEN.
    """


@ledger_command.command()
@click.argument("name", required=False)
@_organization
@click.option("--workspace", help="Only this workspace, by name or id.")
@click.option("--state", help="Only names in this state, such as held, reserved or probably_gone.")
@remote.limit_option
@remote.output_option
@remote.url_option
def search(url: str, output: str, **filters: Any) -> None:
    """Show who holds the names that contain NAME."""
    answer = _call(url, "GET", "names", params=filters)
    for entry in answer["names"] if output != "json" else ():
        entry["state"] += ", probably gone" if entry.get("probably_gone") else ""
    remote.show(answer, "names", _NAME_COLUMNS, output)


@ledger_command.command()
@click.argument("name", required=False)
@click.option("--organization", required=True)
@click.option("--workspace", help="By name or id. Without NAME, everything that it holds is released.")
@click.option("--type", help="Only NAME as a name of this resource type.")
@click.option("--probably-gone", is_flag=True, default=None, help="Only the names that are marked as probably gone.")
@click.option("--reason", required=True, help="Goes into the record of releases.")
@click.option(
    "--by",
    "released_by",
    default=getpass.getuser,
    show_default="your user name",
    help="Who releases, if the token has no name.",
)
@remote.output_option
@remote.url_option
def release(url: str, output: str, **fields: str | bool | None) -> None:
    """Free NAME, all the names of a deleted workspace, or all that are probably gone."""
    remote.show(_call(url, "POST", "releases", json=remote.given(fields)), "releases", _RELEASE_COLUMNS, output)


@ledger_command.command()
@_organization
@remote.limit_option
@remote.output_option
@remote.url_option
def releases(url: str, output: str, **filters: Any) -> None:
    """Show the record of releases, newest first."""
    remote.show(_call(url, "GET", "releases", params=filters), "releases", _RELEASE_COLUMNS, output)


@ledger_command.command("import")
@click.argument("state", type=click.File("rb"))
@click.option("--organization", required=True)
@click.option("--workspace", required=True, help="Whose state it is. Names that it no longer has are freed.")
@click.option("--force", is_flag=True, help="Free them even if the state is empty, older, or of another lineage.")
@remote.output_option
@remote.url_option
def import_state(state: IO[bytes], url: str, output: str, force: bool, **whose: str) -> None:
    """Learn a workspace's names from STATE, or from standard input if it is -.

    STATE is the output of `terraform state pull` or of `terraform show -json`. The service does not store it.
    """
    query = whose | {"force": str(force).lower()}
    answer = remote.call(url, "POST", "/v1/ledger/states", expect="names", params=query, data=state.read(), timeout=330)
    lines = [
        f"{answer['organization']}/{answer['workspace']} has {counted(answer['resources'], 'resource')} and holds "
        f"{counted(answer['names'], 'name')}. {answer['freed']:,} freed.",
        *(f"  freed {name}" for name in answer["freed_names"]),
        *answer["notes"],
    ]
    click.echo(json.dumps(answer, indent=2) if output == "json" else "\n".join(map(one_line, lines)))


@ledger_command.command()
@click.argument("old")
@click.argument("new")
@remote.url_option
def rename(url: str, **names: str) -> None:
    """Follow an organization that was renamed from OLD to NEW."""
    answer = remote.call(url, "POST", "/v1/ledger/renames", expect="workspaces", json=names)
    click.echo(one_line(f"Moved {counted(answer['workspaces'], 'workspace')} to {names['new']}."))


def _call(url: str, method: str, route: str, **options: Any) -> dict[str, Any]:
    return remote.call(url, method, f"/v1/ledger/{route}", expect=route, **options)


@click.command("finish")
@click.option("--run", "run_id", required=True, metavar="ID", help="The id that `check --run` was given.")
@click.option(
    "--status",
    required=True,
    metavar="STATUS",
    help="applied, errored, discarded, planned_and_finished, canceled or force_canceled; "
    "or applying, just before the apply.",
)
@click.option("--organization", help="Needed only if several workspaces have a run with this id.")
@click.option("--workspace", help="Likewise.")
@remote.url_option
def finish_command(url: str, **fields: str | None) -> None:
    """Tell a running service how a pipeline's run ended, so that it keeps or frees the run's names.

    The API token is read from POLICYSVC_API_TOKEN.
    """
    answer = remote.call(url, "POST", "/v1/run-results", expect="run_id", json=remote.given(fields))
    click.echo(one_line("Run {run_id} of {organization}/{workspace}: {status}.".format_map(answer)))
