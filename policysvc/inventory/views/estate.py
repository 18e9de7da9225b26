"""Who holds a plan's keys in other workspaces or other plan files, as `input.estate` shows it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.keys.model import ANY_PARTITION, Claim, KeyScope, PartKind, ScopePart, UniqueKey
from policysvc.inventory.model import Resource
from policysvc.redaction.secrets import MASK
from policysvc.terraform.plan.model import Json

# Of each kind, so that a crowd of harmless namesakes cannot push out the one that clashes.
MAX_HOLDERS = 20


class State(StrEnum):
    HELD = "held"
    RESERVED = "reserved"  # a run is about to create or import it
    DESTROYING = "destroying"
    FORGETTING = "forgetting"
    DELETED = "deleted"  # the object is gone, and the cloud still keeps its name


class Holder(NamedTuple):
    """A resource in another workspace that has a claim on a name."""

    workspace: str
    run_id: str | None
    address: str
    state: State
    lapsed: bool  # how its run ended was never heard
    scope: KeyScope  # portable
    shared_by_design: bool
    free_at: str | None = None  # when a deleted object's name is free again, if ever
    writes_the_same: bool = False  # as the claim with which it is compared
    probably_gone: bool = False


class Named(NamedTuple):
    """A resource with one of its claims."""

    resource: Resource
    claim: Claim

    @property
    def is_live(self) -> bool:
        return self.claim.state not in ("destroyed", "forgotten")

    @property
    def state(self) -> State:
        """What the plan means for the name until it is applied."""
        if not self.is_live:
            return State.DESTROYING if self.claim.state == "destroyed" else State.FORGETTING
        return State.HELD if self.claim.existed and self.claim.state != "imported" else State.RESERVED


def known_names(inventory: Inventory) -> list[Named]:
    return [
        Named(resource, claim)
        for resource in inventory.names.claimants
        for claim in inventory.names.claims(resource)
        if claim.key.is_known
    ]


def unnamed_section(inventory: Inventory) -> dict[str, bool]:
    return {resource.address: True for resource in inventory.names.keys.unknown}


def holders_section(names: Iterable[Named], namesakes: Callable[[Claim], Iterable[Holder]]) -> dict[str, list[Json]]:
    found: dict[str, list[Json]] = {}
    for named in names:
        if named.is_live and (holders := list(_relevant(named.claim, namesakes(named.claim)))):
            found.setdefault(named.resource.address, []).extend(holders)
    return found


def _relevant(claim: Claim, holders: Iterable[Holder]) -> Iterator[Json]:
    kinds: dict[tuple[object, ...], list[Json]] = {}
    for holder in sorted(holders, key=lambda holder: (holder.workspace, holder.address, holder.state)):
        if document := _document(claim, holder):
            kind = (holder.state, holder.lapsed, holder.shared_by_design, document["region"], *document["unknown"])
            kinds.setdefault(kind, []).append(document)
    for documents in kinds.values():
        yield from documents[:MAX_HOLDERS]


def _document(claim: Claim, holder: Holder) -> Json | None:
    theirs = holder.scope
    if theirs.parent.kind is PartKind.NEW and holder.state is State.RESERVED and not holder.lapsed:
        return None
    if holder.writes_the_same and holder.state in (State.HELD, State.RESERVED):
        return None
    same = dict(zip(KeyScope._fields, map(_is_same, claim.scope.portable(), theirs), strict=True))
    other_region = same["region"] is False and claim.scope_kind in ("region", "zone") and claim.is_name
    if theirs.account == ANY_PARTITION:
        same["account"] = True
    elif same["account"] is False and _may_be_one_project(claim.scope.account.text, theirs.account.text):
        same["account"] = None
    if other_region:
        del same["region"], same["zone"]
    if False in same.values():
        return None
    return {
        "workspace": holder.workspace,
        "run_id": holder.run_id,
        "address": holder.address,
        "state": holder.state.value,
        "lapsed": holder.lapsed,
        "probably_gone": holder.probably_gone,
        "region": (theirs.region.text or None) if theirs.region.kind is PartKind.KNOWN else None,
        "other_region": other_region,
        "unknown": [part for part, is_same in same.items() if is_same is None],
        "shared_by_design": holder.shared_by_design,
        "free_at": holder.free_at,
        "unique_key": claim.number,
    }


def _may_be_one_project(ours: str, theirs: str) -> bool:
    return bool(ours and theirs) and ours.isdigit() != theirs.isdigit()


def _is_same(ours: ScopePart, theirs: ScopePart) -> bool | None:
    """Return whether two portable parts are the same, or None if that is not known."""
    if ours.kind is PartKind.NEW:
        return False
    if ours == theirs and ours.kind is not PartKind.UNKNOWN:
        return True
    return False if ours.kind is theirs.kind is PartKind.KNOWN else None


class OtherPlans:
    """An estate made of plan files, for `check --against`."""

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


def _masked(holder: Holder, theirs: Inventory, our_region: ScopePart) -> Holder:
    """Mask the holder's region if it is secret in its own plan. A report masks only the judged plan's secrets."""
    region = holder.scope.region
    is_shown = region == our_region or not theirs.secrets.declared.found_in(region.text)
    return holder if is_shown else holder._replace(scope=holder.scope._replace(region=ScopePart(MASK)))
