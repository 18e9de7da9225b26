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


def attribute(item: Any, *path: str) -> Any:
    return follow(item, ("attributes", *path))


def linked(item: Any, relationship: str, *path: str) -> Any:
    """Return the type and id of what an item is related to, or a list of those."""
    return follow(item, ("relationships", relationship, "data", *path))


def related(item: Any, relationship: str) -> str | None:
    """Return the id of what an item is related to."""
    id = linked(item, relationship, "id")
    return id if isinstance(id, str) else None


def document(kind: str, attributes: Json, **relationships: Any) -> Json:
    links = {name: {"data": data} for name, data in relationships.items()}
    return {"data": {"type": kind, "attributes": attributes} | ({"relationships": links} if links else {})}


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

    def item(self, path: str, what: str, timeout: float = 30) -> Any:
        return self.get(path, what, timeout=timeout).get("data")

    def items(self, path: str, what: str, query: Mapping[str, str] | None = None, timeout: float = 30) -> list[Json]:
        return [item for page in self.pages(path, what, query, timeout) for item in page["data"]]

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
        self, method: str, path: str, what: str, content: Json | None, timeout: float = 30, *, once: bool = False
    ) -> Json:
        """Send a write. Unless it is sent `once`, one whose reply is lost is repeated, and may then be done twice."""
        body = b"" if content is None else json.dumps(content).encode()
        url, deadline = self.origin + path, Deadline(timeout)
        _, reply = self._client.call(method, url, self._token, deadline, what, body, self._limiter.wait, once=once)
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
        headers, body = self._client.call("GET", url, token, Deadline(timeout), what, None, self._limiter.wait)
        location = headers.get("X-Terraform-Get") or self._document(body).get("location")
        return location if isinstance(location, str) else None

    def _document(self, reply: bytes) -> Json:
        try:
            found: Any = json.loads(reply or b"{}")
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict):
            advice = "Check POLICYSVC_TFE_URL." if self._token else "Check that host."
            raise TfeError(f"{self.origin} did not answer with JSON. {advice}")
        return found
