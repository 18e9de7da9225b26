"""The commands for a running service's revisions: `publish` and `revisions`."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from policysvc.cli import remote
from policysvc.render.terminal import one_line, plain

_ANSWER_SECONDS = 700  # longer than the service lets the tests take
_TESTS_FAILED = 1

_SOURCES = {
    "published": "The service judges by the revision that was published last.",
    "folder": "The service judges by the files that it watches (POLICYSVC_CONFIG), and by nothing that is published.",
    "built-in": "The service judges by the built-in rules at their own levels, until something is published.",
}


@click.command("publish")
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The policysvc.hcl to publish, with its policy sets, their tests and its cloud facts.",
)
@click.option("--commit", help="The commit that it comes from.  [default: HEAD, if it is in a git repository]")
@click.option("--revision", metavar="ID", help="Go back to this revision, or to the one of this commit.")
@click.option("--stage", is_flag=True, help="For a service that watches a folder: store it for when that stops.")
@remote.output_option
@remote.url_option
def publish_command(
    config: Path | None, commit: str | None, revision: str | None, stage: bool, output: str, url: str
) -> None:
    """Test a configuration, and make it the one in force on every replica of a running service.

    Exits with 0 if it was published, 1 if a test failed, and 2 if anything else stopped it.
    A publisher's token is read from POLICYSVC_API_TOKEN.
    """
    if bool(config) == bool(revision) or (revision and commit):
        raise click.UsageError("Give --config to publish, or --revision alone to go back.")
    body = _files_and_commit(config, commit) if config else {"revision": str(revision).strip()}
    try:
        answer = remote.call(
            url, "POST", "/v1/revisions", expect="id", json=body | {"stage": stage}, timeout=_ANSWER_SECONDS
        )
    except remote.Refused as error:
        if error.answered_code != "tests_failed":
            raise
        click.echo(plain(str(error)), err=True)
        sys.exit(_TESTS_FAILED)
    if output == "json":
        click.echo(json.dumps(answer, indent=2))
    else:
        click.echo("\n".join(map(one_line, _describe(answer))))


def _files_and_commit(config: Path, commit: str | None) -> dict[str, Any]:
    from policysvc.policy.configuration.config_copy import ConfigCopy
    from policysvc.policy.configuration.config_file import read_config
    from policysvc.testing.files import DEFAULT_FOLDER
    from policysvc.testing.suite import Suite, folders_of

    settings = read_config(config)
    copy = ConfigCopy.of(config, Suite(folders_of(settings), lambda: settings).files())
    sent = {Path(name).resolve() for name in copy.files if not name.endswith("/")}
    usual = config.parent / DEFAULT_FOLDER  # `policysvc new` writes there, and `policysvc test` looks there
    if (rules := {file.resolve() for file in usual.rglob("*.rego")}) and rules.isdisjoint(sent):
        click.echo(one_line(f"warning: the rules in {usual} are left out, since no policy_set names it."), err=True)
    commit = (commit or "").strip() or _head(config, settings.folders, sent)
    return vars(copy) | ({"commit": commit} if commit else {})


def _git(folder: Path, *arguments: str | Path) -> str:
    command = ["git", "-C", folder, "--literal-pathspecs", *arguments]
    return subprocess.run(command, capture_output=True, check=True, text=True, errors="replace").stdout


def _head(config: Path, folders: list[Path], sent: set[Path]) -> str | None:
    """Return the commit that is checked out, with `-dirty` if what is sent may differ from it."""
    git = partial(_git, config.parent)
    try:
        head = git("rev-parse", "--verify", "HEAD").strip()
    except (OSError, subprocess.CalledProcessError):
        return None
    # git takes a link for a file, so it is asked about both the links and what they lead to.
    real = [folder.resolve() for folder in folders]
    paths = [*real, *(each.parent.resolve() / each.name for each in (config, *folders) if each.is_symlink())]
    paths += [file for file in sent if not any(map(file.is_relative_to, real))]
    try:
        names = git("ls-files", "-z", "--recurse-submodules", *paths).split("\0")
        tracked = {(config.parent / name).resolve() for name in names}
        is_clean = not git("status", "--porcelain", "-uno", *paths) and sent <= tracked
    except subprocess.CalledProcessError:  # a folder is outside the repository
        is_clean = False
    return head if is_clean else f"{head}-dirty"


def _describe(answer: dict[str, Any]) -> list[str]:
    lines = [f"warning: {warning}" for warning in answer["warnings"]]
    for key, words in (("dropped_rules", "Rules that are gone"), ("rules_turned_off", "Rules that are now off")):
        lines += [f"{words}: {', '.join(answer[key])}"] if key in answer else []
    if (passed := answer.get("tests_passed")) is not None:
        lines.append(f"Tests passed: {passed}." if passed else "It has no tests.")
    what = f"Revision {answer['id']}" + (f" of commit {answer['commit']}" if answer["commit"] else "")
    when = "is in force" if answer["in_force"] else "is staged: a replica that starts without POLICYSVC_CONFIG uses it"
    return [*lines, f"{what} {when}."]


@click.command("revisions")
@remote.limit_option
@remote.output_option
@remote.url_option
def revisions_command(limit: int, output: str, url: str) -> None:
    """List the configurations that were published to a running service, newest first."""
    answer = remote.call(url, "GET", "/v1/revisions", expect="revisions", params={"limit": limit})
    if output == "text":
        click.echo(_SOURCES[answer["source"]])
    remote.show(answer, "revisions", ("id", "commit", "published_by", "published_at"), output)
