"""One sync of one organization. It holds a page of workspaces at a time, and skips state that it has read before."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from policysvc.model.errors import CannotJudge, TooLarge
from policysvc.model.run import Run
from policysvc.service.hashing import digest
from policysvc.service.ledger.events import timestamp
from policysvc.service.ledger.states import Snapshot
from policysvc.service.ledger.syncs import Progress
from policysvc.service.runs.judge_client import JudgeClient
from policysvc.service.runs.memory_budget import MemoryBudget
from policysvc.service.sync.roster import Roster
from policysvc.service.tfe.api import TfeApi, attribute, route
from policysvc.service.tfe.client import TfeError, TfeRefused, TfeUnavailable, ignoring
from policysvc.service.tfe.workspaces import (
    Workspace,
    current_state_version,
    download_state,
    list_workspaces,
    read_workspace,
)
from policysvc.terraform.plan.expressions import follow

_THREADS = 8  # enough to reach the rate limit when a reply takes 200 ms
_WAIT_SECONDS = 30
_MAX_OUTAGES_IN_A_ROW = 10
# When all vanish, or more than this many that outnumber the rest, the token has more likely lost its rights.
_FEW = 5
_NOT_SHOWN = (
    "TFE does not show it to this token, so its names are kept. Give the token's team the Read role there or, "
    "if it was deleted, release it with `policysvc ledger release`."
)


class Sync:
    def __init__(
        self, api: TfeApi, organization: str, roster: Roster, judges: JudgeClient, memory: MemoryBudget
    ) -> None:
        self.progress = Progress()
        self.freed: list[str] = []  # the workspaces whose state freed a name
        self.gone: list[str] = []
        self._api = api
        self._organization = organization
        self._roster = roster
        self._judges = judges
        self._memory = memory
        self._revision = ""
        self._outages = 0
        self._stopped: CannotJudge | None = None
        self._counting = threading.Lock()
        self._one_judge = threading.Lock()  # the others are for live runs

    def stop(self, why: CannotJudge) -> None:
        self._stopped = self._stopped or why

    def run(self) -> None:
        """Read every workspace's state. Raises, and retires none, if TFE's list could not be read to its end."""
        self._revision = self._judges.reading_revision()
        with ThreadPoolExecutor(_THREADS) as pool:
            earlier: list[Future[None]] = []
            for total, page in self._pages():
                self.progress.total = total
                started = [pool.submit(self._read, *pair) for pair in self._changed(page)]
                self._wait_for(earlier)
                earlier = started
            self._wait_for(earlier)
        self._settle_unlisted()
        self.progress.total = self.progress.done

    def _pages(self) -> Iterator[tuple[int | None, list[Workspace]]]:
        try:
            yield from list_workspaces(self._api, self._organization)
        except TfeRefused as error:
            raise TfeError(f"{error} {_advice(error)}") from None

    def _wait_for(self, started: Sequence[Future[None]]) -> None:
        for future in started:
            future.result()
        if self._stopped:
            raise self._stopped

    def _changed(self, listed: Sequence[Workspace]) -> Iterator[tuple[Workspace, Any]]:
        unchanged = []
        for workspace, row in zip(listed, self._roster.note_listed(listed), strict=True):
            if workspace.state_version_id and row.state_digest == self._digest(workspace, workspace.state_version_id):
                unchanged.append(workspace.id)
                self._count()
            else:
                yield workspace, row
        self._roster.note_read(unchanged)

    def _digest(self, workspace: Workspace, version_id: str) -> str:
        tags = sorted(f"{key}={value}" for key, value in (workspace.tags or {}).items())
        return digest(version_id, self._revision, workspace.name, workspace.project or "", *tags)

    def _read(self, workspace: Workspace, row: Any) -> None:
        if self._stopped:
            return
        is_downloaded, is_outage = False, False
        try:
            is_downloaded = self._learn(workspace, row)
            self._roster.note_read([workspace.id])
        except CannotJudge as error:
            if isinstance(error, TfeRefused) and error.answer == 401:
                self.stop(TfeError(f"{error} {_advice(error)}"))
                return
            is_outage = isinstance(error, TfeUnavailable) or error.status == 503
            if is_outage and self._outages + 1 >= _MAX_OUTAGES_IN_A_ROW:
                self.stop(error)
            too_large = "Its state is larger than POLICYSVC_MAX_PLAN_MIB allows. Raise that."
            self._roster.note_problem(workspace.id, too_large if isinstance(error, TooLarge) else str(error))
        self._count(is_downloaded, is_outage)

    def _learn(self, workspace: Workspace, row: Any) -> bool:
        asked_at = self._roster.now()
        version = current_state_version(self._api, workspace)
        if version is None:
            return False  # its state may be kept elsewhere, so what its runs showed stays
        snapshot = Snapshot(
            self._roster.key(workspace), timestamp(version.created_at), asked_at, self._digest(workspace, version.id)
        )
        if snapshot.digest == row.state_digest:
            return False
        run = Run(self._organization, workspace.name, project=workspace.project, tags=workspace.tags)
        with self._memory.reader(timeout=600) as reader:
            state = download_state(self._api, version, reader.read_plan)
            with self._one_judge:
                if self._judges.learn_state(snapshot, run, state).freed:
                    self.freed.append(workspace.name)
        return True

    def _count(self, is_downloaded: bool = False, is_outage: bool = False) -> None:
        with self._counting:
            self.progress.done += 1
            self.progress.downloaded += is_downloaded
            self._outages = self._outages + 1 if is_outage else 0

    def _settle_unlisted(self) -> None:
        """Ask by id for each workspace that the list lacked, since a list that shifts between pages skips some."""
        missing = [row for row in self._roster.unlisted() if not self._found_again(row)]
        if not missing:
            return
        sees_all = self._token_sees_all()
        is_plausible = self.progress.done > 0 and len(missing) <= max(_FEW, self.progress.done)
        for row in missing:
            if sees_all or (row.was_visible and is_plausible):
                self._roster.retire(row)
                self.gone.append(row.name)
            else:
                self._roster.note_problem(row.tfe_id, _NOT_SHOWN)

    def _found_again(self, row: Any) -> bool:
        if (workspace := self._workspace_with_id(row.tfe_id)) is None:
            return False
        for pair in self._changed([workspace]):
            self._read(*pair)
        self._wait_for(())
        return True

    def _workspace_with_id(self, id: str) -> Workspace | None:
        """Return the workspace, unless TFE does not show it, or it was moved to another organization."""
        with ignoring(404):
            workspace = read_workspace(self._api, route("workspaces", id), _WAIT_SECONDS)
            path = route("organizations", self._organization, "workspaces", workspace.name)
            if follow(self._api.item(path, "a workspace"), ("id",)) == workspace.id:
                return workspace
        return None

    def _token_sees_all(self) -> bool:
        """Whether the token is an owner's. To any other, TFE answers 404 alike for a deleted and a hidden workspace."""
        try:
            organization = self._api.item(route("organizations", self._organization), "the organization")
        except TfeRefused:
            return False
        return attribute(organization, "permissions", "can-update") is True


def _advice(error: TfeRefused) -> str:
    if error.answer == 401:
        return "Check POLICYSVC_TFE_TOKEN: it is wrong or has expired."
    return "Check the organization's name, and that POLICYSVC_TFE_TOKEN belongs to it."
