"""What a plan's `configuration` keeps of an expression: a constant, or the references in it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from policysvc.terraform.plan.address import steps
from policysvc.terraform.plan.model import Json

Traversal = tuple[str | int, ...]


def is_constant(expression: Any) -> bool:
    if not isinstance(expression, dict) or "constant_value" not in expression or "references" in expression:
        return False
    # For a .tf.json file, Terraform gives a template's own text as the constant.
    value = expression["constant_value"]
    return type(value) is not str or not (value.startswith("${") and value.endswith(")}"))


def constant(expression: Any) -> Any:
    return expression["constant_value"] if is_constant(expression) else None


def is_set(expression: Any) -> bool:
    return expression is not None and expression != {"constant_value": None}


def traversals(expression: Any) -> tuple[Traversal, ...]:
    """Return the references as they were written, without the prefixes that Terraform lists after each."""
    references = expression.get("references") if isinstance(expression, dict) else None
    if not isinstance(references, list):
        return ()
    return _longest(tuple([reference for reference in references if type(reference) is str]))


@lru_cache(maxsize=4096)
def _longest(references: tuple[str, ...]) -> tuple[Traversal, ...]:
    written: list[Traversal] = []
    previous: Traversal = ()
    for traversal in filter(None, map(steps, references)):
        if len(traversal) >= len(previous) or previous[: len(traversal)] != traversal:
            written.append(traversal)
        previous = traversal
    return tuple(dict.fromkeys(written))


def arguments(body: Any, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """Yield each expression in a block and its nested blocks, in order, under its dotted path without indexes."""
    for name, item in body.items() if isinstance(body, dict) else ():
        if isinstance(item, list):
            for block in item:
                yield from arguments(block, f"{prefix}{name}.")
        elif not isinstance(item, dict):
            continue
        elif item and "constant_value" not in item and "references" not in item:
            yield from arguments(item, f"{prefix}{name}.")
        else:
            yield prefix + name, item


def follow(value: Any, path: Sequence[str | int]) -> Any:
    """Return the part of a JSON value at a path, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(str(step))
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def values_at(value: Any, path: str) -> list[Any]:
    """Return every non-null value under a dotted path, through any lists on the way."""
    child = value.get(path.partition(".")[0]) if type(value) is dict else None
    if child is None or not (type(child) is list or "." in path):  # by far the commonest cases
        return [] if child is None else [child]
    found = [value]
    for name in path.split("."):
        children = [item.get(name) for item in found if type(item) is dict]
        found = [leaf for child in children for leaf in (child if type(child) is list else (child,))]
    return [item for item in found if item is not None]


def provider_cloud(config: Json) -> str:
    return cloud_of(config.get("full_name") or config["name"])


def cloud_of(provider_source: str) -> str:
    """Return a provider's type: `google` for `hashicorp/google-beta`, and `aws` for Terraform 0.12's `aws.west`."""
    return provider_source.rpartition("/")[2].partition(".")[0].removesuffix("-beta")
