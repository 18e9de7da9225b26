"""Requests to OPA's REST API, and its errors in our words.

A request is sent at once and its answer read later, so that Python can go on with other work meanwhile.
"""

import json
import socket
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

from policysvc.model.errors import OpaUnavailable, PolicyError
from policysvc.policy.opa.servers import Server

if TYPE_CHECKING:
    from http.client import HTTPConnection

T = TypeVar("T")
# Call it once. It waits for the result.
Pending = Callable[[], T]

# OPA holds each request's input in memory, so only a few are under way at a time.
_MAX_UNDER_WAY = 2

# A killed OPA goes on accepting connections until its last thread ends.
_DYING_SECONDS = 0.5

_Response = tuple[int, bytes]  # the status and the body


def overlapped(begun: Iterable[Pending[T]]) -> Pending[list[T]]:
    """Collect the results of requests.

    Each item of a lazy iterable is begun while OPA still works on the one before it.
    """
    results: list[T] = []
    under_way: deque[Pending[T]] = deque()
    for pending in begun:
        under_way.append(pending)
        if len(under_way) > _MAX_UNDER_WAY:
            results.append(under_way.popleft()())
    return lambda: results + [pending() for pending in under_way]


class BuiltinError(PolicyError):
    """A Rego built-in function failed. Its message may quote a plan's values, so `detail` is not for display."""

    def __init__(self, message: str, detail: str) -> None:
        super().__init__(message)
        self.detail = detail


class Api:
    def __init__(self, server: Server, timeout: int) -> None:
        self._server = server
        self._timeout = timeout

    def request(self, method: str, path: str, body: bytes = b"") -> dict[str, Any]:
        return self.begin(method, path, body)()

    def begin(self, method: str, path: str, body: bytes) -> Pending[dict[str, Any]]:
        from http.client import HTTPException

        try:
            first: Pending[dict[str, Any]] | None = self._send(method, path, body)
        except TimeoutError:
            raise self._too_slow() from None
        except (OSError, HTTPException):
            first = None

        def once_more() -> dict[str, Any]:
            time.sleep(_DYING_SECONDS)  # OPA may be restarting
            return self._send(method, path, body)()

        def reply() -> dict[str, Any]:
            for attempt in filter(None, (first, once_more)):
                try:
                    return attempt()
                except TimeoutError:
                    raise self._too_slow() from None
                except (OSError, HTTPException) as error:
                    cause = getattr(error, "strerror", None) or type(error).__name__
            raise OpaUnavailable(f"{self._server.description} does not answer ({cause}). Check that it is running.")

        return reply

    def _too_slow(self) -> PolicyError:
        return PolicyError(
            f"OPA gave no result in {self._timeout} s. Simplify the policy, or raise POLICYSVC_POLICY_TIMEOUT_SECONDS."
        )

    def _send(self, method: str, path: str, body: bytes) -> Pending[dict[str, Any]]:
        exchange = _Exchange(self._server.connect(self._timeout), method, path, body)
        return lambda: self._read(method, *exchange.answer())

    def _read(self, method: str, status: int, content: bytes) -> dict[str, Any]:
        try:
            reply = dict(json.loads(content or b"{}"))
        except (ValueError, TypeError):
            reply = {}
        if status < 300 or (status == 404 and method == "DELETE"):
            return reply
        if status in (400, 500) and "code" in reply:
            raise _policy_error(reply)
        raise OpaUnavailable(
            f"{self._server.description} answered HTTP {status}. "
            "Check that it is OPA 1.x and lets policysvc use its data and policy APIs."
        )


def _policy_error(reply: dict[str, Any]) -> PolicyError:
    error = (reply.get("errors") or [reply])[0]
    location = error.get("location") or {}
    file = str(location.get("file", "")).split("/", 2)[-1]
    place = f" at {file}:{location.get('row')}" if file else ""
    if error.get("code") in ("eval_builtin_error", "eval_type_error"):
        function = str(error.get("message")).partition(":")[0]
        return BuiltinError(f"The Rego function {function} failed{place}. Guard its arguments.", error.get("message"))
    return PolicyError(f"OPA reported {error.get('code')}{place}: {error.get('message')}")


class _Exchange:
    """One request, whose answer is read as soon as it comes, since OPA locks its store until then.

    A large answer left in the socket would hold up every load and lease, ours and other processes' alike. So a thread
    reads it, whatever the caller is doing.
    """

    def __init__(self, connection: "HTTPConnection", method: str, path: str, body: bytes) -> None:
        try:
            connection.request(method, path, body)
        except BaseException:
            connection.close()
            raise
        self._outcome: SimpleQueue[_Response | Exception] = SimpleQueue()
        # Hanging up cancels an evaluation whose answer nobody waits for any more.
        weakref.finalize(self, _hang_up, connection.sock)
        threading.Thread(target=_take_in, args=(connection, self._outcome), daemon=True).start()

    def answer(self) -> _Response:
        outcome = self._outcome.get()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def _take_in(connection: "HTTPConnection", outcome: "SimpleQueue[_Response | Exception]") -> None:
    try:
        with closing(connection):  # which also cancels an evaluation that is past its time
            response = connection.getresponse()
            outcome.put((response.status, response.read()))
    except Exception as error:
        outcome.put(error)


def _hang_up(sock: socket.socket) -> None:
    with suppress(OSError):  # it is closed once the answer has come
        sock.shutdown(socket.SHUT_RDWR)
