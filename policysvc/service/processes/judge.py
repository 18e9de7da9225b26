"""A judge process. It takes one plan at a time, so a plan that kills it takes no other run along."""

import gc
import logging
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection, wait

from policysvc.model.errors import CannotJudge, TooLarge
from policysvc.service import metrics
from policysvc.service.database.engine import UNAVAILABLE
from policysvc.service.logs import run_fields
from policysvc.service.retry import Deadline
from policysvc.service.runs.judge import Judge
from policysvc.service.runs.judge_client import JUDGE_SECONDS, READY, StateOrder, database_outage
from policysvc.service.runs.memory_limit import no_limit
from policysvc.service.runs.needs import FetchNeeded

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 1
_SPARE_SECONDS = 60


def run_judge(open_judge: Callable[[], Judge], work: socket.socket, probes: socket.socket) -> None:
    # The supervisor ends us once the others have drained, even if a signal went to the whole group.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    judge = open_judge()
    threading.Thread(target=_answer_probes, args=(judge, probes), daemon=True).start()
    # A plan is millions of containers and no cycles: collecting while one is alive only costs time.
    gc.freeze()
    gc.disable()
    while True:
        _take(judge, _accept(work))


def run_spare(open_judge: Callable[[], Judge], work: socket.socket) -> None:
    """Run a judge that has an OPA and a rulebook only while it is needed."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while True:
        wait([work])
        with closing(open_judge()) as judge:
            idle = Deadline(_SPARE_SECONDS)
            while idle.remaining > 0:
                _answer(judge.rulebook.keep_up)
                if wait([work], _REFRESH_SECONDS):
                    with _accept(work) as client:
                        # If the configuration is broken, only the others have the last good one.
                        if _answer(judge.require_ready) is None:
                            _take(judge, client)
                    idle = Deadline(_SPARE_SECONDS)
        del judge
        gc.collect()


def _take(judge: Judge, client: Connection) -> None:
    with client, suppress(OSError, EOFError):
        signal.alarm(JUDGE_SECONDS)  # its default action ends a judge that is stuck
        _serve(judge, client)
    signal.alarm(0)
    gc.collect()


def _serve(judge: Judge, client: Connection) -> None:
    order, has_source = client.recv()
    plan = client.recv_bytes()
    source = client.recv_bytes() if has_source else None
    identifiers = {"run_id": order.run.id, "task_result_id": order.run.task_result_id}
    run_fields.set({name: value for name, value in identifiers.items() if value})
    started = time.monotonic()
    if isinstance(order, StateOrder):
        client.send(_answer(partial(judge.learn_state, order, plan)))
        return
    answer = _answer(partial(judge.check, order, plan, source))
    metrics.judging.observe(time.monotonic() - started)
    client.send(answer)


def _answer_probes(judge: Judge, probes: socket.socket) -> None:
    probes.settimeout(_REFRESH_SECONDS)
    while True:
        with no_limit:
            _answer(judge.rulebook.keep_up)
        with suppress(OSError, EOFError), _accept(probes) as client:
            question = judge.require_ready if client.recv() == READY else judge.reading_revision
            with no_limit:
                client.send(_answer(question))


def _accept(listener: socket.socket) -> Connection:
    return Connection(listener.accept()[0].detach())


def _answer(action: Callable[[], object]) -> object:
    """Return the result, or an error that is safe to show and to send to another process."""
    try:
        return action()
    except FetchNeeded as needs:
        return FetchNeeded(*needs.args)  # without the traceback, which holds the plan
    except CannotJudge as error:
        # Rebuilt without its constructor's arguments and attributes, which may quote the plan.
        kind = next(kind for kind in type(error).__mro__ if "code" in vars(kind))
        return kind(str(error))
    except MemoryError:
        return TooLarge("The plan does not fit in memory. Split the workspace, or give the service more.")
    except UNAVAILABLE as error:
        return database_outage(error)
    except Exception:
        log.exception("Judging failed")
        return CannotJudge("policysvc failed unexpectedly on this plan. The service's log has the place.")
