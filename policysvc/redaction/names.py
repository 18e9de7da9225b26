"""The one list of names under which a value is secret, whether or not anything marks it."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import translate
from functools import lru_cache
from typing import Any

from policysvc.providers.schema import schema_of

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|-")
# A tag called Secret says how its resource is classified.
_IN_TAGS = re.compile(r"(?:^|[._])(?:tags|labels)\.")
_REMEMBERED_NAMES = 8192


class SecretNames:
    def __init__(self, patterns: Iterable[str]) -> None:
        """Each pattern is a name or a dotted path, in which `*` matches any text."""
        self._pattern = re.compile("|".join(map(translate, patterns)) or "(?!)")
        self.has = lru_cache(_REMEMBERED_NAMES)(self._has)

    def _has(self, path: str) -> bool:
        """`apiKey`, `API-KEY` and `api_key` are one name."""
        spellings = (path, _WORD_BREAK.sub("_", path).lower())
        is_listed = any(self._pattern.match(each) for text in spellings for each in (text, text.rpartition(".")[2]))
        return is_listed and not _IN_TAGS.search(path)

    def members(self, path: str, value: Any) -> Iterator[tuple[str, Any]]:
        """The secret parts of an argument's value at any depth, each under its dotted path without indexes."""
        if self.has(path):
            yield path, value
        if isinstance(value, dict):
            for key, item in value.items():
                yield from self.members(f"{path}.{key}", item)
        elif isinstance(value, list):
            for item in value:
                yield from self.members(path, item)


@lru_cache
def secret_names_of(provider: str, listed: tuple[str, ...]) -> SecretNames:
    """The paths that the provider's schema marks, and those that are listed, since many schemas mark nothing."""
    block = schema_of(provider).configuration
    marked = block.sensitive_paths() if block else ()
    # A schema may mark both halves of a header, whose name is no secret.
    return SecretNames([*listed, *(path for path in marked if not path.endswith(".name"))])


def may_hold_secret(provider: str, path: str, names: SecretNames) -> bool:
    """Whether the schema gives this argument of the provider's block a secret member."""
    block = schema_of(provider).configuration
    argument = block and block.find(path)
    return bool(argument and any(names.has(f"{path}.{inner}") for inner, _ in argument.descendants()))
