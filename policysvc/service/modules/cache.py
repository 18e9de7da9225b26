"""The versions of modules that a process has downloaded, and where it has seen git's refs point."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from policysvc.model.limits import MIB
from policysvc.terraform.source.packages import Package

MAX_MIB = 64
MAX_VERSIONS = 500
KEEP_SECONDS = 3600  # a version can be deleted and published again
MAX_REFS = 5000
_MAX_MOVES = 50  # of one ref

Key = tuple[str, str, str]  # the origin, the module or repository, and the version or git's id


class Sighting(NamedTuple):
    """What a ref pointed to, and when it was first and last seen there."""

    id: str
    dated: int  # when that commit or tag was made
    first: float
    last: float


class ModuleCache:
    """A thread-safe cache of modules' versions, which evicts the least recently used."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._entries: OrderedDict[Key, tuple[Package, float]] = OrderedDict()
        self._sightings: OrderedDict[Key, list[Sighting]] = OrderedDict()
        self._lock = threading.Lock()

    def ids_at(self, ref: Key, latest: Sighting, planned_at: float | None) -> list[str]:
        """Notes where a ref points now. Returns what it was seen to point to just after and before a plan."""
        with self._lock:
            seen = self._sightings.pop(ref, [])
            first = seen.pop().first if seen and seen[-1].id == latest.id else latest.first
            self._sightings[ref] = seen = [*seen[-_MAX_MOVES:], latest._replace(first=first)]
            if len(self._sightings) > MAX_REFS:
                self._sightings.popitem(last=False)
        moment = min(planned_at or latest.last, latest.last)
        after = next(each for each in seen if each.last >= moment)
        before = next((each for each in reversed(seen) if each.last < moment), None)
        if before is None or after.first < moment:
            return [after.id]
        # A move to a newer commit is taken to be as old as that commit. A move back may have come at any time.
        is_in_doubt = before.last > moment - KEEP_SECONDS or before.dated >= after.dated
        return [after.id, before.id] if is_in_doubt else [after.id]

    def get(self, key: Key) -> Package | None:
        with self._lock:
            package, expiry = self._entries.pop(key, (None, 0.0))
            if package is None or expiry <= self._clock():
                return None
            self._entries[key] = package, expiry
            return package

    def versions(self, origin: str, module: str) -> list[str]:
        with self._lock:
            now = self._clock()
            return [
                key[2] for key, (_, expiry) in self._entries.items() if key[:2] == (origin, module) and expiry > now
            ]

    def put(self, key: Key, package: Package) -> None:
        with self._lock:
            self._entries[key] = package, self._clock() + KEEP_SECONDS
            size = sum(each.files.bytes_held for each, _ in self._entries.values())
            while size > MAX_MIB * MIB or len(self._entries) > MAX_VERSIONS:
                _, (oldest, _) = self._entries.popitem(last=False)
                size -= oldest.files.bytes_held
