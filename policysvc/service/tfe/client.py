"""Calls TFE: only allowed origins, on every hop, and the token only where it was meant to go."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import urljoin

import requests
import urllib3

from policysvc.model.errors import CannotJudge
from policysvc.model.limits import MIB
from policysvc.service.outbound import Session, describe_failure, origin_of, untrusted_certificate
from policysvc.service.retry import Deadline, retry
from policysvc.terraform.plan.expressions import follow

T = TypeVar("T")

JSON_API = "application/vnd.api+json"
_TIMEOUTS = (10, 30)  # to connect, and between bytes
_MAX_HOPS = 6
_CHUNK_BYTES = 256 * 1024
_LONGEST_WAIT = 60.0
_MAX_SHORT_REPLY_BYTES = MIB
_VERBS = {"GET": "download", "PATCH": "save", "POST": "save", "DELETE": "delete"}
_REDIRECTS = {"GET": (301, 302, 303, 307, 308), "PATCH": (307, 308), "POST": (307, 308), "DELETE": (307, 308)}


class TfeError(CannotJudge, code="tfe_error", status=502):
    """A call to TFE, its storage or a registry failed."""


class TfeUnavailable(TfeError):
    """TFE did not answer, or not usefully, and another try may succeed."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class TfeRefused(TfeError):
    def __init__(self, message: str, answer: int, detail: str = "") -> None:
        """`detail` is TFE's own explanation. It is kept out of the message, since it may quote what was sent."""
        super().__init__(message)
        self.detail = detail
        self.answer = answer


class OriginNotAllowed(TfeError):
    def __init__(self, message: str, origin: str) -> None:
        super().__init__(message)
        self.origin = origin


@contextmanager
def ignoring(*answers: int) -> Iterator[None]:
    """Suppress a refusal with one of these statuses."""
    try:
        yield
    except TfeRefused as refusal:
        if refusal.answer not in answers:
            raise


class TfeClient:
    """An HTTP client for allowed origins. None of its messages holds more of a URL than the origin."""

    def __init__(
        self, origins: Sequence[str], ca_bundle: Path | None = None, setting: str = "POLICYSVC_TFE_ORIGINS"
    ) -> None:
        """`setting` is the variable that lists the origins."""
        self._origins = origins
        self._setting = setting
        self._ca_bundle = ca_bundle

    def download(
        self,
        url: str,
        token: str | None,
        deadline: Deadline,
        what: str,
        read: Callable[[Iterator[bytes]], T],
        wait_for_turn: Callable[[], None] = lambda: None,
    ) -> T:
        """Download with retries. Each starts at `url`, because the storage link behind it lasts a minute."""
        action = f"Could not download {what}"

        def attempt() -> T:
            wait_for_turn()
            with self._exchange("GET", url, token, None, action) as response:
                if response.status_code != 200:
                    raise TfeUnavailable(f"{action}: TFE does not have it yet (HTTP {response.status_code}).")
                return read(_chunks(response, deadline, action))

        return retry(attempt, (TfeUnavailable,), deadline)

    def call(
        self,
        method: str,
        url: str,
        token: str | None,
        deadline: Deadline,
        what: str,
        body: bytes | None,
        wait_for_turn: Callable[[], None],
        *,
        once: bool = False,
    ) -> tuple[Mapping[str, str], bytes]:
        """Return the headers and the body of a short reply, which may be a 204."""
        action = f"Could not {_VERBS[method]} {what}"

        def attempt() -> tuple[Mapping[str, str], bytes]:
            wait_for_turn()
            with self._exchange(method, url, token, body, action, also=422) as response:
                reply = at_most(_MAX_SHORT_REPLY_BYTES, f"the reply about {what}")(_chunks(response, deadline, action))
            if response.status_code == 422:
                raise TfeRefused(f"{action}: {origin_of(url)} answered HTTP 422.", 422, _detail(reply))
            return response.headers, reply

        return attempt() if once else retry(attempt, (TfeUnavailable,), deadline)

    def call_back(self, url: str, token: str, deadline: Deadline, body: str) -> None:
        def attempt() -> None:
            with self._exchange("PATCH", url, token, body.encode(), "Could not call back"):
                pass

        retry(attempt, (TfeUnavailable,), deadline)

    @contextmanager
    def _exchange(
        self, method: str, url: str, token: str | None, body: bytes | None, action: str, also: int | None = None
    ) -> Iterator[requests.Response]:
        """Gives a successful response, or `also` one with that status."""
        home = origin = self._allowed(url, action)
        headers = {"Content-Type": JSON_API} if body else {}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        try:
            with Session(self._ca_bundle) as session:
                for hop in range(_MAX_HOPS):
                    with session.request(
                        method, url, data=body, headers=headers, timeout=_TIMEOUTS, stream=True, allow_redirects=False
                    ) as response:
                        if not response.is_redirect or response.status_code not in _REDIRECTS[method]:
                            if response.status_code != also:
                                _check_status(response, f"{action}: {origin}", redirected=hop > 0)
                            yield response
                            return
                    url = urljoin(url, response.headers["Location"])
                    origin = self._allowed(url, action)
                    if origin != home:
                        headers.pop("Authorization", None)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            if reason := untrusted_certificate(error):
                raise TfeError(
                    f"{action}: the certificate of {origin} is not trusted ({reason}). "
                    "Put its CA in the file that POLICYSVC_CA_BUNDLE names."
                ) from None
            raise TfeUnavailable(f"{action}: {describe_failure(error, origin)}.") from None
        raise TfeError(f"{action}: {origin} redirects in a loop. Check the proxies in front of TFE.")

    def _allowed(self, url: str, action: str) -> str:
        origin = origin_of(url)
        if origin is None:
            raise TfeError(f"{action}: TFE gave a link that is not a plain http(s) URL. Check TFE's host name.")
        if origin not in self._origins:
            condition = "it belongs to your TFE" if self._setting == "POLICYSVC_TFE_ORIGINS" else "you trust it"
            raise OriginNotAllowed(f"{action}: {origin} is not in {self._setting}. Add it, if {condition}.", origin)
        return origin


def at_most(size: int, what: str) -> Callable[[Iterator[bytes]], bytes]:
    def read(chunks: Iterator[bytes]) -> bytes:
        data = bytearray()
        for chunk in chunks:
            data += chunk
            if len(data) > size:
                raise TfeError(f"Could not download {what}: it is larger than {size // MIB} MiB.")
        return bytes(data)

    return read


def _check_status(response: requests.Response, subject: str, *, redirected: bool) -> None:
    status = response.status_code
    link_expired = redirected and response.request.method == "GET" and status == 403
    if status in (408, 429) or status >= 500 or link_expired:
        raise TfeUnavailable(f"{subject} answered HTTP {status}.", _requested_wait(response))
    if status >= 300:
        raise TfeRefused(f"{subject} answered HTTP {status}.", status)


def _detail(reply: bytes) -> str:
    try:
        detail = follow(json.loads(reply), ("errors", 0, "detail"))
    except (ValueError, RecursionError):
        return ""
    return f"It says: {detail.removesuffix('.')}." if isinstance(detail, str) else ""


def _requested_wait(response: requests.Response) -> float:
    reset = response.headers.get("X-RateLimit-Reset") if response.status_code == 429 else None
    try:
        return max(0, min(_LONGEST_WAIT, float(reset or response.headers.get("Retry-After", 0))))
    except ValueError:
        return 0


def _chunks(response: requests.Response, deadline: Deadline, action: str) -> Iterator[bytes]:
    # read1 returns whatever has come, so a reply that only trickles still meets the deadline.
    while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True):
        if deadline.remaining < 0:
            raise TfeUnavailable(f"{action}: time ran out.")
        yield chunk
