"""The files that `file`, `fileexists`, `fileset` and `templatefile` see. Nothing outside the source is looked at.

No message quotes a path, which may be made from a secret.
"""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase

from policysvc.model.limits import MIB
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.files import MAX_DATA_FILE_MIB, Files
from policysvc.terraform.source.values import EvaluationError, Unsupported

_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_STEPS_PER_PATH = 20


class DataFiles:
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
    """The patterns that `{a,b}` stands for."""
    budget.spend(len(pattern))
    group = _ALTERNATIVES.search(pattern)
    if group is None:
        yield pattern
        return
    for choice in group[1].split(","):
        yield from _spelled_out(pattern[: group.start()] + choice + pattern[group.end() :], budget)
