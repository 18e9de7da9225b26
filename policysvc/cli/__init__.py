"""The command line. Each command is a module of this package with a `command`, imported only when it runs."""

import sys
from importlib import import_module
from typing import Any

import click

from policysvc import __version__
from policysvc.model.errors import CannotJudge

COMMANDS = (
    "check",
    "finish",
    "inventory",
    "input",
    "eval",
    "explain",
    "diagnose",
    "rules",
    "facts",
    "init",
    "new",
    "test",
    "fixture",
    "serve",
    "backup",
    "restore",
    "reset-key",
    "simulate",
    "ledger",
    "tfe",
    "token",
    "approve",
    "approvals",
    "audit",
    "replay",
    "publish",
    "revisions",
)
CANNOT_JUDGE = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"policysvc.cli.{cmd_name.replace('-', '_')}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:  # Python would exit with 1, which means that the plan failed
            from policysvc.render.terminal import plain

            click.echo(f"{click.style('error:', fg='red', bold=True)} {plain(_describe(error))}", err=True)
            sys.exit(CANNOT_JUDGE)


def _describe(error: Exception) -> str:
    if isinstance(error, CannotJudge):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'Reading or writing failed'}: {error.strerror}."
    from traceback import extract_tb

    # Not the exception's own text, which could quote a plan.
    place = extract_tb(error.__traceback__)[-1]
    return f"policysvc failed unexpectedly ({type(error).__name__} at {place.filename}:{place.lineno}). This is a bug."


@click.group(cls=_Commands)
@click.version_option(__version__, prog_name="policysvc")
def main() -> None:
    """Checks Terraform plans for clashing names and wrong provider aliases, with OPA."""
