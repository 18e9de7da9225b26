"""A workspace's entries in the ledger, and how each event changes them. Nothing here touches the database."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from policysvc.inventory.estate.other_workspaces import State
from policysvc.inventory.keys.encoding import decode_part, is_placeholder
from policysvc.inventory.keys.model import Scope
from policysvc.service.ledger.hashing import HASH_PREFIX

_SETTLED = (State.HELD, State.DELETED)
FROM_STATE = "from state"  # in place of a run's id, for a name that a sync or an import showed first
Key = tuple[str, str, str]


class Entry(NamedTuple):
    """One row of `ledger_names`. Sensitive text is hashed."""

    slot: str  # a digest of organization, namespace and name: what a plan looks up
    address: str
    type: str
    name: str  # folded, for searches
    account: str
    region: str
    zone: str
    parent: str
    shared_by_design: bool
    state: str
    run_id: str  # the run that brought it in, or that is about to change it
    expires_at: float | None  # None when the state is `held`, or `deleted` for ever
    lingers_for: float | None = None  # while `destroying`: the seconds for which the name will outlive the object
    content: str | None = None  # keyed hashes of what it writes, if another may write the same
    brought_by: str | None = None  # while it is being given up: the `run_id` that it had before

    @property
    def scope(self) -> Scope:
        return Scope._make(map(decode_part, (self.account, self.region, self.zone, self.parent)))

    @property
    def key(self) -> Key:
        """An address may hold a name while it reserves it again, or after it deleted it elsewhere."""
        return self.slot, self.address, self.state if self.state in (State.RESERVED, State.DELETED) else State.HELD

    @property
    def origin(self) -> str:
        return self.run_id if self.brought_by is None else self.brought_by

    @property
    def is_given_up(self) -> bool:
        return self.state in (State.DESTROYING, State.FORGETTING)

    def brought_in_by(self, run_id: str) -> "Entry":
        return self._replace(brought_by=run_id) if self.is_given_up else self._replace(run_id=run_id)

    def has_lapsed(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def held(self) -> "Entry":
        return self._replace(state=State.HELD, run_id=self.origin, expires_at=None, lingers_for=None, brought_by=None)

    def deleted(self, at: float) -> "Entry":
        free_at = at + (self.lingers_for or 0)
        expires_at = free_at if free_at < math.inf else None
        return self._replace(state=State.DELETED, expires_at=expires_at, lingers_for=None, brought_by=None)

    def lapsed(self, now: float) -> "Entry":
        return self if self.expires_at is None else self._replace(expires_at=min(self.expires_at, now))


def learned(entries: Iterable[Entry], planned: Iterable[Entry], run_id: str, partial: bool, now: float) -> list[Entry]:
    """The workspace's newest plan shows what its state holds, and ends what earlier runs were about to do."""
    known = {entry.key: entry for entry in entries}
    shown = _with_origins((entry for entry in planned if entry.state != State.RESERVED), known.values())
    kept = {
        key: entry if entry.run_id == run_id else entry.lapsed(now)
        for key, entry in known.items()
        if (partial or (entry.run_id == run_id and entry.state == State.RESERVED))
        and (entry.slot, entry.address, State.HELD) not in shown
        and entry.state != State.DELETED
    }
    gone = [] if partial else [entry for key, entry in known.items() if key not in shown]
    # The end of that apply was never heard, but the plan shows that the object is gone.
    deleted = [entry.deleted(min(now, entry.expires_at or now)) for entry in gone if entry.lingers_for]
    deleted += [entry for entry in known.values() if entry.state == State.DELETED]
    return _current([*(kept | shown).values(), *deleted], now)


def _with_origins(present: Iterable[Entry], known: Collection[Entry]) -> dict[Key, Entry]:
    """Each as held, with the run that brought its name in, also if the object has moved to another address."""
    shown = {entry.key: entry.held() for entry in present}
    # What is held comes last, and so wins over a reservation.
    earlier = sorted(
        (each for each in known if each.state != State.DELETED), key=lambda each: each.state != State.RESERVED
    )
    origins = {(entry.slot, entry.address): entry.origin for entry in earlier}
    moved = {entry.slot: entry.origin for entry in earlier if entry.held().key not in shown}
    return {
        key: entry._replace(run_id=origins.get((entry.slot, entry.address), moved.get(entry.slot, entry.run_id)))
        for key, entry in shown.items()
    }


def synced(
    entries: Collection[Entry], in_state: Iterable[Entry], newer_runs: Collection[str], now: float
) -> list[Entry]:
    """State shows what the workspace held when it was written. What newer runs showed or promised stays."""
    known = {entry.key: entry for entry in entries}
    found_missing = {
        entry.held().key for entry in entries if entry.state == State.RESERVED and entry.run_id in newer_runs
    }
    shown = _with_origins(
        (entry for entry in in_state if entry.key not in found_missing or entry.key in known), entries
    )
    result = [_with_known_scope(entry, known.get(key, entry)) for key, entry in shown.items()]
    for entry in entries:
        if entry.state == State.DELETED:
            result.append(entry)
        elif entry.held().key in shown:
            result += [entry] if entry.is_given_up and not entry.has_lapsed(now) else []
        elif entry.state == State.RESERVED or entry.origin in newer_runs:
            result.append(entry)
        elif entry.lingers_for:
            result.append(entry.deleted(min(now, entry.expires_at or now)))
    return _current(result, now)


def _with_known_scope(entry: Entry, earlier: Entry) -> Entry:
    """Only a plan has the provider blocks, which may show an account or a region, or that it is sensitive."""

    def better(from_state: str, from_plan: str) -> str:
        return from_plan if is_placeholder(from_state) or from_plan.startswith(HASH_PREFIX) else from_state

    parent = earlier.parent if is_placeholder(entry.parent) else entry.parent
    account, region = better(entry.account, earlier.account), better(entry.region, earlier.region)
    return entry._replace(account=account, region=region, parent=parent)


def changes_among(planned: Collection[Entry]) -> list[Entry]:
    """The names that a plan takes or gives up. A replacement under the same name does neither."""
    staying = {entry.key for entry in planned if entry.state == State.HELD}
    return [entry for entry in planned if entry.state == State.RESERVED or entry.key not in staying]


def promised(entries: Iterable[Entry], changes: Iterable[Entry]) -> list[Entry]:
    """A run may go on to its apply: reserve what it creates, and mark what it gives up."""
    result = {entry.key: entry for entry in entries}
    for change in changes:
        if change.state == State.RESERVED:
            result[change.key] = change
        elif held := result.get(change.key):
            result[change.key] = change._replace(brought_by=held.origin)
    return list(result.values())


def carried_out(entries: Iterable[Entry], changes: Collection[Entry], applied_at: float, now: float) -> list[Entry]:
    """A run was applied, so its changes are facts, whether or not it passed and whatever was planned since."""
    result = {entry.key: entry for entry in entries}
    given_up = {change.key: result.pop(change.key, None) for change in changes if change.is_given_up}
    deleted = [change.deleted(applied_at) for change in changes if change.lingers_for]
    for created in (change.held() for change in changes if change.state == State.RESERVED):
        result.pop((created.slot, created.address, State.RESERVED), None)
        before, seen_since = given_up.get(created.key), result.get(created.key, created)
        origin = before.origin if before else created.run_id
        result[created.key] = seen_since.brought_in_by(origin)
    return _current([*result.values(), *deleted], now)


def not_undone(changes: Iterable[Entry], later: Iterable[Entry]) -> list[Entry]:
    """Without the changes that later applies reversed: news of an apply can come after theirs."""
    reversals = {(each.slot, where, not each.is_given_up) for each in later for where in (each.address, each.scope)}
    return [
        change
        for change in changes
        if reversals.isdisjoint((change.slot, where, change.is_given_up) for where in (change.address, change.scope))
    ]


def confirmed(entries: Iterable[Entry], run_id: str, now: float) -> list[Entry]:
    """The run was applied, and all that is known of its changes is what it was promised."""
    entries = list(entries)
    others = [entry for entry in entries if entry.run_id != run_id or entry.state in _SETTLED]
    deleted = [entry.deleted(now) for entry in entries if entry.run_id == run_id and entry.lingers_for]
    created = [entry.held() for entry in entries if entry.run_id == run_id and entry.state == State.RESERVED]
    return _current(others + deleted + created, now)


def _current(entries: list[Entry], now: float) -> list[Entry]:
    """The last entry of each key, without deleted names that are free again or were restored."""
    held = {(entry.slot, entry.scope) for entry in entries if entry.state == State.HELD}
    return [
        entry
        for entry in {entry.key: entry for entry in entries}.values()
        if entry.state != State.DELETED or not (entry.has_lapsed(now) or (entry.slot, entry.scope) in held)
    ]


def withdrawn(entries: Iterable[Entry], run_id: str) -> list[Entry]:
    """The run ended and changed nothing."""
    return [
        entry.held() if entry.run_id == run_id and entry.state not in _SETTLED else entry
        for entry in entries
        if entry.run_id != run_id or entry.state != State.RESERVED
    ]


def suspected(
    entries: Iterable[Entry], wanted: Iterable[Entry], tried_by: Mapping[str, str], now: float
) -> list[Entry]:
    """A name that an unfinished apply may have created stays in doubt, even if the run that retries it stops."""
    result = {entry.key: entry for entry in entries}
    for entry in wanted:
        if entry.state == State.RESERVED and entry.address in tried_by:
            result.setdefault(entry.key, entry._replace(run_id=tried_by[entry.address]).lapsed(now))
    return list(result.values())


def left_in_doubt(entries: Iterable[Entry], run_id: str, now: float) -> list[Entry]:
    """The run ended, and may have done part of its work."""
    return [entry.lapsed(now) if entry.run_id == run_id and entry.state not in _SETTLED else entry for entry in entries]
