"""Says what each reference in a plan's configuration leads to: a caller's argument, an output or a block.

It is the same for every instance, so it is worked out once. Values, targets and secrets are all read from it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from policysvc.terraform.plan.address import within
from policysvc.terraform.plan.expressions import Traversal, follow, traversals
from policysvc.terraform.plan.model import Json, Plan

SELECTORS = (("each", "key"), ("count", "index"))
_MAX_LENGTH = 64
_NOT_RESOURCES = frozenset({"var", "local", "module", "each", "count", "path", "terraform", "self", "ephemeral"})


class PlanExpression(NamedTuple):
    module: str  # the path of the module that it stands in, without instance keys
    body: Any  # as the plan has it
    for_each: Any = None  # of the block that it stands in
    rest: Traversal = ()  # the steps that a reader takes into its value


@dataclass(frozen=True, eq=False)
class PlanReference:
    """A reference in an expression. It has no subclass if the plan does not say where it leads, as for a local."""

    module: str
    written: Traversal
    traversal: Traversal  # with the reader's further steps
    behind: tuple[PlanExpression, ...]  # where its value comes from


@dataclass(frozen=True, eq=False)
class VariableReference(PlanReference):
    declaration: Json


@dataclass(frozen=True, eq=False)
class EachValueReference(PlanReference):
    """A reference to `each.value`. What is behind it is the block's `for_each`."""


@dataclass(frozen=True, eq=False)
class OutputReference(PlanReference):
    """A reference to a module's output. Without a `name`, every output of every instance of the call is behind it."""

    call: str
    key: str | int | None
    name: str | None
    is_sensitive: bool


@dataclass(frozen=True, eq=False)
class BlockReference(PlanReference):
    id: tuple[str, str, str]  # mode, type and label
    length: int  # of the part of the traversal that names it


class ReferenceTracer:
    """Follows the references in a plan's configuration, and remembers where each leads."""

    def __init__(self, plan: Plan) -> None:
        self._modules = {module.path: module for module in plan.configured_modules}
        self._known: dict[tuple[str, Traversal, Traversal, int], PlanReference] = {}

    def references(self, expression: PlanExpression) -> list[PlanReference]:
        found = []
        for written in traversals(expression.body):
            key = (expression.module, written, expression.rest, id(expression.for_each) * (written[0] == "each"))
            if key not in self._known:
                self._known[key] = self._reference(expression, written)
            found.append(self._known[key])
        return found

    def reached(
        self,
        expression: PlanExpression,
        through: type[PlanReference] = PlanReference,
        keeps: Callable[[Any], bool] = bool,
    ) -> Iterator[PlanReference]:
        """Yield each reference once, also behind those of the class `through`, in the expressions that it `keeps`."""
        pending, seen = [expression], set()
        for each in pending:
            for reference in self.references(each) if keeps(each.body) else ():
                if reference not in seen:
                    seen.add(reference)
                    yield reference
                    # Modules may feed each other, and each round would add steps.
                    if isinstance(reference, through) and len(reference.traversal) < _MAX_LENGTH:
                        pending += reference.behind

    def _reference(self, expression: PlanExpression, written: Traversal) -> PlanReference:
        path, traversal = expression.module, (*written, *expression.rest)
        module, start = self._modules.get(path), (path, written, traversal)
        match traversal:
            case ("var", name, *rest) if module:
                given = (module.call.get("expressions") or {}).get(name)
                behind: tuple[PlanExpression, ...] = ()
                if module.parent and given is not None:
                    behind = (
                        PlanExpression(module.parent.path, given, module.call.get("for_each_expression"), (*rest,)),
                    )
                return VariableReference(*start, behind, follow(module.config, ("variables", name)) or {})
            case ("each", "value", *_):
                return EachValueReference(*start, (PlanExpression(path, expression.for_each),))
            case ("module", str(call), *_) if within(path, f"module.{call}") in self._modules:
                return self._output(path, written, traversal)
            case ("data", kind, label, *_):
                return BlockReference(*start, (), ("data", str(kind), str(label)), 3)
            case (kind, label, *_) if kind not in _NOT_RESOURCES and kind != "data":
                return BlockReference(*start, (), ("managed", str(kind), str(label)), 2)
        return PlanReference(*start, ())

    def _output(self, path: str, written: Traversal, traversal: Traversal) -> OutputReference:
        call, steps = str(traversal[1]), traversal[2:]
        child = self._modules[within(path, f"module.{call}")]
        outputs = child.config.get("outputs") or {}
        is_keyed = "for_each_expression" in child.call or "count_expression" in child.call
        key, steps = (steps[0], steps[1:]) if steps and (is_keyed or isinstance(steps[0], int)) else (None, steps)
        if not steps or (body := follow(outputs, (steps[0], "expression"))) is None:
            every = tuple(PlanExpression(child.path, output.get("expression")) for output in outputs.values())
            return OutputReference(path, written, traversal, every, call, None, None, is_sensitive=False)
        behind = (PlanExpression(child.path, body, rest=steps[1:]),)
        is_sensitive = bool(follow(outputs, (steps[0], "sensitive")))
        return OutputReference(path, written, traversal, behind, call, key, str(steps[0]), is_sensitive)
