"""Finds the data files that judging a plan reads, so that no other file need leave the machine."""

from collections.abc import Callable

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.documents import RESOURCE_FIELDS, provider_document, resource_document
from policysvc.inventory.gaps import GAPS, gaps
from policysvc.inventory.inventory import Inventory
from policysvc.model.run import Run
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.tree import Source


def work_out_everything(plan: Plan, source: Source, facts: CloudFacts, run: Run) -> None:
    """Establishes every fact that a rule could ask for."""
    inventory = Inventory(plan, source, facts, run=run)
    for resource in (*inventory.resources, *inventory.data_sources):
        resource_document(inventory, resource, RESOURCE_FIELDS)
    for provider in inventory.providers:
        provider_document(inventory, provider)
    list(gaps(inventory, GAPS))
