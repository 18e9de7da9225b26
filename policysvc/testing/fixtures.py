"""Plan fixtures: finds them, judges them, and compares the result with their `expected.json`.

Levels, scopes and waivers take no part, so a fixture outlives changes to policysvc.hcl.
"""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jsonschema

from policysvc.model.errors import BadInput, ConfigError, PolicyError
from policysvc.model.limits import Limits
from policysvc.model.report import BUILTIN, Finding, Level, Rule, Unchecked
from policysvc.model.run import Run, with_written_facts, written_facts
from policysvc.model.spelling import did_you_mean
from policysvc.policy.configuration.rulebook import Rulebook, without_replaced
from policysvc.policy.opa.client import Opa
from policysvc.policy.sets.files import distinct, walk
from policysvc.policy.sets.policy_set import PolicySet
from policysvc.policy.subject import Judgement, Subject
from policysvc.terraform.plan.model import Json
from policysvc.terraform.plan.read import read_plan
from policysvc.terraform.source.files import INSTALLED_MODULES
from policysvc.terraform.source.tree import Source
from policysvc.testing.files import write_files
from policysvc.testing.results import LEGEND, CaseResult, CaseStatus

FIXTURES, PLAN, EXPECTED, SOURCE = "fixtures", "plan.json", "expected.json", "src"
_SCHEMA = Path(__file__).with_name("expected.schema.json")


@dataclass(frozen=True)
class FixtureResult:
    subject: Subject
    findings: list[Finding]
    unchecked: set[Unchecked]


def judge(opa: Opa, sets: Sequence[PolicySet], rules: Collection[str], subject: Subject) -> FixtureResult:
    known = {rule.name for policies in sets for rule in policies.rules}
    if missing := sorted(set(rules) - known):
        raise ConfigError(f"No rule named {missing[0]!r} is loaded. {did_you_mean(missing[0], known)}")
    running = [rule for rule in without_replaced(sets) if rule.name in rules]
    judgement = Judgement()
    for policies in sets:
        judgement.add(policies.judge(opa, subject, {rule.name for rule in running if rule.origin == policies.name}))
    return FixtureResult(
        subject,
        sorted(judgement.findings, key=lambda finding: (finding.rule, finding.addresses, finding.message)),
        {replace(entry, rules=()) for entry in judgement.unchecked},
    )


def read_expected(path: Path) -> Json:
    try:
        expected = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise BadInput(f"{path} is missing. Write it, or record today's findings with --update.") from None
    except ValueError as error:
        raise BadInput(f"{path} is not valid JSON: {error}.") from None
    validator = jsonschema.Draft202012Validator(json.loads(_SCHEMA.read_bytes()))
    if problem := jsonschema.exceptions.best_match(validator.iter_errors(expected)):
        raise BadInput(f"{path}: at {problem.json_path}, {problem.message}. docs/authoring.md describes this file.")
    return dict(expected)


def setting_of(judged: FixtureResult, rules: Collection[str]) -> Json:
    """Return all that it takes to judge the plan the same way again."""
    subject = judged.subject
    setting = {
        "rules": sorted(rules),
        "organization": subject.run.organization,
        "workspace": subject.run.workspace,
        "parameters": {rule: values for rule, values in subject.parameters.items() if rule in rules},
        "accounts": subject.accounts,
    }
    return {key: value for key, value in setting.items() if value} | written_facts(subject.run)


def results_of(judged: FixtureResult) -> Json:
    return {
        "findings": [
            {"rule": finding.rule, "addresses": list(finding.addresses), "message": finding.message}
            for finding in judged.findings
        ],
        "unchecked": sorted({entry.address for entry in judged.unchecked}),
    }


def differences(expected: Json, judged: FixtureResult) -> list[str]:
    """Return how a result differs from `expected.json`, as the lines of a diff.

    An expected finding without a message matches any. Without `unchecked`, everything must be checked.
    """
    got = results_of(judged)
    unmatched, missing = list(got["findings"]), []
    for wanted in sorted(expected["findings"], key=lambda finding: "message" not in finding):
        if match := next((finding for finding in unmatched if _matches(wanted, finding)), None):
            unmatched.remove(match)
        else:
            missing.append(wanted)

    lines = []
    for wanted in missing:
        if reworded := next((finding for finding in unmatched if _heading(finding) == _heading(wanted)), None):
            unmatched.remove(reworded)
            lines += [f"  {_heading(wanted)}", f"-   {wanted['message']}", f"+   {reworded['message']}"]
        else:
            lines += _signed("-", wanted)
    lines += [line for finding in unmatched for line in _signed("+", finding)]
    excused = set(expected.get("unchecked", ()))
    lines += [f"- unchecked  {address}" for address in sorted(excused - set(got["unchecked"]))]
    surprises = (entry for entry in sorted(judged.unchecked) if entry.address not in excused)
    return lines + [f"+ unchecked  {entry.address}: {entry.reason}" for entry in surprises]


def as_json(document: Any) -> str:
    return json.dumps(document, indent=2) + "\n"


def _matches(wanted: Json, finding: Json) -> bool:
    return _heading(wanted) == _heading(finding) and wanted.get("message", finding["message"]) == finding["message"]


def _heading(finding: Json) -> str:
    return f"{finding['rule']}  {', '.join(sorted(finding['addresses']))}".rstrip()


def _signed(sign: str, finding: Json) -> list[str]:
    return [f"{sign} {_heading(finding)}", *([f"{sign}   {finding['message']}"] if "message" in finding else [])]


def find_fixtures(folder: Path) -> list[Path]:
    """Find the fixtures' folders. Half a fixture counts too, so that it fails instead of being passed over."""
    parents = {file.parent.as_posix() for file in map(Path, walk(folder)) if file.name in (PLAN, EXPECTED)}
    found = (folder / parent for parent in distinct(folder, parents))
    return sorted(each for each in found if FIXTURES in (each.parent.name, each.resolve().parent.name))


def files_of_fixture(folder: Path) -> Iterator[Path]:
    """Yield the plan, the expected result, and the files of every subfolder, since the source may call any."""
    yield from (folder / file for file in walk(folder) if "/" in file or file in (PLAN, EXPECTED))
    if (installed := folder / SOURCE / INSTALLED_MODULES).is_dir():
        yield from (installed / file for file in walk(installed))


def run_fixture(folder: Path, opa: Opa, rulebook: Rulebook, *, update: bool) -> CaseResult:
    started, file = time.monotonic(), folder / EXPECTED
    status = CaseStatus.FAILED
    try:
        is_new = update and not file.exists()
        expected = {"findings": []} if is_new else read_expected(file)
        judged = _judge(folder, expected, opa, rulebook)
        details = [LEGEND, *lines] if (lines := differences(expected, judged)) else []
        if is_new or (update and details):
            write_files({file: as_json(expected | results_of(judged))}, overwrite=True)
            details = [f"updated {file}", *lines]
        if update or not details:
            status = CaseStatus.PASSED
    except (BadInput, ConfigError, PolicyError) as error:
        details = str(error).splitlines()
    return CaseResult(FIXTURES, folder.resolve().name, str(file), status, time.monotonic() - started, tuple(details))


def _judge(folder: Path, expected: Json, opa: Opa, rulebook: Rulebook) -> FixtureResult:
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
