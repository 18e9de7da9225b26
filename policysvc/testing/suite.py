"""Finds what there is to test, tests it, and notices edits for `--watch`."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from policysvc.model.errors import NoRules, NoTests, PolicyError
from policysvc.model.report import BUILTIN
from policysvc.policy.configuration.config import Config
from policysvc.policy.configuration.config_file import read_config
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.opa.client import Opa
from policysvc.policy.sets.compiling import compile_helpers
from policysvc.policy.sets.files import walk
from policysvc.policy.sets.library import users_region_codes
from policysvc.policy.sets.policy_set import PolicySet, SetSource
from policysvc.testing.files import DEFAULT_FOLDER
from policysvc.testing.fixtures import files_of_fixture, find_fixtures, run_fixture
from policysvc.testing.results import CaseResult, CaseStatus, Results, percent
from policysvc.testing.units import files_of_unit_tests, run_unit_tests

POLL_SECONDS = 0.25


def folders_to_test(folder: Path | None, config: Path | None) -> list[Path]:
    if folder:
        return [folder]
    configured = folders_of(read_config(config)) if config else []
    return configured or [DEFAULT_FOLDER if DEFAULT_FOLDER.is_dir() else Path()]


def folders_of(config: Config) -> list[Path]:
    return list(dict.fromkeys(setting.path for setting in config.policy_sets))


def _lint_errors(policies: PolicySet) -> list[CaseResult]:
    folder = policies.folders[0]
    return [
        CaseResult(
            "mistakes", each.rule, f"{folder / at.file}:{at.line}", CaseStatus.FAILED, details=(f"It {each.text}.",)
        )
        for each in policies.diagnostics
        if (at := each.error_at)
    ]


@dataclass(frozen=True)
class Suite:
    folders: Sequence[Path]
    read_config: Callable[[], Config]  # called for each run, since --watch outlasts edits
    only: str = ""
    update: bool = False
    min_coverage: int = 0

    def run(self, opa: Opa) -> Results:
        results = Results()
        for folder in self.folders:
            rulebook, own = self._load(folder)
            opa.keep_only(rulebook.bundles)
            if own:
                results.cases += [case for case in _lint_errors(own) if self.only in case.name]
                results.warnings += (str(each) for each in own.diagnostics if each.text and not each.error_at)
                units = run_unit_tests(own, rulebook.config.allowed_builtins)
                results.cases += [case for case in units.cases if self.only in f"{case.group}.{case.name}"]
                results.coverage += units.coverage if (units.cases or self.min_coverage) and not self.only else ()
            fixtures = [each for each in find_fixtures(folder) if self.only in each.as_posix()]
            results.cases += [run_fixture(each, opa, rulebook, update=self.update) for each in fixtures]
        if results.count(CaseStatus.SKIPPED) == len(results.cases):
            raise self._nothing_ran(results)
        if not results.count(CaseStatus.FAILED) and (reached := percent(results.coverage)) < self.min_coverage:
            shortfall = f"Unit tests run {reached}% of the policies' lines."
            place = f"--min-coverage {self.min_coverage}"
            results.cases.append(CaseResult("coverage", "coverage", place, CaseStatus.FAILED, details=(shortfall,)))
        return results

    def files(self) -> Iterator[Path]:
        """Yield the files that the tests read, besides those that the rules do."""
        for folder in self.folders:
            _, own = self._load(folder)
            yield from files_of_unit_tests(own) if own else ()
            yield from (file for fixture in find_fixtures(folder) for file in files_of_fixture(fixture))

    def _load(self, folder: Path) -> tuple[Rulebook, PolicySet | None]:
        """Load the configuration with a folder's own set.

        Where another set has rules of the same names, as when it is this very folder, the folder's own count.
        """
        config = self.read_config()
        if not any(file.endswith(".rego") for file in walk(folder)):
            return Rulebook.of(config), None
        try:
            rulebook = Rulebook.of(config, [folder])
        except NoRules:
            rulebook = Rulebook.of(config)
            source = SetSource(folder.resolve().name, folder, region_codes=users_region_codes(rulebook.facts))
            return rulebook, compile_helpers(source)
        own = next(
            policies for policies in reversed(rulebook.sets) if policies.folders[0].resolve() == folder.resolve()
        )
        names = {rule.name for rule in own.rules}
        others = [
            policies
            for policies in rulebook.sets
            if policies is not own and (policies.name == BUILTIN or names.isdisjoint(r.name for r in policies.rules))
        ]
        return replace(rulebook, sets=(*others, own)), own

    def _nothing_ran(self, results: Results) -> NoTests:
        where = ", ".join(map(str, self.folders))
        if results.cases:
            return NoTests(f"Every test in {where} is skipped. Take todo_ off the name of one.")
        if self.only:
            return NoTests(f"No test in {where} has {self.only!r} in its name. -v lists the names.")
        return NoTests(
            f"No tests were found in {where}. Write test_ rules in a file named *_test.rego, "
            "or start with `policysvc new NAME` or `policysvc fixture PLAN`."
        )


def edits(paths: Sequence[Path]) -> Iterator[None]:
    """Yield at once, and then whenever a file at or under the paths has changed.

    Polling also works on network mounts.
    """
    seen = None
    while True:
        if (now := _snapshot(paths)) != seen:
            seen = now
            yield
        time.sleep(POLL_SECONDS)


def _snapshot(paths: Sequence[Path]) -> dict[Path, tuple[int, int]]:
    found = {}
    for file in _files(paths):
        with suppress(OSError):  # an editor may replace a file while we look
            status = file.stat()
            found[file] = (status.st_mtime_ns, status.st_size)
    return found


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        with suppress(PolicyError):  # running the tests reports it
            yield from (path / file for file in walk(path)) if path.is_dir() else [path]
