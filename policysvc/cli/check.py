"""`policysvc check`."""

import gc
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import click

from policysvc.cli import options
from policysvc.model.errors import BadInput, CannotJudge
from policysvc.render.formats import FORMATS

if TYPE_CHECKING:
    from policysvc.model.report import Report

T = TypeVar("T")

_LOCAL_ONLY = ("config", "policy_folders", "namespaces", "no_builtin", "against", "show_prints")
_OF_A_RUN = ("speculative", "stage", "run_url", "created_by")
_TERRAFORM_FILES = (".tf", ".tf.json", ".tofu", ".tofu.json", ".tfvars", ".tfvars.json", ".tfstate", "tfplan")


class _Stack(NamedTuple):
    plan_file: Path
    source_folder: Path | None
    working_directory: str


@click.command("check")
@click.argument("plan_files", metavar="PLAN...", type=options.FILE, nargs=-1, required=True)
@click.option(
    "--source",
    "source_folders",
    type=options.FOLDER,
    multiple=True,
    help="The root module's folder. It settles locals and gives lines. Give one for all plans, or one for each.",
)
@click.option(
    "--working-directory",
    "working_directories",
    multiple=True,
    metavar="PATH",
    help="The root module's path inside --source, which is then the repository's root, where paths start. "
    "Give one for all plans, or one for each.",
)
@click.option(
    "--preflight",
    is_flag=True,
    help="Ask the providers that are installed in --source whether the objects that the plan creates exist already.",
)
@options.format_option(list(FORMATS))
@click.option(
    "--write",
    "copies",
    type=(click.Choice(list(FORMATS)), click.Path(dir_okay=False, path_type=Path)),
    multiple=True,
    metavar="FORMAT FILE",
    help="Also write the report to a file, in any format. Repeatable.",
)
@options.rulebook_options
@options.print_option
@click.option(
    "--against",
    type=options.FILE,
    multiple=True,
    metavar="PLAN",
    help="Another workspace's plan, whose names this one must not take. Repeatable.",
)
@click.option(
    "--url",
    metavar="URL",
    is_eager=True,
    callback=options.forget_configuration,
    help="Have this service judge, by its own rules. The token is read from POLICYSVC_API_TOKEN.",
)
@click.option("--run", "run_id", metavar="ID", help="With --url: record a pipeline's run, and reserve its names.")
@click.option("--speculative", is_flag=True, help="The run will not be applied, so it reserves nothing.")
@click.option(
    "--stage",
    type=click.Choice(["post_plan", "pre_apply"]),
    help="pre_apply says that the run's apply starts if the plan passes.  [default: post_plan]",
)
@click.option("--run-url", metavar="URL", help="The CI job's page, which the run's report links to.")
@click.option("--created-by", metavar="NAME", help="Who started the run, and so may not approve it.")
def check_command(
    plan_files: tuple[Path, ...],
    source_folders: tuple[Path, ...],
    working_directories: tuple[str, ...],
    preflight: bool,
    format_name: str,
    copies: tuple[tuple[str, Path], ...],
    flags: options.RulebookFlags,
    show_prints: bool,
    against: tuple[Path, ...],
    url: str | None,
    run_id: str | None,
    speculative: bool,
    stage: str | None,
    run_url: str | None,
    created_by: str | None,
) -> None:
    """Judge a plan: the output of `terraform show -json`, or - for standard input.

    Several plans are each judged, and their names are compared with each other's.

    Exits with 0 if all passed, 1 if any failed, and 2 if any could not be judged.
    """
    if url is None:
        options.refuse(["run_id"], "needs --url, since only a service records runs.")
    else:
        options.refuse(_LOCAL_ONLY, "does not go with --url: the service judges by its own rules and ledger.")
        if len(plan_files) > 1:
            raise click.UsageError(
                "--url takes one plan. Check each with its own --workspace and --run, and the ledger compares them."
            )
    if not source_folders:
        options.refuse(["working_directories"], "needs --source, the folder that it is in.")
        options.refuse(["preflight"], "needs --source, the initialised folder in which the plan was made.")
    if run_id is None:
        options.refuse(_OF_A_RUN, "needs --run.")
    elif not (run_id.strip() and flags.organization and flags.workspace):
        raise click.UsageError("--run needs an id, --organization and --workspace. One is missing or empty.")
    _empty_copies([path for _, path in copies], [*plan_files, *against, *filter(None, [flags.config])])
    stacks = _stacks(plan_files, source_folders, working_directories)

    gc.disable()  # all that a check allocates lives until it exits
    if url is not None:
        from policysvc.cli.remote_check import judge

        run = replace(
            flags.local_run(),
            id=run_id,
            stage=stage,
            speculative=speculative,
            created_by=created_by,
        )
        reports = [judge(url, *stacks[0], run, run_url, preflight)]
    else:
        reports = list(_judge_here(stacks, against, flags, preflight, show_prints))

    click.echo(_render(format_name, stacks, reports), nl=False)
    for name, path in copies:
        path.write_bytes(click.unstyle(_render(name, stacks, reports)).encode(errors="replace"))
    gc.freeze()  # or else Python would search it all for garbage on the way out
    sys.exit(0 if all(report.passed for report in reports) else 1)


def _stacks(plan_files: Sequence[Path], sources: Sequence[Path], working_directories: Sequence[str]) -> list[_Stack]:
    def for_each_plan(option: str, given: Sequence[T], default: T) -> Sequence[T]:
        if len(given) not in (0, 1, len(plan_files)):
            raise click.UsageError(f"{option} is given {len(given)} times. Give it once, or once for each plan.")
        return given if len(given) > 1 else [given[0] if given else default] * len(plan_files)

    if len(set(map(Path.resolve, plan_files))) < len(plan_files):
        raise click.UsageError("One plan is given twice, so it would clash with itself. Give each once.")
    folders: Sequence[Path | None] = for_each_plan("--source", sources, None)
    inside = for_each_plan("--working-directory", working_directories, "")
    return [
        _Stack(plan_file, folder, options.planned_in(folder, path) if folder else path)
        for plan_file, folder, path in zip(plan_files, folders, inside, strict=True)
    ]


def _judge_here(
    stacks: Sequence[_Stack], against: Sequence[Path], flags: options.RulebookFlags, preflight: bool, show_prints: bool
) -> "Iterator[Report]":
    rulebook, local_run, is_one = flags.load(), flags.local_run(), len(stacks) == 1
    with options.running_opa(rulebook.active_rules(local_run), stacks[0].plan_file if is_one else None) as opa:
        from policysvc.inventory.inventory import Inventory
        from policysvc.pipeline import Checker, subject_of

        labels = {each.plan_file: "" if is_one else str(each.plan_file) for each in stacks}
        plans, sources, inventories = {}, {}, {}
        for path in against:
            with _errors_of(f"--against {path}"):
                plans[path] = options.read_plan_file(path)
                inventories[path] = Inventory(plans[path], None, rulebook.facts)
        for path, source_folder, working_directory in stacks:
            with _errors_of(labels[path]):
                plans[path] = plans.get(path) or options.read_plan_file(path)
                sources[path] = options.read_source_folder(source_folder, working_directory)
                if not is_one:
                    inventories[path] = subject_of(rulebook, plans[path], sources[path], local_run).inventory
        for plan_file, source_folder, working_directory in stacks:
            plan, source, run, estate = plans[plan_file], sources[plan_file], local_run, None
            with _errors_of(labels[plan_file]):
                if preflight and source_folder:
                    from policysvc.cli.preflight import with_answers

                    run = with_answers(run, plan, source_folder, working_directory, rulebook.facts)
                if inventories:
                    from policysvc.inventory.views.estate import OtherPlans

                    others = [path for path in inventories if is_one or path != plan_file]
                    estate = OtherPlans({str(path): inventories[path] for path in others})
                if show_prints:  # first, since they help most when the check ends in an error
                    from policysvc.render.terminal import one_line
                    from policysvc.tools.queries import printed_lines

                    for line in printed_lines(rulebook, subject_of(rulebook, plan, source, run, estate)):
                        click.echo(one_line(line), err=True)
                yield Checker(opa, lambda: rulebook).check(plan, source, run, estate).report
            if not is_one:
                gc.collect(0)  # what this plan left, since automatic collection is off


@contextmanager
def _errors_of(label: str) -> Iterator[None]:
    try:
        yield
    except CannotJudge as error:
        if not label:
            raise
        raise BadInput(f"{label}: {error}") from None


def _empty_copies(copies: Collection[Path], inputs: Collection[Path]) -> None:
    """Check and empty the files of --write.

    This comes first, so that a wrong path reserves no name, and an older report is not taken for this one's.
    """
    targets = [path.resolve() for path in copies]
    for path, target in zip(copies, targets, strict=True):
        if str(path) == "-":
            raise click.UsageError("--write needs a file. For standard output, use --format.")
        if target in map(Path.resolve, inputs):
            raise click.UsageError(f"--write would replace {path}, which the check reads. Give another file.")
        if target.name.endswith(_TERRAFORM_FILES):
            raise click.UsageError(f"--write would replace {path}, which is one of Terraform's. Give another file.")
        if targets.count(target) > 1:
            raise click.UsageError(f"--write names {path} twice. Give each format its own file.")
    for path in copies:
        path.write_bytes(b"")


def _render(format_name: str, stacks: Sequence[_Stack], reports: "Sequence[Report]") -> str:
    report, folder = reports[0], stacks[0].source_folder or "."
    if len(stacks) > 1:
        from policysvc.render import several_plans

        plans = [
            several_plans.JudgedPlan(str(stack.plan_file), os.path.relpath(stack.source_folder or "."), each)
            for stack, each in zip(stacks, reports, strict=True)
        ]
        if format_name in ("text", "json"):
            return several_plans.as_text(plans) if format_name == "text" else several_plans.as_json(plans)
        report, folder = several_plans.merged(plans), "."
    if format_name == "sarif":
        from policysvc.render import sarif

        return sarif.render(report, os.path.relpath(folder), os.path.relpath(stacks[0].plan_file))
    if format_name == "github":
        from policysvc.render import github

        return github.render(report, os.path.relpath(folder, os.environ.get("GITHUB_WORKSPACE") or "."))
    return FORMATS[format_name].render(report)
