"""Tells a resource type that is one slip of the finger from a real one."""

import re
import string
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from policysvc.providers.schema import retired_from, schema_of

# No digits: a type that differs in one is likely a newer version, such as _v3 beside _v2.
_TYPED = string.ascii_lowercase + "_"


class TypeSlip(NamedTuple):
    rule: str
    place: str
    written: str
    meant: str

    def __str__(self) -> str:
        return (
            f"{self.rule} names the type {self.written} ({self.place}), which is not known. Did you mean {self.meant}?"
        )


def slips_in_parameters(rule: str, parameters: Mapping[str, Any]) -> Iterator[TypeSlip]:
    """Among the items of its lists and the keys of its maps."""
    for name, value in parameters.items():
        for word in value if isinstance(value, list | dict) else ():
            if isinstance(word, str) and "_" in word and (meant := meant_type(word)):
                yield TypeSlip(rule, f"its parameter {name}", word, meant)


@lru_cache(maxsize=4096)
def meant_type(word: str) -> str | None:
    if _is_real(word) or not re.fullmatch(r"[\w-]{5,100}", word):
        return None
    return min(filter(_is_real, _slips(word)), default=None)


def _slips(word: str) -> Iterator[str]:
    yield word.lower().replace("-", "_")
    for index in range(len(word) + 1):
        start, rest = word[:index], word[index:]
        yield start + rest[1:2] + rest[:1] + rest[2:]
        yield from (start + letter + rest for letter in _TYPED)
        if not rest[:1].isdigit():
            yield from (start + letter + rest[1:] for letter in ("", *_TYPED))


def _is_real(type_name: str) -> bool:
    provider = type_name.partition("_")[0]
    schemas = schema_of(provider), retired_from(provider)
    return any(type_name in schema.resource_types or type_name in schema.data_types for schema in schemas)
