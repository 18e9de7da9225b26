"""A run task whose source does not come. tests/policy/test_missing_source.py has when that matters."""

import json
import uuid

import pytest

from policysvc.service.tfe.callback import NOT_JUDGED
from tests.service.access.team import Team, message, status
from tests.service.ledger.plans import plan, queue, storage
from tests.support.service import Service
from tests.support.tfe import case_files, outcomes
from tests.support.tfe_api import TFE_TOKEN

PLAN, SOURCE = case_files("alias_mismatch_lookup_fallback")  # only its source shows its fault


def run(tfe, service, source=SOURCE, answers=(), **fields):
    fields = {"organization_name": uuid.uuid4().hex} | fields
    return tfe.run(service, PLAN, source, faults={"api/source": list(answers)}, **fields)


def is_found(result):
    return status(result) == "failed" and "alias_region_mismatch" in json.dumps(outcomes(result))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"answers": [404] * 50}, "answered HTTP 404. Set POLICYSVC_TFE_TOKEN"),
        ({"source": None}, "no link to the configuration. If your TFE never gives"),
        ({"source": b"not an archive"}, "The source could not be read"),
        ({"source": bytes(3 * 2**20)}, "POLICYSVC_MAX_SOURCE_MIB"),
    ],
    ids=["refused", "no link", "damaged", "oversized"],
)
def test_a_run_that_needs_it_is_not_judged(tfe, service, options, cause):
    result = run(tfe, service, **options)
    assert (status(result), NOT_JUDGED in message(result), cause in message(result)) == ("failed", True, True)


@pytest.mark.parametrize("answers", [[], [404], [503, "reset"]], ids=str)
def test_the_download_is_tried_again(tfe, service, answers):
    assert is_found(run(tfe, service, answers=answers))


def test_the_services_token_is_tried_if_the_runs_is_refused(tfe, tmp_path):
    with Service(tmp_path, tfe, tfe_token=TFE_TOKEN, tfe_url=tfe.origins[0]) as service:
        refused, usual = run(tfe, service, answers=[401]), run(tfe, service)

    def tokens(result, step):
        return [call.authorization for call in result.calls if call.step == step]

    assert (is_found(refused), is_found(usual)) == (True, True)
    assert tokens(refused, "api/source") == [f"Bearer {refused.payload['access_token']}", f"Bearer {TFE_TOKEN}"]
    assert tokens(refused, "storage/source") == [None]
    assert tokens(usual, "api/source") == [f"Bearer {usual.payload['access_token']}"]


def test_an_operator_can_say_that_tfe_withholds_it(tfe, tmp_path):
    with Service(tmp_path, tfe, tfe_withholds_source="true") as service:
        for result in (run(tfe, service, answers=[404] * 50), run(tfe, service, source=None)):
            assert (status(result), "Judged without the source" in message(result)) == ("passed", True)
        assert is_found(run(tfe, service))
        assert NOT_JUDGED in message(run(tfe, service, source=b"not an archive"))


def test_a_run_that_was_not_judged_reserves_nothing_and_spends_no_approval(tfe, service):
    team = Team(tfe, service)
    document = plan(storage("acmelogs", label="a"), storage("acmelogs", label="b"), queue("jobs"), region=None)
    assert team.approve(team.run(document)).status_code == 201
    assert NOT_JUDGED in message(team.run(document))
    assert team.listed("/v1/ledger/names", "names") == []
    assert [each["state"] for each in team.listed("/v1/approvals", "approvals")] == ["open"]


def test_a_random_name_needs_no_source(tfe, service):
    team = Team(tfe, service)
    team.run(plan(queue("mail")), "neighbour")
    result = team.run(plan(queue("jobs", unknown=["name"])))
    assert (status(result), "1 unchecked" in message(result)) == ("passed", True)
