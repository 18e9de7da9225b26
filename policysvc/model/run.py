"""What is known about the run that a plan belongs to. None means that it is not known."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from policysvc.model.errors import BadInput, CannotJudge
from policysvc.model.preflight import Answers

# In `Run.environment`, the value of a variable that is set, but is sensitive or may be a credential.
HIDDEN = "(hidden)"


class FactsMissing(BadInput):
    """Which rules apply depends on something that is not known about the run."""

    code = BadInput.code  # only a class that sets its code keeps its type on the way from a judge to the worker


class SourceMissing(CannotJudge, code="source_missing", status=502):
    """The verdict depends on source that could not be downloaded."""


@dataclass(frozen=True)
class Run:
    organization: str | None = None
    workspace: str | None = None
    id: str | None = None
    workspace_id: str | None = None
    created_at: str | None = None  # as TFE writes it
    created_by: str | None = None
    message: str | None = None
    commit_sha: str | None = None
    branch: str | None = None
    working_directory: str | None = None
    speculative: bool | None = None
    project: str | None = None
    tags: Mapping[str, str] | None = None  # a plain tag has the value ""
    is_destroy: bool | None = None
    environment: Mapping[str, str] = field(default_factory=dict)  # variables that choose a region or an account
    # What else TFE's API said, named and nested as in an HCP policy's `input.run`. Here None is a known value.
    details: Mapping[str, Any] = field(default_factory=dict)
    # Why TFE's API did not give the "run", or the workspace's "settings", "project", "tags" or "variables".
    unread: Mapping[str, str] = field(default_factory=dict)
    # Why source that should have come did not, by the module's path. "" is the root module.
    missing_source: Mapping[str, str] = field(default_factory=dict)
    stage: str | None = None  # in a run task, or a pipeline's recorded run
    # These three are set only in a run task.
    task_result_id: str | None = None
    configuration_version_id: str | None = None
    task_is_advisory: bool = False  # TFE lets the run go on, whatever the verdict
    # Providers that TF_REATTACH_PROVIDERS names, by source address. Only the command line can see it.
    reattached_providers: tuple[str, ...] = ()
    on_command_line: bool = False
    preflight: Answers = field(default_factory=dict)
    preflight_is_callers: bool = False  # a service was sent the answers, and cannot tell whether they are true
    current_workspace_name: str | None = None  # by TFE's API. A late request may have an earlier one
    ledger_id: int | None = None  # of its workspace, once the service has looked that up

    @property
    def source_words(self) -> str:
        """How advice speaks of the source to whoever asked for the check."""
        return "the source (--source)" if self.on_command_line else "the source"


def written_facts(run: Run) -> dict[str, Any]:
    """Return as JSON the known facts of a run that flags can give."""
    facts = {
        "project": run.project,
        "tags": run.tags,
        "is_destroy": run.is_destroy,
        "environment": run.environment or None,
    }
    return {name: value for name, value in facts.items() if value is not None}


def with_written_facts(run: Run, facts: Mapping[str, Any]) -> Run:
    """Return the run with the facts that `written_facts` gave. A fact of the wrong type counts as absent."""

    def of_type(name: str, kind: type) -> Any:
        value = facts.get(name)
        is_flat = not isinstance(value, dict) or all(isinstance(item, str) for item in value.values())
        return value if isinstance(value, kind) and is_flat else None

    return replace(
        run,
        project=of_type("project", str),
        tags=of_type("tags", dict),
        is_destroy=of_type("is_destroy", bool),
        environment=of_type("environment", dict) or {},
    )


def read_tags(texts: Iterable[str]) -> dict[str, str]:
    """Parse tags. Each text is `KEY`, `KEY=VALUE`, or several of these between commas, which no tag of TFE holds."""
    tags: dict[str, str] = {}
    values: dict[str, str] = {}
    for text in filter(str.strip, ",".join(texts).split(",")):
        key, _, value = map(str.strip, text.partition("="))
        if not key:
            raise BadInput("A tag has no key. Write KEY or KEY=VALUE.")
        if values.setdefault(key.lower(), value.lower()) != value.lower():
            raise BadInput(f"The tag {key!r} is given twice, with different values. A workspace has one.")
        tags[key] = value
    return tags


def read_environment(texts: Iterable[str]) -> dict[str, str]:
    """Parse `NAME=VALUE` texts. As in a shell, the last of a name counts."""
    environment = {}
    for text in filter(str.strip, texts):
        name, equals, value = map(str.strip, text.partition("="))
        if not name or not equals:
            # The text is not quoted, since it may be a credential.
            raise BadInput("An environment variable is not written as NAME=VALUE, such as AWS_REGION=eu-west-1.")
        environment[name] = value
    return environment
