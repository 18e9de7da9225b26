"""`policysvc tfe setup` and `policysvc tfe sync`."""

import json
import shlex
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import click

from policysvc.cli import remote
from policysvc.model.errors import BadInput, CannotJudge, ConfigError
from policysvc.render.summary import counted, first_few
from policysvc.render.terminal import one_line

if TYPE_CHECKING:
    from policysvc.service.settings import Settings
    from policysvc.service.tfe.setup.links import Link
    from policysvc.service.tfe.setup.steps import SetupStep

_MAX_NAMED = 10

_POLL_SECONDS = 0.3
_POLLS_IN_SILENCE = 10
_MAX_LISTED = 20

Sync = dict[str, Any]


@click.group("tfe")
def tfe_command() -> None:
    """Register the service with TFE, and learn its workspaces' names."""


@tfe_command.command("setup")
@click.option("--organization", required=True, help="The organization's name in TFE.")
@click.option("--url", help="The service's address, as TFE reaches it.  [default: POLICYSVC_PUBLIC_URL]")
@click.option("--mandatory", is_flag=True, help="Stop the runs that fail. Without it, they only show a warning.")
@click.option("--advisory", is_flag=True, help="Make a mandatory task advisory again, and change nothing else.")
@click.option("--remove", is_flag=True, help="Take the task and its notifications away.")
@click.option("--agent-pool", metavar="NAME", help="Have this pool's agents call a service on a private network.")
@click.option("--project", "projects", multiple=True, metavar="NAME", help="Only this project. May be repeated.")
@click.option("--workspace", "workspaces", multiple=True, metavar="NAME", help="Only this workspace. May be repeated.")
@click.option("--resend-key", is_flag=True, help="Send the HMAC key again, after it has changed.")
@click.option("--dry-run", is_flag=True, help="Show the changes and check the links, but change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before making the changes.")
def setup_command(
    organization: str,
    url: str | None,
    mandatory: bool,
    advisory: bool,
    remove: bool,
    agent_pool: str | None,
    projects: tuple[str, ...],
    workspaces: tuple[str, ...],
    resend_key: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Register the service's run task and notifications with an organization. It is safe to repeat.

    Run it with the service's own settings: POLICYSVC_TFE_URL, POLICYSVC_TFE_TOKEN, POLICYSVC_HMAC_KEY,
    POLICYSVC_PUBLIC_URL and POLICYSVC_TFE_ORIGINS. It exits with 1 if something is left for you to do.

    --advisory and --remove need only the first two, and work while the service is down.
    """
    from policysvc.service.settings import Settings
    from policysvc.service.tfe.setup.attachments import Attachments
    from policysvc.service.tfe.setup.links import check_links
    from policysvc.service.tfe.setup.notifications import Notifications
    from policysvc.service.tfe.setup.organization import Organization
    from policysvc.service.tfe.setup.steps import Wanted
    from policysvc.service.tfe.setup.task import NAME, RegisteredTask

    if advisory + remove + bool(mandatory or resend_key or agent_pool) > 1:
        raise click.UsageError(
            "--advisory and --remove go with neither each other, --mandatory, --resend-key nor --agent-pool."
        )
    if remove and (projects or workspaces):
        raise click.UsageError("--remove takes the task from the whole organization. For a part of it, use --advisory.")
    settings, is_off = Settings.from_environment(), advisory or remove
    if (api := settings.tfe_api()) is None:
        missing = "POLICYSVC_TFE_URL" if settings.tfe_token else "POLICYSVC_TFE_TOKEN"
        raise ConfigError(f"{missing} is not set. Setup needs TFE's address, and a token that may manage run tasks.")
    if not (settings.hmac_keys or is_off):
        raise ConfigError("POLICYSVC_HMAC_KEY is not set. Set it to the service's key, with which TFE will sign.")
    url = url or settings.public_url
    url = "" if is_off and not url else _service_url(url)

    _say(f"Reading {organization.strip()} at {api.origin}.")
    found = Organization.read(api, organization.strip())
    selection = found.select(projects, workspaces)
    pool = None if agent_pool is None else found.agent_pool(api, agent_pool)
    wanted = Wanted(url, next(iter(settings.hmac_keys), ""), mandatory, resend_key, pool)
    task = RegisteredTask(api, found.name, wanted)
    attached = Attachments(api, found, selection, task, wanted)
    notifications = Notifications(api, selection, wanted, only_renews=task.uses_agents)
    if is_off:
        if advisory and not task.existing:
            raise BadInput(f"{found.name} has no run task that is named {NAME} or calls the service. Check --url.")
        steps = [*attached.removal(), *notifications.removal()] if remove else list(attached.to_advisory())
        _list_changes(steps)
        is_whole = _make_changes([steps], wanted.key, dry_run=dry_run, yes=yes)
        if hidden := selection.is_whole and attached.hidden_count():
            _say(
                f"The task stays as it is in {counted(hidden, 'workspace')} that the token cannot see. Use an owner's."
            )
        sys.exit(0 if is_whole and not hidden else 1)

    attaching, coverage = attached.plan()
    task_steps, other_steps = list(task.steps()), [*attaching, *notifications.steps()]
    links = check_links(api, selection.workspaces)
    lacks_origins = any(link.missing_origin for link in links)

    steps, is_whole = task_steps + other_steps, True
    _list_changes(steps)
    _say(coverage)
    if task.uses_agents:
        _say("No notification is added, since TFE sends none through agents. A discarded run's names must then lapse.")
    if steps and mandatory and lacks_origins and not dry_run:
        _say("Nothing was changed, since a mandatory task would stop every run until the origins below are allowed.")
    else:
        is_whole = _make_changes([task_steps, other_steps], wanted.key, dry_run=dry_run, yes=yes)
    _show_links(links, settings, api.origin)
    _say(f"\nNext, learn the names that exist already: policysvc tfe sync --organization {shlex.quote(found.name)}")
    sys.exit(0 if is_whole and not lacks_origins else 1)


def _service_url(text: str | None) -> str:
    """Return the service's base URL. People paste a bare host, or the run task's whole URL."""
    from policysvc.service.outbound import origin_of

    if not text:
        raise BadInput("The service's address is not known. Give --url, or set POLICYSVC_PUBLIC_URL.")
    url = text.strip() if "://" in text else f"https://{text.strip()}"
    if origin_of(url) is None or set(url) & set("?# "):
        raise BadInput("--url is not a base URL. Give one such as https://policy.example.com.")
    return url.rstrip("/").removesuffix("/v1/run-task")


def _list_changes(steps: "Sequence[SetupStep]") -> None:
    _say("\nChanges:" if steps else "\nNothing to change.")
    _show(steps)


def _make_changes(phases: "Sequence[Sequence[SetupStep]]", key: str, *, dry_run: bool, yes: bool) -> bool:
    """Ask, then make the changes.

    Return False if TFE refused any. A phase begins only if the one before it is whole.
    """
    if not any(phases):
        return True
    if dry_run:
        _say("Nothing was changed, since this is a dry run.")
        return True
    if not yes:
        click.confirm("Make these changes?", abort=True)
    is_whole = all(_take(steps, key) for steps in phases)
    _say("Done." if is_whole else "Some changes were not made. Run this command again once that is mended.")
    return is_whole


def _take(steps: "Sequence[SetupStep]", key: str) -> bool:
    """Take the steps, and return False if TFE refused any. One workspace's refusal does not stop the others."""
    from policysvc.service.tfe.client import TfeRefused

    refused: dict[str, list[SetupStep]] = defaultdict(list)
    is_whole = True
    for step in steps:
        try:
            step.take()
        except TfeRefused as refusal:
            detail = refusal.detail.replace(key, "(the key)") if key else refusal.detail
            cause = f"{refusal} {detail}".rstrip()
            if step.instead is None:
                refused[f"{cause} {step.advice}"].append(step)
                continue
            others = step.instead()
            by_workspace = "Going workspace by workspace instead; repeat this command when you add one:"
            _say(f"{cause} {by_workspace if all(each.member for each in others) else 'Instead:'}")
            _show(others)
            is_whole &= _take(others, key)
    for cause, failed in refused.items():
        _say(f"Refused. {cause}")
        _show(failed)
    return is_whole and not refused


def _show(steps: "Sequence[SetupStep]") -> None:
    grouped: dict[str, list[str]] = {step.sentence: [] for step in steps}
    for step in steps:
        grouped[step.sentence] += [step.member.name] if step.member else []
    for sentence, names in grouped.items():
        _say(f"  - {sentence}")
        if names:
            _say(f"      {', '.join(first_few(names, _MAX_NAMED))}")


def _show_links(links: "Sequence[Link]", settings: "Settings", tfe_origin: str) -> None:
    _say("\nA real run's links, against POLICYSVC_TFE_ORIGINS as it is set here:")
    for link in links:
        if link.missing_origin:
            _say(f"  {link.kind:7} leads to {link.missing_origin}, which is not allowed")
        else:
            _say(f"  {link.kind:7} {f'not checked: {link.why_unchecked}' if link.why_unchecked else 'allowed'}")
    if missing := [link.missing_origin for link in links if link.missing_origin]:
        _say("Runs cannot be judged until the service has this. Set it, restart it, and run this command again:")
        _say(f"  POLICYSVC_TFE_ORIGINS={','.join(dict.fromkeys([*settings.tfe_origins, *missing]))}")
        if not settings.tfe_url:
            _say(f"  POLICYSVC_TFE_URL={tfe_origin}")
    elif all(link.why_unchecked for link in links):
        _say("So the origins are not confirmed. Run this command again after a workspace's next run.")


def _say(line: str) -> None:
    """Print a line. A line feed at the start sets a paragraph apart."""
    click.echo("\n" * line.startswith("\n") + one_line(line.removeprefix("\n")))


@tfe_command.command("sync")
@click.option("--organization", required=True, help="The organization's name in TFE.")
@remote.output_option
@remote.url_option
def sync_command(organization: str, output: str, url: str) -> None:
    """Have a running service read every workspace's state, and show what it found.

    The service goes on if you stop waiting. This exits with 1 if a workspace could not be read, and with 2 if the
    sync failed. The API token is read from POLICYSVC_API_TOKEN.
    """
    sync = _wait_for(url, remote.call(url, "POST", "/v1/syncs", expect="status", json={"organization": organization}))
    if output == "json":
        click.echo(json.dumps(sync, indent=2))
    elif sync["found"] and (sync["done"] or not sync["error"]):
        click.echo("\n".join(_summary(sync)))
    if sync["error"]:
        raise CannotJudge(f"The sync failed. {sync['error']}")
    sys.exit(1 if sync["found"]["unreadable"] else 0)


def _wait_for(url: str, sync: Sync) -> Sync:
    def again() -> Sync:
        time.sleep(_POLL_SECONDS)
        return remote.call(url, "GET", f"/v1/syncs/{sync['id']}", expect="status")

    polls = count()
    while sync["total"] is None and not sync["ended_at"]:
        if next(polls) == _POLLS_IN_SILENCE:
            click.echo("Waiting for TFE, or for another organization's sync to end.", err=True)
        sync = again()
    if sync["total"]:
        with click.progressbar(length=sync["total"], label="Reading workspaces", show_pos=True, file=sys.stderr) as bar:
            while not sync["ended_at"]:
                sync = again()
                bar.update(sync["done"] - bar.pos)
    while not sync["ended_at"]:
        sync = again()
    return sync


def _summary(sync: Sync) -> Iterator[str]:
    found = sync["found"]
    yield (
        f"The ledger knows {counted(found['known'], 'workspace')} of {one_line(sync['organization'])}, with "
        f"{counted(found['names'], 'name')}. This sync downloaded {counted(sync['downloaded'], 'state')}."
    )
    if not sync["done"]:
        yield "TFE lists no workspace for the service's token. Give its team the Read role on them."
    if found["gone"]:
        yield f"\nTFE no longer shows these, so their names are probably gone: {_listed(found['gone'])}"
        yield "  Their names stay taken. Free them with `policysvc ledger release --organization ORG --workspace NAME`."
    by_reason = defaultdict(list)
    for each in found["unreadable"]:
        by_reason[each["reason"]].append(each["workspace"])
    for reason, workspaces in by_reason.items():
        yield f"\nCould not read {_listed(workspaces)}\n  {one_line(reason)}"
    if found["shared"]:
        yield f"\nSeveral workspaces already manage {counted(found['shared_count'], 'name')}:"
    for each in found["shared"][:_MAX_LISTED]:
        yield f"  {one_line(each['name'] or '(one for each parent)')} ({one_line(each['type'])})"
        holders = [f"{holder['workspace']}: {holder['address']}" for holder in each["holders"]]
        yield from (f"    {one_line(holder)}" for holder in first_few(holders, _MAX_LISTED))
    if found["shared_count"] > _MAX_LISTED:
        yield "  --format json lists more."
    yield from (f"\n{one_line(note)}" for note in found["notes"])


def _listed(workspaces: list[str]) -> str:
    return one_line(", ".join(first_few(workspaces, _MAX_LISTED)))
