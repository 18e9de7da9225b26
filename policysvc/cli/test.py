"""`policysvc test`."""

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from policysvc.cli import options
from policysvc.model.errors import CannotJudge
from policysvc.render.terminal import plain

if TYPE_CHECKING:
    from policysvc.policy.opa.client import Opa
    from policysvc.tools.authoring.testing.suite import Suite


@click.command("test")
@click.argument("folder", metavar="[DIR]", type=options.FOLDER, required=False)
@options.format_option(["text", "junit"])
@click.option("--run", "only", default="", metavar="TEXT", help="Only the tests that have this in their name.")
@click.option("--min-coverage", type=click.IntRange(0, 100), default=0, metavar="PERCENT", help="Fail below this.")
@click.option("--update", is_flag=True, help="Write today's findings into each fixture's expected.json.")
@click.option("--watch", is_flag=True, help="Run again whenever a file changes.")
@click.option("-v", "--verbose", is_flag=True, help="List the tests that passed, too.")
@options.config_option
def command(
    folder: Path | None,
    format_name: str,
    only: str,
    min_coverage: int,
    update: bool,
    watch: bool,
    verbose: bool,
    config: Path | None,
) -> None:
    """Run the Rego unit tests and the plan fixtures in DIR.

    By default, DIR is each policy set of --config, or else ./policies, or else this folder.
    Exits with 0 if all passed, 1 if any failed, and 2 if none could run.
    """
    if watch and (update or format_name != "text"):
        raise click.UsageError("--watch goes with neither --update nor --format junit.")
    if only and min_coverage:
        raise click.UsageError("--min-coverage needs all the tests, so it does not go with --run.")

    with options.running_opa({}) as opa:
        from policysvc.policy.configuration.config import Config
        from policysvc.policy.configuration.config_file import read_config
        from policysvc.tools.authoring.testing import render
        from policysvc.tools.authoring.testing.results import Status
        from policysvc.tools.authoring.testing.suite import Suite, folders_to_test

        read_settings = partial(read_config, config) if config else Config
        suite = Suite(folders_to_test(folder, config), read_settings, only, update, min_coverage)
        if watch:
            with suppress(KeyboardInterrupt):
                _watch(suite, config, opa, verbose=verbose)
            return
        results = suite.run(opa)
    click.echo(render.as_junit(results) if format_name == "junit" else render.as_text(results, verbose=verbose))
    sys.exit(1 if results.count(Status.FAILED) else 0)


def _watch(suite: "Suite", config: Path | None, opa: "Opa", *, verbose: bool) -> None:
    from policysvc.tools.authoring.testing.render import as_text
    from policysvc.tools.authoring.testing.watch import edits

    for _ in edits([*suite.folders, *([config] if config else [])]):
        try:
            text = as_text(suite.run(opa), verbose=verbose)
        except CannotJudge as error:
            text = f"{click.style('error:', fg='red', bold=True)} {plain(str(error))}"
        click.clear()
        click.echo(f"{text}\n{click.style('Watching for changes. Ctrl-C stops.', dim=True)}")
