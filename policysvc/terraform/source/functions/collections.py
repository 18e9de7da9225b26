"""Functions over lists, sets and maps. They look at a member only if they must, so unknown members stay local."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from policysvc.terraform.source.budget import require_room
from policysvc.terraform.source.coerce import (
    boolean,
    known,
    mapping,
    may_be_sequence,
    ordered,
    sequence,
    set_of,
    text,
    unified,
    whole,
    without_repeats,
)
from policysvc.terraform.source.functions.strings import characters
from policysvc.terraform.source.values import (
    EvaluationError,
    LazyObject,
    Marks,
    Undecided,
    Unknown,
    ValueSet,
    first_unknown,
    identity,
)

_NO_DEFAULT = object()


def _length(value: Any) -> int:
    if isinstance(value, str):
        return len(characters(value))
    return len(_keys(value) if isinstance(value, dict | LazyObject) else sequence(value))


def _keys(entries: Any) -> list[str]:
    return sorted(entries.keys() if isinstance(entries, LazyObject) else mapping(entries))


def _lookup(entries: Any, key: Any, default: Any = _NO_DEFAULT) -> Any:
    if text(key) in (entries.keys() if isinstance(entries, LazyObject) else mapping(entries)):
        return entries.get(text(key))
    if default is _NO_DEFAULT:
        raise EvaluationError("a map lacks the key that is asked for")
    return default


def _element(items: Any, index: Any) -> Any:
    if not ordered(items):
        raise EvaluationError("element is given an empty list")
    return items[whole(index) % len(items)]


def _merge(*maps: Any) -> dict[str, Any]:
    return {key: value for entries in maps if entries is not None for key, value in mapping(entries).items()}


def _is_filled(value: Any) -> bool:
    return isinstance(value, Unknown) and value.is_text and value.is_filled


def _compact(items: Any) -> list[Any]:
    return [item if _is_filled(item) else text(item) for item in sequence(items) if item is not None and item != ""]


def _coalesce(*values: Any) -> Any:
    for value in unified(list(values)):
        if isinstance(value, Unknown) and not _is_filled(value):
            raise Undecided
        if value is not None and value != "":
            return value
    raise EvaluationError("every argument of coalesce is null or empty")


def _coalescelist(*lists: Any) -> Any:
    for items in lists:
        if items is not None and ordered(items):
            return items
    raise EvaluationError("every argument of coalescelist is empty")


def _flatten(items: Any) -> list[Any]:
    flat: list[Any] = []
    for item in sequence(items):
        marks = Marks()
        member = marks.off(item)
        flat += map(marks.on, _flatten(member) if may_be_sequence(member) else [member])
    return flat


def _contains(items: Any, wanted: Any) -> bool:
    members = list(items) if isinstance(items, ValueSet) else ordered(items)
    if not members:
        return False
    if identity(known(wanted)) in map(identity, members):
        return True
    known(members)
    return False


def _index(items: Any, wanted: Any) -> int:
    key = identity(known(wanted))
    for place, item in enumerate(ordered(items)):
        if identity(known(item)) == key:
            return place
    raise EvaluationError("index does not find the value")


def _one(items: Any) -> Any:
    members = sequence(items)
    if len(members) > 1:
        raise EvaluationError("one is given several values")
    return members[0] if members else None


def _slice(items: Any, start: Any, end: Any) -> list[Any]:
    if not 0 <= whole(start) <= whole(end) <= len(ordered(items)):
        raise EvaluationError("a slice is out of range")
    return ordered(items)[whole(start) : whole(end)]


def _chunklist(items: Any, size: Any) -> list[Any]:
    members = unified(sequence(items))
    if whole(size) < 0:
        raise EvaluationError("a chunk's size is negative")
    step = whole(size) or len(members) or 1
    return [members[start : start + step] for start in range(0, len(members), step)]


def _zipmap(keys: Any, values: Any) -> dict[str, Any]:
    if len(sequence(keys)) != len(ordered(values)):
        raise EvaluationError("zipmap is given lists of different lengths")
    return dict(zip(map(text, keys), values, strict=True))


def _transpose(entries: Any) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for key, items in sorted(mapping(entries).items()):
        for item in sequence(items):
            found.setdefault(text(item), []).append(key)
    return found


def _matchkeys(values: Any, keys: Any, wanted: Any) -> list[Any]:
    if len(sequence(values)) != len(sequence(keys)):
        raise EvaluationError("matchkeys is given lists of different lengths")
    both = [identity(key) for key in unified(known(sequence(keys) + sequence(wanted)))]
    searched = set(both[len(keys) :])
    return [value for value, key in zip(unified(sequence(values)), both, strict=False) if key in searched]


def _sets(collections: tuple[Any, ...]) -> list[dict[Any, Any]]:
    rows = [unified(known(sequence(items))) for items in collections]
    members = iter(unified([item for row in rows for item in row]))
    return [{identity(item): item for item in itertools.islice(members, len(row))} for row in rows]


def _setunion(first: Any, *others: Any) -> Any:
    return set_of(item for members in _sets((first, *others)) for item in members.values())


def _setintersection(first: Any, *others: Any) -> Any:
    members, *rest = _sets((first, *others))
    return set_of(item for key, item in members.items() if all(key in other for other in rest))


def _setsubtract(first: Any, second: Any) -> Any:
    members, removed = _sets((first, second))
    return set_of(item for key, item in members.items() if key not in removed)


def _setproduct(first: Any, second: Any, *others: Any) -> Any:
    given = (first, second, *others)
    factors = [unified(sequence(items)) for items in given]
    require_room(items=math.prod(map(len, factors)) * len(factors))
    rows = [list(row) for row in itertools.product(*factors)]
    return set_of(rows) if any(isinstance(items, ValueSet) for items in given) else rows


def _any_is(decisive: bool, items: Any) -> bool:
    truths = [item if isinstance(item, Unknown) else item is not None and boolean(item) for item in sequence(items)]
    if any(truth is decisive for truth in truths):
        return True
    if first_unknown(truths):
        raise Undecided
    return False


def _toset(items: Any) -> Any:
    return items if items is None or isinstance(items, ValueSet) else set_of(unified(ordered(items)))


def _tomap(value: Any) -> Any:
    if value is None:
        return None
    entries = mapping(value)
    return dict(zip(entries, unified(list(entries.values())), strict=True))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "alltrue": lambda items: not _any_is(False, items),
    "anytrue": lambda items: _any_is(True, items),
    "chunklist": _chunklist,
    "coalesce": _coalesce,
    "coalescelist": _coalescelist,
    "compact": _compact,
    "concat": lambda first, *others: [item for items in (first, *others) for item in ordered(items)],
    "contains": _contains,
    "distinct": lambda items: without_repeats(unified(known(sequence(items)))),
    "element": _element,
    "flatten": _flatten,
    "index": _index,
    "keys": _keys,
    "length": _length,
    "lookup": _lookup,
    "matchkeys": _matchkeys,
    "merge": _merge,
    "one": _one,
    "reverse": lambda items: sequence(items)[::-1],
    "setintersection": _setintersection,
    "setproduct": _setproduct,
    "setsubtract": _setsubtract,
    "setunion": _setunion,
    "slice": _slice,
    "sort": lambda items: sorted(map(text, sequence(items))),
    "tolist": lambda items: None if items is None else unified(sequence(items)),
    "tomap": _tomap,
    "toset": _toset,
    "transpose": _transpose,
    "values": lambda entries: [value for _, value in sorted(mapping(entries).items())],
    "zipmap": _zipmap,
}
