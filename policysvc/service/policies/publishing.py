"""Tests a configuration, and stores it as the one in force."""

import json
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import sqlalchemy as sa

from policysvc.model.errors import CannotJudge, NoTests
from policysvc.policy.configuration.config_copy import ConfigCopy, read_unpacked
from policysvc.policy.configuration.config_file import beneath
from policysvc.policy.configuration.in_force import InForce
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.opa.client import Opa
from policysvc.policy.sets.loading import builtin_bundles
from policysvc.service.access.identity import Identity
from policysvc.service.policies.job_process import JobProcess
from policysvc.service.policies.revisions import Revisions
from policysvc.service.settings import Settings
from policysvc.terraform.plan.model import Json
from policysvc.testing.results import CaseStatus, Results, as_text
from policysvc.testing.suite import Suite, folders_of

TEST_SECONDS = 600
_NICENESS = 10  # that of the judges, so that a busy service cannot starve the mending of its rules


class NotPublished(CannotJudge, code="not_published", status=422):
    """The configuration does not load, or could not be tested."""


class TestsFailed(NotPublished, code="tests_failed", status=422):
    """A test of the configuration failed."""


class Publisher:
    def __init__(self, engine: sa.Engine, settings: Settings, identity: Identity) -> None:
        self._revisions = Revisions(engine)
        self._settings = settings
        self._identity = identity

    def publish(self, copy: ConfigCopy, commit: str | None) -> Json:
        return self._test_and_add(copy, commit, is_new=True)

    def go_back(self, wanted: str) -> Json:
        """Publish an earlier revision again. It passed its tests once, so it only has to load."""
        revision = self._revisions.find(wanted)
        return self._test_and_add(self._revisions.content(revision), revision.commit, is_new=False)

    def _test_and_add(self, copy: ConfigCopy, commit: str | None, *, is_new: bool) -> Json:
        in_force = self._revisions.in_force()
        job = partial(_examine, self._settings, self._revisions.content(in_force) if in_force else None, is_new)
        result = _result_of(JobProcess(job, copy, _NICENESS))
        details = {name: lost for name, lost in result["losses"].items() if lost and name != "dropped_files"}
        details |= {"tests_passed": result["tests_passed"]} if is_new else {"went_back": True}
        # Fixtures are plans, and nothing needs them again.
        revision = self._revisions.add(self._identity, result["id"], commit, copy.without(result["unneeded"]), details)
        return revision.document() | details | {"warnings": result["warnings"]}


def _result_of(process: JobProcess) -> Json:
    timer = threading.Timer(TEST_SECONDS, process.kill)
    timer.start()
    with closing(process):
        *_, last = map(json.loads, process)
    is_late = timer.finished.is_set()
    timer.cancel()
    if "result" in last:
        return dict(last["result"])
    if is_late:
        raise NotPublished(f"Nothing was published: the tests did not end in {TEST_SECONDS} s.")
    kind = TestsFailed if last["error"]["code"] == TestsFailed.code else NotPublished
    raise kind(f"Nothing was published. {last['error']['message']}")


def _examine(settings: Settings, earlier: ConfigCopy | None, is_new: bool, root: Path, config: str) -> Iterator[Json]:
    """The job: it loads the configuration as a judge would, runs its tests, and says what it takes away."""
    sent = [file for file in root.rglob("*") if file.is_file()]
    rulebook, results = Rulebook.of(read_unpacked(root, config)), Results()
    now, before = InForce.of(rulebook, beneath(root, config), {}), _in_force(earlier, root)
    with closing(Opa.from_environment(settings.limits, preload=builtin_bundles)) as opa:
        for policies in rulebook.sets:
            policies.load(opa)
        if is_new:
            with suppress(NoTests):
                results = Suite(folders_of(rulebook.config), lambda: rulebook.config).run(opa)
    if results.count(CaseStatus.FAILED):
        raise TestsFailed(f"Tests failed:\n{click.unstyle(as_text(results, verbose=False))}")
    if before and is_new:
        before.require_same_data(now)
    # A plan or a key that lies in a policy folder would otherwise be stored for good.
    needed = {beneath(root, config), *rulebook.files}
    yield {
        "result": {
            "id": rulebook.revision,
            "tests_passed": results.count(CaseStatus.PASSED),
            "warnings": results.warnings,
            "losses": asdict(before.losses(now)) if before else {},
            "unneeded": [str(file.relative_to(root)) for file in sent if file not in needed],
        }
    }


def _in_force(copy: ConfigCopy | None, root: Path) -> InForce | None:
    """None also for a revision that no longer loads, since publishing is how that is mended."""
    if copy:
        with TemporaryDirectory(dir=root) as name, suppress(CannotJudge):
            copy.unpack(folder := Path(name))
            return InForce.of(Rulebook.of(read_unpacked(folder, copy.config)), beneath(folder, copy.config), {})
    return None
