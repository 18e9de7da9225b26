"""A replay judges kept runs under candidate rules. It only reads the database, and calls only an OPA of its own."""

import gc
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from policysvc.model.errors import BadInput, CannotJudge, ConfigError, OpaUnavailable, PolicyError
from policysvc.pipeline import Checker
from policysvc.policy.configuration.config import Config, Scope
from policysvc.policy.configuration.config_copy import read_unpacked
from policysvc.policy.configuration.config_file import read_config
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.opa.client import Opa
from policysvc.policy.sets.loading import builtin_bundles
from policysvc.service.access.reach import Reach
from policysvc.service.database.engine import open_database
from policysvc.service.database.values import row_document
from policysvc.service.policies.revisions import Revisions
from policysvc.service.replay.keeping import KeptRun
from policysvc.service.replay.store import KeptRuns
from policysvc.service.settings import Settings
from policysvc.terraform.plan.model import Json, Plan

NOT_JUDGED = "(could not be judged)"  # in place of a rule's name

_CHANGES = ("newly_failing", "newly_passing", "failing_for_more")

_PROGRESS_SECONDS = 0.25


@dataclass(frozen=True)
class Comparison:
    """The rules that block a run today and under the candidate, with one message of each."""

    today: Mapping[str, str]
    candidate: Mapping[str, str]
    unchecked: frozenset[str] = frozenset()  # rules that newly cannot judge all of it
    is_faithful: bool = True  # False if the kept copy does not give the verdict that the run got


class Comparer:
    def __init__(self, opa: Opa, candidate: Rulebook, today: Rulebook | None) -> None:
        """Without today's rules, a run's recorded verdict stands for them."""
        self._opa = opa
        self._candidate = candidate
        self._today = today

    def compare(self, kept: KeptRun, judged_at: float) -> Comparison:
        now = datetime.now(UTC)
        candidate, unchecked = self._blockers(self._candidate, kept, now)
        unchecked -= set(kept.unchecked_rules)
        recorded = dict.fromkeys(kept.blocking_rules, "")
        if self._today is None:
            return Comparison(recorded, candidate, unchecked)
        has_same_rules = kept.revision == self._today.revision
        if has_same_rules and candidate.keys() == recorded.keys():
            return Comparison(candidate, candidate, unchecked)
        today, _ = self._blockers(self._today, kept, now)
        is_faithful = not has_same_rules or today.keys() == recorded.keys()
        if not is_faithful:  # a waiver may have expired since
            then, _ = self._blockers(self._today, kept, datetime.fromtimestamp(judged_at, UTC))
            is_faithful = then.keys() == recorded.keys()
        return Comparison(today, candidate, unchecked, is_faithful)

    def _blockers(self, rulebook: Rulebook, kept: KeptRun, now: datetime) -> tuple[dict[str, str], frozenset[str]]:
        checker = Checker(self._opa, lambda: rulebook, lambda: now)
        try:
            report = checker.check(Plan(kept.plan), kept.source.open() if kept.source else None, kept.run, kept).report
        except OpaUnavailable:
            raise
        except CannotJudge as error:  # which fails a live run too
            return {NOT_JUDGED: str(error)}, frozenset()
        blockers = {finding.rule: finding.message for finding in reversed(report.findings) if finding.blocks}
        return blockers, frozenset(rule for entry in report.unchecked for rule in entry.rules)


class Summary:
    def __init__(self, link: Callable[[str], str | None]) -> None:
        self.not_kept = 0
        self.notes: list[str] = []
        self._link = link
        self._replayed = 0
        self._lists: dict[str, list[Json]] = {name: [] for name in (*_CHANGES, "unsure")}
        self._unchecked: Counter[str] = Counter()

    def add(self, run: Any, comparison: Comparison) -> None:
        today, candidate = comparison.today, comparison.candidate
        self._replayed += 1
        self._unchecked.update(comparison.unchecked)
        if added := {rule: message for rule, message in candidate.items() if rule not in today}:
            self._lists["failing_for_more" if today else "newly_failing"].append(self._item(run, added))
        elif today and not candidate:
            self._lists["newly_passing"].append(self._item(run, dict(today)))
        if not comparison.is_faithful:
            self._lists["unsure"].append(self._item(run, {}))

    def document(self, revision: str) -> Json:
        workspaces: dict[tuple[str, str], list[str]] = defaultdict(list)
        for change in _CHANGES:
            for item in self._lists[change]:
                for rule in item["rules"]:
                    workspaces[change, rule].append(f"{item['organization']}/{item['workspace']}")
        return {
            "revision": revision,
            "replayed": self._replayed,
            "not_kept": self.not_kept,
            **self._lists,
            "by_rule": [
                {"change": change, "rule": rule, "runs": len(names), "workspaces": sorted(set(names))}
                for (change, rule), names in sorted(workspaces.items(), key=lambda pair: (-len(pair[1]), pair[0]))
            ],
            "unchecked_runs": dict(sorted(self._unchecked.items())),
            "notes": self.notes,
        }

    def _item(self, run: Any, messages: dict[str, str]) -> Json:
        return {
            **row_document(run, "run_id", "organization", "workspace", "created_at"),
            "report_url": self._link(f"reports/{run.report_key}"),
            "rules": sorted(messages),
            "messages": messages,
        }


@dataclass(frozen=True)
class Replay:
    """A job for a `JobProcess`."""

    settings: Settings
    scopes: Sequence[Scope]  # the caller's
    since: float
    only_latest: bool

    def __call__(self, root: Path, config: str) -> Iterator[Json]:
        settings = self.settings
        engine = open_database(settings.database_url)
        store, summary = KeptRuns(engine, settings.keep_plans_days), Summary(settings.link)
        found = store.runs_since(self.since, Reach(engine, self.scopes), only_latest=self.only_latest)
        yield {"done": 0, "total": len(found)}
        with closing(Opa.from_environment(settings.limits, preload=builtin_bundles)) as opa:
            candidate = _offline(read_unpacked(root, config))
            for policies in candidate.sets:
                policies.load(opa)
            comparer = Comparer(opa, candidate, _todays_rules(settings, Revisions(engine), root, summary))
            gc.freeze()
            told_at = time.monotonic()
            for done, run in enumerate(found, 1):
                content = store.content(run.id) if run.is_kept else None
                if kept := content and KeptRun.unsealed(content, settings.secret):
                    summary.add(run, comparer.compare(kept, run.created_at))
                else:
                    summary.not_kept += 1
                if done == len(found) or time.monotonic() > told_at + _PROGRESS_SECONDS:
                    told_at = time.monotonic()
                    yield {"done": done, "total": len(found)}
        yield {"result": summary.document(candidate.revision)}


def _offline(config: Config) -> Rulebook:
    try:
        return Rulebook.of(replace(config, allowed_builtins=()))
    except PolicyError as error:
        if "allowed_builtins" not in str(error):
            raise
        cause = str(error).partition(". To allow it")[0]
        raise BadInput(f"{cause} in a replay, whatever allowed_builtins says. Leave that set out.") from None


def _todays_rules(settings: Settings, revisions: Revisions, root: Path, summary: Summary) -> Rulebook | None:
    try:
        if settings.config:
            return _offline(read_config(settings.config))
        if revision := revisions.in_force():
            return _offline(revisions.unpack(revision, Path(mkdtemp(dir=root))))
        return _offline(Config())
    except (BadInput, ConfigError, PolicyError):
        summary.notes.append(
            "The service's own rules call the network or do not load, so each run was compared with the verdict it got."
        )
        return None
