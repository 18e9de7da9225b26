"""Which resources a native rule sees: all of them, unless its METADATA says otherwise."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from policysvc.inventory.model import Resource
    from policysvc.policy.subject import Subject


class Narrowing(NamedTuple):
    """A resource is seen if it has one of the types and one of the traits. What is left empty excludes nothing."""

    types: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    types_in: tuple[str, ...] = ()  # parameters of the rule, whose keys or items are more patterns of types

    def given(self, parameters: Mapping[str, Any]) -> "Narrowing":
        """With the types that its parameters name. If one is not a list or a map of texts, nothing is excluded."""
        lists = [parameters.get(name) for name in self.types_in]
        if not lists or not all(
            isinstance(each, list | dict) and all(isinstance(x, str) for x in each) for each in lists
        ):
            return self
        return self._replace(types=(*self.types, *(kind.strip().lower() for each in lists for kind in each or ())))

    def resources(self, subject: "Subject") -> "list[Resource]":
        return self._among(subject.inventory.resources, subject)

    def data_sources(self, subject: "Subject") -> "list[Resource]":
        return self._among(subject.inventory.data_sources, subject)

    def _among(self, found: "list[Resource]", subject: "Subject") -> "list[Resource]":
        if subject.full_input:
            return found
        if self.traits:
            having = set().union(*map(subject.resources_with, self.traits))
            found = [resource for resource in found if resource in having] if having else []
        wanted = set(filter(self.has_type, {resource.type for resource in found})) if self.types else None
        return found if wanted is None else [resource for resource in found if resource.type in wanted]

    def has_type(self, kind: str) -> bool:
        from policysvc.inventory.clouds.patterns import type_matches

        return not self.types or any(
            type_matches(each, pattern) for each in {kind, kind.lower()} for pattern in self.types
        )
