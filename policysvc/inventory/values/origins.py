"""Where an unknown argument gets its value. Two with one origin are equal, however they were reached."""

import re
from typing import NamedTuple

from policysvc.inventory.model import Computed, Resource
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.source.values import Unknown

_INDEX = re.compile(r"\[\d+\]")
_MAX_STEPS = 16


class Argument(NamedTuple):
    resource: Resource
    path: str

    def __str__(self) -> str:
        return f"{self.resource.address}.{self.path}"


def first_given(resolver: Resolver, argument: Argument, *, needs_source: bool) -> Argument:
    """Follow an argument that only repeats another resource's, as `vpc_id = aws_subnet.a.vpc_id` does.

    A plan shows `x.id` and `"${x.id}-b"` alike. That is safe to overlook for an id, and not for a name.
    """
    for _ in range(_MAX_STEPS):
        found = resolver.resource_argument(*argument)
        value = found.value
        if not isinstance(value, Computed) or value.resource is None or (needs_source and found.inferred_from):
            break
        path = _INDEX.sub("", (value.origin or "").removeprefix(f"{value.resource.address}."))
        is_counterpart = (value.resource.type, path) == (argument.resource.type, argument.path)
        if not is_counterpart and path not in value.resource.block.arguments:
            break
        argument = Argument(value.resource, path)
    return argument


def origin_of(resolver: Resolver, argument: Argument) -> str:
    """A text that two unknown arguments share only if they are equal."""
    argument = first_given(resolver, argument, needs_source=True)
    value = resolver.resource_argument(*argument).value if argument.resource.block.source else None
    return (isinstance(value, Unknown) and (value.origin or template_of(value))) or str(argument)


def template_of(value: Unknown) -> str | None:
    """Text that is joined from known text and from unknown values that each have an origin."""
    texts = [
        part if isinstance(part, str) else isinstance(part, Unknown) and part.origin and f"${{{part.origin}}}"
        for part in getattr(value, "parts", ())
    ]
    return "".join(map(str, texts)) if texts and all(texts) else None
