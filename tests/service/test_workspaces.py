"""Reading workspaces, their variables and their runs from TFE's API."""

import threading
from dataclasses import replace

import pytest

from policysvc.model.run import HIDDEN, Run
from policysvc.service.tfe.api import RateLimiter, TfeApi
from policysvc.service.tfe.client import TfeClient, TfeError
from policysvc.service.tfe.run_facts import with_tfe_facts
from policysvc.service.tfe.variables import environment_of, read_variables
from policysvc.service.tfe.workspaces import list_workspaces
from tests.support.tfe import Tfe
from tests.support.tfe_api import TFE_TOKEN, StateVersion, Workspace
from tests.support.tfe_facts_api import VariableSet, set_attributes, variable

GIVEN = Run("acme", "app", project="Mine", tags={"mine": ""}, environment={"AWS_REGION": "us-west-1"})


@pytest.fixture(scope="module")
def server():
    with Tfe() as stand_in:
        yield stand_in


@pytest.fixture
def tfe(server):
    server.api = type(server.api)(*server.origins)
    return server.api


@pytest.fixture
def api(server):
    return TfeApi(TfeClient(server.origins), server.origins[0], TFE_TOKEN, RateLimiter(1000))


def workspace_environment(api, workspace_id):
    return environment_of(read_variables(api, workspace_id))


def test_a_listing_comes_page_by_page(tfe, api):
    tfe.max_page_size = 2
    state = StateVersion(b"{}")
    for name in "abc":
        tfe.add_workspace("acme", name, project="P", tag_names=("old",), tags={"env": name}, state=state)
    tfe.add_workspace("acme", "d")
    pages = list(list_workspaces(api, "acme"))
    assert [(total, [each.name for each in page]) for total, page in pages] == [(4, ["a", "b"]), (4, ["c", "d"])]
    third, fourth = pages[1][1]
    assert (third.project, third.state_version_id, third.has_state) == ("P", state.id, True)
    assert third.tags == {"old": "", "env": "c"}
    assert (fourth.tags, fourth.state_version_id, fourth.has_state) == ({}, None, False)
    assert len(tfe.requests) == 2


def test_what_a_listing_leaves_out_is_asked_for_or_unknown(tfe, api, monkeypatch):
    def sparse(workspace, whole=Workspace.document):
        links = {"effective-tag-bindings": {}, "project": {"data": {"id": "prj-hidden"}}}
        return whole(workspace) | {"relationships": links}

    monkeypatch.setattr(Workspace, "document", sparse)
    tfe.add_workspace("acme", "a", tags={"env": "prod"})
    tfe.faults[f"{tfe.add_workspace('acme', 'b', tags={'pci': ''}).id}/effective-tag-bindings"] = [404]
    [(_, found)] = list_workspaces(api, "acme")
    assert [(each.project, each.tags, each.has_state) for each in found] == [
        (None, {"env": "prod"}, None),
        (None, None, None),
    ]


def test_variables_follow_tfes_precedence(tfe, api):
    kinds = [
        ("global", "organizations"),
        ("project", "organizations"),
        ("workspace", "organizations"),
        ("project", "projects"),
        ("workspace", "projects"),
    ]
    order = [(*kind, True) for kind in kinds] + [None] + [(*kind, False) for kind in reversed(kinds)]
    values = [[variable("GOOGLE_PROJECT", f"place-{place}")] for place in range(len(order))]
    workspace = tfe.add_workspace("acme", "app")
    for first in range(len(order)):
        workspace.variables = values[5] if first <= 5 else []
        sets = [
            VariableSet("same", value, *kind) for kind, value in list(zip(order, values, strict=True))[first:] if kind
        ]
        workspace.variable_sets = sets[::-1]
        assert workspace_environment(api, workspace.id) == {"GOOGLE_PROJECT": f"place-{first}"}


def test_of_two_equal_sets_the_first_name_wins_if_they_can_be_read(tfe, api):
    workspace = tfe.add_workspace("acme", "app")
    workspace.variable_sets = [VariableSet(name, [variable("GOOGLE_PROJECT", name)], "project") for name in "aZ"]
    assert workspace_environment(api, workspace.id) == {"GOOGLE_PROJECT": "Z"}
    tfe.faults["/varsets"] = [404]
    assert workspace_environment(api, workspace.id) == {"GOOGLE_PROJECT": HIDDEN}


def test_only_telling_variables_are_kept(tfe, api):
    workspace = tfe.add_workspace("acme", "app")
    workspace.variable_sets = [VariableSet("all", [variable("AWS_REGION", "us-east-1")])]
    workspace.variables = [
        variable("AWS_REGION", "eu-west-1", sensitive=True),
        variable("GOOGLE_REGION", "us-east1", category="terraform"),
        variable("AWS_ACCESS_KEY_ID", "AKIA1"),
        variable("AWS_SECRET_ACCESS_KEY", "hunter2"),
    ]
    assert workspace_environment(api, workspace.id) == {"AWS_REGION": HIDDEN, "AWS_ACCESS_KEY_ID": HIDDEN}
    with pytest.raises(TfeError, match="404"):
        workspace_environment(api, "ws-absent")


def test_tfes_facts_win_over_the_callers(tfe, api):
    assert with_tfe_facts(GIVEN, api) == GIVEN
    workspace = tfe.add_workspace("acme", "App", project="P", variables=[variable("AWS_REGION", "eu-west-1")])
    run = with_tfe_facts(replace(GIVEN, id="pipeline-7"), api)
    assert (run.project, run.tags, run.environment, run.unread) == ("P", {}, {"AWS_REGION": "eu-west-1"}, {})
    set_attributes(workspace, execution_mode="local")
    assert with_tfe_facts(GIVEN, api).environment == GIVEN.environment


@pytest.mark.parametrize(("fault", "advice"), [(401, "Replace POLICYSVC_TFE_TOKEN"), (503, "once TFE's API answers")])
def test_the_callers_facts_do_not_stand_in_for_those_that_tfe_failed_to_give(tfe, api, fault, advice):
    tfe.faults["/app"] = [fault] * 20
    run = with_tfe_facts(GIVEN, api, timeout=1)
    assert (run.project, run.tags) == (None, None)
    assert advice in run.unread["tags"]


def test_a_silent_tfe_is_not_waited_for(tfe, api):
    released = threading.Event()
    tfe.faults["/app"] = [lambda: released.wait(60) and 404]
    run = with_tfe_facts(GIVEN, api, timeout=0.2)
    released.set()
    assert "did not answer in time" in run.unread["tags"]
