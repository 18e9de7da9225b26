"""What the commands that call a running service share: its address, the request, and tables of its answers."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from policysvc.model.errors import CannotJudge
from policysvc.render.terminal import one_line

if TYPE_CHECKING:
    import requests

url_option = click.option(
    "--url", default="http://127.0.0.1:8080", show_default=True, help="Where the service listens."
)
limit_option = click.option("--limit", type=int, default=100, show_default=True, help="The most rows to show.")
output_option = click.option(
    "--format", "output", type=click.Choice(["text", "json"]), default="text", show_default=True
)


class Refused(CannotJudge):
    """The service answered with an error."""

    def __init__(self, message: str, answered_code: str) -> None:
        super().__init__(message)
        self.answered_code = answered_code


def call(url: str, method: str, path: str, *, expect: str | None = None, **options: Any) -> dict[str, Any]:
    """Return the JSON object that `path`, such as /v1/runs, answers with. It must have the key `expect`.

    `options` are those of `requests.request`.
    """
    response = send(url, method, path, **options)
    answer = _json(response)
    if not isinstance(answer, dict) or (expect and expect not in answer):
        raise not_policysvc(url, response)
    return answer


def send(url: str, method: str, path: str, *, timeout: float = 60, **options: Any) -> "requests.Response":
    """Send a request, and return a successful answer. Any other is raised with the service's message."""
    import requests

    url = url.strip()
    if not url.startswith(("http://", "https://")):
        raise CannotJudge("--url must start with http:// or https://.")
    token = os.environ.get("POLICYSVC_API_TOKEN", "").strip()
    headers = {"Authorization": b"Bearer " + os.fsencode(token)} if token else {}
    try:
        response = requests.request(
            method,
            url.rstrip("/") + path,
            headers=headers | options.pop("headers", {}),
            timeout=timeout,
            allow_redirects=False,
            **options,
        )
    except (requests.RequestException, ValueError) as error:
        raise CannotJudge(f"No answer from {url} ({type(error).__name__}). Check --url and the service.") from None
    if 200 <= response.status_code < 300:
        return response
    match _json(response):
        case {"error": {"code": "bad_token"}}:
            state = "is wrong, revoked or expired" if token else "is not set"
            raise CannotJudge(f"The service wants an API token, and POLICYSVC_API_TOKEN {state}.")
        case {"error": {"code": str(code), "message": str(message)}}:
            raise Refused(message, code)
    if response.status_code in (413, 414):
        raise CannotJudge(f"The request is too large for {url}, or for a proxy before it ({response.status_code}).")
    raise not_policysvc(url, response)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return a command's options as a request's body, without those that were left out."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def not_policysvc(url: str, response: "requests.Response") -> CannotJudge:
    return CannotJudge(f"{url} answered {response.status_code}, but not as policysvc does. Check --url.")


def show(answer: Mapping[str, Any], key: str, columns: Sequence[str], output: str) -> None:
    """Print the list `answer[key]` as a table, or the whole answer if `output` is json."""
    if output == "json":
        click.echo(json.dumps(answer, indent=2))
        return
    if not answer[key]:
        click.echo(f"No {key} found.")
        return
    rows = [[column.upper().replace("_", " ") for column in columns]]
    rows += [[_cell(item[column]) for column in columns] for item in answer[key]]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    if answer.get("truncated") or answer.get("next"):
        click.echo("There are more. Narrow the search, or raise --limit.")


def _cell(value: object) -> str:
    return "-" if value in (None, "") else one_line(str(value))


def _json(response: "requests.Response") -> object:
    try:
        return response.json()
    except ValueError:
        return None
