"""Calls to other servers: the origins by which they are allowed, HTTP sessions, and words for their failures."""

import ssl
from collections.abc import Iterator
from http.client import IncompleteRead
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies, select_proxy

from policysvc import __version__
from policysvc.model.errors import ConfigError

HCP_TERRAFORM = (
    "https://app.terraform.io",
    "https://archivist.terraform.io",
    "https://app.eu.terraform.io",  # the host of its storage is not known; `tfe setup` finds it
)
_DEFAULT_PORTS = {"http": 80, "https": 443}


def origin_of(url: str) -> str | None:
    """Return `scheme://host[:port]`, or None for anything but a plain http(s) URL, which all parsers read alike."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or not url.isprintable():
        return None
    if any(character in parts.netloc for character in "@\\% *") or not parts.netloc.isascii():
        return None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}")


class Session(requests.Session):
    def __init__(self, ca_bundle: Path | None) -> None:
        super().__init__()
        self.headers["User-Agent"] = f"policysvc/{__version__}"
        self.auth = lambda request: request  # or else ~/.netrc would replace our Authorization header
        if ca_bundle:
            self.mount("https://", _PrivateCa(ca_bundle))

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Redirects are the caller's to check and follow."""


class _PrivateCa(HTTPAdapter):
    """Trusts the bundle as well as the public roots, which requests adds to the context."""

    def __init__(self, ca_bundle: Path) -> None:
        super().__init__()
        self._context = trusting(ca_bundle)

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**pool, "ssl_context": self._context}


def trusting(ca_bundle: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(ca_bundle)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise ConfigError(f"Cannot use POLICYSVC_CA_BUNDLE, {ca_bundle}: {cause}. Name a PEM file.") from None
    return context


def untrusted_certificate(error: BaseException) -> str | None:
    return next((c.verify_message for c in _causes(error) if isinstance(c, ssl.SSLCertVerificationError)), None)


def describe_failure(error: BaseException, origin: str) -> str:
    """Say which hop failed and how. The error's own text quotes the URL, which may be a credential."""
    how = next(filter(None, map(_how, reversed(list(_causes(error))))), f"failed ({type(error).__name__})")
    proxy = select_proxy(origin, get_environ_proxies(origin))
    if not proxy:
        return f"the connection to {origin} {how}"
    proxy = proxy.rpartition("@")[2].rpartition("://")[2].rstrip("/")
    if isinstance(error, requests.exceptions.ProxyError):
        return f"the connection to the proxy {proxy}, on the way to {origin}, {how}"
    return f"the connection to {origin} through the proxy {proxy} {how}"


def _how(error: BaseException) -> str | None:
    match error:
        case ConnectionRefusedError():
            return "was refused"
        case ConnectionError() | ssl.SSLEOFError():
            return "was reset"
        case TimeoutError():
            return "timed out"
        case IncompleteRead():
            return "was closed in the middle of the reply"
        case ssl.SSLError():
            return f"failed in TLS ({error.reason})"
        case OSError(strerror=str(reason)):
            return f"failed ({reason})"
        case OSError() if str(error).startswith("Tunnel connection failed"):
            return f"failed ({error})"
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        # Through a proxy, urllib3 hands a cause on as an argument, without chaining it.
        wrapped = next((each for each in error.args if isinstance(each, BaseException)), None)
        error = error.__cause__ or error.__context__ or wrapped
