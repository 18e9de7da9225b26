"""Trying again, with backoff, for as long as a run allows."""

import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger(__name__)

_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 10.0


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return self._end - time.monotonic()


def retry(action: Callable[[], T], transient: tuple[type[Exception], ...], deadline: Deadline) -> T:
    """Call `action` until it works or time is up, then raise the last error. An error's `wait` asks for a pause."""
    backoff = _FIRST_PAUSE
    while True:
        try:
            return action()
        except transient as error:
            pause = backoff * random.uniform(0.5, 1) + getattr(error, "wait", 0)
            if pause > deadline.remaining:
                raise
            log.warning(str(error).partition("\n")[0], extra={"retry_in": round(pause, 2)})
        time.sleep(pause)
        backoff = min(backoff * 2, _LONGEST_PAUSE)
