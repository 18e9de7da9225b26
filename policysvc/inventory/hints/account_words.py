"""The vocabulary of accounts, which is the names of a plan's aliases, and the signs that only accounts have."""

from collections.abc import Iterator, Sequence
from functools import cache

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.grouping import grouped
from policysvc.inventory.hints.account_names import AccountNames
from policysvc.inventory.hints.account_spelling import Words, pattern_of, says
from policysvc.inventory.hints.mentions import Confidence, Mention
from policysvc.inventory.hints.signs import Sign
from policysvc.inventory.model import Provider, Resource
from policysvc.inventory.targets.accounts import account_of
from policysvc.inventory.targets.settings import account_arguments
from policysvc.inventory.values.references import References


class AccountWords:
    """A place is an account's id or, where that is not known, the address of a provider configuration."""

    reads_names = False  # a name in the cloud says whom a thing is for as often as where it is

    def __init__(
        self, providers: Sequence[Provider], names: AccountNames, references: References, facts: CloudFacts
    ) -> None:
        self._providers = providers
        self._names = names
        self._spelling = names.spelling
        self._references = references
        self._facts = facts
        self._aliases = grouped(((alias.cloud, name), alias) for alias, name in names.of_alias.items())
        self._known = {each.account.value for each in providers}
        self._in_text = cache(self._find_in_text)
        self._places_named = cache(self._find_places)

    def place_of(self, resource: Resource) -> str:
        account = account_of(resource, self._facts).value
        return account if account and account in self._known else _place(resource.provider)

    def is_placed_on_purpose(self, resource: Resource) -> bool:
        return bool(resource.provider.alias)

    def speaks_for(self, resource: Resource) -> bool:
        sets_account = cloud_named(resource.cloud).account_attribute in resource.block.expressions
        return bool(self._aliases) and not sets_account and not resource.provider.candidates

    def may_read(self, cloud: str, where: str, text: str) -> bool:
        return self._in_text(cloud, where, text) is not None

    def read(self, resource: Resource, where: str, text: str) -> Mention | None:
        mention = None if where == "zone" else self._in_text(resource.cloud, where, text)
        if mention is None or not self.is_stage(mention):
            return mention
        is_other_stage = self.is_other_stage(resource, mention)
        if mention.is_whole and is_other_stage and not mention.is_key:
            return mention._replace(confidence=Confidence.SURE)
        return mention._replace(confidence=Confidence.LIKELY) if mention.is_whole or is_other_stage else mention

    def is_stage(self, mention: Mention) -> bool:
        return bool(self._spelling.stages(self._spelling.words(mention.words)))

    def is_other_stage(self, resource: Resource, mention: Mention) -> bool:
        own = self._names.words_of(resource.provider)
        return self._spelling.are_different_stages(self._spelling.words(mention.words), own)

    def signs(self, resource: Resource, mention: Mention) -> Iterator[Sign]:
        if not self._facts.place_words.relation.isdisjoint(mention.pattern):
            yield Sign("handles", f"it is named for its dealings with {mention.words}")
        elif not mention.module and self._is_about_others(resource, mention):
            yield Sign("handles", f"{resource.type} is often named for another account")
        elif self._makes_account(resource, mention) or self._points_at(resource, mention):
            yield Sign("handles", f"it handles what is in {mention.words}")

    def _find_in_text(self, cloud: str, where: str, text: str) -> Mention | None:
        """One text is one mention: it has the longest name that it says, and agrees with the accounts of them all."""
        words = self._spelling.telling_words(text)
        names = [name for of_cloud, name in self._aliases if of_cloud == cloud and says(words, name)]
        if not names:
            return None
        name = max(names, key=len)
        places = frozenset().union(*(self._places_named(cloud, each) for each in names))
        aliases, pattern = tuple(self._aliases[cloud, name]), pattern_of(words, name) or ()
        return Mention(where, "_".join(name), places, Confidence.ORDINARY, aliases, words == name, pattern)

    def _find_places(self, cloud: str, name: Words) -> set[str]:
        return {
            _place(each)
            for each in self._providers
            if each.cloud == cloud
            if says(self._names.words_of(each), name) or any(_may_be_one(each, a) for a in self._aliases[cloud, name])
        }

    def _is_about_others(self, resource: Resource, mention: Mention) -> bool:
        table = self._facts.place_words
        is_for_access = not (table.relation | table.about_others).isdisjoint(resource.type.split("_"))
        is_listed = self._facts.speaks_of_other_accounts(resource.type)
        return is_listed or (is_for_access and not self.is_other_stage(resource, mention))

    def _makes_account(self, resource: Resource, mention: Mention) -> bool:
        """The alias takes its account from this resource or module, which therefore cannot go through it."""
        path = ("module", mention.module.call.name) if mention.module else (resource.type, resource.label)
        return any(self._names.is_chosen_by(alias, path) for alias in mention.aliases)

    def _points_at(self, resource: Resource, mention: Mention) -> bool:
        """It holds the id of that account, or refers to something there."""
        text = str(resource.values)
        targets = (each for path in resource.block.arguments for each in self._references.mentioned(resource, path))
        holds_id = any(alias.account.value and alias.account.value in text for alias in mention.aliases)
        return holds_id or any(target.provider in mention.aliases for target in targets)


def _place(provider: Provider) -> str:
    return provider.account.value or provider.address


def _may_be_one(first: Provider, second: Provider) -> bool:
    """Accounts that are not both known are taken to differ if they are chosen in different ways."""
    if first.account.value and second.account.value:
        return first.account.value == second.account.value
    is_same = first.account.comparable(first.address) == second.account.comparable(second.address)
    return is_same or _account_choice(first) == _account_choice(second)


def _account_choice(provider: Provider) -> list[object]:
    paths = account_arguments(provider) + cloud_named(provider.cloud).credential_arguments
    return [provider.expressions.get(path.partition(".")[0]) for path in paths]
