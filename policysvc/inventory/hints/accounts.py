"""The words that name an account, which are the names of a plan's aliases, and the signs that only accounts have."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts, PlaceWords
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.hints.mentions import Confidence, Mention, Sign
from policysvc.inventory.hints.regions import RegionWords
from policysvc.inventory.model import Module, Provider, Resource, grouped
from policysvc.inventory.targets.accounts import account_of
from policysvc.inventory.targets.settings import account_arguments
from policysvc.inventory.values.from_plan import attribute_of
from policysvc.inventory.values.references import References
from policysvc.inventory.values.resolver import Resolver
from policysvc.providers.declaration import without_credentials
from policysvc.terraform.plan.expressions import arguments, traversals

Words = tuple[str, ...]

_WORD = re.compile(r"[A-Z]?[a-z]+[0-9]*|[A-Z]+(?![a-z])[0-9]*|[0-9]+")
_PREFIX_OF_PROD = re.compile(r"(?i)(?<![a-z])(non|pre)[-_](?=prod)")

_ABOUT_ACCOUNTS = re.compile(r"account|subscription|project|profile|role", re.IGNORECASE)
_REFERENCE = re.compile(r"""\b(?:var|local)(?:\.[\w-]+|\["[\w-]+"\])+""")
_STEP = re.compile(r"[\w-]+")
_TOP_LEVEL_DOMAIN = re.compile(r"\.(?:dev|test)(?=[:/]|$)")  # which names no stage
_MAX_VALUES = 5000
_Path = tuple[str, ...]


class AccountSpelling:
    """Splits a text into words, so that the ways of writing one account's name compare as equal."""

    def __init__(self, table: PlaceWords) -> None:
        self._table = table
        self._synonyms = dict(each.split("=") for each in table.synonym)
        self.words = cache(self._split)

    def _split(self, text: str) -> Words:
        words = map(str.lower, _WORD.findall(_PREFIX_OF_PROD.sub(r"\1", text)))
        return tuple(self._synonyms.get(word, word) for word in words)

    def telling_words(self, text: str) -> Words:
        return tuple(word for word in self.words(text) if word not in self._table.filler)

    def stages(self, words: Words) -> frozenset[str]:
        return self._table.stage.intersection(words)

    def are_different_stages(self, first: Words, second: Words) -> bool:
        """Return whether two names are of different stages. `dev` may well live in an account called `nonprod`."""
        one, other = self.stages(first), self.stages(second)
        return bool(one and other) and one.isdisjoint(other) and ("nonprod" not in one | other or "prod" in one | other)


def _pattern_of(words: Words, name: Words) -> Words | None:
    """Return the words with `*` in place of the name, or None if they do not say it."""
    for at in range(len(words)) if name else ():
        if words[at : at + len(name)] == name:
            return (*words[:at], "*", *words[at + len(name) :])
    return None


def _says(words: Words, name: Words) -> bool:
    return _pattern_of(words, name) is not None


def _in_place_of(name: Words, words: Words, others: Words) -> Words | None:
    """Return what `others` has where `words` has the name, if they are otherwise alike."""
    pattern = _pattern_of(words, name)
    if pattern is None:
        return None
    start = pattern.index("*")
    end = len(others) - len(pattern[start + 1 :])
    return others[start:end] if end >= start and (*others[:start], "*", *others[end:]) == pattern else None


class _NamedValue(NamedTuple):
    """A value that the configuration has a name for, such as `local.accounts.prod`."""

    path: _Path
    words: Words
    account: str


class OtherName(NamedTuple):
    """Another name for the account of an alias. `policy/input.schema.json` describes the fields."""

    words: str
    found_in: str
    expected: str | None = None
    alias: str | None = None
    swapped: bool = False
    other_stage: bool = False
    expected_account: str | None = None

    @property
    def signs(self) -> list[Sign]:
        if self.expected:
            return [Sign("own_entry", f"{self.expected} exists")]
        if self.swapped:
            return [Sign("swap", f"{self.alias} takes this one's name in turn")]
        return [Sign("alias", f"{self.alias} is the alias for {self.words}")] if self.alias else []


class AccountNames:
    """Compares what an alias calls its account with what the rest of the configuration calls it."""

    def __init__(
        self, providers: Sequence[Provider], resolver: Resolver, regions: RegionWords, facts: CloudFacts
    ) -> None:
        self._facts = facts
        self._providers = [each for each in providers if account_arguments(each)]
        self._resolver = resolver
        self.spelling = AccountSpelling(facts.place_words)
        self.of_alias: dict[Provider, Words] = {}
        for provider in self._providers:
            place = regions.of_provider(provider)
            place_words = self.spelling.words(place.words) if place else ()
            place_words += (provider.cloud, provider.target.word) if provider.target else ()
            name = tuple(word for word in self.spelling.telling_words(provider.alias or "") if word not in place_words)
            if name and not provider.has_for_each:
                self.of_alias[provider] = name

    def other_name(self, provider: Provider) -> OtherName | None:
        if provider not in self.of_alias:
            return None
        return self._by_value(provider) or self._by_words(provider) or self._by_alias(provider)

    def words_of(self, provider: Provider) -> Words:
        """Return the words of a provider's alias or, for a default configuration, of what chooses its account."""
        chosen_by = self._chosen_by.get(provider, {}).values()
        return self.of_alias.get(provider) or tuple(word for words in chosen_by for word in words)

    def is_chosen_by(self, provider: Provider, path: _Path) -> bool:
        """Return whether a provider's account is taken from the module or resource at that path."""
        return any(each[: len(path)] == path for each in self._references.get(provider, ()))

    def _by_value(self, provider: Provider) -> OtherName | None:
        """Find the case where the configuration has an entry for the alias's name, and the alias takes a like one."""
        name, references = self.of_alias[provider], self._references[provider]
        values = list(self._named_values(provider))
        accounts = {provider.account.value, self._plain(provider, "profile")}
        read = [each for each in values if any(path[: len(each.path)] == each.path for path in references)]
        is_one_value = provider.account.value and not provider.target
        taken = [each for each in values if each.account in accounts or (each in read and not is_one_value)]
        for expected in (each for each in values if _says(each.words, name) and each not in read + taken):
            for found in sorted(taken, key=lambda each: each not in read):
                words = _in_place_of(name, expected.words, found.words)
                if words is None or _says(found.words, name) or not (words or found in read):
                    continue
                if not any(_says(own.words, name) and not self._reads(provider.module, own, found) for own in taken):
                    alias = self._alias_named(provider, words)
                    spelled = ".".join(found.path)
                    return OtherName(
                        "_".join(words) or spelled,
                        spelled,
                        ".".join(expected.path),
                        alias.address if alias else None,
                        expected_account=None if provider.target else expected.account,
                    )
        return None

    def _by_words(self, provider: Provider) -> OtherName | None:
        """Find the case where a reference, profile, role or project id says another name, and none says the alias's."""
        name, chosen_by = self.of_alias[provider], self._chosen_by[provider]
        if any(
            _says(words, name) or self.spelling.stages(words) & self.spelling.stages(name)
            for words in chosen_by.values()
        ):
            return None
        for text, words in chosen_by.items():
            other = self._alias_named(provider, words)
            is_swap = other is not None and self._takes_name_of(other, provider)
            other_stage = self.spelling.are_different_stages(name, words)
            if is_swap or other_stage:
                said = self.of_alias[other] if other else sorted(self.spelling.stages(words))
                return OtherName("_".join(said), text, None, other.address if other else None, is_swap, other_stage)
        return None

    def _by_alias(self, provider: Provider) -> OtherName | None:
        """Find the case where production shares its account and region with another stage."""
        name = self.of_alias[provider]
        for other, other_name in self.of_alias.items() if "prod" in name and provider.account.value else ():
            is_same = (other.account.value, other.region.value) == (provider.account.value, provider.region.value)
            if is_same and self.spelling.are_different_stages(name, other_name) and not self.other_name(other):
                found_in = f"the account of {other.address}"
                return OtherName("_".join(other_name), found_in, other_stage=True)
        return None

    def _takes_name_of(self, provider: Provider, other: Provider) -> bool:
        chosen_by = self._chosen_by[provider].values()
        says_own = any(_says(words, self.of_alias[provider]) for words in chosen_by)
        return not says_own and any(_says(words, self.of_alias[other]) for words in chosen_by)

    def _alias_named(self, provider: Provider, words: Words) -> Provider | None:
        own = self.of_alias[provider]
        named = (other for other, name in self.of_alias.items() if name != own and _says(words, name))
        return next((other for other in named if other.cloud == provider.cloud), None)

    @cached_property
    def _references(self) -> dict[Provider, list[_Path]]:
        """What the arguments that choose each account refer to, also through locals."""
        found = {}
        for provider in self._providers:
            paths = list(dict.fromkeys(_written_references(provider)))
            for path in paths:
                paths += [each for each in _local_references(provider.module, path) if each not in paths]
            found[provider] = paths
        return found

    @cached_property
    def _chosen_by(self) -> dict[Provider, dict[str, Words]]:
        found = {}
        for provider, references in self._references.items():
            values = {path: self._plain(provider, path) for path in _choosing_arguments(provider)}
            found[provider] = {".".join(path): self._words_in(path) for path in references} | {
                f'{path} "{value}"': self.spelling.words(_TOP_LEVEL_DOMAIN.sub("", value))
                for path, value in values.items()
                if value
            }
        return found

    def _words_in(self, path: _Path) -> Words:
        return self.spelling.words(".".join(path[1:]))

    def _plain(self, provider: Provider, path: str) -> str | None:
        value = self._resolver.provider_argument(provider, path).value
        if not isinstance(value, str) or (provider, path) in self._resolver.sensitive_arguments:
            return None
        if provider.target:
            return None if self._facts.secret_names(provider.cloud).has(path) else without_credentials(value)
        return value

    def _named_values(self, provider: Provider) -> Iterator[_NamedValue]:
        cloud = cloud_named(provider.cloud)
        for path, value in self._leaves[provider.module]:
            account = ".".join(path) if provider.target else cloud.account_in_argument(value)
            if account or "profile" in ".".join(path):
                yield _NamedValue(path, self._words_in(path), account or value)
        # Accounts that the plan creates or reads have ids that may not be known yet.
        kinds = {path[0] for path in self._references[provider]}
        for mode, kind, label in provider.module.resources:
            for key in provider.module.instances((mode, kind, label)) if kind in kinds else ():
                path = (kind, label) if key is None else (kind, label, str(key))
                yield _NamedValue(path, self._words_in(path), ".".join(path))

    @cached_property
    def _leaves(self) -> dict[Module, list[tuple[_Path, str]]]:
        return {module: self._leaves_in(module) for module in {each.module for each in self.of_alias}}

    def _leaves_in(self, module: Module) -> list[tuple[_Path, str]]:
        """List the texts in a module's variables, locals and data that may be accounts, except sensitive ones."""
        references = {path for each, paths in self._references.items() if each.module is module for path in paths}
        source = module.call.source
        names = {("var", name) for name in module.call.config.get("variables") or ()}
        names |= {("local", name) for name in (source.local_names() if source else ())}
        used = {path[:2] for path in references}
        pending: list[tuple[_Path, Any]] = [
            (name, self._resolver.named_value(module, *name))
            for name in sorted(names)
            if name in used or _ABOUT_ACCOUNTS.search(name[1])
        ]
        for path in sorted({path[:4] for path in references if path[0] == "data" and len(path) > 3}):
            if data := module.instances(("data", path[1], path[2])).get(None):
                pending.append((path, attribute_of(data, path[3])))
        for path, value in pending:
            if isinstance(value, dict) and len(pending) < _MAX_VALUES:
                pending += [((*path, key), item) for key, item in value.items()]
        return [(path, str(value)) for path, value in pending if isinstance(value, str) or type(value) is int]

    @staticmethod
    def _reads(module: Module, local: _NamedValue, other: _NamedValue) -> bool:
        return any(path[:2] == other.path[:2] for path in _local_references(module, local.path))


def _choosing_arguments(provider: Provider) -> _Path:
    return (*account_arguments(provider), "profile")


def _written_references(provider: Provider) -> Iterator[_Path]:
    for path, expression in arguments(provider.expressions):
        if path in _choosing_arguments(provider) or (provider.target and path == provider.target.block):
            yield from (tuple(map(str, traversal)) for traversal in traversals(expression))


def _local_references(module: Module, path: _Path) -> list[_Path]:
    """Return what a whole local refers to. What one member of a table refers to says nothing of the others."""
    source = module.call.source
    local = source.local(path[1]) if source and len(path) == 2 and path[0] == "local" else None
    if local is None or local.text.startswith("{"):
        return []
    return [tuple(_STEP.findall(reference)) for reference in _REFERENCE.findall(local.text)]


class AccountWords:
    """The `PlaceWording` of accounts. A place is an account's id or, if that is unknown, a configuration's address."""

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

    def may_name_other(self, cloud: str, where: str, text: str, place: str | None) -> bool:
        mention = self._in_text(cloud, where, text) if self._aliases else None
        return mention is not None and place not in mention.places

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
        """Return a text's one mention: the longest name that it says, agreeing with the accounts of them all."""
        words = self._spelling.telling_words(text)
        names = [name for of_cloud, name in self._aliases if of_cloud == cloud and _says(words, name)]
        if not names:
            return None
        name = max(names, key=len)
        places = frozenset().union(*(self._places_named(cloud, each) for each in names))
        aliases, pattern = tuple(self._aliases[cloud, name]), _pattern_of(words, name) or ()
        return Mention(where, "_".join(name), places, Confidence.ORDINARY, aliases, words == name, pattern)

    def _find_places(self, cloud: str, name: Words) -> set[str]:
        return {
            _place(each)
            for each in self._providers
            if each.cloud == cloud
            if _says(self._names.words_of(each), name) or any(_may_be_one(each, a) for a in self._aliases[cloud, name])
        }

    def _is_about_others(self, resource: Resource, mention: Mention) -> bool:
        table = self._facts.place_words
        is_for_access = not (table.relation | table.about_others).isdisjoint(resource.type.split("_"))
        is_listed = self._facts.speaks_of_other_accounts(resource.type)
        return is_listed or (is_for_access and not self.is_other_stage(resource, mention))

    def _makes_account(self, resource: Resource, mention: Mention) -> bool:
        """Return whether the alias takes its account from this resource or module, which so cannot go through it."""
        path = ("module", mention.module.call.name) if mention.module else (resource.type, resource.label)
        return any(self._names.is_chosen_by(alias, path) for alias in mention.aliases)

    def _points_at(self, resource: Resource, mention: Mention) -> bool:
        """Return whether a resource holds the id of the mentioned account, or refers to something there."""
        text = str(resource.values)
        targets = (each for path in resource.block.arguments for each in self._references.mentioned(resource, path))
        holds_id = any(alias.account.value and alias.account.value in text for alias in mention.aliases)
        return holds_id or any(target.provider in mention.aliases for target in targets)


def _place(provider: Provider) -> str:
    return provider.account.value or provider.address


def _may_be_one(first: Provider, second: Provider) -> bool:
    """Return whether two accounts may be one. Unless both are known, those chosen in different ways differ."""
    if first.account.value and second.account.value:
        return first.account.value == second.account.value
    is_same = first.account.comparable(first.address) == second.account.comparable(second.address)
    return is_same or _account_choice(first) == _account_choice(second)


def _account_choice(provider: Provider) -> list[object]:
    paths = account_arguments(provider) + cloud_named(provider.cloud).credential_arguments
    return [provider.expressions.get(path.partition(".")[0]) for path in paths]
