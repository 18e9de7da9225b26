"""Finds what an address that a user typed refers to."""

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Provider, Resource
from policysvc.model.errors import BadInput
from policysvc.model.spelling import closest
from policysvc.policy.configuration.config import matches
from policysvc.render.summary import first_few
from policysvc.terraform.plan.address import without_keys

MAX_SUGGESTIONS = 5


def find(address: str, inventory: Inventory) -> Resource | Provider:
    """Find the resource or provider.

    A shell drops the quotes from `a.b["k"]`, so an address without them is taken too.
    """
    address = address.strip()
    if address in inventory.by_address:
        return inventory.by_address[address]
    unquoted = [thing for known, thing in inventory.by_address.items() if known.replace('"', "") == address]
    if len(unquoted) == 1:
        return unquoted[0]
    raise _not_found(address, inventory)


def matching(pattern: str, inventory: Inventory) -> list[str]:
    found = [address for address in inventory.by_address if matches(pattern, address)]
    return found or [find(pattern, inventory).address]


def _not_found(address: str, inventory: Inventory) -> BadInput:
    known = list(inventory.by_address)
    bare = without_keys(address)
    near = [each for each in known if bare in without_keys(each)] or closest(address, known, MAX_SUGGESTIONS)
    if not near:
        return BadInput(f"The plan has no {address}. `policysvc inventory PLAN` lists what it has.")
    return BadInput("\n  ".join([f"The plan has no {address}. Did you mean:", *first_few(near, MAX_SUGGESTIONS)]))
