"""A run that is queued again does what the failed one would have done, and no more."""

import uuid

import pytest

from policysvc.service.tfe.api import TfeApi
from policysvc.service.tfe.client import TfeClient, TfeError
from policysvc.service.tfe.requeue import queue_again
from tests.support.tfe_api import TFE_TOKEN
from tests.support.tfe_facts_api import describe_run, offer_requeue

EARLIER, NOON, LATER = (f"2026-03-04T{time}Z" for time in ("11:59:59.999", "12:00:00", "12:00:00.001"))


def queued(tfe, current="run-failed", **attributes):
    """The attributes of the new run."""
    describe_run(tfe.api, "run-failed", created_at=NOON, **attributes)
    requests = offer_requeue(tfe.api, tfe.api.add_workspace("acme", uuid.uuid4().hex), "run-failed", current)
    queue_again(TfeApi(TfeClient(tfe.origins), tfe.api.origin, TFE_TOKEN), "run-failed", "again")
    [request] = requests
    return request["attributes"]


@pytest.mark.parametrize(("given", "sent"), [(False, False), (True, True), (None, False)])
def test_a_destroy_is_applied_unasked_only_if_the_failed_one_would_have_been(tfe, given, sent):
    attributes = queued(tfe, is_destroy=True, auto_apply=given)
    assert (attributes["is-destroy"], attributes["auto-apply"]) == (True, sent)


@pytest.mark.parametrize(
    ("name", "value"),
    [("invoke-action-addrs", ["action.a.b"]), ("allow-empty-apply", True), ("allow-config-generation", True)],
)
def test_an_option_is_kept(tfe, name, value):
    assert queued(tfe, **{name: value})[name] == value
    assert name not in queued(tfe, invoke_action_addrs=[])


@pytest.mark.parametrize("current", [None, "run-earlier"])
def test_a_saved_plan_is_queued_though_it_is_not_the_current_run(tfe, current):
    describe_run(tfe.api, "run-earlier", created_at=EARLIER)
    assert queued(tfe, current, save_plan=True)["save-plan"] is True


@pytest.mark.parametrize(("created_at", "cause"), [(LATER, "has a newer run, which"), (None, "did not say whether")])
def test_a_saved_plan_is_not_queued_over_a_newer_run(tfe, created_at, cause):
    describe_run(tfe.api, "run-other", created_at=created_at)
    with pytest.raises(TfeError, match=cause):
        queued(tfe, "run-other", save_plan=True)
    assert tfe.api.queued_runs == []
