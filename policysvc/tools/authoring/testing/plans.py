"""Runs plan fixtures."""

import time
from pathlib import Path

from policysvc.model.errors import BadInput, ConfigError, PolicyError
from policysvc.model.limits import Limits
from policysvc.model.report import BUILTIN, Level, Rule
from policysvc.model.run import Run, with_written_facts
from policysvc.policy.configuration.rulebook import Rulebook, without_replaced
from policysvc.policy.opa.client import Opa
from policysvc.policy.sets.files import distinct, walk
from policysvc.policy.subject import Subject
from policysvc.terraform.plan.model import Json
from policysvc.terraform.plan.read import read_plan
from policysvc.terraform.source.tree import Source
from policysvc.tools.authoring.files import write_files
from policysvc.tools.authoring.fixtures import expected as expectations
from policysvc.tools.authoring.fixtures.expected import EXPECTED, FIXTURES, PLAN, SOURCE
from policysvc.tools.authoring.fixtures.judging import Judged, judge
from policysvc.tools.authoring.testing.diff import LEGEND
from policysvc.tools.authoring.testing.results import Case, Status


def find_fixtures(folder: Path) -> list[Path]:
    """Half a fixture counts too, so that it fails instead of being passed over."""
    parents = {file.parent.as_posix() for file in map(Path, walk(folder)) if file.name in (PLAN, EXPECTED)}
    found = (folder / parent for parent in distinct(folder, parents))
    return sorted(each for each in found if FIXTURES in (each.parent.name, each.resolve().parent.name))


def run_fixture(folder: Path, opa: Opa, rulebook: Rulebook, *, update: bool) -> Case:
    started, file = time.monotonic(), folder / EXPECTED
    status = Status.FAILED
    try:
        is_new = update and not file.exists()
        expected = {"findings": []} if is_new else expectations.read_expected(file)
        judged = _judge(folder, expected, opa, rulebook)
        details = [LEGEND, *lines] if (lines := expectations.differences(expected, judged)) else []
        if is_new or (update and details):
            write_files({file: expectations.as_json(expected | expectations.results_of(judged))}, overwrite=True)
            details = [f"updated {file}", *lines]
        if update or not details:
            status = Status.PASSED
    except (BadInput, ConfigError, PolicyError) as error:
        details = str(error).splitlines()
    return Case(FIXTURES, folder.resolve().name, str(file), status, time.monotonic() - started, tuple(details))


def _judge(folder: Path, expected: Json, opa: Opa, rulebook: Rulebook) -> Judged:
    limits = Limits.from_environment()
    try:
        with (folder / PLAN).open("rb") as stream:
            plan = read_plan(stream, limits)
    except OSError as error:
        raise BadInput(f"{folder / PLAN} cannot be read: {error.strerror}.") from None
    source = Source.from_directory(folder / SOURCE, limits) if (folder / SOURCE).is_dir() else None
    run = with_written_facts(Run(expected.get("organization"), expected.get("workspace")), expected)
    subject = Subject(plan, source, run, rulebook.facts, expected.get("parameters", {}), expected.get("accounts", {}))
    rules = expected.get("rules") or [rule.name for rule in without_replaced(rulebook.sets) if _runs_unasked(rule)]
    return judge(opa, rulebook.sets, rules, subject)


def _runs_unasked(rule: Rule) -> bool:
    return rule.origin != BUILTIN or rule.level is not Level.OFF
