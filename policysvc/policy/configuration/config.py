"""What `policysvc.hcl` says: levels, waivers, policy sets and accounts, each for some workspaces."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from policysvc.model.report import Level, OnUnknown
from policysvc.model.run import Run

# The rule under which `fail_on_unchecked` reports.
UNCHECKED_RULE = "unchecked"


def matches(pattern: str, text: str) -> bool:
    """Tell whether a text fits a pattern.

    Only `*` is special. Brackets and quotes, which addresses are full of, are literal.
    """
    first, *parts = pattern.split("*")
    if not parts:
        return text == pattern
    position = len(first)
    for part in parts[:-1]:
        position = text.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return text.startswith(first) and text[position:].endswith(parts[-1])


def split_tag(pattern: str) -> tuple[str, str | None]:
    key, equals, value = pattern.partition("=")
    return key.strip(), value.strip() if equals else None


def _is_named(patterns: Iterable[str], name: str) -> bool:
    return any(matches(pattern.lower(), name.lower()) for pattern in patterns)


def _is_tagged(patterns: Iterable[str], tags: Mapping[str, str]) -> bool:
    # A key or a value in TFE may itself hold "=", so the pattern is matched against the whole tag.
    pairs = [text for key, value in tags.items() for text in (key, f"{key}={value}")]
    for key, value in map(split_tag, patterns):
        pattern, texts = (key, tags) if value is None else (f"{key}={value}", pairs)
        if any(_is_named([pattern], text) for text in texts):
            return True
    return False


@dataclass(frozen=True)
class Scope:
    """The runs that a block applies to. Every key that is set must hold, and one pattern of a key is enough."""

    organizations: tuple[str, ...] = ()
    workspaces: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    exclude_workspaces: tuple[str, ...] = ()
    place: str = field(default="", compare=False)  # its block, for messages

    def covers(self, run: Run) -> bool:
        """Tell whether the block applies to a run. It is False also where that cannot be decided."""
        return self._may_cover(run) and not self._unknown(run)

    def awaits(self, run: Run) -> list[str]:
        """Return the facts that the run lacks, and that would decide whether the block applies."""
        return self._unknown(run) if self._may_cover(run) else []

    def lacks(self, run: Run) -> list[str]:
        """Return the names that were not given. Without them a block is left out, whatever it says."""
        needs = (("organization", self.organizations, run.organization), ("workspace", self.workspaces, run.workspace))
        return [noun for noun, patterns, name in needs if patterns and name is None]

    def _unknown(self, run: Run) -> list[str]:
        needs = (
            ("workspace", self.exclude_workspaces, run.workspace),
            ("project", self.projects, run.project),
            ("tags", self.tags, run.tags),
        )
        return [noun for noun, patterns, fact in needs if patterns and fact is None]

    def _may_cover(self, run: Run) -> bool:
        names = ((self.organizations, run.organization), (self.workspaces, run.workspace), (self.projects, run.project))
        return (
            not self.lacks(run)
            and all(not patterns or name is None or _is_named(patterns, name) for patterns, name in names)
            and (not self.tags or run.tags is None or _is_tagged(self.tags, run.tags))
            and (run.workspace is None or not _is_named(self.exclude_workspaces, run.workspace))
        )


@dataclass(frozen=True)
class RuleSetting:
    """A `rule` block. None leaves a setting as earlier blocks, or the rule itself, have it."""

    rule: str
    place: str = ""
    scope: Scope = Scope()
    level: Level | None = None
    only_new: bool | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    on_unknown: OnUnknown | None = None


@dataclass(frozen=True)
class SetSetting:
    name: str
    path: Path
    scope: Scope = Scope()
    libraries: tuple[Path, ...] = ()
    namespaces: tuple[str, ...] = ()
    on_unknown: OnUnknown | None = None


@dataclass(frozen=True)
class Waiver:
    rule: str
    addresses: tuple[str, ...]  # patterns
    reason: str
    owner: str
    expires: date
    place: str
    scope: Scope = Scope()
    message: str | None = None  # a pattern


@dataclass(frozen=True)
class AccountMapping:
    accounts: Mapping[str, str]  # by cloud
    scope: Scope


@dataclass(frozen=True)
class Config:
    rules: tuple[RuleSetting, ...] = ()
    policy_sets: tuple[SetSetting, ...] = ()
    waivers: tuple[Waiver, ...] = ()
    account_mappings: tuple[AccountMapping, ...] = ()
    fail_on_unchecked: bool = False
    full_input: bool = False
    cloud_facts: tuple[Path, ...] = ()
    allowed_builtins: tuple[str, ...] = ()
    digest: str = ""

    @property
    def folders(self) -> list[Path]:
        return [*(folder for each in self.policy_sets for folder in (each.path, *each.libraries)), *self.cloud_facts]

    def rule_settings(self, run: Run) -> dict[str, RuleSetting]:
        """Return each rule's blocks that cover the run, merged. The later block wins."""
        merged: dict[str, RuleSetting] = {}
        for block in (block for block in self.rules if block.scope.covers(run)):
            earlier = merged.get(block.rule, block)
            merged[block.rule] = RuleSetting(
                block.rule,
                level=block.level or earlier.level,
                only_new=earlier.only_new if block.only_new is None else block.only_new,
                parameters={**earlier.parameters, **block.parameters},
                on_unknown=block.on_unknown or earlier.on_unknown,
            )
        return merged

    def sets_left_out(self, run: Run) -> set[str]:
        """Return the names of the policy sets whose scope does not cover the run."""
        return {setting.name for setting in self.policy_sets if not setting.scope.covers(run)}

    def accounts(self, run: Run) -> dict[str, str]:
        doubtful = self.doubtful_accounts(run)
        return {cloud: account for cloud, account in self._mapped_accounts(run).items() if cloud not in doubtful}

    def doubtful_accounts(self, run: Run) -> dict[str, Scope]:
        """Return, by cloud, the scope of an undecided mapping that would change its account."""
        mapped = self._mapped_accounts(run)
        doubtful: dict[str, Scope] = {}
        for mapping in self.account_mappings:
            for cloud, account in mapping.accounts.items():
                if mapping.scope.covers(run):
                    doubtful.pop(cloud, None)
                elif mapping.scope.awaits(run) and account != mapped.get(cloud):
                    doubtful[cloud] = mapping.scope
        return doubtful

    def _mapped_accounts(self, run: Run) -> dict[str, str]:
        covering = (mapping for mapping in self.account_mappings if mapping.scope.covers(run))
        return {cloud: account for mapping in covering for cloud, account in mapping.accounts.items()}
