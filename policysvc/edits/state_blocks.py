"""The `moved` and `import` blocks that let a new address keep an object that exists."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from policysvc.edits.model import Edit, Effect, Invasiveness, Solution
from policysvc.edits.writing import SourceWriter, root_block_of
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Module, Resource, grouped
from policysvc.model.location import Location
from policysvc.model.report import Need, Remedy
from policysvc.terraform.plan.address import within, without_keys
from policysvc.terraform.source.syntax import as_hcl

MAX_BLOCKS_IN_FIX = 10

_SENTENCE = "If it is yours, import it in the root module. If not, choose another name."


class _Move(NamedTuple):
    old: str
    new: str

    def __str__(self) -> str:
        return f"moved {{\n  from = {self.old}\n  to   = {self.new}\n}}"


def moves(inventory: Inventory, remedies: Sequence[Sequence[Remedy]]) -> list[Solution]:
    """Return `moved` blocks for each finding's alternative remedies. The instances of one block share a solution."""
    pairs = {}
    for position, alternatives in enumerate(remedies):
        for remedy in (each for each in alternatives if each.need is Need.MOVED and not each.is_passive):
            match [inventory.by_address.get(address) for address in remedy.addresses]:
                case [Resource(action="delete") as old, Resource() as new] if old.type == new.type:
                    pairs[position] = old, new
    return list(_Mover(inventory, pairs).solutions()) if pairs else []


class _Mover:
    """Chooses the widest `moved` block that is right for each pair of addresses."""

    def __init__(self, inventory: Inventory, pairs: dict[int, tuple[Resource, Resource]]) -> None:
        self._inventory = inventory
        self._pairs = pairs
        self._writer = SourceWriter(inventory.source, inventory.public_source.has_change)
        self._by_old = grouped((scope, pair) for pair in pairs.values() for scope in _scopes(pair[0]))
        self._by_new = grouped((scope, pair) for pair in pairs.values() for scope in _scopes(pair[1]))
        self._suits = cache(self._suits_all)
        self._is_renamed = cache(self._is_renamed_module)

    def solutions(self) -> Iterator[Solution]:
        chosen = {
            position: move
            for position, pair in self._pairs.items()
            if (move := next(filter(self._suits, self._candidates(*pair)), None))
        }
        by_block = grouped((_Move(*map(without_keys, move)), position) for position, move in chosen.items())
        for block, positions in by_block.items():
            blocks = sorted({chosen[position] for position in positions})
            rival, loose_end = None, None
            if taken := next((move for move in blocks if move.new in self._declared), None):
                rival = self._declared[taken.new]
                loose_end = (
                    f"Only one moved block may lead to {taken.new}, and one does: correct its from to {taken.old}."
                )
            edit = self._edit(block, blocks, rival or root_block_of(self._pairs[positions[0]][1]))
            yield Solution((edit,), frozenset(positions), loose_end)

    def _candidates(self, old: Resource, new: Resource) -> Iterator[_Move]:
        """Yield possible moves, the widest first, since it also keeps unnamed objects. What one moves must be gone."""
        if (old.block.id, old.key) == (new.block.id, new.key):
            one, other = old.module, new.module
            while one.parent and other.parent and (one.call.name, one.key) == (other.call.name, other.key):
                one, other = one.parent, other.parent
            if self._is_renamed(one, other):
                yield _Move(one.address, other.address)
        is_whole = new.action == "create" and all(map(self._inventory.has_one_action, (old, new)))
        if is_whole and old.key == new.key and not old.block.configured:
            yield _Move(_block_address(old), _block_address(new))
        yield _Move(old.address, new.address)

    def _is_renamed_module(self, old: Module, new: Module) -> bool:
        before, after = (self._in_module.get(module, ()) for module in (old, new))
        is_gone = not old.call.call or all(each.address in self._without_module for each in before)
        regions = [{each.region.value for each in side} - {None} for side in (before, after)]
        return (
            bool(old.parent and new.parent and is_gone)
            and {each.action for each in before} == {"delete"}
            and {each.action for each in after} == {"create"}
            and regions[0] <= regions[1]
        )

    def _suits_all(self, move: _Move) -> bool:
        """Return whether a move takes each object that it concerns to that object's own new address."""
        pairs = (*self._by_old[move.old], *self._by_new[move.new])
        return all(
            old.address.startswith(move.old) and new.address == move.new + old.address.removeprefix(move.old)
            for old, new in pairs
        )

    def _edit(self, block: _Move, blocks: Sequence[_Move], place: Location | None) -> Edit:
        change = self._writer.add_blocks(place, "\n\n".join(map(str, blocks))) if place else None
        sentence = "Tell Terraform, in the root module, that it is the same object."
        if (more := len(blocks) - MAX_BLOCKS_IN_FIX) > 0:
            sentence += f" Do the same for {more:,} more instances."
        snippet = "\n\n".join(map(str, blocks[:MAX_BLOCKS_IN_FIX]))
        return Edit(
            f"the move of {block.old} to {block.new}", sentence, snippet, Invasiveness.ADDS, Effect(), place, change
        )

    @cached_property
    def _declared(self) -> dict[str, Location]:
        """The root module's `moved` blocks, by where they lead."""
        source = self._inventory.root.source
        blocks = source.unnamed_blocks("moved") if source else ()
        return {block.attributes["to"].text: block.location for block in blocks if "to" in block.attributes}

    @cached_property
    def _in_module(self) -> dict[Module, list[Resource]]:
        return grouped((module, each) for each in self._inventory.resources for module in each.module.lineage())

    @cached_property
    def _without_module(self) -> set[str]:
        changes = self._inventory.plan.changes
        return {entry["address"] for entry in changes if entry.get("action_reason") == "delete_because_no_module"}


def _block_address(resource: Resource) -> str:
    return within(resource.module.address, f"{resource.type}.{resource.label}")


def _scopes(resource: Resource) -> set[str]:
    """Return every address by which a `moved` block could name it."""
    return {resource.address, _block_address(resource), *(module.address for module in resource.module.lineage())}


def imports(inventory: Inventory, remedies: Sequence[Sequence[Remedy]]) -> Iterator[Solution]:
    """Yield an `import` block for each object that a remedy names. Each is its own cause: it may be someone else's."""
    writer = SourceWriter(inventory.source, inventory.public_source.has_change)
    wanted = grouped(
        ((remedy.addresses, remedy.values), position)
        for position, alternatives in enumerate(remedies)
        for remedy in alternatives
        if remedy.need is Need.IMPORT and not remedy.is_passive
    )
    for (addresses, values), positions in wanted.items():
        match [inventory.by_address.get(address) for address in addresses], values:
            case [Resource(action="create") as resource], [import_id]:
                block = f"import {{\n  to = {resource.address}\n  id = {as_hcl(import_id)}\n}}"
                place = root_block_of(resource)
                change = writer.add_blocks(place, block) if place else None
                edit = Edit(
                    f"the import of {resource.address}", _SENTENCE, block, Invasiveness.ADDS, Effect(), place, change
                )
                yield Solution((edit,), frozenset(positions))
