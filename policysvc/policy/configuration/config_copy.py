"""A copy of a configuration with the files that it names, which can be sent, stored and loaded elsewhere."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from policysvc.model.errors import BadInput, PolicyError
from policysvc.policy.configuration.config import Config
from policysvc.policy.configuration.config_file import beneath, read_config
from policysvc.policy.sets.files import list_files

# A log or a database in a policy folder would never settle.
DATA_SUFFIXES = (".json", ".yaml", ".yml")
_SET_ENDINGS = (".rego", "policies.hcl", *DATA_SUFFIXES)
_FACT_SUFFIXES = (".tsv", ".toml")


@dataclass(frozen=True)
class ConfigCopy:
    config: str  # the path of policysvc.hcl among the files
    files: Mapping[str, str]  # texts by path, with surrogates for bytes that are not UTF-8; a folder ends with /

    @classmethod
    def of(cls, config: Path, more_files: Iterable[Path] = ()) -> Self:
        settings = read_config(config)
        for entry in (folder / file for folder in settings.folders for file in list_files(folder)):
            if not entry.exists():  # it may stand for a folder of rules
                raise PolicyError(f"{entry} is a link that leads nowhere. Check out its target, or remove it.")
        texts = {_absolute(file): _content(file) for file in (config, *loaded_files(settings), *more_files)}
        return cls(_absolute(config), texts | {f"{_absolute(folder)}/": "" for folder in settings.folders})

    def without(self, paths: Iterable[str]) -> Self:
        dropped = {beneath(Path(), path) for path in paths}
        return replace(
            self, files={path: self.files[path] for path in self.files if beneath(Path(), path) not in dropped}
        )

    def unpack(self, root: Path) -> None:
        """Writes the files as if `root` were the top of the file system."""
        if self.config not in self.files:
            raise BadInput("`config` must be the path of one of `files`.")
        for path, text in self.files.items():
            file = beneath(root, path)
            try:
                if path.endswith("/"):
                    file.mkdir(parents=True, exist_ok=True)
                else:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(text.encode(errors="surrogateescape"))
            except (OSError, ValueError):
                raise BadInput(
                    f"The file {path[:200]!r} cannot be written. Check its path, and that it is text."
                ) from None


def read_unpacked(root: Path, config: str) -> Config:
    return read_config(beneath(root, config), root)


def _content(file: Path) -> str:
    """Byte for byte, so that the copy loads as the original does."""
    try:
        return file.read_bytes().decode(errors="surrogateescape")
    except OSError as error:
        raise PolicyError(f"{file} cannot be read ({error.strerror}). Fix it, or remove it.") from None


def _absolute(path: Path) -> str:
    """Links are not followed, since the configuration's own paths must lead to the same files in the copy."""
    return os.path.normpath(path.absolute())


def loaded_files(settings: Config) -> Iterator[Path]:
    """The files that loading may read in the folders that the configuration names."""
    of_sets = [folder for each in settings.policy_sets for folder in (each.path, *each.libraries)]
    for folders, endings in ((of_sets, _SET_ENDINGS), (settings.cloud_facts, _FACT_SUFFIXES)):
        yield from (folder / file for folder in folders for file in list_files(folder) if file.endswith(endings))
