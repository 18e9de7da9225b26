"""The parts of the input and of `data` that a query can read, and cutting an input down to them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from itertools import chain
from typing import Any

from policysvc.model.location import Location


class Step(Enum):
    ANY = "any key or index"
    MEMBER = "a member of a set, which is its own key"

    __hash__ = object.__hash__  # an enum's own is slow, and pruning needs it for every value of a plan


Key = str | Step
InputPath = tuple[Key, ...]  # under `input`
Name = tuple[str, ...]  # a path under `data`


@dataclass
class Reads:
    # It matters whether each is there, its type, and a scalar's value.
    touched: set[InputPath] = field(default_factory=set)
    whole: set[InputPath] = field(default_factory=set)
    compared: set[InputPath] = field(default_factory=set)  # told apart from others and sorted, as in a set
    # For each field name in the code: the values that it is looked up in.
    lookups: dict[tuple[Location, str], set[InputPath | None]] = field(default_factory=partial(defaultdict, set))
    # For each string in the code: the values that it is compared with.
    literals: dict[tuple[Location, str], set[InputPath | None]] = field(default_factory=partial(defaultdict, set))
    # For each call of a built-in function: the values that it is given.
    operands: dict[tuple[Location, str], set[InputPath]] = field(default_factory=partial(defaultdict, set))
    tested_for_null: set[InputPath] = field(default_factory=set)
    rules: set[Name] = field(default_factory=set)  # those that the query can evaluate
    places: set[Location] = field(default_factory=set)  # the code that the query can run
    # References to `data` that do not end inside a rule.
    data: dict[Name, Location] = field(default_factory=dict)

    @property
    def paths(self) -> set[InputPath]:
        return self.touched | self.whole | self.compared

    def reaches(self, path: Sequence[str | int]) -> bool:
        """Tell whether the value at this path of the input can change the query's result."""

        long_enough = (read for read in self.touched if len(read) >= len(path))
        return any(_agree(read, path) for read in chain(self.whole, long_enough))

    def keys_reached(self, path: Sequence[str | int]) -> set[Key] | None:
        """Return the keys of the object at this path that `reaches` holds for, or None for all."""
        depth = len(path)
        keys = {read[depth] for read in self.whole | self.touched if len(read) > depth and _agree(read, path)}
        is_whole = any(len(read) <= depth and _agree(read, path) for read in self.whole)
        return None if is_whole or not keys.isdisjoint(Step) else keys


def _agree(read: InputPath, path: Sequence[str | int]) -> bool:
    """Tell whether two paths go the same way for as long as both last."""
    return all(key == step or type(key) is Step for key, step in zip(read, path, strict=False))


def overlap(one: Name, other: Name) -> bool:
    """Tell whether one name is the other, or lies inside it."""
    return one[: len(other)] == other[: len(one)]


def holds(data: Any, name: Name) -> bool:
    for key in name:
        if not isinstance(data, dict) or key not in data:
            return False
        data = data[key]
    return True


# The keys to keep in a value, each with what to keep of it. None keeps all.
Shape = dict[Key, "Shape"] | None
_ANY = Step.ANY  # looking a member up is slow, and this is needed for every value of a plan


class Pruner:
    def __init__(self, reads: Iterable[Reads], identities: Mapping[InputPath, Sequence[str]]) -> None:
        """`identities` names lists whose entries are told apart and sorted by a few keys alone.

        Rego sorts objects by their keys in alphabetical order, so these are all the keys up to a unique one.
        """
        self._touched: set[InputPath] = set()
        self._whole: set[InputPath] = set()
        self._unique_keys: dict[InputPath, str] = {}
        for each in reads:
            self._touched |= each.touched
            self._whole |= each.whole
            for path in each.compared:
                if path[-1:] == (Step.ANY,) and (keys := identities.get(path[:-1])):
                    self._whole |= {(*path, key) for key in keys}
                    self._unique_keys[path[:-1]] = keys[-1]
                else:
                    self._whole.add(path)
        self._shape = _shape(self._touched | self._whole, self._whole)

    def keys_at(self, path: InputPath) -> Collection[str] | None:
        """Return the keys that are read of the object at a path, or None for all."""
        shape = self._shape
        for key in path:
            shape = shape and shape.get(key, shape.get(Step.ANY, {}))
        return None if shape is None or Step.ANY in shape else [key for key in shape if isinstance(key, str)]

    def prune(self, document: dict[str, Any]) -> dict[str, Any]:
        shape = self._shape
        if repeating := {path for path, key in self._unique_keys.items() if _repeats(document, path, key)}:
            shape = _shape(self._touched | self._whole | repeating, self._whole | repeating)
        scalars = {key: value for key, value in document.items() if not isinstance(value, dict | list)}
        return scalars | dict(_pruned(document, shape))


def _repeats(document: Any, path: InputPath, key: str) -> bool:
    for step in path:
        document = document.get(step) or {}
    return len({entry.get(key) for entry in document}) < len(document)


def _shape(paths: set[InputPath], whole: set[InputPath]) -> Shape:
    if () in whole:
        return None

    def below(key: Key, among: set[InputPath]) -> set[InputPath]:
        return {path[1:] for path in among if path and path[0] in (key, Step.ANY)}

    return {key: _shape(below(key, paths), below(key, whole)) for key in {path[0] for path in paths if path}}


def _pruned(value: Any, shape: Shape) -> Any:
    if shape is None:
        return value
    if type(value) is dict:
        if _ANY in shape:
            return {key: _pruned(item, shape.get(key, shape[_ANY])) for key, item in value.items()}
        kept = {}
        for key, inner in shape.items():
            if key in value:
                item = value[key]
                kept[key] = item if inner is None or type(item) is str else _pruned(item, inner)
        return kept
    if type(value) is list:
        inner = shape.get(_ANY, {})
        return [_pruned(item, inner) for item in value] if _ANY in shape else []
    return value
