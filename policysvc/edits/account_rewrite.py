"""Rewrites the argument with which a provider block names its account."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from policysvc.edits.writing import attributes_at
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Provider
from policysvc.terraform.source.parse import parse_expression
from policysvc.terraform.source.syntax import Attribute, Block, SyntaxFault


class Rewrite(NamedTuple):
    name: str
    attribute: Attribute
    value: str


def account_rewrite(provider: Provider, block: Block, account: str, inventory: Inventory) -> Rewrite | None:
    """Only where one argument names it, and the new text is shown to give the account."""
    cloud = cloud_named(provider.cloud)
    written = [(path, attribute) for path in cloud.account_arguments for attribute in attributes_at(block, path)]
    if len(written) != 1:
        return None
    [(path, attribute)] = written
    for text in _variants(attribute.text, provider, account):
        try:
            value = inventory.resolver.from_source.expression(provider.module, block, None, parse_expression(text))
        except SyntaxFault:
            continue
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(value, str) and cloud.account_in_argument(value) == account:
            return Rewrite(path.rpartition(".")[2], attribute, text)
    return None


def _variants(text: str, provider: Provider, account: str) -> Iterator[str]:
    """A block copied from another alias still has that one's word, as in `local.accounts.staging`."""
    if provider.alias:
        for word in re.findall(r"[A-Za-z][\w-]*", text):
            for old in dict.fromkeys([word, *re.split("[_-]", word)]):
                for new in dict.fromkeys([provider.alias, provider.alias.replace("_", "-")]):
                    yield text.replace(word, word.replace(old, new))
    if provider.account.value:
        yield text.replace(provider.account.value, account)
