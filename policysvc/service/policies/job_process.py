"""Runs a job on a caller's configuration, in a process that has its own OPA and a low priority."""

import json
import logging
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from policysvc.model.errors import CannotJudge
from policysvc.policy.configuration.config_copy import ConfigCopy
from policysvc.service.database.engine import UNAVAILABLE
from policysvc.service.fairness import Overloaded
from policysvc.service.logs import configure_logging
from policysvc.terraform.plan.model import Json

log = logging.getLogger("policysvc.job")

# A job gets the folder of the unpacked copy and the path of its configuration. It yields progress, and last a result.
ConfigJob = Callable[[Path, str], Iterator[Json]]

_DIED = "The process that did this died, most likely for lack of memory. Give the service more."


class JobPermit:
    """A lock that lets one job of a kind run at a time. A caller who waits for it in vain gets `Overloaded`."""

    def __init__(self, wait_seconds: float, refusal: str) -> None:
        self._lock = threading.Lock()
        self._wait_seconds = wait_seconds
        self._refusal = refusal

    def __enter__(self) -> None:
        if not self._lock.acquire(timeout=self._wait_seconds):
            raise Overloaded(self._refusal)

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class JobProcess:
    """A running job. Iterating gives its lines as JSON, the last with `result` or `error`. Closing ends it."""

    def __init__(self, job: ConfigJob, copy: ConfigCopy, niceness: int) -> None:
        with ExitStack() as stack:
            root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="policysvc-job-")))
            copy.unpack(root)
            self._process = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", __name__, str(root), str(niceness)],
                    env={name: value for name, value in os.environ.items() if not name.startswith("POLICYSVC_")},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
            )
            self.kill = self._process.kill
            stack.callback(self.kill)
            assert self._process.stdin
            with self._process.stdin as stream:
                pickle.dump((job, copy.config), stream)
            self.close = stack.pop_all().close

    def __iter__(self) -> Iterator[bytes]:
        yield from self._process.stdout or ()
        if self._process.wait():
            yield json.dumps({"error": {"code": "cannot_judge", "message": _DIED}}).encode() + b"\n"


def _main() -> None:
    os.nice(int(sys.argv[2]))
    configure_logging()
    root, (job, config) = Path(sys.argv[1]), pickle.load(sys.stdin.buffer)
    for line in _guarded(job(root, config)):
        # Messages then name the files as the caller has them.
        print(json.dumps(line).replace(str(root), ""), flush=True)


def _guarded(lines: Iterator[Json]) -> Iterator[Json]:
    try:
        yield from lines
    except CannotJudge as error:
        yield {"error": {"code": error.code, "message": str(error)}}
    except UNAVAILABLE:
        yield {"error": {"code": "database_unavailable", "message": "The database does not answer. Try again."}}
    except Exception:
        log.exception("A job on a caller's configuration failed")
        yield {
            "error": {"code": "internal_error", "message": "This failed unexpectedly. The service's log has the place."}
        }


if __name__ == "__main__":
    _main()
