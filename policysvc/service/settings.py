"""The service's settings, read once from the environment."""

import os
from collections.abc import Mapping
from configparser import ConfigParser
from dataclasses import dataclass, field, fields
from ipaddress import ip_address
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from platformdirs import user_data_path

from policysvc.model.errors import ConfigError
from policysvc.model.limits import Limits, positive_number
from policysvc.service.outbound import HCP_TERRAFORM, origin_of
from policysvc.service.tfe.api import REQUESTS_A_SECOND, RateLimiter, TfeApi
from policysvc.service.tfe.client import TfeClient
from policysvc.terraform.source.module_source import git_source

_NUMBERS = (
    "judges",
    "max_queue",
    "lease_seconds",
    "drain_seconds",
    "report_days",
    "reservation_hours",
    "keep_plans_mib",
    "preflights",
    "preflight_seconds",
    "preflight_mib",
)
_ZERO_IS_OFF = ("sync_minutes", "keep_plans_days")
_RATE_LIMITER = RateLimiter(REQUESTS_A_SECOND)  # one for the process, since TFE counts by user
DISCOVERY_PATH = "/.well-known/openid-configuration"
_OIDC_REQUIRED = ("oidc_issuer", "oidc_client_id", "oidc_client_secret", "oidc_roles", "public_url")


@dataclass(frozen=True)
class OidcSettings:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: tuple[str, ...]
    groups_claim: str
    roles: str  # as typed; access/people.py reads it

    @classmethod
    def names(cls) -> set[str]:
        return {f"oidc_{each.name}" for each in fields(cls)}

    @classmethod
    def read(cls, given: Mapping[str, str]) -> Self | None:
        """Read the settings from `given`, which has the variables' names in lower case, without POLICYSVC_."""
        if cls.names().isdisjoint(given):
            return None
        if missing := [f"POLICYSVC_{name.upper()}" for name in _OIDC_REQUIRED if name not in given]:
            raise ConfigError(f"Sign-in by OpenID Connect is partly set up. Set {' and '.join(missing)} too.")
        scopes = given.get("oidc_scopes", "profile email").replace(",", " ").split()
        return cls(
            issuer=_issuer(given["oidc_issuer"]),
            client_id=given["oidc_client_id"],
            client_secret=given["oidc_client_secret"],
            scopes=tuple(dict.fromkeys(["openid", *scopes])),
            groups_claim=given.get("oidc_groups_claim", "groups"),
            roles=given["oidc_roles"],
        )


@dataclass(frozen=True)
class Settings:
    """Each field is set by `POLICYSVC_<FIELD>`, unless noted. docs/operations.md describes them."""

    database_url: str = field(repr=False)
    hmac_keys: tuple[str, ...] = field(default=(), repr=False)  # POLICYSVC_HMAC_KEY and ..._HMAC_KEY_PREVIOUS
    api_token: str | None = field(default=None, repr=False)
    tfe_token: str | None = field(default=None, repr=False)
    secret: bytes = field(default=b"", repr=False)  # the database's hashing key, once the service has unwrapped it
    wrapping_secrets: tuple[str, ...] = field(default=("",), repr=False)  # POLICYSVC_SECRET, then the previous ones
    tfe_origins: tuple[str, ...] = HCP_TERRAFORM
    tfe_url: str | None = None  # the origin that `tfe_token` belongs to
    tfe_withholds_source: bool = False  # so a run that is given none is judged without it
    registry_origins: tuple[str, ...] = ()  # where modules may come from, besides TFE
    git_origins: tuple[str, ...] = ()  # each may have the path of an owner or a repository
    git_config: Path | None = None  # the operator's, with the credentials for `git_origins`
    ca_bundle: Path | None = None
    public_url: str | None = None
    config: Path | None = None
    limits: Limits = field(default_factory=Limits)
    judges: int = 2
    max_queue: int = 1000
    lease_seconds: int = 20
    drain_seconds: int = 25
    report_days: int = 30
    reservation_hours: int = 24
    sync_minutes: int = 360  # 0 means never
    keep_plans_days: int = 0
    keep_plans_mib: int = 1024
    preflight_config: Path | None = None
    preflights: int = 4  # at once
    preflight_seconds: int = 120
    preflight_mib: int = 2048
    require_sign_in: bool = False  # for report pages too
    oidc: OidcSettings | None = None  # POLICYSVC_OIDC_*
    notify: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)  # POLICYSVC_NOTIFY_*, by whole name

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        # A secret made with `echo` or read from a file ends in a newline that its owner never meant.
        given = {
            name.removeprefix("POLICYSVC_").lower(): value.strip()
            for name, value in environment.items()
            if name.startswith("POLICYSVC_") and value.strip()
        }
        numbers = {
            name: positive_number(f"POLICYSVC_{name.upper()}", given[name]) for name in _NUMBERS if name in given
        }
        numbers |= {name: _whole_number(name, given[name]) for name in _ZERO_IS_OFF if name in given}
        secret = given.get("secret") or given.get("hmac_key") or given.get("api_token", "")
        if numbers.get("keep_plans_days") and not secret:
            raise ConfigError("POLICYSVC_KEEP_PLANS_DAYS needs a key to encrypt plans with. Set POLICYSVC_SECRET.")
        keys = (given["hmac_key"], given.get("hmac_key_previous")) if "hmac_key" in given else ()
        previous = (given.get("secret_previous"), *(() if "secret" in given else keys[1:]))
        tfe_url = _tfe_url(given["tfe_url"]) if "tfe_url" in given else None
        origins = _origins("POLICYSVC_TFE_ORIGINS", given["tfe_origins"]) if "tfe_origins" in given else HCP_TERRAFORM
        return cls(
            database_url=given.get("database_url") or f"sqlite:///{user_data_path('policysvc') / 'policysvc.db'}",
            hmac_keys=tuple(key for key in keys if key),
            api_token=given.get("api_token"),
            tfe_token=given.get("tfe_token"),
            secret=b"",
            wrapping_secrets=(secret, *filter(None, previous)),
            tfe_origins=(*origins, tfe_url) if tfe_url and tfe_url not in origins else origins,
            tfe_url=tfe_url,
            tfe_withholds_source=_flag("POLICYSVC_TFE_WITHHOLDS_SOURCE", given.get("tfe_withholds_source", "false")),
            registry_origins=_origins("POLICYSVC_REGISTRY_ORIGINS", given.get("registry_origins", "")),
            git_origins=_git_origins(given.get("git_origins", "")),
            git_config=_git_config(given["git_config"]) if "git_config" in given else None,
            ca_bundle=Path(given["ca_bundle"]) if "ca_bundle" in given else None,
            public_url=_public_url(given["public_url"]) if "public_url" in given else None,
            config=Path(given["config"]) if "config" in given else None,
            preflight_config=Path(given["preflight_config"]) if "preflight_config" in given else None,
            require_sign_in=_flag("POLICYSVC_REQUIRE_SIGN_IN", given.get("require_sign_in", "false")),
            oidc=OidcSettings.read(given),
            notify={f"POLICYSVC_{name.upper()}": text for name, text in given.items() if name.startswith("notify")},
            limits=Limits.from_environment(environment),
            **numbers,
        )

    def tfe_api(self, run_origin: str | None = None, limiter: RateLimiter | None = None) -> TfeApi | None:
        """Return a client for that TFE, or None without its token. Without `tfe_url`, the token is the run's TFE's."""
        origin = self.tfe_url or run_origin or (HCP_TERRAFORM[0] if self.tfe_origins == HCP_TERRAFORM else None)
        if not self.tfe_token or not origin or run_origin not in (None, origin):
            return None
        return TfeApi(TfeClient(self.tfe_origins, self.ca_bundle), origin, self.tfe_token, limiter or _RATE_LIMITER)

    def link(self, path: str) -> str | None:
        """Return where people outside reach one of our paths, if that is known."""
        return f"{self.public_url}/{path}" if self.public_url else None


def unknown_variables(environment: Mapping[str, str] = os.environ) -> list[str]:
    known = {"hmac_key", "hmac_key_previous", "opa_url", *(each.name for each in (*fields(Settings), *fields(Limits)))}
    known = (known | OidcSettings.names() | {"secret_previous"}) - {"hmac_keys", "wrapping_secrets", "oidc"}
    ours = (name for name in environment if name.startswith("POLICYSVC_") and not name.startswith("POLICYSVC_NOTIFY"))
    return sorted(name for name in ours if name.removeprefix("POLICYSVC_").lower() not in known)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _issuer(text: str) -> str:
    """Return the issuer's base URL. People also paste the address of the discovery document."""
    origin = origin_of(text)
    if origin is None or "?" in text or "#" in text:
        raise ConfigError("POLICYSVC_OIDC_ISSUER is not a base URL. Give one such as https://example.okta.com.")
    if origin.startswith("http:") and not is_loopback(urlsplit(origin).hostname or ""):
        raise ConfigError("POLICYSVC_OIDC_ISSUER must start with https://, since the client secret is sent there.")
    return origin + urlsplit(text).path.rstrip("/").removesuffix(DISCOVERY_PATH)


def _flag(variable: str, text: str) -> bool:
    value = ConfigParser.BOOLEAN_STATES.get(text.lower())
    if value is None:
        raise ConfigError(f"{variable} is {text!r}. Set it to true or false.")
    return value


def _whole_number(name: str, text: str) -> int:
    if not text.isdecimal():
        raise ConfigError(f"POLICYSVC_{name.upper()} is {text!r}. Set it to a whole number, or to 0 for never.")
    return int(text)


def _origins(variable: str, text: str) -> tuple[str, ...]:
    origins = []
    for position, entry in enumerate(text.replace(",", " ").split(), 1):
        origin = origin_of(entry)
        if origin is None or entry.rstrip("/").count("/") != 2:
            raise ConfigError(
                f"Entry {position} of {variable} is not an origin. "
                "Give a scheme and a host with no path or wildcard, such as https://tfe.example.com."
            )
        origins.append(origin)
    return tuple(origins)


def _git_origins(text: str) -> tuple[str, ...]:
    origins = []
    for position, entry in enumerate(text.replace(",", " ").split(), 1):
        address, subdir = git_source(f"git::{entry.rstrip('/')}/repository") or (None, "")
        if address is None or subdir != "." or "?" in entry or ("@" in entry and not address.user):
            raise ConfigError(
                f"Entry {position} of POLICYSVC_GIT_ORIGINS is not an origin. Give a scheme, a host and any path, "
                "with no wildcard or password, such as https://github.com/acme or ssh://github.com/acme/vpc."
            )
        origins.append(str(address).removesuffix("/repository"))
    return tuple(origins)


def _git_config(text: str) -> Path:
    """Return the file's absolute path. It must exist, since git would go on without it."""
    if not Path(text).is_file():
        raise ConfigError("POLICYSVC_GIT_CONFIG names no file. Give the path of a git configuration file.")
    return Path(text).absolute()


def _tfe_url(text: str) -> str:
    """Return TFE's origin. People paste a bare host, or the address of any page."""
    origin = origin_of(text if "://" in text else f"https://{text}")
    if origin is None:
        raise ConfigError("POLICYSVC_TFE_URL is not a URL. Give one such as https://app.terraform.io.")
    return origin


def _public_url(text: str) -> str:
    if origin_of(text) is None or "?" in text or "#" in text:
        raise ConfigError("POLICYSVC_PUBLIC_URL is not a base URL. Give one such as https://policy.example.com.")
    return text.rstrip("/")
