"""A configuration's source: the root module, and the modules that it calls."""

import json
import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

from policysvc.model.errors import BadInput
from policysvc.model.limits import Limits
from policysvc.model.location import Location
from policysvc.terraform.plan.model import OPENTOFU_REGISTRY, Plan
from policysvc.terraform.source.files import (
    INSTALLED_MODULES,
    MODULE_MANIFEST,
    SELECTED_WORKSPACE,
    DataFiles,
    DiskFiles,
    Files,
)
from policysvc.terraform.source.folder import Folder, Header, UnreadText, files_in_effect
from policysvc.terraform.source.module_source import is_local
from policysvc.terraform.source.mounts import Dispute, Mount, MountedFiles, SharedFolder
from policysvc.terraform.source.syntax import Attribute, Block, Literal, SourceText, parsed, provider_alias
from policysvc.terraform.source.values import EvaluationError, Unknown, Unsupported

if TYPE_CHECKING:
    from policysvc.terraform.source.packages import CandidateVersion


@dataclass(frozen=True)
class SourceProblem:
    file: str
    reason: str


class Source:
    """The files of one configuration, and the faults that have been found in them."""

    def __init__(self, files: Files, root_path: str, top: str, workspace: str | None = None) -> None:
        self.repository = top  # the folder from which a report's paths start
        self._files = MountedFiles(files)
        self.data_files = DataFiles(self._files, root_path, top)
        self._workspace = workspace
        self.problems: list[SourceProblem] = []  # one for each faulty file; it grows as files are read
        self.failed_downloads: dict[str, str] = {}  # the cause, by the path of the module
        self._faulty: set[str] = set()
        self._root_path = root_path
        self._texts: dict[str, SourceText] = {}
        self._folders: dict[str, Folder] = {}
        self.for_opentofu = True
        self.planned_addresses: dict[str, str] = {}  # of modules, by key
        self.root = SourceModule(self, root_path, "")

    def read_as_planned(self, plan: Plan) -> None:
        """Learn from the plan which program read the files, and where a module's source with a variable led."""
        addresses = {each.key: str(each.call["source"]) for each in plan.configured_modules if "source" in each.call}
        planned = (plan.default_registry == OPENTOFU_REGISTRY, addresses)
        if planned != (self.for_opentofu, self.planned_addresses):
            self.for_opentofu, self.planned_addresses = planned
            self._folders.clear()
            self.root = SourceModule(self, self._root_path, "")

    @classmethod
    def from_directory(
        cls, path: Path, limits: Limits, workspace: str | None = None, working_directory: str = ""
    ) -> Self:
        """Open a folder. `workspace` overrides the one that is selected there, as TF_WORKSPACE does."""
        files = DiskFiles(limits)
        repository, path = Path(path).resolve(), Path(path, working_directory.lstrip("/"))
        root = files.real_path(str(path))
        if root and not Path(root).is_relative_to(repository):
            raise BadInput("The working directory leads out of the source. Give a folder inside it.")
        if root is None or not files.names(root):
            fault = "has no Terraform files" if root and Path(root).is_dir() else "is not a folder"
            raise BadInput(f"The source {path} {fault}. Give the root module's folder, where the plan was made.")
        source = cls(files, root, root, workspace)
        source.repository = repository.as_posix()
        return source

    @classmethod
    def from_archive(cls, stream: IO[bytes], working_directory: str | None, limits: Limits) -> Self:
        # A check of a folder does not load tarfile.
        from policysvc.terraform.source.archive import ArchiveFiles

        files = ArchiveFiles(stream, limits)
        root = files.real_path(working_directory or "")
        if root is None:
            raise BadInput("The working directory leads out of the source archive. Give a folder inside it.")
        if not files.names(root):
            where = "at its top" if root == "/" else f"in the working directory, {root.lstrip('/')}"
            raise BadInput(
                f"The source archive has no Terraform files {where}. "
                "Check the working directory, or make the archive with `tar -czf source.tar.gz -C DIR .`"
            )
        source = cls(files, root, "/")
        source.repository = files.repository
        return source

    @property
    def workspace(self) -> str | None:
        """The Terraform workspace that is selected, if anything says so."""
        try:
            return self._workspace or self.data_files.text(SELECTED_WORKSPACE).strip() or None
        except (EvaluationError, Unsupported):
            return None

    def relative(self, path: str) -> str:
        return posixpath.relpath(path, self._root_path)

    @property
    def files_read(self) -> Collection[str]:
        return self._texts.keys()

    def repository_path(self, file: str) -> str:
        """Turn a path from the root module into one from the repository. Links are followed, since git patches none."""
        written = posixpath.normpath(posixpath.join(self._root_path, file))
        real = posixpath.relpath(self._files.real_path(written) or written, self.repository)
        return posixpath.relpath(written, self.repository) if real.startswith("../") else real

    def can_be_patched(self, file: str) -> bool:
        """Return whether the file is in the repository, and was not put there by `terraform init` or Terragrunt."""
        real = self._files.real_path(posixpath.join(self._root_path, file))
        if real is None or "/.terragrunt-cache/" in real:
            return False
        return {"..", ".terraform"}.isdisjoint(posixpath.relpath(real, self.repository).split("/"))

    def line(self, location: Location) -> str | None:
        """Return the line as it is written, which may hold a secret."""
        file = self._texts.get(location.file)
        return file.line(location.line) if file else None

    def content(self, file: str) -> bytes | None:
        """Return a Terraform file that has been read, exactly as it is stored. None for one that was fetched."""
        path = posixpath.join(self._root_path, file)
        return self._files.read(path) if file in self._texts and not self._files.find(path) else None

    def folder(self, path: str) -> Folder:
        if path not in self._folders:
            names = files_in_effect(self._files.names(path), for_opentofu=self.for_opentofu)
            texts = (self._text(posixpath.join(path, name)) for name in names)
            mount, inside = self._files.find(path) or (None, path)
            older = mount.older_folders(inside) if mount else []
            self._folders[path] = SharedFolder(texts, older, mount.dispute) if mount and older else Folder(texts)
        return self._folders[path]

    def mount(self, key: str, mount: Mount) -> str | None:
        """Put a fetched module where Terraform had it, so that `path.module` is the same. Return that place."""
        point = self._files.real_path(posixpath.join(self._root_path, INSTALLED_MODULES, key))
        if point:
            self._files.mounts[point] = mount
        return point

    def module_path(self, caller_path: str, address: str | None, key: str) -> str | None:
        """Return the folder of a called module, if it is here."""
        if address and is_local(address):
            base, relative = caller_path, address
        elif key in self._installed:
            base, relative = self._root_path, self._installed[key]
        else:
            return None
        path = self._files.real_path(posixpath.join(base, relative.replace("\\", "/")))
        return path if path and (path in self._folders or self._files.names(path)) else None

    @cached_property
    def _installed(self) -> dict[str, str]:
        content = self._files.read(posixpath.join(self._root_path, MODULE_MANIFEST))
        if content is None:
            return {}
        try:
            return {str(module["Key"]): str(module["Dir"]) for module in json.loads(content)["Modules"]}
        except (ValueError, TypeError, KeyError, RecursionError):
            self.note(MODULE_MANIFEST, "it is not a list of modules; `terraform init` writes it again")
            return {}

    def _text(self, path: str) -> SourceText | UnreadText:
        name = self.relative(path)
        content = self._files.read(path)
        if content is None:
            cause = "cannot be read; check its permissions, or that it links to a Terraform file within the source"
            self.note(name, f"it {cause}")
            return UnreadText(name, f"{name} {cause}")
        # Terraform allows any bytes in a comment.
        self._texts[name] = SourceText(name, content.decode("utf-8-sig", "replace"), self._report)
        return self._texts[name]

    def _report(self, location: Location, cause: str) -> str:
        self.note(location.file, f"line {location.line} does not parse: {cause}")
        return f"{location} does not parse: {cause}"

    def note(self, file: str, reason: str) -> None:
        if file not in self._faulty:
            self._faulty.add(file)
            self.problems.append(SourceProblem(file, reason))


class SourceModule:
    """A module as one chain of calls reaches it. Calls of one folder share what has been read."""

    def __init__(self, source: Source, path: str, key: str, fetched_for: Location | None = None) -> None:
        """The user has no file of a fetched module, so its blocks are located at the call that it is `fetched_for`."""
        self._source = source
        self._fetched_for = fetched_for
        self._path = path
        self._key = key  # the names of the calls, joined with dots
        self._children: dict[str, SourceModule | Unknown] = {}

    @cached_property
    def _folder(self) -> Folder:
        return self._source.folder(self._path)

    @property
    def path(self) -> str:
        """The module's folder, as `path.module` gives it."""
        return self._source.relative(self._path)

    @property
    def data_files(self) -> DataFiles:
        return self._source.data_files

    def block(self, kind: str, *labels: str) -> Block | None:
        return self._folder.block((kind, *labels))

    def locate(self, kind: str, *labels: str) -> Location | None:
        found = self._folder.locate((kind, *labels))
        return found and (self._fetched_for or found)

    def providers(self) -> list[Block]:
        if self._fetched_for:
            return [replace(block, location=self._fetched_for) for block in self._folder.providers]
        return self._folder.providers

    def provider(self, name: str, alias: str | None) -> Block | None:
        return self._providers_by_name.get(((name,), alias))

    @cached_property
    def _providers_by_name(self) -> dict[tuple[tuple[str, ...], str | None], Block]:
        found: dict[tuple[tuple[str, ...], str | None], Block] = {}
        for block in self.providers():
            found.setdefault((block.labels, provider_alias(block)), block)
        return found

    def settings(self) -> list[Block]:
        return self._folder.settings

    def placed(self, location: Location) -> Location:
        """Return where to show a line of this module."""
        return self._fetched_for or location

    def local(self, name: str) -> Attribute | None:
        return self._folder.locals.get(name)

    def local_names(self) -> list[str]:
        return list(self._folder.locals)

    def blocks(self, kind: str) -> list[Block]:
        return list(filter(None, map(self._folder.block, self._folder.headers(kind))))

    def unnamed_blocks(self, kind: str) -> list[Block]:
        """Return the blocks of a kind that has no labels and may be repeated, such as `moved`."""
        return self._folder.unnamed_blocks(kind)

    def why_unread(self, kind: str) -> str | None:
        """Return why a block of this kind may exist though it was not found."""
        return self._folder.why_unread(kind)

    def fitted_to(self, headers: Collection[Header], what: str) -> "SourceModule | Unknown":
        """Compare the module with the plan's blocks, and note what it lacks. With none of them, it is unknown."""
        missing = [header for header in headers if not self.locate(*header) and not self.why_unread(header[0])]
        if not missing:
            return self
        kind, *labels = missing[0]
        reason = (
            f"the source of {what} lacks {len(missing):,} of the plan's {len(headers):,} blocks, such as "
            f"{kind} {'.'.join(labels)}; the folder and version that the plan was made from would settle it"
        )
        self._source.note(f"source of {what}", reason)
        return Unknown(reason) if len(missing) == len(headers) else self

    def child(self, name: str) -> "SourceModule | Unknown":
        if name not in self._children:
            self._children[name] = self._find_child(name)
        return self._children[name]

    def install(self, name: str, versions: "Sequence[CandidateVersion]", subdir: str, dispute: Dispute) -> bool:
        """Give a call the fetched versions that it may have used, newest first."""
        key, newest = self._key_of(name), versions[0].package
        inside = newest.files.real_path(f"{newest.top}/{subdir}")
        point = inside and self._source.mount(key, Mount(versions, dispute))
        if point:
            self._children[name] = SourceModule(
                self._source, f"{point}{inside}".rstrip("/"), key, self.locate("module", name)
            )
        return bool(point)

    def go_without(self, name: str, reason: str) -> None:
        self._children[name] = Unknown(reason)

    def _key_of(self, name: str) -> str:
        return f"{self._key}.{name}" if self._key else name

    def _find_child(self, name: str) -> "SourceModule | Unknown":
        call = self.block("module", name)
        if call is None:
            cause = self.why_unread("module") or "check that it is this plan's source"
            return Unknown(f"the source has no call of module.{name}: {cause}")
        written = parsed(call.attributes["source"].expression) if "source" in call.attributes else None
        key = self._key_of(name)
        address = self._source.planned_addresses.get(key)
        if isinstance(written, Literal) and isinstance(written.value, str):
            address = written.value
        if path := self._source.module_path(self._path, address, key):
            return SourceModule(self._source, path, key, self._fetched_for)
        if address and address.startswith("."):
            return Unknown(f"the folder of module.{name} is not in the source; source that includes it would settle it")
        return Unknown(
            f"module.{name} is not installed; source with .terraform/modules (terraform init) would settle it"
        )
