"""No state that files pass through on their way to a new version lets a denied plan pass."""

from pathlib import Path

import pytest

from policysvc.model.errors import ConfigError, PolicyError
from policysvc.model.run import Run
from policysvc.pipeline import Checker
from policysvc.policy.configuration import reloading
from policysvc.policy.configuration.in_force import InForce, Losses
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.terraform.plan.model import Plan
from tests.support.cases import plan_document
from tests.support.sidecar import RealSidecar

CONFIG = 'cloud_facts = ["facts"]\npolicy_set "platform" {\n  path = "platform"\n}\n'
HALF = 'package main\n\nwarn contains "errored" if input.errored\n'
FILES = {
    "policysvc.hcl": CONFIG,
    "platform/main.rego": HALF + 'deny contains "banned" if input.format_version in data.banned\n',
    "platform/other.rego": 'package other\n\ndeny contains "errored" if input.errored\n',
    "platform/banned.yaml": 'banned:\n- "0.1"\n- "1.2"\n',
    "facts/name_scopes.tsv": "type\tname_attribute\tscope\nacme_widget\tname\tglobal\n",
    "facts/regions.tsv": "cloud\tregion\nacme\tfr-par\n",
}
NO_LOSS = Losses([], [], [])


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class Judge:
    """Follows the files as a judge's process does."""

    def __init__(self, opa, clock):
        self.events, self._clock = [], clock
        self.current = reloading.ReloadingRulebook(
            Path("policysvc.hcl"), Path("record"), opa, self.events.append
        ).current
        self._checker = Checker(opa, self.current)

    def wait(self, seconds):
        for _ in range(seconds):
            self._clock.sleep(1)
            self.current()

    def passes(self):
        return self._checker.check(Plan(plan_document("clean_credentials_from_variables")), None, Run()).report.passed


def put(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).unlink() if text is None else Path(name).write_text(text, encoding="utf-8")


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(reloading, "time", Clock())
    return reloading.time


@pytest.fixture
def judge(opa, clock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        put(name, text)
    reloading.record_cold_start(Path("policysvc.hcl"), Path("record"))
    judge = Judge(opa, clock)
    assert not judge.passes()
    return judge


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("policysvc.hcl", 'cloud_facts = ["facts"]\n'),
        ("platform/main.rego", None),
        ("platform/main.rego", HALF),
        ("platform/banned.yaml", None),
        ("platform/banned.yaml", 'banned:\n- "0.1"\n'),
        ("facts/regions.tsv", None),
    ],
)
def test_a_file_that_is_briefly_missing_or_half_written_changes_nothing(judge, name, text):
    before = judge.current()
    put(name, text)
    judge.wait(9)
    assert judge.current() is before
    put(name, FILES[name])
    judge.wait(3)
    assert (judge.events, judge.current().revision) == ([NO_LOSS], before.revision)


def test_a_linked_folder_that_vanishes_is_refused_until_it_is_back(judge):
    put("shared/main.rego", FILES["platform/main.rego"])
    put("platform/main.rego", None)
    Path("platform/shared").symlink_to("../shared")
    judge.wait(11)
    Path("shared").rename("elsewhere")
    judge.wait(11)
    assert not judge.passes()
    assert "platform/shared is a link that leads nowhere" in str(judge.events[-1])
    Path("elsewhere").rename("shared")
    judge.wait(3)
    assert (judge.passes(), judge.events[-1]) == (False, NO_LOSS)


def test_a_removal_that_lasts_is_taken_and_its_rules_are_named(judge):
    put("platform/main.rego", None)
    judge.wait(11)
    assert judge.passes()
    assert judge.events == [Losses(["main.deny", "main.warn"], [], ["platform/main.rego"])]


@pytest.mark.parametrize(
    ("config", "turned_off"),
    [
        (CONFIG + 'rule "name_collision" {\nenforcement_level = "off"\n}\n', ["name_collision"]),
        (CONFIG + 'rule "main.deny" {\nenforcement_level = "off"\nworkspaces = ["a-*"]\n}\n', ["main.deny in */a-*"]),
        (CONFIG.replace("}", 'workspaces = ["prod"]\n}'), ["main.deny", "main.warn", "other.deny"]),
        (
            CONFIG + 'rule "main.deny" {\nenforcement_level = "off"\nprojects = ["Lab"]\n}\n',
            ["main.deny in */* of project Lab"],
        ),
        (
            CONFIG + 'rule "main.deny" {\nenforcement_level = "off"\ntags = ["env=dev"]\n}\n',
            ["main.deny in */* tagged env=dev"],
        ),
        (
            CONFIG.replace("}", 'exclude_workspaces = ["x"]\n}'),
            ["main.deny in */x", "main.warn in */x", "other.deny in */x"],
        ),
        (CONFIG + 'rule "name_collision" {\nenforcement_level = "hard-mandatory"\n}\n', []),
    ],
)
def test_rules_that_are_turned_off_are_named(judge, config, turned_off):
    put("policysvc.hcl", config)
    judge.wait(3)
    assert judge.events == [Losses([], turned_off, [])]


@pytest.mark.parametrize("text", ["", "\ufeff \r\n\t\n", "# Policies\n/* none */\n"])
def test_an_emptied_configuration_is_refused_and_the_advice_works(judge, text):
    put("policysvc.hcl", text)
    judge.wait(100)
    assert not judge.passes()
    [error] = judge.events
    assert "write the line fail_on_unchecked = false" in str(error)
    put("policysvc.hcl", "fail_on_unchecked = false\n")
    judge.wait(11)
    assert judge.passes()


def test_an_emptied_data_file_is_refused(judge):
    put("platform/banned.yaml", "")
    judge.wait(20)
    assert not judge.passes()
    assert "banned.yaml had content and is now empty" in str(judge.events[0])


@pytest.mark.parametrize("text", ["", "\ufeff\r\n", "# Nothing yet\n"])
def test_a_service_does_not_start_on_an_empty_configuration(judge, opa, clock, text):
    put("policysvc.hcl", text)
    with pytest.raises(ConfigError, match=r"policysvc.hcl is empty.*fail_on_unchecked = false"):
        reloading.record_cold_start(Path("policysvc.hcl"), Path("record"))
    put("policysvc.hcl", text + "fail_on_unchecked = false\n")
    reloading.record_cold_start(Path("policysvc.hcl"), Path("record"))
    assert Judge(opa, clock).passes()


def test_a_broken_change_keeps_the_last_good_rulebook_until_it_is_mended(judge):
    before = judge.current()
    put("platform/new.rego", "package new\n\ndeny contains")
    judge.wait(5)
    assert judge.current() is before
    put("platform/new.rego", None)
    judge.wait(3)
    assert [type(event) for event in judge.events] == [PolicyError, Losses]


def test_a_file_that_goes_away_during_the_load_is_noticed(judge, monkeypatch):
    load = Rulebook.load

    def load_without_the_policy(config):
        Path("platform/main.rego").rename("away")
        rulebook = load(config)
        Path("away").rename("platform/main.rego")
        monkeypatch.setattr(Rulebook, "load", load)
        return rulebook

    monkeypatch.setattr(Rulebook, "load", load_without_the_policy)
    put("policysvc.hcl", CONFIG + "\n")
    judge.wait(3)
    assert (Rulebook.load, judge.events, judge.passes()) == (load, [], False)
    judge.wait(3)
    assert (judge.events, judge.passes()) == ([NO_LOSS], False)


def test_files_that_never_settle_are_reported(judge):
    for count in range(70):
        put(f"platform/{count}.json", "{}")
        judge.wait(1)
    [error] = judge.events
    assert "keep changing" in str(error)


def test_a_log_in_the_policy_folder_does_not_hold_up_a_change(judge):
    put("policysvc.hcl", CONFIG + "\n")
    for count in range(3):
        put("platform/sync.log", "." * count)
        judge.wait(1)
    assert judge.events == [NO_LOSS]


def test_a_change_that_cannot_be_recorded_is_tried_again(judge, monkeypatch):
    write = InForce.write
    monkeypatch.setattr(InForce, "write", lambda self, _: write(self, Path("absent/record")))
    put("policysvc.hcl", CONFIG + "\n")
    judge.wait(3)
    monkeypatch.setattr(InForce, "write", write)
    judge.wait(2)
    assert [type(event) for event in judge.events] == [ConfigError, Losses]


def test_a_judge_that_restarts_while_the_configuration_is_empty_refuses_to_judge(judge, opa, clock):
    put("policysvc.hcl", "")
    restarted = Judge(opa, clock)
    with pytest.raises(ConfigError, match="is empty"):
        restarted.passes()
    put("policysvc.hcl", CONFIG)
    for _ in range(2):
        clock.sleep(1)
        with pytest.raises(ConfigError):
            restarted.passes()
    clock.sleep(1)
    assert not restarted.passes()


def test_a_judge_that_restarts_waits_for_a_policy_that_was_added_since_the_start(judge, opa, clock, monkeypatch):
    added = 'package added\n\ndeny contains "errored" if input.errored\n'
    put("platform/added.rego", added)
    judge.wait(3)
    put("platform/added.rego", None)
    back_at = clock.now + 8

    def sleep(seconds):
        clock.now += seconds
        if clock.now == back_at:
            put("platform/added.rego", added)

    monkeypatch.setattr(clock, "sleep", sleep)
    assert Judge(opa, clock).current().revision == judge.current().revision


def test_a_reload_unloads_the_revision_before_it(judge, clock):
    with RealSidecar() as sidecar:
        beside_sidecar = Judge(sidecar.client(), clock)
        for number in range(3):
            assert not beside_sidecar.passes()
            put("platform/banned.yaml", FILES["platform/banned.yaml"] + f'- "x{number}"\n')
            beside_sidecar.wait(4)
            assert sidecar.namespaces() == {bundle.namespace for bundle in beside_sidecar.current().bundles}
        assert len(beside_sidecar.events) == 3


@pytest.mark.parametrize("text", ["\n", "# banned\n", "other: 1\n", None])
def test_data_that_a_rule_still_reads_cannot_go(judge, text):
    put("platform/banned.yaml", text)
    judge.wait(15)
    assert not judge.passes()
    assert "still reads data.banned" in str(judge.events[-1])
