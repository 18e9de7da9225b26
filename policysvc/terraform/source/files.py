"""The files of a source: a folder on disk, or an archive in memory. Paths are absolute, with forward slashes."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol

from policysvc.model.errors import TooLarge
from policysvc.model.limits import MIB, Limits
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.values import EvaluationError, Unsupported

SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json")
INSTALLED_MODULES = ".terraform/modules"
MODULE_MANIFEST = f"{INSTALLED_MODULES}/modules.json"
SELECTED_WORKSPACE = ".terraform/environment"
MAX_DATA_FILE_MIB = 1  # for a file that an expression reads

_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_STEPS_PER_PATH = 20


class Files(Protocol):
    """Read access to the files of a source."""

    def real_path(self, path: str) -> str | None:
        """Return the path with its links followed, or None if they lead nowhere."""

    def names(self, folder: str) -> list[str]:
        """Return the Terraform files in a folder, which need not exist."""

    def entries(self, folder: str) -> list[str] | None:
        """Return everything in a folder, or None if it is not one."""

    def size(self, path: str) -> int | None:
        """Return a regular file's size, or None for anything else."""

    def read(self, path: str) -> bytes | None: ...


def is_terraform_file(name: str) -> bool:
    return name.endswith(SUFFIXES) and not name.startswith(".")


def require_within(limits: Limits, *, size: int = 0, files: int = 0) -> None:
    if size > limits.max_source_mib * MIB:
        raise TooLarge(
            f"The source is larger than {limits.max_source_mib} MiB. "
            "Leave out what Terraform does not read (.terraformignore), or raise POLICYSVC_MAX_SOURCE_MIB."
        )
    if files > limits.max_source_files:
        raise TooLarge(
            f"The source has more than {limits.max_source_files:,} files. "
            "Leave out what Terraform does not read (.terraformignore), or raise POLICYSVC_MAX_SOURCE_FILES."
        )


class DiskFiles:
    """The `Files` of a folder on disk. Only those that are read count towards the limits."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._size = 0
        self._count = 0

    def real_path(self, path: str) -> str | None:
        return None if "\0" in path else Path(os.path.realpath(path)).as_posix()

    def names(self, folder: str) -> list[str]:
        try:
            return [path.name for path in Path(folder).iterdir() if is_terraform_file(path.name) and not path.is_dir()]
        except OSError:
            return []

    def entries(self, folder: str) -> list[str] | None:
        try:
            return [path.name for path in Path(folder).iterdir()]
        except OSError:
            return None

    def size(self, path: str) -> int | None:
        try:
            return Path(path).stat().st_size if Path(path).is_file() else None
        except OSError:
            return None

    def read(self, path: str) -> bytes | None:
        file = Path(path)
        try:
            if not file.is_file():
                return None
            self._size += file.stat().st_size
            self._count += 1
            require_within(self._limits, size=self._size, files=self._count)
            return file.read_bytes()
        except OSError:
            return None


class DataFiles:
    """The files that `file`, `fileexists`, `fileset` and `templatefile` see. Nothing outside the source is looked at.

    No message quotes a path, which may be made from a secret.
    """

    def __init__(self, files: Files, root_path: str, top: str) -> None:
        """Paths start at `root_path`, the root module's folder, and may not leave `top`."""
        self._files = files
        self._root_path = root_path
        self._top = top.rstrip("/") + "/"
        self._texts: dict[str, str] = {}

    @property
    def paths_read(self) -> set[str]:
        return set(self._texts)

    def text(self, path: str) -> str:
        real = self._real(path)
        if real not in self._texts:
            size = self._files.size(real)
            if size is None:
                raise EvaluationError("a file that it reads is not in the source")
            if size > MAX_DATA_FILE_MIB * MIB:
                raise Unsupported(f"it reads a file of over {MAX_DATA_FILE_MIB} MiB; a smaller one would settle it")
            try:
                content = self._files.read(real)
                if content is None:
                    raise UnicodeError
                self._texts[real] = unicodedata.normalize("NFC", content.decode())
            except UnicodeError:
                raise Unsupported("it reads a file that is not readable UTF-8 text; check that file") from None
        return self._texts[real]

    def exists(self, path: str) -> bool:
        real = self._real(path)
        if self._files.entries(real) is not None:
            raise EvaluationError("fileexists is given a folder")
        return self._files.size(real) is not None

    def matching(self, folder: str, pattern: str, budget: Budget) -> set[str]:
        if "\\" in pattern or "[!" in pattern or re.search(r"[*?\[{]", folder):
            raise Unsupported("fileset is given a pattern of a form that is not evaluated")
        base = f"{self._root_path}/{folder}"
        return {
            posixpath.relpath(f"{self._root_path}/{path}", base)
            for each in _spelled_out(pattern, budget)
            for path in self._walk(folder or ".", posixpath.normpath(f"./{each}").split("/"), budget)
        }

    def _walk(self, path: str, parts: list[str], budget: Budget) -> Iterator[str]:
        budget.spend(_STEPS_PER_PATH + len(parts) + path.count("/"))
        real = self._real(path)
        if not parts:
            yield from [path] if self._files.size(real) is not None else []
            return
        part, rest = parts[0], parts[1:]
        if not re.search(r"[*?\[]", part):
            yield from self._walk(f"{path}/{part}", rest, budget)
            return
        names = self._files.entries(real)
        if names is None:
            return
        budget.spend(len(names))
        if part == "**":
            yield from self._walk(path, rest or ["*"], budget)
        for name in names:
            if fnmatchcase(name, part.replace("[^", "[!")):
                yield from self._walk(f"{path}/{name}", parts if part == "**" else rest, budget)

    def _real(self, path: str) -> str:
        is_relative = not path.startswith(("/", "~")) and "\\" not in path
        real = self._files.real_path(f"{self._root_path}/{posixpath.normpath(path)}") if is_relative else None
        if real is None or not f"{real}/".startswith(self._top):
            raise Unsupported("it reads a file outside the source; a copy inside the source would settle it")
        return real


def _spelled_out(pattern: str, budget: Budget) -> Iterator[str]:
    """Yield the patterns that `{a,b}` stands for."""
    budget.spend(len(pattern))
    group = _ALTERNATIVES.search(pattern)
    if group is None:
        yield pattern
        return
    for choice in group[1].split(","):
        yield from _spelled_out(pattern[: group.start()] + choice + pattern[group.end() :], budget)
