"""What can still be said of a value that is made from unknown ones."""

import hashlib
import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from policysvc.terraform.source.marks import bare
from policysvc.terraform.source.numbers import exact
from policysvc.terraform.source.values import LazyObject, PartlyKnown, TextPart, Unknown, ValueSet

_DERIVED = "derived:"
# Origins are compared only within one check. Without a key, a guess at a secret could be tested against one.
_ORIGIN_KEY = os.urandom(16)


def leaves(value: Any) -> Iterator[Any]:
    value = bare(value)
    if isinstance(value, dict | list | ValueSet):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def first_unknown(value: Any) -> Unknown | None:
    return next((leaf for leaf in leaves(value) if isinstance(leaf, Unknown)), None)


def identity(value: Any) -> Hashable:
    """A key that two values share only if they are provably equal."""
    value = bare(value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, list | ValueSet):
        return ("list" if isinstance(value, list) else "set", *map(identity, value))
    if isinstance(value, dict):
        return ("map", *((str(key), identity(value[key])) for key in sorted(value)))
    if isinstance(value, Unknown):
        return ("unknown", value.origin) if value.origin else object()
    if isinstance(value, LazyObject):
        return ("object", id(value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return ("number", exact(value))
    return ("constant", value)


def derive(operation: str, *operands: Any) -> Unknown:
    """The result of a pure operation. Its origin is a hash, since known operands may be secret."""
    open_parts = [leaf for leaf in leaves(list(operands)) if isinstance(leaf, Unknown | LazyObject)]
    first = first_unknown(open_parts) or Unknown("it depends on values that are not known until apply")
    result = Unknown(first.reason, made_from=awaited(first))
    if not open_parts or not all(isinstance(part, Unknown) and part.origin for part in open_parts):
        return result
    recipe = ascii((operation, identity(list(operands))))
    digest = hashlib.blake2b(recipe.encode(), key=_ORIGIN_KEY, digest_size=16).hexdigest()
    return replace(result, origin=_DERIVED + digest)


def awaited(value: Unknown) -> str:
    """The reference that a value is or is made from, or "" if there is none to name."""
    return value.origin if value.origin and not is_derived(value) else value.made_from


def as_text(value: Unknown, parts: Iterable[TextPart]) -> Unknown:
    """The same value, now known to be text that is joined from `parts`."""
    kept = tuple(part for part in parts if part != "")
    is_filled = any(not isinstance(part, Unknown) or part.is_filled for part in kept)
    return replace(value, parts=kept, is_text=True, is_filled=is_filled)


def reshaped(value: Unknown, origin: str | None) -> Unknown:
    """Another value that comes from wherever this one does. Nothing is known of its type or its text."""
    return replace(value, origin=origin, made_from=awaited(value), parts=(), is_text=False, is_filled=False)


def joined(parts: Sequence[TextPart]) -> str:
    """For a function's own result only. It raises `PartlyKnown` unless every part is known."""
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) < len(parts):
        raise PartlyKnown(parts)
    return "".join(texts)


def part_of(whole: Unknown, key: Any) -> Unknown:
    """An element of an unknown value, which comes from wherever the whole does."""
    return reshaped(whole, derive("index", whole, key).origin)


def is_derived(value: Unknown) -> bool:
    return value.origin is not None and value.origin.startswith(_DERIVED)
