"""Finds and reads the files in users' folders."""

import os
import re
import stat
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from policysvc.model.errors import PolicyError

DATA_SUFFIXES = (".json", ".yaml", ".yml")
MAX_ENTRIES = 100_000
TEST_SUFFIXES = ("_test.rego", ".test.rego")

_LOADED_SUFFIXES = (".rego", ".hcl", ".tsv", ".toml", *DATA_SUFFIXES)
_SUBMODULE_PATH = re.compile(r'(?m)^\s*path\s*=\s*"?(.+?)"?\s*$')
_SUBMODULE_MODE = b"160000"
_LINK_TEXT = re.compile(r"[\w.@+-]*(?:/[\w.@+ -]+)+/?")
_MAX_LINK_BYTES = 255


def walk(folder: Path) -> list[str]:
    """Return every file that is not hidden, as relative paths in order.

    Links are followed, since Kubernetes mounts a ConfigMap as links into a hidden folder. A link is not followed
    into a folder that the walk is already inside. A broken link or an empty submodule is refused, since it may stand
    for missing rules.
    """
    files: list[str] = []
    entries = 0
    pending = [("", frozenset[str]())]
    while pending:
        prefix, outer = pending.pop()
        real = os.path.realpath(folder / prefix)
        if real in outer:
            continue
        inside = outer | {real}
        listed = _entries(folder / prefix)
        if all(entry.name == ".git" for entry in listed) and _is_submodule(Path(real)):
            raise PolicyError(
                f"The submodule {folder / prefix} is not checked out. Run `git submodule update --init --recursive`."
            )
        for entry in listed:
            if (entries := entries + 1) > MAX_ENTRIES:
                raise PolicyError(
                    f"{folder} holds more than {MAX_ENTRIES:,} files and folders, counting those that links lead to. "
                    "Give a smaller folder, or remove the links."
                )
            if entry.name.startswith(".") or (entry.is_symlink() and _is_being_removed(Path(entry))):
                continue
            if _leads_to_folder(Path(entry)) if entry.is_symlink() else entry.is_dir():
                pending.append((f"{prefix}{entry.name}/", inside))
            else:
                files.append(prefix + entry.name)
    return sorted(files)


def distinct(folder: Path, paths: Iterable[str]) -> list[str]:
    """Keep only the shortest of the paths that links make for one file or folder."""
    longest_first = sorted(paths, key=lambda path: (path.count("/"), path), reverse=True)
    return sorted({os.path.realpath(folder / path): path for path in longest_first}.values())


def list_files(folder: Path) -> list[str]:
    """Return the files of a policy set: relative paths in order, without hidden files, unit tests and plan fixtures."""
    if not folder.is_dir():
        cause = "is a file" if folder.exists() else "does not exist"
        raise PolicyError(f"{folder} {cause}. Give the folder that holds the .rego files.")
    files = [file for file in walk(folder) if not file.endswith(TEST_SUFFIXES)]
    # A folder named fixtures that has policies in it is not ours to skip.
    with_policies = {outer for file in files if file.endswith(".rego") for outer in _fixture_folders(file)}
    files = [file for file in files if _fixture_folders(file) <= with_policies]
    for link in filter(_is_link_as_text, (folder / file for file in files)):
        raise PolicyError(
            f"{link} looks like a link, but is a plain file here. Clone with `-c core.symlinks=true`. "
            "If it is no link, end it with a line break."
        )
    return files


def fact_files(folders: Iterable[Path]) -> list[Path]:
    """Return the tables and declarations in users' folders of cloud facts."""
    return [folder / file for folder in folders for file in list_files(folder) if file.endswith((".tsv", ".toml"))]


def read_text(folder: Path, file: str) -> str:
    try:
        return (folder / file).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PolicyError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise PolicyError(f"{file} cannot be read ({error.strerror}). Fix it, or remove it.") from None


def _is_submodule(folder: Path) -> bool:
    """Tell whether .gitmodules or git's index lists the folder.

    A copy in an image has no index, and a clone that was committed inside another is in no .gitmodules.
    """
    for outer in folder.parents:
        with suppress(OSError):
            paths = _SUBMODULE_PATH.findall((outer / ".gitmodules").read_text(errors="surrogateescape"))
            if folder in (outer / path for path in paths):
                return True
        with suppress(OSError):
            if (outer / ".git").exists():
                command = ["git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-s", str(folder)]
                return subprocess.run(command, cwd=outer, capture_output=True).stdout.startswith(_SUBMODULE_MODE)
    return False


def _is_link_as_text(file: Path) -> bool:
    """Tell whether a file stands for a link that may lead to policies.

    Where git makes no links, it writes the target's path in a file, with no line break.
    """
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MAX_LINK_BYTES:
            text = file.read_text(errors="replace")
            if not _LINK_TEXT.fullmatch(text):
                return False
            if (target := file.parent / text).is_file():
                return text.endswith(_LOADED_SUFFIXES)
            return text.startswith("../") or any(target.glob("*.rego"))
    return False


def _is_being_removed(link: Path) -> bool:
    """Tell whether a link stands for a key that a ConfigMap no longer has.

    Kubernetes first switches `..data` to the new files, and only then removes the links `NAME -> ..data/NAME` of the
    keys that are gone.
    """
    try:
        is_of_config_map = link.readlink() == Path("..data", link.name)
    except FileNotFoundError:  # it has just been removed
        return True
    data = link.with_name("..data")
    return is_of_config_map and data.is_dir() and not os.path.lexists(data / link.name)


def _leads_to_folder(link: Path) -> bool:
    try:
        return stat.S_ISDIR(link.stat().st_mode)
    except OSError as error:
        raise PolicyError(
            f"{link} is a link that leads nowhere ({error.strerror}). Check out its target, or remove it."
        ) from None


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError as error:
        raise PolicyError(f"{folder} cannot be read ({error.strerror}). Fix it, or remove it.") from None


def _fixture_folders(file: str) -> set[PurePosixPath]:
    return {outer for outer in PurePosixPath(file).parents if outer.name == "fixtures"}
