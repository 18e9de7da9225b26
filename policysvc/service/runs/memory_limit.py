"""Limits a judge's memory while it parses a plan, since JSON such as `[{},{},...]` takes 25 times its size."""

import resource
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from policysvc.model.errors import TooLarge
from policysvc.model.limits import MIB

MAX_GROWTH = 16  # times the size of the JSON
_SPARE_BYTES = 64 * MIB

# The limit is the whole process's, and an OPA that started under it would keep it. So other threads work under this.
no_limit = threading.Lock()


@contextmanager
def limited_for(size: int) -> Iterator[None]:
    """Raise TooLarge if the block takes more memory than a plan of `size` bytes may. Only Linux enforces it."""
    if sys.platform != "linux":
        yield
        return
    with no_limit:
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        limit = _data_bytes() + _SPARE_BYTES + MAX_GROWTH * size
        if soft != resource.RLIM_INFINITY and soft < limit:  # the operator's own limit is stricter
            yield
            return
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
        try:
            yield
        except MemoryError:
            raise TooLarge(
                f"Reading the plan took over {MAX_GROWTH} times its size in memory, which is far more than "
                "Terraform's plans take. Send what `terraform show -json` prints, unchanged."
            ) from None
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _data_bytes() -> int:
    """Return how much of this process counts against RLIMIT_DATA."""
    return int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
