"""How many of a provider's types have keys."""

from collections.abc import Collection
from typing import NamedTuple

from policysvc.providers.keys import Identities


class Coverage(NamedTuple):
    types: int
    with_keys: int
    assigned: int
    with_import_id: int

    def __str__(self) -> str:
        return (
            f"{self.types} types: {self.with_keys} with keys, {self.assigned} with an id that the cloud picks, "
            f"{self.types - self.with_keys - self.assigned} not covered; {self.with_import_id} with an import id"
        )


def coverage(identities: Identities, types: Collection[str]) -> Coverage:
    found = [identities.of(type_name) for type_name in types]
    return Coverage(
        types=len(found),
        with_keys=sum(bool(each.keys) for each in found),
        assigned=sum(each.is_assigned for each in found),
        with_import_id=sum(bool(each.import_id) for each in found),
    )
