"""Attaches the run task as widely as TFE allows, makes it advisory, or takes it away."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from policysvc.model.errors import BadInput
from policysvc.service.tfe.api import TfeApi, attribute, document, linked, related, route
from policysvc.service.tfe.client import TfeRefused
from policysvc.service.tfe.setup.organization import Member, Organization, Selection, item_at, items_at
from policysvc.service.tfe.setup.steps import SetupStep, Wanted, create, delete, with_all
from policysvc.service.tfe.setup.task import RegisteredTask
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

STAGES = ("post_plan", "pre_apply", "post_apply")
LEVEL, _STAGES_FIELD = "enforcement-level", "allowed-stages"
_WORKSPACE_ADVICE = (
    "The token must be allowed to manage a workspace's run tasks, the workspace needs Terraform 1.1.9 or newer, "
    "and the free edition allows ten workspaces."
)

_ORGANIZATION_ADVICE = "The token must be allowed to manage run tasks."
_ADVICE = "The token must be allowed to manage run tasks, in the organization and in each workspace."


class Attachments:
    def __init__(
        self, api: TfeApi, organization: Organization, selection: Selection, task: RegisteredTask, wanted: Wanted
    ) -> None:
        self._api = api
        self._organization = organization
        self._selection = selection
        self._task = task
        self._level = "mandatory" if wanted.is_mandatory else "advisory"
        self._configurations = route("organizations", organization.name, "task-configs")

    def plan(self) -> tuple[list[SetupStep], str]:
        """Return the steps, and a sentence on what they cover."""
        if self._is_global or self._may_go_global():
            return list(self._globally()), "Attachment is global, so it covers new workspaces too."
        if self._may_use_projects():
            others = [each for each in self._selection.workspaces if each.project_id not in self._project_ids]
            steps = [*self._by_project(), *self._by_workspace(others)]
            return steps, "Attachment is by project, so run this command again when you add a project."
        steps = list(self._by_workspace(self._selection.workspaces))
        return steps, "Attachment is by workspace, so run this command again when you add a workspace."

    def _may_go_global(self) -> bool:
        """Whether to attach globally. Never over a stricter attachment: TFE does not say which would count."""
        if not (self._selection.is_whole and self._organization.allows_global_tasks):
            return False
        narrower = [self._in_force, *map(attribute, self._of_workspaces.values())]
        return self._level == "mandatory" or all(follow(each, (LEVEL,)) != "mandatory" for each in narrower)

    def _may_use_projects(self) -> bool:
        if self._configuration:
            return True
        if not self._selection.projects or any(self._of_workspaces.values()):
            return False
        query = {"filter[target-type]": "projects", "filter[target-id]": self._selection.projects[0].id}
        return items_at(self._api, self._configurations, "a project's run tasks", query) is not None

    def _changes(self, present: Any, stages_name: str) -> Json:
        """Return the attributes to send. A level is sent only to set or to raise it, so that none is ever lowered."""
        changes: Json = {}
        if follow(present, (LEVEL,)) not in ("mandatory", self._level):
            changes[LEVEL] = self._level
        if stages := with_all(follow(present, (stages_name,)), STAGES):
            changes[stages_name] = stages
        return changes

    def _sentence(self, present: Any, to: str, *, is_new: bool) -> str:
        level = "mandatory" if follow(present, (LEVEL,)) == "mandatory" else self._level
        return f"{'Attach the task to' if is_new else 'Change the task of'} {to}: {level}, at {', '.join(STAGES)}"

    def _globally(self) -> Iterator[SetupStep]:
        is_new, changes = not self._is_global, self._changes(self._in_force, _STAGES_FIELD)
        if LEVEL in changes and not self._selection.is_whole:
            raise BadInput("The task is global, so it has one level for all. Leave out --project and --workspace.")

        def take() -> None:
            if self._is_global and not self._configuration:
                self._make_global_on_the_task(changes)
                return
            try:
                self._save_configuration(changes | {"global": True})
            except TfeRefused as refusal:
                if refusal.answer != 404 or self._configuration:
                    raise
                self._make_global_on_the_task(changes)

        if is_new or changes:
            sentence = self._sentence(self._in_force, "the whole organization", is_new=is_new)
            yield SetupStep(sentence, None, take, _ORGANIZATION_ADVICE, self._each_workspace if is_new else None)

    def _make_global_on_the_task(self, changes: Json) -> None:
        """Make the task global in a TFE without task configurations. One that has them may answer with defaults."""
        settings = {"stages" if name == _STAGES_FIELD else name: value for name, value in changes.items()}
        reply = self._task.change({"global-configuration": settings | {"enabled": True}})
        if attribute(reply.get("data"), "global-configuration", "enabled") is not True:
            raise TfeRefused("TFE did not make the run task global.", 200)

    @cached_property
    def _in_force(self) -> Json:
        """How the task applies to the organization or its projects. A level that applies nowhere is not revived."""
        if self._configuration:
            present: Json = attribute(self._configuration) or {}
            return present if present.get("global") is True or self._projects_before else {}
        on_task = attribute(self._task.existing, "global-configuration") or {}
        if on_task.get("enabled") is not True:
            return {}
        return {"global": True, LEVEL: on_task.get(LEVEL), _STAGES_FIELD: on_task.get("stages")}

    @property
    def _is_global(self) -> bool:
        return self._in_force.get("global") is True

    def _save_configuration(self, attributes: Json, **relationships: Any) -> None:
        what = "the run task's scope"
        if existing := self._find_configuration():
            body = document("task-configs", attributes, **relationships)
            body["data"]["id"] = existing["id"]
            self._api.send("PATCH", route("task-configs", existing["id"]), what, body)
            return
        task, owner = {"type": "tasks", "id": self._task.id}, {"type": "organizations", "id": self._organization.name}
        body = document("task-configs", attributes, task=task, owner=owner, **relationships)
        create(self._api, self._configurations, what, body, self._find_configuration)

    @cached_property
    def _configuration(self) -> Json | None:
        return self._find_configuration() if self._task.existing else None

    def _find_configuration(self) -> Json | None:
        query = {"q[task-id]": self._task.id, "q[owner-type]": "organizations", "q[owner-id]": self._organization.name}
        return item_at(self._api, f"{self._configurations}/for-owner", "the run task's scope", query)

    @cached_property
    def _projects_before(self) -> list[str]:
        return [each["id"] for each in linked(self._configuration, "projects") or ()]

    @cached_property
    def _project_ids(self) -> list[str]:
        """The projects to attach to. One in which the task is attached by workspace goes on that way."""
        taken = {workspace.project_id for workspace, attachment in self._of_workspaces.items() if attachment}
        added = [project.id for project in self._selection.projects if project.id not in taken]
        return list(dict.fromkeys([*self._projects_before, *added]))

    def _by_project(self) -> Iterator[SetupStep]:
        present = self._in_force
        changes, is_wider = self._changes(present, _STAGES_FIELD), self._project_ids != self._projects_before
        if not ((changes or is_wider) and self._selection.touches(self._project_ids)):
            return
        if LEVEL in changes and not self._selection.holds(self._projects_before):
            raise BadInput("The task's projects have one level for all. Name them all with --project, or name none.")
        projects = [{"type": "projects", "id": id} for id in self._project_ids]
        take = partial(self._save_configuration, changes | {"global": False}, projects=projects)
        names = [each.name for each in self._organization.projects if each.id in self._project_ids]
        sentence = self._sentence(present, f"the projects {', '.join(names)}", is_new=is_wider)
        yield SetupStep(sentence, None, take, _ORGANIZATION_ADVICE, None if present else self._in_each_project)

    def _each_workspace(self) -> list[SetupStep]:
        return list(self._by_workspace(self._selection.workspaces))

    def _in_each_project(self) -> list[SetupStep]:
        return [step for step in self._each_workspace() if step.member and step.member.project_id in self._project_ids]

    @cached_property
    def _of_workspaces(self) -> dict[Member, Json | None]:
        return {each: self._find_attachment(each) for each in self._selection.workspaces if self._task.existing}

    def _find_attachment(self, workspace: Member) -> Json | None:
        listed = items_at(self._api, workspace.path("tasks"), "a workspace's run tasks") or ()
        return next((item for item in listed if related(item, "task") == self._task.id), None)

    def _by_workspace(self, workspaces: Sequence[Member]) -> Iterator[SetupStep]:
        for workspace in workspaces:
            existing = self._of_workspaces.get(workspace)
            if changes := self._changes(attribute(existing), "stages"):
                sentence = self._sentence(attribute(existing), "workspaces", is_new=existing is None)
                attach = partial(self._attach, workspace, existing, changes)
                yield SetupStep(sentence, workspace, attach, _WORKSPACE_ADVICE)

    def _attach(self, workspace: Member, existing: Json | None, changes: Json) -> None:
        what = "the workspace's run task"
        if existing:
            body = document("workspace-tasks", changes)
            self._api.send("PATCH", workspace.path("tasks", existing["id"]), what, body)
        else:
            body = document("workspace-tasks", changes, task={"type": "tasks", "id": self._task.id})
            create(self._api, workspace.path("tasks"), what, body, partial(self._find_attachment, workspace))

    def to_advisory(self) -> Iterator[SetupStep]:
        if self._in_force.get(LEVEL) == "mandatory":
            yield from self._widest_to_advisory()
        body = document("workspace-tasks", {LEVEL: "advisory"})
        for workspace, attachment in self._of_workspaces.items():
            if attachment and attribute(attachment, LEVEL) == "mandatory":
                path = workspace.path("tasks", attachment["id"])
                lower = partial(self._api.send, "PATCH", path, "the workspace's run task", body)
                yield SetupStep("Make the task advisory in workspaces", workspace, lower, _ADVICE)

    def _widest_to_advisory(self) -> Iterator[SetupStep]:
        if not (self._selection.is_whole or self._is_global or self._selection.touches(self._projects_before)):
            return
        if not (self._selection.is_whole if self._is_global else self._selection.holds(self._projects_before)):
            raise BadInput("The task has one level for all that it covers. Leave out --project and --workspace.")
        sentence = f"Make the task advisory in {'the whole organization' if self._is_global else 'its projects'}"
        if self._configuration:
            yield SetupStep(sentence, None, partial(self._save_configuration, {LEVEL: "advisory"}), _ADVICE)
            return
        # This changes the task itself, which TFE may refuse while its URL does not answer.
        lowered = {"global-configuration": attribute(self._task.existing, "global-configuration") | {LEVEL: "advisory"}}
        disable = SetupStep(
            "Disable the task too, until you run setup again without --advisory",
            None,
            partial(self._task.change, lowered | {"enabled": False}),
            f"{_ADVICE} If TFE refuses since the service is down, use --remove.",
        )
        yield SetupStep(sentence, None, partial(self._task.change, lowered), _ADVICE, lambda: [disable])

    def removal(self) -> Iterator[SetupStep]:
        """Yield the steps that detach and delete the task. TFE deletes none that is still attached."""
        if self._configuration and self._in_force:
            detach = partial(self._save_configuration, {"global": False}, projects=[])
            yield SetupStep("Detach the task from the organization and its projects", None, detach, _ADVICE)
        for workspace, attachment in self._of_workspaces.items():
            if attachment:
                take = partial(delete, self._api, workspace.path("tasks", attachment["id"]), "the workspace's run task")
                yield SetupStep("Detach the task from workspaces", workspace, take, _ADVICE)
        if self._task.existing:
            sentence = f"Delete the run task {attribute(self._task.existing, 'name')}"
            take = partial(delete, self._api, route("tasks", self._task.id), "the run task")
            yield SetupStep(sentence, None, take, _ADVICE)

    def hidden_count(self) -> int:
        """Return how many workspaces have the task, though the token does not see it there."""
        listed = linked(self._task.existing, "workspace-tasks") or ()
        return len({each["id"] for each in listed} - {each["id"] for each in self._of_workspaces.values() if each})
