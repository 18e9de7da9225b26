"""The command line.

A command's module is imported only when it runs, and its heavy imports are inside its function, so that `--help` and
its neighbours stay quick to start.
"""

import sys
from importlib import import_module
from typing import Any

import click

from policysvc import __version__
from policysvc.model.errors import CannotJudge

# Each command's module, which defines it as NAME_command. `--help` lists them in this order.
COMMANDS = {
    "check": "check",
    "finish": "ledger",
    "inventory": "inspection",
    "input": "inspection",
    "eval": "inspection",
    "explain": "inspection",
    "diagnose": "inspection",
    "rules": "inspection",
    "facts": "facts",
    "init": "authoring",
    "new": "authoring",
    "test": "authoring",
    "fixture": "authoring",
    "serve": "serve",
    "backup": "database",
    "restore": "database",
    "reset-key": "database",
    "simulate": "serve",
    "ledger": "ledger",
    "tfe": "tfe",
    "token": "access",
    "approve": "approvals",
    "approvals": "approvals",
    "audit": "access",
    "replay": "replay",
    "publish": "publish",
    "revisions": "publish",
}
CANNOT_JUDGE = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"policysvc.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command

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
    if isinstance(error, MemoryError):
        return "The input does not fit in memory. Split the workspace, or allow this command more."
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
