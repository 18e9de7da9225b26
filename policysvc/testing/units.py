"""Runs a policy set's Rego unit tests with `opa test`."""

import base64
import json
import re
from collections.abc import Collection, Iterator
from difflib import ndiff
from pathlib import Path
from typing import Any

from policysvc.policy.rego.parser import ParsedFile, parse_all
from policysvc.policy.rego.reads import Name, overlap
from policysvc.policy.rego.resolve import package_of
from policysvc.policy.sets.compiling import FORBIDDEN_BUILTINS
from policysvc.policy.sets.data_files import SetData, read_data
from policysvc.policy.sets.files import TEST_SUFFIXES, distinct, read_text, walk
from policysvc.policy.sets.policy_set import PolicySet, errors_of
from policysvc.terraform.plan.model import Json
from policysvc.testing.rego_trace import RegoSet, Stop, as_rego, furthest_stop
from policysvc.testing.results import LEGEND, CaseResult, CaseStatus, FileCoverage, Results
from policysvc.testing.staging import StagedSet, staged

MAX_LINE = 200
_UNDEFINED = "is false, or a value in it is undefined"
DATA_REFERENCE = re.compile(r"(?<![\w.])data\.(\w+(?:\.\w+)*)")

ONE_LINE = 70


def run_unit_tests(policies: PolicySet, allowed_builtins: Collection[str]) -> Results:
    with errors_of(policies.name):
        texts, parsed, named = _read_with_tests(policies)
        v0_files, data = [file for file in texts if parsed[file].is_v0], _merged(named.document, policies.data)
        with staged(policies, texts, v0_files, data, set(FORBIDDEN_BUILTINS) - set(allowed_builtins)) as stage:
            done = stage.run("test", "--var-values", "--explain=fails")
            try:
                outcomes = json.loads(done.stdout) or []
            except ValueError:
                raise stage.failure(done) from None
            outcomes.sort(key=lambda each: (each["package"], each["location"]["file"], each["location"]["row"]))
            results = Results([_case(outcome, stage) for outcome in outcomes])
            if not results.count(CaseStatus.FAILED):  # OPA reports no coverage otherwise
                results.coverage = list(_coverage(stage, policies))
    return results


def files_of_unit_tests(policies: PolicySet) -> list[Path]:
    """Return the tests, and the data files that they read."""
    with errors_of(policies.name):
        *_, named = _read_with_tests(policies)
    return [*(policies.folders[0] / file for file in _test_files(policies.folders[0])), *named.files]


def _read_with_tests(policies: PolicySet) -> tuple[dict[str, str], dict[str, ParsedFile], SetData]:
    tests = {file: read_text(policies.folders[0], file) for file in _test_files(policies.folders[0])}
    texts = {**policies.texts, **tests}
    parsed = parse_all(texts)
    packages = [package_of(each.tree) for each in parsed.values()]
    return texts, parsed, _data_named_in("\n".join(texts.values()), policies, packages)


def _test_files(folder: Path) -> list[str]:
    return distinct(folder, (file for file in walk(folder) if file.endswith(TEST_SUFFIXES)))


def data_for(policies: PolicySet, code: str, packages: list[Name]) -> Json:
    """Return the data for a piece of code.

    Tests and queries may read data files, such as mocks, which the set itself is not given.
    """
    return _merged(_data_named_in(code, policies, packages).document, policies.data)


def _data_named_in(code: str, policies: PolicySet, packages: list[Name]) -> SetData:
    named = {tuple(path.split(".")) for path in DATA_REFERENCE.findall(code)}
    wanted = [name for name in named if not any(overlap(name, package) for package in (("lib",), *packages))]
    return read_data(policies.folders, wanted, by_folder=True)


def _merged(base: Json, over: Json) -> Json:
    shared = (key for key in base.keys() & over.keys() if isinstance(base[key], dict) and isinstance(over[key], dict))
    return base | over | {key: _merged(base[key], over[key]) for key in shared}


def _case(outcome: Json, stage: StagedSet) -> CaseResult:
    place = outcome["location"]
    status, details = CaseStatus.SKIPPED if outcome.get("skip") else CaseStatus.PASSED, []
    if error := outcome.get("error"):
        status, details = CaseStatus.FAILED, [error.get("message") or "it could not be evaluated"]
        place = error.get("location") if stage.own_file((error.get("location") or {}).get("file", "")) else place
    elif outcome.get("fail"):
        status, events = CaseStatus.FAILED, outcome.get("trace") or []
        details = [f"case {name}" for name in _failed_cases(outcome)]
        query = next((event["QueryID"] for event in events if event["Location"] == place), None)
        if query is not None and (stop := furthest_stop(events, query)):
            place = {"file": stop.file, "row": stop.line}
            details += _why(stop, stage)
        else:  # OPA's index ruled the body out without entering it
            details += [stage.line(place["file"], place["row"])[:MAX_LINE], _UNDEFINED]
    if status is CaseStatus.FAILED:
        printed = base64.b64decode(outcome.get("output") or "").decode(errors="replace")
        details += [f"printed: {line}" for line in printed.splitlines()]
    return CaseResult(
        outcome["package"].removeprefix("data."),
        outcome["name"],
        f"{stage.in_own_terms(place['file'])}:{place['row']}",
        status,
        outcome["duration"] / 1e9,
        tuple(details),
    )


def _failed_cases(outcome: Json) -> Iterator[str]:
    for name, result in (outcome.get("sub_results") or {}).items():
        if result.get("fail"):
            yield from [f"{name} / {inner}" for inner in _failed_cases(result)] or [name]


def _why(stop: Stop, stage: StagedSet) -> list[str]:
    line = stage.line(stop.file, stop.line)[:MAX_LINE]
    if not stop.is_known:
        return [line, _UNDEFINED]
    if stop.function == "==" and not stop.negated and all(isinstance(side, list | dict) for side in stop.operands):
        got, expected = reversed(stop.operands) if stop.starts_with_literal else stop.operands
        return [line, LEGEND, *diff(expected, got)]
    return [line, stop.cause[:MAX_LINE]]


def _coverage(stage: StagedSet, policies: PolicySet) -> Iterator[FileCoverage]:
    done = stage.run("test", "--coverage")
    try:
        files = json.loads(done.stdout)["files"]
    except ValueError:
        raise stage.failure(done) from None
    for name, report in files.items():
        if stage.own_file(name) in policies.texts:
            covered, missed = (
                frozenset(
                    row for span in report.get(key, ()) for row in range(span["start"]["row"], span["end"]["row"] + 1)
                )
                for key in ("covered", "not_covered")
            )
            yield FileCoverage(stage.in_own_terms(name), covered - missed, missed)


def diff(expected: Any, got: Any) -> list[str]:
    if type(expected) is type(got) is RegoSet:
        expected, got = _only(expected, got), _only(got, expected)
        old, new = ([line for item in items for line in _lines(item)] for items in (expected, got))
    else:
        old, new = list(_lines(expected)), list(_lines(got))
    return [line for line in ndiff(old, new) if not line.startswith("? ")]


def _only(these: list[Any], those: list[Any]) -> list[Any]:
    known = set(map(_sorted_text, those))
    return sorted((item for item in these if _sorted_text(item) not in known), key=_sorted_text)


def _sorted_text(value: Any) -> str:
    return "".join(_lines(value))


def _lines(value: Any, lead: str = "", indent: str = "") -> Iterator[str]:
    if isinstance(value, dict) and value:
        yield f"{indent}{lead}{{"
        for key in sorted(value):
            yield from _lines(value[key], f"{as_rego(key)}: ", indent + "  ")
        yield f"{indent}}}"
    elif isinstance(value, list) and (len(as_rego(value)) > ONE_LINE or any(isinstance(item, dict) for item in value)):
        opening, closing = "{}" if isinstance(value, RegoSet) else "[]"
        yield f"{indent}{lead}{opening}"
        for item in value:
            yield from _lines(item, "", indent + "  ")
        yield f"{indent}{closing}"
    else:
        yield f"{indent}{lead}{as_rego(value)}"
