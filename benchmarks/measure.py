"""Wall time and peak memory of work that spans several processes."""

import compileall
import json
import resource
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.paths import ROOT
from tests.support.programs import put_on_path

MIB = 1024 * 1024
POLICYSVC = Path(sys.executable).with_name("policysvc")
Work = Callable[[], object]


def prepare() -> None:
    """An installed policysvc has its byte code, which a checkout may lack."""
    put_on_path("opa")
    compileall.compile_dir(ROOT / "policysvc", quiet=1)


def conftest_messages(output: str) -> set[str]:
    results = json.loads(output)
    return {each["msg"] for result in results for kind in ("failures", "warnings") for each in result.get(kind, ())}


def median_seconds(contenders: Mapping[str, Work], rounds: int) -> dict[str, float]:
    """The contenders take turns, so that a change in the machine's speed touches all alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(found) for name, found in times.items()}


def cpu_seconds(work: Work) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def peak_mib(work: Work, root: int | None = None) -> float:
    """The highest memory of `root` and all below it or, without one, of all that `work` starts.

    A page that several of them share counts once.
    """
    top = psutil.Process(root)
    earlier = set() if root else {top, *top.children(recursive=True)}
    peak = 0
    worker = threading.Thread(target=work)
    worker.start()
    while worker.is_alive():
        with suppress(psutil.Error):
            processes = {top, *top.children(recursive=True)} - earlier
            peak = max(peak, sum(process.memory_full_info().pss for process in processes))
        worker.join(0.005)
    return peak / MIB


def command(*arguments: object, statuses: Sequence[int] = (0,)) -> Callable[[], str]:
    def run() -> str:
        done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True)
        if done.returncode not in statuses:
            raise RuntimeError(f"{arguments[0]} exited with {done.returncode}: {done.stderr}")
        return done.stdout

    return run
