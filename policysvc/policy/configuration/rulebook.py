"""Everything that decides a verdict, loaded together: configuration, policy sets and cloud facts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from policysvc.model.errors import ConfigError
from policysvc.model.report import BUILTIN, Level, Rule
from policysvc.model.run import Run
from policysvc.model.spelling import did_you_mean
from policysvc.policy.configuration.config import UNCHECKED_RULE, Config, RuleSetting, Scope, SetSetting
from policysvc.policy.opa.bundle import Bundle
from policysvc.policy.sets.files import fact_files
from policysvc.policy.sets.library import users_region_codes
from policysvc.policy.sets.loading import builtin_set, load_policy_set
from policysvc.policy.sets.policy_set import PolicySet, SetSource

if TYPE_CHECKING:
    from policysvc.inventory.clouds.facts import CloudFacts


@dataclass(frozen=True)
class Rulebook:
    config: Config
    sets: tuple[PolicySet, ...]
    users_facts: "CloudFacts | None" = None  # ours with the configuration's own tables, if it has any
    fact_files: Sequence[Path] = ()
    commit: str | None = None  # that it was published from

    @classmethod
    def load(
        cls,
        config: Path | None = None,
        policy_folders: Sequence[Path] = (),
        builtin: bool = True,
        namespaces: Sequence[str] = (),
    ) -> Self:
        settings = Config()
        if config:
            from policysvc.policy.configuration.config_file import read_config

            settings = read_config(config)
        return cls.of(settings, policy_folders, builtin, namespaces)

    @classmethod
    def of(
        cls, settings: Config, policy_folders: Sequence[Path] = (), builtin: bool = True, namespaces: Sequence[str] = ()
    ) -> Self:
        given = {folder.resolve(): folder for folder in policy_folders}
        # A folder that the configuration has too is loaded once, for every workspace.
        widened = [replace(s, scope=Scope()) if s.path.resolve() in given else s for s in settings.policy_sets]
        configured = {setting.path.resolve() for setting in widened}
        settings = replace(settings, policy_sets=tuple(widened))
        tables = fact_files(settings.cloud_facts)
        facts = _load_facts(settings.cloud_facts) if settings.cloud_facts else None
        region_codes = users_region_codes(facts) if facts else None
        sets = [builtin_set(region_codes)] if builtin else []
        sets += [_load_configured(setting, settings, region_codes) for setting in widened]
        if policy_folders or namespaces:
            from policysvc.policy.configuration.loose_folders import load_folders

            loose = [folder for resolved, folder in given.items() if resolved not in configured]
            taken = {BUILTIN, *(setting.name for setting in widened)}
            sets += load_folders(loose, namespaces, settings.allowed_builtins, taken, region_codes)
        _check_rule_settings(settings, sets)
        return cls(settings, tuple(sets), facts, tables)

    @property
    def facts(self) -> "CloudFacts":
        return self.users_facts or _load_facts()

    @property
    def files(self) -> list[Path]:
        """The files that went into it, policysvc.hcl aside."""
        return [*self.fact_files, *(file for policies in self.sets for file in policies.files)]

    @cached_property
    def revision(self) -> str:
        parts = [self.config.digest, self.facts.revision, *(policies.revision for policies in self.sets)]
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]

    @property
    def bundles(self) -> list[Bundle]:
        return [bundle for policies in self.sets for bundle in policies.bundles]

    def sets_for(self, run: Run) -> list[PolicySet]:
        elsewhere = self.config.sets_left_out(run)
        return [policies for policies in self.sets if policies.name not in elsewhere]

    def rules_for(self, run: Run) -> list[Rule]:
        """Return the rules as they are configured for the run, those that are off included."""
        settings = self.config.rule_settings(run)
        return [
            self._configured(rule, settings.get(rule.name) or RuleSetting(rule.name))
            for rule in without_replaced(self.sets_for(run))
            # Where a user's rule does not apply, its settings must not turn on ours of the same name.
            if not (rule.origin == BUILTIN and rule.level is Level.OFF and rule.name in self._users_names)
        ]

    def _configured(self, rule: Rule, setting: RuleSetting) -> Rule:
        of_set = next((each.on_unknown for each in self.config.policy_sets if each.name == rule.origin), None)
        on_unknown = setting.on_unknown or of_set or rule.on_unknown
        return replace(rule, level=setting.level or rule.level, on_unknown=on_unknown)

    def active_rules(self, run: Run) -> dict[PolicySet, set[str]]:
        by_name = {policies.name: policies for policies in self.sets}
        active: dict[PolicySet, set[str]] = {}
        for rule in self.rules_for(run):
            if rule.level is not Level.OFF:
                active.setdefault(by_name[rule.origin], set()).add(rule.name)
        return active

    def notes(self, run: Run) -> list[str]:
        rules = [rule for policies in self.sets_for(run) for rule in policies.rules]
        ours = {rule.name for rule in rules if rule.origin == BUILTIN}
        return [
            f"Policy set {rule.origin} defines {rule.name}, which is used in place of the built-in rule of that name."
            for rule in rules
            if rule.origin != BUILTIN and rule.name in ours
        ]

    @cached_property
    def _users_names(self) -> set[str]:
        return _users_names(self.sets)


def _load_facts(extensions: Sequence[Path] = ()) -> "CloudFacts":
    from policysvc.inventory.clouds.facts import load_facts  # OPA need not wait for it

    return load_facts(extensions)


def without_replaced(sets: Sequence[PolicySet]) -> list[Rule]:
    """Return the sets' rules, less the built-in ones that users have replaced.

    A user's rule wins over ours of the same name, so that a release may add rules without breaking anyone.
    """
    theirs = _users_names(sets)
    return [rule for each in sets for rule in each.rules if rule.origin != BUILTIN or rule.name not in theirs]


def _users_names(sets: Sequence[PolicySet]) -> set[str]:
    return {rule.name for policies in sets if policies.name != BUILTIN for rule in policies.rules}


def _load_configured(setting: SetSetting, config: Config, region_codes: str | None) -> PolicySet:
    source = SetSource(setting.name, setting.path, setting.libraries, setting.namespaces, config.allowed_builtins)
    return load_policy_set(source._replace(region_codes=region_codes))


def _check_rule_settings(config: Config, sets: Sequence[PolicySet]) -> None:
    if not config.rules and not config.waivers:
        return
    # A configuration stays valid under --no-builtin.
    by_name = {policies.name: policies for policies in (builtin_set(), *sets)}
    rules = without_replaced(list(by_name.values()))
    known = {rule.name for rule in rules}
    waivers = [waiver for waiver in config.waivers if waiver.rule != UNCHECKED_RULE]
    for name, place in [(r.rule, r.place) for r in config.rules] + [(w.rule, w.place) for w in waivers]:
        if name not in known:
            raise ConfigError(f"{place}: no rule is named {name!r}. {did_you_mean(name, known)}")
    for setting in config.rules:
        _check_parameters(setting, [by_name[rule.origin] for rule in rules if rule.name == setting.rule])


def _check_parameters(setting: RuleSetting, owners: Sequence[PolicySet]) -> None:
    if not all(setting.rule in policies.parameters for policies in owners):
        return
    read = [policies.parameters[setting.rule] for policies in owners]
    accepted = {name for each in read for name in each.names}
    for name, value in setting.parameters.items():
        if name not in accepted:
            hint = did_you_mean(name, accepted)
            raise ConfigError(f"{setting.place}: {setting.rule} has no parameter {name!r}. {hint}")
        patterns = list(value.values()) if isinstance(value, dict) else value
        is_patterns = isinstance(patterns, list) and all(isinstance(item, str) for item in patterns)
        if not is_patterns and any(name in each.pattern_lists for each in read):
            raise ConfigError(f'{setting.place}: {name} must be a list of patterns, such as ["aws_sqs_*"].')
