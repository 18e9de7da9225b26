"""Words why a value is not known, and what would settle it."""

from policysvc.inventory.values.known_parts import Hole
from policysvc.policy.subject import Subject
from policysvc.policy.unknowns.markers import Path


def why_unknown(path: Path, hole: Hole, subject: Subject, *, source_may_help: bool) -> str:
    """`path` starts at the resource's attribute. Positions are left out, so that the items of a list share a reason."""
    attribute = ".".join(step for step in path if isinstance(step, str))
    waits = f" ({hole.origin})" if hole.origin else ""
    steps = "a value that is known before the apply would settle it"
    if hole.origin:
        steps += ", and so would applying first what it waits for"
    if source_may_help and not subject.source:
        steps += f"; {subject.run.source_words} would show its known parts"
    return f"the rule reads its {attribute}{waits}, and {hole.reason}; {steps}"
