"""Applies waivers to findings, and says which waivers did nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import PurePath

from policysvc.model.report import Finding, Level, Rule, WaiverNote
from policysvc.model.run import Run
from policysvc.policy.configuration.config import Waiver, matches
from policysvc.terraform.source.syntax import as_hcl

UNUSED = "covers no finding in this plan"


def waive(
    findings: Sequence[Finding], waivers: Sequence[Waiver], rules: Sequence[Rule], run: Run, today: date
) -> tuple[list[Finding], list[str]]:
    """Return the findings with their waivers, and notes on the waivers that did nothing.

    A finding is waived only if every address in it is named, so a waiver never lets a newcomer join a clash.
    """
    index = _Index(waivers)
    with_many_checks = {rule.name for rule in rules if rule.has_many_checks}
    used: set[Waiver] = set()
    obstacles: dict[Waiver, str] = {}
    results = []
    for finding in findings:
        # A finding without addresses needs a waiver for "*".
        addresses = finding.addresses or ("",)
        named = index.naming(finding.rule, addresses)
        named = {each: found for each, found in named.items() if matches(each.message or "*", finding.message)}
        obstacles |= {waiver: f"expired on {waiver.expires}" for waiver in named if waiver.expires < today}
        naming = [waiver for waiver in named if waiver.expires >= today]
        needs_message = finding.rule in with_many_checks and finding.level is not Level.HARD_MANDATORY
        vague = [waiver for waiver in naming if needs_message and not (waiver.message or "").strip("*")]
        obstacles |= dict.fromkeys(
            vague, "is ignored: that rule stands for many checks, so the waiver needs a message with more than *"
        )
        naming = [waiver for waiver in naming if waiver not in vague]
        left = sorted(set(addresses).difference(*(named[waiver] for waiver in naming)))
        if finding.level is Level.HARD_MANDATORY:
            obstacles |= dict.fromkeys(naming, "is ignored: the rule is hard-mandatory")
        elif left:
            obstacles |= dict.fromkeys(naming, f"covers only part of a finding: it does not name {left[0]}")
        elif naming:
            used.update(naming)
            notes = (WaiverNote(waiver.reason, waiver.owner, waiver.expires.isoformat()) for waiver in naming)
            finding = replace(finding, waivers=tuple(notes))
        if vague and not finding.waived:
            finding = replace(finding, fix=_how_to_narrow(vague[0], finding, run))
        results.append(finding)

    idle = [
        _note(waiver, f"expired on {waiver.expires}, and {UNUSED}" if waiver.expires < today else UNUSED)
        for waiver in waivers
        if waiver not in used and waiver not in obstacles
    ]
    # Where only a few notes fit, those that explain a finding must be among them.
    return results, [*(_note(waiver, obstacles[waiver]) for waiver in waivers if waiver in obstacles), *idle]


def _how_to_narrow(waiver: Waiver, finding: Finding, run: Run) -> str:
    scope = {key: list(patterns) for key, patterns in vars(waiver.scope).items() if patterns and key != "place"}
    # The other names in its scope may be other teams'.
    own = {"organizations": run.organization, "workspaces": run.workspace, "projects": run.project}
    scope |= {key: [name] for key, name in own.items() if name and key in scope}
    if run.workspace and scope.pop("exclude_workspaces", None):
        scope["workspaces"] = [run.workspace]
    arguments: dict[str, str | list[str]] = {
        "rule": waiver.rule,
        "address": list(finding.addresses) or "*",
        "message": finding.message,
        **scope,
        "reason": waiver.reason,
        "owner": waiver.owner,
        "expires": waiver.expires.isoformat(),
    }
    width = max(map(len, arguments))
    lines = "".join(f"  {key:<{width}} = {as_hcl(value)}\n" for key, value in arguments.items())
    return (
        f"The waiver at {PurePath(waiver.place).name} does not say which check of {waiver.rule} it excuses. "
        f"If it was meant for this finding, put this in policysvc.hcl:\n\nwaiver {{\n{lines}}}"
    )


def _note(waiver: Waiver, what: str) -> str:
    """Word a note about a waiver.

    It names neither the file's folder nor the waiver's owner, since other teams read the report.
    """
    return f"The waiver of {waiver.rule} at {PurePath(waiver.place).name} {what}."


class _Index:
    """Patterns by what comes before their first star, so that an address is matched only against those it may fit."""

    def __init__(self, waivers: Sequence[Waiver]) -> None:
        self._waivers = waivers
        self._by_start: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
        for position, waiver in enumerate(waivers):
            for pattern in waiver.addresses:
                self._by_start[waiver.rule, pattern.partition("*")[0]].append((position, pattern))
        self._lengths = {len(start) for _, start in self._by_start}

    def naming(self, rule: str, addresses: Sequence[str]) -> dict[Waiver, set[str]]:
        """Return the waivers that name any of the addresses, in the file's order, each with those that it names."""
        found = defaultdict(set)
        for address in addresses:
            for start in {address[:length] for length in self._lengths}:
                for position, pattern in self._by_start.get((rule, start), ()):
                    if matches(pattern, address):
                        found[position].add(address)
        return {self._waivers[position]: found[position] for position in sorted(found)}
