"""AWS's facts: from the provider's answers, botocore's models and CloudFormation's schemas."""

from policysvc.providers.generator.provider import GeneratedFacts, InstalledProvider
from policysvc.providers.keys import NAME_LIMITS_FILE
from policysvc.providers.partitions import PARTITIONS_FILE
from scripts.facts.aws.answers import answers
from scripts.facts.aws.api import calls_by_type
from scripts.facts.aws.keys import row_of
from scripts.facts.aws.name_limits import name_limits_table
from scripts.facts.aws.partitions import partitions_table
from scripts.facts.aws.resource_type import ResourceType


def resource_types(provider: InstalledProvider) -> list[ResourceType]:
    answered = answers(provider)
    calls = calls_by_type(answered)
    return [ResourceType(provider, name, answered[name], calls.get(name)) for name in provider.types]


def add_facts(provider: InstalledProvider, facts: GeneratedFacts) -> None:
    types = resource_types(provider)
    # An identity schema alone gives too narrow a key for some types, so the rows made from those are not kept.
    facts.keys = {kind.name: row for kind in types if (row := row_of(kind))}
    facts.files[NAME_LIMITS_FILE] = name_limits_table(types)
    facts.files[PARTITIONS_FILE] = partitions_table()
