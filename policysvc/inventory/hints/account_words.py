"""The words with which people name accounts."""

import re
from functools import lru_cache

Words = tuple[str, ...]

_WORD = re.compile(r"[A-Z]?[a-z]+[0-9]*|[A-Z]+(?![a-z])[0-9]*|[0-9]+")
_SYNONYMS = {"production": "prod", "prd": "prod", "development": "dev", "stage": "staging", "stg": "staging"}
_SYNONYMS |= {"mgmt": "management", "testing": "test", "networking": "network", "logs": "log", "logging": "log"}
_FILLERS = frozenset(
    {"aws", "azure", "azurerm", "google", "gcp", "beta", "provider", "account", "acct", "subscription", "sub"}
    | {"project", "id", "env", "default", "this", "main", "current"}
)
_STAGES = frozenset({"prod", "preprod", "nonprod", "staging", "dev", "test", "qa", "uat", "sandbox"})


@lru_cache(maxsize=4096)
def words_in(text: str) -> Words:
    joined = re.sub(r"(?i)(?<![a-z])(non|pre)[-_](?=prod)", r"\1", text)
    return tuple(_SYNONYMS.get(word, word) for word in map(str.lower, _WORD.findall(joined)))


def telling(words: Words) -> Words:
    return tuple(word for word in words if word not in _FILLERS)


def position(name: Words, words: Words) -> int | None:
    starts = range(len(words) - len(name) + 1) if name and name[0] in words else ()
    return next((at for at in starts if words[at : at + len(name)] == name), None)


def says(words: Words, name: Words) -> bool:
    return position(name, words) is not None


def in_place_of(name: Words, words: Words, others: Words) -> Words | None:
    """What `others` has where `words` has the name, if they are otherwise alike."""
    at = position(name, words)
    if at is None:
        return None
    after = words[at + len(name) :]
    end = len(others) - len(after)
    return others[at:end] if end >= at and others[:at] == words[:at] and others[end:] == after else None


def stages_in(words: Words) -> frozenset[str]:
    return _STAGES.intersection(words)


def are_different_stages(first: Words, second: Words) -> bool:
    """`dev` may well live in an account that is called `nonprod`."""
    one, other = stages_in(first), stages_in(second)
    return bool(one and other) and one.isdisjoint(other) and ("nonprod" not in one | other or "prod" in one | other)
