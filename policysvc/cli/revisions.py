"""`policysvc revisions`"""

import click

from policysvc.cli import remote

_SOURCES = {
    "published": "The service judges by the revision that was published last.",
    "folder": "The service judges by the files that it watches (POLICYSVC_CONFIG), and by nothing that is published.",
    "built-in": "The service judges by the built-in rules at their own levels, until something is published.",
}


@click.command("revisions")
@remote.limit_option
@remote.output_option
@remote.url_option
def command(limit: int, output: str, url: str) -> None:
    """List the configurations that were published to a running service, newest first."""
    answer = remote.call(url, "GET", "/v1/revisions", expect="revisions", params={"limit": limit})
    if output == "text":
        click.echo(_SOURCES[answer["source"]])
    remote.show(answer, "revisions", ("id", "commit", "published_by", "published_at"), output)
