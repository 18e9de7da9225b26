"""Makes the run task advisory, or takes it away. No step needs the service to answer."""

from collections.abc import Iterator
from functools import partial

from policysvc.model.errors import BadInput
from policysvc.service.tfe.api import TfeApi, route
from policysvc.service.tfe.setup.attachments import LEVEL, Attachments
from policysvc.service.tfe.setup.organization import Selection, attribute
from policysvc.service.tfe.setup.steps import Step, delete, document
from policysvc.service.tfe.setup.task import Task
from policysvc.terraform.plan.expressions import follow

_ADVICE = "The token must be allowed to manage run tasks, in the organization and in each workspace."


def to_advisory(api: TfeApi, selection: Selection, task: Task, attached: Attachments) -> Iterator[Step]:
    if attached.in_force.get(LEVEL) == "mandatory":
        yield from _widest_to_advisory(selection, task, attached)
    body = document("workspace-tasks", {LEVEL: "advisory"})
    for workspace, attachment in attached.of_workspaces.items():
        if attachment and attribute(attachment, LEVEL) == "mandatory":
            path = workspace.path("tasks", attachment["id"])
            lower = partial(api.send, "PATCH", path, "the workspace's run task", body)
            yield Step("Make the task advisory in workspaces", workspace, lower, _ADVICE)


def _widest_to_advisory(selection: Selection, task: Task, attached: Attachments) -> Iterator[Step]:
    if not selection.is_whole:
        reached = {each.id for each in selection.projects} | {each.project_id for each in selection.workspaces}
        if not attached.is_global and reached.isdisjoint(attached.projects_before):
            return
        if attached.is_global or not {each.id for each in selection.projects}.issuperset(attached.projects_before):
            raise BadInput("The task has one level for all that it covers. Leave out --project and --workspace.")
    sentence = f"Make the task advisory in {'the whole organization' if attached.is_global else 'its projects'}"
    if attached.configuration:
        yield Step(sentence, None, partial(attached.save_configuration, {LEVEL: "advisory"}), _ADVICE)
        return
    # This changes the task itself, which TFE may refuse while its URL does not answer.
    lowered = {"global-configuration": attribute(task.existing, "global-configuration") | {LEVEL: "advisory"}}
    disable = Step(
        "Disable the task too, until you run setup again without --advisory",
        None,
        partial(task.change, lowered | {"enabled": False}),
        f"{_ADVICE} If TFE refuses since the service is down, use --remove.",
    )
    yield Step(sentence, None, partial(task.change, lowered), _ADVICE, lambda: [disable])


def removal(api: TfeApi, task: Task, attached: Attachments) -> Iterator[Step]:
    """TFE deletes no task that is still attached to a workspace."""
    if attached.configuration and attached.in_force:
        detach = partial(attached.save_configuration, {"global": False}, projects=[])
        yield Step("Detach the task from the organization and its projects", None, detach, _ADVICE)
    for workspace, attachment in attached.of_workspaces.items():
        if attachment:
            take = partial(delete, api, workspace.path("tasks", attachment["id"]), "the workspace's run task")
            yield Step("Detach the task from workspaces", workspace, take, _ADVICE)
    if task.existing:
        sentence = f"Delete the run task {attribute(task.existing, 'name')}"
        yield Step(sentence, None, partial(delete, api, route("tasks", task.id), "the run task"), _ADVICE)


def hidden_attachments(task: Task, attached: Attachments) -> int:
    """How many workspaces have the task, though the token does not see it there."""
    listed = follow(task.existing, ("relationships", "workspace-tasks", "data")) or ()
    return len({each["id"] for each in listed} - {each["id"] for each in attached.of_workspaces.values() if each})
