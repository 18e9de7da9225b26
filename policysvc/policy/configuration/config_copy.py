"""A copy of a configuration with the files that it names, which can be sent, stored and loaded elsewhere."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from policysvc.model.errors import BadInput, PolicyError
from policysvc.policy.configuration.config import Config
from policysvc.policy.configuration.config_file import beneath, read_config
from policysvc.policy.sets.files import fact_files
from policysvc.policy.sets.loading import load_policy_set
from policysvc.policy.sets.policy_set import SetSource


@dataclass(frozen=True)
class ConfigCopy:
    config: str  # the path of policysvc.hcl among the files
    files: Mapping[str, str]  # texts by path, with surrogates for bytes that are not UTF-8; a folder ends with /

    @classmethod
    def of(cls, config: Path, more_files: Iterable[Path] = ()) -> Self:
        settings = read_config(config)
        texts = {_absolute(file): _content(file) for file in (config, *_loaded_files(settings), *more_files)}
        return cls(_absolute(config), texts | {f"{_absolute(folder)}/": "" for folder in settings.folders})

    def without(self, paths: Iterable[str]) -> Self:
        dropped = {beneath(Path(), path) for path in paths}
        return replace(
            self, files={path: self.files[path] for path in self.files if beneath(Path(), path) not in dropped}
        )

    def unpack(self, root: Path) -> None:
        """Write the files as if `root` were the top of the file system."""
        if self.config not in self.files:
            raise BadInput("`config` must be the path of one of `files`.")
        for path, text in self.files.items():
            file = beneath(root, path)
            if ".git" in file.relative_to(root).parts:  # loading may run git, which would obey it
                raise BadInput(f"The file {path[:200]!r} is git's own. Leave it out.")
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
    """Read a file byte for byte, so that the copy loads as the original does."""
    try:
        return file.read_bytes().decode(errors="surrogateescape")
    except OSError as error:
        raise PolicyError(f"{file} cannot be read ({error.strerror}). Fix it, or remove it.") from None


def _absolute(path: Path) -> str:
    """Return a normalised absolute path.

    Links are not followed, since the configuration's own paths must lead to the same files in the copy.
    """
    return os.path.normpath(path.absolute())


def _loaded_files(settings: Config) -> Iterator[Path]:
    """Yield only what loading reads, so that a plan or a key that lies in a policy folder stays there."""
    for each in settings.policy_sets:
        source = SetSource(each.name, each.path, each.libraries, each.namespaces, settings.allowed_builtins)
        yield from load_policy_set(source).files
    yield from fact_files(settings.cloud_facts)
