"""A replay. It only reads the database, and calls nothing but an OPA of its own."""

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from policysvc.model.errors import BadInput, ConfigError, PolicyError
from policysvc.policy.configuration.config import Config, Scope
from policysvc.policy.configuration.config_copy import read_unpacked
from policysvc.policy.configuration.config_file import read_config
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.opa.client import Opa
from policysvc.policy.sets.loading import builtin_bundles
from policysvc.service.access.reach import Reach
from policysvc.service.database.engine import open_database
from policysvc.service.policies.revisions import Revisions
from policysvc.service.replay.comparing import Comparer
from policysvc.service.replay.keeping import KeptRun
from policysvc.service.replay.store import KeptRuns
from policysvc.service.replay.summary import Summary
from policysvc.service.settings import Settings
from policysvc.terraform.plan.model import Json

_PROGRESS_SECONDS = 0.25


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
            copy, folder = revisions.content(revision), Path(mkdtemp(dir=root))
            copy.unpack(folder)
            return _offline(read_unpacked(folder, copy.config))
        return _offline(Config())
    except (BadInput, ConfigError, PolicyError):
        summary.notes.append(
            "The service's own rules call the network or do not load, so each run was compared with the verdict it got."
        )
        return None
