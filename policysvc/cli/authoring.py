"""The commands for writing rules: `init`, `new`, `test` and `fixture`."""

import shlex
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from policysvc.bundled import bundled_path
from policysvc.cli import options
from policysvc.model.errors import BadInput, CannotJudge, PolicyError
from policysvc.render.terminal import one_line, plain
from policysvc.testing.files import DEFAULT_FOLDER, require_absent, write_files

if TYPE_CHECKING:
    from policysvc.policy.opa.client import Opa
    from policysvc.testing.suite import Suite


@click.command("init")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init_command(folder: Path) -> None:
    """Write a starting policysvc.hcl in FOLDER, or here. Nothing is overwritten."""
    from policysvc.tools.scaffold import starter_config

    path = folder / "policysvc.hcl"
    require_absent(path, "Edit it, or name another folder.")
    write_files({path: starter_config()})
    click.echo(f"Wrote {one_line(str(path))}")
    click.echo(f"Try it: policysvc check plan.json --source . --config {one_line(shlex.quote(str(path)))}")


@click.command("new")
@click.argument("name")
@click.option(
    "--dir",
    "home",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEFAULT_FOLDER,
    show_default=True,
    help="Your policy folder.",
)
def new_command(name: str, home: Path) -> None:
    """Start a rule: working Rego, its unit tests and a plan fixture. No file of yours is overwritten."""
    from policysvc.tools.scaffold import LIBRARY_COPY, library_copy, missing_settings, new_rule

    files = new_rule(name, home) | missing_settings(home)
    write_files(files)
    write_files(library_copy(home), overwrite=True)
    for path in (*files, home / LIBRARY_COPY):
        click.echo(f"Wrote {one_line(str(path))}")
    if any(bundled_path("policies").glob(f"rules/**/{name}.rego")):
        click.echo(f"A built-in rule is named {name} too. Where your rule applies, it is used in place of that one.")
    click.echo(f"Edit the rule while this runs: policysvc test {one_line(shlex.quote(str(home)))} --watch")


@click.command("test")
@click.argument("folder", metavar="[DIR]", type=options.FOLDER, required=False)
@options.format_option(["text", "junit"])
@click.option("--run", "only", default="", metavar="TEXT", help="Only the tests that have this in their name.")
@click.option("--min-coverage", type=click.IntRange(0, 100), default=0, metavar="PERCENT", help="Fail below this.")
@click.option("--update", is_flag=True, help="Write today's findings into each fixture's expected.json.")
@click.option("--watch", is_flag=True, help="Run again whenever a file changes.")
@click.option("-v", "--verbose", is_flag=True, help="List the tests that passed, too.")
@options.config_option
def test_command(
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
        from policysvc.testing.results import CaseStatus, as_junit, as_text
        from policysvc.testing.suite import Suite, folders_to_test

        read_settings = partial(read_config, config) if config else Config
        suite = Suite(folders_to_test(folder, config), read_settings, only, update, min_coverage)
        if watch:
            with suppress(KeyboardInterrupt):
                _watch(suite, config, opa, verbose=verbose)
            return
        results = suite.run(opa)
    click.echo(as_junit(results) if format_name == "junit" else as_text(results, verbose=verbose))
    sys.exit(1 if results.count(CaseStatus.FAILED) else 0)


def _watch(suite: "Suite", config: Path | None, opa: "Opa", *, verbose: bool) -> None:
    from policysvc.testing.results import as_text
    from policysvc.testing.suite import edits

    for _ in edits([*suite.folders, *([config] if config else [])]):
        try:
            text = as_text(suite.run(opa), verbose=verbose)
        except CannotJudge as error:
            text = f"{click.style('error:', fg='red', bold=True)} {plain(str(error))}"
        click.clear()
        click.echo(f"{text}\n{click.style('Watching for changes. Ctrl-C stops.', dim=True)}")


@click.command("fixture")
@options.plan_argument
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The new folder, inside one named fixtures.  [default: <policy folder>/fixtures/<first rule that fires>]",
)
@click.option("--rule", "only", multiple=True, metavar="NAME", help="Record this rule alone. Repeatable.")
@click.option(
    "--keep", multiple=True, metavar="ADDRESS", help="Also keep this resource, which should pass. * matches anything."
)
@options.rulebook_options
def fixture_command(
    plan_file: Path,
    out: Path | None,
    only: tuple[str, ...],
    keep: tuple[str, ...],
    flags: options.RulebookFlags,
) -> None:
    """Make a small, redacted regression test from a real plan.

    It is written only if it gives the same findings as the plan. `policysvc test` runs it.
    """
    rulebook, run = flags.load(), flags.given_facts()
    with options.running_opa(rulebook.active_rules(run), plan_file) as opa:
        from policysvc.model.report import Level
        from policysvc.pipeline import subject_of
        from policysvc.policy.configuration.undecided import require_decided
        from policysvc.testing import fixtures
        from policysvc.tools.make_fixture import make_fixture

        if out and out.resolve().parent.name != fixtures.FIXTURES:
            better = out.parent / fixtures.FIXTURES / out.name
            raise BadInput(f"`policysvc test` looks only in folders named fixtures. Use one such as --out {better}.")
        require_decided(rulebook, run)
        rules = set(only) or {rule.name for rule in rulebook.rules_for(run) if rule.level is not Level.OFF}
        if not rules:
            raise PolicyError("No rule applies, so there is nothing to record. Add a policy set, or turn a rule on.")
        subject = subject_of(rulebook, options.read_plan_file(plan_file), None, run)
        made = make_fixture(
            subject.plan,
            lambda plan: fixtures.judge(opa, rulebook.sets_for(run), rules, replace(subject, plan=plan)),
            keep,
        )

    home = [DEFAULT_FOLDER, *(setting.path for setting in rulebook.config.policy_sets), *flags.policy_folders][-1]
    name = made.findings[0].rule.replace("/", "_") if made.findings else "no_findings"
    folder = out or home / fixtures.FIXTURES / name
    require_absent(folder, "Name another folder with --out.")
    plan_text = fixtures.as_json(made.subject.plan.document)
    expected_text = fixtures.as_json(fixtures.setting_of(made, rules) | fixtures.results_of(made))
    write_files({folder / fixtures.PLAN: plan_text, folder / fixtures.EXPECTED: expected_text})
    click.echo(f"Wrote {one_line(str(folder))}")
    click.echo(
        f"  resources  {len(made.subject.plan.changes)} of {len(subject.plan.changes)}, in {len(plan_text):,} bytes"
    )
    click.echo(f"  findings   {len(made.findings)}, the same as the plan's")
    click.echo("Read it before you commit it: the addresses and values that the findings need are still in it.")
