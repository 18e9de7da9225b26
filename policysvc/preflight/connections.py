"""Copies a plan's provider configurations as read-only values, so that asking through them runs none of its code."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Computed, Provider
from policysvc.inventory.values.resolver import provider_block
from policysvc.model.preflight import Answer, Outcome, answer
from policysvc.preflight.terraform import Connection
from policysvc.terraform.plan.expressions import arguments, traversals
from policysvc.terraform.plan.model import Json
from policysvc.terraform.source.syntax import Attribute, Block, as_hcl, block_name
from policysvc.terraform.source.values import Unknown, ValueSet, bare, first_unknown, leaves, unmarked

_NOT_SETTINGS = ("alias", "for_each", "version")

_AZURE_REGISTRATION = (
    "resource_provider_registrations",
    "resource_providers_to_register",
    "skip_provider_registration",
)


class _NotKnown(Exception):
    def __init__(self, path: str, value: Unknown) -> None:
        super().__init__(path, value)
        self.path = path
        self.value = value


class ConnectionCopier:
    """Turns provider blocks into connections."""

    def __init__(self, inventory: Inventory, folder: Path) -> None:
        self._inventory = inventory
        self._folder = folder
        self._numbers = count()

    def connection(self, provider: Provider) -> Connection | Answer:
        """Return a provider's connection or, if it cannot be copied, the answer for everything that goes through it."""
        block = provider_block(provider)
        if provider.candidates or (block is None and provider.expressions):
            return _unanswered(f"the source does not show its provider; {provider.module.call.why_no_source}")
        if block is None:
            return Connection({}, {})
        reader, variables = self._inventory.resolver.from_source, dict[str, str | None]()
        names = (name for name in (*block.attributes, *map(block_name, block.blocks)) if name not in _NOT_SETTINGS)
        values = {name: reader.whole_argument(provider.module, block, provider.key, name) for name in names}
        try:
            return Connection(self._body(provider, [block], values, "", variables), variables)
        except _NotKnown as error:
            if provider.target and provider.account.value is None and any(map(_waits_for_new_object, values.values())):
                return answer(Outcome.ABSENT, asked=False)  # a cluster or a server that this plan makes holds nothing
            return _unanswered(f"{error.path} of {provider.address} is not known: {error.value.reason}")

    def _body(
        self, provider: Provider, blocks: list[Block], values: Json, prefix: str, variables: dict[str, str | None]
    ) -> Json:
        """Write values as a block's body. `blocks` may have given them: a dynamic block's content gives many."""
        body: Json = {}
        for name, value in values.items():
            attributes = [block.attributes[name] for block in blocks if name in block.attributes]
            if attributes:
                body[name] = self._expression(provider, prefix + name, unmarked(value), attributes, variables)
            elif isinstance(unknown := bare(value), Unknown):
                raise _NotKnown(prefix + name, unknown)
            elif value:
                nested = [each for block in blocks for each in _bodies(block, name)]
                body[name] = [self._body(provider, nested, each, f"{prefix}{name}.", variables) for each in bare(value)]
        return body

    def _expression(
        self, provider: Provider, path: str, value: Any, written: list[Attribute], variables: dict[str, str | None]
    ) -> str:
        unknown = first_unknown(value)
        if unknown is None:
            name = f"setting_{next(self._numbers)}"
            variables[name] = as_hcl(self._plain(value))
            return f"${{var.{name}}}"
        # Terraform can work out what we cannot, such as a file's content or an ephemeral variable.
        read = [each for at, found in arguments(provider.expressions) if at == path for each in traversals(found)]
        is_listed = any(at == path for at, _ in arguments(provider.expressions))
        if provider.module.parent or len(written) > 1 or not is_listed or any(each[0] != "var" for each in read):
            raise _NotKnown(path, unknown)
        planned = self._inventory.plan.variables
        variables |= {str(each[1]): as_hcl(planned[each[1]]) if each[1] in planned else None for each in read}
        return f"${{{written[0].text}}}"

    def _plain(self, value: Any) -> Any:
        """Return a value as JSON, with each relative path starting from the folder in which the plan was made."""
        if isinstance(value, dict):
            return {key: self._plain(item) for key, item in value.items()}
        if isinstance(value, list | ValueSet):
            return [self._plain(item) for item in value]
        is_path = isinstance(value, str) and value.startswith(("./", "../"))
        return str(self._folder.absolute() / value) if is_path else value


def _unanswered(reason: str) -> Answer:
    return answer(Outcome.UNANSWERED, reason=reason)


def _bodies(block: Block, name: str) -> Iterable[Block]:
    for nested in block.blocks:
        if block_name(nested) == name:
            yield from nested.blocks if nested.kind == "dynamic" else (nested,)


def _waits_for_new_object(value: Any) -> bool:
    resources = (leaf.resource for leaf in leaves(value) if isinstance(leaf, Computed))
    return any(each and each.managed and each.action in ("create", "replace") for each in resources)


def read_only(connection: Connection, source: str, version: str | None) -> Connection:
    match source.rpartition("/")[2]:
        case "azurerm":  # it registers resource providers in the subscription
            body = {name: value for name, value in connection.body.items() if name not in _AZURE_REGISTRATION}
            is_old = version is not None and int(version.partition(".")[0]) < 4
            setting = {"skip_provider_registration": True} if is_old else {"resource_provider_registrations": "none"}
            return replace(connection, body={"features": [{}]} | body | setting)
        case "vault":  # it makes a child token
            return replace(connection, body=connection.body | {"skip_child_token": True})
    return connection
