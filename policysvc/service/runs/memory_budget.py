"""Bounds the memory that plans and archives take on their way to a judge. They never touch a disk."""

import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO

from policysvc.model.errors import TooLarge
from policysvc.model.limits import MIB, Limits, plan_too_large
from policysvc.service.fairness import FairSemaphore, Overloaded, Owner
from policysvc.service.retry import Deadline

SMALL_BYTES = 4 * MIB
PLAN, SOURCE = "plan", "source"
_NOBODY = Owner()


def source_too_large(limits: Limits) -> TooLarge:
    return TooLarge(
        f"The source archive is larger than {limits.max_source_mib} MiB. "
        "Trim it with .terraformignore, or raise POLICYSVC_MAX_SOURCE_MIB."
    )


class MemoryBudget:
    """Lets only `permits` requests keep large files in memory at once. Their owners take turns."""

    def __init__(self, permits: int, limits: Limits) -> None:
        self.limits = limits
        self.permits = FairSemaphore(permits, is_strict=True)
        self._bytes_aside = 0
        self._lock = threading.Lock()

    @contextmanager
    def reader(self, timeout: float, owner: Owner = _NOBODY) -> Iterator["BudgetedReader"]:
        reader = BudgetedReader(self, timeout, owner)
        try:
            yield reader
        finally:
            reader.files.clear()
            self.permits.give_back(reader)

    @contextmanager
    def room_aside(self, size: int) -> Iterator[bool]:
        """Reserve memory for files that are set aside, or yield False. Together they may take as much as one plan."""
        with self._lock:
            fits = self._bytes_aside + size <= self.limits.max_plan_mib * MIB
            self._bytes_aside += size * fits
        try:
            yield fits
        finally:
            with self._lock:
                self._bytes_aside -= size * fits


class BudgetedReader:
    """Reads the files of one request. Once one is large, it needs one of the budget's permits."""

    def __init__(self, budget: MemoryBudget, timeout: float, owner: Owner) -> None:
        self.timeout = timeout  # the seconds that it waits for a permit
        self.owner = owner
        self.files: dict[str, bytes] = {}  # those that have come whole
        self._budget = budget

    @property
    def large_files(self) -> list[str]:
        return [name for name, data in self.files.items() if len(data) > SMALL_BYTES]

    def read_plan(self, chunks: Iterable[bytes]) -> bytes:
        limits = self._budget.limits
        return self._read(PLAN, chunks, limits.max_plan_mib, plan_too_large(limits))

    def read_source(self, chunks: Iterable[bytes]) -> bytes:
        limits = self._budget.limits
        return self._read(SOURCE, chunks, limits.max_source_mib, source_too_large(limits))

    def expect(self, size: int) -> None:
        if size > SMALL_BYTES:
            self._require_permit(self.timeout)

    @contextmanager
    def set_aside(self, deadline: Deadline) -> Iterator[None]:
        """Compress large files during a wait on the network, so that others may have their permit meanwhile."""
        packed = {name: zlib.compress(self.files.pop(name), 1) for name in self.large_files}
        with self._budget.room_aside(sum(map(len, packed.values()))) as fits:
            if fits:
                self._budget.permits.give_back(self)
            yield
            if packed:
                self._require_permit(deadline.remaining)
        self.files |= {name: zlib.decompress(data) for name, data in packed.items()}

    def _require_permit(self, seconds: float) -> None:
        if not self._budget.permits.take(self, self.owner, seconds):
            raise Overloaded("Too many large plans are being judged. Try again, or raise POLICYSVC_JUDGES.")

    def _read(self, name: str, chunks: Iterable[bytes], limit_mib: int, too_large: TooLarge) -> bytes:
        try:
            with BytesIO() as buffer:
                for chunk in chunks:
                    size = buffer.tell() + len(chunk)
                    if size > limit_mib * MIB:
                        raise too_large
                    self.expect(size)
                    buffer.write(chunk)
                self.files[name] = buffer.getvalue()
        except Exception:
            if not self.large_files:  # a download may now pause before its next try
                self._budget.permits.give_back(self)
            raise
        return self.files[name]
