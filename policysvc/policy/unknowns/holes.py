"""Finds the holes in a value that is partly known, and says why each is not known."""

from typing import Any

from policysvc.inventory.values.known_parts import Hole, PartialText
from policysvc.policy.subject import Subject
from policysvc.policy.unknowns.markers import ValuePath


def why_unknown(path: ValuePath, hole: Hole, subject: Subject, *, source_may_help: bool) -> str:
    """Say why a value is not known, and what would settle it.

    `path` starts at the resource's attribute. Positions are left out, so that the items of a list share a reason.
    """
    attribute = ".".join(step for step in path if isinstance(step, str))
    if "would settle it" in hole.reason:
        return f"the rule reads its {attribute}, but {hole.reason}"
    what = f"waits for {hole.awaited}" if hole.awaited else "is not known until apply"
    steps = "a known value, or applying that first," if hole.awaited else "a known value"
    source = f", and {subject.run.source_words} may" if source_may_help and not subject.source else ""
    return f"the rule reads its {attribute}, which {what}; {steps} would settle it{source}"


def kind_of(hole: Hole, *, is_text: bool) -> str:
    is_identifier = hole.is_reference and hole.origin.endswith((".id", ".arn"))
    return "n" if is_identifier else "t" if is_text else "u"


def holes_in(tree: Any, path: ValuePath = ()) -> list[tuple[ValuePath, Hole]]:
    if isinstance(tree, dict | list):
        members = tree.items() if isinstance(tree, dict) else enumerate(tree)
        return [found for key, member in members for found in holes_in(member, (*path, key))]
    parts = tree.parts if isinstance(tree, PartialText) else (tree,)
    return [(path, part) for part in parts if isinstance(part, Hole)]
