"""TFE's API, called with the operator's token and within its rate limit."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urljoin

from policysvc.model.limits import MIB
from policysvc.service.outbound import origin_of
from policysvc.service.retry import Deadline
from policysvc.service.tfe.client import TfeClient, TfeError, at_most
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

T = TypeVar("T")

# TFE allows a user 30. The rest is left for live runs, which share the token.
REQUESTS_A_SECOND = 26
_PAGE_SIZE = 100
_MAX_REPLY_BYTES = 32 * MIB


class RateLimiter:
    """Spaces the calls of all threads evenly."""

    def __init__(self, per_second: float) -> None:
        self._gap = 1 / per_second
        self._next = 0.0
        self._lock = threading.Lock()

    def wait(self) -> None:
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next)
            self._next = turn + self._gap
        time.sleep(turn - now)


def route(*segments: str) -> str:
    """Return a path of the API, in which a name cannot stand for more than one segment."""
    if {".", "..", ""} & set(segments):
        raise TfeError("A name for TFE is empty, or only dots. Check the organization and the workspace.")
    return "/api/v2/" + "/".join(quote(segment, safe="") for segment in segments)


class TfeApi:
    """A thread-safe client. `what` names the thing for an error, and `timeout` is the seconds for retries."""

    def __init__(self, client: TfeClient, origin: str, token: str, limiter: RateLimiter | None = None) -> None:
        self.origin = origin
        self._client = client
        self._token = token
        self._limiter = limiter or RateLimiter(REQUESTS_A_SECOND)

    def get(self, path: str, what: str, query: Mapping[str, str | int] | None = None, timeout: float = 30) -> Json:
        link = f"{path}?{urlencode(query)}" if query else path
        return self._document(self.download(link, what, at_most(_MAX_REPLY_BYTES, what), timeout))

    def pages(
        self, path: str, what: str, query: Mapping[str, str | int] | None = None, timeout: float = 30
    ) -> Iterator[Json]:
        """Yield each page's whole document. Its `data` is a list of objects that have an `id`."""
        number = 1
        while True:
            page = self.get(path, what, {**(query or {}), "page[number]": number, "page[size]": _PAGE_SIZE}, timeout)
            data, following = page.get("data"), follow(page, ("meta", "pagination", "next-page"))
            is_list = isinstance(data, list) and all(isinstance(follow(item, ("id",)), str) for item in data)
            if not is_list or following not in (None, number + 1):
                raise TfeError(f"Could not download {what}: {self.origin} did not answer with a page of a list.")
            yield page
            if following is None:
                return
            number += 1

    def send(
        self, method: str, path: str, what: str, document: Json | None, timeout: float = 30, *, once: bool = False
    ) -> Json:
        """Send a write. Unless it is sent `once`, one whose reply is lost is repeated, and may then be done twice."""
        body = b"" if document is None else json.dumps(document).encode()
        url, deadline = self.origin + path, Deadline(timeout)
        reply = self._client.send(method, url, self._token, deadline, what, body, self._limiter.wait, once=once)
        return self._document(reply)

    def download(self, link: str, what: str, read: Callable[[Iterator[bytes]], T], timeout: float = 30) -> T:
        """Download a link, which may be relative. One to another origin is its own credential, and gets no token."""
        url = urljoin(self.origin, link)
        if origin_of(url) != self.origin:
            return self._client.download(url, None, Deadline(timeout), what, read)
        return self._client.download(url, self._token, Deadline(timeout), what, read, self._limiter.wait)

    def module_location(self, url: str, what: str, timeout: float = 30) -> str | None:
        """Return where a registry says that a module is: in a header or, as OpenTofu allows, in the body."""
        token = self._token if origin_of(url) == self.origin else None
        deadline, wait = Deadline(timeout), self._limiter.wait
        header, body = self._client.header_and_body(url, token, deadline, what, "X-Terraform-Get", wait)
        location = header or self._document(body).get("location")
        return location if isinstance(location, str) else None

    def _document(self, reply: bytes) -> Json:
        try:
            document: Any = json.loads(reply or b"{}")
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict):
            advice = "Check POLICYSVC_TFE_URL." if self._token else "Check that host."
            raise TfeError(f"{self.origin} did not answer with JSON. {advice}")
        return document
