"""Reads POLICYSVC_PREFLIGHT_CONFIG: a Terraform file whose provider blocks each have a `scope`."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from pathlib import Path

from policysvc.model.errors import ConfigError
from policysvc.policy.configuration.config import Scope
from policysvc.policy.configuration.config_file import read_scope
from policysvc.preflight.asking import credentials_in
from policysvc.preflight.connections import read_only
from policysvc.preflight.terraform import Connection, Terraform
from policysvc.providers.declaration import usual_address
from policysvc.redaction.secrets import Secrets
from policysvc.terraform.plan.model import Json
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.evaluate import evaluate
from policysvc.terraform.source.provider_syntax import requirements
from policysvc.terraform.source.settings_file import constant_value, read_blocks
from policysvc.terraform.source.syntax import Attribute, Block, as_hcl
from policysvc.terraform.source.values import Unknown

_LABEL_COUNTS = {"terraform": 0, "variable": 1, "provider": 1}
_PUBLIC_REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")
_SOURCE = re.compile(r"([\w.:-]+/)?[\w-]+/[\w-]+")
# A list of what to leave out would miss some of the service's own secrets, such as its database's PGPASSWORD.
_PASSED_ON = re.compile(
    r"PATH|HOME|(?i:(https?|no)_proxy)"
    r"|(SSL_CERT|TF_VAR|AWS|ARM|AZURE|IDENTITY|MSI|GOOGLE|CLOUDSDK|GCE_METADATA|KUBERNETES_SERVICE)_\w+"
)


@dataclass(frozen=True)
class AccountGrant:
    """One `scope` block: who may ask about which account, and through what."""

    source: str  # with its registry's host, as it is installed
    account: str
    scope: Scope
    connection: Connection = field(repr=False)


@dataclass(frozen=True)
class PreflightConfig:
    grants: tuple[AccountGrant, ...]
    terraform: Terraform = field(repr=False)
    credentials: Secrets = field(repr=False)


def usual_source(source: str) -> str:
    """Drop a public registry's host from a source, since Terraform and OpenTofu know one provider under two."""
    host, _, rest = source.lower().partition("/")
    return rest if host in _PUBLIC_REGISTRIES else source.lower()


@cache  # the service's processes inherit what it read at its start
def read_preflight_config(path: Path) -> PreflightConfig:
    body, folder = read_blocks(path), path.absolute().parent
    strays = [each.location for each in body.blocks if _LABEL_COUNTS.get(each.kind) != len(each.labels)]
    for place in (*strays, *(each.location for each in body.attributes.values())):
        raise ConfigError(f'{place}: this file holds only terraform, variable "NAME" and provider "NAME" blocks.')
    providers = [block for block in body.blocks if block.kind == "provider"]
    if not providers:
        raise ConfigError(f"{path}: it has no provider block. Add one, or unset POLICYSVC_PREFLIGHT_CONFIG.")
    required = requirements(block for block in body.blocks if block.kind == "terraform")
    environment = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    terraform, settings, grants = Terraform("", folder, environment), _Settings(environment), list[AccountGrant]()
    for block in providers:
        requirement = required.get(block.labels[0])
        source = _installed(terraform, block, requirement.source if requirement else "")
        connection = read_only(settings.connection(block), source, terraform.locked_version(source))
        grants += (AccountGrant(source, account, scope, connection) for account, scope in _scopes(block))
    terraform = replace(terraform, program=_program(grants))
    return PreflightConfig(tuple(grants), terraform, credentials_in(environment | settings.texts))


def _installed(terraform: Terraform, block: Block, written: str | None) -> str:
    source = f"hashicorp/{block.labels[0]}" if written == "" else written
    if source is None or not _SOURCE.fullmatch(source):
        raise ConfigError(f'{block.location}: in required_providers, write its source like "hashicorp/aws".')
    has_host = source.count("/") == 2
    for full in [source.lower()] if has_host else [f"{host}/{source.lower()}" for host in _PUBLIC_REGISTRIES]:
        version = terraform.locked_version(full)
        if version and any((terraform.folder / terraform.data_folder / "providers" / full / version).glob("*/*")):
            return full
    raise ConfigError(
        f"{block.location}: {source} is not installed. Run `terraform init` or `tofu init` in {terraform.folder}."
    )


def _program(grants: list[AccountGrant]) -> str:
    is_tofu = any(grant.source.startswith("registry.opentofu.org/") for grant in grants)
    names = ("tofu",) if is_tofu else ("terraform", "tofu")
    if program := next(filter(None, map(shutil.which, names)), None):
        return str(Path(program).absolute())
    raise ConfigError(f"POLICYSVC_PREFLIGHT_CONFIG needs `{names[0]}` on PATH. Install it, or unset the variable.")


def _scopes(provider: Block) -> Iterator[tuple[str, Scope]]:
    blocks = [block for block in provider.blocks if block.kind == "scope"]
    for block in blocks or [replace(provider, attributes={})]:
        others = {name: each for name, each in block.attributes.items() if name != "account"}
        scope = read_scope(replace(block, attributes=others))
        account = constant_value(block.attributes["account"]) if "account" in block.attributes else None
        if not (isinstance(account, str) and account.strip() and scope.organizations) or block.labels or block.blocks:
            raise ConfigError(
                f"{block.location}: each provider needs a scope block with the account that it reaches, in quotes, and "
                'the organizations that may use it, like account = "111122223333" and organizations = ["acme"].'
            )
        yield (("://" in account and usual_address(account)) or account.strip()).lower(), scope


class _Settings:
    """Turns provider blocks into connections."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.texts: dict[str, str] = {}  # the constant ones, each under a name that ends in its argument's
        self._environment = environment
        self._numbers = count()

    def connection(self, provider: Block) -> Connection:
        variables: dict[str, str | None] = {}
        attributes = {name: each for name, each in provider.attributes.items() if name not in ("alias", "version")}
        blocks = tuple(block for block in provider.blocks if block.kind != "scope")
        return Connection(self._body(replace(provider, attributes=attributes, blocks=blocks), variables), variables)

    def _body(self, block: Block, variables: dict[str, str | None]) -> Json:
        body: Json = {name: self._expression(name, each, variables) for name, each in block.attributes.items()}
        for nested in block.blocks:
            if nested.labels:
                raise ConfigError(f"{nested.location}: a block inside a provider takes no label here. Write it out.")
            body.setdefault(nested.kind, []).append(self._body(nested, variables))
        return body

    def _expression(self, name: str, attribute: Attribute, variables: dict[str, str | None]) -> str:
        try:
            value = constant_value(attribute)
        except ConfigError:
            variables |= dict.fromkeys(self._variables_in(attribute))
            return f"${{{attribute.text}\n}}"
        variable = f"setting_{next(self._numbers)}"
        variables[variable] = as_hcl(value)
        self._note(f"{variable}_{name}", value)
        return f"${{var.{variable}}}"

    def _note(self, name: str, value: object) -> None:
        if isinstance(value, str):
            self.texts[name] = value
        for key, item in value.items() if isinstance(value, dict) else ():
            self._note(f"{name}_{key}", item)

    def _variables_in(self, attribute: Attribute) -> list[str]:
        def look_up(name: str) -> Unknown:
            if name != "var":
                raise ConfigError(f"{attribute.location}: a setting may use constants, functions and var.NAME only.")
            return Unknown(name)

        evaluate(attribute.expression, look_up, Budget())
        names = re.findall(r"(?<![\w./])var\.([\w-]+)", attribute.text)
        for name in names:
            if f"TF_VAR_{name}" not in self._environment:
                raise ConfigError(f"{attribute.location}: var.{name} has no value. Set TF_VAR_{name} for the service.")
        return names
