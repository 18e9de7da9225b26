"""`policysvc audit`"""

import json
from typing import Any

import click

from policysvc.cli import remote

_COLUMNS = ("at", "actor", "action", "organization", "workspace", "details")
_DETAILS_WIDTH = 120


@click.command("audit")
@click.option("--actor", help="Only this person or token. In every filter, * stands for anything.")
@click.option("--action", help="Only this action, such as approval.given or token.*.")
@click.option("--organization", help="Only this organization.")
@click.option("--workspace", help="Only this workspace.")
@click.option("--token", metavar="ID_OR_NAME", help="Only what this token did, and its creation and revocation.")
@click.option("--since", metavar="WHEN", help="Only from this day or time (UTC), or this long ago, such as 7d.")
@click.option("--until", metavar="WHEN", help="Only up to this time, or to the end of this day.")
@remote.limit_option
@click.option(
    "--format",
    "output",
    type=click.Choice(["text", "json", "jsonl"]),
    default="text",
    show_default=True,
    help="jsonl exports every event, oldest first.",
)
@remote.url_option
def command(url: str, output: str, limit: int, **filters: Any) -> None:
    """Show who did what in a running service, newest first. The token is read from POLICYSVC_API_TOKEN."""
    if output == "jsonl":
        response = remote.send(url, "GET", "/v1/audit", params=filters | {"format": output})
        if not response.headers.get("Content-Type", "").startswith("application/x-ndjson"):
            raise remote.not_policysvc(url, response)
        click.echo(response.content, nl=False)
        return
    answer = remote.call(url, "GET", "/v1/audit", expect="events", params=filters | {"limit": limit})
    if output == "text":
        answer["events"] = [event | {"details": _brief(event["details"])} for event in answer["events"]]
    remote.show(answer, "events", _COLUMNS, output)


def _brief(details: dict[str, Any]) -> str:
    # Lists are long, so they come last.
    pairs = sorted(
        ((key, value) for key, value in details.items() if value), key=lambda pair: isinstance(pair[1], list)
    )
    text = " ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in pairs)
    return text if len(text) <= _DETAILS_WIDTH else f"{text[: _DETAILS_WIDTH - 3]}..."
