"""Runs and syncs follow TFE's life cycle, while their events reach the ledger late, twice or never, with any date."""

import json
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from policysvc.pipeline import Checker
from policysvc.policy.configuration.rulebook import Rulebook
from tests.service.ledger.plans import plan, state_with, storage
from tests.service.ledger.runs import Organization
from tests.support.sweeps import IS_SWEEP

WORKSPACES = ("east", "west")
NAMES = ("alpha", "beta")
FATES = st.sampled_from(["delivered", "delivered", "held up"])
SOME_NAMES = st.sets(st.sampled_from(NAMES))
ENDINGS = st.sampled_from(["applied"] * 3 + ["errored", "canceled"])


@dataclass(eq=False)
class Planned:
    run: object
    workspace: str
    outcome: set  # the workspace's state, once it is applied
    is_saved: bool
    checker: object  # one that lets a taken name through stands for an approval


class Estate(RuleBasedStateMachine):
    """`state` is the cloud. A run waits for its `post_plan` verdict, and for no other event."""

    def __init__(self, organization, lenient):
        super().__init__()
        self.organization, self.lenient = organization, lenient
        self.state = {workspace: set() for workspace in WORKSPACES}
        self.serials = dict.fromkeys(WORKSPACES, 0)
        self.names = {workspace: workspace for workspace in WORKSPACES}  # in TFE, now
        self.applying = {}
        self.open_runs, self.open_syncs, self.sent = [], [], []
        self.skew = timedelta()
        organization.clock = lambda: (datetime.now(UTC) + self.skew).isoformat()

    def send(self, planned, event, fate):
        """Whether the run may go on. It does if it never hears from us, as with a stage that is not attached."""
        self.sent.append((planned, event))
        is_advisory = planned.run.payload["task_result_enforcement_level"] == "advisory"
        return fate == "held up" or self.deliver(planned, event) or is_advisory

    def deliver(self, planned, event):
        if not event.startswith(("post_", "pre_")):
            return planned.run.notify(event)
        return planned.run.task(event, planned.checker).passed

    def planned(self, workspace, wanted, only=None, is_saved=False, level="mandatory", checker=None):
        held, chosen = self.state[workspace], set(NAMES) if only is None else only
        actions = {(True, True): "no-op", (True, False): "delete", (False, True): "create"}
        changes = [
            storage(name, actions[name in held, name in wanted], label=name)
            for name in sorted((held | wanted) & chosen)
        ]
        untouched = [storage(name, "no-op", label=name) for name in sorted(held - chosen)]
        document = plan(*changes, complete=only is None, untouched=untouched) | {"timestamp": self.organization.clock()}
        run = self.organization.run(
            workspace, document, task_result_enforcement_level=level, workspace_name=self.names[workspace]
        )
        return Planned(run, workspace, (wanted & chosen) | (held - chosen), is_saved, checker)

    def discard_where(self, is_chosen, fate):
        for planned in [each for each in self.open_runs if is_chosen(each)]:
            self.open_runs.remove(planned)
            self.send(planned, "discarded", fate)

    @rule(
        workspace=st.sampled_from(WORKSPACES),
        wanted=SOME_NAMES,
        only=st.none() | SOME_NAMES,
        is_saved=st.booleans(),
        level=st.sampled_from(["mandatory", "advisory"]),
        is_approved=st.booleans(),
        fate=FATES,
    )
    def make_a_plan(self, workspace, wanted, only, is_saved, level, is_approved, fate):
        """A saved plan is made beside the workspace's queue. With nothing in `only`, it is a refresh-only plan."""
        is_saved = is_saved or workspace in self.applying
        if not is_saved:
            self.discard_where(lambda each: each.workspace == workspace and not each.is_saved, fate)
        planned = self.planned(workspace, wanted, only, is_saved, level, self.lenient if is_approved else None)
        if self.send(planned, "post_plan", "delivered"):
            self.open_runs.append(planned)
        else:
            self.send(planned, "errored", fate)

    @rule(workspace=st.sampled_from(WORKSPACES), wanted=SOME_NAMES)
    def make_a_plan_that_is_checked_late(self, workspace, wanted):
        """It is never applied, since it is stale by then or its job has ended."""
        planned = self.planned(workspace, wanted)
        self.sent += [(planned, "post_plan"), (planned, "discarded")]

    def startable(self):
        return [each for each in self.open_runs if each.workspace not in self.applying]

    @precondition(startable)
    @rule(data=st.data(), fates=st.tuples(FATES, FATES))
    def begin_an_apply(self, data, fates):
        """The ledger hears of it in at least one of two ways."""
        planned = self.startable()[data.draw(st.integers(0, len(self.startable()) - 1))]
        self.open_runs.remove(planned)
        if not self.send(planned, "pre_apply", fates[0]):
            self.send(planned, "errored", fates[1])
            return
        self.send(planned, "applying", "delivered" if fates[0] == "held up" else fates[1])
        self.applying[planned.workspace] = planned

    @precondition(lambda self: self.applying)
    @rule(data=st.data(), ending=ENDINGS, fates=st.tuples(FATES, FATES))
    def end_an_apply(self, data, ending, fates):
        workspace = data.draw(st.sampled_from(sorted(self.applying)))
        planned = self.applying.pop(workspace)
        differing = sorted(self.state[workspace] ^ planned.outcome)
        self.state[workspace] ^= set(differing if ending == "applied" else differing[:1])
        self.serials[workspace] += 1
        if ending == "applied":
            self.send(planned, "post_apply", fates[0])
        self.send(planned, ending, fates[1])
        self.discard_where(lambda each: each.workspace == workspace, fates[0])  # the other plans are stale now

    @precondition(lambda self: self.open_runs)
    @rule(data=st.data(), fate=FATES)
    def discard(self, data, fate):
        chosen = self.open_runs[data.draw(st.integers(0, len(self.open_runs) - 1))]
        self.discard_where(lambda each: each is chosen, fate)

    @rule(workspace=st.sampled_from(WORKSPACES))
    def download_state(self, workspace):
        if all(sync[0] != workspace for sync in self.open_syncs):
            state = json.loads(state_with(*self.state[workspace])) | {"serial": self.serials[workspace]}
            time.sleep(0.002)  # SQLite's clock counts in milliseconds
            self.open_syncs.append((workspace, json.dumps(state).encode(), self.organization.clock(), time.time()))
            time.sleep(0.002)

    @precondition(lambda self: self.open_syncs)
    @rule()
    def record_state(self):
        self.organization.sync(*self.open_syncs.pop(0))

    @precondition(lambda self: self.sent)
    @rule(data=st.data())
    def deliver_late_or_again(self, data):
        self.deliver(*self.sent[data.draw(st.integers(0, len(self.sent) - 1))])

    @rule(hours=st.sampled_from([13, 25]), days=st.sampled_from([-1, 0, 1]))
    def wait_and_reset_tfes_clock(self, hours, days):
        self.organization.wait(hours)
        self.skew = timedelta(days=days)

    @rule(is_swapped=st.booleans())
    def rename(self, is_swapped):
        """A swap gives each workspace the name that the other had."""
        self.names = (
            dict(zip(WORKSPACES, reversed(self.names.values()), strict=True))
            if is_swapped
            else {workspace: f"{name}x" for workspace, name in self.names.items()}
        )

    def taken(self, workspace, states):
        entries = (each for each in self.organization.entries() if each["state"] in states)
        return {each["name"] for each in entries if each["workspace_id"] == self.organization.workspace_id(workspace)}

    @invariant()
    def nothing_that_exists_or_is_being_created_has_a_free_name(self):
        for workspace, existing in self.state.items():
            coming = self.applying[workspace].outcome if workspace in self.applying else set()
            assert (existing | coming) - self.taken(workspace, ("held", "reserved", "destroying")) == set()

    def teardown(self):
        """Once every event has come, a sync leaves held just what exists."""
        while self.applying:
            workspace, planned = self.applying.popitem()
            self.send(planned, "canceled", "held up")
        self.discard_where(lambda _: True, "held up")
        while self.open_syncs:
            self.record_state()
        for planned, event in reversed(self.sent):
            self.deliver(planned, event)
            self.nothing_that_exists_or_is_being_created_has_a_free_name()
        for workspace in WORKSPACES:
            self.download_state(workspace)
            self.record_state()
        for planned, event in self.sent[::3]:
            self.deliver(planned, event)
        for workspace in WORKSPACES:
            assert self.taken(workspace, ("held", "reserved", "destroying")) == self.state[workspace]


@pytest.fixture(scope="module")
def lenient(opa, tmp_path_factory):
    file = tmp_path_factory.mktemp("lenient") / "policysvc.hcl"
    file.write_text('rule "name_taken" {\n  enforcement_level = "advisory"\n}\n')
    rulebook = Rulebook.load(file)
    return Checker(opa, lambda: rulebook)


def test_no_live_name_is_ever_free_and_a_sync_settles_the_rest(engine, checker, lenient):
    """Each database gets histories of its own."""
    run_state_machine_as_test(
        seed(engine.dialect.name)(lambda: Estate(Organization(engine, checker), lenient)),
        settings=settings(
            max_examples=50 if IS_SWEEP else 10,
            stateful_step_count=40,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],  # shrinking takes many minutes
        ),
    )
