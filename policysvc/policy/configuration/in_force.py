"""A record of the rulebook in force. It outlives a judge's process, and each change is compared with it."""

import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self

from policysvc.model.errors import CannotJudge, ConfigError
from policysvc.model.report import Level
from policysvc.model.run import Run
from policysvc.policy.configuration.config import Config, split_tag
from policysvc.policy.configuration.config_file import read_config
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.rego.reads import Name
from policysvc.policy.sets.files import DATA_SUFFIXES, fact_files, list_files
from policysvc.terraform.source.settings_file import read_blocks

# A log or a database in a policy folder would never settle.
_SET_ENDINGS = (".rego", "policies.hcl", *DATA_SUFFIXES)


class FileState(NamedTuple):
    inode: int
    size: int
    changed_at: int


Snapshot = Mapping[Path, FileState]


def take_snapshot(config: Path) -> Snapshot:
    """Note the state of each file that a rulebook is loaded from.

    What cannot be read is left out. Loading it gives the error.
    """
    snapshot = {}
    for file in _files(config):
        with suppress(OSError):
            status = file.stat()
            snapshot[file] = FileState(status.st_ino, status.st_size, status.st_ctime_ns)
    return snapshot


def has_lost_content(before: Snapshot, now: Snapshot) -> bool:
    return any(file not in now or now[file].size < state.size for file, state in before.items())


def _files(config: Path) -> Iterator[Path]:
    """Yield the files that the configuration names now, so that mending a broken new set is noticed too."""
    yield config
    with suppress(CannotJudge):
        settings = read_config(config)
        for folder in (folder for each in settings.policy_sets for folder in (each.path, *each.libraries)):
            yield from (folder / file for file in list_files(folder) if file.endswith(_SET_ENDINGS))
        yield from fact_files(settings.cloud_facts)


@dataclass(frozen=True)
class Losses:
    """What a reload takes away."""

    dropped_rules: Sequence[str]
    rules_turned_off: Sequence[str]  # "RULE", or "RULE in ORGANIZATIONS/WORKSPACES", perhaps with a project or tag
    dropped_files: Sequence[str]


class _Sample(NamedTuple):
    """A made-up run that some block covers.

    A pattern matches its own text, so it serves as a fact of a run in its scope. "" stands for any other.
    """

    organization: str = ""
    workspace: str = ""
    project: str = ""
    tag: str = ""

    @property
    def run(self) -> Run:
        key, value = split_tag(self.tag)
        return Run(self.organization, self.workspace, project=self.project, tags={key: value or ""} if key else {})

    def __str__(self) -> str:
        project, tag = self.project and f" of project {self.project}", self.tag and f" tagged {self.tag}"
        return f"{self.organization or '*'}/{self.workspace or '*'}{project}{tag}"


@dataclass(frozen=True)
class InForce:
    files: Snapshot
    config: Config
    default_levels: Mapping[str, Mapping[str, Level]]  # by policy set, then by rule
    has_data: Mapping[tuple[str, Name], bool]  # by policy set and reference, whether anything defines it

    @classmethod
    def of(cls, rulebook: Rulebook, config: Path, files: Snapshot) -> Self:
        """Record a rulebook.

        Raise for a file without settings: a failed write leaves one, and it would switch every policy off.
        """
        body = read_blocks(config)
        if not body.blocks and not body.attributes:
            raise ConfigError(
                f"{config} is empty. Restore it. "
                "To have no settings on purpose, write the line fail_on_unchecked = false in it."
            )
        levels = {policies.name: {rule.name: rule.level for rule in policies.rules} for policies in rulebook.sets}
        undefined = {policies: policies.undefined_data for policies in rulebook.sets}
        has_data = {(each.name, key): key not in undefined[each] for each in rulebook.sets for key in each.data_read}
        return cls(files, rulebook.config, levels, has_data)

    @staticmethod
    def read(record: Path) -> "InForce":
        """Read a record. `record` must be in a folder that only the service can write to."""
        in_force: InForce = pickle.loads(record.read_bytes())
        return in_force

    def write(self, record: Path) -> None:
        draft = record.with_suffix(f".{os.getpid()}")
        draft.write_bytes(pickle.dumps(self))
        draft.replace(record)

    def refuse_if_emptied(self, new: Self, config: Path) -> None:
        """Raise if a file or a rule's data has lost all its content.

        A failed write leaves an empty file, and an empty YAML file would load.
        """
        for file, state in self.files.items():
            if file != config and state.size and file in new.files and not new.files[file].size:
                raise ConfigError(f"{file} had content and is now empty. Restore it, or delete it.")
        self.require_same_data(new)

    def require_same_data(self, new: Self) -> None:
        """Raise if data that a rule reads has gone. Without its data, a rule would still load, and pass every plan."""
        for (name, key), is_defined in new.has_data.items():
            if not is_defined and self.has_data.get((name, key)):
                raise ConfigError(f"Policy set {name} still reads data.{'.'.join(key)}, which is gone. Restore it.")

    def losses(self, new: Self) -> Losses:
        dropped = self._rules() - new._rules()

        def turned_off(run: Run) -> set[str]:
            return self._rules_on(run) - new._rules_on(run) - dropped

        everywhere = turned_off(_Sample().run)
        scoped = {
            f"{rule} in {sample}"
            for sample in self._samples() | new._samples()
            for rule in turned_off(sample.run) - everywhere
        }
        files = map(str, self.files.keys() - new.files.keys())
        return Losses(sorted(dropped), sorted(everywhere | scoped), sorted(files))

    def _rules(self) -> set[str]:
        return {rule for levels in self.default_levels.values() for rule in levels}

    def _rules_on(self, run: Run) -> set[str]:
        elsewhere = self.config.sets_left_out(run)
        configured = {rule: setting.level for rule, setting in self.config.rule_settings(run).items()}
        return {
            rule
            for name, levels in self.default_levels.items()
            if name not in elsewhere
            for rule, default in levels.items()
            if (configured.get(rule) or default) is not Level.OFF
        }

    def _samples(self) -> set[_Sample]:
        """Return each combination of a block's patterns that decides whether a rule is on."""
        scopes = [each.scope for each in self.config.rules if each.level]
        scopes += [each.scope for each in self.config.policy_sets]
        return {
            _Sample(*patterns)
            for scope in scopes
            for patterns in product(
                scope.organizations or [""],
                [*(scope.workspaces or [""]), *scope.exclude_workspaces],
                scope.projects or [""],
                scope.tags or [""],
            )
        }
