"""Parses the `source` of a module call: a local path, a registry's address, a git repository or another URL."""

import posixpath
import re
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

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

_PARTS = re.compile(
    r"(?:(?P<getter>[A-Za-z0-9]+)::)?(?:(?P<scheme>[A-Za-z][\w+.-]*)://)?"
    # A password may hold "@" or "/", but a number before "/" is a port.
    r"(?:(?P<user>[^/?]*|[^/?:@]*:(?!\d+/)[^?@]*)@)?(?P<place>[^?]*)(?:\?(?P<query>.*))?",
    re.DOTALL,
)
_GETTERS = {"git": "git", "hg": "mercurial", "s3": "s3", "gcs": "gcs", "http": "http", "https": "http", "oci": "oci"}
_SHORTHANDS = (
    ("git", re.compile(r"(?:github\.com|bitbucket\.org)/")),
    ("s3", re.compile(r"[^/]*\.amazonaws\.com/")),
    ("gcs", re.compile(r"[^/]*\.googleapis\.com/")),
)
_REVISIONS = ("ref", "rev", "digest", "tag")
# Any other argument may be a credential: sshkey, aws_access_key_secret, a signed link's sig.
_PUBLIC_ARGUMENTS = (*_REVISIONS, "depth", "archive", "checksum", "version", "region")
_CREDENTIAL_ARGUMENT = re.compile(r"key|secret|token|sig|pass|credential|auth|code", re.IGNORECASE)


class ModuleAddress(NamedTuple):
    host: str
    path: str  # NAMESPACE/NAME/SYSTEM

    def __str__(self) -> str:
        return f"{self.host}/{self.path}"


class GitAddress(NamedTuple):
    """A git repository and a ref. It holds no password, token or key, whatever the source had."""

    origin: str  # scheme://host[:port]
    path: str
    user: str  # for SSH, with its "@"
    ref: str

    @property
    def url(self) -> str:
        return self.origin.replace("://", f"://{self.user}") + self.path

    def __str__(self) -> str:
        return self.origin + self.path

    def is_under(self, place: str) -> bool:
        """Tell whether `place` is this repository, its origin, or a path between the two, such as its owner's."""
        path = place.removeprefix(self.origin)
        ours, theirs = (f"{each.lower().removesuffix('.git')}/" for each in (self.path, path))
        return ours.startswith(theirs)


def is_local(source: str) -> bool:
    return source.startswith(("./", "../", ".\\", "..\\"))


def registry_source(source: str, default_host: str) -> tuple[ModuleAddress, str] | None:
    """Return the module and the folder inside it, or None for any other kind of source."""
    found = _ADDRESS.fullmatch(source)
    host = (found["host"] or default_host).lower().removesuffix(":443") if found else ""
    if found is None or host in _GIT_HOSTS:
        return None
    return ModuleAddress(host, found["path"]), posixpath.normpath(f"./{found['subdir'] or ''}")


def git_source(source: str) -> tuple[GitAddress, str] | None:
    """Return the repository and the folder inside it, or None for any other kind of source."""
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


class ModuleSource(NamedTuple):
    text: str  # as it is written, without credentials
    kind: str
    package: str  # what is downloaded: no getter, scheme, user, folder or query
    ref: str = ""
    credentials: tuple[str, ...] = ()


def read_module_source(written: str, default_host: str) -> ModuleSource:
    if is_local(written):
        return ModuleSource(written, "local", written)
    if in_registry := registry_source(written, default_host):
        return ModuleSource(written, "registry", str(in_registry[0]))
    parts = _PARTS.fullmatch(written)
    if parts is None:
        return ModuleSource("", "other", "", credentials=(written,))
    getter, scheme, user, place, query = (text or "" for text in parts.groups())
    pairs = [(name, value) for name, _, value in (each.partition("=") for each in query.split("&") if each)]
    public = [(name, value) for name, value in pairs if name in _PUBLIC_ARGUMENTS]
    credentials = [value for name, value in pairs if _CREDENTIAL_ARGUMENT.search(name)]
    name, _, password = user.partition(":")
    is_ssh = scheme in ("", "ssh")
    # Over HTTP, a token may stand in the user's place.
    credentials += [password] if is_ssh or password not in ("", "x-oauth-basic") else [name]
    start = f"{getter}::" * bool(getter) + f"{scheme}://" * bool(scheme) + f"{name}@" * bool(name and is_ssh)
    end = "?" * bool(public) + "&".join(map("=".join, public))
    package = place.partition("//")[0]
    return ModuleSource(
        start + place + end,
        _kind(getter or scheme, user, place),
        (package.replace(":", "/", 1) if user and not scheme else package).removesuffix(".git"),
        next((unquote(value) for wanted in _REVISIONS for name, value in pairs if name == wanted), ""),
        tuple(form for text in credentials if text for form in (text, unquote(text))),
    )


def _kind(getter: str, user: str, place: str) -> str:
    if getter:
        return _GETTERS.get(getter.lower(), "other")
    return "git" if user else next((kind for kind, pattern in _SHORTHANDS if pattern.match(place)), "other")
