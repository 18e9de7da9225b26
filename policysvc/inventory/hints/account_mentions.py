"""Resources that are named for the account of one alias and go through another, with what bears on the doubt."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import starmap
from typing import NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.hints.account_names import AccountNames
from policysvc.inventory.hints.account_words import (
    Words,
    are_different_stages,
    position,
    says,
    stages_in,
    telling,
    words_in,
)
from policysvc.inventory.model import Provider, Resource
from policysvc.inventory.modules import Module
from policysvc.inventory.targets.accounts import account_of
from policysvc.inventory.targets.settings import account_arguments
from policysvc.terraform.plan.expressions import arguments, traversals

# Beside one of these, an account's name is that of a far end, or of whoever is given access.
_RELATIONS = frozenset(
    {"to", "from", "for", "peer", "peering", "accepter", "trust", "access", "replica", "share", "delegation"}
    | {"attachment", "assume", "cross", "link", "grant"}
)
# The same goes for a type that has one of these words.
_ABOUT_OTHERS = _RELATIONS | {"iam", "role", "organizations", "ssoadmin", "identitystore", "ram", "route", "route53"}
_ABOUT_OTHERS |= {
    "dns",
    "member",
    "association",
    "authorization",
    "budget",
    "folder",
    "policy",
    "transit",
    "permission",
}


class _Word(NamedTuple):
    """An alias's name in a resource's address."""

    resource: Resource
    where: str  # module, key or label
    module: Module | None
    words: Words
    name: Words

    @property
    def pattern(self) -> tuple[object, ...]:
        """Shared by resources that differ only in the account that they are named for."""
        at = position(self.name, self.words) or 0
        kind = self.module.call.call.get("source") if self.module else self.resource.type
        return self.where, kind, self.words[:at], self.words[at + len(self.name) :]


class AccountMention(NamedTuple):
    """`policy/input.schema.json` describes the fields."""

    where: str
    words: str
    alias: str
    module: str | None
    is_whole: bool
    is_stage: bool
    other_stage: bool
    swapped: bool
    unlike_siblings: bool
    alias_is_idle: bool
    explained: bool


class AccountMentions:
    def __init__(self, resources: Sequence[Resource], names: AccountNames, facts: CloudFacts) -> None:
        self._names = names
        self._facts = facts
        self._aliases: dict[tuple[str, Words], list[Provider]] = defaultdict(list)
        for provider, name in names.of_alias.items():
            self._aliases[provider.cloud, name].append(provider)
        self._astray: dict[Resource, _Word] = {}
        self._at_home: dict[object, set[Words]] = defaultdict(set)  # by pattern
        self._guests: dict[object, set[Words]] = defaultdict(set)  # by pattern and provider
        self._providers_in: dict[Module | None, set[Provider]] = defaultdict(set)
        self._names_in = cache(self._find_names)
        # Most plans have one account, and then no word can be astray.
        in_use = _one_of_each_kind({resource.provider for resource in resources})
        pairs = (
            (alias, each) for alias in _one_of_each_kind(names.of_alias) for each in in_use if each.cloud == alias.cloud
        )
        for resource in () if all(starmap(_may_be_one, pairs)) else resources:
            if resource.managed and not resource.leaves_state and not resource.provider.candidates:
                self._file(resource)

    def _file(self, resource: Resource) -> None:
        for module in resource.module.lineage():
            self._providers_in[module].add(resource.provider)
        found = list(self._words(resource))
        at_home = [word for word in found if self._is_at_home(word)]
        for word in at_home:
            self._at_home[word.pattern].add(word.name)
        if found and not at_home:
            word = self._astray[resource] = found[0]
            self._guests[word.pattern, resource.provider].add(word.name)

    def _words(self, resource: Resource) -> Iterator[_Word]:
        texts: list[tuple[str, Module | None, object]] = []
        for module in resource.module.lineage()[-2::-1]:
            texts += [("module", module, module.call.name), ("module", module, module.key)]
        for where, owner, text in [*texts, ("label", None, resource.label), ("key", None, resource.key)]:
            for words, name in self._names_in(resource.cloud, text) if isinstance(text, str) else ():
                yield _Word(resource, where, owner, words, name)

    def _find_names(self, cloud: str, text: str) -> list[tuple[Words, Words]]:
        """The text's words, with each alias's name that they say, longest first."""
        words = telling(words_in(text))
        names = [name for of_cloud, name in self._aliases if of_cloud == cloud and says(words, name)]
        return [(words, name) for name in sorted(names, key=len, reverse=True)]

    def _is_at_home(self, word: _Word) -> bool:
        resource = word.resource
        aliases = self._aliases[resource.cloud, word.name]
        account = account_of(resource, self._facts).value
        own_attribute = cloud_named(resource.cloud).account_attribute
        return (
            own_attribute in resource.block.expressions  # its provider does not choose its account
            or says(self._names.words_of(resource.provider), word.name)
            or any(
                _may_be_one(alias, resource.provider) or (account and alias.account.value == account)
                for alias in aliases
            )
        )

    @property
    def resources(self) -> list[Resource]:
        return list(self._astray)

    def of(self, resource: Resource) -> AccountMention | None:
        word = self._astray.get(resource)
        if word is None:
            return None
        aliases, own = self._aliases[resource.cloud, word.name], self._names.words_of(resource.provider)
        alias = min(aliases, key=lambda each: (each.region.value != resource.provider.region.value, each.address))
        other_stage = are_different_stages(word.name, own)
        is_swap = any(own in self._guests.get((word.pattern, each), ()) for each in aliases)
        # A hub keeps one of a kind for each of several accounts.
        is_hub = len(self._guests[word.pattern, resource.provider]) > 1 or word.name in self._at_home[word.pattern]
        is_about_others = not word.module and not _ABOUT_OTHERS.isdisjoint(resource.type.split("_"))
        explained = (
            not _RELATIONS.isdisjoint(set(word.words) - set(word.name))
            or (word.module is not None and not self._providers_in[word.module].isdisjoint(aliases))
            or _points_at(resource, aliases)
            or (not word.module and self._facts.speaks_of_other_accounts(resource.type))
            or (not other_stage and (is_hub or is_about_others))
        )
        return AccountMention(
            where=word.where,
            words="_".join(word.name),
            alias=alias.address,
            module=word.module.address if word.module else None,
            is_whole=word.words == word.name,
            is_stage=bool(stages_in(word.name)),
            other_stage=other_stage,
            swapped=is_swap,
            unlike_siblings=bool(self._at_home[word.pattern] - {word.name}),
            alias_is_idle=all(each.used is False for each in aliases),
            explained=explained,
        )


def _may_be_one(first: Provider, second: Provider) -> bool:
    """Accounts that are not both known are taken to differ if they are chosen in different ways."""
    if first.account.value and second.account.value:
        return first.account.value == second.account.value
    is_same = first.account.comparable(first.address) == second.account.comparable(second.address)
    return is_same or _account_choice(first) == _account_choice(second)


def _one_of_each_kind(providers: Iterable[Provider]) -> list[Provider]:
    """Those that `_may_be_one` cannot tell apart are of one kind."""
    kinds = {
        (each.cloud, each.account.value, each.account.origin, repr(_account_choice(each))): each for each in providers
    }
    return list(kinds.values())


def _account_choice(provider: Provider) -> list[object]:
    paths = account_arguments(provider) + cloud_named(provider.cloud).credential_arguments
    return [provider.expressions.get(path.partition(".")[0]) for path in paths]


def _points_at(resource: Resource, aliases: Sequence[Provider]) -> bool:
    """Whether it holds the id of the aliases' account, or refers to something there."""
    text = str(resource.values)
    if any(alias.account.value and alias.account.value in text for alias in aliases):
        return True
    for _, expression in arguments(resource.block.expressions):
        for steps in (tuple(map(str, each)) for each in traversals(expression)):
            mode, rest = ("data", steps[1:]) if steps[0] == "data" else ("managed", steps)
            targets = resource.module.instances((mode, rest[0], rest[1])) if len(rest) > 1 else {}
            if any(target.provider in aliases for target in targets.values()):
                return True
    return False
