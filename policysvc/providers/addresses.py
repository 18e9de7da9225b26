"""Reads the address of a server, as a provider's argument gives it."""

import re

_CREDENTIALS = re.compile(r"(?<=://).*@|^[^/]*@|[?#].*", re.DOTALL)
_ADDRESS = re.compile(r"(?:https?://)?(?P<host>[a-z0-9._-]+?)\.?(?::(?P<port>\d+))?(?P<path>/[\w./-]*)?", re.IGNORECASE)
_LOCAL_NAMES = (".local", ".localhost", ".localdomain", ".svc", ".default", ".consul", ".docker.internal")


def without_credentials(text: str) -> str:
    """A URL may hold a password or a token."""
    return _CREDENTIALS.sub("", text)


def usual_address(text: str) -> str | None:
    """Without scheme, credentials, HTTPS's own port or a last slash. None if the text is no address."""
    found = _ADDRESS.fullmatch(without_credentials(text.strip()))
    if found is None:
        return None
    port = "" if found["port"] in (None, "443") else f":{found['port']}"
    return found["host"].lower() + port + (found["path"] or "").rstrip("/")


def is_local(address: str) -> bool:
    """Whether a usual address may lead to another server from another machine or network."""
    from ipaddress import ip_address

    host = re.split("[:/]", address)[0]
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_NAMES)
