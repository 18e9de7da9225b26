"""Gives findings and unchecked entries their cause. Findings that one edit mends get it as their fix and patch."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from policysvc.model.patch import unified_diff
from policysvc.model.report import Finding, Need, Remedy, Unchecked, short_hash
from policysvc.policy.opa.client import Opa
from policysvc.policy.subject import Subject
from policysvc.terraform.plan.address import without_keys

if TYPE_CHECKING:
    from policysvc.edits.model import Solution

MAX_EDITS_IN_FIX = 6
_PROVIDER = re.compile(r"\bprovider\.\w")


def with_causes(opa: Opa, findings: Sequence[Finding], subject: Subject) -> list[Finding]:
    # A remedy may quote a sensitive account, so it ends here.
    results = [replace(finding, cause=_own_cause(finding, subject), remedies=()) for finding in findings]
    for solution in _solutions(opa, [finding.remedies for finding in findings], subject):
        shared = _as_finding(solution, subject)
        for position in solution.findings:
            results[position] = replace(results[position], **shared)  # type: ignore[arg-type]
    return results


def _solutions(opa: Opa, remedies: Sequence[Sequence[Remedy]], subject: Subject) -> "Iterator[Solution]":
    needs = {remedy.need for alternatives in remedies for remedy in alternatives if not remedy.is_passive}
    if Need.MOVED in needs:
        from policysvc.edits.state_blocks import moves

        yield from moves(subject.inventory, remedies)
    if Need.IMPORT in needs:
        from policysvc.edits.state_blocks import imports

        yield from imports(subject.inventory, remedies)
    if needs - {Need.MOVED, Need.IMPORT}:
        from policysvc.edits.search import solve
        from policysvc.policy.trial_judge import judge_supposing

        yield from solve(subject.inventory, remedies, partial(judge_supposing, opa, subject))


def _own_cause(finding: Finding, subject: Subject) -> str:
    """Return a finding's cause. The instances of one block have one cause, unless the rule names a wider one."""
    if finding.cause:
        return short_hash(["named", finding.cause])
    if any(remedy.need is not Need.APART for remedy in finding.remedies):
        return short_hash([finding.rule, finding.key, *(_block_of(each, subject) for each in finding.addresses)])
    return finding.id


def unchecked_with_causes(entries: Sequence[Unchecked], subject: Subject) -> Iterator[Unchecked]:
    """Give each unchecked entry its cause.

    A reason that names a provider or missing source is one cause wherever it holds. Any other is its block's.
    """
    calls = subject.inventory.root.descendants() if entries else ()
    missing = {call.why_no_source for call in calls if not call.source}
    for entry in entries:
        is_shared = _PROVIDER.search(entry.reason) or any(text in entry.reason for text in missing)
        yield replace(entry, cause=short_hash(entry.reason if is_shared else _block_of(entry.address, subject)))


def _block_of(address: str, subject: Subject) -> str:
    """Name the block behind an address. Calls of one module share its blocks."""
    thing = subject.inventory.by_address.get(address)
    if thing is None or not (source := subject.inventory.declarations.source_of(thing.module.call)):
        return without_keys(address)
    return f"{source.text} {without_keys(address.removeprefix(thing.module.address))}"


def _as_finding(solution: "Solution", subject: Subject) -> dict[str, object]:
    edits, mask = solution.edits, subject.secrets.in_own_words.mask
    told = edits[:MAX_EDITS_IN_FIX]
    sentences = [edit.sentence for edit in told]
    sentences += [f"Do the same in {len(edits) - len(told):,} more places."] * (len(edits) > len(told))
    snippets = [edit.snippet if len(edits) == 1 else f"# {edit.site}\n{edit.snippet}" for edit in told if edit.snippet]
    # A masked line could not be pasted, so text that may hold a secret is left out whole.
    if solution.loose_end or not all(subject.inventory.public_source.has_text(edit.snippet) for edit in told):
        snippets = []
    fix = "\n\n".join([" ".join(filter(None, [*sentences, mask(solution.loose_end or "")])), *snippets])
    changes = tuple(edit.change for edit in edits if edit.change)
    if solution.loose_end or len(changes) < len(edits):
        changes = ()
    return {
        "cause": short_hash(sorted(mask(edit.site) for edit in edits)),
        "fix": fix,
        "fix_location": edits[0].location,
        "changes": changes,
        "patch": unified_diff(changes) or None,
    }
