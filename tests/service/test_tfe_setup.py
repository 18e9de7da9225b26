import pytest
from click.testing import CliRunner

from policysvc.cli.tfe import setup_command
from policysvc.model.errors import CannotJudge
from policysvc.service.settings import Settings
from tests.support.service import HMAC_KEY
from tests.support.tfe import Tfe
from tests.support.tfe_api import TFE_TOKEN, StateVersion
from tests.support.tfe_setup_api import Registrations

STAGES = ["post_plan", "pre_apply", "post_apply"]
NEXT = "policysvc tfe sync --organization acme"
EDITIONS = {
    "global": {"allows_global": True, "lists_project_tasks": True, "has_project_notifications": True},
    "global on the task": {"allows_global": True, "has_project_notifications": True},
    "project": {"lists_project_tasks": True, "has_project_notifications": True},
    "workspace": {},
}


class Estate:
    """Three workspaces in two projects, listed two to a page."""

    def __init__(self, tfe, service):
        self.tfe, self.api, self.service = tfe, tfe.api, service
        self.api.max_page_size = 2
        self.registered = self.api.registrations = Registrations()
        self.workspaces = {
            name: self.api.add_workspace("acme", name, project=project, state=StateVersion(b"{}"))
            for name, project in (("api", "Shop"), ("web", "Shop"), ("dns", "Core"))
        }

    def offers(self, **features):
        vars(self.registered).update(features)

    def setup(self, *arguments, answer=None, **settings):
        given = {
            "tfe_url": self.api.origin,
            "tfe_token": TFE_TOKEN,
            "tfe_origins": ",".join(self.tfe.origins),
            "hmac_key": HMAC_KEY,
            "public_url": self.service.url,
        } | settings
        self.api.requests.clear()
        environment = {f"POLICYSVC_{name.upper()}": value for name, value in given.items()}
        arguments = ["--organization", "acme", *arguments, *["--yes"] * (answer is None)]
        result = CliRunner().invoke(setup_command, arguments, input=answer, env=environment, catch_exceptions=False)
        assert not any(
            secret in result.output for secret in (TFE_TOKEN, given["hmac_key"] or HMAC_KEY, "/v1/past", "/v1/object")
        )
        return result

    @property
    def writes(self):
        return [request for request in self.api.requests if request.method != "GET"]

    def attachment(self, name):
        """The attributes that TFE would apply to a workspace's runs."""
        workspace = self.workspaces[name]
        found = [each["attributes"]["global-configuration"] for each in self.registered.of_type("tasks")]
        found = [each for each in found if each["enabled"]]
        for each in self.registered.of_type("task-configs"):
            projects = each["relationships"].get("projects", {"data": []})["data"]
            if each["attributes"]["global"] or {"type": "projects", "id": workspace.project_id} in projects:
                found.append(each["attributes"])
        found += [each["attributes"] for each in self.registered.items[f"/api/v2/workspaces/{workspace.id}/tasks"]]
        assert len(found) <= 1
        return found[0] if found else {}

    def levels(self):
        return {name: level for name in self.workspaces if (level := self.attachment(name).get("enforcement-level"))}

    def notifications(self, name):
        workspace = self.workspaces[name]
        owners = (f"workspaces/{workspace.id}", f"projects/{workspace.project_id}")
        lists = [self.registered.items[f"/api/v2/{owner}/notification-configurations"] for owner in owners]
        return [each["attributes"] for listed in lists for each in listed]

    def require_complete(self):
        (task,) = self.registered.of_type("tasks")
        assert (task["attributes"]["url"], task["attributes"]["enabled"]) == (f"{self.service.url}/v1/run-task", True)
        for name in self.workspaces:
            attachment, (notification,) = self.attachment(name), self.notifications(name)
            assert set(attachment.get("stages") or attachment["allowed-stages"]) >= set(STAGES)
            assert (notification["url"], notification["enabled"]) == (f"{self.service.url}/v1/notifications", True)
            assert set(notification["triggers"]) >= {"run:applying", "run:completed", "run:errored"}


@pytest.fixture
def estate(service):
    with Tfe() as tfe:
        yield Estate(tfe, service)


@pytest.mark.parametrize(
    ("edition", "writes"), [("global", 4), ("global on the task", 5), ("project", 4), ("workspace", 7)]
)
def test_it_starts_advisory_repeats_harmlessly_and_only_raises(estate, edition, writes):
    estate.offers(**EDITIONS[edition])
    first = estate.setup()
    assert (first.exit_code, len(estate.writes)) == (0, writes)
    assert first.output.count(" allowed\n") == 3
    assert first.output.endswith(f"{NEXT}\n")
    assert estate.levels() == dict.fromkeys(estate.workspaces, "advisory")
    estate.require_complete()

    assert "Nothing to change" in estate.setup().output
    assert estate.writes == []
    estate.setup("--mandatory")
    estate.setup()
    assert (estate.levels(), estate.writes) == (dict.fromkeys(estate.workspaces, "mandatory"), [])


@pytest.mark.parametrize("edition", EDITIONS)
@pytest.mark.parametrize("fault", ["lost", "cut", "reset", 429])
def test_a_lost_reply_makes_nothing_twice(estate, edition, fault):
    served = []

    def on_first_write(ending):
        def decide():
            if estate.api.requests[-1].method == "POST":
                served.append(ending)
                return fault
            estate.api.faults[ending].append(decide)
            return None

        return decide

    estate.offers(**EDITIONS[edition])
    owner = estate.workspaces["api"].id
    for ending in ("acme/tasks", f"{owner}/tasks", "task-configs", "notification-configurations"):
        estate.api.faults[ending].append(on_first_write(ending))
    assert estate.setup().exit_code == 0
    assert len(served) >= 2
    estate.require_complete()


@pytest.mark.parametrize(("arguments", "answer", "status"), [(["--dry-run"], "", 0), ([], "n\n", 1), ([], "", 1)])
def test_nothing_changes_without_consent(estate, arguments, answer, status):
    result = estate.setup(*arguments, answer=answer)
    assert (result.exit_code, estate.writes) == (status, [])
    assert "Attach the task to workspaces: advisory" in result.output
    assert "api, dns, web" in result.output


def test_it_mends_what_was_changed_and_keeps_what_was_added(estate):
    assert estate.setup(answer="y\n").exit_code == 0
    estate.attachment("api").update({"enforcement-level": "mandatory", "stages": ["pre_plan", "post_plan"]})
    estate.notifications("web")[0].update({"enabled": False, "triggers": ["run:created"]})
    estate.registered.of_type("tasks")[0]["attributes"].update({"name": "renamed", "enabled": False})
    estate.workspaces["new"] = estate.api.add_workspace("acme", "new")
    estate.offers(allows_global=True)
    estate.setup()
    estate.require_complete()
    assert estate.levels() == {"api": "mandatory", "web": "advisory", "dns": "advisory", "new": "advisory"}
    assert "pre_plan" in estate.attachment("api")["stages"]
    assert "run:created" in estate.notifications("web")[0]["triggers"]


@pytest.mark.parametrize("edition", ["project", "workspace"])
def test_a_rollout_can_start_small(estate, edition):
    estate.offers(**EDITIONS[edition])
    estate.setup("--project", " shop", "--url", f"{estate.service.url}/v1/run-task/", public_url="")
    assert (set(estate.levels()), estate.notifications("dns")) == ({"api", "web"}, [])
    estate.setup()
    estate.require_complete()


def test_a_rollout_by_project_can_go_global(estate):
    estate.offers(**EDITIONS["global"])
    estate.setup("--project", "Shop")
    assert set(estate.levels()) == {"api", "web"}
    assert estate.setup().exit_code == 0
    estate.workspaces["new"] = estate.api.add_workspace("acme", "new", project="New")
    assert estate.levels() == dict.fromkeys(estate.workspaces, "advisory")


@pytest.mark.parametrize("edition", ["global", "global on the task", "project"])
def test_a_task_that_was_detached_starts_advisory_again(estate, edition):
    estate.offers(**EDITIONS[edition])
    estate.setup("--mandatory")
    estate.registered.of_type("tasks")[0]["attributes"]["global-configuration"]["enabled"] = False
    for each in estate.registered.of_type("task-configs"):
        each["attributes"]["global"], each["relationships"]["projects"] = False, {"data": []}
    assert estate.levels() == {}
    assert estate.setup().exit_code == 0
    assert estate.levels() == dict.fromkeys(estate.workspaces, "advisory")
    estate.require_complete()


@pytest.mark.parametrize("edition", ["global", "global on the task", "project"])
def test_a_level_meant_for_a_few_is_not_given_to_all(estate, edition):
    estate.offers(**EDITIONS[edition])
    estate.setup()
    with pytest.raises(CannotJudge, match="one level for all"):
        estate.setup("--mandatory", "--workspace", "dns")
    assert estate.writes == []


def test_a_workspace_outside_the_tasks_projects_keeps_its_own_level(estate):
    estate.offers(**EDITIONS["project"])
    estate.setup("--project", "Shop")
    estate.setup("--workspace", "dns", "--mandatory")
    estate.setup()
    assert estate.levels() == {"api": "advisory", "web": "advisory", "dns": "mandatory"}


def test_a_refusal_by_project_falls_back_to_workspaces(estate):
    estate.offers(lists_project_tasks=True, takes_project_tasks=False)
    assert estate.setup().exit_code == 0
    estate.require_complete()
    assert "Nothing to change" in estate.setup().output


@pytest.mark.parametrize("edition", EDITIONS)
@pytest.mark.parametrize("is_down", [False, True])
def test_the_task_goes_back_to_advisory(estate, edition, is_down):
    estate.offers(**EDITIONS[edition])
    estate.setup("--mandatory")
    estate.offers(service_is_down=is_down)
    assert (estate.setup("--advisory", "--dry-run").exit_code, estate.writes) == (0, [])
    assert estate.setup("--advisory", hmac_key="", public_url="", tfe_origins="").exit_code == 0
    assert estate.levels() == dict.fromkeys(estate.workspaces, "advisory")
    (task,) = estate.registered.of_type("tasks")
    assert task["attributes"]["enabled"] is not (is_down and edition == "global on the task")
    assert "Nothing to change" in estate.setup("--advisory").output
    estate.offers(service_is_down=False)
    estate.setup("--mandatory")
    estate.require_complete()
    assert estate.levels() == dict.fromkeys(estate.workspaces, "mandatory")


@pytest.mark.parametrize("edition", EDITIONS)
def test_advisory_for_a_few_is_not_given_to_all(estate, edition):
    estate.offers(**EDITIONS[edition])
    estate.setup("--mandatory")
    if edition == "workspace":
        estate.setup("--advisory", "--project", "Core")
    else:
        with pytest.raises(CannotJudge, match="one level for all"):
            estate.setup("--advisory", "--project", "Core")
    lowered = {name for name, level in estate.levels().items() if level == "advisory"}
    assert lowered == ({"dns"} if edition == "workspace" else set())


@pytest.mark.parametrize("edition", EDITIONS)
def test_removal_takes_only_what_is_ours_while_the_service_is_down(estate, edition):
    estate.offers(**EDITIONS[edition])
    estate.setup("--mandatory")
    attributes = {"name": "chat", "destination-type": "generic", "url": "https://chat.example.com"}
    others = {"type": "notification-configurations", "id": "nc-1", "attributes": attributes, "relationships": {}}
    estate.registered.items[f"/api/v2/workspaces/{estate.workspaces['api'].id}/notification-configurations"] += [others]
    estate.offers(service_is_down=True)
    estate.api.faults[estate.registered.of_type("tasks")[0]["id"]] = ["lost"]
    assert (estate.setup("--remove", answer="n\n").exit_code, estate.writes) == (1, [])
    assert estate.setup("--remove", hmac_key="", public_url="").exit_code == 0
    assert (estate.levels(), estate.registered.of_type("tasks")) == ({}, [])
    assert estate.registered.of_type("notification-configurations") == [others]
    assert "Nothing to change" in estate.setup("--remove").output


@pytest.mark.parametrize("switch", ["--advisory", "--remove"])
def test_a_workspace_that_the_token_cannot_see_is_reported(estate, switch):
    estate.setup("--mandatory")
    estate.workspaces["dns"].is_visible = False
    result = estate.setup(switch)
    assert (result.exit_code, "in 1 workspace that the token cannot see" in result.output) == (1, True)
    assert [name for name, level in estate.levels().items() if level == "mandatory"] == ["dns"]


@pytest.mark.parametrize("arguments", ["--advisory --mandatory", "--remove --advisory", "--remove --workspace api"])
def test_options_that_contradict_each_other_call_nobody(estate, arguments):
    assert (estate.setup(*arguments.split()).exit_code, estate.api.requests) == (2, [])


def test_an_agent_pool_is_set_changed_and_kept(estate):
    for arguments, pool in ((["--agent-pool", "A"], "apool-a"), (["--agent-pool", "b"], "apool-b"), ([], "apool-b")):
        assert estate.setup(*arguments).exit_code == 0
        (task,) = estate.registered.of_type("tasks")
        assert task["relationships"]["agent-pool"] == {"data": {"type": "agent-pools", "id": pool}}
    assert (len(estate.levels()), estate.notifications("api"), estate.writes) == (3, [], [])


def test_one_refusal_does_not_stop_the_rest(estate):
    estate.api.faults[f"{estate.workspaces['api'].id}/tasks"].append(404)
    result = estate.setup()
    assert (result.exit_code, set(estate.levels())) == (1, {"web", "dns"})
    assert "Refused. Could not save the workspace's run task" in result.output
    assert estate.setup().exit_code == 0
    estate.require_complete()


def test_a_key_that_the_service_refuses_registers_nothing(estate):
    result = estate.setup(hmac_key="not-the-key")
    assert (result.exit_code, len(estate.writes), estate.registered.of_type("tasks")) == (1, 1, [])
    assert "Url did not answer with 200" in result.output


def test_a_new_key_is_sent_on_request(estate):
    estate.setup(hmac_key="older-key")
    estate.setup("--resend-key")
    assert list(estate.registered.keys.values()) == [HMAC_KEY] * 4


def test_a_missing_origin_is_named_and_never_called(estate):
    api, storage = estate.tfe.origins
    refused = estate.setup("--mandatory", tfe_origins=api)
    assert (refused.exit_code, estate.writes) == (1, [])

    result = estate.setup(tfe_origins=api)
    assert (result.exit_code, result.output.count(f"leads to {storage}")) == (1, 3)
    assert f"  POLICYSVC_TFE_ORIGINS={api},{storage}\n" in result.output
    assert result.output.endswith(f"{NEXT}\n")
    assert {request.origin for request in estate.api.requests} == {api}

    assert estate.setup().exit_code == 0
    assert {request.authorization for request in estate.api.requests if request.origin == storage} == {None}


def test_links_that_cannot_be_followed_are_not_called_allowed(estate):
    estate.api.faults["/download"] = [404] * 3
    assert "source  not checked: the answer was HTTP 404" in estate.setup("--dry-run").output
    estate.offers(has_runs=False)
    for workspace in estate.workspaces.values():
        workspace.state = None
    assert "the origins are not confirmed" in estate.setup("--dry-run").output


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ([], {"tfe_token": ""}, "POLICYSVC_TFE_TOKEN is not set"),
        ([], {"tfe_url": ""}, "POLICYSVC_TFE_URL is not set"),
        ([], {"hmac_key": ""}, "POLICYSVC_HMAC_KEY is not set"),
        ([], {"public_url": ""}, "Give --url"),
        ([], {"tfe_token": "wrong"}, "does not accept the token"),
        (["--url", "ftp://127.0.0.1"], {}, "not a base URL"),
        (["--organization", "acne"], {}, "no organization 'acne'"),
        (["--advisory"], {}, "has no run task that is named policysvc"),
        (["--agent-pool", "c"], {}, "no agent pool named 'c'"),
        (["--workspace", "wbe"], {}, "no workspace named 'wbe'"),
    ],
)
def test_bad_input_names_its_cause(estate, arguments, settings, message):
    with pytest.raises(CannotJudge, match=message):
        estate.setup(*arguments, **settings)
    assert estate.writes == []


def test_europe_is_allowed_by_default_and_keeps_its_token():
    europe = "https://app.eu.terraform.io"
    assert europe in Settings.from_environment({}).tfe_origins
    settings = Settings.from_environment({"POLICYSVC_TFE_URL": "app.eu.terraform.io", "POLICYSVC_TFE_TOKEN": "t"})
    assert (settings.tfe_api().origin, settings.tfe_api("https://app.terraform.io")) == (europe, None)


def test_the_schedule_of_syncs_may_be_never():
    minutes = [Settings.from_environment({"POLICYSVC_SYNC_MINUTES": text}).sync_minutes for text in ("", "0", " 5\n")]
    assert minutes == [360, 0, 5]
    with pytest.raises(CannotJudge, match="0 for never"):
        Settings.from_environment({"POLICYSVC_SYNC_MINUTES": "-1"})
