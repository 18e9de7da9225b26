"""Facts that could not be established, each with the rules that it keeps from judging."""

from collections import Counter
from collections.abc import Iterator

from policysvc.inventory.inventory import Inventory

_NAME_RULES = ("name_collision", "name_reused_across_regions", "name_replace_conflict")
_REFERENCE_RULES = ("cross_region_reference", "region_required")
_REGION_RULES = ("resource_region_mismatch", "region_changed", *_REFERENCE_RULES)
_ALL = (*_NAME_RULES, *_REGION_RULES)


def gaps(inventory: Inventory) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """Rules, address and reason. Ask after judging, since a file is parsed only when a fact needs it."""
    for resource in inventory.resources:
        if resource.regional and resource.region.value is None and not resource.leaves_state:
            yield _REGION_RULES, resource.address, "; ".join(resource.region.evidence) or "its region is not known"

    scopes = inventory.facts.name_scopes
    if inventory.names.unknown:
        rivals = Counter(
            scopes[r.type].namespace for r in inventory.resources if r.type in scopes and not r.leaves_state
        )
        for resource in inventory.names.unknown:
            if rivals[scopes[resource.type].namespace] > 1:
                yield (
                    _NAME_RULES,
                    resource.address,
                    "its name is not known until apply; a name from known values would settle it",
                )

    for resource, (_, lost) in inventory.ties.reaching_out.items():
        for attribute in lost:
            hint = "its value is not known until apply" if resource.block.source else resource.block.call.why_no_source
            yield _REFERENCE_RULES, resource.address, f"{attribute} may refer to a resource in another region; {hint}"

    for entry in inventory.plan.deferred:
        yield _ALL, entry["address"], "Terraform deferred this change; the next plan will show it"
    if inventory.plan.complete is False:
        yield _ALL, "plan", "the plan is partial, as with -target; resources outside it were not compared"
    if inventory.resources and not inventory.plan.root_module and not all(r.leaves_state for r in inventory.resources):
        yield _ALL, "plan", "the plan has no configuration section; the whole output of `terraform show -json` has one"
    for problem in inventory.source.problems if inventory.source else ():
        yield _ALL, problem.file, problem.reason
