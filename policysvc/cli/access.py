"""The commands for a running service's tokens and audit trail: `token` and `audit`."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import click

from policysvc.cli import remote
from policysvc.render.summary import shortened
from policysvc.render.terminal import one_line

_SCOPE_KEYS = ("organizations", "workspaces", "projects", "tags")
_TOKEN_COLUMNS = ("id", "name", "role", "state", "expires_at", "last_used_at", "scope")

_EVENT_COLUMNS = ("at", "actor", "action", "organization", "workspace", "details")
_DETAILS_WIDTH = 120


def _scope_option(noun: str, metavar: str = "PATTERN") -> Callable[[Any], Any]:
    return click.option(f"--{noun}", f"{noun}s", multiple=True, metavar=metavar, help=f"Only this {noun}. Repeatable.")


@click.group("token")
def token_command() -> None:
    """Manage the named tokens of a running service. An admin's token is read from POLICYSVC_API_TOKEN."""


@token_command.command()
@click.argument("name")
@click.option(
    "--role",
    required=True,
    type=click.Choice(["checker", "viewer", "approver", "replayer", "publisher", "admin"], case_sensitive=False),
)
@_scope_option("organization")
@_scope_option("workspace")
@_scope_option("project")
@_scope_option("tag", "KEY[=VALUE]")
@click.option("--expires", metavar="WHEN", help="A duration such as 90d, a day or a time.  [default: never]")
@remote.output_option
@remote.url_option
def create(url: str, output: str, **fields: Any) -> None:
    """Make a token and print it. It is never shown again."""
    made = remote.call(url, "POST", "/v1/tokens", expect="token", json=remote.given(fields))
    if output == "json":
        click.echo(json.dumps(made, indent=2))
        return
    click.echo(
        one_line(f"{made['id']}: {made['name']} is {made['role']} of {_scope(made)}. Keep this token:"), err=True
    )
    click.echo(made["token"])


@token_command.command("list")
@remote.output_option
@remote.url_option
def list_tokens(url: str, output: str) -> None:
    """Show the tokens, newest first."""
    answer = remote.call(url, "GET", "/v1/tokens", expect="tokens")
    if output == "text":
        answer = {"tokens": [token | {"scope": _scope(token)} for token in answer["tokens"]]}
    remote.show(answer, "tokens", _TOKEN_COLUMNS, output)


@token_command.command()
@click.argument("token", metavar="ID_OR_NAME")
@remote.url_option
def revoke(url: str, token: str) -> None:
    """End a token at once, and the sign-ins that were made with it."""
    tokens = remote.call(url, "GET", "/v1/tokens", expect="tokens")["tokens"]
    active = (each for each in tokens if each["state"] == "active")
    id = next((each["id"] for each in active if each["name"].lower() == token.strip().lower()), token.strip())
    revoked = remote.call(url, "DELETE", f"/v1/tokens/{quote(id, safe='')}", expect="id")
    click.echo(one_line(f"Revoked {revoked['name']} ({revoked['id']})."))


def _scope(token: dict[str, Any]) -> str:
    return "; ".join(f"{key} {', '.join(token[key])}" for key in _SCOPE_KEYS if token[key]) or "everything"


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
def audit_command(url: str, output: str, limit: int, **filters: Any) -> None:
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
    remote.show(answer, "events", _EVENT_COLUMNS, output)


def _brief(details: dict[str, Any]) -> str:
    # Lists are long, so they come last.
    pairs = sorted(
        ((key, value) for key, value in details.items() if value), key=lambda pair: isinstance(pair[1], list)
    )
    text = " ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in pairs)
    return shortened(text, _DETAILS_WIDTH)
