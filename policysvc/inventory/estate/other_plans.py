"""An estate made of plan files, for `check --against`."""

from collections.abc import Mapping
from typing import Any

from policysvc.inventory.estate.other_workspaces import Holder, holders_section, known_names, unnamed_section
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.keys.model import Claim, Part, UniqueKey
from policysvc.redaction.secrets import MASK


class OtherPlans:
    def __init__(self, plans: Mapping[str, Inventory]) -> None:
        self._holders: dict[UniqueKey, list[tuple[Holder, Claim, Inventory]]] = {}
        for label, inventory in plans.items():
            for named in known_names(inventory):
                resource, claim = named
                holder = Holder(
                    label, None, resource.address, named.state, False, claim.scope.portable(), claim.shared_by_design
                )
                self._holders.setdefault(claim.spelt_keys[0], []).append((holder, claim, inventory))

    def matches(self, inventory: Inventory) -> Mapping[str, Mapping[str, Any]]:
        return {
            "holders": holders_section(known_names(inventory), self._namesakes),
            "unnamed": unnamed_section(inventory),
        }

    def _namesakes(self, claim: Claim) -> list[Holder]:
        return [
            _masked(holder, inventory, claim.scope.region)._replace(
                writes_the_same=claim.portable_content is not None and claim.portable_content == theirs.portable_content
            )
            for key in claim.spelt_keys
            for holder, theirs, inventory in self._holders.get(key, ())
        ]


def _masked(holder: Holder, theirs: Inventory, our_region: Part) -> Holder:
    """Findings name the other region, and the report masks only the secrets of the plan that is judged."""
    region = holder.scope.region
    is_shown = region == our_region or not theirs.secrets.declared.found_in(region.text)
    return holder if is_shown else holder._replace(scope=holder.scope._replace(region=Part(MASK)))
