"""Where an unknown argument gets its value. Two with one origin are equal, however they were reached."""

import re
from typing import Any, NamedTuple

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


class Origins:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        # A template's known text may be secret, so the first argument that has the template stands for it.
        self._templates: dict[tuple[object, ...], str] = {}

    def of(self, argument: Argument) -> str:
        """A text that two unknown arguments share only if they are equal."""
        argument = self.first_given(argument, needs_source=True)
        value = self._resolver.resource_argument(*argument).value if argument.resource.block.source else None
        if not isinstance(value, Unknown):
            return str(argument)
        if is_template(value):
            parts = tuple((part.origin,) if isinstance(part, Unknown) else part for part in value.parts)
            return self._templates.setdefault(parts, str(argument))
        return value.origin or str(argument)

    def first_given(self, argument: Argument, *, needs_source: bool) -> Argument:
        """Follow an argument that only repeats another resource's, as `vpc_id = aws_subnet.a.vpc_id` does.

        A plan shows `x.id` and `"${x.id}-b"` alike. That is safe to overlook for an id, and not for a name.
        """
        for _ in range(_MAX_STEPS):
            found = self._resolver.resource_argument(*argument)
            value = found.value
            if not isinstance(value, Computed) or value.resource is None or (needs_source and found.inferred_from):
                break
            path = _INDEX.sub("", (value.origin or "").removeprefix(f"{value.resource.address}."))
            is_counterpart = (value.resource.type, path) == (argument.resource.type, argument.path)
            if not is_counterpart and path not in value.resource.block.arguments:
                break
            argument = Argument(value.resource, path)
        return argument


def is_template(value: Any) -> bool:
    """Whether it is text that is joined from known text and from unknown values that each have an origin."""
    parts = getattr(value, "parts", ()) if isinstance(value, Unknown) else ()
    return len(parts) > 1 and all(
        isinstance(part, str) or (isinstance(part, Unknown) and part.origin) for part in parts
    )
