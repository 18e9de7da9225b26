"""The dispatcher process: says whose order goes to a judge next. It never sees a plan.

A turn lasts until its connection closes, so a process that dies gives back all that it held.
"""

import signal
import socket
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from policysvc.service.fairness import FairQueue, Owner, Usage
from policysvc.service.runs.judge_client import JUDGES_SOCKET, SPARE_SOCKETS

SLOW_SECONDS = 2  # a quicker order frees its judge about as soon as a spare could start
_TICK_SECONDS = 0.25


class Dispatcher:
    def __init__(self, listener: socket.socket, judges: int) -> None:
        self._listener = listener
        self._judges = judges
        self._clients: set[Connection] = set()
        self._queue: FairQueue[Connection] = FairQueue()
        self._may_use_spare: set[Connection] = set()
        self._sent_to: dict[Connection, str] = {}
        self._last_turn = 0.0

    def run(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as a judge does
        while True:
            for ready in wait([self._listener, *self._clients], _TICK_SECONDS if self._queue.waiting else None):
                if isinstance(ready, Connection):
                    self._hear(ready)
                else:
                    self._clients.add(Connection(self._listener.accept()[0].detach()))
            while turn := self._next_turn():
                self._give(*turn)

    def _hear(self, client: Connection) -> None:
        try:
            owner, may_use_spare = client.recv()
        except (OSError, EOFError):
            self._queue.leave(client)
            self._sent_to.pop(client, None)
            self._may_use_spare.discard(client)
            self._clients.remove(client)
            client.close()
            return
        self._queue.join(client, owner)
        if may_use_spare:
            self._may_use_spare.add(client)

    def _next_turn(self) -> tuple[Connection, str] | None:
        in_use, waiting = list(self._sent_to.values()), self._queue.in_order()
        if waiting and in_use.count(JUDGES_SOCKET) < self._judges:
            return waiting[0], JUDGES_SOCKET
        spares = [name for name in SPARE_SOCKETS if name not in in_use]
        if spares and time.monotonic() - self._last_turn > SLOW_SECONDS:
            held = Usage(self._queue.holding.values())
            for client in waiting:
                if client in self._may_use_spare and _is_shut_out(self._queue.waiting[client], held):
                    return client, spares[0]
        return None

    def _give(self, client: Connection, name: str) -> None:
        self._queue.admit(client)
        self._sent_to[client] = name
        if name == JUDGES_SOCKET:
            self._last_turn = time.monotonic()
        with suppress(OSError):  # it has left, as we are about to hear
            client.send(name)


def _is_shut_out(owner: Owner, held: Usage) -> bool:
    """Whether one other workspace, or one other organization, has every judge that is at work."""
    by_workspace = len(held.workspaces) == 1 and owner not in held.workspaces
    return by_workspace or (len(held.organizations) == 1 and owner.organization not in held.organizations)
