"""Blocks of `policysvc.hcl` whose scope needs a fact that the run lacks. They never make the rules looser."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations, product
from typing import Any, TypeVar

from policysvc.model.report import Level, OnUnknown, Rule
from policysvc.model.run import FactsMissing, Run
from policysvc.policy.configuration.config import (
    UNCHECKED_RULE,
    AccountMapping,
    RuleSetting,
    Scope,
    SetSetting,
    Waiver,
    matches,
)
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.run_input import why_unknown

Block = TypeVar("Block", RuleSetting, SetSetting, Waiver, AccountMapping)
_STRICTNESS = (Level.OFF, Level.ADVISORY, Level.SOFT_MANDATORY, Level.HARD_MANDATORY)


def require_decided(rulebook: Rulebook, run: Run) -> None:
    """Raise unless leaving the undecided blocks out is at least as strict as any way of deciding them."""
    for scope in _needed(rulebook, run):
        raise FactsMissing(f"{scope.place} {_lack(scope, run)}.")


def left_out(scopes: Sequence[Scope], run: Run) -> list[str]:
    """Return a warning about each kind of undecided block, for a run that `require_decided` let through."""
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
    """Yield the undecided blocks of one rule that could make it stricter than `merged`, or make it judge otherwise."""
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


def with_supposed_names(rulebook: Rulebook, run: Run) -> Iterator[tuple[Rulebook, FactsMissing]]:
    """Yield the rules that a run without a workspace or an organization would get under each kind of name.

    With each comes the error to raise if those rules would block it.
    """
    config = rulebook.config
    scopes = [block.scope for blocks in (config.rules, config.policy_sets) for block in blocks]
    lacking = [scope for scope in scopes if scope.lacks(run)]
    for organization, workspace in product(
        [run.organization] if run.organization else _sample_names([scope.organizations for scope in lacking]),
        [run.workspace] if run.workspace else _sample_names([scope.workspaces for scope in lacking]),
    ):
        named = replace(run, organization=organization, workspace=workspace)
        if matched := [scope for scope in lacking if scope.covers(named) or scope.awaits(named)]:
            supposed = replace(
                config,
                rules=_opened(config.rules, run, named),
                policy_sets=_opened(config.policy_sets, run, named),
                waivers=_opened(config.waivers, run, named),
                account_mappings=_opened(config.account_mappings, run, named),
            )
            yield replace(rulebook, config=supposed), _names_missing(matched, run)


def blocking_settings(rulebook: Rulebook, run: Run) -> dict[str, object]:
    """Return, for each rule that can block the run, all of the configuration that decides whether it does."""
    config = rulebook.config
    settings = config.rule_settings(run)
    waivers = [waiver for waiver in config.waivers if waiver.scope.covers(run)]
    return {
        rule.name: (
            rule,
            settings.get(rule.name),
            config.accounts(run),
            [waiver.place for waiver in waivers if waiver.rule in (rule.name, UNCHECKED_RULE)],
        )
        for rule in rulebook.rules_for(run)
        if rule.level is not Level.OFF and (rule.level is not Level.ADVISORY or config.fail_on_unchecked)
    }


def _sample_names(patterns: Sequence[Sequence[str]]) -> list[str | None]:
    """Return a name for each way in which the patterns can match.

    A pattern matches its own text, so it serves as a name. Where two overlap, one name matches both.
    """
    listed = list(dict.fromkeys(pattern.lower() for each in patterns for pattern in each))
    open_ended = [pattern for pattern in listed if "*" in pattern]
    mixed = ((one.replace("*", other, 1), other) for one, other in permutations(open_ended, 2))
    return [None, *dict.fromkeys([*listed, *(name for name, other in mixed if matches(other, name))])]


def _opened(blocks: Sequence[Block], run: Run, named: Run) -> tuple[Block, ...]:
    """Return the blocks as they apply under supposed names.

    The blocks that fit the supposed names no longer ask for one, so that no rule is shown a made-up name.
    """

    def opened(scope: Scope) -> Scope:
        if not scope.lacks(run) or not (scope.covers(named) or scope.awaits(named)):
            return scope
        excluded = scope.exclude_workspaces if named.workspace is None else ()
        return replace(scope, organizations=(), workspaces=(), exclude_workspaces=excluded)

    return tuple(replace(block, scope=opened(block.scope)) for block in blocks)


def _names_missing(scopes: Sequence[Scope], run: Run) -> FactsMissing:
    nouns = sorted({noun for scope in scopes for noun in scope.lacks(run)})
    place = scopes[-1].place + (f" (with {len(scopes) - 1} more)" if scopes[1:] else "")
    steps = "; ".join(why_unknown(noun, run) for noun in nouns)
    return FactsMissing(f"{place} could block this plan, and depends on the run's {' and '.join(nouns)}: {steps}.")
