"""Where a plan could be hiding a dynamic block over an unknown value.

A plan's configuration leaves dynamic blocks out, and it shows their unknown result just as it shows a block that the
provider will fill in. The two can be told apart only where no unknown value is within the block's reach.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from policysvc.inventory.model import Resource
from policysvc.inventory.modules import Module, ModuleCall, ResourceBlock
from policysvc.inventory.values.from_plan import PlanReader, Site, site_of
from policysvc.terraform.plan.address import without_keys
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.plan.unknowns import unknown_paths
from policysvc.terraform.source.unknowns import first_unknown


class DynamicBlocks:
    def __init__(self, plan: Plan, resources: Sequence[Resource], reader: PlanReader) -> None:
        self._plan = plan
        self._resources = resources
        self._reader = reader
        self._answers: dict[tuple[ResourceBlock, ModuleCall], bool] = {}

    def can_read_unknown(self, resource: Resource) -> bool:
        """Whether an unknown value is in scope, other than from the resources that depend on this one."""
        block, scope = resource.block, self._widest_scope(resource.module).call
        if (block, scope) not in self._answers:
            # Dependencies have no cycles, so the block reads none of those that read it.
            self._answers[block, scope] = not self._unknown_within[scope] <= self._dependents(block)
        return self._answers[block, scope]

    def _widest_scope(self, module: Module) -> Module:
        """The outermost module whose unknown values can come in through variables."""
        while module.parent:
            call = module.call.call
            site = Site(module.parent, module.key, call.get("for_each_expression"))
            given = (call.get("expressions") or {}).values()
            if not any(first_unknown(value) for each in given for value in self._reader.referenced(site, each)):
                break
            module = module.parent
        return module

    def _dependents(self, block: ResourceBlock) -> set[ResourceBlock]:
        found, pending = {block}, [block]
        while pending:
            new = self._readers[pending.pop()] - found
            found |= new
            pending += new
        return found

    @cached_property
    def _readers(self) -> dict[ResourceBlock, set[ResourceBlock]]:
        readers = defaultdict(set)
        for block, resource in {resource.block: resource for resource in self._resources}.items():
            for expression in (each for expressions in block.arguments.values() for each in expressions):
                for target in self._reader.targets(site_of(resource), expression).resources:
                    readers[target.block].add(block)
        return readers

    @cached_property
    def _unknown_within(self) -> dict[ModuleCall, set[ResourceBlock]]:
        """For each module, the blocks in it or below it with an unknown attribute that something reads."""
        found = defaultdict(set)
        for resource in self._with_unknown_read():
            for module in resource.module.lineage():
                found[module.call].add(resource.block)
        return found

    def _with_unknown_read(self) -> Iterator[Resource]:
        relevant = self._plan.relevant_attributes
        read: dict[str, set[Any]] = defaultdict(set)
        for entry in relevant or ():
            name = follow(entry, ("attribute", 0))
            read[without_keys(str(entry.get("resource")))].add(name if isinstance(name, str) else None)
        for resource in self._resources:
            marks = resource.change.get("after_unknown")
            names = {None} if relevant is None else read[without_keys(resource.address)]
            if any(unknown_paths(follow(marks, (name,)) if name and resource.has(name) else marks) for name in names):
                yield resource
