"""The commands that show what policysvc sees: `inventory`, `input`, `eval`, `explain`, `rules` and `diagnose`."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import IO

import click

from policysvc.cli import options
from policysvc.model.errors import BadInput
from policysvc.model.limits import Limits
from policysvc.model.spelling import did_you_mean
from policysvc.render.terminal import one_line


@click.command("inventory")
@options.plan_argument
@options.source_option
@options.format_option(["text", "json"])
@options.config_option
@options.workspace_option
@options.organization_option
@options.fact_options
def inventory_command(
    plan_file: Path,
    source_folder: Path | None,
    format_name: str,
    config: Path | None,
    workspace: str | None,
    organization: str | None,
) -> None:
    """Show where each resource lands, and how that is known."""
    from policysvc.pipeline import subject_of
    from policysvc.policy.configuration.rulebook import Rulebook
    from policysvc.policy.configuration.undecided import left_out
    from policysvc.render.inventory import to_json, to_text

    plan, source = options.read_plan_file(plan_file), options.read_source_folder(source_folder)
    run = replace(options.given_facts(organization, workspace), on_command_line=True)
    rulebook = Rulebook.load(config)
    for warning in left_out(list(rulebook.config.doubtful_accounts(run).values()), run):
        click.echo(f"warning: {one_line(warning)}", err=True)
    inventory = subject_of(rulebook, plan, source, run).inventory
    click.echo(json.dumps(to_json(inventory), indent=2) if format_name == "json" else to_text(inventory).rstrip())


@click.command("input")
@options.plan_argument
@options.source_option
@click.option("--rule", metavar="NAME", help="The input as this rule sees it.  [default: that of native rules]")
@options.rulebook_options
def input_command(plan_file: Path, source_folder: Path | None, rule: str | None, flags: options.RulebookFlags) -> None:
    """Print what rules see of a plan, as JSON. Secrets are masked."""
    from policysvc.pipeline import subject_of
    from policysvc.tools import queries

    rulebook = flags.load()
    plan, source = options.read_plan_file(plan_file), options.read_source_folder(source_folder)
    subject = subject_of(rulebook, plan, source, flags.local_run())
    click.echo(json.dumps(queries.shown_input(rulebook, subject, rule), indent=2))


@click.command("eval")
@options.plan_argument
@click.argument("query")
@options.print_option
@options.source_option
@click.option("--rule", metavar="NAME", help="The input as this rule sees it.  [default: that of native rules]")
@options.rulebook_options
def eval_command(
    plan_file: Path,
    query: str,
    show_prints: bool,
    source_folder: Path | None,
    rule: str | None,
    flags: options.RulebookFlags,
) -> None:
    """Evaluate a Rego query on what rules see. It may use data.lib and your rules. Secrets are masked first.

    Prints each result as JSON. Exits with 1 if the query is undefined, and 2 if it is wrong.
    """
    from policysvc.pipeline import subject_of
    from policysvc.tools import queries

    rulebook = flags.load()
    plan, source = options.read_plan_file(plan_file), options.read_source_folder(source_folder)
    subject = subject_of(rulebook, plan, source, flags.local_run())
    answer = queries.evaluate(query, rulebook, subject, rule)
    for line in answer.printed if show_prints else ():
        click.echo(one_line(line), err=True)
    for value in answer.values:
        click.echo(json.dumps(value, indent=2))
    if not answer.values:
        click.echo("undefined: a condition in the query is false, or a name in it does not exist.", err=True)
        sys.exit(1)


@click.command("explain")
@options.plan_argument
@click.argument("address")
@options.source_option
@options.format_option(["text", "json"])
@click.option("--all", "everything", is_flag=True, help="Show every rule that does not apply, however many.")
@options.rulebook_options
def explain_command(
    plan_file: Path,
    address: str,
    source_folder: Path | None,
    format_name: str,
    everything: bool,
    flags: options.RulebookFlags,
) -> None:
    """Show what is known about one resource, and why each rule passed, failed or did not apply.

    ADDRESS is a resource's, or a provider's such as provider.aws.west.
    """
    rulebook, run = flags.load(), flags.local_run()
    with options.running_opa(rulebook.active_rules(run), plan_file) as opa:
        from policysvc.pipeline import Checker
        from policysvc.tools.explain import as_json, as_text, explain

        plan, source = options.read_plan_file(plan_file), options.read_source_folder(source_folder)
        checked = Checker(opa, lambda: rulebook).check(plan, source, run)
    found = explain(address, checked, rulebook)
    click.echo(as_json(found) if format_name == "json" else as_text(found, everything=everything))


@click.command("rules")
@click.argument("name", required=False)
@options.format_option(["text", "json"])
@options.rulebook_options
def rules_command(name: str | None, format_name: str, flags: options.RulebookFlags) -> None:
    """List every rule with its level and origin, or show the documentation of the rule NAME."""
    from policysvc.tools import catalog

    rulebook = flags.load()
    entries = catalog.catalog(rulebook, flags.given_facts())
    if name is not None:
        known = {entry["name"] for entry in entries}
        if name not in known:
            raise BadInput(f"No rule is named {name!r}. {did_you_mean(name, known)}")
        named = [entry for entry in entries if entry["name"] == name]
        in_use = [entry for entry in named if not entry["replaced"]] or named
        entries = [entry | {"page": catalog.page_of(entry, rulebook)} for entry in in_use]
    if format_name == "json":
        click.echo(json.dumps({"rules": entries}, indent=2))
    else:
        click.echo(catalog.as_table(entries) if name is None else "\n\n".join(map(catalog.as_page, entries)))


@click.command("diagnose")
@click.argument("log", type=click.File("rb"))
@click.option("--plan", type=click.File("rb"), help="The plan JSON that was applied. Supplies what the log lacks.")
@options.format_option(["text", "json"])
def diagnose_command(log: IO[bytes], plan: IO[bytes] | None, format_name: str) -> None:
    """Explain a failed apply, and print import blocks for what it left outside state.

    LOG is the output of `terraform apply`: plain, coloured or -json. `-` is standard input.
    """
    from policysvc.tools.diagnosis import as_json, as_text, diagnose, read_log

    inventory = None
    if plan:
        from policysvc.inventory.clouds.facts import load_facts
        from policysvc.inventory.inventory import Inventory
        from policysvc.terraform.plan.read import read_plan

        inventory = Inventory(read_plan(plan, Limits.from_environment()), None, load_facts())
    diagnosis = diagnose(read_log(log), inventory)
    click.echo(as_json(diagnosis) if format_name == "json" else as_text(diagnosis))
