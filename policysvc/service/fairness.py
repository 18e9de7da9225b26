"""Who goes next when workspaces and organizations want more than there is."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from threading import Condition
from typing import Generic, NamedTuple, Self, TypeVar

from policysvc.model.errors import CannotJudge

T = TypeVar("T", bound=Hashable)

SLOTS_PER_JUDGE = 8
MAX_LEASED_RUNS = 128


class Overloaded(CannotJudge, code="overloaded", status=503):
    """The service is at one of its limits. A later try may succeed."""


class Owner(NamedTuple):
    """The workspace that a piece of work counts against. Checks that name no workspace all have one owner."""

    organization: str = ""
    workspace: str = ""

    @classmethod
    def named(cls, organization: str | None, workspace: str | None) -> Self:
        return cls((organization or "").lower(), (workspace or "").lower())


class Usage:
    """How many of something each workspace and organization holds."""

    def __init__(self, owners: Collection[Owner] = ()) -> None:
        self.total = len(owners)
        self.workspaces = Counter(owners)
        self.organizations = Counter(owner.organization for owner in owners)

    def add(self, owner: Owner) -> None:
        self.total += 1
        self.workspaces[owner] += 1
        self.organizations[owner.organization] += 1

    def has_room(self, owner: Owner, limit: int) -> bool:
        """Whether the owner may take one more.

        Past `limit`, new workspaces and new organizations get an eighth each.
        """
        if not self.organizations[owner.organization]:
            return self.total < limit + limit // 4
        return self.total < (limit if self.workspaces[owner] else limit + limit // 8)


class FairQueue(Generic[T]):
    """A queue in which organizations take turns, as do the workspaces of each. Whoever holds least goes first."""

    def __init__(self) -> None:
        self.waiting: dict[T, Owner] = {}
        self.holding: dict[T, Owner] = {}
        self._clock = count()
        self._since: dict[Owner | str, int] = {}  # when each came, or last had a turn

    def join(self, ticket: T, owner: Owner) -> None:
        self.waiting[ticket] = owner
        for party in (owner, owner.organization):
            self._since.setdefault(party, next(self._clock))

    def in_order(self) -> list[T]:
        held = Usage(self.holding.values())

        def rank(ticket: T) -> tuple[int, ...]:
            owner = self.waiting[ticket]
            organization = owner.organization
            return (
                held.organizations[organization],
                self._since[organization],
                held.workspaces[owner],
                self._since[owner],
            )

        return sorted(self.waiting, key=rank)

    def admit(self, ticket: T) -> None:
        self.holding[ticket] = self.waiting.pop(ticket)
        self._send_to_the_back(self.holding[ticket])

    def leave(self, ticket: T) -> None:
        self.waiting.pop(ticket, None)
        if ticket in self.holding:
            self._send_to_the_back(self.holding.pop(ticket))
        owners = {*self.waiting.values(), *self.holding.values()}
        self._since = {party: self._since[party] for owner in owners for party in (owner, owner.organization)}

    def _send_to_the_back(self, owner: Owner) -> None:
        self._since[owner] = self._since[owner.organization] = next(self._clock)


class FairSemaphore:
    """A semaphore that admits threads in a `FairQueue`'s order. Newcomers may exceed `limit`, unless it is strict."""

    def __init__(self, limit: int, *, is_strict: bool = False) -> None:
        self._limit = limit
        self._is_strict = is_strict
        self._queue: FairQueue[Hashable] = FairQueue()
        self._changed = Condition()

    @contextmanager
    def turn(self, owner: Owner, seconds: float) -> Iterator[bool]:
        """Hold a place for the block. Yields False if none came in time."""
        ticket = object()
        try:
            yield self.take(ticket, owner, seconds)
        finally:
            self.give_back(ticket)

    def take(self, ticket: Hashable, owner: Owner, seconds: float) -> bool:
        with self._changed:
            if ticket in self._queue.holding:
                return True
            self._queue.join(ticket, owner)
            self._admit()
            if not (has_turn := self._changed.wait_for(lambda: ticket in self._queue.holding, seconds)):
                self._queue.leave(ticket)
            return has_turn

    def give_back(self, ticket: Hashable) -> None:
        with self._changed:
            self._queue.leave(ticket)
            self._admit()

    def _admit(self) -> None:
        while (ticket := self._next()) is not None:
            self._queue.admit(ticket)
            self._changed.notify_all()

    def _next(self) -> Hashable:
        queue, held = self._queue, Usage(self._queue.holding.values())
        if self._is_strict and held.total >= self._limit:
            return None
        return next((each for each in queue.in_order() if held.has_room(queue.waiting[each], self._limit)), None)


def admitted(
    queued: Mapping[str, Owner], leased: Collection[Owner], at_judges: Collection[Owner], judges: int
) -> list[str]:
    """Choose the runs that a worker leases next. `queued` has the oldest first.

    Only runs `at_judges` hold a slot; the rest of those `leased` wait for TFE.
    The slots leave a backlog to other replicas. They never keep a workspace's first run from the judges' line.
    """
    slots = SLOTS_PER_JUDGE * judges
    limit = max(MAX_LEASED_RUNS, 2 * slots)
    held, busy = Usage(leased), Usage(at_judges)
    by_owner: dict[Owner, deque[tuple[int, str]]] = defaultdict(deque)
    for position, (id, owner) in enumerate(queued.items()):
        by_owner[owner].append((position, id))

    def may_start(owner: Owner) -> bool:
        is_left_out = not busy.workspaces[owner] and busy.organizations[owner.organization] < 2 * slots
        return bool(by_owner[owner]) and held.has_room(owner, limit) and (busy.total < slots or is_left_out)

    def rank(owner: Owner) -> tuple[int, int, int]:
        return held.organizations[owner.organization], held.workspaces[owner], by_owner[owner][0][0]

    chosen = []
    while candidates := list(filter(may_start, by_owner)):
        owner = min(candidates, key=rank)
        chosen.append(by_owner[owner].popleft()[1])
        held.add(owner)
        busy.add(owner)
    return chosen
