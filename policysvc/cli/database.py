"""The commands that work on the service's database: `backup`, `restore` and `reset-key`."""

from pathlib import Path

import click

from policysvc.render.summary import counted
from policysvc.render.terminal import plain


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup_command(file: Path) -> None:
    """Copy the SQLite database to a new FILE. The service may be running.

    Run it with the service's POLICYSVC_DATABASE_URL. For PostgreSQL, use pg_dump.
    """
    from policysvc.service.backups import back_up
    from policysvc.service.settings import Settings

    back_up(Settings.from_environment().database_url, file)
    click.echo(plain(f"Backed up to {file}."))


@click.command("restore")
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--revoke-only", is_flag=True, help="For a database that you restored yourself, such as PostgreSQL.")
def restore_command(file: Path | None, revoke_only: bool) -> None:
    """Replace the stopped service's SQLite database with the backup FILE.

    It ends the backup's tokens, sign-ins and approvals, since any of them may have been ended after it was taken.
    Run it with the service's POLICYSVC_DATABASE_URL.
    """
    from policysvc.service.backups import restore, revoke_restored
    from policysvc.service.settings import Settings

    if revoke_only == bool(file):
        raise click.UsageError("Give either FILE or --revoke-only.")
    url = Settings.from_environment().database_url
    if file:
        ended, kept = restore(url, file)
        click.echo(plain(f"Restored {file}." + (f" The database that it replaced is now {kept}." if kept else "")))
    else:
        ended = revoke_restored(url)
    click.echo(
        f"Revoked {counted(ended['tokens'], 'token')}, ended {counted(ended['sign_ins'], 'sign-in')} and withdrew "
        f"{counted(ended['approvals'], 'approval')}. Start the service with the secret that it had at the time of "
        "the backup, create new tokens and sync each organization. If you publish your policies, publish them "
        "again: the backup's are in force until then."
    )


@click.command("reset-key")
@click.confirmation_option(
    prompt="Sensitive names will be unprotected until they are synced or planned again. Is every replica stopped?"
)
def reset_key_command() -> None:
    """Replace the database's hashing key, when the secret that opens it is lost.

    Stored sensitive names, open approvals and kept plans match nothing afterwards. Stop every replica first, and
    run it with the service's settings.
    """
    from policysvc.service.backups import reset_key
    from policysvc.service.settings import Settings

    reset_key(Settings.from_environment())
    click.echo("The database has a new key. Start the service, and sync each organization.")
