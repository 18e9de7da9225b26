"""Finds the data files that judging a plan reads, so that no other file need leave the machine."""

from collections.abc import Callable

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Module, ModuleCall
from policysvc.inventory.targets.settings import credentials_in_source, provider_blocks, written_arguments
from policysvc.inventory.values.resolver import Resolver
from policysvc.inventory.views.documents import RESOURCE_FIELDS, provider_document, references_of, resource_document
from policysvc.inventory.views.gaps import GAPS, gaps
from policysvc.model.run import Run
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.tree import Source

OpenSource = Callable[[], Source]


def files_to_judge(plan: Plan, facts: CloudFacts, run: Run, open_source: OpenSource) -> set[str]:
    return _read_for_facts(plan, facts, run, open_source) - _read_only_for_credentials(plan, facts, open_source)


def _read_for_facts(plan: Plan, facts: CloudFacts, run: Run, open_source: OpenSource) -> set[str]:
    """Return the files that are read for any fact that a rule could ask for."""
    source = open_source()
    inventory = Inventory(plan, source, facts, run=run)
    # Looking for references evaluates every argument, passwords included. So only those that have one count.
    trial = Inventory(plan, open_source(), facts, run=run)
    pairs = zip((*inventory.resources, *inventory.data_sources), (*trial.resources, *trial.data_sources), strict=True)
    for resource, twin in pairs:
        resource_document(inventory, resource, RESOURCE_FIELDS.keys() - {"references"})
        for path in {each.attribute for each in references_of(trial, twin)} & resource.block.arguments.keys():
            inventory.references.follow(resource, path)
        inventory.known_parts.of(resource)
    for provider in inventory.providers:
        provider_document(inventory, provider)
    list(gaps(inventory, GAPS))
    if run.id:  # a run that the service records can be approved, and an approval is bound to these
        for thing in inventory.by_address.values():
            inventory.dependencies.of(thing)
    return source.data_files.paths_read


def _read_only_for_credentials(plan: Plan, facts: CloudFacts, open_source: OpenSource) -> set[str]:
    """Return the files that provider blocks read for credentials and nothing else."""
    root = Module(ModuleCall.root_of(plan, open_source().root))
    secret = {(block.location, path) for _, block, path in credentials_in_source(plan, root, facts)}

    def read_by_providers(*, for_credentials: bool) -> set[str]:
        fresh = open_source()
        reader = Resolver(plan, set()).from_source
        for _, module, block in provider_blocks(plan, Module(ModuleCall.root_of(plan, fresh.root))):
            for path in dict(written_arguments(block)):
                holds_one = any(at == block.location and f"{each}.".startswith(f"{path}.") for at, each in secret)
                if holds_one == for_credentials:
                    reader.values(module, block, None, path)
        return fresh.data_files.paths_read

    return read_by_providers(for_credentials=True) - read_by_providers(for_credentials=False)
