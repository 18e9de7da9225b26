"""`policysvc replay`"""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from policysvc.cli import remote
from policysvc.model.errors import CannotJudge

_SILENCE_SECONDS = 600


@click.command("replay")
@click.option(
    "--config",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The candidate policysvc.hcl. Its policy sets and cloud facts are sent with it.",
)
@click.option("--since", default="30d", show_default=True, metavar="WHEN", help="A duration, or a day.")
@click.option("--latest", is_flag=True, help="Only each workspace's latest run that was not speculative.")
@click.option("--format", "output", type=click.Choice(["text", "json", "markdown"]), default="text", show_default=True)
@remote.url_option
def replay_command(config: Path, since: str, latest: bool, output: str, url: str) -> None:
    """Show which past runs of a running service would newly fail or pass under other rules. It changes nothing.

    The service needs POLICYSVC_KEEP_PLANS_DAYS. A replayer's token is read from POLICYSVC_API_TOKEN.
    """
    from policysvc.policy.configuration.config_copy import ConfigCopy
    from policysvc.render.replay import as_markdown, as_text

    result = _follow(_lines(url, vars(ConfigCopy.of(config)) | {"since": since, "latest": latest}))
    if output == "json":
        click.echo(json.dumps(result, indent=2))
    else:
        click.echo((as_markdown if output == "markdown" else as_text)(result), nl=False)


def _lines(url: str, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
    import requests

    with remote.send(url, "POST", "/v1/replays", json=body, stream=True, timeout=_SILENCE_SECONDS) as response:
        try:
            yield from map(json.loads, filter(None, response.iter_lines(chunk_size=None)))
        except requests.RequestException:
            return
        except ValueError:
            raise remote.not_policysvc(url, response) from None


def _follow(lines: Iterator[dict[str, Any]]) -> dict[str, Any]:
    with ExitStack() as stack:
        bar = None
        for line in lines:
            match line:
                case {"result": dict(result)}:
                    return result
                case {"error": {"message": str(message)}}:
                    raise CannotJudge(message)
                case {"done": int(done), "total": int(total)} if total:
                    if bar is None:
                        bar = click.progressbar(length=total, label="Replaying", show_pos=True, file=sys.stderr)
                        stack.enter_context(bar)
                    bar.update(done - bar.pos)
    raise CannotJudge("The replay was cut short, by a restart of the service or by a proxy. Run it again.")
