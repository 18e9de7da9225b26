"""`input.run`, in the shape that HCP Terraform gives its own OPA sets, and the fields of it that a rule misses."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from policysvc.model.report import Unchecked
from policysvc.model.run import Run
from policysvc.policy.rego.reads import InputPath, Reads, Step
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

Field = tuple[str, ...]  # below `input.run`

_ADDRESS_LISTS = ("replace_addrs", "target_addrs")
_RUN_TASK = "run task"
_HAS_NONE = "which this run does not have; choose the workspaces with `workspaces` in policysvc.hcl"
# Where each field comes from, and so what lies below it: a fact that can be given, a part of TFE's API, or a run task.
_SOURCES = {
    "organization": "organization",
    "workspace": "workspace",
    "workspace.name": "workspace",
    "project": "project",
    "project.name": "project",
    "project.id": "settings",
    "workspace.tags": "tags",
    "workspace.tag_bindings": "tags",
    "is_destroy": "is_destroy",
    "variables": "variables",
    **dict.fromkeys(("refresh", "refresh_only", *_ADDRESS_LISTS), "run"),
    **dict.fromkeys(("id", "created_at", "created_by", "message", "commit_sha", "speculative"), _RUN_TASK),
    **{f"workspace.{name}": _RUN_TASK for name in ("id", "working_directory", "vcs_repo.branch")},
    **{f"workspace.{name}": "settings" for name in ("created_at", "description", "execution_mode", "auto_apply")},
    "workspace.vcs_repo": "settings",
}

HOW_TO_GIVE = {
    "organization": "give it with --organization or ?organization=",
    "workspace": "give it with --workspace or ?workspace=",
    "project": "give it with --project or ?project=",
    "tags": "give them with --tag or ?tag=, or say that there are none with --no-tags or ?no_tags=true",
    "is_destroy": "give it with --destroy, --no-destroy or ?destroy=",
}

# Native rules had `organization` and `workspace` as plain names first, so the workspace's fields go elsewhere.
_NATIVE_FIELDS: dict[str, Field] = {
    "organization": ("organization", "name"),
    "workspace": ("workspace", "name"),
    "workspace_details": ("workspace",),
    "tags": ("workspace", "tags"),
    "tag_values": ("workspace", "tags"),
    **{
        name: (name,)
        for name in (
            *("id", "created_at", "created_by", "message", "commit_sha", "project", "variables"),
            *("is_destroy", "refresh", "refresh_only", *_ADDRESS_LISTS),
        )
    },
}


@dataclass(frozen=True)
class MissingField(Unchecked):
    """A rule reads a field of `input.run` that may have a value, and we lack it."""

    field: Field = ()
    fires_anyway: bool = False  # the rule has a result that does not depend on the field


def run_document(run: Run) -> Json:
    """Return `input.run` for HCP and conftest policies.

    What is not known is left out, never guessed. So is an empty list of addresses, as in HCP Terraform.
    """
    return {name: value for name, value in _all_known(run).items() if name not in _ADDRESS_LISTS or value}


def native_run_fields(run: Run) -> Json:
    """Return the fields of `input.run` for native rules. What is not known is null."""
    known = _all_known(run)
    fields = {name: follow(known, field) for name, field in _NATIVE_FIELDS.items()}
    return fields | {"tag_values": None if run.tags is None else dict(run.tags)}


def missing_fields(rule: str, paths: Collection[InputPath], run: Run) -> Iterator[Unchecked]:
    is_whole = "refresh" in run.details and not run.unread
    if not is_whole and any(path in (("run", Step.ANY), ("run", "workspace", Step.ANY)) for path in paths):
        reason = f"{rule} reads input.run by a computed key, and some of its fields are absent; name the field"
        yield MissingField("plan", reason, (rule,))
    known = _all_known(run)
    for field in _deepest(field for field in _fields(paths) if _is_absent(field, known, run)):
        yield _entry(rule, field, field, run)


def missing_native_fields(rule: str, reads: Reads, run: Run) -> Iterator[Unchecked]:
    """Yield the fields of the run that a native rule reads and we lack.

    A rule that compares a field with null deals with its absence itself.
    """
    if not (read := _fields(reads.paths)):
        return
    known, absent = _all_known(run), {}
    for written in read:
        if (start := _NATIVE_FIELDS.get(written[0])) is None:
            continue
        is_handled = ("run", written[0]) in reads.tested_for_null and follow(known, start) is None
        if not is_handled and _is_absent(field := (*start, *written[1:]), known, run):
            absent[written] = field
    yield from (_entry(rule, written, absent[written], run) for written in _deepest(absent))


def _all_known(run: Run) -> Json:
    tags = None if run.tags is None else list(run.tags)
    bindings = [{"key": key, "value": value or None, "inherited": False} for key, value in (run.tags or {}).items()]
    workspace = _known(
        id=run.workspace_id,
        name=run.workspace,
        working_directory=run.working_directory,
        vcs_repo=_known(branch=run.branch),
        tags=tags,
        tag_bindings=None if tags is None else bindings,
    )
    return _known(
        id=run.id,
        created_at=run.created_at,
        created_by=run.created_by,
        message=run.message,
        commit_sha=run.commit_sha,
        speculative=run.speculative,
        is_destroy=run.is_destroy,
        organization=_known(name=run.organization),
        project=_known(name=run.project) | run.details.get("project", {}),
        workspace=workspace | run.details.get("workspace", {}),
    ) | {name: value for name, value in run.details.items() if name not in ("project", "workspace")}


def _known(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, {})}


def _fields(paths: Iterable[InputPath]) -> set[Field]:
    in_run = (path[1:] for path in paths if path and path[0] == "run")
    return {tuple(map(str, takewhile(lambda key: isinstance(key, str), path))) for path in in_run} - {()}


def _deepest(fields: Iterable[Field]) -> list[Field]:
    found = set(fields)
    return sorted(found - {field[:length] for field in found for length in range(len(field))})


def _is_absent(field: Field, known: Json, run: Run) -> bool:
    """Tell whether we lack a field. A key that is missing from a map which TFE gave whole is no gap."""
    whole: list[Field] = [("variables",)]
    whole += [("workspace", "vcs_repo")] if "vcs_repo" in run.details.get("workspace", {}) else []
    value: Any = known
    for depth, key in enumerate(field):
        if not isinstance(value, dict) or field[:depth] in whole:
            return False
        if key not in value:
            return True
        value = value[key]
    return False


def _entry(rule: str, written: Field, field: Field, run: Run) -> Unchecked:
    cause = _cause(field, run)
    reason = f"{rule} reads input.run.{'.'.join(written)}, {cause}"
    return (
        Unchecked("plan", reason, (rule,))
        if cause == _HAS_NONE
        else MissingField("plan", reason, (rule,), field=written)
    )


def _cause(field: Field, run: Run) -> str:
    # These two objects hold fields from several sources, so a field that is not listed has none.
    shortest = 2 if field[0] in ("workspace", "project") and field[1:] else 1
    prefixes = (".".join(field[:length]) for length in range(len(field), shortest - 1, -1))
    source = next((_SOURCES[prefix] for prefix in prefixes if prefix in _SOURCES), None)
    if source is None:
        return "which policysvc does not supply; docs/existing-policies.md lists the fields"
    if source in HOW_TO_GIVE or source in run.unread:
        return f"which is not known; {why_unknown(source, run)}"
    if run.task_result_id and (source == _RUN_TASK or run.details):
        return _HAS_NONE
    if source == _RUN_TASK:
        return "which only a run task supplies; `policysvc simulate` plays one"
    return "which only TFE's API gives; a service with POLICYSVC_TFE_TOKEN reads it for each run task"


def why_unknown(fact: str, run: Run) -> str:
    """Say why a run lacks a fact. The text ends with the next step, and has no full stop."""
    return run.unread.get("run" if fact == "is_destroy" else fact) or HOW_TO_GIVE[fact]
