"""Bounds the time and memory that one evaluation takes."""

from typing import Any

from policysvc.terraform.source.memo import Memo
from policysvc.terraform.source.values import JsonOf, LazyObject, Sensitive, Unknown, ValueSet

STEPS = 500_000
CHARACTERS_PER_STEP = 8


class OverBudget(Exception):
    pass


class Budget:
    """The steps that one evaluation may still take. Spending more raises `OverBudget`."""

    def __init__(self, steps: int = STEPS, memo: Memo | None = None) -> None:
        self._left = steps
        self.memo = memo
        self._met_only_data = True

    @classmethod
    def steps_of_data(cls, value: Any) -> int | None:
        """Return what a value costs, or None if it is too large or holds anything but data that is known and public."""
        budget = cls()
        try:
            budget.spend_on(value)
        except OverBudget:
            return None
        return STEPS - budget._left if budget._met_only_data else None

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise OverBudget

    def spend_on(self, value: Any) -> Any:
        """Pay for a value at its full size. Shared parts count each time, so no later walk over it can explode."""
        pending = [value]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                self.spend(len(item) // CHARACTERS_PER_STEP)
            elif self.memo and (steps := self.memo.steps(item)) is not None:
                self.spend(steps)
            elif isinstance(item, dict):
                self.spend(len(item) + sum(map(len, item)) // CHARACTERS_PER_STEP)
                pending += item.values()
            elif isinstance(item, list | ValueSet):
                self.spend(len(item))
                pending += item
            elif isinstance(item, Unknown | Sensitive | JsonOf | LazyObject):
                self._met_only_data = False
                if isinstance(item, Unknown):
                    self.spend(len(item.parts))
                    pending += item.parts
                elif not isinstance(item, LazyObject):
                    pending.append(item.value)
        return value


def require_room(*, characters: int = 0, items: int = 0) -> None:
    """Refuse, before it is built, a result that no budget could pay for."""
    if characters // CHARACTERS_PER_STEP + items > STEPS:
        raise OverBudget
