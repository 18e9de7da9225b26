"""The files that a rulebook is loaded from, as they stand at one moment."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from policysvc.model.errors import CannotJudge
from policysvc.policy.configuration.config import Config
from policysvc.policy.configuration.config_file import read_config
from policysvc.policy.sets.files import list_files

# A log or a database in a policy folder would never settle.
DATA_SUFFIXES = (".json", ".yaml", ".yml")
_SET_ENDINGS = (".rego", "policies.hcl", *DATA_SUFFIXES)
_FACT_SUFFIXES = (".tsv", ".toml")


class FileState(NamedTuple):
    inode: int
    size: int
    changed_at: int


Snapshot = Mapping[Path, FileState]


def take_snapshot(config: Path) -> Snapshot:
    """What cannot be read is left out. Loading it gives the error."""
    snapshot = {}
    for file in _files(config):
        with suppress(OSError):
            status = file.stat()
            snapshot[file] = FileState(status.st_ino, status.st_size, status.st_ctime_ns)
    return snapshot


def has_lost_content(before: Snapshot, now: Snapshot) -> bool:
    return any(file not in now or now[file].size < state.size for file, state in before.items())


def _files(config: Path) -> Iterator[Path]:
    """Those that the configuration names now, so that mending a broken new set is noticed too."""
    yield config
    with suppress(CannotJudge):
        yield from loaded_files(read_config(config))


def loaded_files(settings: Config) -> Iterator[Path]:
    """The files that loading may read in the folders that the configuration names."""
    of_sets = [folder for each in settings.policy_sets for folder in (each.path, *each.libraries)]
    for folders, endings in ((of_sets, _SET_ENDINGS), (settings.cloud_facts, _FACT_SUFFIXES)):
        yield from (folder / file for folder in folders for file in list_files(folder) if file.endswith(endings))
