"""A workspace's entries in the ledger, and how each event changes them. Nothing here touches the database.

A name is freed only by `carried_out` and by `synced`. Any other event can at most mark it as probably gone.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from policysvc.inventory.keys.model import ANY_PARTITION, KeyScope, decode_part, is_placeholder
from policysvc.inventory.model import grouped
from policysvc.inventory.views.estate import State
from policysvc.service.hashing import HASH_PREFIX

FROM_STATE = "from state"  # in place of a run's id, for a name that a sync or an import showed first


class Entry(NamedTuple):
    """One row of `ledger_names`. Sensitive text is hashed. Each run that reserves a name has an entry of its own."""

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
    expires_at: float | None  # of a reservation whose apply is not known to have begun, or of a deleted name
    lingers_for: float | None = None  # while `destroying`: the seconds for which the name will outlive the object
    content: str | None = None  # keyed hashes of what it writes, if another may write the same
    brought_by: str | None = None  # while it is being given up: the `run_id` that it had before
    probably_gone: bool = False  # something suggests that the object is not there, and nothing proves it

    @property
    def parts(self) -> tuple[str, str, str, str]:
        return self.account, self.region, self.zone, self.parent

    @property
    def scope(self) -> KeyScope:
        return KeyScope._make(map(decode_part, self.parts))

    @property
    def origin(self) -> str:
        return self.run_id if self.brought_by is None else self.brought_by

    @property
    def is_given_up(self) -> bool:
        return self.state in (State.DESTROYING, State.FORGETTING)

    @property
    def is_in_state(self) -> bool:
        return self.state == State.HELD or self.is_given_up

    def may_be_in_place_of(self, other: "Entry") -> bool:
        """Whether no part of their scopes is known to differ."""
        return all(
            one == two or not _are_comparable(one, two) for one, two in zip(self.parts, other.parts, strict=True)
        )

    def has_lapsed(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def held(self) -> "Entry":
        return self._replace(state=State.HELD, run_id=self.origin, expires_at=None, lingers_for=None, brought_by=None)

    def deleted(self, at: float) -> "Entry":
        free_at = at + (self.lingers_for or 0)
        expires_at = free_at if free_at < math.inf else None
        return self._replace(
            state=State.DELETED, expires_at=expires_at, lingers_for=None, brought_by=None, probably_gone=False
        )

    def lapsed(self, now: float) -> "Entry":
        return self._replace(expires_at=min(self.expires_at or now, now))

    def doubted(self) -> "Entry":
        return self._replace(probably_gone=self.state != State.DELETED)


class EntryIndex:
    """Finds the entries that stand for the same object as another."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._by_key = grouped(((entry.slot, entry.address), entry) for entry in entries)

    def like(self, entry: Entry) -> list[Entry]:
        return [each for each in self._by_key.get((entry.slot, entry.address), ()) if each.may_be_in_place_of(entry)]


def _are_comparable(one: str, other: str) -> bool:
    is_vague = any(is_placeholder(text) or text == ANY_PARTITION.text for text in (one, other))
    return not is_vague and one.startswith(HASH_PREFIX) == other.startswith(HASH_PREFIX)


def _found_again(
    entries: Iterable[Entry], present: Collection[Entry], usual_slots: Mapping[str, str]
) -> tuple[dict[Entry, list[Entry]], list[Entry]]:
    """Return the entries that each present object had, and then the other entries.

    An object may have moved to another address. Its slot changes if its name becomes sensitive, or with the facts.
    """
    by_slot = grouped((each.slot, each) for each in present)
    by_name = grouped(((each.address, each.name), each) for each in present)
    earlier: dict[Entry, list[Entry]] = {each: [] for each in present}
    others = []
    for entry in entries:
        namesakes = by_slot.get(usual_slots.get(entry.slot, entry.slot)) or by_name.get((entry.address, entry.name), [])
        alike = [each for each in namesakes if entry.state != State.DELETED and each.may_be_in_place_of(entry)]
        same = next((each for each in alike if each.address == entry.address), None)
        if same := same or next((each for each in alike if _says_as_much(each, entry)), None):
            earlier[same].append(entry)
        else:
            others.append(entry)
    return earlier, others


def _says_as_much(shown: Entry, earlier: Entry) -> bool:
    return all(new == old or is_placeholder(old) for new, old in zip(shown.parts, earlier.parts, strict=True))


def _as_held(shown: Entry, earlier: Collection[Entry]) -> Entry:
    """Return `shown` as held, with the run that brought its name in and any scope that only earlier entries know."""
    before = max(earlier, key=lambda each: each.is_in_state, default=shown)
    account, region, zone, parent = (
        old if is_placeholder(new) and not is_placeholder(old) else new
        for new, old in zip(shown.parts, before.parts, strict=True)
    )
    return shown.held()._replace(run_id=before.origin, account=account, region=region, zone=zone, parent=parent)


def learned(
    entries: Iterable[Entry], planned: Collection[Entry], usual_slots: Mapping[str, str], is_partial: bool, now: float
) -> list[Entry]:
    """Apply a plan's view of the state. Nothing says how old that view is, so it frees no name."""
    earlier, others = _found_again(entries, [each for each in planned if each.is_in_state], usual_slots)
    wanted = EntryIndex(each for each in planned if each.state == State.RESERVED)
    kept = [each if is_partial or (not each.is_in_state and wanted.like(each)) else each.doubted() for each in others]
    return _current([*kept, *(_as_held(shown, before) for shown, before in earlier.items())], now)


def synced(
    entries: Iterable[Entry],
    in_state: Collection[Entry],
    usual_slots: Mapping[str, str],
    failed_runs: Collection[str] | None,
    now: float,
) -> list[Entry]:
    """Apply a state. `failed_runs` are those whose apply broke off, or None if the state may not be the newest."""
    earlier, others = _found_again(entries, in_state, usual_slots)
    result = []
    for shown, before in earlier.items():
        pending = [each._replace(probably_gone=False) for each in before if each.is_given_up]
        result += pending[:1] or [_with_hashed_place(_as_held(shown, before), before)]
    for entry in others:
        if entry.state == State.DELETED or (failed_runs is None and entry.state == State.RESERVED):
            result.append(entry)
        elif failed_runs is None:
            result.append(entry.doubted())
        elif entry.state == State.RESERVED and entry.run_id in failed_runs:
            result.append(entry.lapsed(now))  # state does not show a create whose response was lost
        elif entry.state == State.RESERVED and not entry.has_lapsed(now):
            result.append(entry)
        elif entry.lingers_for:
            result.append(entry.deleted(now))
    return _current(result, now)


def _with_hashed_place(entry: Entry, earlier: Iterable[Entry]) -> Entry:
    """Keep an account or a region hashed. Only a plan has the provider blocks that show it to be sensitive."""
    for each in earlier:
        account, region = (
            old if old.startswith(HASH_PREFIX) else new
            for new, old in zip(entry.parts[:2], each.parts[:2], strict=True)
        )
        entry = entry._replace(account=account, region=region)
    return entry


def changes_among(planned: Collection[Entry]) -> list[Entry]:
    """Return the names that a plan takes or gives up. A replacement under the same name does neither."""
    staying = EntryIndex(entry for entry in planned if entry.state == State.HELD)
    return [entry for entry in planned if entry.state == State.RESERVED or not staying.like(entry)]


def promised(entries: Iterable[Entry], changes: Collection[Entry], run_id: str, now: float) -> list[Entry]:
    """Reserve what a run creates, and mark what it gives up, since it may go on to its apply."""
    giving_up = EntryIndex(change for change in changes if change.is_given_up)
    reserving = [change for change in changes if change.state == State.RESERVED]
    renewed, result, lapsed = EntryIndex(reserving), [], {}
    for entry in entries:
        if entry.is_in_state and (found := giving_up.like(entry)):
            marks = {"state": found[0].state, "lingers_for": found[0].lingers_for}
            result.append(entry._replace(run_id=run_id, brought_by=entry.origin, **marks))  # type: ignore[arg-type]
        elif entry.state != State.RESERVED or not renewed.like(entry):
            result.append(entry)
        elif entry.run_id != run_id and entry.has_lapsed(now):
            lapsed[entry.slot, entry.address, entry.parts] = entry  # one says as much as many
        elif entry.run_id != run_id:
            result.append(entry._replace(probably_gone=False))
    return [*result, *lapsed.values(), *reserving]


def carried_out(entries: Iterable[Entry], changes: Collection[Entry], applied_at: float, now: float) -> list[Entry]:
    """Apply changes that have happened, whether or not their run passed and whatever was planned since."""
    entries = list(entries)
    given_up = EntryIndex(change for change in changes if change.is_given_up)
    creates = [change for change in changes if change.state == State.RESERVED]
    created, in_state = EntryIndex(creates), EntryIndex(entry for entry in entries if entry.is_in_state)
    result = [entry for entry in entries if not (entry.is_in_state and (given_up.like(entry) or created.like(entry)))]
    result = [each for each in result if not (each.has_lapsed(now) and created.like(each))]
    result += [change.deleted(applied_at) for change in changes if change.lingers_for]
    for change in creates:
        if before := next(iter(given_up.like(change) and in_state.like(change)), None):
            result.append(change.held()._replace(run_id=before.origin))  # a replacement
        elif seen := next(iter(in_state.like(change)), None):  # by a later plan, which may be giving it up
            field = "brought_by" if seen.is_given_up else "run_id"
            result.append(seen._replace(probably_gone=False, **{field: change.run_id}))  # type: ignore[arg-type]
        else:
            result.append(change.held())
    return _current(result, now)


def doubted(entries: Iterable[Entry], given_up: Iterable[Entry]) -> list[Entry]:
    """Mark entries as probably gone. They were given up at some time, perhaps before their object was made."""
    index = EntryIndex(given_up)
    return [entry.doubted() if entry.is_in_state and index.like(entry) else entry for entry in entries]


def confirmed(entries: Iterable[Entry], run_id: str, now: float) -> list[Entry]:
    """Apply a run of whose changes nothing is known but what it was promised."""
    entries = list(entries)
    own = [entry for entry in entries if entry.run_id == run_id and entry.state not in (State.HELD, State.DELETED)]
    return withdrawn(carried_out(entries, own, now, now), run_id)


def _current(entries: list[Entry], now: float) -> list[Entry]:
    """Drop the deleted names that are free again or were restored."""
    held = {(entry.slot, entry.scope) for entry in entries if entry.state == State.HELD}
    deleted = {(entry.slot, entry.address): entry for entry in entries if entry.state == State.DELETED}
    return [
        *(entry for entry in entries if entry.state != State.DELETED),
        *(entry for entry in deleted.values() if not (entry.has_lapsed(now) or (entry.slot, entry.scope) in held)),
    ]


def withdrawn(entries: Iterable[Entry], run_id: str) -> list[Entry]:
    """Undo what a run was promised, since it will change nothing."""
    return [
        entry.held() if entry.run_id == run_id and entry.is_given_up else entry
        for entry in entries
        if entry.run_id != run_id or entry.state != State.RESERVED
    ]


def left_in_doubt(entries: Iterable[Entry], run_id: str, now: float) -> list[Entry]:
    """Let a run's reservations lapse, since it failed and no apply of it was heard of."""
    entries = list(entries)
    lapsed = [entry.lapsed(now) for entry in entries if entry.run_id == run_id and entry.state == State.RESERVED]
    return withdrawn(entries, run_id) + lapsed
