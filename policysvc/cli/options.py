"""What several commands share: options, and reading the files that they name."""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from policysvc.model.errors import BadInput
from policysvc.model.limits import MIB, Limits
from policysvc.model.run import Run, read_environment, read_tags

if TYPE_CHECKING:
    from policysvc.policy.configuration.rulebook import Rulebook
    from policysvc.policy.opa.client import Opa
    from policysvc.policy.sets.policy_set import PolicySet
    from policysvc.terraform.plan.model import Plan
    from policysvc.terraform.source.tree import Source

Command = TypeVar("Command", bound=Callable[..., Any])
FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FACTS = "policysvc.facts"
_SMALL_PLAN_BYTES = 2 * MIB
_LOCAL_CONFIG = Path("policysvc.hcl")


def _or_local_config(context: click.Context, _: click.Parameter, config: Path | None) -> Path | None:
    """Default to policysvc.hcl in the current folder.

    With --url the service judges, by its own file. A broken link counts as a file, so that reading it fails.
    """
    if config or context.params.get("url") is not None or not os.path.lexists(_LOCAL_CONFIG):
        return config
    click.echo(f"Using {_LOCAL_CONFIG} from the current folder.", err=True)
    return _LOCAL_CONFIG


def forget_configuration(_: click.Context, __: click.Parameter, url: str | None) -> str | None:
    """Ignore POLICYSVC_CONFIG under --url: it may name a file of the service's, which --config would refuse."""
    if url is not None:
        os.environ.pop("POLICYSVC_CONFIG", None)
    return url


def refuse(names: Collection[str], reason: str) -> None:
    """Stop if one of these options is on the command line."""
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} {reason}")


plan_argument = click.argument("plan_file", metavar="PLAN", type=FILE)
source_option = click.option(
    "--source", "source_folder", type=FOLDER, help="The root module's folder. It settles locals and gives lines."
)
config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="POLICYSVC_CONFIG",
    show_envvar=True,
    callback=_or_local_config,
    help="The path of policysvc.hcl.  [default: the one in the current folder, if any]",
)
policy_option = click.option(
    "--policy", "policy_folders", type=FOLDER, multiple=True, help="A folder of your own policies. Repeatable."
)
namespace_option = click.option(
    "--namespace",
    "-n",
    "namespaces",
    multiple=True,
    metavar="PACKAGE",
    help="Of the conftest policies in --policy, run only this package. Repeatable.  [default: all]",
)
print_option = click.option(
    "--print", "show_prints", is_flag=True, help="Show what Rego's print writes, on standard error. Secrets are masked."
)
builtin_option = click.option("--no-builtin", is_flag=True, help="Leave out the built-in rules.")


def _none_if_empty(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    """Take an empty value for none, as when a CI variable is not set."""
    return value or None


workspace_option = click.option(
    "--workspace", callback=_none_if_empty, help="The workspace, for settings that are scoped to some."
)
organization_option = click.option("--organization", callback=_none_if_empty, help="The organization, likewise.")


def _keep_fact(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    context.meta.setdefault(_FACTS, {})[parameter.name] = value


def fact_options(command: Command) -> Command:
    """Add options for what TFE would know about the run.

    The command gets no argument: `given_facts` and `local_run` read them.
    """
    option = partial(click.option, expose_value=False, callback=_keep_fact)
    for add in (
        option("--destroy/--no-destroy", default=None, help="Whether it is a destroy plan, for rules that ask."),
        option(
            "--env",
            multiple=True,
            metavar="NAME=VALUE",
            help="A variable that the plan was made with, such as AWS_REGION. Repeatable.",
        ),
        option("--no-tags", is_flag=True, help="The workspace has no tags."),
        option("--tag", multiple=True, metavar="KEY[=VALUE]", help="A tag of the workspace. Repeat it for each."),
        option("--project", help="The workspace's project in TFE."),
    ):
        command = add(command)
    return command


@dataclass(frozen=True)
class RulebookFlags:
    """Which rules to load, and whose settings of them apply."""

    config: Path | None
    policy_folders: tuple[Path, ...]
    namespaces: tuple[str, ...]
    no_builtin: bool
    workspace: str | None
    organization: str | None

    @property
    def builtin(self) -> bool:
        return not self.no_builtin

    def load(self) -> "Rulebook":
        from policysvc.policy.configuration.rulebook import Rulebook

        return Rulebook.load(self.config, self.policy_folders, builtin=self.builtin, namespaces=self.namespaces)

    def given_facts(self) -> Run:
        return given_facts(self.organization, self.workspace)

    def local_run(self) -> Run:
        text = os.environ.get("TF_REATTACH_PROVIDERS", "").strip()
        try:
            reattached = tuple(json.loads(text or "{}").keys())
        except (ValueError, AttributeError):
            raise BadInput(
                "TF_REATTACH_PROVIDERS is not a JSON object, so Terraform refuses it too. Unset it."
            ) from None
        return replace(self.given_facts(), reattached_providers=reattached, on_command_line=True)


def rulebook_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that choose the rules. The command gets them as one argument, `flags`."""

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        flags = RulebookFlags(**{field.name: arguments.pop(field.name) for field in fields(RulebookFlags)})
        command(flags=flags, **arguments)

    scoped = workspace_option(organization_option(fact_options(with_flags)))
    return config_option(policy_option(namespace_option(builtin_option(scoped))))


def format_option(choices: Sequence[str]) -> Callable[[Command], Command]:
    return click.option("--format", "format_name", type=click.Choice(choices), default=choices[0], show_default=True)


@contextmanager
def running_opa(active: "Mapping[PolicySet, Collection[str]]", plan_file: Path | None = None) -> "Iterator[Opa]":
    """Run OPA with the active rules. Enter this early: OPA compiles the sets while the caller imports and reads."""
    from policysvc.policy.opa.client import Opa

    bundles = [bundle for policies, rules in active.items() for bundle in policies.bundles_of(rules)]
    is_small = plan_file is not None and plan_file.is_file() and plan_file.stat().st_size < _SMALL_PLAN_BYTES
    with closing(Opa.from_environment(Limits.from_environment(), lambda: bundles, for_small_input=is_small)) as opa:
        yield opa


def read_plan_file(path: Path) -> "Plan":
    from policysvc.terraform.plan.read import read_plan

    try:
        with click.open_file(path, "rb") as stream:
            return read_plan(stream, Limits.from_environment())
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None


def read_source_folder(path: Path | None, working_directory: str = "") -> "Source | None":
    if path is None:
        return None
    from policysvc.terraform.source.tree import Source

    inside = planned_in(path, working_directory)
    return Source.from_directory(path, Limits.from_environment(), os.environ.get("TF_WORKSPACE"), inside)


def planned_in(source_folder: Path, working_directory: str) -> str:
    """Return the folder in which the plan was made, inside the source.

    Terragrunt runs Terraform in a copy of a unit's module, which also has the files that it generates.
    """
    unit = source_folder / working_directory.lstrip("/")
    if not (unit / "terragrunt.hcl").is_file():
        return working_directory
    from policysvc.terraform.source.files import is_terraform_file  # OPA need not wait for it

    copies = [
        min(marks, key=lambda mark: len(mark.parts)).parent
        for download in unit.glob(".terragrunt-cache/*/*")
        if (marks := list(download.rglob(".terragrunt-module-manifest")))
    ]
    if len(copies) == 1:
        return copies[0].relative_to(source_folder).as_posix()
    if not copies and any(is_terraform_file(each.name) for each in unit.iterdir()):
        return working_directory
    raise BadInput(
        f"{unit} is a Terragrunt unit, and its .terragrunt-cache holds {len(copies) or 'no'} copies of its module. "
        "Delete that cache and plan again, or give --source the working_dir that `terragrunt info print` shows."
    )


def given_facts(organization: str | None, workspace: str | None) -> Run:
    """Return the run as the flags of the running command describe it."""
    flags = click.get_current_context().meta[_FACTS]
    tags = read_tags(flags["tag"])
    if tags and flags["no_tags"]:
        raise click.UsageError("--no-tags does not go with --tag.")
    return Run(
        organization,
        workspace,
        project=(flags["project"] or "").strip() or None,
        # An empty --tag, as when a CI variable is not set, does not say that there are none.
        tags=tags if tags or flags["no_tags"] else None,
        is_destroy=flags["destroy"],
        environment=_known_variables(read_environment(flags["env"])) if flags["env"] else {},
    )


def _known_variables(environment: dict[str, str]) -> dict[str, str]:
    from policysvc.inventory.clouds.registry import is_known_variable, worth_keeping

    for name in sorted(name for name in environment if not is_known_variable(name)):
        click.echo(f"warning: --env {name!r} is ignored: it is not known to choose a region or an account.", err=True)
    return worth_keeping(environment)
