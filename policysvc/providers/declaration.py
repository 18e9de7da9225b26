"""What a provider declares in `provider.toml`: the arguments that make its target, and how its keys are read."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from ipaddress import ip_address
from typing import NamedTuple

from policysvc.providers.schema import FOLDER
from policysvc.terraform.plan.model import Json

DECLARATION_FILE = "provider.toml"
_REMEMBERED_TYPES = 8192

_CREDENTIALS = re.compile(r"(?<=://).*@|^[^/]*@|[?#].*", re.DOTALL)
_ADDRESS = re.compile(r"(?:https?://)?(?P<host>[a-z0-9._-]+?)\.?(?::(?P<port>\d+))?(?P<path>/[\w./-]*)?", re.IGNORECASE)
_LOCAL_NAMES = (".local", ".localhost", ".localdomain", ".svc", ".default", ".consul", ".docker.internal")


class TargetPart(NamedTuple):
    """One part of a target, such as a host or a port."""

    arguments: tuple[str, ...]  # the first that is set counts
    variables: tuple[str, ...] = ()  # of the environment, if no argument is set
    default: str | None = None
    form: str = "name"  # or address; or local, for a value that means something only where Terraform runs
    case: str = "sensitive"
    ignore: str = ""  # a regular expression for text that makes no difference
    after: str = "/"  # what joins it to the part before
    continued_by: str = ""  # the resources' attribute that gives a path below this part


class Target(NamedTuple):
    """What a provider's configurations point at."""

    provider: str  # whose targets they are: helm's are those of kubernetes
    word: str
    parts: tuple[TargetPart, ...]
    otherwise: tuple[str, ...] = ()  # the arguments that choose the target when a part is not given
    block: str = ""  # the nested block or object that holds the arguments

    def path(self, argument: str) -> str:
        return f"{self.block}.{argument}" if self.block else argument

    @property
    def paths(self) -> tuple[str, ...]:
        """The paths of every argument that bears on the target."""
        return tuple(map(self.path, (*(each for part in self.parts for each in part.arguments), *self.otherwise)))


class AttributeRule(NamedTuple):
    """How an attribute is read when it is in a key."""

    paths: tuple[str, ...]
    types: tuple[str, ...] = ("*",)
    ignore: str = ""  # a regular expression for text that makes no difference
    case: str = "sensitive"
    overridden_by: str = ""  # another attribute, which counts if it is set
    default_attribute: str = ""  # another attribute, which counts if this one is not set
    default_argument: str = ""  # the provider's argument, which counts if this one is not set
    default: str | None = None
    read_from: str = ""  # the argument from which the provider works it out


class ProviderDeclarations:
    """The declarations of all providers. A provider's file is read when a plan first uses the provider."""

    def __init__(self, users: Mapping[str, Json] | None = None) -> None:
        """A user's target replaces ours, and a user's attribute rules come after ours."""
        self.users = dict(users or {})
        self.target = lru_cache(_REMEMBERED_TYPES)(self._target)
        self.attribute_rules = lru_cache(_REMEMBERED_TYPES)(self._attribute_rules)

    def _declared_target(self, provider: str) -> Json:
        return self.users.get(provider, {}).get("target") or _our_file(provider).get("target") or {}

    def _target(self, provider: str) -> Target | None:
        own = self._declared_target(provider)
        owner = own.get("like", provider)
        table = self._declared_target(owner)
        if "part" not in table:
            return None
        parts = tuple(TargetPart(**_frozen(part)) for part in table["part"])
        return Target(owner, table["word"], parts, tuple(table.get("otherwise", ())), own.get("block", ""))

    def _attribute_rules(self, type_name: str) -> dict[str, AttributeRule]:
        """Return a type's rules by path. Of two rules for one attribute, the later counts."""
        provider = type_name.partition("_")[0]
        files = (_our_file(provider), self.users.get(provider, {}))
        rules = (AttributeRule(**_frozen(table)) for file in files for table in file.get("attribute", ()))
        return {
            path: rule
            for rule in rules
            if any(fnmatchcase(type_name, pattern) for pattern in rule.types)
            for path in rule.paths
        }


def usual_form(rule: TargetPart | AttributeRule, text: str) -> str:
    """Return the one spelling by which values are compared."""
    text = text.lower() if rule.case == "insensitive" else text
    return re.sub(rule.ignore, "", text) if rule.ignore else text


@cache
def target_variables() -> frozenset[str]:
    """Return the environment variables that our providers' targets name."""
    targets = filter(None, map(ProviderDeclarations().target, _our_providers()))
    return frozenset(name for target in targets for part in target.parts for name in part.variables)


@cache
def _our_providers() -> frozenset[str]:
    return frozenset(file.parent.name for file in FOLDER.glob(f"*/{DECLARATION_FILE}"))


def _our_file(provider: str) -> Json:
    return _read(provider) if provider in _our_providers() else {}


@cache
def _read(provider: str) -> Json:
    import tomllib  # a plan whose providers declare nothing never needs it

    return tomllib.loads((FOLDER / provider / DECLARATION_FILE).read_text(encoding="utf-8"))


def _frozen(table: Json) -> Json:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in table.items()}


def without_credentials(text: str) -> str:
    """Return a URL without its user, password and query, any of which may be a secret."""
    return _CREDENTIALS.sub("", text)


def usual_address(text: str) -> str | None:
    """Return an address without scheme, credentials, HTTPS's own port or a last slash. None if it is no address."""
    found = _ADDRESS.fullmatch(without_credentials(text.strip()))
    if found is None:
        return None
    port = "" if found["port"] in (None, "443") else f":{found['port']}"
    return found["host"].lower() + port + (found["path"] or "").rstrip("/")


def is_local_address(address: str) -> bool:
    """Return whether a usual address may lead to another server from another machine or network."""
    host = re.split("[:/]", address)[0]
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_NAMES)
