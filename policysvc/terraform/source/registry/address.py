"""A module's address: `[HOST/]NAMESPACE/NAME/SYSTEM[//SUBDIR]` in a registry, or a git repository and a ref."""

import posixpath
import re
from typing import NamedTuple
from urllib.parse import parse_qs

_NAME = r"[0-9A-Za-z](?:[0-9A-Za-z_-]{0,62}[0-9A-Za-z])?"
_ADDRESS = re.compile(
    rf"(?:(?P<host>[0-9A-Za-z-]{{1,63}}(?:\.[0-9A-Za-z-]{{1,63}}){{1,12}}(?::[0-9]{{1,5}})?)/)?"
    rf"(?P<path>{_NAME}/{_NAME}/[0-9a-z]{{1,64}})(?://(?P<subdir>[^?]*))?"
)
_GIT_HOSTS = ("github.com", "bitbucket.org")
_GIT_SHORTHAND = re.compile(r"(?:git::)?((?:github\.com|bitbucket\.org)/[^/?]+/[^/?]+?)(?:\.git)?(?:/+([^?]*))?(\?.*)?")
_GIT_SCP = re.compile(r"(?:git::|(?=git@))([^@:/]+@[^@:/]+):/?(.*)")
# No part can begin with a dash, which git or ssh would take for an option.
_GIT_URL = re.compile(
    r"git::(?:(?P<web>https?)://(?:[^/?]*@)?|ssh://(?P<user>\w[\w.-]*@)?)"
    r"(?P<host>\w[\w.-]*|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{1,5}))?"
    r"(?P<path>(?:/(?!-|\.\.)(?:[\w.~+-]|%20)+)+)(?:/|//(?P<subdir>[^?]*))?(?:\?(?P<query>.*))?",
    re.ASCII,
)
_GIT_REF = re.compile(r"\w[\w./+@=,#-]{0,254}")
_DEFAULT_PORTS = {"http": 80, "https": 443, "ssh": 22}


class ModuleAddress(NamedTuple):
    host: str
    path: str  # NAMESPACE/NAME/SYSTEM

    def __str__(self) -> str:
        return f"{self.host}/{self.path}"


class GitAddress(NamedTuple):
    """It holds no password, token or key, whatever the source had."""

    origin: str  # scheme://host[:port]
    path: str
    user: str  # for SSH, with its "@"
    ref: str

    @property
    def url(self) -> str:
        return self.origin.replace("://", f"://{self.user}") + self.path

    def __str__(self) -> str:
        return self.origin + self.path


def is_local(source: str) -> bool:
    return source.startswith(("./", "../", ".\\", "..\\"))


def registry_source(source: str, default_host: str) -> tuple[ModuleAddress, str] | None:
    """The module and the folder inside it, or None for any other kind of source."""
    found = _ADDRESS.fullmatch(source)
    host = (found["host"] or default_host).lower().removesuffix(":443") if found else ""
    if found is None or host in _GIT_HOSTS:
        return None
    return ModuleAddress(host, found["path"]), posixpath.normpath(f"./{found['subdir'] or ''}")


def git_source(source: str) -> tuple[GitAddress, str] | None:
    """The repository and the folder inside it, or None for any other kind of source."""
    if short := _GIT_SHORTHAND.fullmatch(source):
        source = f"git::https://{short[1]}.git//{short[2] or ''}{short[3] or ''}"
    elif scp := _GIT_SCP.fullmatch(source):
        source = f"git::ssh://{scp[1]}/{scp[2]}"
    if (found := _GIT_URL.fullmatch(source)) is None:
        return None
    scheme, ref = found["web"] or "ssh", parse_qs(found["query"] or "").get("ref", ["HEAD"])[0]
    port = f":{found['port']}" if found["port"] and int(found["port"]) != _DEFAULT_PORTS[scheme] else ""
    address = GitAddress(f"{scheme}://{found['host'].lower()}{port}", found["path"], found["user"] or "", ref)
    return (address, posixpath.normpath(f"./{found['subdir'] or ''}")) if _GIT_REF.fullmatch(ref) else None
