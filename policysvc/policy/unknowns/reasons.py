"""Words why a value is not known, and what would settle it."""

from policysvc.inventory.values.known_parts import Hole
from policysvc.policy.subject import Subject
from policysvc.policy.unknowns.markers import Path


def why_unknown(path: Path, hole: Hole, subject: Subject, *, source_may_help: bool) -> str:
    """`path` starts at the resource's attribute. Positions are left out, so that the items of a list share a reason."""
    attribute = ".".join(step for step in path if isinstance(step, str))
    if "would settle it" in hole.reason:
        return f"the rule reads its {attribute}, but {hole.reason}"
    what = f"waits for {hole.awaited}" if hole.awaited else "is not known until apply"
    steps = "a known value, or applying that first," if hole.awaited else "a known value"
    source = f", and {subject.run.source_words} may" if source_may_help and not subject.source else ""
    return f"the rule reads its {attribute}, which {what}; {steps} would settle it{source}"
