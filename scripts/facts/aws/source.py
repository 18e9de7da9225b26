"""The facts about AWS that its provider does not state."""

from policysvc.providers.generator.provider import Facts, Provider
from policysvc.providers.partitions import PARTITIONS_FILE
from scripts.facts.aws.partitions import partitions_table


def add_facts(provider: Provider, facts: Facts) -> None:
    facts.files[PARTITIONS_FILE] = partitions_table()
