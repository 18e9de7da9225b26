"""Which blocks an expression can lead to. It is the same for every instance, so it is worked out once."""

from collections.abc import Iterator
from typing import Any

from policysvc.inventory.modules import ModuleCall, ResourceBlock
from policysvc.terraform.plan.expressions import Traversal, follow, traversals

_LEAD_NOWHERE = frozenset({"count", "path", "terraform", "self", "ephemeral"})


class Reach:
    """Among the blocks, None stands for any: a plan does not show where a local value leads."""

    def __init__(self) -> None:
        self._known: dict[tuple[ModuleCall, Traversal], frozenset[ResourceBlock | None]] = {}

    def of(self, block: ResourceBlock, path: str) -> frozenset[ResourceBlock | None]:
        if path not in block.arguments:
            return frozenset({None})
        for_each = block.config.get("for_each_expression")
        return frozenset(found for each in block.arguments[path] for found in self._from(block.call, each, for_each))

    def _from(self, call: ModuleCall, expression: Any, for_each: Any = None) -> Iterator[ResourceBlock | None]:
        for traversal in traversals(expression):
            if traversal[:2] == ("each", "value"):
                yield from self._from(call, for_each)
            elif traversal[0] != "each" and traversal[0] not in _LEAD_NOWHERE:
                if (call, traversal) not in self._known:
                    self._known[call, traversal] = frozenset()  # modules may feed each other
                    self._known[call, traversal] = frozenset(self._behind(call, traversal))
                yield from self._known[call, traversal]

    def _behind(self, call: ModuleCall, traversal: Traversal) -> Iterator[ResourceBlock | None]:
        root, *names = map(str, traversal)
        if root == "var" and names:
            if call.parent:
                given = follow(call.call, ("expressions", names[0]))
                yield from self._from(call.parent, given, call.call.get("for_each_expression"))
        elif root == "module" and names and (child := call.children.get(names[0])):
            outputs = child.config.get("outputs") or {}
            for name in [name for name in names[1:3] if name in outputs] or outputs:
                yield from self._from(child, outputs[name].get("expression"))
        elif root == "data" and len(names) > 1:
            yield call.blocks.get(("data", names[0], names[1]))
        else:
            yield call.blocks.get(("managed", root, names[0])) if names else None
