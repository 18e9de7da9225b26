"""Keys from the identity schemas that newer providers have."""

from policysvc.providers.generator.provider import Facts, Provider
from policysvc.providers.generator.rows import row_of_address


def add_identity_schemas(provider: Provider, facts: Facts) -> None:
    for type_name in provider.types:
        if row := row_of_address(provider, type_name, sorted(provider.identity(type_name)), "provider identity schema"):
            facts.keys[type_name] = row
