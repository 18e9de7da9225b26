"""Packs a folder's source for a service to judge: what a check would read there, and little else."""

import json
import os
import re
import tarfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from policysvc.model.limits import Limits
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.archive import ASKED_PATHS, REPOSITORY
from policysvc.terraform.source.files import (
    INSTALLED_MODULES,
    MODULE_MANIFEST,
    SELECTED_WORKSPACE,
    DiskFiles,
    is_terraform_file,
    require_within,
)
from policysvc.terraform.source.tree import Source, SourceModule

_READS_FILES = re.compile(rb"\b(?:template)?file\w*\s*\(")
_WITHHELD_NAMES = (".*", "*.tfstate", "*.tfstate.*", "*.tfvars", "*.tfvars.json", "node_modules")
# Binary files, private keys, and plans and state under any name.
_WITHHELD_CONTENT = re.compile(rb'\0|PRIVATE KEY-----|\A\W*"(?:format_)?version"[^{\[]*"terraform_version"')

# What is withheld must not look absent, or `fileexists` and `try(file(...))` would get a wrong value.
_UNREADABLE = b"\0"
# A file's content, a link's target, or None for a link that leads out of the archive.
_Member = bytes | Path | None
# Given a way to open the source, it evaluates what is needed, and returns the data files to send.
ChooseFiles = Callable[[Callable[[], Source]], Iterable[str]]


class PackedSource(NamedTuple):
    archive: bytes
    working_directory: str


def pack(
    folder: Path,
    limits: Limits,
    choose_files: ChooseFiles,
    workspace: str | None = None,
    plan: Plan | None = None,
    working_directory: str = "",
) -> PackedSource:
    """Pack a folder's source. `workspace` overrides the one that is selected there, as TF_WORKSPACE does."""
    source = Source.from_directory(folder, limits, workspace, working_directory)
    repository, root = folder.resolve(), (folder / working_directory.lstrip("/")).resolve()
    files = _NotingFiles(limits)
    noted = Source(files, root.as_posix(), root.as_posix())
    if plan:
        noted.read_as_planned(plan)
    _read_modules(noted, files, root)
    members = files.members
    asked: set[Path] = set()
    if any(isinstance(each, bytes) and _READS_FILES.search(each) for each in members.values()):

        def opened() -> Source:
            return Source(_AskedFiles(limits, root, files, asked), root.as_posix(), root.as_posix(), source.workspace)

        chosen = set(map(Path, choose_files(opened)))
        for path in filter(os.path.isfile, asked - members.keys()):
            members[path] = _data(path, root) if path in chosen else _UNREADABLE
    if source.workspace:
        members[selected := (root / SELECTED_WORKSPACE).resolve()] = os.fsencode(source.workspace)
        asked.add(selected)
    top = Path(os.path.commonpath([repository, *files.passed, *(path.parent for path in members)]))
    require_within(limits, size=sum(len(each) for each in members.values() if type(each) is bytes), files=len(members))
    return PackedSource(_archive(members, asked, top, repository), root.relative_to(top).as_posix())


class _NotingFiles(DiskFiles):
    """Notes each file that is read, and the links and folders on the way to it."""

    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self.members: dict[Path, _Member] = {}
        self.passed: set[Path] = set()

    def real_path(self, path: str) -> str | None:
        real = super().real_path(path)
        if real and self.names(real):
            self.follow(Path(path))
        return real

    def read(self, path: str) -> bytes | None:
        content = super().read(path)
        if content is not None and is_terraform_file(Path(os.path.realpath(path)).name):
            self.members[self.follow(Path(path))] = content  # a link stays one, so that a patch names its target
        elif content is not None or os.path.lexists(path):
            self.members[self.follow(Path(path).parent) / Path(path).name] = content
        return content

    def follow(self, path: Path) -> Path:
        here = Path(path.anchor)
        for part in path.parts[1:]:
            step, here = here / part, Path(os.path.realpath(here / part))
            if step.is_symlink():
                self.members[step] = here
            if step.is_symlink() or part == "..":
                self.passed.add(here)
        return here


class _AskedFiles(DiskFiles):
    """Notes the paths within the root module's folder that expressions ask about, and the links on the way to them."""

    def __init__(self, limits: Limits, root: Path, packed: _NotingFiles, asked: set[Path]) -> None:
        super().__init__(limits)
        self._root = root
        self._packed = packed
        self._asked = asked

    def real_path(self, path: str) -> str | None:
        real = super().real_path(path)
        if real and Path(real).is_relative_to(self._root):
            self._packed.follow(Path(path))
        return real

    def entries(self, folder: str) -> list[str] | None:
        names = super().entries(folder)
        # The service matches a pattern again, and must meet the same links that lead out of the source.
        for path in (Path(folder, name) for name in names or ()):
            if not Path(os.path.realpath(path)).is_relative_to(self._root):
                self._packed.members.setdefault(path, None)
        self._asked.add(Path(folder))
        return names

    def size(self, path: str) -> int | None:
        self._asked.add(Path(path))
        return super().size(path)


def _read_modules(source: Source, files: _NotingFiles, root: Path) -> None:
    modules, seen = [source.root], {source.root.path}
    for module in modules:
        for call in module.blocks("module"):
            child = module.child(call.labels[0]) if call.labels else None
            if isinstance(child, SourceModule) and child.path not in seen:
                seen.add(child.path)
                modules.append(child)
    # Each call of a module has its own copy of the remote modules that it calls.
    with suppress(ValueError, TypeError, KeyError, RecursionError):  # the service reports a faulty list
        for installed in json.loads(files.read((root / MODULE_MANIFEST).as_posix()) or b"")["Modules"]:
            if path := source.module_path(root.as_posix(), None, str(installed["Key"])):
                source.folder(path)


def _data(path: Path, root: Path) -> bytes:
    """Return what to send of a data file. State, plans, keys and hidden files are withheld even if they are read."""
    parts = path.relative_to(root).parts
    if path.is_relative_to(root / INSTALLED_MODULES):
        parts = path.relative_to(root / INSTALLED_MODULES).parts
    if any(fnmatchcase(part, name) for part in parts for name in _WITHHELD_NAMES):
        return _UNREADABLE
    content = path.read_bytes()
    return _UNREADABLE if _WITHHELD_CONTENT.search(content) else content


def _archive(members: dict[Path, _Member], asked: set[Path], top: Path, repository: Path) -> bytes:
    buffer = BytesIO()
    header_of_all = {
        ASKED_PATHS: json.dumps(sorted(path.relative_to(top).as_posix() for path in asked)),
        REPOSITORY: repository.relative_to(top).as_posix(),
    }
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1, pax_headers=header_of_all) as archive:
        for path, member in sorted(members.items()):
            header = tarfile.TarInfo(path.relative_to(top).as_posix())
            if isinstance(member, bytes):
                header.size = len(member)
                archive.addfile(header, BytesIO(member))
            else:
                header.type = tarfile.SYMTYPE
                header.linkname = "/" if member is None else Path(os.path.relpath(member, path.parent)).as_posix()
                archive.addfile(header)
    return buffer.getvalue()
