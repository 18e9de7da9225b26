"""Terraform's pure functions. None reads a file, the clock or the environment."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from policysvc.terraform.source.functions import collections, encodings, numeric, strings
from policysvc.terraform.source.values import EvaluationError, Marks, Unsupported, bare, marked

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **collections.FUNCTIONS,
    **encodings.FUNCTIONS,
    **numeric.FUNCTIONS,
    **strings.FUNCTIONS,
    "nonsensitive": bare,
    "sensitive": marked,
}
# Their cost does not grow with the collection that they are given.
READS_ONE_MEMBER = frozenset({"lookup", "element"})
RETURNS_TEXT = frozenset(
    {*encodings.FUNCTIONS, *strings.FUNCTIONS, "cidrhost", "cidrnetmask", "cidrsubnet"}
    - {"csvdecode", "jsondecode", "yamldecode"}
    - {"endswith", "formatlist", "regex", "regexall", "split", "startswith", "strcontains"}
)
# These pick or move members without reading them, so a sensitive member does not make its neighbours sensitive.
_MOVES_MEMBERS = frozenset(
    {"chunklist", "coalescelist", "concat", "element", "flatten", "keys", "length", "merge", "one", "reverse"}
    | {"setproduct", "slice", "tolist", "tomap", "values"}
)


def without_marks(name: str, arguments: list[Any], marks: Marks) -> list[Any]:
    """Return the arguments as the function takes them. `marks` gets those that pass to its result."""
    match name, arguments:
        case "sensitive" | "nonsensitive", _:
            return arguments
        case "lookup", [entries, key, *default]:
            return [marks.off(entries), marks.off(key), *default]
        case "zipmap", [keys, values]:
            return [marks.all_off(keys), marks.off(values)]
    return list(map(marks.off if name in _MOVES_MEMBERS else marks.all_off, arguments))


def call_function(name: str, arguments: tuple[Any, ...]) -> Any:
    if name not in FUNCTIONS:
        raise Unsupported(f"{name}() is not evaluated; a variable or a constant in its place would settle it")
    if not _accepts(name, len(arguments)):
        raise EvaluationError(f"{name} has the wrong number of arguments")
    return FUNCTIONS[name](*arguments)


@cache
def _accepts(name: str, count: int) -> bool:
    try:
        inspect.signature(FUNCTIONS[name]).bind(*range(count))
    except TypeError:
        return False
    return True
