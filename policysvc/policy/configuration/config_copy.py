"""A copy of a configuration with the files that it names, which can be sent, stored and loaded elsewhere."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from policysvc.model.errors import BadInput
from policysvc.policy.configuration.config import Config
from policysvc.policy.configuration.config_file import beneath, read_config
from policysvc.policy.configuration.snapshot import loaded_files
from policysvc.policy.sets.files import read_text


@dataclass(frozen=True)
class ConfigCopy:
    config: str  # the path of policysvc.hcl among the files
    files: Mapping[str, str]  # texts by path; a path that ends with a slash is a folder

    @classmethod
    def of(cls, config: Path, more_files: Iterable[Path] = ()) -> Self:
        settings = read_config(config)
        files = [config, *loaded_files(settings), *more_files]
        texts = {_absolute(file): read_text(Path(), str(file)) for file in files}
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
                    file.write_text(text, encoding="utf-8")
            except (OSError, ValueError):
                raise BadInput(
                    f"The file {path[:200]!r} cannot be written. Check its path, and that it is text."
                ) from None


def read_unpacked(root: Path, config: str) -> Config:
    return read_config(beneath(root, config), root)


def _absolute(path: Path) -> str:
    """Links are not followed, since the configuration's own paths must lead to the same files in the copy."""
    return os.path.normpath(path.absolute())
