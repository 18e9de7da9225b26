"""Blocks of `policysvc.hcl` whose scope needs a fact that the run lacks. They never make the rules looser."""

from collections.abc import Iterator, Sequence
from typing import Any

from policysvc.model.report import Level, OnUnknown, Rule
from policysvc.model.run import FactsMissing, Run
from policysvc.policy.configuration.config import RuleSetting, Scope
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.unknown_facts import why_unknown

_STRICTNESS = (Level.OFF, Level.ADVISORY, Level.SOFT_MANDATORY, Level.HARD_MANDATORY)


def require_decided(rulebook: Rulebook, run: Run) -> None:
    """Raise unless leaving the undecided blocks out is at least as strict as any way of deciding them."""
    for scope in _needed(rulebook, run):
        raise FactsMissing(f"{scope.place} {_lack(scope, run)}.")


def left_out(scopes: Sequence[Scope], run: Run) -> list[str]:
    """Warnings, for a run that `require_decided` let through."""
    places: dict[str, list[str]] = {}
    for scope in scopes:
        if scope.awaits(run):
            places.setdefault(_lack(scope, run), []).append(scope.place)
    return [
        f"{found[0]}{f' (and {len(found) - 1} more)' if found[1:] else ''} was left out. It {lack}."
        for lack, found in places.items()
    ]


def _lack(scope: Scope, run: Run) -> str:
    facts = scope.awaits(run)
    causes = "; ".join(dict.fromkeys(why_unknown(fact, run) for fact in facts))
    verb = "is" if facts in (["project"], ["workspace"]) else "are"
    return f"depends on the run's {' and '.join(facts)}, which {verb} not known: {causes}"


def _needed(rulebook: Rulebook, run: Run) -> Iterator[Scope]:
    config = rulebook.config
    yield from (setting.scope for setting in config.policy_sets if setting.scope.awaits(run))
    if any(block.scope.awaits(run) for block in config.rules):
        settings = config.rule_settings(run)
        for rule in rulebook.rules_for(run):
            blocks = [block for block in config.rules if block.rule == rule.name]
            yield from _stricter(blocks, rule, settings.get(rule.name, RuleSetting(rule.name)), run)
    yield from config.doubtful_accounts(run).values()


def _stricter(blocks: Sequence[RuleSetting], rule: Rule, merged: RuleSetting, run: Run) -> Iterator[Scope]:
    """The undecided blocks of one rule that could make it stricter than `merged`, or make it judge otherwise."""
    level = rule.level
    overridden: set[tuple[str, ...]] = set()
    for block in reversed(blocks):
        harmless: dict[tuple[str, ...], Any] = {}  # by each key that the block sets
        if block.level:
            harmless["level",] = _STRICTNESS.index(block.level) <= _STRICTNESS.index(level)
        if block.only_new is not None:
            harmless["only_new",] = level is Level.OFF or block.only_new or not merged.only_new
        if block.on_unknown:
            is_no_stricter = block.on_unknown in (OnUnknown.WARN, rule.on_unknown)
            harmless["on_unknown",] = level is Level.OFF or is_no_stricter
        for name, value in block.parameters.items():
            harmless["parameters", name] = level is Level.OFF or merged.parameters.get(name, ...) == value
        if block.scope.covers(run):
            overridden |= harmless.keys()
        elif block.scope.awaits(run) and not all(harmless[key] for key in harmless.keys() - overridden):
            yield block.scope
