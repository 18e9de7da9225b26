"""Drift frees a name in whichever slot the ledger has stored it."""

import pytest

from policysvc.service.access.identity import LOCAL
from policysvc.service.ledger.organizations import rename
from tests.service.ledger.plans import plan, storage


def drifted(name, **options):
    return plan() | {"resource_drift": [storage(name, "delete", **options)]}


@pytest.mark.parametrize(("gone", "left"), [("logs", []), ("other", ["logs"])])
def test_drift_frees_a_name_from_before_the_organization_was_renamed(organization, gone, left):
    workspace_id = organization.workspace_id("east")
    organization.run("east", plan(storage("logs"))).play("post_plan", "applied")
    former, organization.name = organization.name, f"{organization.name}-new"
    rename(organization.engine, LOCAL, former, organization.name)
    organization.plan("east", drifted(gone), workspace_id=workspace_id)
    assert [name for name, *_ in organization.ledger()] == left


@pytest.mark.parametrize(("gone", "left"), [("logs", []), ("other", ["logs"])])
def test_drift_frees_a_name_that_has_become_sensitive(organization, gone, left):
    organization.run("east", plan(storage("logs"))).play("post_plan", "applied")
    organization.plan("east", drifted(gone, sensitive=["name"]))
    assert [name for name, *_ in organization.ledger()] == left
