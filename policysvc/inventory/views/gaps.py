"""Facts that could not be established. A rule that relies on such a fact reports the gap as unchecked."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from policysvc.inventory.clouds.constraint_table import ACCOUNT, REGION
from policysvc.inventory.constraints.model import UncheckedConstraint
from policysvc.inventory.constraints.unchecked import UncheckedConstraints
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.keys.model import NOT_PARENTS
from policysvc.inventory.model import Provider, Resource, with_step


class Gap(NamedTuple):
    address: str
    reason: str
    may_hide_fault: bool = True  # False if it hides nothing that this apply does


def gaps(inventory: Inventory, facts: Collection[str]) -> Iterator[Gap]:
    """Yield the gaps in these facts. Call it after judging, since a file is parsed only when a fact needs it."""
    for fact in facts:
        yield from GAPS[fact](inventory)
    if facts:
        yield from _in_whole_plan(inventory, facts)


def _in_regions(inventory: Inventory) -> Iterator[Gap]:
    for resource in inventory.resources:
        if resource.regional and resource.region.value is None and not resource.leaves_state:
            yield Gap(resource.address, why_no_region(resource))


def why_no_region(thing: Resource | Provider) -> str:
    """Return why a region is not known. Every rule gives these words, so that it is one entry."""
    return with_step("; ".join(thing.region.evidence) or "its region is not known", "a literal region")


def _in_names(inventory: Inventory) -> Iterator[Gap]:
    yield from _in_users_keys(inventory)
    for resource in inventory.names.keys.may_clash:
        yield Gap(resource.address, "its name is not known until apply; a name from known values would settle it")


def _in_users_keys(inventory: Inventory) -> Iterator[Gap]:
    """Yield a gap for each attribute in a user's key that its type lacks. A misspelling would turn the check off."""
    for resource in inventory.resources if inventory.plan.is_whole else ():
        heads = (path.partition(".")[0] for path in inventory.facts.users_key_paths(resource.type))
        for head in heads if not resource.leaves_state else ():
            if head not in NOT_PARENTS and not resource.has(head):
                reason = f"a key in your cloud facts has the attribute {head}, which {resource.type} lacks"
                yield Gap(resource.address, f"{reason}; correcting that row would settle it")


def _in_constraints(
    find: Callable[[UncheckedConstraints], Iterable[UncheckedConstraint]], inventory: Inventory
) -> Iterator[Gap]:
    yield from dict.fromkeys(Gap(each.resource.address, each.reason) for each in find(inventory.unchecked_constraints))


def _in_whole_plan(inventory: Inventory, facts: Collection[str]) -> Iterator[Gap]:
    plan = inventory.plan
    # Missing code hides a reference without a trace. A region or a name that it hides has a gap of its own.
    needs_code = not set(facts) <= {"regions", "names"}
    for entry in plan.deferred:
        yield Gap(entry["address"], "Terraform deferred this change; the next plan will show it", may_hide_fault=False)
    if plan.complete is False:
        reason = "the plan is partial, as with -target; resources outside it were not compared"
        yield Gap("plan", reason, may_hide_fault=False)
    if not plan.root_module and not all(resource.leaves_state for resource in inventory.resources):
        reason = "the plan has no configuration section; the whole output of `terraform show -json` has one"
        yield Gap("plan", reason, needs_code)
    for problem in inventory.source.problems if inventory.source else ():
        yield Gap(problem.file, with_step(problem.reason, "the file that the plan was made from"), needs_code)


GAPS: dict[str, Callable[[Inventory], Iterator[Gap]]] = {
    "regions": _in_regions,
    "names": _in_names,
    "references": partial(_in_constraints, lambda found: found.untraced(REGION)),
    "fixed_regions": partial(_in_constraints, UncheckedConstraints.fixed_regions),
    "region_crossings": partial(_in_constraints, lambda found: found.crossings(REGION)),
    "account_crossings": partial(_in_constraints, lambda found: [*found.crossings(ACCOUNT), *found.untraced(ACCOUNT)]),
}
