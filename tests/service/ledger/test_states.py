"""What the ledger learns from state that Terraform wrote, and how that meets the runs."""

import json
import time

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.model.errors import BadInput
from policysvc.service.ledger.states import inventories
from policysvc.terraform.plan.state import read_state
from scripts.cloud_stand_ins import clouds
from scripts.plan_cases import open_workspace
from tests.service.ledger.plans import ACCOUNT, plan, queue, resource, shown_state, state_with, storage, stored_state
from tests.service.ledger.runs import findings
from tests.support.kept_plans import kept
from tests.support.paths import ROOT

APPLIED = ROOT / "tests" / "service" / "ledger" / "applied"
CREATE, KEEP, DESTROY = (plan(storage("logs", action, label="logs")) for action in ("create", "no-op", "delete"))
HELD = [("logs", "east", "held")]


def plan_and_apply(tmp_path_factory):
    """Terraform's plans and state for one configuration, before and after it was applied."""
    folder = tmp_path_factory.mktemp("applied")
    with clouds(tmp_path_factory.mktemp("home")) as stand_ins:
        terraform = open_workspace(APPLIED, folder, stand_ins)
        first = terraform.plan(APPLIED / "src", [])
        terraform.run("apply", "-state=../terraform.tfstate", "../tfplan")
        options = {"full": [], "target": ["-target=aws_sns_topic.alerts"], "refresh-only": ["-refresh-only"]}
        plans = {
            kind: terraform.plan(APPLIED / "src", ["-refresh=false"] if kind == "full" else given)
            for kind, given in options.items()
        }
        shown = terraform.run("show", "-json", "../terraform.tfstate")
    states = {"stored": (folder / "terraform.tfstate").read_text(), "shown": shown}
    return json.dumps({"plans": plans | {"first": first}, "states": states}).encode()


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    texts = json.loads(kept("ledger_applied", APPLIED, lambda: plan_and_apply(tmp_path_factory)))
    plans = {kind: json.loads(text) for kind, text in texts["plans"].items()}
    return plans | {form: text.encode() for form, text in texts["states"].items()}


def placed(organization, workspace):
    fields = ("address", "name", "account", "region", "state")
    return sorted(
        tuple(str(each[field]) for field in fields) for each in organization.entries() if each["workspace"] == workspace
    )


@pytest.mark.parametrize("form", ["stored", "shown"])
def test_state_gives_the_names_that_a_full_plan_gives(organization, made, form):
    organization.plan("planned", made["full"])
    organization.sync("synced", made[form])
    assert placed(organization, "synced") == placed(organization, "planned")
    assert {(name, region) for _, name, _, region, _ in placed(organization, "synced")} >= {
        ("alerts", "us-east-1"),
        ("jobs.a", "eu-west-1"),
        ("(sensitive)", "us-east-1"),
    }


@pytest.mark.parametrize("form", ["stored", "shown"])
def test_dormant_names_block_but_a_value_written_on_purpose_does_not(organization, made, form):
    organization.sync("dormant", made[form])
    report = organization.plan("new", made["first"])
    taken = {address for rule, _, address, *_ in findings(report) if rule == "name_taken"}
    assert taken >= {"aws_sns_topic.alerts", "aws_sns_topic.private", 'module.west.aws_cloudwatch_log_group.each["a"]'}
    assert "aws_ssm_parameter.shared" not in taken
    other_value = json.loads(json.dumps(made["first"]).replace("the same everywhere", "another"))
    assert ("name_taken", "soft-mandatory", "aws_ssm_parameter.shared") in findings(
        organization.plan("new", other_value)
    )


@pytest.mark.parametrize("kind", ["target", "refresh-only"])
def test_partial_plan_gives_the_names_that_a_full_plan_gives(organization, made, kind):
    organization.plan("full", made["full"])
    organization.plan("partial", made[kind])
    assert placed(organization, "partial") == placed(organization, "full")


def test_state_frees_what_it_lacks_and_keeps_reservations(organization):
    organization.plan("east", plan(storage("old", "no-op", label="old"), storage("soon", label="soon")))
    learned = organization.sync("east", state_with("logs"))
    assert (learned.resources, learned.names, learned.freed) == (1, 1, 1)
    assert organization.ledger() == [*HELD, ("soon", "east", "reserved")]
    assert organization.origins() == {"logs": "from state", "soon": "run-1"}


def test_state_confirms_a_create_whose_end_was_never_heard(organization):
    organization.run("east", CREATE).play("post_plan", "applying")
    organization.sync("east", state_with("logs"))
    assert (organization.ledger(), organization.origins()) == (HELD, {"logs": "run-1"})


@pytest.mark.parametrize("run_is_queued_first", [False, True])
@pytest.mark.parametrize(("state", "change", "left"), [(state_with(), CREATE, HELD), (state_with("logs"), DESTROY, [])])
def test_state_never_undoes_a_run_that_applied_while_it_was_downloaded(
    organization, run_is_queued_first, state, change, left
):
    queued = organization.run("east", change) if run_is_queued_first else None
    written_at, asked_at = organization.clock(), time.time() - 1
    (queued or organization.run("east", change)).play("post_plan", "applied")
    organization.sync("east", state, written_at, asked_at)
    assert organization.ledger() == left


def test_plan_from_before_the_state_frees_nothing(organization):
    old = organization.run("east", plan())
    organization.sync("east", state_with("logs"))
    old.task("post_plan")
    assert organization.ledger() == HELD


def test_account_that_only_a_plan_showed_is_kept(organization):
    organization.plan("east", plan(queue("jobs", "no-op")))
    organization.sync("east", stored_state(queue("jobs", "no-op")))
    assert [(each["account"], each["region"]) for each in organization.entries()] == [(ACCOUNT, "us-east-1")]


def test_account_mapping_counts_only_where_state_shows_no_account():
    def accounts(*resources):
        [inventory] = inventories(read_state(stored_state(*resources)).plans, load_facts(), {"aws": ACCOUNT})
        return [inventory.names.claims(each)[0].scope.portable().account.text for each in inventory.resources]

    owned = [queue(str(n), "no-op", label=f"q{n}", arn=f"arn:aws:sqs:us-east-1:{str(n) * 12}:{n}") for n in (2, 3)]
    assert accounts(queue("jobs", "no-op")) == [ACCOUNT]
    assert accounts(*owned) == ["2" * 12, "3" * 12]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_state_saved_on_windows_is_read(encoding):
    text = json.dumps(shown_state(storage("logs", "no-op")), indent=1).replace("\n", "\r\n")
    assert [each.document for each in read_state(text.encode(encoding)).plans] == [
        each.document for each in read_state(text.encode()).plans
    ]


REFUSED = {
    "is empty": b"",
    "cut short": state_with("logs")[:-9],
    "is a plan": json.dumps(KEEP).encode(),
    "not Terraform state": b'{"format_version": "1.0", "provider_schemas": {}}',
    "where the state is kept": b'{"version": 3, "lineage": "a", "backend": {"type": "s3"}}',
    "0.12 and later": b'{"version": 3, "lineage": "a", "modules": []}',
    "encrypted": b'{"serial": 1, "lineage": "a", "encrypted_data": "AA=="}',
    "was edited": state_with("logs").replace(b'"managed"', b'"Managed"'),
    "at line 2": b"{\n,}",
    "damaged": b'{"version": 4, "lineage": "a", "resources": [{"mode": "managed"}]}',
}


@pytest.mark.parametrize(("cause", "data"), REFUSED.items(), ids=REFUSED)
def test_what_is_not_whole_state_is_refused(cause, data):
    with pytest.raises(BadInput, match=cause):
        read_state(data)


def bucket_and_policy(action="no-op", **options):
    """Terraform marks the bucket's name, and not the id that its policy holds."""
    name = "merger-with-osprey"
    return (
        resource("aws_s3_bucket", None, action, bucket=name, **options),
        resource("aws_s3_bucket_policy", None, action, bucket=name, id=name),
    )


def state_with_two_aliases(**options):
    state = json.loads(stored_state(*bucket_and_policy(**options)))
    state["resources"][1]["provider"] += ".replica"
    return json.dumps(state).encode()


def test_a_sensitive_name_is_hashed_under_every_alias(organization):
    organization.sync("east", state_with_two_aliases(sensitive=["bucket"]))
    assert [entry["name"] for entry in organization.entries()] == ["(sensitive)"] * 2
    assert "osprey" not in repr(organization.entries()).lower()
    report = organization.plan("west", plan(bucket_and_policy("create")[0]))
    assert [rule for rule, *_ in findings(report)] == ["name_taken"]


def test_a_name_that_was_stored_in_clear_is_hashed_by_the_next_import_and_not_freed(organization):
    organization.sync("east", state_with_two_aliases())
    assert "osprey" in repr(organization.entries()).lower()
    learned = organization.sync("east", state_with_two_aliases(sensitive=["bucket"]))
    assert (learned.freed_names, [entry["name"] for entry in organization.entries()]) == ((), ["(sensitive)"] * 2)


def test_a_sensitive_name_is_hashed_when_a_targeted_plan_leaves_its_resource_out(organization):
    bucket, policy = bucket_and_policy(sensitive=["bucket"])
    organization.plan("east", plan(policy, complete=False, untouched=[bucket, policy]))
    assert [entry["name"] for entry in organization.entries()] == ["(sensitive)"] * 2
